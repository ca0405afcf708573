"""--equation and --per, and the constants of a law. SciPy is the oracle."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit
from sklearn.metrics import r2_score

from fcs_hpc import FormulaRegressor
from fcs_hpc.cli.main import main
from fcs_hpc.errors import InputError
from fcs_hpc.store.run_file import read_run
from tests.grid.common import as_json, command

MENTEN, DECAY = "Vmax * conc / (Km + conc)", "A * exp(-k * t) + floor"
SIZES = {1: 5.0, 2: 8.0, 7: 11.0, 10: 14.0}


def menten(conc, top, half):
    return top * conc / (half + conc)


def enzyme(rows=14):
    conc = np.geomspace(0.02, 1.1, rows)
    rate = menten(conc, 210, 0.06) + np.random.default_rng(0).normal(0, 4, rows)
    return pd.DataFrame({"conc": conc}), pd.Series(rate, name="rate")


def decays(rates=(0.7,) * 4, floor=2.0):
    X = pd.DataFrame({"batch": np.repeat([*SIZES], 20), "t": np.tile(np.linspace(0, 6, 20), 4)})
    y = X["batch"].map(SIZES) * np.exp(-np.repeat(rates, 20) * X["t"]) + floor
    return X, (y + np.random.default_rng(1).normal(0, 0.03, 80)).rename("signal")


def saved(folder, X, y):
    X.join(y).to_csv(path := folder / "table.csv", index=False)
    return path


def agrees(model, values, covariance):
    assert model.constants_["value"].to_numpy() == pytest.approx(values, rel=1e-5)
    errors = model.constants_["standard_error"].to_numpy()
    assert errors == pytest.approx(np.sqrt(np.diag(covariance)), rel=1e-3)


@pytest.mark.parametrize("text", [MENTEN, f"rate = {MENTEN}", "rate ~ Vmax*conc*(Km+conc)^-1"])
def test_an_equation_gets_its_own_constants_and_no_intercept(text):
    X, y = enzyme()
    model = FormulaRegressor(equation=text).fit(X, y)
    values, covariance = curve_fit(menten, X["conc"], y, [200, 0.1])
    agrees(model, values, covariance)
    assert model.constants_["name"].tolist() == ["Vmax", "Km"]
    least = np.square(y - menten(X["conc"], *values)).sum()
    assert np.square(y - model.predict(X)).sum() == pytest.approx(least, rel=5e-7)
    with pytest.warns(UserWarning, match="Outside"):
        ends = model.predict(pd.DataFrame({"conc": [0.0, 1e9]}))
    assert ends == pytest.approx([0, values[0]], 1e-4)
    assert model.law_["left"] == "noise"


def test_weights_count_and_only_a_named_column_costs_rows():
    X, y = enzyme(30)
    weights, kept = np.linspace(1, 5, 30), np.arange(30) != 4
    fit = curve_fit(menten, X["conc"][kept], y[kept], [200, 0.1], weights[kept] ** -0.5)
    X = X.assign(conc=X["conc"].where(kept), remark=[1.0, 2.0] + [np.nan] * 28)
    agrees(FormulaRegressor(equation=MENTEN).fit(X, y, sample_weight=weights), *fit)


def test_a_logarithm_on_the_left_is_fitted_as_such():
    X, y = enzyme()
    model = FormulaRegressor(equation="log(rate) = b * ln(conc) + a").fit(X, y)
    values, covariance = np.polyfit(np.log(X["conc"]), np.log(y), 1, cov=True)
    agrees(model, values, covariance)
    assert model.predict(X) == pytest.approx(np.exp(np.polyval(values, np.log(X["conc"]))), 1e-3)


def test_a_logarithm_to_the_base_ten_keeps_its_constants():
    X, y = enzyme()
    model = FormulaRegressor(equation="log10(rate) = b * conc + a").fit(X, y)
    agrees(model, *np.polyfit(X["conc"], np.log10(y), 1, cov=True))


def test_a_power_of_ten_has_no_condition(tmp_path, capsys):
    table = saved(tmp_path, *enzyme())
    assert "holds only" not in command(capsys, "run", table, "--equation", "10^(a - b / conc)")[1]


@pytest.mark.parametrize(
    ("text", "function"),
    [
        ("atan(conc)", np.arctan),
        ("log10(conc)", np.log10),
        ("e^conc", np.exp),
        ("cosh(conc) + tan(conc)", lambda x: np.cosh(x) + np.tan(x)),
    ],
)
def test_further_functions(text, function):
    X, _ = enzyme()
    model = FormulaRegressor(equation=f"? * ({text})").fit(X, 2.5 * function(X["conc"]))
    assert model.constants_["name"].tolist() == ["c1"]
    assert model.constants_["value"][0] == pytest.approx(2.5)
    assert model.law_["left"] == "nothing"


@pytest.mark.parametrize("names", ["ka * ke", "ke * ka"])
def test_constants_that_can_swap_keep_the_differences_positive(names):
    t = np.geomspace(0.2, 24, 20)
    y = 9 * (np.exp(-0.1 * t) - np.exp(-1.5 * t)) + np.random.default_rng(0).normal(0, 0.02, 20)
    text = f"{names} / (Cl * (ka - ke)) * (exp(-ke * t) - exp(-ka * t))"
    found = FormulaRegressor(equation=text).fit(pd.DataFrame({"t": t}), y).constants_
    values = found.set_index("name")["value"]
    assert (values["ka"], values["ke"]) == pytest.approx((1.5, 0.1), rel=0.03)


def test_constants_that_the_rows_cannot_part_are_named():
    with pytest.warns(UserWarning, match="do not determine 'a', 'b'"):
        model = FormulaRegressor(equation="a * b * conc / (Km + conc)").fit(*enzyme())
    assert model.constants_["standard_error"].isna().tolist() == [True, True, False]
    assert model.constants_["value"][:2].prod() == pytest.approx(210, rel=0.03)


def test_an_equation_without_unknowns_is_only_tested():
    model = FormulaRegressor(equation="210 * conc / (0.06 + conc)").fit(*enzyme())
    assert (len(model.constants_), model.law_["left"]) == (0, "noise")


@pytest.mark.parametrize("rows", [12, 300])
def test_a_wrong_form_leaves_a_pattern(rows):
    model = FormulaRegressor(equation="a + b * conc").fit(*enzyme(rows))
    assert (model.law_["found"], model.law_["left"]) == (False, "pattern")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Vmax * cnoc / (Km + cnoc)", "Did you mean 'conc'"),
        ("Vmax * conc / (Km + Conc)", "'Conc', which is no column"),
        ("Vmax * conc / (Km + konc)", "Did you mean 'conc'"),
        ("Vmax * S / (Km + S)", "has to use a column"),
        ("speed = a * conc", "the target is 'rate'"),
        ("a * conc + rate", "uses the target"),
        ("a * (conc", "closing bracket"),
        ("a * log(conc - 0.5)", "no finite value"),
        ("+".join(f"a{k} * conc**{k}" for k in range(14)), "14 unknowns"),
    ],
)
def test_a_bad_equation_is_refused(text, said):
    with pytest.raises(InputError, match=said):
        FormulaRegressor(equation=text).fit(*enzyme())


def test_a_constant_may_share_its_index_with_a_column():
    X, y = enzyme()
    model = FormulaRegressor(equation="Vmax * conc / (Kconc + conc)").fit(X.assign(Tmax=y**2), y)
    assert model.constants_["name"].tolist() == ["Vmax", "Kconc"]


def test_four_rows_suffice_for_two_unknowns():
    X, y = enzyme(4)
    agrees(
        FormulaRegressor(equation=MENTEN).fit(X, y), *curve_fit(menten, X["conc"], y, [200, 0.1])
    )


def test_a_short_column_in_the_other_case_is_no_unknown_unless_it_is_used_too():
    X, y = enzyme()
    X = X.assign(T=np.tile([280.0, 300.0], 7), C1=np.tile([1.5, 2.5], 7))
    with pytest.raises(InputError, match="Did you mean 'T'"):
        FormulaRegressor(equation="a * conc * t").fit(X, y)
    model = FormulaRegressor(equation="? * conc + T / t").fit(X, y)
    assert model.constants_["name"].tolist() == ["c1", "t"]


@pytest.mark.parametrize("role", ["--time", "--weights", "--groups"])
def test_an_equation_may_use_a_column_that_has_a_role(role, tmp_path, capsys):
    X, y = enzyme()
    table, out = saved(tmp_path, X.assign(b=np.tile([1.0, 2.0], 7)), y), tmp_path / "run.h5"
    flags = "--equation", f"{MENTEN} + a * b", role, "conc", "--out", out
    found = as_json(capsys, "run", table, *flags)
    assert [one["name"] for one in found["constants"]] == ["Vmax", "Km", "a"]
    assert command(capsys, "apply", out, table)[0] == command(capsys, "score", out, table)[0] == 0


def test_an_equation_takes_no_units():
    with pytest.raises(InputError, match="does not check units"):
        FormulaRegressor(equation=MENTEN, units={"conc": "mol/l"}).fit(*enzyme())


def test_an_assessment_leaves_out_the_rows_with_gaps(tmp_path, capsys):
    X, y = enzyme(60)
    table = saved(tmp_path, X.where(X.index.to_series() % 4 > 0), y)
    found = as_json(capsys, "run", table, "--equation", MENTEN, "--assess", 5)["assessment"]
    assert found["score"] > 0.98
    assert not found["coefficients"]


def test_other_presets_take_no_equation():
    with pytest.raises(InputError, match="equation"):
        FormulaRegressor(equation=MENTEN, preset="paper").fit(*enzyme())


def test_groups_share_what_does_not_differ():
    X, y = decays()
    model = FormulaRegressor(equation=DECAY, per="batch").fit(X, y)
    names = [*(f"A[{batch}]" for batch in SIZES), "k", "floor"]
    assert model.constants_["name"].tolist() == names

    def function(t, *v):
        return np.repeat(v[:4], 20) * np.exp(-v[4] * t) + v[5]

    agrees(model, *curve_fit(function, X["t"], y, [*SIZES.values(), 0.7, 2]))
    with pytest.warns(UserWarning, match="a typical group"):
        new = model.predict(pd.DataFrame({"batch": [7, 99], "t": 0.0}))
    assert new == pytest.approx([13, 11.5], abs=0.1)


@pytest.mark.filterwarnings("ignore:Looks like an ID")
def test_a_group_is_needed_and_has_to_exist():
    X, y = decays()
    with pytest.raises(InputError, match="Did you mean 'batch'"):
        FormulaRegressor(equation=DECAY, per="bacth").fit(X, y)
    with pytest.raises(InputError, match="groups"):
        FormulaRegressor(equation=DECAY, per="row").fit(X.assign(row=np.arange(80) / 3), y)


def test_the_result_is_stored_applied_exported_and_drawn(tmp_path, capsys):
    X, y = decays(rates=(0.4, 0.7, 1.0, 1.3))
    table, out, page = saved(tmp_path, X, y), tmp_path / "run.h5", tmp_path / "run.html"
    flags = "--equation", DECAY, "--per", "batch", "--out", out
    found = as_json(capsys, "run", table, *flags, "--report", page)
    assert re.fullmatch(r"A\[batch\] \* exp\(-k\[batch\] \* t\) \+ [\d.]+", found["formulas"][0])
    assert len(found["constants"]) == 9
    assert read_run(out).summary()["constants"] == found["constants"]
    assert re.search(r"floor +(2|1\.99)[.\d]* +0\.0\d+\n", command(capsys, "show", out)[1])
    assert "confidence band" in page.read_text()

    new = pd.DataFrame({"batch": [10, 3], "t": [1.0, 1.0]})
    new.to_csv(tmp_path / "new.csv", index=False)
    command(capsys, "apply", out, tmp_path / "new.csv", "--out", tmp_path / "applied.csv")
    applied = pd.read_csv(tmp_path / "applied.csv")
    expected = [14 * np.exp(-1.3) + 2, 9.5 * np.exp(-0.85) + 2]
    assert applied["prediction"].to_numpy() == pytest.approx(expected, abs=0.05)
    assert applied["caution"].notna().tolist() == [False, True]
    module = {}
    exec(command(capsys, "export", out, "--format", "python", "--model")[1], module)
    assert module["predict"](new) == pytest.approx(applied["prediction"].to_numpy())


def test_the_search_finds_one_form_for_all_groups():
    X, y = decays(floor=0.0)
    model = FormulaRegressor(per="batch", evaluations=600_000, units={"t": "s"}).fit(X, y)
    assert (model.law_["is_weak"], model.law_["has_unit_constants"]) == (False, True)
    assert re.fullmatch(r"c1\[batch\] (\* exp\(-|/ exp\()0\.(7|69)\d* \* t\)", model.formulas_[0])
    assert model.constants_["value"][:4].tolist() == pytest.approx([*SIZES.values()], abs=0.1)


def pulses():
    X = pd.DataFrame({"dog": np.repeat(range(6), 10), "t": np.tile(np.geomspace(0.2, 24, 10), 6)})
    rng = np.random.default_rng(0)
    size, rate = rng.uniform([[7], [0.7]], [[14], [2.5]], (2, 6))[:, X["dog"]]
    return X, size * (1 - np.exp(-rate * X["t"])) * np.exp(-0.09 * X["t"]) + rng.normal(0, 0.2, 60)


def test_of_mirrored_fits_the_positive_one_is_taken():
    model = FormulaRegressor(per="dog", equation="A * (1 - exp(-k * t)) * exp(-ke * t)")
    found = model.fit(*pulses()).constants_.set_index("name")["value"]
    assert (found > 0).all() and found["ke"] == pytest.approx(0.09, abs=0.005)


def test_short_groups_get_a_usual_shape():
    model = FormulaRegressor(per="dog", evaluations=3_000_000).fit(*pulses())
    assert model.law_["form"] == "c1 * (1 - exp(c2 * t)) * exp(c3 * t)"


@pytest.mark.filterwarnings("ignore:The rows do not determine")
def test_a_level_for_each_group_is_no_law():
    X, _ = decays()
    y = X["batch"].map(SIZES) + np.random.default_rng(3).normal(0, 0.1, 80)
    law = FormulaRegressor(per="batch", evaluations=30_000).fit(X, y).law_
    assert (law["found"], law["is_weak"]) == (False, True)


def test_a_law_has_constants_with_errors_and_a_page(tmp_path, capsys):
    random = np.random.default_rng(2)
    body = np.exp(random.uniform(-5, 8, 60))
    brain = pd.Series(8.5 * body**0.71 * np.exp(random.normal(0, 0.05, 60)), name="brain")
    table, page = saved(tmp_path, pd.DataFrame({"body": body}), brain), tmp_path / "law.html"
    flags = "--preset", "law", "--evaluations", 300_000, "--test-size", 0, "--report", page
    found = as_json(capsys, "run", table, *flags)
    (power, _), covariance = np.polyfit(np.log(body), np.log(brain), 1, cov=True)
    assert found["law"]["form"] == "c1 * body**c2"
    assert "cross-validation" not in page.read_text()
    assert found["constants"][1] == {
        "name": "c2",
        "value": pytest.approx(power),
        "standard_error": pytest.approx(np.sqrt(covariance[0, 0])),
    }
    assert "confidence band" in page.read_text()


def test_a_law_is_not_its_own_rival_and_has_no_cv_error(shared, capsys):
    table = shared / "data/user/mammals.csv"
    found = as_json(capsys, "run", table, "--preset", "law")
    assert found["formulas"] == ["8.5 * body**0.75"]
    assert "8.5 * body**0.75" not in [one["formula"] for one in found["law"]["rivals"]]
    assert "CV" not in command(capsys, "run", table, "--preset", "law", "--evaluations", 9_000)[1]


@pytest.mark.parametrize("per", [[], ["--per", "batch"]])
def test_an_equation_is_scored_on_other_rows_and_typeset_whole(per, tmp_path, capsys):
    (X, y), out = decays(), tmp_path / "run.h5"
    table = saved(tmp_path, X if per else X[["t"]], y)
    assert main([*map(str, ["run", table, "--equation", DECAY, *per, "--out", out])]) == 0
    X.assign(batch=X["batch"].replace(7, 99)).join(y)[::2].to_csv(table, index=False)

    def said(*words):
        capsys.readouterr()
        assert main([*map(str, words)]) == 0
        return capsys.readouterr().out

    rows = pd.read_csv(io.StringIO(said("apply", out, table)))
    found = json.loads(said("score", out, table, "--json", "--by", "batch"))
    assert found["score"] == pytest.approx(r2_score(rows["signal"], rows["prediction"]))
    assert len(found["by"]) == 4
    assert "test rows" not in said("score", out, table, "--report", tmp_path / "page.html")
    latex = said("export", out, "--model", "--format", "latex")
    assert r"\text{signal} &= " in latex and "exp" in latex and "f_{1}" not in latex
