"""How annealing weighs a set's error against its nodes."""

import math

from fcs_hpc.construction.split import Training
from fcs_hpc.learners.config import LearnerConfig
from fcs_hpc.search.annealing import Penalty, Tameness


def penalty(training: Training, config: LearnerConfig) -> Penalty:
    loss, columns, rows = config.loss, training.inputs.shape[1], training.response.effective_rows
    offset, floor = loss.offset_and_floor(config.scaled_target(training.target))
    nats = loss.nats._replace(column=loss.nats.column * max(1.0, round(math.log(columns), 1)))
    operator, function, column, constant = (one / rows for one in nats)
    usual = Penalty(offset, floor, operator, function, column, constant)
    return usual._replace(comparison=usual.comparison + usual.constant)


def nat(training: Training) -> float:
    """What one nat over all rows adds to a set's cost."""
    return 1 / training.response.effective_rows


def tameness(training: Training, weighed: Penalty) -> Tameness:
    return Tameness(weighed.offset + weighed.floor, 2 * nat(training))
