"""A table means the same in every format that can hold it, in training and in new rows."""

import datetime as dt
import io
from decimal import Decimal

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import scipy.io
from numpy.testing import assert_allclose

from fcs_hpc import FormulaRegressor
from fcs_hpc.cli.main import main
from fcs_hpc.errors import InputError
from fcs_hpc.reading import TableOptions
from fcs_hpc.table import Encoding, load_dataset
from tests.table.sample import cells
from tests.table.test_formats import hdf5, workbook

ROWS = 40
WORDS = ["north", "None", "Zürich", "-"]


def random_table(seed):
    rng = np.random.default_rng(seed)
    hours = rng.choice([3, 24, 500])
    minutes = pd.to_timedelta(rng.integers(0, 40_000_000, ROWS), unit="min")
    moments = pd.Timestamp("1940-01-01") + minutes
    table = pd.DataFrame(
        {
            "real": (rng.normal(size=ROWS) * 10.0 ** rng.integers(0, 5)).round(rng.integers(1, 6)),
            "whole": rng.integers(-5, 2000, ROWS).astype(float),
            "share": rng.integers(0, 1500, ROWS) / 1000,
            "word": rng.permutation(WORDS * 10).astype(object),
            "code": rng.choice(["NA", "null", "DE"], ROWS).astype(object),
            "flag": (rng.random(ROWS) < 0.5).astype(object),
            "length": pd.to_timedelta(rng.integers(0, hours * 3600, ROWS), unit="s"),
            "day": moments.normalize(),
            "moment": moments,
            "zoned": (moments + pd.Timedelta(days=15_000)).tz_localize("UTC"),
        }
    )
    table["zoned"] = table["zoned"].dt.tz_convert(rng.choice(["America/Denver", "Asia/Kolkata"]))
    table = table.mask(rng.random(table.shape) < 0.07)
    return table.assign(y=rng.normal(size=ROWS).round(4))


