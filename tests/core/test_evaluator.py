from itertools import product

import numpy as np
import pytest

from fcs_hpc._core.evaluator import Evaluator, pack_table
from fcs_hpc._core.paths import PATHS
from fcs_hpc._core.scoring import Scorer, scaling
from fcs_hpc.errors import InputError
from fcs_hpc.formula import Formula
from tests.oracles import OPERATIONS, evaluate_nodes, random_nodes

EDGES = [0.0, -0.0, 1, -1, 5e-324, 1e-310, 2.3e-308, 1e-160, 1e160, 1.7e308, -1.7e308, 699.9]
EDGES += [700.1, 709.78, 709.79, -708.5, -745.1, -745.2, 1e4, -1e4, np.inf, -np.inf, np.nan]
ROUNDED_ALIKE = ("add", "sub", "mul", "aq", "div", "square", "sqrt")


ROUGHER = ("pow", "tanh", "sin", "cos", "asin")


def program(*nodes):
    return Formula(nodes).program()


def evaluator_for(table, cache_bytes=0):
    return Evaluator(pack_table(table), len(table), cache_bytes)


@pytest.mark.parametrize("operator", [name for name in OPERATIONS if name not in ROUGHER])
def test_each_operator_is_within_two_last_places_of_numpy(operator, vector_path):
    rng = np.random.default_rng(0)
    wide = rng.choice([-1, 1], 3000) * 10 ** rng.uniform(-320, 308, 3000)
    near = [rng.uniform(-750, 750, 3000), rng.normal(size=3000), 1 + rng.normal(0, 1e-6, 500)]
    pairs = np.column_stack([np.repeat(EDGES, len(EDGES)), np.tile(EDGES, len(EDGES))])
    values = np.concatenate([wide, *near])
    table = np.vstack([pairs, np.column_stack([values, rng.permutation(values)])])
    nodes = (operator, 0, 1)[: 1 + OPERATIONS[operator][0]]
    expected, found = evaluate_nodes(nodes, table), evaluator_for(table).values(program(*nodes))
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(found[~finite], expected[~finite])
    np.testing.assert_array_max_ulp(
        found[finite], expected[finite], 2 * (operator in ("exp", "log", "ln"))
    )


@pytest.mark.parametrize("operator", ROUGHER)
def test_the_other_functions_are_numpys_and_the_same_on_every_path(operator, monkeypatch):
    rng = np.random.default_rng(0)
    special = [0, 1, -1, 2, -3, 0.5, np.nan]
    values = rng.choice([-1, 1], 6000) * 10 ** rng.uniform(-6, 6, 6000)
    powers = np.round(rng.uniform(-9, 9, 6000), 0) + rng.choice([0, 0.37], 6000)
    table = np.vstack([np.column_stack([values, powers]), list(product(special, special))])
    nodes, found = (operator, 0, 1)[: 1 + OPERATIONS[operator][0]], []
    for path in PATHS:
        monkeypatch.setenv("FCS_HPC_SIMD", path)
        found.append(evaluator_for(table).values(program(*nodes)))
        np.testing.assert_array_equal(found[-1], found[0])
    np.testing.assert_allclose(found[0], evaluate_nodes(nodes, table), rtol=1e-13)


@pytest.mark.parametrize("rows", [1, 15, 16, 17, 511, 513, 1500])
@pytest.mark.parametrize("cache_bytes", [0, 60_000, 2**21])
def test_random_formulas_equal_numpy_bit_for_bit(rows, cache_bytes, vector_path):
    rng = np.random.default_rng(rows)
    table = np.round(rng.normal(size=(rows, 3)), 1)
    evaluator = evaluator_for(table, cache_bytes)
    for _ in range(60):
        nodes = random_nodes(rng, 3, 5, ROUNDED_ALIKE)
        np.testing.assert_array_equal(
            evaluator.values(program(*nodes)), evaluate_nodes(nodes, table)
        )


