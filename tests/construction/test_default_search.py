from itertools import combinations_with_replacement, pairwise, product

import numpy as np
import pandas as pd
import pytest

from fcs_hpc import FormulaRegressor
from fcs_hpc.errors import InputError
from fcs_hpc.formula import Formula
from fcs_hpc.table import dataset_from_arrays
from tests import oracles
from tests.construction.common import made_table, run
from tests.laws import LAWS, is_recovered, law_table

LEARNERS = {"regression": "ols", "classification": "nb"}
ORACLES = {"regression": oracles.ols_error, "classification": oracles.nb_error}


def oracle_error(result, formulas):
    kept = list(result.inputs.T) * result.settings.keep_original
    values = [oracles.evaluate_nodes(formula.nodes, result.inputs) for formula in formulas]
    columns = np.column_stack([*kept, *values])
    # The learner sees a feature of a very narrow range times a power of two.
    exponents = np.frexp(np.ptp(columns[np.concatenate(result.folds[0])], axis=0))[1]
    columns = np.ldexp(columns, -exponents * (exponents < -9))
    return ORACLES[result.task](columns, result.target, result.folds)


@pytest.mark.parametrize("task", ORACLES)
@pytest.mark.parametrize(
    "given", [{}, {"keep_original": True}, {"fix": "x0 / x2"}, {"search_rows": 50}], ids=str
)
def test_numpy_gets_every_stored_error_and_the_front_is_undominated(task, given):
    result = run(made_table(task), features=3, evaluations=3000, learner=LEARNERS[task], **given)
    formulas, front = result.features.formulas, result.front
    errors = [oracle_error(result, formulas[:k]) for k in (1, 2, 3)]
    assert [one.cv_error for one in result.rounds] == pytest.approx(errors, rel=1e-6)
    errors = [oracle_error(result, entry.formulas) for entry in front]
    assert [entry.cv_error for entry in front] == pytest.approx(errors, rel=1e-6)
    assert len(front) > (1 if given.get("keep_original") else 2)  # a lone column adds nothing then
    assert all(a.size < b.size and a.cv_error > b.cv_error for a, b in pairwise(front))


@pytest.mark.parametrize("search", ["terms", "anneal", "gomea-rt", "sgp", "random"])
@pytest.mark.parametrize("most", [1, 2, 6])
def test_the_cap_the_functions_and_no_near_copies(search, most):
    given = {"search": search, "max_nodes": most, "functions": "+,square", "evaluations": 2000}
    result = run(made_table(), features=4, **given)
    for formula in (one for entry in result.front for one in entry.formulas):
        assert formula.size <= most
        assert {node for node in formula.nodes if isinstance(node, str)} <= {"add", "square"}
    # Terms may be alike, such as a column and its square, since each of them is priced.
    closest = 1 - 1e-7 if search == "terms" else 0.98
    assert np.abs(np.corrcoef(result.values[result.train_rows].T) - np.eye(4)).max() <= closest


def test_more_features_than_distinct_ones_exist():
    column = np.arange(40.0) % 2
    dataset = dataset_from_arrays(
        column[:, None], column + np.arange(40) / 99, task="regression", drop_gaps=False
    )
    assert run(dataset, features=3, evaluations=1000).features.texts == ["x0"]


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("rescaled", [False, True])
@pytest.mark.parametrize("seed", [0, 1])
def test_a_known_law_comes_back(law, rescaled, seed):
    result = run(law_table(law, seed, rescaled), features=1, seed=seed)
    found = result.features.formulas[0]
    assert is_recovered(law, found, result.inputs, seed, rescaled), result.features.texts


@pytest.mark.parametrize(
    "nodes", [("div", "mul", 0, 1, "add", 2, 0.1), ("add", "div", "mul", 0, 1, 2, "sub", 3, 3)]
)
def test_a_near_miss_or_a_spare_term_is_no_recovery(nodes):
    inputs = law_table("a*b/c", 0, False).features.to_numpy()
    assert is_recovered("a*b/c", Formula(("div", "mul", 0, 1, 2)), inputs, 0, False)
    assert not is_recovered("a*b/c", Formula(nodes), inputs, 0, False)


@pytest.mark.parametrize("search", ["terms", "anneal", "gomea-rt", "exhaustive"])
def test_a_fixed_formula_comes_first_unchanged(search):
    result = run(made_table(), search=search, fix="x3 + 1.5", features=2, evaluations=20_000)
    assert result.features.texts[0] == "x3 + 1.5"
    assert result.rounds[1].cv_error < result.rounds[0].cv_error / 3


@pytest.mark.parametrize("search", ["terms", "anneal"])
def test_a_start_is_improved_and_never_lost(search):
    """No search finds this form by itself without the function tanh."""
    columns, given = made_table().features, {"search": search, "features": 1, "evaluations": 8}
    target = np.tanh(columns.x0 - columns.x1)
    dataset = dataset_from_arrays(columns, target, task="regression", drop_gaps=False)
    assert run(dataset, start="tanh(x0 - x1)", **given).features.texts == ["tanh(x0 - x1)"]
    assert run(dataset, **given).rounds[0].cv_error > 1e-4
    given |= {"start": "x0 * x1 / x2 + x3", "evaluations": 2000, "learner": "ols"}
    assert run(made_table(), **given).rounds[0].cv_error < 0.2


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"fix": "x9"}, "no column"),
        ({"fix": "x0 - x0"}, "constant"),
        ({"fix": "2"}, "has to use a column"),
        ({"fix": ["x0", "x0"]}, "repeats another"),
        ({"fix": "x0 * x1", "max_nodes": 2}, "Raise max-nodes"),
        ({"fix": ["x0", "x1"], "features": 1}, "Raise features"),
        ({"start": "1 / (x0 - 3)"}, "crosses zero"),
        ({"start": "x0", "search": "sgp"}, "Only the searches terms and anneal"),
        ({"functions": "sqr"}, "sqrt"),
        ({"search": "exhaustive", "height": 3}, "evaluations for each feature, about"),
    ],
    ids=str,
)
def test_an_impossible_request_names_its_cause(given, expected):
    with pytest.raises(InputError, match=expected):
        run(made_table(), **given)


