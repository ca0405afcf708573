"""The expanded equation, the floor at 0, and the standard errors against other libraries'."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.optimize import curve_fit

from fcs_hpc import FormulaClassifier, FormulaRegressor
from fcs_hpc.cli.main import main
from fcs_hpc.formula.parse import parse_formula
from fcs_hpc.model.numbers import _role
from fcs_hpc.table import Input

ROWS = 400
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(1, 5, (ROWS, 2)), columns=["a", "b"])
NOISE = RNG.normal(size=ROWS)
FIX = ["a", "log(b + 2)"]
DESIGN = sm.add_constant(np.column_stack([X.a, np.log(X.b + 2)]))
SCORE = DESIGN @ [-2, 0.4, 0.8]
NAMES = {"exp": np.exp, "log": np.log, "sqrt": np.sqrt, "max": np.maximum, "min": np.minimum}
INPUTS = [Input("a"), Input("b")]


def fixed(y, fix=FIX, kind=FormulaRegressor, X=X, weights=None, **more):
    """The search may choose how many terms, and has no room for any."""
    return kind(fix=fix, max_terms=len(fix), **more).fit(X, y, sample_weight=weights)


def computed(equation, frame=X):
    return eval(equation.split(" = ")[1], NAMES | {name: frame[name] for name in frame})


def draws():
    return np.random.default_rng(1)


@pytest.mark.parametrize(
    ("learner", "y", "family"),
    [
        ("ols", SCORE + NOISE, sm.families.Gaussian()),
        ("poisson", draws().poisson(np.exp(SCORE)), sm.families.Poisson()),
        ("gamma", draws().gamma(3, np.exp(SCORE)), sm.families.Gamma(sm.families.links.Log())),
    ],
)
def test_a_regression_has_the_errors_of_statsmodels(learner, y, family):
    found, theirs = fixed(y, learner=learner).constants_, sm.GLM(y, DESIGN, family).fit()
    assert [*found] == ["name", "value", "standard_error"]
    assert [*found.name] == ["intercept", *FIX]  # the 2 is the user's own
    assert_allclose(found.value, theirs.params, rtol=1e-5)
    assert_allclose(found.standard_error, theirs.bse, rtol=1e-5)


@pytest.mark.parametrize("unit", [1e-150, 1, 1e150])
def test_weights_are_those_of_weighted_least_squares_in_any_unit(unit):
    found = fixed(unit * (SCORE + NOISE), learner="ols", weights=X.b).constants_
    assert_allclose(found.standard_error / unit, sm.WLS(SCORE + NOISE, DESIGN, X.b).fit().bse)


def test_huber_has_errors_near_those_of_a_robust_linear_model():
    y = SCORE + draws().standard_t(2, ROWS)
    theirs = sm.RLM(y, DESIGN).fit().bse
    assert_allclose(fixed(y, learner="huber").constants_.standard_error, theirs, rtol=0.1)


def test_two_classes_have_the_errors_of_statsmodels():
    y = SCORE + draws().logistic(size=ROWS) > 0
    found = fixed(y, kind=FormulaClassifier).constants_
    assert_allclose(found.standard_error, sm.Logit(y, DESIGN).fit(disp=0).bse, rtol=2e-3)


def test_three_classes_have_the_errors_of_statsmodels_about_their_mean():
    y = np.digitize(SCORE + draws().logistic(size=ROWS), [0, 1.2])
    found = fixed(y, kind=FormulaClassifier).constants_
    centring = np.kron((np.eye(3) - 1 / 3)[:, 1:], np.eye(3))
    theirs = sm.MNLogit(y, DESIGN).fit(disp=0)
    assert found.name[4] == "a, class 1"
    assert_allclose(found.value, centring @ theirs.params.T.ravel(), atol=0.02)
    variances = np.diag(centring @ theirs.cov_params() @ centring.T)
    assert_allclose(found.standard_error, np.sqrt(variances), rtol=5e-3)


def test_numbers_inside_a_formula_have_the_joint_errors_of_curve_fit():
    def curve(x, level, first, second, rate, power):
        return level + first * np.exp(rate * x[0]) + second * x[1] ** power

    y = curve(X.T.values, *(true := [1, 20, 2, -0.7, 1.3])) + 0.2 * NOISE
    found = fixed(y, ["exp(? * a)", "b**?"], learner="ols").constants_
    values, covariance = curve_fit(curve, X.T.values, y, true)
    errors = np.sqrt(np.diag(covariance))
    assert [name.split()[0] for name in found.name[3:]] == ["rate", "power"]
    assert (np.abs(found.value - values) < 0.5 * errors).all()
    assert_allclose(found.standard_error, errors, rtol=0.06)


def test_the_error_of_a_step_covers_its_true_place():
    misses = []
    for seed in range(12):
        y = 2.0 * (X.a > 3.4567) + np.random.default_rng(seed).normal(size=ROWS)
        knot = fixed(y, ["[a > ?]"], learner="ols").constants_.iloc[-1]
        assert knot["name"].startswith("knot") and 0.002 < knot.standard_error < 0.15
        misses.append(abs(knot.value - 3.4567) / knot.standard_error)
    assert 0.2 < np.median(misses) < 1.5 and max(misses) < 3


def test_a_table_has_the_errors_of_its_groups_means():
    groups = np.arange(ROWS) % 4
    frame, y = X.assign(g=np.array([*"wxyz"])[groups]), 3.0 * groups + NOISE
    found = fixed(y, ["k[g]"], X=frame, learner="ols").constants_[2:]
    assert [*found.name] == [f'k[g]["{name}"]' for name in "wxyz"]
    contrasts = np.vstack([np.eye(3), -np.ones(3)])
    theirs = sm.OLS(y, sm.add_constant(contrasts[groups])).fit().bse[1]
    assert_allclose(found.standard_error, theirs, rtol=0.02)


def test_a_number_that_the_rows_leave_open_has_no_error():
    errors = fixed(SCORE + NOISE, ["? * a", "b"], learner="ols").constants_.standard_error
    assert [*errors.isna()] == [False, True, False, True]


@pytest.mark.parametrize(
    ("text", "roles"),
    [
        ("max(7 - (a - 3 * b), 0)", ["knot", "weight", None]),
        ("max(a, 0) * [b > 0]", ["knot", "knot"]),
        ("log(a + 1) * log(b + 2)", [None, "shift"]),
        ("1 / a**1.5 * b**0.77", [None, None, "power"]),
        ("exp(-0.2 * a) * (b - 1)**2", ["rate", "knot"]),
    ],
)
def test_which_numbers_are_fitted(text, roles):
    formula = parse_formula(text, INPUTS, plain=True)
    assert [_role(formula, places[0]) for places in formula.constants] == roles


def test_the_equation_is_written_out_and_rounded_within_its_errors():
    frame = X.assign(b=X.b + 2000)  # the intercept then leans on this coefficient
    y = 3 * X.a + 2 * X.b + 4 / X.a + NOISE
    model = fixed(y, ["a - 1", "b", "1 / a"], X=frame, learner="ols")
    assert " * (a - 1) + " in model.equation_ and model.equation_.endswith(" / a")
    assert np.abs(computed(model.equation_, frame) - model.predict(frame)).max() < 0.05
    rounded, found = model._equation.rounded().parameters, model.constants_
    moves = np.abs(np.append(rounded.intercept, rounded.coef) - found.value)
    assert (moves < found.standard_error / 5).all() and len(str(rounded.coef[0])) <= 5
    assert "f1" in FormulaRegressor(2, fix=FIX).fit(X, y).equation_


def test_an_exact_fit_prints_its_exact_numbers():
    assert fixed(2.5 * X.a * X.b, ["a * b"], learner="ols").equation_ == "y = 2.5 * a * b"
    assert fixed(X.a * X.b - X.a, ["a * b", "a"], learner="ols").equation_ == "y = a * b - a"


def test_logarithms_under_a_log_link_are_a_power_law():
    y = 7 * X.a**0.75 * np.exp(0.3 * X.b + 0.1 * NOISE)
    model = fixed(y, ["log(a)", "b"], learner="gamma")
    assert " * a**0.7" in model.equation_ and "log" not in model.equation_
    assert_allclose(computed(model.equation_), model.predict(X), rtol=0.005)
    (line,) = model.to_latex(model=True)
    assert "a^{0.7" in line and "f_" not in line


def test_the_shares_of_unrelated_terms_are_their_variances():
    shares = fixed(2 * X.a + X.b + NOISE / 9, ["a", "b"])._equation.estimates.shares
    assert_allclose(shares, [0.8, 0.2], atol=0.04)


def test_a_skewed_target_gets_no_negative_prediction():
    y = np.maximum(X.a + X.b - 7, 0) ** 2
    model = fixed(y, ["a", "b"], assess=5)
    plain = fixed(y, ["a", "b"], learner="ols").predict(X)
    assert plain.min() < 0 and model.equation_.startswith("y = max(0, ")
    assert_allclose(model.predict(X), plain.clip(0))
    assert model.predict_interval(X).min() == 0


def test_a_stored_run_prints_as_it_ran(tmp_path, capsys):
    X.assign(y=2 * np.maximum(X.a, 3) + X.b + NOISE / 4).to_csv(tmp_path / "t.csv", index=False)
    out, page = tmp_path / "run.h5", tmp_path / "page.html"

    def printed(*words):
        assert main([*map(str, words)]) == 0
        return capsys.readouterr().out

    run = ["run", tmp_path / "t.csv", "--learner", "ols", "--out", out]
    text = printed(*run, "--report", page)
    assert text.startswith("y = ") and "f1 = " not in text and len(text.splitlines()) <= 25
    assert text in printed("show", out)
    for said in ("The errors take the form as given.", "std. error"):
        assert said in text and said in page.read_text()
    whole = json.loads(printed(*run, "--resume", "--json"))
    assert whole["equation"] == text.splitlines()[0]
    assert any(one["name"].startswith("knot in max(a") for one in whole["constants"])
    small = json.loads(printed(*run, "--resume", "--json", "--size", 3))
    assert [one["name"] for one in small["constants"][:2]] == ["intercept", *small["formulas"]]


def test_three_classes_print_in_25_lines(capsys):
    assert main(["run", "wine"]) == 0
    text = capsys.readouterr().out
    assert "f8" in text and text.count('score("class_') == 3 and len(text.splitlines()) <= 25


def test_twelve_plain_terms_print_in_25_lines(tmp_path, capsys):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(400, 12)), columns=[f"column{k}" for k in range(12)])
    table["y"] = table @ np.linspace(1, 3, 12) + random.normal(size=400)
    table.to_csv(tmp_path / "t.csv", index=False)
    assert main(["run", str(tmp_path / "t.csv"), "--report", str(tmp_path / "page.html")]) == 0
    text, page = capsys.readouterr().out, (tmp_path / "page.html").read_text()
    assert "f12" in text and len(text.splitlines()) <= 25
    assert page.index("The model") < page.index("The effect") < page.index("ridge on all columns")
    assert "with the seed 0 on 400 rows" in page and "80 rows that were set aside" in page


def test_the_help_is_short_and_the_rest_is_behind_a_flag(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    texts = []
    for flag in ("--help", "--help-all"):
        with pytest.raises(SystemExit):
            main(["run", flag])
        texts.append(capsys.readouterr().out)
    assert len(texts[0].splitlines()) <= 45 and "--target" in texts[0]
    assert "--migrants" in texts[1] and "--migrants" not in texts[0]


def test_a_level_that_only_offsets_a_year_stays_inside_the_exponential():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"size": random.lognormal(size=400), "year": 1980 + np.arange(400) % 40})
    y = frame["size"] ** 0.7 * np.exp(0.05 * (frame.year - 2000) + 0.1 * random.normal(size=400))
    model = FormulaRegressor().fit(frame, y)
    right = model.equation_.partition(" = ")[2]
    assert right.startswith("size**0.") and " * exp(-" in right
    assert_allclose(frame.eval(right), model.predict(frame), rtol=0.01)


def test_notes_that_share_a_line_stay_whole_and_apart(tmp_path, capsys):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(500, 7))).add_prefix("blood level of ")
    table["x"] = random.uniform(0, 5, 500)
    y = table.iloc[:, :7].sum(axis=1) + 9 * table.x / (1 + table.x) + random.normal(size=500)
    for k in range(6):
        table.iloc[k::40, k] = np.nan
    table.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    own = ["--define", "sat(a) = a / (1 + a)", "--fix", "sat(x)"]
    assert main(["run", str(tmp_path / "t.csv"), *own]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= 25 and "sat(a) = a / (1 + a)" in lines
    notes = [line for line in lines if "counts as" in line]
    assert len(notes) == 3 and all(one.startswith("A gap") and one.endswith(".") for one in notes)
