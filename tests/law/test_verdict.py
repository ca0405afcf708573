"""Laws from a few measurements: their shapes, their rivals, and a verdict that can be trusted."""

import re

import numpy as np
import pandas as pd
import pytest

from benchmarks.measurements import has_form, simulated
from fcs_hpc.laws.law import COLUMN, TERM, Law, Node
from fcs_hpc.laws.rivals import corrects
from fcs_hpc.laws.rows import Rows
from fcs_hpc.laws.verdict import Rival, Verdict
from tests.grid.common import as_json, command
from tests.law.common import fitted, table, values

pytestmark = pytest.mark.filterwarnings("error:Gives the target away")


def curve(law, rows, noise, low=0.3, high=10):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(low, high, rows)})
    y = values(law, X)
    return X, pd.Series(y + noise * y.std() * rng.normal(size=rows), name="y")


def test_noise_is_never_a_law():
    runs = [simulated(k, is_noise=True, seed=5, evaluations=100_000) for k in range(12)]
    assert not any(run["found"] for run in runs)
    assert all(2 * run["count"] <= run["rows"] and run["left"] != "nothing" for run in runs)


def test_planted_laws_that_are_called_found_are_right():
    runs = [simulated(k, is_noise=False, seed=5, evaluations=1_000_000) for k in range(2, 120, 13)]
    right = [run["hits"][0] for run in runs if run["found"]]
    assert len(right) >= 4 and all(right)


@pytest.mark.parametrize(
    ("law", "constants", "low", "high"),
    [
        ("c1 * exp(-c2 * (x - c3)**2)", [0.4, 0.03, 451], 430, 475),
        ("c1 / (1 + exp(c2 * (c3 - x)))", [70, 0.15, 1975], 1940, 2020),
        ("c1 * x / (c2 + x)", [210, 0.064], 0.01, 1),
        ("c1 * exp(-c2 / x)", [8e7, 7300], 450, 630),
        ("c1 * sin(c2 * x + c3) + c4", [3.2, 0.53, 1.1, 11], 0, 60),
        ("c1 * exp(-c2 * x) + c3 * exp(-c4 * (x - c5)**2)", [9.3, 0.31, 4.4, 1.7, 6.1], 0, 10),
    ],
)
def test_a_shape_with_its_own_position_and_scale_is_found(law, constants, low, high):
    planted = law
    for k, value in enumerate(constants, 1):
        planted = planted.replace(f"c{k}", str(value))
    X, y = curve(planted, 60, 0.005, low, high)
    model = fitted(X, y, evaluations=3_000_000)
    assert has_form(model.formulas_[0], len(model.constants_), law, constants, X)
    assert model.law_["found"] and not any(one["is_tied"] for one in model.law_["rivals"])


def test_six_planets_take_one_constant():
    X = pd.DataFrame({"a": [0.387, 0.723, 1.0, 1.524, 5.203, 9.537]})
    model = fitted(X, [87.97, 224.7, 365.26, 686.98, 4332.6, 10759.2])
    assert model.formulas_[0].endswith(" * a**1.5") and model.law_["found"]


@pytest.mark.parametrize(
    ("file", "accepted", "rank"),
    [
        ("first_principles/kepler", r"365 \* a\*\*1.5", "found"),
        ("nist/Rat42", r"[\d.]+ / \(1 \+ exp\([^()]*\([\d.]+ - x\)\)\)", "answer"),
        ("user/puromycin", r"213 \* conc / \(conc \+ 0.064\)", "tied"),
    ],
)
def test_a_few_measurements_give_their_accepted_form(shared, file, accepted, rank):
    rows = pd.read_csv(shared / "data" / f"{file}.csv")
    model = fitted(rows.iloc[:, :-1], rows.iloc[:, -1], evaluations=5_000_000)
    tied = [one["formula"] for one in model.law_["rivals"] if one["is_tied"]]
    forms = tied if rank == "tied" else model.formulas_
    assert any(re.fullmatch(accepted, form) for form in forms)
    assert model.law_["found"] == (rank == "found")


