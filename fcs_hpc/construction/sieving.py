"""The samples of rows on which annealing tries an edit before it is cross-validated."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from fcs_hpc._core.domain import Domain
from fcs_hpc._core.evaluator import Evaluator, pack_table
from fcs_hpc._core.scoring import Scorer
from fcs_hpc._core.sieve import Sieve
from fcs_hpc.learners.validation import Validation
from fcs_hpc.search.annealing import Tameness
from fcs_hpc.types import Arrays, Integers

if TYPE_CHECKING:
    from fcs_hpc.construction.job import SearchJob

FEWEST_ROWS, ROWS_PER_PARAMETER = 64, 8
GROWTH, FIRST_GAIN, LEAST_GAIN = 4, 8, 2.4
"""From one sample to the next; at least from the first to all rows, and from any."""
MOST_SIEVES, MOST_CELLS = 8, 4_000_000
CACHED_SUBTREES = 32
CAUTION = 1.15
"""A sample keeps features so much further apart, lest all rows refuse what it has accepted."""
GOLDEN = (5**0.5 - 1) / 2


def sample_sizes(rows: int, parameters: int) -> list[int]:
    sizes: list[int] = []
    size = FEWEST_ROWS
    while size < ROWS_PER_PARAMETER * parameters:
        size *= 2
    while size * (LEAST_GAIN if sizes else FIRST_GAIN) <= rows:
        sizes.append(size)
        size *= GROWTH
    return sizes


def sieves_for(job: SearchJob, shared: Arrays) -> list[Sieve]:
    """Each has other rows. There are none if the table is too short to gain from them."""
    annealing, rows = job.plan.annealing, len(shared["target"])
    if annealing is None or annealing.sieve_nats is None:
        return []
    width = len(job.others) + annealing.features + 1
    sizes = sample_sizes(rows, width * max(1, len(job.labels) - 1))
    cells = sum(sizes) * len(shared["table"])
    sieves = []
    for k in range(min(MOST_SIEVES, 1 + MOST_CELLS // cells) if sizes else 0):
        sieve, first = None, int(k * GOLDEN * rows)
        for size in reversed(sizes):
            # The shared rows are in the order of their classes, so even steps stratify.
            chosen = np.sort((first + np.arange(size) * rows // size) % rows)
            scorer = _scorer(job, shared, chosen, first=size == sizes[0])
            sieve = Sieve(scorer, annealing.penalty, annealing.sieve_nats, sieve)
        assert sieve is not None
        sieves.append(sieve)
    return sieves


def _scorer(job: SearchJob, shared: Arrays, rows: Integers, first: bool) -> Scorer:
    """It gives the error of a fit to these rows, on the same rows."""
    config, table = job.config, pack_table(shared["table"].T, rows)
    evaluator = Evaluator(table, len(rows), CACHED_SUBTREES * table[0].nbytes, "none")
    others = np.reshape([evaluator.values(program) for program in job.others], (-1, len(rows)))
    response = job.response(shared)
    soft = None if job.soft_labels is None else job.soft_labels[rows]
    every = np.arange(len(rows))
    validation = Validation(
        config, response.take(rows), [(every, every)], others.T, job.learner_seed, soft
    )
    validator = validation.native(
        None, job.companions, True, config.scaled_target(response.target)[rows]
    )
    domain = Domain(shared["ranges"].copy()) if job.screening.proves_domain else None
    return Scorer(
        evaluator,
        others,
        False,
        config.scaling,
        validator,
        max_correlation=1 if first else 1 - CAUTION * (1 - job.screening.max_correlation),
        companions=job.companions,
        domain=domain,
        tameness=Tameness(),
        audit=job.audit(shared, rows),
    )
