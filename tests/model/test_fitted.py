"""The stored numbers predict as the learner does, and the printed ones nearly so."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from fcs_hpc.construction import construct
from fcs_hpc.model.symbols import Symbols
from fcs_hpc.settings import resolve_settings
from fcs_hpc.store.run_file import read_run, write_run
from fcs_hpc.table import dataset_from_arrays

RNG = np.random.default_rng(0)
A, B = RNG.uniform(1, 5, (2, 200))
AMOUNT = 3 * A + B + RNG.normal(0, 1, 200)
TARGETS = {
    "amount": AMOUNT,
    "two": np.where(AMOUNT > 12, "yes", "no"),
    "three": np.digitize(AMOUNT, [10, 14]),
}
CASES = [(learner, "amount") for learner in ("ols", "huber", "poisson", "gamma")]
CASES += [(learner, target) for learner in ("logistic", "nb") for target in ("two", "three")]


def fixed(columns, y, fix, **settings):
    dataset = dataset_from_arrays(
        pd.DataFrame(columns), pd.Series(y, name="y"), task=None, drop_gaps=False
    )
    given = {"fix": fix, "features": len(fix), **settings}
    return construct(dataset, resolve_settings(dataset.task, **given), baseline=False)


def by_equation(equation, values):
    """What a reader gets from the printed lines: predictions, or each class's probability."""
    names = {f"f{k}": column for k, column in enumerate(values.T, 1)}
    names |= {"exp": np.exp, "normal": lambda x, mean, variance: norm.pdf(x, mean, variance**0.5)}
    lines = equation.split("\n")
    sides = np.column_stack([eval(line.split(" = ")[1], names) for line in lines[:-1] or lines])
    if len(lines) == 1:
        return np.hstack([1 - sides, sides]) if equation.startswith("P(") else sides[:, 0]
    weights = np.exp(sides) if equation.startswith("score") else sides
    return weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(("shift", "unit"), [(0, 1), (1.7e9, 1), (0, 1e-30)])
@pytest.mark.parametrize(("learner", "target"), CASES)
def test_stored_and_printed_numbers_predict_as_the_learner(learner, target, shift, unit, tmp_path):
    result = fixed({"a": A * unit + shift, "b": B}, TARGETS[target], ["a", "b"], learner=learner)
    write_run(tmp_path / "run.h5", result)
    model, outputs = read_run(tmp_path / "run.h5").stored_model, result.outputs
    method = "predict" if target == "amount" else "predict_proba"
    expected = getattr(result.fitted(outputs), method)(outputs)
    np.testing.assert_allclose(getattr(model, method)(outputs), expected, atol=1e-6)
    np.testing.assert_allclose(by_equation(model.equation, outputs), expected, 1e-4, 5e-5)
    assert model.summary() == result.model.summary()
    if target != "amount":
        assert (model.predict(outputs) == result.fitted(outputs).predict(outputs)).all()


@pytest.mark.parametrize(
    ("y", "equation"),
    [(3.217 * A * B + 7.439, "y = 7.439 + 3.217*f1"), (-2 * A * B, "y = -2*f1")],
)
def test_an_exact_law_prints_its_own_numbers(y, equation):
    assert fixed({"a": A, "b": B}, y, ["a*b"]).model.equation == equation


def test_long_names_get_distinct_symbols_and_short_ones_stay():
    cement = "Cement (component 1)(kg in a m^3 mixture)"
    columns = {cement: A, "Cement": B, "Blast Furnace Slag (kg)": A**2, "Age (day)": B**2}
    result = fixed(columns, AMOUNT, [f"`{cement}` * Cement", "`Blast Furnace Slag (kg)`"])
    symbols = Symbols.of(result.features, "y")
    assert symbols.features(result.features).texts == ["Cement_2 * Cement", "BFS"]
    assert symbols.legend == [("Cement_2", cement), ("BFS", "Blast Furnace Slag (kg)")]
    assert not Symbols.of(fixed(columns, AMOUNT, ["`Age (day)`"]).features, "y").legend
