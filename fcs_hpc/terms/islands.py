"""An island is one whole stepwise search, which any worker can do. It depends on its task alone."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fcs_hpc._core.search import stream_key
from fcs_hpc.formula.parse import Template
from fcs_hpc.formula.values import by_kernel
from fcs_hpc.table.splits import unpacked_folds
from fcs_hpc.terms.columns import Columns
from fcs_hpc.terms.fitting import Family, Fit, Model, Rows
from fcs_hpc.terms.form import Term, line
from fcs_hpc.terms.given import UnfittableError, with_given
from fcs_hpc.terms.limits import Limits
from fcs_hpc.terms.outcome import Outcome
from fcs_hpc.terms.packing import packed
from fcs_hpc.terms.path import Path
from fcs_hpc.terms.priors import Prior
from fcs_hpc.terms.tuning import BRIEF, QUICK
from fcs_hpc.terms.votes import VotedPrior, Votes, ballot
from fcs_hpc.types import Arrays, Floats, Integers

BLOCKS = 8
"""A fold's held-out loss is summed in so many parts, for its standard error."""
WORST_LOSS, LARGEST_LOG = 1e100, 60.0
IGNORED = 1e-12
"""The share of its weight that a gross error keeps."""
SPARE_TERMS = 3
NODE_PRICES = (0.0, 0.1, 0.4)
"""Shares of what the average node explains. Restarts that are short of room take them in turn."""
GLIMPSE_SECONDS = 0.5


class Island(NamedTuple):
    family: Family
    gross: tuple[int, ...] = ()
    """The rows that are ignored."""
    fold: int | None = None
    """If it searches on one fold's training rows, and is scored on its others."""
    restart: int = 0
    """Any but the first begins on rows with random weights."""
    most_terms: int | None = None
    seconds: float = math.inf
    sure: tuple[Term, ...] = ()
    """A fold begins with these terms, which any fold would find. With `votes` they are to beat."""
    votes: Votes = ()
    """If it searches all rows once more, and prefers what the restarts have agreed on."""


