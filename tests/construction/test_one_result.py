"""Where and in what order scores are computed never changes a result."""

from contextlib import suppress

import numpy as np
import pytest

from fcs_hpc._core.memo import Memo
from fcs_hpc._core.paths import PATHS
from fcs_hpc.construction import identity
from fcs_hpc.construction.job import SearchJob
from fcs_hpc.construction.runner import Runner
from fcs_hpc.engine import Engine, Stopped, Watcher, loop
from fcs_hpc.pools.base import Done
from fcs_hpc.pools.threads import ThreadPool
from fcs_hpc.search.islands import IslandTask
from fcs_hpc.settings import CHOICES, resolve_settings
from fcs_hpc.store.checkpoint import Checkpoint
from tests.construction.common import made_table, outcome, run

SMALL = {"population": 12, "height": 3, "evaluations": 1403, "migration_interval": 1}


class ErraticPool:
    """Answers in random order and in random numbers, and cuts islands' tasks short at random."""

    stop_signal = 0

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.workers = int(self.rng.integers(2, 6))
        self.tasks = []

    @property
    def has_room(self):
        return len(self.tasks) < self.rng.integers(1, 12)

    def share(self, arrays):
        self.shared = arrays
        return arrays

    def start(self, job):
        self.work = [job.worker(self.shared, np.zeros(1, np.int32)) for _ in range(2)]

    def submit(self, task):
        cut = isinstance(task, IslandTask) and self.rng.random() < 0.8
        self.tasks.append(task._replace(most_seconds=self.rng.uniform(0, 5e-5)) if cut else task)

    def collect(self, timeout):
        count = self.rng.integers(len(self.tasks) + 1)
        chosen = [self.tasks.pop(self.rng.integers(len(self.tasks))) for _ in range(count)]
        return [Done(t, self.work[self.rng.integers(2)](t), self.rng.random() / 99) for t in chosen]

    def cancel(self):
        self.tasks = []


class StopsSoon(Watcher):
    def __init__(self, ticks):
        self.ticks = ticks

    def progress(self, done, total, status):
        self.ticks -= 1

    def stop_signal(self):
        return 15 * (self.ticks < 0)


def choose_grain(monkeypatch, by_island, memo):
    monkeypatch.setattr(Runner, "by_island", lambda *_: by_island)
    monkeypatch.setattr(SearchJob, "memo", lambda job: Memo(memo))


@pytest.mark.parametrize("search", [name for name in CHOICES["search"] if name != "terms"])
@pytest.mark.parametrize(("islands", "topology"), [(1, "ring"), (3, "ring"), (4, "full")])
def test_any_order_grain_memo_and_resume_give_the_serial_result(
    search, islands, topology, monkeypatch, tmp_path
):
    dataset = made_table("classification")  # F1 ties often
    given = SMALL | {"search": search, "islands": islands, "topology": topology, "learner": "nb"}
    if search == "exhaustive":
        given, count = given | {"height": 2, "functions": "mul,log"}, 4 + 18 + 18 * 19 // 2
    serial = outcome(run(dataset, **given))
    assert serial[0]["evaluations"] == 2 * (count if search == "exhaustive" else 1403)
    for seed, (by_island, memo) in enumerate([(True, 0), (False, 0), (False, 64), (False, 9999)]):
        choose_grain(monkeypatch, by_island, memo)
        assert outcome(run(dataset, Engine(ErraticPool(seed)), **given)) == serial

    monkeypatch.setattr(loop, "TICK_SECONDS", 0)
    rng, wanted = np.random.default_rng(0), identity("", resolve_settings(dataset.task, **given))
    for stops in range(1000):
        choose_grain(monkeypatch, stops % 3 == 1, 64 * (stops % 2))
        watcher = StopsSoon(rng.integers(1, 12 + 8 * stops))
        engine = Engine(ErraticPool(stops), watcher, Checkpoint(tmp_path / "state", wanted))
        try:
            resumed = outcome(run(dataset, engine, **given))
            break
        except Stopped:
            continue
    assert resumed == serial and stops > 0


@pytest.mark.parametrize(
    ("task", "given"),
    [("regression", {}), ("regression", {"features": 2}), ("classification", {"max_terms": 3})],
    ids=str,
)
def test_the_terms_are_the_same_on_threads_and_after_resumes(task, given, monkeypatch, tmp_path):
    dataset, given = made_table(task), given | {"islands": 3}
    serial = outcome(run(dataset, **given))
    assert outcome(run(dataset, Engine(ThreadPool(3)), **given)) == serial
    monkeypatch.setattr(loop, "TICK_SECONDS", 0)
    checkpoint = Checkpoint(tmp_path / "state", {})
    for stops in range(1000):
        with suppress(Stopped):
            engine = Engine(ErraticPool(stops), StopsSoon(3 + stops), checkpoint)
            resumed = run(dataset, engine, **given)
            break
    assert outcome(resumed) == serial and stops > 0


@pytest.mark.parametrize("backend", ["native", "library"])
def test_a_costly_learner_on_threads_gives_the_serial_result(backend):
    given = {"learner": "svm", "backend": backend, "population": 8, "evaluations": 60}
    serial = outcome(run(made_table(), preset="paper", **given))
    for pool in (ThreadPool(3), ErraticPool(0)):
        assert outcome(run(made_table(), Engine(pool), preset="paper", **given)) == serial


@pytest.mark.parametrize("task", ["regression", "classification"])
@pytest.mark.parametrize("given", [{"preset": "paper"}, {}, {"search": "anneal"}], ids=str)
def test_every_vector_path_gives_the_same_run(task, given, monkeypatch):
    outcomes = []
    for path in PATHS:
        monkeypatch.setenv("FCS_HPC_SIMD", path)
        outcomes.append(outcome(run(made_table(task), evaluations=5000, **given)))
    assert all(other == outcomes[0] for other in outcomes)
    assert outcome(run(made_table(task), evaluations=5000, seed=1, **given)) != outcomes[0]