def test_an_indicator_can_be_fixed():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"site": rng.choice(["north", "south", "west"], 60), "a b": range(60)})
    dataset = dataset_from_arrays(
        frame, frame["a b"] * (frame.site == "north"), task="regression", drop_gaps=False
    )
    result = run(dataset, fix='[site == "north"] * `a b`', features=1)
    assert result.rounds[0].test_score == pytest.approx(1)


def every_formula(columns, height):
    leaves = [(column,) for column in range(columns)]
    if height == 0:
        return leaves
    below = every_formula(columns, height - 1)
    unary = [(name, *a) for name in ("square", "sqrt") for a in below]
    sums = [("add", *a, *b) for a, b in combinations_with_replacement(below, 2)]
    return leaves + unary + sums + [("sub", *a, *b) for a, b in product(below, below)]


@pytest.mark.parametrize("task", ORACLES)
def test_exhaustive_search_equals_brute_force(task):
    whole = made_table(task, rows=40)
    target = np.array(whole.labels)[whole.target] if whole.labels else whole.target
    dataset = dataset_from_arrays(whole.features.iloc[:, 1:3], target, task=task, drop_gaps=False)
    result = run(
        dataset, search="exhaustive", functions="add,sub,square,sqrt", features=1, preset="paper"
    )
    formulas = [Formula(nodes) for nodes in every_formula(2, 2)]
    varied = [f for f in formulas if np.ptp(oracles.evaluate_nodes(f.nodes, result.inputs)) > 1e-9]
    assert result.rounds[0].evaluations == len(formulas)
    assert result.rounds[0].cv_error == pytest.approx(
        min(oracle_error(result, [f]) for f in varied)
    )


@pytest.mark.parametrize("learner", ["svm", "rf", "xgb"])
def test_a_costly_learner_starts_from_what_a_cheap_one_found(learner):
    result = run(made_table(rows=200), learner=learner, evaluations=40)
    assert result.rounds[-1].test_score > 0.85


@pytest.mark.parametrize(
    ("search", "learner", "backend"),
    [("terms", "ols", "native")]
    + [
        (search, *learner)
        for search in ("anneal", "gomea-rt")
        for learner in [("ols", "native"), ("svm", "native"), ("svm", "library")]
    ],
)
def test_a_time_limit_ends_an_endless_search_with_every_feature(search, learner, backend):
    given = {"search": search, "learner": learner, "backend": backend}
    given["islands"] = None if search == "terms" else 2
    result = run(made_table(rows=600), features=3, evaluations=10**12, time_limit=0.3, **given)
    assert len(result.rounds) == 3
    assert all(np.isfinite(one.cv_error) for one in result.rounds)


def test_a_time_limit_searches_a_sample_of_a_long_table():
    result = run(made_table(rows=4000), learner="svm", features=1, time_limit=0.2)
    assert sum(map(len, result.folds[0])) < 2000
    assert set(np.concatenate(result.folds[0])) < set(result.train_rows)


def test_an_exact_law_comes_back_without_idle_nodes():
    columns = made_table().features
    target = columns.x0 * columns.x1
    dataset = dataset_from_arrays(columns, target, task="regression", drop_gaps=False)
    assert run(dataset, search="exhaustive", features=1).features.formulas[0].size == 3


def noisy_table(noise, unit=1.0):
    rng = np.random.default_rng(0)
    columns = rng.uniform(1, 5, (150, 8))
    law = columns[:, 0] * columns[:, 1]
    target = (law + noise * law.std() * rng.normal(size=150)) * unit
    return dataset_from_arrays(columns, target, task="regression", drop_gaps=False), law * unit


@pytest.mark.parametrize("unit", [1e-40, 1, 1e40])
def test_a_law_is_found_under_as_much_noise_and_the_stored_error_is_true(unit):
    dataset, law = noisy_table(1.0, unit)
    result = run(dataset, learner="ols")
    expected = oracle_error(result, result.features.formulas)
    assert result.rounds[-1].cv_error == pytest.approx(expected, rel=1e-6, abs=0)
    assert np.corrcoef(result.values[:, 0], law)[0, 1] ** 2 > 0.8


def test_a_column_that_few_rows_have_is_found():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.uniform(1, 5, (3_500, 3)), rng.random(3_500) < 0.004])
    y = X[:, 0] * X[:, 1] + 30 * X[:, 3] + rng.normal(size=3_500)
    assert FormulaRegressor().fit(X, y).score(X, y) > 0.95


def test_a_denominator_may_span_orders_of_magnitude():
    rng = np.random.default_rng(0)
    people = np.exp(rng.uniform(1, 10, 400))
    X = np.column_stack([people * rng.uniform(1, 3, 400), people])
    y = X[:, 0] / people + 0.01 * rng.normal(size=400)
    assert FormulaRegressor(1).fit(X, y).formulas_ == ["x0 / x1"]