@dataclass(frozen=True, eq=False)
class TermsJob:
    columns: Columns
    """Without their centres, which are shared."""
    limits: Limits
    fixed: tuple[Template, ...]
    starts: tuple[tuple[Template, ...], ...]
    key: int
    begun: Model | None = None
    """What a sample of these rows has given. Its one island only goes on from there."""
    glimpses: dict[Island, Outcome] = field(default_factory=dict)
    """What this process's first searches on all rows have found while they are under way."""

    def rows(self, shared: Arrays, island: Island, chosen: Integers | None = None) -> Rows:
        """The target is in the unit of `scaling`."""
        target, weights = shared["target"], _weights(shared, island)
        origin, unit = scaling(island, target)
        columns = replace(self.columns, centres=shared["centres"].copy())
        arrays = shared["table"], shared["bins"], (target - origin) / unit, weights
        return Rows(columns, *arrays, island.family, chosen, shared.get("clusters"))

    def base(self, rows: Rows) -> Fit:
        """The model of the kept columns and the fixed formulas."""
        kept = replace(rows.null, terms=tuple((line(j),) for j in range(self.limits.kept)))
        return with_given(rows, rows.fit(kept, rows.null) or rows.null, self.fixed)

    def worker(self, shared: Arrays, stop: Integers) -> Callable[[Island], Outcome]:
        return partial(self._search, shared, stop)

    def _search(self, shared: Arrays, stop: Integers, island: Island) -> Outcome:
        deadline = time.monotonic() + island.seconds

        def must_end() -> bool:
            return bool(stop[0]) or time.monotonic() > deadline

        limits = replace(self.limits, most_terms=island.most_terms or self.limits.most_terms)
        if island.fold is None:
            rows = self.rows(shared, island)
            if self.begun:
                return self._continued(rows, self.begun, must_end)
            if island.restart:
                return self._restarted(rows, island, must_end)
            path = (self._voted if island.votes else self._first)(rows, island, must_end)
            path.shorten()
            return Outcome.of(path)
        train, validation = unpacked_folds(shared["fold_rows"], shared["fold_starts"])[island.fold]
        rows, held_out = self.rows(shared, island, train), self.rows(shared, island, validation)
        blocks, weights = shared["blocks"][validation], _weights(shared, island)[validation]
        try:
            path = Path(rows, limits, base := self.base(rows), effort=QUICK, must_end=must_end)
        except UnfittableError:
            return Outcome()
        if island.sure and (sure := path.fitted(island.sure, base)):
            path.offer(sure)
        path.search()
        own = rows.table[:, : rows.count]
        held_out.table[:] = held_out.table.clip(own.min(axis=1)[:, None], own.max(axis=1)[:, None])
        fits = path.fits
        losses = (held_out.fitter.losses(held_out.predictors(fit))[: len(blocks)] for fit in fits)
        scale = float(weights.sum()) / float(held_out.weights.sum())
        by_block = np.array([np.bincount(blocks, one, BLOCKS) * scale for one in losses])
        return Outcome.of(
            path, np.nan_to_num(by_block, nan=WORST_LOSS).clip(max=WORST_LOSS).tolist()
        )

    def _first(self, rows: Rows, island: Island, must_end: Callable[[], bool]) -> Path:
        shown_at = time.monotonic()

        def after_step() -> bool:
            nonlocal shown_at
            if path.evaluations and time.monotonic() >= shown_at + GLIMPSE_SECONDS:
                self.glimpses[island], shown_at = Outcome.of(path), time.monotonic()
            return must_end()

        path = Path(rows, self.limits, base := self.base(rows), must_end=after_step)
        started = []
        for templates in self.starts:
            with suppress(UnfittableError):
                fit = with_given(rows, base, templates)
                if self.limits.allows(fit.terms):
                    started.append(fit)
        if not (started and must_end()):
            path.search()
        if self.limits.is_crowded and not rows.is_exact(path.best[path.leader]):
            roomy = self._roomy(path, base, must_end)
            if self.limits.allows((fit := roomy.best[roomy.leader]).terms):
                started.append(fit)
        if self.limits.is_taken_up(base.terms):
            started += self._sharing_terms(path, base, must_end)
        if refitted := self._with_new_constants(rows, path.best[path.leader]):
            started.append(refitted)
        for fit in started:
            path.offer(fit)
        for fit in started[:2]:
            path.climb(fit)
        return path

    def _continued(self, rows: Rows, model: Model, must_end: Callable[[], bool]) -> Outcome:
        path = Path(rows, self.limits, self.base(rows), effort=BRIEF, must_end=must_end)
        if fit := refitted(rows, model):
            path.offer(fit)
        del fit  # it has several numbers for each row
        path.search()
        if self.limits.formulas:  # fewer terms may do better once they are packed
            path.shorten()
        return Outcome.of(path)

    def _roomy(self, path: Path, base: Fit, must_end: Callable[[], bool], more: int = 0) -> Path:
        """The way to a short model may lead through longer ones than the limits allow."""
        most = self.limits.most_terms + SPARE_TERMS + more
        limits = replace(self.limits, formulas=None, room=None, most_terms=most)
        roomy = Path(path.rows, limits, base, must_end=must_end)
        roomy.search()
        path.evaluations += roomy.evaluations
        return roomy

    def _sharing_terms(self, path: Path, base: Fit, must_end: Callable[[], bool]) -> list[Fit]:
        """Find terms beside those of the required columns, and then join them into sums."""
        limits, required = self.limits, len(self.limits.lacking(base.terms))
        (roomy := self._roomy(path, base, must_end, required)).shorten()
        tight = replace(limits, formulas=limits.most_terms - limits.fixed)
        short = (fit for fit in roomy.fits if len(fit.terms) <= limits.sizes[-1] + required)
        fits = [packed(path.rows, tight, fit) for fit in short]
        return [fit for fit in reversed(fits) if fit and limits.allows(fit.terms)]

    def _with_new_constants(self, rows: Rows, fit: Fit) -> Fit | None:
        """Fit the fixed formulas afresh beside the found terms, which may have hidden their form.

        A found term that only shapes their columns is left out, since it patches a bad first fit.
        """
        kept, given = self.limits.kept, self.limits.given
        columns = {j for one in self.fixed if one.free for j in one.formula.columns}
        found = tuple(term for term in fit.terms[given:] if not _patches(term, columns))
        others = replace(fit, terms=(*fit.terms[:kept], *found))
        with suppress(UnfittableError):
            if columns and found and (base := rows.fit(others, fit)):
                new = with_given(rows, base, self.fixed)
                terms = (*new.terms[:kept], *new.terms[-len(self.fixed) :], *base.terms[kept:])
                return (
                    rows.fit(replace(new, terms=terms), new) if self.limits.allows(terms) else None
                )
        return None

    def _voted(self, rows: Rows, island: Island, must_end: Callable[[], bool]) -> Path:
        prior = VotedPrior(rows, self.limits, island.votes)
        path = Path(rows, self.limits, base := self.base(rows), prior=prior, must_end=must_end)
        path.search()
        if fit := path.fitted(island.sure, base):
            path.offer(fit := refitted(rows, fit, fit) or fit)
            path.climb(fit)
        return path

    def _restarted(self, rows: Rows, island: Island, must_end: Callable[[], bool]) -> Outcome:
        """Search on other weights, or at a price for each node, and go on from that result."""
        random = np.random.RandomState(stream_key(self.key, island.restart) % 2**32)
        path, per_node, other = (
            Path(rows, self.limits, self.base(rows), must_end=must_end),
            0.0,
            rows,
        )
        if self.limits.is_crowded:
            path.climb(path.best[path.leader], joins=False)
            explained = path.costs[min(path.costs)] - path.costs[path.leader]
            room = self.limits.room or self.limits.most_nodes * (self.limits.formulas or 1)
            per_node = NODE_PRICES[island.restart % len(NODE_PRICES)] * max(explained, 0) / room
        if not self.limits.is_crowded or island.restart >= len(NODE_PRICES):
            weights = rows.weights * np.square(random.rand(len(rows.weights)) + 0.1)
            other = rows.subset(np.arange(rows.count), weights)
        votes: Votes = ()
        with suppress(UnfittableError):
            prior = Prior(other, self.limits, per_node)
            first = Path(other, self.limits, self.base(other), prior=prior, must_end=must_end)
            first.search()
            path.evaluations += first.evaluations
            if fit := refitted(rows, first.best[first.leader]):
                votes = ballot(fit.terms)
                path.offer(fit)
                path.climb(fit)
        path.shorten()
        return Outcome.of(path)._replace(votes=votes)


