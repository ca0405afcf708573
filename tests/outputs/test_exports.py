import itertools

import numpy as np
import pandas as pd
import pytest
import sympy
from matplotlib.mathtext import MathTextParser
from numpy.testing import assert_allclose

from fcs_hpc import InputError
from fcs_hpc.formula.export.latex import formula_latex
from fcs_hpc.formula.export.python import python_module
from fcs_hpc.formula.export.sql import sql_expressions, sql_query
from fcs_hpc.formula.export.sympy import formula_sympy
from fcs_hpc.formula.values import evaluate
from tests.oracles import ORDINARY, PROTECTED, evaluate_nodes, evaluate_text, random_nodes
from tests.outputs.common import (
    ODD_NAMES,
    by_duckdb,
    by_python,
    by_sqlite,
    by_sympy,
    feature_set,
    select,
)

RUNNERS = {
    "python": lambda features, frame: by_python(python_module(features), frame),
    "sqlite": lambda features, frame: by_sqlite(select(sql_expressions(features)), frame),
    "duckdb": lambda features, frame: by_duckdb(sql_query(features, "data"), frame),
}
in_every_language = pytest.mark.parametrize("run", RUNNERS.values(), ids=RUNNERS)


def ordinary(rows=40, names="abc"):
    values = np.random.default_rng(0).uniform(-3, 3, (rows, len(names)))
    return pd.DataFrame(values, columns=list(names))


def random_formulas(count, height, operators=PROTECTED):
    rng = np.random.default_rng(1)
    formulas = (random_nodes(rng, 3, height, operators) for _ in range(count))
    return [nodes for nodes in formulas if any(isinstance(node, int) for node in nodes)]


@in_every_language
def test_random_formulas_keep_their_values_at_zeros_gaps_and_overflow(run):
    features = feature_set(ordinary(), *random_formulas(120, 4))
    extremes = np.random.default_rng(2).choice([0, np.nan, 2, -7, 800, -1e200, 1e300], (60, 3))
    new = pd.concat([ordinary(), pd.DataFrame(extremes, columns=list("abc"))], ignore_index=True)
    expected = features.transform(new)
    inputs = features.encoding.transform(new)
    is_undefined = ~np.isfinite(evaluate(features.formulas, inputs))
    assert 0 < np.isnan(expected).sum() < is_undefined.sum() and is_undefined.mean() > 0.02
    assert_allclose(run(features, new), expected, rtol=1e-8, atol=1e-12)


@in_every_language
def test_ordinary_functions_keep_their_values_inside_and_outside_their_domains(run):
    features = feature_set(ordinary(), *random_formulas(200, 2, ORDINARY))
    new = pd.concat([ordinary(), ordinary().round()], ignore_index=True) + 0.0
    assert_allclose(run(features, new), features.transform(new), rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize("operators", [PROTECTED, ORDINARY])
def test_sympy_keeps_the_values_of_random_formulas(operators):
    frame, formulas = ordinary(), random_formulas(60, 3, operators)
    features = feature_set(frame, *formulas)
    for nodes, formula in zip(formulas, features.formulas, strict=True):
        values = by_sympy(formula_sympy(formula, features.encoding.inputs), frame)
        expected = evaluate_nodes(nodes, frame.to_numpy())
        defined = ~np.isnan(expected)
        assert_allclose(
            values[defined], expected[defined], rtol=1e-9, atol=1e-12, err_msg=str(nodes)
        )


@in_every_language
@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        (["aq", 0, "sub", 1, 1], [1, 2, 3]),
        (["div", 0, "div", 0, "sub", 1, 1], [0, 0, 0]),
        (["exp", "div", -1.0, "sub", 1, 1], [0, 0, 0]),
        (["add", 0, "log", "sub", 1, 1], [1, 2, 3]),
        (["add", 0, "aq", 1, 1e200], [1, 2, 3]),
        (["add", 0, "div", 1, "div", 1.0, "sub", 2.0, 2.0], [1, 2, 3]),
        (["sub", "add", 0, 1e17, 1e17], [0, 0, 0]),
        (["sub", 0, -1.5], [2.5, 3.5, 4.5]),
        (["div", 0, 1], [0.25, 0.4, 0.5]),
    ],
)
def test_nothing_is_simplified_or_done_in_integers(run, nodes, expected):
    frame = pd.DataFrame({"x": [1, 2, 3], "y": [4, 5, 6]})
    features = feature_set(frame, nodes)
    assert features.transform(frame)[:, 0].tolist() == expected
    assert run(features, frame)[:, 0].tolist() == expected


