"""Reads a column that says which times are those of an event, and which are censored."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.errors import InputError
from fcs_hpc.reading.frames import as_text
from fcs_hpc.types import Floats
from fcs_hpc.wording import Remarks, listed, quoted

EVENT = frozenset(("1", "true", "yes", "y", "event", "dead", "died", "death", "deceased", "failed"))
CENSORED = frozenset(("0", "false", "no", "n", "censored", "alive", "living"))


def read_events(cells: NDArray[Any], name: str, remarks: Remarks) -> Floats:
    """Return 1 for each event, and 0 for each censored time. `cells` has no gaps."""
    import pandas as pd

    codes, distinct = pd.factorize(cells)
    words = [as_text(cell).strip().lower() for cell in distinct.tolist()]
    if set(words) == {"1", "2"}:
        remarks.warnings.append(
            f"The event {quoted(name)} holds 1 and 2, and is read as R reads it: 2 is an event, "
            "and 1 is censored. If that is wrong, code an event as 1 and the others as 0."
        )
        words = [str(int(word) - 1) for word in words]
    if not set(words) <= EVENT | CENSORED:
        raise InputError(
            f"The event {quoted(name)} must have two values, 1 for an event and 0 for a censored "
            f"time, and holds {listed(sorted(map(as_text, distinct.tolist())))}. Code it so. For "
            "one kind of event among several, code the other kinds as 0."
        )
    return np.array([word in EVENT for word in words], np.float64)[codes]


def has_two_fields(y: Any) -> bool:
    return len(getattr(getattr(y, "dtype", None), "names", None) or ()) == 2 and y.ndim == 1


def events_and_times(y: Any) -> tuple[Any, Any]:
    """Return a structured array's fields. The events are first, unless only the last are truths."""
    import pandas as pd

    if not has_two_fields(y):
        raise InputError(
            "y must be a structured array of the event and the time. Make one with "
            "frame[['event', 'time']].to_records(index=False)."
        )
    first, second = sorted(y.dtype.names, key=lambda name: y.dtype[name].kind != "b")
    return pd.Index(y[first], name=first), pd.Index(y[second], name=second)
