"""On a long table, annealing judges most edits on samples of the rows."""

from contextlib import suppress

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

from fcs_hpc import FormulaRegressor
from fcs_hpc._core import loop as core_loop
from fcs_hpc._core.paths import PATHS
from fcs_hpc.engine import Engine, Stopped, loop
from fcs_hpc.pools.threads import ThreadPool
from fcs_hpc.store.checkpoint import Checkpoint
from tests.construction.common import made_table, outcome, run
from tests.construction.test_one_result import ErraticPool, StopsSoon

ROWS = 3_500


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_threads_paths_and_resumes_give_the_serial_result(task, monkeypatch, tmp_path):
    dataset, given = made_table(task, ROWS), {"evaluations": 1500, "migration_interval": 3}
    serial = outcome(run(dataset, **given))
    assert outcome(run(dataset, Engine(ThreadPool(3)), **given)) == serial
    monkeypatch.setenv("FCS_HPC_SIMD", PATHS[0])
    monkeypatch.setattr(loop, "TICK_SECONDS", 0)
    checkpoint = Checkpoint(tmp_path / "state", {})
    for stops in range(1000):
        with suppress(Stopped):
            engine = Engine(ErraticPool(stops), StopsSoon(20 + 60 * stops), checkpoint)
            resumed = run(dataset, engine, **given)
            break
    assert outcome(resumed) == serial and stops > 0


def test_few_edits_reach_all_rows_and_the_reported_error_is_theirs(monkeypatch):
    counts, advance = [], core_loop.advance
    monkeypatch.setattr(core_loop, "advance", lambda *given: counts.append(advance(*given)))
    result = run(made_table(rows=ROWS), evaluations=20_000, features=1)
    assert 0 < sum(counts) < 0.15 * 20_000
    scores = cross_val_score(
        LinearRegression(),
        result.values,
        result.target,
        cv=result.folds,
        scoring="neg_mean_squared_error",
    )
    assert result.rounds[0].cv_error == pytest.approx(-scores.mean())
    assert result.rounds[0].cv_error < 1.1 * 0.3**2


def test_a_column_that_few_rows_have_is_found():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.uniform(1, 5, (ROWS, 3)), rng.random(ROWS) < 0.004])
    y = X[:, 0] * X[:, 1] + 30 * X[:, 3] + rng.normal(size=ROWS)
    assert FormulaRegressor(evaluations=10_000, random_state=0).fit(X, y).score(X, y) > 0.95


def test_a_denominator_may_span_orders_of_magnitude():
    rng = np.random.default_rng(0)
    people = np.exp(rng.uniform(1, 10, 400))
    X = np.column_stack([people * rng.uniform(1, 3, 400), people])
    y = X[:, 0] / people + 0.01 * rng.normal(size=400)
    model = FormulaRegressor(n_features=1, evaluations=10_000, random_state=0).fit(X, y)
    assert model.formulas_ == ["x0 / x1"]
