"""Ranks moves by the score test and the prices, so that only the best few have to be fitted."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from fcs_hpc.terms.fitting import Fit, Rows
from fcs_hpc.terms.form import Term, programs
from fcs_hpc.terms.limits import Limits
from fcs_hpc.terms.moves import Move
from fcs_hpc.terms.priors import Prior
from fcs_hpc.types import Floats

SHARE_OF_A_CLASS = 0.6
"""As in kernels/terms/leverage.h."""
LEAST_REMAINDER = 1e-12


class Trial(NamedTuple):
    """A model that may be worth fitting."""

    rise: float
    """By how much it is thought to cost more than the present one."""
    terms: tuple[Term, ...]


def ranked(
    rows: Rows,
    prior: Prior,
    limits: Limits,
    fit: Fit,
    moves: Sequence[Move],
    per_number: float,
    most: int,
) -> list[Trial]:
    """The model has to be the last that the rows' fitter has fitted."""
    gains, inflations, kurtoses = _score_tests(rows, fit, moves)
    terms, loss, dispersion = fit.terms, fit.solution.loss, rows.dispersion(fit)
    per_number += max(1, (rows.family.outputs - 1) / 2)  # what leaving rows out will charge

    def roughly(term: Term) -> float:
        price = prior.of_term(term)
        return prior.alone(price, per_number) + price.links

    saved, room = [*map(roughly, terms)], limits.sizes.stop - len(terms)
    least = 1 if len(terms) < limits.sizes.start else -1 - len(terms)  # too few have to grow
    swaps = np.full(len(moves), -1)
    if len(terms) > limits.given:
        nets = gains[:, 1 + limits.given :] / dispersion + saved[limits.given :]
        for j in range(limits.given, len(terms)):
            # The only term of a required column can give way only to another with that column.
            if limits.lacking(others := (*terms[:j], *terms[j + 1 :])):
                stays = [bool(limits.lacking((*others, *move.added))) for move in moves]
                nets[stays, j - limits.given] = -math.inf
        swaps = limits.given + nets.argmax(axis=1)
    options = []
    for k, (move, swap, own) in enumerate(zip(moves, swaps.tolist(), gains.tolist(), strict=True)):
        price = sum(map(roughly, move.added))
        for gain, dropped in _uses(move, swap, own):
            if gain > -math.inf and least <= len(move.added) - len(dropped) < room:
                net = price - gain / dispersion - sum(map(saved.__getitem__, dropped))
                options.append((net, k, gain, dropped))
    before, trials = prior.of_terms(terms, per_number) + rows.nats(loss), []
    for _, k, gain, dropped in sorted(options):
        added = moves[k].added
        new = (*(term for j, term in enumerate(terms) if j not in dropped), *added)
        if not limits.allows(new):
            continue
        cost = rows.nats(max(loss - gain, LEAST_REMAINDER * loss)) + prior.of_terms(new, per_number)
        if added and not dropped:
            cost += prior.fragility(added[-1], inflations[k], kurtoses[k])
        trials.append(Trial(cost - before, new))
        if len(trials) == most:
            break
    return sorted(trials, key=lambda trial: trial.rise)


def _uses(move: Move, swap: int, gains: list[float]) -> Iterator[tuple[float, tuple[int, ...]]]:
    """Each way to make a move, with its gain and the terms that it drops."""
    if move.gain is not None:
        yield move.gain, move.dropped
    elif move.dropped:  # probes stand beside the first term that it drops
        tested = move.dropped[bool(move.probes) :]
        yield gains[tested[-1] + 1 if tested else 0], move.dropped
    else:
        if move.added:
            yield gains[0], ()
        if swap >= 0:
            yield gains[swap + 1], (swap,)


def _score_tests(rows: Rows, fit: Fit, moves: Sequence[Move]) -> tuple[Floats, Floats, Floats]:
    """Return the gains of `Fitter.gains`, and what `Prior.fragility` needs of each move."""
    groups = [move.probes or move.added if move.gain is None else () for move in moves]
    sizes = np.array([*map(len, groups)], np.int32)
    gains, sums = rows.fitter.gains(programs(chain(*groups)), sizes, rows.ridge(fit))
    kurtoses, observed, expected = sums.T
    inflations = np.maximum(observed / np.maximum(rows.dispersion(fit) * expected, 1e-300), 1)
    if rows.family.is_likelihood:
        # A parabola promises far too much for a few rows that the model is sure of, and has wrong.
        gains -= (np.maximum(gains[:, 0], 0) * (1 - 1 / np.sqrt(inflations)))[:, None]
        inflations[:] = 1
    return gains * (SHARE_OF_A_CLASS if rows.family.outputs > 1 else 1), inflations, kurtoses