def clock(length):
    return "{}:{:02}:{:02}".format(
        *divmod(int(length.total_seconds()) // 60, 60), length.seconds % 60
    )


def as_typed(table, day, mark):
    """Spell each column as a spreadsheet shows it."""
    spellings = {
        "share": lambda share: f"{Decimal(str(share)).scaleb(2):f}%".replace(".", mark),
        "length": clock,
        "day": lambda one: one.strftime(day),
        "moment": lambda one: one.strftime(f"{day} %H:%M"),
    }
    return table.assign(**{n: table[n].map(f, "ignore") for n, f in spellings.items()})


def write_workbook(table, path):
    book = openpyxl.Workbook()
    book.active.append(list(table))
    for row in table.astype(object).itertuples(index=False):
        row = [cell.to_pytimedelta() if isinstance(cell, pd.Timedelta) else cell for cell in row]
        book.active.append([None if pd.isna(cell) else cell for cell in row])
    book.save(path)


def by_readstat(write, duration):
    def writer(table, path):
        seconds = table["length"].dt.total_seconds()
        write(table.assign(length=seconds), path, variable_format={"length": duration})

    return writer


def write_arff(table, path):
    kinds = "".join(
        f"@attribute {n} {'real' if table[n].dtype == float else 'string'}\n" for n in table
    )
    rows = table.to_csv(header=False, index=False, na_rep="?", quoting=2)
    path.write_text(f"@relation t\n{kinds}@data\n{rows}", encoding="utf-8")


def arrays(table):
    return {
        n: c.to_numpy() if c.dtype == float else c.fillna("").to_numpy(str)
        for n, c in table.items()
    }


def write_hdf5(table, path):
    stored = {n: a if a.dtype == float else a.astype(object) for n, a in arrays(table).items()}
    path.write_bytes(hdf5(lambda file: file.update(stored)))


DATES = {"day", "moment"}
# How to write each format, and the columns that it cannot hold.
FORMATS = {
    "pandas' CSV": (lambda t, path: t.to_csv(path, index=False), {"code"}),
    "American CSV": (
        lambda t, path: as_typed(t, "%m/%d/%y", ".").to_csv(path, index=False),
        {"code"},
    ),
    "German CSV": (
        lambda t, path: as_typed(t, "%d.%m.%Y", ",").to_csv(
            path, index=False, sep=";", decimal=",", encoding="cp1252"
        ),
        {"code"},
    ),
    "Unicode text": (
        lambda t, path: as_typed(t, "%d-%b-%Y", ".").to_csv(
            path, index=False, sep="\t", encoding="utf-16"
        ),
        {"code"},
    ),
    "workbook": (write_workbook, {"zoned"}),
    "Feather": (pd.DataFrame.to_feather, set()),
    "JSON Lines": (
        lambda t, path: t.to_json(path, orient="records", lines=True, date_format="iso"),
        set(),
    ),
    "Stata": (
        lambda t, path: t.to_stata(path, write_index=False, version=118),
        {"zoned", "length", "flag"},
    ),
    "SPSS": (by_readstat(pyreadstat.write_sav, "TIME10"), {"zoned", "flag"}),
    "SAS": (by_readstat(pyreadstat.write_xport, "TIME10."), {"zoned", "flag"}),
    "ARFF": (write_arff, set()),
    "NumPy": (lambda t, path: np.savez(path, **arrays(t)), {"zoned", "length", *DATES}),
    "MATLAB": (lambda t, path: scipy.io.savemat(path, arrays(t)), {"zoned", "length", *DATES}),
    "HDF5": (write_hdf5, {"zoned", "length", *DATES}),
}
FORMULAS = {
    "real": "real + whole * share",
    "word": '[word == "None"] - [word == "Zürich"]',
    "code": '[code == "NA"]',
    "flag": '[flag == "True"]',
    "length": "length",
    "day": "trend(day) + season_sin(moment)",
    "zoned": "hour(zoned)",
}


def encoded(path):
    dataset = load_dataset(path, TableOptions(), drop_gaps=False, interpret=True)
    fitted = Encoding.fit(dataset.features, np.arange(ROWS), codes=False, meanings=dataset.meanings)
    # A sheet spells its truth values in capitals, and letter case makes no other category.
    inputs = [(one.column, one.kind, str(one.category).upper(), one.part) for one in fitted.inputs]
    return inputs, fitted.transform(dataset.features).tolist(), dataset.target.tolist()


@pytest.fixture
def predictions(tmp_path, capsys):
    def predictions(train, new, *formulas):
        fixed = [f"--fix={formula}" for formula in formulas]
        out = ["--features", str(len(fixed)), "--out", str(tmp_path / "run.h5"), "--overwrite"]
        assert main(["run", str(train), *fixed, *out, "--learner=ols", "--quiet"]) == 0
        found = []
        for path in new:
            capsys.readouterr()
            flags = ["--only-predictions", "--extrapolate"]
            assert main(["apply", str(tmp_path / "run.h5"), str(path), *flags]) == 0
            found.append(pd.read_csv(io.StringIO(capsys.readouterr().out)))
        return found

    return predictions


@pytest.mark.parametrize("name", FORMATS)
def test_a_random_table_is_that_of_its_parquet_file(tmp_path, predictions, name):
    write, lacking = FORMATS[name]
    own, reference = tmp_path / "own.npz", tmp_path / "reference"
    for seed in range(3):
        table = random_table([seed, *name.encode()]).drop(columns=list(lacking))
        write(table, own)
        table.to_parquet(reference)
        assert encoded(own) == encoded(reference)
    formulas = [formula for column, formula in FORMULAS.items() if column not in lacking]
    spelt = [one.replace("True", "TRUE") if name == "workbook" else one for one in formulas]
    first, *others = predictions(own, [own, reference], *spelt)
    others += predictions(reference, [own], *formulas)
    assert len(first) == ROWS and all(first.equals(other) for other in others)
    if "length" in table:  # the values are right, and not just alike
        seconds = table["length"].dt.total_seconds()
        assert (first[f"f{formulas.index('length') + 1}"] == seconds).sum() == seconds.count()


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        *{"0:05": 300, "100:00:01.25": 360_001.25, "-1:30:00": -5400, "12:10 AM": 600}.items(),
        *{"2 days 01:00:00": 176_400, "-1 day, 23:00:00": -3600, "PT1H30M": 5400}.items(),
    ],
)
def test_durations(read, text, seconds):
    assert cells(read(f'a,b\n"{text}",1\n-,2\n1:00,3\n')) == [[seconds, 1], [None, 2], [3600, 3]]


