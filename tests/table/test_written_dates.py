"""Dates as people write them, against the moments from which they were written."""

import io

import numpy as np
import pandas as pd
import pytest

from fcs_hpc.cli.main import main
from fcs_hpc.errors import InputError
from fcs_hpc.reading import TableOptions
from fcs_hpc.table import load_dataset
from fcs_hpc.table.dates import moments

DAYS = pd.date_range("2023-11-20", periods=60, freq="3D")


@pytest.fixture
def read_dates(write):
    def read_dates(texts, **options):
        table = pd.DataFrame({"day": texts, "y": np.arange(len(texts)) / 7})
        path, options = write(table.to_csv(index=False)), TableOptions(**options)
        dataset = load_dataset(path, options, drop_gaps=False, interpret=True)
        cells = dataset.features["day"].to_numpy()
        return pd.to_datetime(moments(cells, "day", dataset.meanings.dates["day"]), unit="s")

    return read_dates


@pytest.mark.parametrize(
    "form",
    [
        *("%Y/%m/%d", "%Y.%m.%d", "%d.%m.%y", "%d. %m. %Y", "%-m/%-d/%y", "%d/%m/%y", "%y/%m/%d"),
        *("%d-%b-%y", "%d%b%Y", "%-d %B %Y", "%b %-d, %Y", "%A, %B %d, %Y", "%Y年%-m月%-d日"),
        *("%d\xa0%b\xa0%Y", "%m/%d/%Y %I:%M\u202f%p", "%d.%m.%Y  %H:%M"),
        *("%Y-%m-%d %I:%M %p", "%Y-%b-%d"),
        *("%m/%d/%Y %I:%M:%S %p", "%d/%m/%Y %H.%M.%S", "%a, %d %b %Y %H:%M:%S GMT"),
    ],
)
def test_spellings(read_dates, form):
    for texts in (DAYS.strftime(form), DAYS.strftime(form).str.upper()):
        assert (read_dates(texts) == DAYS).all()


def test_september_as_the_british_shorten_it(read_dates):
    days = pd.date_range("2024-08-20", periods=30)
    assert (read_dates(days.strftime("%d %b %Y").str.replace("Sep", "Sept")) == days).all()


def test_serial_numbers_of_days_do_not_pass_in_silence(write):
    path = write("Sale date,price,y\n" + "45321,45000,1.5\n45329,46000,2.5\n45400,45500,4\n" * 3)
    dataset = load_dataset(path, TableOptions(), drop_gaps=False, interpret=True)
    (warning,) = (text for text in dataset.warnings if "spreadsheet" in text)
    assert "'Sale date'" in warning and "2024-01-30" in warning


def test_several_spellings_in_one_column(read_dates):
    forms = ["%d/%m/%Y"] * 3 + ["%Y-%m-%d", "%d %b %Y", "%d/%m/%Y %H:%M"]
    assert (read_dates([day.strftime(forms[n % 6]) for n, day in enumerate(DAYS)]) == DAYS).all()


@pytest.mark.parametrize(
    ("first", "last"), [(1940, 2005), (1922, 2015), (2020, 2040), (1950, 1960)]
)
def test_two_digit_years_fall_in_the_century_that_fits(read_dates, first, last):
    days = pd.date_range(str(first), str(last), periods=200).normalize()
    assert (read_dates(days.strftime("%d.%m.%y")) == days).all()


def test_the_century_can_be_given(read_dates):
    found = read_dates(DAYS.strftime("%d.%m.%y"), time_format="%d.%m.%y since 1900")
    assert set(found.year) == {1923, 1924}


@pytest.mark.parametrize("bad", ["unknown", "31.02.24"])
def test_one_bad_cell_is_named_with_advice_that_works(read_dates, bad):
    texts = [*DAYS[:-1].strftime("%d.%m.%y"), bad]
    with pytest.raises(InputError, match=f"--missing='{bad}'"):
        read_dates(texts)
    assert (read_dates(texts, missing=bad) == DAYS).tolist() == [True] * 59 + [False]


def test_one_time_format_settles_the_order_in_other_columns(read_dates):
    days = pd.date_range("2024-03-01 08:00", periods=12)
    with pytest.raises(InputError, match="two ways"):
        read_dates(days.strftime("%d/%m/%Y %H:%M"))
    assert (read_dates(days.strftime("%d/%m/%Y %H:%M"), time_format="%d/%m/%Y") == days).all()


@pytest.fixture
def apply(write, tmp_path, capsys):
    def apply(training, formula, new, *flags):
        table = pd.DataFrame({"day": training, "y": np.arange(len(training)) / 7})
        run, path = str(tmp_path / "run.h5"), str(write(table.to_csv(index=False)))
        fixed = ["--features=1", "--learner=ols", "--out", run, "--overwrite"]
        assert main(["run", path, "--fix", formula, *fixed]) == 0
        capsys.readouterr()
        status = main(["apply", run, str(write("\n".join(["day", *new]))), *flags])
        out, said = capsys.readouterr()
        return said if status else pd.read_csv(io.StringIO(out))["f1"].tolist()

    return apply


def test_one_instant_has_one_hour_and_needs_its_zone(apply):
    local = pd.date_range("2024-03-01", periods=60, freq="7h", tz="America/Denver")
    spellings = ["2024-03-05T03:30:00-07:00", "2024-03-05 10:30Z", "2024-03-05 16:00:00+0530"]
    assert apply(local, "hour(day)", spellings) == [10, 10, 10]
    assert "times with a zone" in apply(local, "hour(day)", ["2024-03-05 10:30"])


def test_new_dates_that_can_be_read_in_two_ways(apply):
    assert "--time-format" in apply(DAYS, "trend(day)", ["01/02/2024"])
    assert apply(DAYS, "trend(day)", ["01/02/2024"], "--time-format", "%d/%m/%Y") == [73]


def test_dates_that_are_categories_are_known_in_any_spelling(apply):
    waves = ["31.01.2024", "30.06.2024"] * 15
    assert apply(waves, '[day == "31.01.2024"]', ["2024-01-31", "2024-06-30"]) == [1, 0]
