import bz2
import gzip
import io
import lzma
import pickle
import tarfile
import zipfile

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from fcs_hpc.errors import InputError
from fcs_hpc.reading import TableOptions, limits, read_table
from tests.table.sample import NAMES, ROWS, assert_is_sample, cells, text

CLEAN = text().encode()
FRAME = pd.DataFrame(ROWS, columns=NAMES)


def zipped(**members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return out.getvalue()


def tarred(data):
    out, entry = io.BytesIO(), tarfile.TarInfo("folder/table.csv")
    entry.size = len(data)
    with tarfile.open(fileobj=out, mode="w:gz") as archive:
        archive.addfile(entry, io.BytesIO(data))
    return out.getvalue()


def workbook(**sheets):
    out, book = io.BytesIO(), openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


def hdf5(fill):
    out = io.BytesIO()
    with h5py.File(out, "w", track_order=True) as file:
        fill(file)
    return out.getvalue()


def columns_in(group):
    for name in NAMES:
        group[name] = FRAME[name].tolist()


def arff():
    kinds = ["real", "{north, south, 'Zürich'}", "NUMERIC", "integer", "real"]
    header = "".join(f"@attribute '{n}'\t{kind}\n" for n, kind in zip(NAMES, kinds, strict=True))
    return f"% a, comment\n@RELATION r\n{header}@data\n{text(names=None, gap='?')}".encode()


PACKERS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
    "zip": lambda data: zipped(**{"table.csv": data, "__MACOSX/._table.csv": b"\0"}),
    "tar.gz": tarred,
}
FILES = {
    **{name: lambda pack=pack: pack(CLEAN) for name, pack in PACKERS.items()},
    "xlsx": lambda: workbook(data=[["Title"], [], *([None, *row] for row in [NAMES, *ROWS])]),
    "arff": arff,
    "arff.gz": lambda: gzip.compress(arff()),
    "parquet": FRAME.to_parquet,
    "parquet with an index": lambda: FRAME.set_index("depth").to_parquet(),
    "hdf5 columns": lambda: hdf5(lambda file: columns_in(file.create_group("t", track_order=True))),
}


@pytest.mark.parametrize("make", FILES.values(), ids=FILES)
def test_every_format_gives_the_same_table(read, load, make):
    assert_is_sample(read(make()))
    assert load(make()).digest() == load(CLEAN).digest()


