"""From eight islands on, a last search prefers the terms on which the restarts agree."""

import math
from contextlib import suppress

import numpy as np
import pytest

from fcs_hpc.engine import Engine, Stopped
from fcs_hpc.pools.threads import ThreadPool
from fcs_hpc.store.checkpoint import Checkpoint
from fcs_hpc.table import dataset_from_arrays
from fcs_hpc.terms.form import line, outline
from fcs_hpc.terms.islands import TermsJob
from fcs_hpc.terms.priors import Prior
from fcs_hpc.terms.votes import ANY, VotedPrior
from tests.construction.common import outcome, run
from tests.construction.test_one_result import StopsSoon
from tests.support import lockstep


@pytest.fixture
def noisy():
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 5, (80, 5))
    y = 3 * X[:, 0] + 0.3 * X[:, 1] + rng.normal(size=80)
    return dataset_from_arrays(X, y, task="regression", drop_gaps=False)


@pytest.fixture
def ballots(monkeypatch):
    """The rows, limits and votes of each last search."""
    seen, real = [], TermsJob._voted

    def recording(job, rows, island, must_end):
        seen.append((rows, job.limits, island.votes))
        return real(job, rows, island, must_end)

    monkeypatch.setattr(TermsJob, "_voted", recording)
    return seen


def test_a_term_that_all_find_gets_cheaper_and_one_that_none_finds_dearer(noisy, ballots):
    run(noisy, islands=7)
    assert not ballots
    run(noisy, islands=8)
    ((rows, limits, votes),) = ballots
    strong, idle, counts = (line(0),), (line(4),), dict(votes)
    assert counts[ANY] == counts[outline(strong).hex()] == 7 and outline(idle).hex() not in counts
    usual, voted = Prior(rows, limits), VotedPrior(rows, limits, votes)
    for term, odds in ((strong, 15), (idle, 1 / 15)):
        saved = usual.of_terms([term], 1) - voted.of_terms([term], 1)
        assert saved == pytest.approx(math.log(odds * 85 / 15))


def test_threads_and_a_stop_after_any_search_give_the_same_votes(noisy, ballots, tmp_path):
    serial = outcome(run(noisy, islands=8))
    assert outcome(run(noisy, Engine(ThreadPool(3)), islands=8)) == serial

    seen, checkpoint = set(), Checkpoint(tmp_path / "state", {})

    class StopsAtNews(StopsSoon):
        def progress(self, done, total, status):
            self.ticks -= (news := status.split(" searches")[0]) not in seen
            seen.add(news)

    with lockstep():
        for _ in range(1000):
            with suppress(Stopped):
                engine = Engine(watcher=StopsAtNews(0), checkpoint=checkpoint)
                resumed = run(noisy, engine, islands=8)
                break
    assert outcome(resumed) == serial and len(seen) > 8
    assert len(ballots) >= 3 and len({votes for *_, votes in ballots}) == 1
