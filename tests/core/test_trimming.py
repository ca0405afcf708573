import numpy as np
import pytest

from fcs_hpc.formula import Formula, formula_text
from fcs_hpc.formula.parse import parse_formula
from fcs_hpc.formula.trimming import trimmed
from fcs_hpc.table import Input
from tests.oracles import evaluate_nodes, random_nodes

INPUTS = [Input(name) for name in "abc"]
TABLE = np.random.default_rng(0).uniform(1, 2, (100, 3))
TABLE[-1, 2] = -1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a - a + b * a", "b * a"),
        ("sqrt(a**2) + sqrt(b)**2", "a + b"),
        ("sqrt(c**2)", "sqrt(c**2)"),
        ("a * b / b + plog(exp(c))", "a + c"),
        ("a + 1e-09 * b", "a + 1e-09 * b"),
    ],
)
def test_idle_nodes_go(text, expected):
    formula = trimmed(parse_formula(text, INPUTS), TABLE, affine=False)
    assert formula_text(formula, INPUTS) == expected


def test_trimming_keeps_the_values_and_brings_no_new_operator():
    rng, saved = np.random.default_rng(1), 0
    for _ in range(200):
        formula = Formula(tuple(random_nodes(rng, 3, 4, ("add", "sub", "mul", "sqrt"))))
        short = trimmed(formula, TABLE, affine=False)
        before, after = (evaluate_nodes(one.nodes, TABLE) for one in (formula, short))
        np.testing.assert_allclose(after, before, rtol=0, atol=1e-11 * np.ptp(before))
        assert "square" not in short.nodes
        saved += formula.size - short.size
    assert saved > 0


def test_a_scale_and_an_offset_go_only_on_request():
    formula = parse_formula("3.0 - (a + a) * b", INPUTS)
    assert trimmed(formula, TABLE, affine=False) == formula
    assert trimmed(formula, TABLE, affine=True).nodes == ("mul", 0, 1)
