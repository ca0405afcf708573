"""A run that cannot keep its workers busy names flags that do."""

import re

import pytest

from fcs_hpc.construction.advice import useful_workers
from fcs_hpc.construction.runner import Runner
from fcs_hpc.engine import Engine, Watcher
from fcs_hpc.pools.threads import ThreadPool
from fcs_hpc.settings import resolve_settings
from tests.construction.common import made_table, run


class Advised(Exception):
    pass


@pytest.fixture
def warnings(monkeypatch):
    """What a run says before any search."""

    def and_stop(advise):
        def advise_and_stop(*arguments):
            advise(*arguments)
            raise Advised

        return advise_and_stop

    for name in ("advise", "advise_on_terms"):
        monkeypatch.setattr(Runner, name, and_stop(getattr(Runner, name)))
    monkeypatch.delattr(Runner, "run")

    def of(workers, **given):
        watcher, said = Watcher(), []
        watcher.warn = said.append
        with pytest.raises(Advised):
            run(made_table(), Engine(ThreadPool(workers), watcher), **given)
        return said

    return of


@pytest.mark.parametrize("workers", [200, 1000])
@pytest.mark.parametrize(
    "given",
    [
        {},
        {"islands": 3},
        {"evaluations": 20_000, "features": 2},
        {"search": "anneal"},
        {"learner": "svm"},
        {"learner": "svm", "features": 5, "evaluations": 70_000},
        {"learner": "svm", "backend": "library"},
        {"preset": "paper"},
        {"preset": "paper", "learner": "svm"},
        {"preset": "paper", "learner": "svm", "islands": 25, "evaluations": 10**6},
        {"preset": "paper", "learner": "svm", "evaluations": 50},
    ],
    ids=str,
)
def test_following_the_advice_ends_it(warnings, workers, given):
    (said,) = warnings(workers, **given)
    flags = {name: int(value) for name, value in re.findall(r"--(\w+) (\d+)", said)}
    assert flags and not warnings(workers, **given | flags)


@pytest.mark.parametrize("given", [{}, {"learner": "svm"}, {"preset": "paper", "learner": "rf"}])
def test_the_defaults_suit_two_workers(warnings, given):
    assert not warnings(2, **given)


@pytest.mark.parametrize(
    "given", [{"search": "anneal", "migration_interval": 500}, {"preset": "paper", "islands": 8}]
)
def test_islands_that_would_not_migrate_are_pointed_out(warnings, given):
    (said,) = warnings(1, **given)
    assert "hardly migrate" in said


@pytest.mark.parametrize("learner", ["svm", "rf", "xgb"])
@pytest.mark.parametrize("features", [1, 2, 5])
def test_a_costly_kernel_has_work_for_eight_cores_at_its_defaults(learner, features):
    given = {"learner": learner, "features": features}
    settings = resolve_settings("regression", **given)
    assert useful_workers(settings, settings.learner_config("regression"), 500, 1e-3) == 8
