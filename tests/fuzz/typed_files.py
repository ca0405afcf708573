"""Small tables of odd columns, as each library of a typed format writes them."""

import tempfile
from datetime import date, time
from decimal import Decimal
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyreadstat
from scipy.io import savemat

ROWS = 8
CELLS = [
    [0.5, -2.0, 1e308, np.nan, np.inf, 5e-324],
    [0, 1, -999, 2**62],
    [True, False],
    ["a", "", " ", "1,5", "24%", "é", "NA", "2024-01-02", None],
    [b"a", b"\xff"],
    [1j, 2 + 0j],
    [Decimal("1.5"), Decimal("2"), None],
    [[1, 2], [], None],
    [{"a": 1}, {"a": None}],
    [date(1, 1, 1), date(2024, 2, 29), date(9999, 12, 31), None],
    [time(0), time(23, 59), None],
    [pd.Timestamp("1700-01-01"), pd.Timestamp("2024-01-02 03:04"), pd.NaT],
    [pd.Timestamp("2024-01-02", tz="Asia/Tokyo"), pd.Timestamp("2020-06-01", tz="Asia/Tokyo")],
    [pd.Timedelta(0), pd.Timedelta(days=-9999), pd.NaT],
    [pd.Period("2024-01"), pd.Period("2023-05")],
    [pd.Interval(0, 1), pd.Interval(1, 2)],
    [None],
]
TYPES = ["category", "Int8", "float16", "uint64", "boolean", "string", "object"]
LABELS = [{0: "no", 1: "yes"}, {0: "same", 1: "same"}, {-999: "refused"}, {0.5: ""}]


def _arrays(frame):
    return {name: np.array(frame[name].tolist()) for name in frame}


def _hdf5(frame, path, rng):
    with h5py.File(path, "w") as file:
        file.update(_arrays(frame) if rng.random() < 0.5 else {"t": frame.to_records(index=False)})


def _numpy(frame, path, rng):
    with open(path, "wb") as file:
        if rng.random() < 0.5:
            np.savez(file, **_arrays(frame))
        else:
            np.save(file, frame.to_records(index=False))


WRITERS = [
    lambda frame, path, rng: frame.set_index(rng.choice([*frame])).to_parquet(path),
    lambda frame, path, rng: frame.to_feather(path),
    lambda frame, path, rng: frame.to_json(path, orient="records", lines=True),
    lambda frame, path, rng: frame.to_stata(path, version=rng.choice([114, 118])),
    lambda frame, path, rng: pyreadstat.write_sav(
        frame, path, variable_value_labels={rng.choice([*frame]): rng.choice(LABELS)}
    ),
    lambda frame, path, rng: pyreadstat.write_xport(frame, path),
    lambda frame, path, rng: savemat(path, {"s": _arrays(frame)}, appendmat=False),
    _hdf5,
    _numpy,
]


def typed_file(rng):
    """Return the bytes of a file, or None if its library cannot write such columns."""
    frame = pd.DataFrame({"x": np.arange(ROWS) ** 2 / 3, "y": np.arange(ROWS) % 3 / 2})
    with tempfile.TemporaryDirectory() as folder:
        try:
            odd = pd.Series(rng.choices(rng.choice(CELLS), k=ROWS))
            odd = odd.astype(rng.choice(TYPES)) if rng.random() < 0.3 else odd
            frame.insert(rng.randrange(3), "odd", odd)
            rng.choice(WRITERS)(frame, path := str(Path(folder, "file")), rng)
        except Exception:
            return None
        data = bytearray(Path(path).read_bytes())
    # A changed byte can bring down the library that reads these, as docs/limits.md says.
    if rng.random() < 0.2 and not data.startswith((b"$FL", b"HEADER", b"MATLAB")):
        data[rng.randrange(len(data))] = rng.choice([0, 1, 127, 255])
    return bytes(data[: rng.randrange(len(data))] if rng.random() < 0.05 else data)
