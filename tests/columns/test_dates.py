"""The parts of dates, against pandas and the standard library."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fcs_hpc import FormulaRegressor, InputError
from fcs_hpc.formula.text import input_text
from fcs_hpc.table import Encoding, dataset_from_arrays

HOURS = pd.date_range("1968-02-27 03:20", periods=700, freq="2447min")


def encoded(cells):
    frame = pd.DataFrame({"at": cells, "x": np.arange(len(cells)) % 5})
    y = np.sin(frame.index)
    dataset = dataset_from_arrays(frame, y, task=None, drop_gaps=False, interpret=True)
    rows = np.arange(len(frame))
    encoding = Encoding.fit(dataset.features, rows, codes=False, meanings=dataset.meanings)
    assert Encoding.from_json(encoding.to_json()) == encoding
    names = [*map(input_text, encoding.inputs)]
    return pd.DataFrame(encoding.transform(frame), columns=names), dataset.warnings


@pytest.mark.parametrize(
    "cells",
    [
        HOURS,
        HOURS.tz_localize("UTC").tz_convert("America/Denver"),
        HOURS.strftime("%Y-%m-%dT%H:%M:%SZ"),
        HOURS.strftime("%d.%m.%Y %H:%M"),
        HOURS.strftime("%m/%d/%Y %I:%M %p"),
    ],
)
def test_parts_are_those_of_the_date_with_any_zone_in_utc(cells):
    parts, warnings = encoded(cells)
    assert not warnings
    years = (HOURS - pd.Timestamp("1968-01-01")) / pd.Timedelta(days=365.2425)
    assert_allclose(parts["trend(at)"], years)
    assert_allclose(parts["season_sin(at)"], np.sin(2 * np.pi * HOURS.day_of_year / 365), atol=0.04)
    assert_allclose(parts["hour(at)"], HOURS.hour)
    clock = (HOURS.hour + HOURS.minute / 60) / 24
    assert_allclose(parts["hour_cos(at)"], np.cos(2 * np.pi * clock), atol=1e-12)
    assert_allclose(parts['[weekday(at) == "Sun"]'], HOURS.day_of_week == 6)
    assert_allclose(parts['[month(at) == "Feb"]'], HOURS.month == 2)


@pytest.mark.parametrize(
    ("step", "count", "expected"),
    [
        ("D", 40, {"trend", "weekday"}),
        ("MS", 40, {"trend", "season_sin", "season_cos", "month"}),
        ("YS", 40, {"trend"}),
        ("min", 200, {"trend"}),
    ],
)
def test_only_cycles_that_the_dates_cover_are_offered(step, count, expected):
    parts, _ = encoded(pd.date_range("2020-01-01", periods=count, freq=step))
    assert {name.strip("[").partition("(")[0] for name in parts if "(" in name} == expected


def test_dates_that_can_be_read_in_two_ways_get_advice_that_works(command):
    days = [f"{day:02}/{month:02}/2021" for month in range(1, 13) for day in range(1, 13)]
    pd.DataFrame({"day": days, "y": np.arange(144) / 7}).to_csv("t.csv", index=False)
    fix = ["--fix", "trend(day)", "--features", 1, "--json"]
    with pytest.raises(AssertionError, match="Give --time-format '%d/%m/%Y' or"):
        command("run", "t.csv", *fix)
    found = json.loads(command("run", "t.csv", *fix, "--time-format", "%d/%m/%Y").out)
    assert found["test_scores"][0] > 0.99


def test_the_column_of_time_gives_its_parts_unless_it_is_dropped(command):
    days = pd.date_range("2020-01-01", periods=200)
    y = np.arange(200) / 10 + 5 * (days.day_of_week == 0)
    pd.DataFrame({"day": days, "x": np.arange(200) % 3, "y": y}).to_csv("t.csv", index=False)
    fix = ["--time", "day", "--fix", "trend(day)", "--fix", '[weekday(day) == "Mon"]']
    printed = command("run", "t.csv", *fix, "--features", 2, "--out", "run.h5").out
    assert "y = 0.1*f1 + 5*f2" in printed and "trend(day) is in days since 2020-01-01." in printed
    pd.DataFrame({"day": ["2021-01-04"]}).to_csv("new.csv", index=False)
    applied = command("apply", "run.h5", "new.csv", "--extrapolate")
    assert float(applied.out.split(",")[-2]) == pytest.approx(36.9 + 5)
    assert "Outside the training range" in applied.err
    for flags in (["--drop", "day"], ["--preset", "paper"]):
        with pytest.raises(AssertionError, match="calls trend, which is no"):
            command("run", "t.csv", *fix, *flags)


def test_new_rows_that_hold_no_date_are_refused():
    X = pd.DataFrame({"at": HOURS})
    fitted = FormulaRegressor(1, fix="hour(at)").fit(X, HOURS.hour / 2)
    assert_allclose(fitted.predict(pd.DataFrame({"at": ["1970-05-05 14:10"]})), [7])
    with pytest.raises(InputError, match="held dates in training, but now holds 'soon'"):
        fitted.predict(pd.DataFrame({"at": ["soon"]}))