def test_truth_values_that_a_format_holds_as_numbers(tmp_path, predictions):
    table = pd.DataFrame({"flag": np.arange(20) % 3 == 0, "y": np.arange(20) / 3})
    table.to_stata(numbers := tmp_path / "numbers", write_index=False)
    table.to_parquet(truths := tmp_path / "truths")
    for train, formula in ((numbers, "flag"), (truths, '[flag == "True"]')):
        for found in predictions(train, [numbers, truths], formula):
            assert found["f1"].tolist() == table["flag"].tolist()


def test_a_no_break_space_makes_no_other_category(write, predictions):
    towns = ["New York", "New\xa0York", "Rome", "New York"] * 5
    path = write(pd.DataFrame({"town": towns, "y": np.arange(20) / 3}).to_csv(index=False))
    (found,) = predictions(path, [path], '[town == "New York"]')
    assert found["f1"].tolist() == [1, 1, 0, 1] * 5


def test_a_frame_means_what_its_file_does():
    X = pd.DataFrame(
        {"rate": [f"{n}%" for n in range(30)], "at": [f"{n % 24}:30" for n in range(30)]}
    )
    y = np.arange(30) + 2 * (np.arange(30) % 24) + 1
    fitted = FormulaRegressor(2, fix=["rate", "hour(at)"]).fit(X, y)
    new = pd.DataFrame({"rate": [0.1], "at": [dt.time(3, 30)]})
    for rows in (new, new.assign(rate="10%", at=pd.Timedelta(hours=3.5))):
        assert_allclose(fitted.predict(rows), [17], atol=1e-6)


def test_hours_beyond_a_day_under_a_clocks_format(read):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in (["t", "y"], [0.5, 1], [1, 2], [2.25, 3]):
        book.active.append(row)
        book.active.cell(book.active.max_row, 1).number_format = "h:mm:ss"
    book.save(out)
    assert read(out.getvalue())["t"].tolist() == [43_200, 86_400, 194_400]


def test_typed_text_is_text_but_a_sheet_may_hold_numbers_as_text(read, load):
    frame = pd.DataFrame({"zip": ["01", "1,5", "NA", "7"] * 5, "y": np.arange(20) / 3})
    assert load(frame.to_parquet()).features["zip"].tolist() == frame["zip"].tolist()
    sheet = workbook(t=[["a", "b"], ["1.5", 0.24], [1.234, "50%"], ["NA", 1]])
    assert cells(read(sheet)) == [[1.5, 0.24], [1.234, 0.5], [None, 1]]


def test_labels_in_new_rows_count_as_they_did_in_training(tmp_path, predictions):
    age = np.r_[20:58, 85, 85]
    train = pd.DataFrame({"age": age, "sex": age % 2, "y": 2 * age + 5 * (age % 2) + 0.5})
    labels = {"age": {85: "85 or older"}, "sex": {0: "male", 1: "female"}}
    new = pd.DataFrame({"age": [85, 85], "sex": [1, 9]})
    for name, table in (("train", train), ("new", new)):
        pyreadstat.write_sav(table, tmp_path / name, variable_value_labels=labels)
    (found,) = predictions(tmp_path / "train", [tmp_path / "new"], "age", '[sex == "female"]')
    assert_allclose(found["prediction"], [175.5, 170.5])