QUOTIENTS = {
    "a / b": ["div", 0, 1],
    "a / (b / c)": ["div", 0, "div", 1, 2],
    "exp(a / b)": ["exp", "div", 0, 1],
    "c / sqrt(abs(a / b))": ["div", 2, "sqrt", "div", 0, 1],
    "c / plog(a / b)": ["div", 2, "log", "div", 0, 1],
    "c / (a / b - a / c)": ["div", 2, "sub", "div", 0, 1, "div", 0, 2],
    "exp(1.0 / (b * c))": ["exp", "div", 1.0, "mul", 1, 2],
}


def test_new_rows_whose_denominator_is_zero():
    features = feature_set(ordinary(), *QUOTIENTS.values())
    assert features.texts == list(QUOTIENTS)
    new = pd.DataFrame(itertools.product([0, 2, -3], repeat=3), columns=list("abc"))
    raw = np.column_stack([evaluate_nodes(one, new.to_numpy(float)) for one in QUOTIENTS.values()])
    assert not np.isfinite(raw).all(axis=0).any()
    held = new.clip(ordinary().min(), ordinary().max(), axis=1).to_numpy(float)
    held = np.column_stack([evaluate_nodes(one, held) for one in QUOTIENTS.values()])
    expected = np.select([np.isfinite(raw), np.isfinite(held)], [raw, held], np.nan)
    assert_allclose(features.transform(new), expected)
    for name, run in RUNNERS.items():
        assert_allclose(run(features, new), expected, err_msg=name)
    for formula, values in zip(features.formulas, raw.T, strict=True):
        assert_allclose(by_sympy(formula_sympy(formula, features.encoding.inputs), new), values)


@pytest.mark.parametrize(
    ("nodes", "source"),
    [
        (["div", 0, "div", 1, 2], r"\frac{a}{\frac{b}{c}}"),
        (["div", "sub", 0, 1, "mul", 1, 2], r"\frac{a - b}{b \cdot c}"),
        (["div", 0, "add", -2.0, 1], r"\frac{a}{b - 2}"),
        (["square", "div", 0, -2.0], r"\left(\frac{a}{-2}\right)^{2}"),
    ],
)
def test_quotients_in_latex(nodes, source):
    features = feature_set(ordinary(), nodes)
    assert formula_latex(features.formulas[0], features.encoding.inputs) == source


def test_a_difference_of_equals_stays_in_print():
    frame = ordinary(names="xy")
    features = feature_set(frame, ["div", 0, "sub", 1, 1])
    (formula,), inputs = features.formulas, features.encoding.inputs
    assert features.texts == ["x / (y - y)"]
    assert formula_latex(formula, inputs) == r"\frac{x}{y - y}"
    assert formula_sympy(formula, inputs).free_symbols == set(sympy.symbols("x y"))
    assert np.isinf(evaluate_text(features.texts[0], dict(frame.items()))).all()
    for run in RUNNERS.values():
        assert np.isnan(run(features, frame)).all()


@in_every_language
def test_finite_values_stay_and_the_others_are_those_of_the_training_range(run):
    features = feature_set(pd.DataFrame({"x": [0.0, 1.0, 2.0, 9.0]}), ["exp", 0])
    new = pd.DataFrame({"x": [99, 709, 710, -800]})
    expected = [np.exp(99), np.exp(709), np.exp(9), 0]
    assert_allclose(features.transform(new)[:, 0], expected)
    assert_allclose(run(features, new)[:, 0], expected)