@pytest.mark.parametrize("name", [name for name in FILES if name != "arff"])
def test_half_a_file_is_refused(read, name):
    data = FILES[name]()
    with pytest.raises(InputError):
        read(data[: len(data) // 2])


def test_parquet_with_broken_text(read):
    with pytest.raises(InputError, match="Parquet"):
        read(FRAME.to_parquet(compression=None).replace(b"south", b"s\xc6uth"))


def test_an_archive_of_several_files(read):
    data = zipped(**{"README": "hello", "table.csv": CLEAN})
    with pytest.raises(InputError, match="--sheet"):
        read(data)
    assert_is_sample(read(data, sheet="table.csv"))


def test_sheets_by_name_or_number(read):
    data = workbook(first=[["a", "b"], [1.234, True], ["2,5", False]], second=[NAMES, *ROWS])
    assert cells(read(data)) == [[1.234, "TRUE"], [2.5, "FALSE"]]
    assert cells(read(data, decimal=",")) == [[1.234, "TRUE"], [2.5, "FALSE"]]
    assert "'second'" in read(data).attrs["warnings"][0]
    assert_is_sample(read(data, sheet="second"))
    assert_is_sample(read(data, sheet="3"))
    with pytest.raises(InputError, match="Did you mean 'second'"):
        read(data, sheet="secnd")


def test_a_stray_cell_in_the_far_corner_of_a_sheet(read):
    out, book = io.BytesIO(), openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(out)
    with pytest.raises(InputError, match="XFD1048576"):
        read(out.getvalue())


def test_arff_quoting_and_sparse_rows(read):
    header = "@relation r\n@attribute a real\n@attribute s string\n@attribute c{1,2}\n@data\n"
    frame = read(header + "1, 'x, \\'y\\' %', 2 % why\n{1 \"a b\"}\n{0 ?, 1 z, 2 2}\n3 w 1\n")
    assert cells(frame) == [[1, "x, 'y' %", "2"], [0, "a b", "1"], [None, "z", "2"], [3, "w", "1"]]
    gaps = read(header + "1,,\n2, a b, \n3,x,1,\n")
    assert cells(gaps) == [[1, None, None], [2, "a b", None], [3, "x", "1"]]
    assert cells(read(header + "?,'?',?\n1,?,2\n")) == [[None, None, None], [1, None, "2"]]
    for row in ("1,2", "{7 1}", "{0 1"):
        with pytest.raises(InputError, match="Line 6"):
            read(header + row)


def test_hdf5_layouts(read):
    matrix = np.arange(8.0).reshape(4, 2).astype(">f4")
    records = np.array([(1.5, b"a")], dtype=[("v", "f8"), ("kind", "S1")])
    frame = read(hdf5(lambda f: f.update(label=[1, 0, 1, 0], X=matrix, feature_names=["p", "q"])))
    assert (list(frame.columns), cells(frame)[1]) == (["p", "q", "label"], [2, 3, 0])
    both = hdf5(lambda file: file.update({"a/matrix": matrix, "b/records": records}))
    with pytest.raises(InputError, match="--sheet"):
        read(both)
    assert cells(read(both, sheet="a/matrix")) == matrix.tolist()
    assert cells(read(both, sheet="/b/records")) == [[1.5, "a"]]


def test_hdf5_leaves_out_no_array_beside_a_matrix_in_silence(read):
    data = hdf5(lambda file: file.update(X=np.eye(3), y=[4, 5, 6], weights=[1, 2]))
    with pytest.raises(InputError, match="--sheet NAME,NAME"):
        read(data)
    assert list(read(data, sheet="X,y")) == ["x1", "x2", "x3", "y"]
    data = hdf5(lambda file: file.update({"run/X": np.eye(3), "about/gain": [1, 2]}))
    assert cells(read(data)) == np.eye(3).tolist()


def test_hdf5_of_pandas_is_read_unless_pickled(read):
    def fill(file, pickled=False, index="N."):
        group = file.create_group("df")
        group.attrs["pandas_type"] = b"frame"
        group.update(axis0=[b"a", b"n", b"b"], axis1=[0, 1])
        group.update(block0_items=[b"a", b"b"], block0_values=[[1.5, 2.5], [3.5, 4.5]])
        group["axis1"].attrs["name"] = index
        group["_index/bounds"] = [[0, 1]]
        group["block1_items"] = [b"n"]
        if pickled:
            block = group.create_dataset("block1_values", (1,), h5py.vlen_dtype(np.uint8))
            block[0] = np.frombuffer(pickle.dumps(["x", "y"]), np.uint8)
        else:
            group["block1_values"] = [[7], [8]]

    assert cells(read(hdf5(fill))) == [[1.5, 7, 2.5], [3.5, 8, 4.5]]
    assert read(hdf5(lambda file: fill(file, index="run")))["run"].tolist() == [0, 1]
    with pytest.raises(InputError, match="pickled"):
        read(hdf5(lambda file: fill(file, pickled=True)))


def test_hdf5_cannot_reach_other_files_or_claim_any_size(read, write):
    other = [(str(write(bytes(32), "other")), 0, 32)]
    with pytest.raises(InputError, match="another file"):
        read(hdf5(lambda file: file.create_dataset("t", (2, 2), "f8", external=other)))
    with pytest.raises(InputError, match="limit"):
        read(hdf5(lambda file: file.create_dataset("t", (10**9, 10**3), "f8", chunks=True)))


@pytest.mark.parametrize("pack", [bytes, *PACKERS.values()], ids=["plain", *PACKERS])
def test_the_limit_on_bytes(read, monkeypatch, pack):
    monkeypatch.setattr(limits, "MOST_BYTES", 100_000)
    with pytest.raises(InputError, match="100,000 bytes"):
        read(pack(CLEAN * 200))


@pytest.mark.parametrize("name", ["gzip", "xlsx", "arff", "parquet", "hdf5 columns"])
@pytest.mark.parametrize("unit", ["rows", "columns", "cells"])
def test_the_limits_on_shape(read, monkeypatch, name, unit):
    data = FILES[name]()
    monkeypatch.setattr(limits, f"MOST_{unit.upper()}", 4)
    with pytest.raises(InputError, match=f"4 {unit}"):
        read(data)


@pytest.mark.parametrize(("piece", "unit"), [(b"1\n", "rows"), (b"1,", "columns")])
def test_the_real_limits(read, piece, unit):
    with pytest.raises(InputError, match=f"limit of .* {unit}"):
        read(piece * 11_000_000)


def test_hdf5_after_a_user_block(tmp_path):
    with h5py.File(tmp_path / "block.h5", "w", userblock_size=1024) as file:
        file["table"] = values = np.arange(12.0).reshape(4, 3) ** 2
    assert np.array_equal(read_table(tmp_path / "block.h5", TableOptions()), values)
