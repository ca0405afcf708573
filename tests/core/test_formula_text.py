import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fcs_hpc.errors import InputError
from fcs_hpc.formula import Formula, formula_text
from fcs_hpc.formula.parse import parse_formula
from fcs_hpc.table import Input
from tests.oracles import ORDINARY, evaluate_nodes, evaluate_text, random_nodes

PLAIN = [Input(name) for name in "abcd"]
ODD_NAMES = ["N", "lambda", "exp", "log", "a b", "temp_%", "größe", 'a"b', "a`b", "=1+1", "x1", "2"]
ODD = [*map(Input, ODD_NAMES), Input("site", "indicator", 'n"]'), Input("a b", "indicator", "é\n")]


def test_the_printed_form_does_the_same_operations():
    rng = np.random.default_rng(2)
    table, names = np.round(rng.normal(size=(50, 4)), 1), ["a", "exp", "b c", "lambda"]
    for _ in range(1000):
        nodes = random_nodes(rng, 4, 4)
        if Formula(tuple(nodes)).columns and "square" not in nodes[-2:]:
            text = formula_text(Formula(tuple(nodes)), [Input(name) for name in names])
            printed = evaluate_text(text, dict(zip(names, table.T, strict=True)))
            np.testing.assert_allclose(
                printed, evaluate_nodes(nodes, table), rtol=1e-13, err_msg=text
            )


@pytest.mark.parametrize(
    ("nodes", "text"),
    [
        (("sqrt", "add", "square", 0, "mul", 2.0, "square", 1), "sqrt(a**2 + 2.0 * b**2)"),
        (("sqrt", "sub", "square", 0, "square", 1), "sqrt(abs(a**2 - b**2))"),
        (("sqrt", "mul", -2.0, "exp", 1), "sqrt(abs(-2.0 * exp(b)))"),
        (("sub", 0, "mul", 1, -2.0), "a + 2.0 * b"),
        (("add", "div", -2.0, 1, 0), "a - 2.0 / b"),
        (("sub", 0, "sub", -2.0, 1), "a - (-2.0 - b)"),
        (("div", 0, "sub", 1, 1), "a / (b - b)"),
    ],
)
def test_tidying(nodes, text):
    assert formula_text(Formula(nodes), PLAIN) == text


def test_a_printed_formula_reads_back_with_the_same_size_and_values():
    rng = np.random.default_rng(3)
    table = rng.normal(size=(20, len(ODD)))
    for _ in range(1000):
        formula = Formula(tuple(random_nodes(rng, len(ODD), 4)))
        read = parse_formula(formula_text(formula, ODD), ODD)
        assert read.size == formula.size
        np.testing.assert_array_equal(*(evaluate_nodes(f.nodes, table) for f in (read, formula)))


def test_ordinary_functions_read_back_with_the_same_values():
    rng = np.random.default_rng(3)
    table = rng.normal(size=(20, len(ODD)))
    for _ in range(1000):
        formula = Formula(tuple(random_nodes(rng, len(ODD), 4, ORDINARY)), neat=True)
        if re.search(r"sqrt\(abs|--", text := formula_text(formula, ODD)):
            continue
        read = parse_formula(text, ODD, plain=True)
        values = (evaluate_nodes(one.nodes, table) for one in (read, formula))
        np.testing.assert_allclose(*values, rtol=1e-12, err_msg=text)


@given(st.text(min_size=1), st.text())
def test_any_name_and_category_read_back(name, category):
    inputs = [Input(name), Input(name, "indicator", category)]
    formula = Formula(("sub", 1, 0))
    assert parse_formula(formula_text(formula, inputs), inputs) == formula


@pytest.mark.parametrize("text", ["-a + b^2", "a**3 / `b`", "abs(a) * log(b)", "a**0.5 - 1e-3"])
def test_forms_that_people_type(text):
    table = np.random.default_rng(0).uniform(1, 2, (9, 4))
    python = text.replace("^", "**").replace("log", "plog")
    expected = evaluate_text(python, dict(zip("abcd", table.T, strict=True)))
    np.testing.assert_allclose(evaluate_nodes(parse_formula(text, PLAIN).nodes, table), expected)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "",
            "a +",
            "e",
            "a***b",
            "sinh(a)",
            "min(a)",
            "[a]",
            "a.real",
            "open('a')",
            "1e999 * a",
            "a\0",
            "a, b",
        ),
        *("(" * 3000 + "a" + ")" * 3000, "-" * 9000 + "a", "(" * 30 + "a" + "**3)" * 30),
        *("a" * 99999, "`a`1", "0a", "`a``b`"),
    ],
    ids=lambda text: ascii(text[:12]),
)
def test_anything_else_gets_a_message(text):
    with pytest.raises(InputError):
        parse_formula(text, PLAIN)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a^(1/3) + b**-1.5", lambda a, b: a ** (1 / 3) + b**-1.5),
        ("2**a * a**-b", lambda a, b: 2**a * a**-b),
        ("a\N{SUPERSCRIPT TWO} \N{MINUS SIGN} +b", lambda a, b: a**2 - b),
        ("[a >= 2] + 2 * [b <= 3]", lambda a, b: (a >= 2) + 2 * (b <= 3)),
        ("(a > b - 1) * b", lambda a, b: (a > b - 1) * b),
        ("[1 < a <= 3]", lambda a, b: (a > 1) & (a <= 3)),
        ("[a == 2] - 2 * [a != b]", lambda a, b: (a == 2) - 2 * (a != b)),
        ("max(a, b, 3)", lambda a, b: np.maximum(np.maximum(a, b), 3)),
    ],
)
@pytest.mark.parametrize("plain", [True, False])
def test_any_exponent_and_any_threshold(text, expected, plain):
    table = np.random.default_rng(0).integers(1, 5, (60, 4)) * 1.0
    found = evaluate_nodes(parse_formula(text, PLAIN, plain=plain).nodes, table)
    np.testing.assert_allclose(found, expected(*table.T[:2]))


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ("a + 2b", "from 'b' on"),
        ("a * (b + c", "bracket for '(b + c'"),
        ("a + sinh(b)", "calls sinh"),
        ("a + min(b) * c", "'min(b)', but min takes 2"),
        ("a * [b] + c", "the part '[b]'"),
        ("a = b", "stray '='"),
        ("b * 1e999", "'1e999'"),
        ("a +", "ends too soon"),
    ],
)
def test_a_message_names_the_part_that_cannot_be_read(text, part):
    with pytest.raises(InputError, match=re.escape(part)):
        parse_formula(text, PLAIN)


@given(st.text('ab+-*/^()`[]=". 12e?<!,\\\n'))
def test_no_text_raises_another_error(text):
    try:
        assert parse_formula(text, PLAIN).size >= 1
    except InputError as error:
        assert "formula" in str(error)
