"""Simplifying keeps a formula's values, and bounds hold every value."""

import numpy as np
import pytest
import sympy

from fcs_hpc._core.domain import Domain
from fcs_hpc.formula import Formula, formula_text
from fcs_hpc.formula.domain import widened_ranges
from fcs_hpc.formula.parse import parse_formula
from fcs_hpc.formula.simplify import simplified, terms
from fcs_hpc.formula.trimming import trimmed
from fcs_hpc.table import Input
from tests.oracles import ORDINARY, evaluate_nodes, random_nodes

NAMES = [Input(name) for name in ("c", "w", "x", "dose", "on")]
RNG = np.random.default_rng(0)
TABLE = np.column_stack(
    [
        *RNG.uniform(1, 5, (2, 200)),
        RNG.uniform(-2, 3, 200),
        RNG.choice([0, 0, 10, 25, 180, 300], 200),
        RNG.integers(2, size=200),
    ]
)
DOMAIN = Domain(widened_ranges(TABLE))


def read(text):
    return parse_formula(text, NAMES, plain=True)


def defined_formulas(count, height, operators=ORDINARY):
    rng = np.random.default_rng(1)
    formulas = (Formula(tuple(random_nodes(rng, 5, height, operators))) for _ in range(count))
    return [one for one in formulas if one.columns and DOMAIN.bounds(one.program())]


FORMS = {
    "c + c": "2 * c",
    "c - c - c + w": "w - c",
    "x + c / c": "x + 1",
    "w * c * w / c": "w**2",
    "sqrt(c) * w * sqrt(c)": "c * w",
    "w + c + (1 + 2) * 4": "c + w + 12",
    "exp(x + c + x) / (w + c) * (c + w)": "exp(c + 2 * x)",
    "(c**2)**2 * c": "c**5",
    "-1 * x * c": "-c * x",
    "c / 3 + 1.234567 * w": "0.3333 * c + 1.234567 * w",
    "sin(3.14159265359 * x)": "sin(pi * x)",
    "max(exp(0), c)": "max(c, 1)",
    "c / (w - w)": "c / (w - w)",
    "max(2240 - (c + -3 * w), 0)": "max(3 * w - c + 2240, 0)",
    "exp(-0.3 * c) * (-2 + w)": "exp(-0.3 * c) * (w - 2)",
    "max(75 * c + w + -1 * x, 2)": "max(w + 75 * c - x, 2)",
    "(c - (w - 1)) * (-2 * c) * w**-0.7": "-2 * c * (c - w + 1) / w**0.7",
    "max(-3 - c, 0)": "max(-3 - c, 0)",
    "sqrt(c) / sqrt(w)": "sqrt(c / w)",
}
WITHOUT_SCALE_AND_SHIFT = {"3 * c * w - 7": "c * w", "5 - c": "c", "2 * c + 6 * w": "c + 3 * w"}


@pytest.mark.parametrize("text", [*FORMS, *WITHOUT_SCALE_AND_SHIFT])
def test_what_a_person_would_write(text):
    found = simplified(read(text), affine=text not in FORMS)
    assert formula_text(found, NAMES) == (FORMS | WITHOUT_SCALE_AND_SHIFT)[text]


def test_a_sign_is_used_only_where_it_is_proven():
    for text in ("abs(x)", "sqrt(x**2)", "log(x**2 + 1)", "max(x, 0)"):
        np.testing.assert_allclose(
            *(evaluate_nodes(f.nodes, TABLE) for f in (simplified(read(text)), read(text)))
        )


@pytest.mark.parametrize("affine", [False, True])
def test_random_formulas_keep_their_values_and_hardly_grow(affine):
    formulas, sizes = defined_formulas(1500, 4), []
    for formula in formulas:
        short = simplified(formula, affine=affine, digits=17)
        old, new = (evaluate_nodes(one.nodes, TABLE) for one in (formula, short))
        if np.abs(old).max() > 1e100 or (
            ("sin" in formula.nodes or "cos" in formula.nodes) and 3 in formula.nodes
        ):
            continue  # squares overflow, or a huge angle magnifies the last digit
        if affine and np.ptp(old) > 1e-6 * np.abs(old).max():
            assert abs(np.corrcoef(old, new)[0, 1]) > 1 - 1e-9, formula
        elif not affine:
            np.testing.assert_allclose(
                new, old, 1e-7, 1e-9 * max(1, *abs(old)), err_msg=str(formula)
            )
        if np.ptp(old):  # a found formula varies, and is trimmed first
            short = simplified(trimmed(formula, TABLE, affine=affine), affine=affine)
        sizes.append((formula.size, short.size))
    before, after = np.array(sizes).T
    assert (
        len(formulas) > 400 and after.sum() < 0.85 * before.sum() and (after > before).mean() < 0.1
    )


