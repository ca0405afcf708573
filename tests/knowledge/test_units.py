"""Pint, computing with quantities, is the oracle."""

import re

import numpy as np
import pint
import pytest
from scipy.optimize import curve_fit

from fcs_hpc import FormulaClassifier
from fcs_hpc._core.rules import dimension
from fcs_hpc.formula import Formula
from tests.grid.common import as_json, command
from tests.knowledge.common import NOISE, UNITS, X, fitted, saved
from tests.oracles import OPERATIONS, random_nodes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
Q = pint.Quantity
FUNCTIONS = {"sqrt": np.sqrt, "exp": np.exp, "log": np.log, "min": np.minimum, "max": np.maximum}
ENERGY = 0.5 * X.m * X.v**2


def quantity(text, units=UNITS):
    return eval(text, FUNCTIONS | {name: Q(X[name].to_numpy(), units[name]) for name in X})


def test_the_rules_are_pints():
    rng, units, consistent = np.random.default_rng(0), ["m", "m**2", "1/m", "", "m"], 0
    operators = [name for name in OPERATIONS if name not in ("log", "threshold", "pow", "aq")]
    for _ in range(1500):
        nodes, stack = random_nodes(rng, 5, 3, operators), []
        found, fault = dimension(Formula(tuple(nodes)).program(), np.array([1.0, 2, -1, 0, 1]))
        try:
            for node in reversed(nodes):
                unit = units[node] if isinstance(node, int) else ""
                if isinstance(node, str):
                    arity, operation = OPERATIONS[node]
                    operands = [stack.pop() for _ in range(arity)]
                    if node in ("min", "max"):  # Pint compares magnitudes of any two
                        operands[0] + operands[1]
                    unit = operation(*operands).to_base_units().units
                stack.append(Q(0.3, unit))
        except pint.DimensionalityError:
            assert fault is not None, nodes
        else:
            assert fault is None and found == stack[0].dimensionality["[length]"], nodes
            consistent += 1
    assert 400 < consistent < 1200


@pytest.mark.parametrize(
    "given", [{}, {"search": "gomea-rt"}, {"search": "exhaustive", "evaluations": None}], ids=str
)
def test_every_formula_is_consistent_though_the_rows_are_not(given):
    model = fitted(X.m + np.log(X.h) * X.v + np.exp(X.t / 3) + NOISE / 9, 2, units=UNITS, **given)
    for formulas in model.front_["formulas"]:
        assert all(isinstance(quantity(text), Q) for text in formulas)
    assert model.units_["target"] is None and model.units_["intercept"] == "target"
    for text, unit in zip(model.formulas_, model.units_["features"], strict=True):
        found, printed = quantity(text).dimensionality, pint.Unit(unit).dimensionality
        assert dict(found) == pytest.approx(dict(printed))


def test_the_equation_computes_with_its_units():
    units = UNITS | {"m": "g"}
    model = fitted(ENERGY / 1e6 + 1e-5 * X.h, 2, units=units | {"y": "kJ"})
    features = {f"f{k}": quantity(text, units) for k, text in enumerate(model.formulas_, 1)}
    side = re.sub(r"([\d.e-]+) \[(.*?)\]", r"Q(\1, '\2')", model.equation_.removeprefix("y = "))
    np.testing.assert_allclose(eval(side, features | {"Q": Q}).m_as("kJ"), model.predict(X), 1e-3)
    assert "[kJ/m]" in model.equation_ and r"\text{kJ}" in model.to_latex(model=True)[-1]


@pytest.mark.parametrize(("unit", "column"), [("s", "t"), ("m", "h")])
def test_of_two_forms_that_fit_alike_the_one_with_the_targets_unit_wins(unit, column):
    twins = X.assign(h=X.t + 0.01 * NOISE[::-1])
    assert fitted(X.t + NOISE, table=twins, units=UNITS | {"y": unit}).formulas_ == [column]


def test_a_form_without_the_targets_unit_still_wins_if_it_fits_better():
    assert fitted(X.m * X.h + NOISE / 9, units=UNITS | {"y": "J"}).formulas_ == ["m * h"]


@pytest.mark.parametrize("seed", [10, 11, 12])
def test_the_units_lead_annealing_to_a_law_that_no_term_has(seed):
    table, units = X.assign(n=X.m.to_numpy()[::-1]), UNITS | {"n": "kg", "y": "J"}
    y = table.eval("m * n / (m + n) * v**2")
    given = {"search": "anneal", "evaluations": 100_000, "random_state": seed}
    assert fitted(y + NOISE / 9, table=table, units=units, **given).score(table, y) > 0.9999


def test_a_log_odds_is_a_pure_number():
    model = fitted(X.h / X.t + NOISE / 3 > 1, kind=FormulaClassifier, units=UNITS, fix="h / t")
    assert model.units_ == {"features": ["m/s"], "target": None, "intercept": "1", "coef": ["s/m"]}


def test_units_from_the_header_reach_every_command(tmp_path, capsys):
    data, out = saved(tmp_path, ENERGY + NOISE / 9), tmp_path / "run.h5"
    data.write_text(data.read_text().replace("\n", "\nkg,m/s,m,s,J\n", 1))
    flags = "--units", "header", "--features", 1, "--evaluations", 4000, "--out", out
    summary = as_json(capsys, "run", data, *flags, "--assess", 2)
    assert summary["formulas"] == ["m * v**2"] and summary["assessment"]
    assert summary["units"]["coef"] == ["1"] and summary["units"]["intercept"] == "J"
    shown = command(capsys, "show", out)[1]
    assert summary["equation"] in shown and "f1 is in kg*m**2/s**2." in shown
    assert "[J*s/m]*f1" in command(capsys, "show", out, "--size", 1)[1].replace("s*J", "J*s")
    assert "[J]" in command(capsys, "export", out, "--model")[1]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"fix": "m * (t + v)"}, r"'t \+ v' is taken of s and m/s"),
        ({"start": "exp(? * t)"}, "contradicts units"),
        ({"preset": "paper"}, "preset paper does not take units"),
        ({"units": "header"}, "finds no line of units"),
        ({"units": {"mass": "kg"}}, "no column 'mass'"),
    ],
)
def test_what_cannot_hold_gets_a_message(given, message):
    with pytest.raises(ValueError, match=message):
        fitted(ENERGY, **{"units": UNITS} | given)


@pytest.mark.parametrize("search", ["terms", "anneal"])
def test_exponents_that_the_units_tie_are_rounded_together(search):
    units, start = UNITS | {"y": "m"}, "h**1.73158849 / (v * t)**0.73158849"
    y = X.h**1.7 / (X.v * X.t) ** 0.7 + NOISE / 9
    (found,) = fitted(y, units=units, start=start, evaluations=4, search=search).formulas_
    (power, *_), spread = curve_fit(
        lambda _, p, a, b: a * X.h * (X.h / (X.v * X.t)) ** p + b, X.t, y, [0.7, 1, 0]
    )
    above, below = re.fullmatch(r"h\*\*1(\.\d\d?) / \(v \* t\)\*\*0(\.\d\d?)", found).groups()
    assert above == below and abs(float(below) - power) < spread[0, 0] ** 0.5
