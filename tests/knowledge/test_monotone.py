"""The proof against dense grids, and every model that a run offers against the same."""

import numpy as np
import pandas as pd
import pytest

from fcs_hpc import FormulaClassifier
from fcs_hpc._core.rules import Rules
from fcs_hpc.construction.sizing import within
from fcs_hpc.formula import Formula
from fcs_hpc.formula.parse import parse_formula
from fcs_hpc.table import Input, dataset_from_arrays
from tests.construction.common import run
from tests.knowledge.common import NOISE, X, fitted
from tests.oracles import OPERATIONS, evaluate_nodes, random_nodes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
STEPS = 200


def sign_of(formula, ranges):
    directions = np.eye(len(ranges), dtype=np.int64)[0]
    rules = Rules(np.array(ranges, float), np.zeros(len(ranges)), directions, np.nan)
    return rules.sign(formula.program())


def sweeps(ranges, column, rng, count=30):
    """Rows that run along one column, with the others at random values and at corners."""
    low, high = np.array(ranges, float).T
    shares = np.clip(rng.uniform(-0.3, 1.3, (count, len(low))), 0, 1)
    rows = np.repeat(low + shares * (high - low), STEPS, axis=0)
    rows[:, column] = np.tile(np.linspace(low[column], high[column], STEPS), count)
    return rows


def steps_of(values):
    """Beyond rounding."""
    steps = np.diff(values.reshape(-1, STEPS))
    return np.where(np.abs(steps) <= 1e-9 * np.abs(values).max(), 0, steps)


def test_no_proof_is_false():
    rng, proven = np.random.default_rng(0), 0
    for _ in range(6000):
        ranges = np.sort(rng.choice([-4, -1, -0.3, 0, 0.2, 1, 3, 20], (2, 2)), axis=1)
        nodes = random_nodes(rng, 2, 4, tuple(OPERATIONS))
        formula = Formula(tuple(nodes))
        if 0 in formula.columns and (sign := sign_of(formula, ranges)) is not None:
            values = evaluate_nodes(nodes, sweeps(ranges, 0, rng, 12))
            assert np.isfinite(values).all(), (nodes, ranges)
            steps = steps_of(values)
            assert (steps * sign >= 0).all() and (sign or not steps.any()), (nodes, ranges)
            proven += sign != 0 and len(nodes) > 5
    assert proven > 150


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("x / (x + 0.01)", 1),
        ("x**2.5 / (x**2.5 + b)", 1),
        ("b * log(x + 1) - b**2", 1),
        ("x * exp(-x / 500)", 1),
        ("(x + 1)**2 - 0.001 * (x + 1)**3", 1),
        ("sqrt(x) * min(x, 28) + [x > 7]", 1),
        ("b / (x + b) - max(x, b)", -1),
        ("b", 0),
        ("x * exp(-x / 300)", None),
        ("(b - 2) * x", None),
        ("x + 1 / (b - 2)", None),
    ],
)
def test_usual_forms_are_proven(text, sign):
    formula = parse_formula(text, [Input("x"), Input("b")], plain=True)
    assert sign_of(formula, [(0, 365), (1, 3)]) == sign


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"search_rows": 50},
        {"search": "gomea-rt", "evaluations": 2000},
        {"keep_original": True},
        {"learner": "huber"},
        {"learner": "gamma"},
        {"learner": "poisson"},
        {"learner": "logistic", "class_weight": "balanced"},
    ],
    ids=str,
)
def test_every_set_of_the_front_is_monotone_though_the_rows_are_not(given):
    y = 20 + X.m * (X.t - 4) ** 2 * -1 + 2 * np.sin(3 * X.v) - X.v + X.h + NOISE
    classes = given.get("learner") == "logistic"
    y = np.where(y > 12, "a", "B") if classes else np.exp(y / 20)
    task = "classification" if classes else "regression"
    dataset = dataset_from_arrays(X, y, task=task, drop_gaps=False)
    result = run(
        dataset,
        monotone="t=+,v=-",
        features=3,
        **{"evaluations": 5000, "folds": 2, "max_nodes": 7} | given,
    )
    ranges = np.column_stack(result.features.bounds)
    moved = set()
    for size in (None, *(entry.size for entry in result.front)):
        model = within(result, size).model
        for column, sign in ((3, 1), (1, -1)):
            outputs = model.features.outputs(sweeps(ranges, column, np.random.default_rng(0)))
            for numbers in (model, model.rounded()):
                predicted = (
                    numbers.predict_proba(outputs)[:, 1] if classes else numbers.predict(outputs)
                )
                assert (sign * steps_of(predicted) >= 0).all(), model.lines()
                moved |= {column} if steps_of(predicted).any() else set()
    assert 3 in moved and len(result.front) > 1


def test_a_direction_that_the_rows_contradict_is_kept_all_the_same():
    model = fitted(X.m * X.t + 0.1 * NOISE, 2, monotone={"t": -1})
    rows = pd.DataFrame(sweeps(X.agg(["min", "max"]).T, 3, np.random.default_rng(0)), columns=[*X])
    assert (steps_of(model.predict(rows)) <= 0).all()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"monotone": {"t": -1}, "fix": "t"}, "rows contradict monotone for 't'"),
        ({"monotone": {"t": 1}, "fix": "(t - 3)**2"}, "cannot be proven"),
        ({"monotone": {"t": 1}, "start": "(t - 3)**2"}, "cannot be proven"),
        ({"monotone": {"tt": 1}}, "no column 'tt'. Did you mean 't'"),
        ({"monotone": {"y": 1}}, "'y' is the target"),
        ({"monotone": {"site": 1}}, "'site' holds no numbers"),
        ({"monotone": {"t": 1}, "learner": "rf"}, "only for a linear learner"),
        ({"monotone": {"t": 1}, "preset": "paper"}, "preset paper does not take monotone"),
    ],
)
def test_what_cannot_hold_gets_a_message(given, message):
    with pytest.raises(ValueError, match=message):
        fitted(X.t + NOISE, table=X.assign(site=["a", "b"] * 150), **given)


def test_three_classes_have_no_direction():
    with pytest.raises(ValueError, match="has 3 classes"):
        fitted(np.arange(len(X)) % 3, kind=FormulaClassifier, monotone={"t": 1})


def test_the_proof_covers_the_values_of_levels():
    """The slope of one site goes the other way, which its level must not bring back."""
    sites = np.arange(len(X)) % 5
    table = X.assign(site=np.array(list("abcde"))[sites])
    model = fitted(
        np.array([3, 2, 1, 4, -1])[sites] * X.t + NOISE / 9, 2, table=table, monotone="t=+"
    )
    rows = pd.DataFrame(sweeps(X.agg(["min", "max"]).T, 3, np.random.default_rng(0)), columns=[*X])
    steps = [steps_of(model.predict(rows.assign(site=site))) for site in "abcdez"]
    assert np.min(steps) >= 0 < np.max(steps) and "site" in " ".join(model.formulas_)
