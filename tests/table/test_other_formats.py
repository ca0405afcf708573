"""The formats of statistics programs and of array libraries, and those refused by name."""

import gzip
import io
import pickle
import sqlite3

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import scipy.io
import scipy.sparse
from sklearn.datasets import dump_svmlight_file

from fcs_hpc.errors import InputError
from tests.table.sample import NAMES, ROWS, assert_is_sample, cells, text

PLAIN_NAMES = ["depth", "site", "size", "count", "yield"]
FRAME = pd.DataFrame(ROWS, columns=PLAIN_NAMES)
X = np.random.default_rng(0).normal(size=(6, 3)).round(3)
Y = np.array([1.0, 0, 0, 1, 1, 0])
TABLE = np.column_stack([X, Y]).tolist()


def saved(save):
    out = io.BytesIO()
    save(out)
    return out.getvalue()


WRITERS = {
    "Stata": lambda path: FRAME.to_stata(path, write_index=False, version=118),
    "old Stata": lambda path: FRAME.to_stata(path, write_index=False, version=114),
    "SPSS": lambda path: pyreadstat.write_sav(FRAME, path),
    "SAS": lambda path: pyreadstat.write_xport(FRAME, path),
    "Feather": FRAME.to_feather,
    "JSON Lines": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "MATLAB": lambda path: scipy.io.savemat(path, {n: FRAME[n].to_numpy() for n in FRAME}),
    "npz": lambda path: np.savez(path, **{name: FRAME[name].tolist() for name in FRAME}),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_gives_the_same_table_and_half_of_it_is_refused(read, tmp_path, name):
    WRITERS[name](path := tmp_path / "saved.npz")
    data = path.read_bytes()
    assert_is_sample(read(data), PLAIN_NAMES)
    assert_is_sample(read(gzip.compress(data)), PLAIN_NAMES)
    with pytest.raises(InputError, match="cannot be"):
        read(data[: len(data) // 2 + 1])


def test_value_labels_are_categories_only_if_every_code_has_one(read, tmp_path):
    frame = pd.DataFrame({"sex": [1, 2, 3] * 10, "age": [99, *range(21, 50)], "y": np.arange(30.0)})
    labels = {"sex": {1: "male", 2: "other", 3: "other"}, "age": {99: "refused"}, "y": {0: "None"}}
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels=labels)
    frame.to_stata(tmp_path / "a.dta", write_index=False, value_labels=labels)
    for data in ((tmp_path / name).read_bytes() for name in ("a.sav", "a.dta")):
        assert cells(read(data))[:3] == [["male", 99, 0], ["other", 21, 1], ["other", 22, 2]]
        assert "--missing='refused'" in read(data).attrs["warnings"][0]
        assert cells(read(data, missing="refused"))[0] == ["male", None, 0]


@pytest.mark.parametrize(
    "save",
    [
        lambda out: np.save(out, np.array(TABLE)),
        lambda out: np.savez_compressed(out, y=Y, X=X),
        lambda out: scipy.io.savemat(out, {"Y": Y, "X": X, "seed": 3, "about": "six rows"}),
        lambda out: scipy.io.savemat(out, {"X": scipy.sparse.csc_array(X), "Y": Y[:, None]}),
        lambda out: scipy.io.savemat(out, {"study": {"X": X, "label": Y}}),
        lambda out: dump_svmlight_file(X, Y, out, zero_based=False, comment="six rows"),
    ],
)
def test_a_matrix_and_its_target(read, save):
    frame = read(saved(save))
    assert (list(frame.columns[:3]), cells(frame)) == (["x1", "x2", "x3"], TABLE)


def test_arrays_are_named_and_chosen(read):
    data = saved(lambda out: np.savez(out, X=X, y=Y, feature_names=["p", "q", "r"]))
    assert list(read(data).columns) == ["p", "q", "r", "y"]
    data = saved(lambda out: np.savez(out, X=X, y=Y, X_test=X[:2]))
    with pytest.raises(InputError, match="--sheet NAME,NAME"):
        read(data)
    assert cells(read(data, sheet="X,y")) == TABLE


def test_libsvm_columns_go_by_index(read):
    frame = read("-1\n+1 0:2 3:0.5\n-1 1:7\n")
    assert list(frame.columns) == ["x0", "x1", "x2", "x3", "target"]
    assert cells(frame) == [[0, 0, 0, 0, -1], [2, 0, 0, 0.5, 1], [0, 7, 0, 0, -1]]


def test_pickled_arrays_are_not_loaded(read):
    for save in (np.save, np.savez):
        with pytest.raises(InputError, match="pickled"):
            read(saved(lambda out, save=save: save(out, FRAME.to_numpy())))


def test_other_formats_are_refused_by_name(read, tmp_path):
    FRAME.to_sql("t", connection := sqlite3.connect(tmp_path / "t.db"))
    connection.close()
    files = {
        "a pickle": pickle.dumps(FRAME),
        "SQLite": (tmp_path / "t.db").read_bytes(),
        "an R data file": gzip.compress(b"RDX3\nX\n\0\0\0\3"),
        "NetCDF": saved(lambda out: out.write(b"CDF\1" + bytes(28))),
        "MATLAB 7.3": b"MATLAB 7.3 MAT-file".ljust(512) + b"\x89HDF\r\n\x1a\n",
        "Matrix Market": saved(lambda out: scipy.io.mmwrite(out, X)),
        "ORC": FRAME.to_orc(),
        "JSON": FRAME.to_json(),
    }
    for name, data in files.items():
        with pytest.raises(InputError, match=name):
            read(data)


@pytest.mark.parametrize(
    "first", ["PAR1", "ARROW1", "MZ", "ORC", "CDF", "root", "X", "Obj", "$FL2"]
)
def test_a_column_may_be_named_like_a_format(read, first):
    names = [first, *NAMES[1:]]
    assert_is_sample(read(text(names=names, separator="\t")), names)


@pytest.mark.parametrize(
    "encoding", [f"utf-{n}{end}" for n in (16, 32) for end in ("", "-le", "-be")]
)
def test_wide_encodings(read, encoding):
    assert_is_sample(read(text().encode(encoding)))
    for names in (["a", "b"], ["温度", "収率"], ["вес", "рост"]):
        frame = read(text([[1, 2], [3, 5]], names, "\t").encode(encoding))
        assert (list(frame.columns), cells(frame)) == (names, [[1, 2], [3, 5]])