def test_netcdf_is_unpacked_or_refused_by_name(read):
    def file(**attributes):
        def fill(file):
            file.update(t=np.array([10, -99, 30], "i2"), y=[1.0, 2, 3])
            file["t"].attrs.update(attributes)

        return hdf5(fill)

    packed = file(scale_factor=[0.5], add_offset=[100.0], _FillValue=[-99])
    assert cells(read(packed)) == [[105, 1], [None, 2], [115, 3]]
    for attributes in ({"units": "days since 2000-01-01"}, {"valid_range": [0, 50]}):
        with pytest.raises(InputError, match="netCDF"):
            read(file(**attributes))


def test_pandas_hdf5_keeps_durations_zones_and_an_index_of_times(read):
    def fill(file):
        group = file.create_group("df")
        group.attrs["pandas_type"] = b"frame"
        group.update(axis0=[b"wait", b"at"], axis1=[0, 86_400], block0_items=[b"wait"])
        group.update(
            block0_values=[[90], [-(2**63)]], block1_items=[b"at"], block1_values=[[0], [60]]
        )
        group["axis1"].attrs.update(name=b"N.", kind=b"datetime64[s]")
        group["block0_values"].attrs["value_type"] = b"timedelta64[s]"
        group["block1_values"].attrs.update(value_type=b"datetime64[s]", tz=b"Europe/Paris")

    assert cells(read(hdf5(fill))) == [
        ["1970-01-01", 90, "1970-01-01 00:00:00+00:00"],
        ["1970-01-02", None, "1970-01-01 00:01:00+00:00"],
    ]


def test_truth_values_as_pytables_stores_them(read):
    def fill(file):
        group = file.create_group("df")
        group.attrs["pandas_type"] = b"frame"
        group.update(axis0=[b"ok"], axis1=[0, 1], block0_items=[b"ok"])
        group["_i_table/index/bounds"] = [[0, 1]]
        kind, space = h5py.h5t.STD_B8BE, h5py.h5s.create_simple((2, 1))
        block = h5py.h5d.create(group.id, b"block0_values", kind, space)
        block.write(space, space, np.array([[1], [0]], np.uint8), kind)

    assert cells(read(hdf5(fill))) == [["True"], ["False"]]


def test_a_percentage_of_spss_is_a_fraction(read, tmp_path):
    table, path = pd.DataFrame({"rate": [24.1, None, 1e-7], "y": [1, 2, 3]}), tmp_path / "a.sav"
    pyreadstat.write_sav(table, path, variable_format={"rate": "PCT5.1"})
    assert cells(read(path.read_bytes())) == [[0.241, 1], [None, 2], [1e-9, 3]]


def test_rows_that_are_structs_or_one_line_of_json(read):
    rows = np.array([(1.5, "NA"), (3.0, "b")], dtype=[("a", "O"), ("kind", "O")])
    scipy.io.savemat(matlab := io.BytesIO(), {"rows": rows})
    assert cells(read(matlab.getvalue())) == [[1.5, "NA"], [3, "b"]]
    assert cells(read('{"a": 1.5, "kind": "NA"}\n')) == [[1.5, "NA"]]


def test_one_of_several_structs_or_members_has_to_be_chosen(read, tmp_path):
    tables = {"TRAIN": {"a": [1.0, 2], "y": [3.0, 4]}, "TEST": {"a": [5.0, 6], "y": [7.0, 8]}}
    scipy.io.savemat(matlab := io.BytesIO(), tables)
    for name, table in tables.items():
        pyreadstat.write_xport(pd.DataFrame(table), tmp_path / name, table_name=name)
    sas = (tmp_path / "TRAIN").read_bytes() + (tmp_path / "TEST").read_bytes()[240:]
    for data in (matlab.getvalue(), sas):
        with pytest.raises(InputError, match=r"'TRAIN', 'TEST'.*--sheet"):
            read(data)
        for name, table in tables.items():
            assert read(data, sheet=name).to_dict("list") == table
