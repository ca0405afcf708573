"""Tables in their publishers' layouts, against the figures in their README."""

import gzip

import numpy as np
import pytest

from fcs_hpc.errors import InputError
from fcs_hpc.reading import TableOptions, read_table
from fcs_hpc.table import load_dataset

# rows, columns, missing cells, text columns, target, and its classes' counts or its range
RAW = {
    "winequality-red.csv": (1599, 12, 0, 0, None, (3, 8)),
    "ecoli.data": (336, 9, 0, 2, None, [143, 77, 2, 2, 35, 20, 5, 52]),
    "breast-cancer-wisconsin.data": (699, 11, 16, 0, None, [458, 241]),
    "auto-mpg.data": (398, 9, 6, 1, 1, (9, 46.6)),
    "credit.a.arff": (690, 16, 67, 10, "class", [307, 383]),
    "ENB2012_data.xlsx": (768, 10, 0, 0, "Y1", (6.01, 43.1)),
    "Concrete_Data.xls": (1030, 9, 0, 0, None, (2.3318, 82.5992)),
    "segmentation.data": (210, 20, 0, 1, "1", [30] * 7),
    "student-por.csv": (649, 33, 0, 17, "G3", (0, 19)),
    "AirQualityUCI.csv": (9357, 15, 0, 2, "C6H6(GT)", (-200, 63.7)),
}


def test_no_file_is_left_out(shared):
    assert {path.name for path in (shared / "data/raw").iterdir()} == set(RAW)


@pytest.mark.parametrize("name", RAW)
def test_raw_file(shared, name):
    *shape, target, expected = RAW[name]
    frame = read_table(shared / "data/raw" / name, TableOptions())
    assert [*frame.shape, frame.isna().sum().sum(), (frame.dtypes != "float64").sum()] == shape
    dataset = load_dataset(shared / "data/raw" / name, TableOptions(target=target), drop_gaps=False)
    if isinstance(expected, list):
        assert np.bincount(dataset.target).tolist() == expected
    else:
        assert dataset.task == "regression"
        assert (dataset.target.min(), dataset.target.max()) == pytest.approx(expected, abs=1e-4)
    has_id = name in ("ecoli.data", "breast-cancer-wisconsin.data", "auto-mpg.data")
    assert any("like an ID" in line for line in dataset.warnings) == has_id


def test_air_quality_with_its_missing_code_and_its_dates(shared):
    path = shared / "data/raw/AirQualityUCI.csv"
    options = TableOptions(target="C6H6(GT)", missing=("-200",), time="Date")
    assert read_table(path, options).isna().sum().sum() == 16701
    dataset = load_dataset(path, options, drop_gaps=False)
    assert len(dataset.target) == 9357 - 366
    assert (np.diff(dataset.time) >= 0).all()


def test_a_wide_table_equals_what_numpy_reads(shared):
    path = shared / "data/wide/khan_srbct.csv.gz"
    frame = read_table(path, TableOptions())
    header, *lines = gzip.decompress(path.read_bytes()).decode().splitlines()
    assert list(frame.columns) == header.split(",")
    assert np.array_equal(frame.iloc[:, :-1], np.loadtxt(lines, delimiter=",", usecols=range(2308)))


def test_the_advice_reads_each_original_file_of_nist(shared):
    paths = sorted((shared / "data/nist/original").glob("*.dat"))
    assert len(paths) == 27
    for path in paths:
        with pytest.raises(InputError, match="--data-line 61"):
            read_table(path, TableOptions())
        frame = read_table(path, TableOptions(data_line=61))
        assert frame.columns[0] == "y"
        assert np.array_equal(frame, np.loadtxt(path, skiprows=60))