def _patches(term: Term, columns: set[int]) -> bool:
    """Whether each factor is a shape of one of these columns, or of a sum that it leads."""
    return all(one.columns[0] in columns for one in term)


def _weights(shared: Arrays, island: Island) -> Floats:
    weights = shared["weights"].copy()
    weights[list(island.gross)] *= IGNORED
    return weights


def scaling(island: Island, target: Floats) -> tuple[float, float]:
    """Return the origin and the unit that bring a regression's target near 1."""
    if island.family.is_likelihood or island.family.is_fraction:
        return 0.0, 1.0
    usual = np.delete(target, island.gross)
    origin = 0.0 if island.family.has_log_link else float(np.sort(usual)[len(usual) // 2])
    return origin, float((np.abs(usual - origin) / len(usual)).sum()) or 1.0


def predictions(target: Floats, island: Island, fit: Fit) -> Floats:
    """Return a regression's prediction for each row as if it had been left out, in its own unit."""
    eta, (origin, unit) = fit.solution.left_out[0, : len(target)], scaling(island, target)
    return origin + unit * (
        by_kernel("exp", eta.clip(max=LARGEST_LOG)) if island.family.has_log_link else eta
    )


def refitted(rows: Rows, model: Model, near: Fit | None = None) -> Fit | None:
    """Fit a model of which no predictions are at hand, with the ridge that suits it."""
    fit = rows.fit(model, near or rows.null, moves_numbers=False)
    return fit and rows.fit(model, fit, exactly=True)