def test_every_path_and_any_cache_give_the_same_bits(monkeypatch):
    rng = np.random.default_rng(1)
    table = np.round(rng.normal(scale=30, size=(700, 2)))
    programs = [program(*random_nodes(rng, 2, 5)) for _ in range(400)]
    results = []
    for path in PATHS:
        monkeypatch.setenv("FCS_HPC_SIMD", path)
        for cache_bytes in (0, 50_000, 2**21):
            evaluator = evaluator_for(table, cache_bytes)
            results.append([evaluator.values(one) for one in programs])
    for other in results[1:]:
        np.testing.assert_array_equal(other, results[0])


@pytest.mark.parametrize(
    "symbols",
    [
        program("add", 0, 1)[:2],
        np.concatenate([program(0), program(1)]),
        program(2),
        np.array([np.inf]).view(np.uint64),
        np.zeros(0, np.uint64),
        np.concatenate([program("exp", 0)[:1]] * 101 + [program(0)]),
    ],
)
def test_a_malformed_program_never_reaches_the_kernel(symbols):
    with pytest.raises(ValueError, match="malformed"):
        evaluator_for(np.ones((3, 2))).values(symbols)


def test_the_deepest_formula_is_evaluated():
    nodes = ["add", "square", 0] * 99 + [0]
    table = np.arange(600.0)[:, None]
    found = evaluator_for(table).values(program(*nodes))
    np.testing.assert_array_equal(found, evaluate_nodes(nodes, table))


def test_a_path_that_does_not_exist_is_named(monkeypatch):
    monkeypatch.setenv("FCS_HPC_SIMD", "mmx")
    with pytest.raises(InputError, match="baseline"):
        evaluator_for(np.ones((3, 2)))


@pytest.mark.parametrize(
    ("odd_value", "under_paper", "otherwise"),
    [
        (0.0, True, True),
        (1e10, True, True),
        (-1.1e10, False, True),
        (1e-10, True, True),
        (-9e-11, False, True),
        (np.nan, False, False),
        (np.inf, False, False),
    ],
)
@pytest.mark.parametrize("row", [0, 7, 36])
def test_screening_by_magnitude(odd_value, under_paper, otherwise, row, vector_path):
    table = np.arange(1.0, 38)[:, None]
    table[row] = odd_value
    for paper, passes in ((True, under_paper), (False, otherwise)):
        scorer = Scorer(evaluator_for(table), np.empty((0, 37)), paper, "range")
        assert (scorer.values(program(0)) is not None) == passes


def test_screening_of_constants_and_of_copies(vector_path):
    table = np.random.default_rng(3).integers(1, 9, (40, 2)).astype(float)
    scorer = Scorer(evaluator_for(table), table[:, :1].T, True)
    for nodes in [(2.5,), ("sub", 1, 1), (0,), ("sqrt", "square", 0)]:
        assert scorer.values(program(*nodes)) is None
    for nodes in [(1,), ("add", 0, 1.0)]:
        assert scorer.values(program(*nodes)) is not None


def test_a_denominator_must_keep_from_zero_even_in_a_cached_subtree(vector_path):
    table = np.column_stack([np.linspace(1, 5, 40), np.linspace(-1, 2.1, 40)])
    scorer = Scorer(evaluator_for(table, 2**20), np.empty((0, 40)), False, "range")
    for _ in range(2):
        assert scorer.values(program("sqrt", "div", 1, 0)) is not None
        assert scorer.values(program("sqrt", "div", 0, 1)) is None
        assert scorer.values(program("add", 0, "exp", "div", 1.0, "sub", 0, 0.9999)) is None


@pytest.mark.parametrize("unit", [1e-200, 1e-9, 1, 1e40, 1e250])
def test_scalings(unit):
    values = np.random.default_rng(4).normal(5, 2, 100)
    shift, factor = scaling(values * unit, "standard")
    z_scores = (values - values.mean()) / values.std()
    np.testing.assert_allclose((values * unit - shift) * factor, z_scores, atol=1e-12)
    shift, factor = scaling(values * unit, "range")
    assert shift == 0 and np.frexp(factor)[0] == 0.5 and (factor == 1) == (unit == 1)
    assert 2**-10 <= np.ptp(values * unit * factor) <= 2**30