@in_every_language
def test_any_name_is_only_a_name(run):
    frame = ordinary(names=ODD_NAMES)
    features = feature_set(frame, *(["exp", position] for position in range(len(ODD_NAMES))))
    assert_allclose(run(features, frame[ODD_NAMES[::-1]]), np.exp(frame.to_numpy()))


def test_sympy_takes_no_name_for_its_own():
    features = feature_set(ordinary(names=ODD_NAMES), *([j] for j in range(len(ODD_NAMES))))
    symbols = [formula_sympy(one, features.encoding.inputs) for one in features.formulas]
    assert symbols == [sympy.Symbol(name) for name in ODD_NAMES]


def test_two_columns_with_one_name():
    frame = ordinary(names=["a", "a", "a_2"])
    features = feature_set(frame, [0], [1], [2])
    assert features.texts == ["a", "a_3", "a_2"]
    assert (RUNNERS["python"](features, frame) == frame.to_numpy()).all()
    renamed = frame.set_axis(features.texts, axis=1)
    assert (RUNNERS["sqlite"](features, renamed) == frame.to_numpy()).all()


@in_every_language
@pytest.mark.parametrize("paper", [False, True])
def test_categories_gaps_and_unseen_ones(run, paper):
    sites = ["it's", "north", "north", "north", "it's", 'a"b', 'a"b']
    train = pd.DataFrame(
        {"site": sites, "plot": list("1122777"), "wet": ["True", "False"] * 3 + ["True"]}
    )
    count = 3 if paper else 8
    features = feature_set(train, *([j] for j in range(count)), paper=paper)
    new = pd.DataFrame(
        {
            "site": ["north", None, "North", "it's", 'a"b'],
            "plot": [1, 2, np.nan, 7, 8],
            "wet": [True, False, True, False, False],
        }
    )
    expected = features.transform(new)
    assert expected[:, 2].tolist() == ([1, 0, 1, 0, 0] if paper else [1, 1, 1, 0, 0])
    assert (run(features, new) == expected).all()


def test_duckdb_fills_nan_as_a_gap():
    features = feature_set(pd.DataFrame({"x": [1.0, 2.0, 6.0]}), ["square", 0])
    query = f"SELECT {sql_expressions(features)[0]} FROM (SELECT 'NaN'::DOUBLE AS x)"
    assert by_duckdb(query, ordinary()).tolist() == [[4.0]]


def test_sql_refuses_names_that_it_cannot_tell_apart():
    with pytest.raises(InputError, match="only in case"):
        sql_expressions(feature_set(ordinary(names="Nn"), [1]))


def test_a_query_on_a_table_without_the_column_fails():
    with pytest.raises(Exception, match="no such column"):
        by_sqlite(sql_query(feature_set(ordinary(), [0]), "data"), ordinary(names="xy"))


def test_sqlite_parses_a_query_of_any_depth():
    frame = ordinary()
    for level in (["log"], ["aq", 1], ["div", 1]):
        features = feature_set(frame, [*level * 30, 0])
        assert_allclose(
            by_sqlite(sql_query(features, "data"), frame), features.transform(frame), rtol=1e-5
        )


def test_latex_of_any_name_can_be_typeset():
    names = [name for name in ODD_NAMES if name != "温度"]  # not in matplotlib's font
    features = feature_set(ordinary(names=names), *(["square", j] for j in range(len(names))))
    sources = [formula_latex(one, features.encoding.inputs) for one in features.formulas]
    assert sources[names.index("temp_%")] == r"\text{“temp\_\%”}^{2}"
    for source in sources:
        assert MathTextParser("path").parse(f"${source}$").width > 0


def test_sympy_tells_a_column_named_exp_from_the_function():
    features = feature_set(ordinary(names=["exp"]), ["exp", 0])
    expression = formula_sympy(features.formulas[0], features.encoding.inputs)
    assert expression.subs(sympy.Symbol("exp"), 0) == 1
