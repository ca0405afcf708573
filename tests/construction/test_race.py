"""Racing drops clear losers, and a seed keeps one result."""

import json
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from fcs_hpc import FormulaRegressor
from fcs_hpc._core import loop
from fcs_hpc._core.memo import Memo
from fcs_hpc.construction.job import arrays_to_share
from fcs_hpc.construction.problem import Problem
from fcs_hpc.construction.race import Race, heats
from fcs_hpc.construction.split import Split
from fcs_hpc.engine import Engine, Stopped
from fcs_hpc.engine import loop as engine_loop
from fcs_hpc.engine.schedulers import Batch
from fcs_hpc.errors import InputError
from fcs_hpc.formula import Formula
from fcs_hpc.grid.methods import METHODS
from fcs_hpc.grid.setup import Data
from fcs_hpc.grid.sources import Source
from fcs_hpc.learners.validation import Validation
from fcs_hpc.pools.threads import ThreadPool
from fcs_hpc.reading import TableOptions
from fcs_hpc.settings import resolve_settings
from fcs_hpc.store.checkpoint import Checkpoint
from fcs_hpc.table.meanings import Reading
from tests.construction.common import made_table, outcome, run
from tests.construction.test_one_result import ErraticPool, StopsSoon, choose_grain

SMALL = {"population": 8, "height": 3, "evaluations": 150, "migration_interval": 1}
CASES = {
    "gomea": ("classification", 60, {"search": "gomea-rt", "learner": "rf", "islands": 2}),
    "sgp": ("regression", 90, {"search": "sgp", "learner": "xgb", "islands": 2}),
    "random": ("regression", 640, {"search": "random", "learner": "svm"}),
    "anneal": ("regression", 60, {"preset": "default", "learner": "rf", "population": 3}),
}


def raced(name):
    task, rows, given = CASES[name]
    return made_table(task, rows), SMALL | {"preset": "paper", "race": True} | given


def job_for(dataset, **given):
    settings = resolve_settings(dataset.task, **given)
    config, training = settings.learner_config(dataset.task), Split.of(dataset, settings).training()
    job = Problem(training, settings, config, ()).job(1, [])
    return job, arrays_to_share(training, config)


@pytest.fixture
def races(monkeypatch):
    """Each race's entry, its answer, and the candidate's and the rival's full errors."""
    seen, real = [], Race.run

    def recording(race, candidate, rival, rival_error, bar):
        answer = real(race, candidate, rival, rival_error, bar)
        seen.append((rival_error, bar, answer, *race._final([candidate, rival])))
        return answer

    monkeypatch.setattr(Race, "run", recording)
    return seen


@pytest.mark.parametrize("name", CASES)
def test_any_order_grain_memo_and_resume_give_the_serial_result(name, monkeypatch, tmp_path):
    dataset, given = raced(name)
    serial = outcome(run(dataset, **given))
    assert outcome(run(dataset, Engine(ThreadPool(3)), **given)) == serial
    for seed, (by_island, memo) in enumerate([(True, 0), (False, 8), (False, 9999)]):
        choose_grain(monkeypatch, by_island, memo)
        assert outcome(run(dataset, Engine(ErraticPool(seed)), **given)) == serial
    monkeypatch.setattr(engine_loop, "TICK_SECONDS", 0)
    checkpoint = Checkpoint(tmp_path / "state", {})
    for stops in range(1000):
        choose_grain(monkeypatch, stops % 2, 64)
        with suppress(Stopped):
            engine = Engine(ErraticPool(stops), StopsSoon(20 + 20 * stops), checkpoint)
            resumed = run(dataset, engine, **given)
            break
    assert outcome(resumed) == serial and stops > 0


@pytest.mark.parametrize("name", CASES)
def test_losers_are_dropped_and_whatever_beats_its_bar_has_its_full_error(name, races):
    dataset, given = raced(name)
    # A chain keeps its error while its set turns round, and a forest minds the columns' order.
    run(dataset, **given, features=1 if name == "anneal" else 2)
    rival_error, bar, answer, full, rival_full = np.transpose(races)
    dropped = answer != full
    assert rival_error == pytest.approx(rival_full, rel=1e-9)
    assert (answer[dropped] > bar[dropped]).all()
    assert dropped.mean() > 0.3 and np.mean(full[dropped] > bar[dropped]) > 0.9