def test_forms_that_fit_equally_are_rivals_and_part_where_it_says():
    X, y = curve("5 * x / (x + 12)", 12, 0.03)
    model = fitted(X, y)
    tied = [one for one in model.law_["rivals"] if one["is_tied"]]
    assert not model.law_["found"] and 0 < len(tied) <= len(model.law_["rivals"]) <= 5
    parting = [one for one in tied if one["parts_at"]]
    assert parting
    for one in parting:
        place = pd.DataFrame([one["parts_at"]])
        gap = values(one["formula"], place) - values(model.formulas_[0], place)
        assert gap[0] == pytest.approx(one["gap"]) and abs(gap[0]) > 2 * model.law_["error"]


def test_a_wave_has_to_show_its_period():
    model = fitted(*curve("4 * sin(0.27 * x + 0.4)", 30, 0.01))
    assert "sin" not in model.formulas_[0] and "cos" not in model.formulas_[0]


def test_a_loose_relation_is_no_law():
    X, _ = table("a", rows=200)
    said = fitted(
        X, X["a"] + np.random.default_rng(1).normal(0, 0.4, 200), evaluations=200_000
    ).law_
    assert not said["found"] and said["is_weak"]


def test_a_gap_costs_a_row_only_in_a_column_of_the_law(tmp_path, capsys):
    X, y = table("2.7 * a * sqrt(b)", rows=80, noise=0.002)
    X.loc[:9, "b"], X.loc[5:, "c"], X["note"] = np.nan, np.nan, ["redo"] * 4 + [None] * 76
    X.assign(y=y).to_csv(path := tmp_path / "table.csv", index=False)
    flags = ["run", path, "--preset", "law", "--evaluations", 500_000, "--out", tmp_path / "run.h5"]
    status, printed, said = command(capsys, *flags)
    assert status == 0 and " * a * sqrt(b)\n" in printed and "Found a law" in printed
    assert "Left out 10 rows with a gap in 'b'" in said and "Filled" not in said
    shown = as_json(capsys, *flags, "--resume")
    assert shown["train_scores"][0] > 0.9999 and shown["test_scores"] == [None]


@pytest.mark.parametrize("wave", [0, 1])
def test_a_default_run_that_leaves_a_wave_says_to_try_law(wave, tmp_path, capsys):
    X, y = table(f"a + {wave} * sin(20 * b)", noise=0.02)
    X.assign(y=y).to_csv(path := tmp_path / "table.csv", index=False)
    printed = command(capsys, "run", path, "--max-terms", 3)[1]
    assert ("try --preset law" in " ".join(printed.split())) == wave


def test_an_exact_law_is_not_tied_with_itself_in_other_words():
    assert fitted(*table("3 * a - 2 * a * b - a**2", rows=300, columns="ab")).law_["found"]


def test_forms_whose_columns_share_no_row_can_be_compared():
    x = np.linspace(1, 5, 20)
    gaps = {0: x < 3, 1: x >= 3}
    rows = Rows(np.array([x, 2 * x]), 3 * x + 0.1 * np.sin(40 * x), np.ones(20), gaps=gaps)
    line, power, other = (
        rows.fit(Law((Node(TERM, 0, 3.0, 0, True), Node(COLUMN, 1, 1.0, j, is_free)))).law
        for j, is_free in ((0, False), (0, True), (1, True))
    )
    assert corrects(rows, line, power) and not corrects(rows, line, other)


def test_a_verdict_writes_everyday_numbers_without_an_exponent():
    rival = Rival("2 * year", 1, 312.0, 0.5, True, {"year": 2031.2}, -7812.0)
    said, note = Verdict(False, "noise", 272.5, 2.6, False, rivals=[rival]).notes()
    assert "(RMS 270, 160% of the target's sd)" in said
    assert note == "Rival: 2 * year (RMS 310) parts from it by -7800 at year = 2031."
