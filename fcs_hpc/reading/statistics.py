"""The files of Stata, SPSS and SAS. Value labels go beside the frame, in `attrs["labels"]`."""

from __future__ import annotations

import io
import re
from typing import TYPE_CHECKING, Any

from fcs_hpc.errors import require
from fcs_hpc.reading.columns import choose

if TYPE_CHECKING:
    from pandas import DataFrame

_MEMBER = re.compile(rb"HEADER RECORD\*{7}MEMB(?:ER|(V8)) *HEADER RECORD")
_CARD = 80


def read_stata(data: bytes) -> DataFrame:
    import pandas as pd

    with pd.read_stata(io.BytesIO(data), convert_categoricals=False, iterator=True) as reader:
        frame, sets = reader.read(), reader.value_labels()
        # pandas has no public way to ask which set of labels a column has.
        return _with_labels(frame, [sets.get(name) for name in reader._lbllist])


def by_readstat(function: str, data: bytes) -> DataFrame:
    import pandas as pd

    read = getattr(require("pyreadstat", "formats"), function)
    frame, about = read(io.BytesIO(data))
    # pyreadstat makes a time of day of any duration, and loses the days.
    if clocks := [name for name in frame if pd.api.types.infer_dtype(frame[name]) == "time"]:
        seconds, _ = read(io.BytesIO(data), usecols=clocks, disable_datetime_conversion=True)
        for name in clocks:
            frame[name] = pd.to_timedelta(seconds[name], unit="s").dt.round("us")
    for name, form in about.original_variable_types.items():
        if str(form).startswith("PCT") and name not in about.variable_value_labels:
            frame[name] = frame[name].map("{}%".format, na_action="ignore")  # SPSS stores 24
    return _with_labels(frame, [about.variable_value_labels.get(name) for name in frame])


def read_transport(data: bytes, sheet: str | int | None) -> DataFrame:
    """Read one member of a SAS transport file. pyreadstat would run them together."""
    headers = [found for found in _MEMBER.finditer(data) if found.start() % _CARD == 0]
    starts = [found.start() for found in headers]
    fields = (data[one.start() + 2 * _CARD + 8 :][: 32 if one[1] else 8] for one in headers)
    names = [field.decode(errors="replace").strip() for field in fields]
    at = choose(sheet, names, "table")
    member = data[starts[at] : [*starts, None][at + 1]]
    return by_readstat("read_xport", data[: starts[0]] + member)


def _with_labels(frame: DataFrame, labels: list[dict[Any, str] | None]) -> DataFrame:
    frame = frame.replace("", None)  # how these programs write a gap in text
    frame.attrs["labels"] = {position: own for position, own in enumerate(labels) if own}
    return frame
