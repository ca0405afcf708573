"""The score tests and the scan for a step, against fitting each candidate by least squares."""

import numpy as np
import pytest

from fcs_hpc.terms.columns import Categories, Columns
from fcs_hpc.terms.fitting import Rows
from fcs_hpc.terms.form import Factor, Free, line, programs
from fcs_hpc.terms.moves import BEND, FALL, LINE, RISE, STEP
from fcs_hpc.terms.steps import with_best_knots
from tests.terms.common import LEVELS, SQUARED, fitted, inputs, rows_of, term


def loss(y, *columns):
    design = np.column_stack(columns)
    return np.square(y - design @ np.linalg.lstsq(design, y)[0]).sum() / 2


@pytest.mark.parametrize("seed", range(3))
def test_a_gain_is_that_of_fitting_the_larger_model(seed, vector_path):
    X, slots, random = inputs(seed=seed)
    (a, b, c), ones = X.T, np.eye(LEVELS)[slots]
    y = a * b + np.log(c) + slots + random.normal(size=len(X))
    rows = rows_of(X, slots, y)
    fitted(rows, (line(0),), (line(1),), (Factor("table", (3,)),))
    added = [term("a * b"), term("log(c)"), term("c"), term("log(a - 1)")]
    gains, _ = rows.fitter.gains(programs(added), np.array([0, 1, 2, 1], np.int32), 0.0)
    for own, new in zip(gains, [(), (a * b,), (np.log(c), c)], strict=False):
        after = [loss(y, ones, *kept, *new) for kept in ((a, b), (b,), (a,))]
        assert own[:3] == pytest.approx(loss(y, ones, a, b) - np.array(after), abs=1e-3)
    assert (gains[3] == -np.inf).all()


def test_the_screen_gives_many_columns_and_parents_what_it_gives_each(vector_path):
    random = np.random.default_rng(0)
    X, slots = random.uniform(0.5, 3, (4500, 70)), random.integers(LEVELS, size=4500)
    columns, bins = Columns.of(X, [Categories(slots, (-1,) * LEVELS, True)], range(71), [0] * 70)
    y, parents = random.normal(size=4500), [(line(j),) for j in range(11)]
    rows = Rows(columns, X.T, bins, y, np.ones(4500), SQUARED, np.arange(4500))
    gains, places = rows.screen(programs(parents), 11, 0, np.arange(71, dtype=np.int32))
    for p, j in zip(random.integers(11, size=71), range(71), strict=True):
        own, at = rows.screen(programs([parents[p]]), 1, 0, np.array([j], np.int32))
        assert own.any() and (own == gains[p, j]).all() and (at == places[p, j]).all()


@pytest.mark.parametrize(("seed", "count"), [(0, 301), (1, 301), (2, 301), (3, 4500)])
def test_the_screen_finds_the_best_knot_of_each_shape(seed, count, vector_path):
    """With so few values each has a bin of its own, and the screen is exact."""
    X, slots, random = inputs(count, seed)
    X[:, 0] = random.integers(12, size=len(X)) ** 2
    x, parent = X[:, 0], X[:, 1]
    y = parent * np.sin(x / 30) + slots + random.normal(size=len(X))
    rows = rows_of(X, slots, y)
    left = -fitted(rows, (line(1),)).solution.slope[0, : len(y)]
    gains, places = rows.screen(programs([(), (line(1),)]), 2, 0, np.arange(2, dtype=np.int32))
    knots = np.unique(x)
    for p, factor in enumerate((np.ones(len(y)), parent)):

        def gain(shape, *beside, factor=factor):
            return loss(left, factor, *beside) - loss(left, factor, *beside, factor * shape)

        by_knot = {
            RISE: [gain(np.maximum(x - knot, 0)) for knot in knots[1:-1]],
            FALL: [gain(np.maximum(knot - x, 0)) for knot in knots[1:-1]],
            BEND: [gain(np.maximum(x - knot, 0), factor * x) for knot in knots[1:-1]],
            STEP: [gain(x > knot) for knot in knots[:-1]],
        }
        for shape, own in by_knot.items():
            assert gains[p, 1, shape] == pytest.approx(max(own))
            assert places[p, 1, shape] == np.argmax(own) + (shape != STEP)
        assert gains[p, 1, LINE] == pytest.approx(gain(x))
        assert gains[p, 0, LINE] == pytest.approx(
            loss(left, factor) - loss(left, np.eye(LEVELS)[slots] * factor[:, None])
        )
        assert gains[p, 0, STEP] == pytest.approx(max(gain(slots == k) for k in range(LEVELS)))


@pytest.mark.parametrize("shape", ["above", "below"])
def test_a_steps_knot_moves_to_the_right_gap(shape):
    X, slots, random = inputs()
    x = X[:, 0]
    rows = rows_of(X, slots, 3.0 * (x > 2.2) + 0.1 * random.normal(size=len(x)))
    fit = fitted(rows, (Factor(shape, (0,), Free(1.9, -np.inf, np.inf)),))
    (step,) = with_best_knots(rows, fit, 0)
    assert ((x > step.value if shape == "above" else x >= step.value) == (x > 2.2)).all()
