"""Where and in what order the work is done never changes a result."""

import numpy as np
import pytest

from fcs_hpc._core.memo import Memo
from fcs_hpc.engine import Engine, Stopped, loop, schedulers
from fcs_hpc.pools.threads import ThreadPool
from fcs_hpc.store.checkpoint import Checkpoint
from fcs_hpc.synergy import job
from fcs_hpc.synergy.job import SynergyJob
from tests.construction.test_one_result import ErraticPool, StopsSoon
from tests.synergy.common import dataset_of, outcome, run, xor_table

DATASET = dataset_of(*xor_table(rows=50))
SMALL = {"generations": 6, "population": 10, "collect": "final"}


@pytest.mark.parametrize("learner", ["knn", "svm"])
def test_threads_erratic_answers_and_no_memo_give_the_serial_result(learner, monkeypatch):
    def result(engine=None, **given):
        return outcome(run(DATASET, engine, learner=learner, **SMALL, **given))

    serial = result()
    assert result(Engine(ThreadPool(3))) == serial != result(seed=1)
    monkeypatch.setattr(job, "TASK_SECONDS", 0)
    assert result(Engine(ErraticPool(0))) == serial
    monkeypatch.setattr(SynergyJob, "memo", lambda job, scorer: Memo(0))
    assert result(Engine(ErraticPool(1))) == serial


def test_a_stop_at_any_stage_resumes_to_the_same_result(tmp_path, monkeypatch):
    serial, stages = outcome(run(DATASET, **SMALL)), set()
    monkeypatch.setattr(job, "TASK_SECONDS", 0)
    monkeypatch.setattr(schedulers, "BATCH_SECONDS", 1e-9)
    monkeypatch.setattr(loop, "TICK_SECONDS", 0)
    checkpoint = Checkpoint(tmp_path / "checkpoint", {})
    for attempt in range(1000):
        try:
            result = run(DATASET, Engine(ErraticPool(attempt), StopsSoon(3), checkpoint), **SMALL)
            break
        except Stopped:
            saved = checkpoint.load()
            stages |= {name for name, array in saved.items() if np.isnan(array).any()}
    assert outcome(result) == serial
    assert {"0/errors", "errors/pairs"} <= stages


def test_the_memo_answers_repeated_subsets_for_every_number_of_neighbours(monkeypatch):
    """With no time in a task, each stops after one cross-validation."""
    tasks = []
    advance = SynergyJob._advance
    monkeypatch.setattr(job, "TASK_SECONDS", 0)
    monkeypatch.setattr(SynergyJob, "_advance", lambda *given: tasks.append(1) or advance(*given))
    run(DATASET, runs=2, generations=20, population=100)
    assert len(tasks) <= 2 * 21 + 2**6  # generations and distinct subsets, of 2,200 in all
