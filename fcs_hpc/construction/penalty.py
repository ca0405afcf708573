"""How annealing weighs a set's error against its nodes."""

import math

from fcs_hpc.construction.denoising import Denoised
from fcs_hpc.construction.split import Training
from fcs_hpc.learners.config import LearnerConfig
from fcs_hpc.search.annealing import Penalty, Tameness


def penalty(training: Training, config: LearnerConfig, denoised: Denoised | None) -> Penalty:
    loss, columns = config.loss, training.inputs.shape[1]
    rows = training.response.effective_rows
    target, kept = (denoised.target, denoised.kept) if denoised else (training.target, 1.0)
    offset, floor = loss.offset_and_floor(config.scaled_target(target))
    if denoised:  # with less noise to fit, a node needs to gain less
        offset += denoised.removed / loss.unit(target, config.scaling)
    nats = loss.nats
    nats = nats._replace(column=nats.column * max(1.0, round(math.log(columns), 1)))
    operator, function, column, constant = (kept * one / rows for one in nats)
    usual = Penalty(offset, floor, operator, function, column, constant)
    return usual._replace(comparison=usual.comparison + usual.constant)


def nat(training: Training, denoised: Denoised | None) -> float:
    """What one nat over all rows adds to a set's cost."""
    return (denoised.kept if denoised else 1) / training.response.effective_rows


def tameness(training: Training, weighed: Penalty, denoised: Denoised | None) -> Tameness:
    return Tameness(weighed.offset + weighed.floor, 2 * nat(training, denoised))