@pytest.mark.parametrize("backend", ["native", "library"])
def test_a_dropped_candidate_gets_its_full_error_under_a_higher_bar(backend):
    given = {"preset": "paper", "learner": "rf", "backend": backend}
    given |= {"folds": 2, "learner_options": {"n_estimators": 25}}
    job, shared = job_for(made_table(), race=True, **given)
    work, fresh = (job.worker(shared, np.zeros(1, np.int32)) for _ in range(2))
    noise, law = (Formula(f).program().tobytes() for f in [(3,), ("div", "mul", 0, 1, 2)])
    full, best = fresh(Batch([noise, law]))
    strict, lax = (noise, law, best, best), (noise, law, best, 100 * full)
    estimate, exact, again = work(Batch([strict, lax, strict]))
    assert exact == full and again == estimate != full and estimate > best


def test_a_heat_is_the_learner_with_fewer_trees_or_rows():
    def heats_of(learner, rows, **options):
        dataset = made_table(rows=rows)
        settings = resolve_settings("regression", learner=learner, learner_options=options)
        training = Split.of(dataset, settings).training()
        config = settings.learner_config("regression")
        whole = Validation(config, training.response, training.folds, training.inputs, 0)
        return [rough for rough, _ in heats(whole)]

    assert [one.config.options["n_estimators"] for one in heats_of("rf", 90)] == [5, 20]
    (one,) = heats_of("xgb", 90, n_estimators=50, learning_rate=0.9)
    assert (one.config.options["n_estimators"], one.config.options["learning_rate"]) == (6, 1)
    (((train, valid),),) = (one.folds for one in heats_of("svm", 1000))
    assert (len(train), len(valid)) == (160, 640) and not set(train) & set(valid)
    assert heats_of("svm", 90) == heats_of("rf", 90, n_estimators=10) == []


def test_a_state_with_a_malformed_leader_is_refused():
    dataset, given = raced("gomea")
    plan = job_for(dataset, **given)[0].plan
    search = plan.make(0)
    loop.ask(search, None, Memo(0), 60)
    assert "leader" not in replace(plan, race=False).make(0).state()
    with pytest.raises(ValueError, match="leader"):
        plan.make(0, search.state() | {"leader": Formula(("add", 0, 1)).program()[:2]})


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"learner": "rf"}, True),
        ({"learner": "xgb", "search": "gomea-rt"}, True),
        ({"learner": "svm", "race": False}, False),
        ({"learner": "rf", "preset": "paper"}, False),
        ({"learner": "rf", "preset": "paper", "race": True}, True),
        ({"preset": "paper", "race": True}, False),
        ({}, False),
    ],
    ids=str,
)
def test_costly_learners_race_by_default_except_under_paper(given, expected):
    assert resolve_settings("regression", **given).race is expected


def test_race_is_true_or_false():
    with pytest.raises(InputError, match="true or false"):
        resolve_settings("regression", race="yes")


def test_an_estimator_can_turn_it_off(races):
    rng = np.random.default_rng(0)
    columns = rng.uniform(1, 5, (60, 3))
    given = {"learner": "rf", "evaluations": 60}
    FormulaRegressor(race=False, **given).fit(columns, columns[:, 0] * columns[:, 1])
    assert not races
    FormulaRegressor(**given).fit(columns, columns[:, 0] * columns[:, 1])
    assert races


def test_a_study_keeps_raced_cells_apart_and_shares_the_rest():
    data = Data(Source("table", "", TableOptions()), Reading(), "digest", "regression", 90, 4, 4)

    def setup(**choice):
        return METHODS["construction"].setup({"preset": "paper"} | choice, data)

    exact, quick = setup(learner="rf"), setup(learner="rf", race=True)
    assert exact.key != quick.key and exact.baseline.key == quick.baseline.key
    assert (exact.columns["variant"], quick.columns["variant"]) == ("", "race=true")
    assert json.loads(quick.row["settings"][0])["race"] is True
    assert setup(learner="ols", race=True).key == setup(learner="ols").key
    assert setup(learner="rf", preset="default").columns["variant"] == ""
    assert setup(learner="rf", preset="default", race=False).columns["variant"] == "race=false"