def test_sympy_finds_no_difference():
    symbols = {one.column: sympy.Symbol(one.column, positive=True) for one in NAMES}
    rng, checked = np.random.default_rng(2), 0
    for _ in range(150):
        nodes = random_nodes(rng, 2, 3, ("add", "sub", "mul", "div", "square", "neg", "root"))
        formula = Formula(tuple(2.0 if isinstance(node, float) else node for node in nodes), True)
        if not DOMAIN.bounds(formula.program()):
            continue
        forms = formula, simplified(formula, digits=17)
        old, new = (sympy.sympify(formula_text(form, NAMES), symbols) for form in forms)
        for point in ((1.5, 4), (sympy.pi, sympy.E)):
            difference = (old - new).subs(dict(zip(symbols.values(), point, strict=False)))
            assert abs(difference.evalf(30)) < 1e-10, formula
        checked += 1
    assert checked > 60


def test_the_order_of_writing_does_not_matter():
    forms = ["x * w + c - 2", "c - 2 + w * x", "-(2 - c - x * w)"]
    assert len({simplified(read(text)) for text in forms}) == 1
    assert [formula_text(one, NAMES) for one in terms(read("3 * w * x - c + 1"))] == ["c", "w * x"]
    assert terms(read("c + 0.3 * (w - x)")) == terms(read("c + w + x"))


def test_bounds_hold_every_combination_of_values_within_the_ranges():
    shuffled = np.column_stack([RNG.choice(column, 3000) for column in TABLE.T])
    formulas = defined_formulas(2500, 3, (*ORDINARY, "aq", "sqrt"))
    assert {node for one in formulas for node in one.nodes} >= set(ORDINARY)
    for formula in formulas:
        low, high = DOMAIN.bounds(formula.program())
        values = evaluate_nodes(formula.nodes, shuffled)
        slack = 1e-9 * max(abs(low), abs(high))
        assert low - slack <= values.min() and values.max() <= high + slack, formula


@pytest.mark.parametrize(
    "text",
    [
        *("1 / (c - w)", "1 / (c - 0.99)", "log(x)", "sqrt(x)", "sqrt(c - 1)", "x**1.5", "asin(c)"),
        *("log(dose)", "log(dose + 0.01)", "1 / (dose + 1)", "dose**0.05", "dose**-1"),
        *(
            "sqrt((c - 3)**2)",
            "((c - 3)**2)**0.7",
            "1 / (x**2 + 1e-9)",
            "c**w",
            "c**12",
            "c**0.03",
            "min(exp(dose), 1e9)",
            "exp(exp(dose))",
        ),
    ],
)
def test_poles_jumps_and_hidden_magnitudes_are_not_proven(text):
    assert DOMAIN.bounds(read(text).program()) is None


@pytest.mark.parametrize(
    "text",
    [
        "c / w",
        "x**3",
        "exp(-dose)",
        "sqrt(dose * c)",
        "log(dose + 10)",
        "dose**0.4",
        "sqrt(c**2 + x**2)",
        "c / (c + on)",
    ],
)
def test_ordinary_forms_are_proven(text):
    assert DOMAIN.bounds(read(text).program())


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize(
    ("typed", "power"),
    [("--2", "2"), ("+3", "3"), ("(1/2)", "0.5"), ("(1 - 3)", "-2"), ("(2^3)", "8")],
)
def test_a_computed_exponent_is_read_as_its_value(typed, power, plain):
    found, expected = (parse_formula(f"c^{one}", NAMES, plain=plain) for one in (typed, power))
    assert found == expected
