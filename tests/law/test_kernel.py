"""The kernel's laws, against NumPy and SciPy on their printed formulas."""

import numpy as np
import pytest
from scipy.optimize import curve_fit

from fcs_hpc._core.laws import check_nodes
from fcs_hpc._core.paths import PATHS
from fcs_hpc.formula import formula_text
from fcs_hpc.laws.attempts import Attempt, Knowledge, run_attempt
from fcs_hpc.laws.groups import dimensionless_groups
from fcs_hpc.laws.law import BRACKET, COLUMN, EXP, SIN, TERM, Law
from fcs_hpc.laws.noise import NoiseTests
from fcs_hpc.laws.rows import Rows
from fcs_hpc.laws.writing import law_formula
from fcs_hpc.table import Input
from tests.law.common import table, values

STOP = np.zeros(1, np.int32)
INPUTS = [Input(name) for name in "abcd"]


def rows_of(X, y, weights=None):
    weights = np.ones(len(y)) if weights is None else weights
    return Rows(np.ascontiguousarray(X.to_numpy().T), np.array(y), weights)


def attempt(rows, key):
    return run_attempt(rows, Attempt(key, key, 8_000, Knowledge()), STOP).laws


def test_each_law_has_the_values_and_the_error_of_its_printed_formula():
    X, y = table("sin(a * b) / (c + d**2) + log(a + c) - 1", rows=200)
    rows, kinds = rows_of(X, y), set()
    for law in (law for key in range(25) for law in attempt(rows, key)):
        fixed = law._replace(nodes=tuple(node._replace(free=False) for node in law.nodes))
        printed = values(formula_text(law_formula(law), INPUTS), X)
        np.testing.assert_allclose(rows.fit(fixed).values, printed, rtol=1e-6, atol=1e-9)
        if not law.relative:
            assert law.error == pytest.approx(np.mean((y - printed) ** 2), rel=1e-5, abs=1e-20)
        kinds |= {node.kind for node in law.nodes}
    assert len(kinds) >= 6


def test_fitted_numbers_are_scipys():
    def model(x, scale, power, rate, shift, frequency):
        a, b, c, d = x
        return scale * a**power * np.exp(rate * b) / (c + shift) + np.sin(frequency * d)

    X, y = table("2 * a**1.3 * exp(-0.4 * b) / (c + 0.7) + sin(1.9 * d)", noise=0.02)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y))
    nodes = [
        *[(TERM, 0, 1.5, 0, 1), (COLUMN, 1, 1, 0, 1)],
        *[(EXP, 1, 1, 0, 0), (TERM, 2, -0.2, 0, 1), (COLUMN, 3, 1, 1, 0)],
        *[(BRACKET, 1, -1, 0, 0), (TERM, 2, 1, 0, 0), (COLUMN, 3, 1, 2, 0), (TERM, 2, 1, 0, 1)],
        *[(TERM, 0, 1, 0, 0), (SIN, 1, 1, 0, 0), (TERM, 2, 2, 0, 1), (COLUMN, 3, 1, 3, 0)],
    ]
    fit = rows_of(X, y, weights).fit(Law.of((nodes, 0, 0, False)))
    best, covariance = curve_fit(model, X.to_numpy().T, y, [1.5, 1, -0.2, 1, 2], 1 / weights)
    deviations, free = np.sqrt(np.diag(covariance)), fit.law.free
    assert (np.abs([fit.law.nodes[i].value for i in free] - best) < 0.3 * deviations).all()


def test_all_vector_paths_give_the_same_bits(monkeypatch):
    rows, found = rows_of(*table("tanh(a / b) + exp(-c * d) * cos(a)", noise=0.01)), []
    for path in PATHS:
        monkeypatch.setenv("FCS_HPC_SIMD", path)
        found.append([attempt(rows, key) for key in range(3)])
    assert found[0][0] and all(one == found[0] for one in found)


@pytest.mark.parametrize(
    "nodes",
    [
        [],
        [(COLUMN, 0, 1.0, 0, False)],
        [(TERM, 0, 1.0, 0, False), (SIN, 1, 1.0, 0, False)],
        [(TERM, 0, 1.0, 0, False), (COLUMN, 1, 1.0, 4, False)],
        [(TERM, 0, 1.0, 0, False), (COLUMN, 1, 1.0, 0, False), (TERM, 2, 1.0, 0, False)],
        [(TERM, 0, np.nan, 0, False)],
    ],
)
def test_a_malformed_law_never_reaches_the_kernel(nodes):
    with pytest.raises(ValueError, match="law"):
        check_nodes(nodes, 4)


def test_the_groups_of_a_pipe_flow_include_reynolds_number():
    density, speed, length, viscosity = (-3, 0, 1), (1, -1, 0), (1, 0, 0), (-1, -1, 1)
    groups = dimensionless_groups((density, speed, length, viscosity, length))
    assert groups.tolist() == [[0, 0, 1, 0, -1], [1, 1, 1, -1, 0], [1, 1, 0, -1, 1]]


@pytest.mark.parametrize("rows", [60, 500, 3000])
def test_noise_of_any_shape_passes_and_a_pattern_does_not(rows):
    def is_noise(seed, left):
        X, _ = table("a", rows, seed=seed)
        rng, a = np.random.default_rng([seed, 1]), X["a"].to_numpy()
        residuals = 0.01 * left(rng, X)
        return NoiseTests(rows_of(X, a + residuals)).remainder(a, residuals, [0], False).is_noise

    noises = [
        lambda rng, X: rng.normal(size=rows),
        lambda rng, X: rng.standard_t(3, rows),
        lambda rng, X: rng.normal(size=rows) * X["b"].to_numpy() ** 2,
    ]
    assert sum(is_noise(seed, left) for seed in range(10) for left in noises) >= 29
    for pattern in ("a - 2", "(a - 2) * (c - 2)", "sin(3 * d)")[:: 1 if rows > 60 else 2]:
        assert not is_noise(0, lambda rng, X: values(pattern, X) + rng.normal(0, 0.1, rows))  # noqa: B023


def test_residuals_of_very_different_sizes_are_noise():
    X, _ = table("a", 3000)
    a = X["a"].to_numpy()
    residuals = 0.01 * np.random.default_rng(2).normal(size=3000) * np.where(a < 1.7, 1e-9, 1)
    assert NoiseTests(rows_of(X, a + residuals)).remainder(a, residuals, [0], False).is_noise
