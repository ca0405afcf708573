"""A floating stepwise search (Pudil et al. 1994) that keeps the best model of every size."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from fcs_hpc.terms.cost import Prior, cost, fragility, occam
from fcs_hpc.terms.fitting import Fit, Model, Rows
from fcs_hpc.terms.form import Term, compiled, outline, programs
from fcs_hpc.terms.moves import Move, Proposer
from fcs_hpc.terms.priors import TUNED

LEAST_GAIN = 0.1
MOST_PRICED = 32


class Trial(NamedTuple):
    """A model that is worth fitting, with the cost that it is thought to have."""

    cost: float
    terms: tuple[Term, ...]


class Path:
    def __init__(self, rows: Rows, most_terms: int, most_nodes: int = 15) -> None:
        self.rows, self.prior, self.most_terms, self.most_nodes = rows, Prior(rows.columns), most_terms, most_nodes
        self.best: dict[int, Fit] = {0: rows.null}
        self.costs: dict[int, float] = {}
        self.fixed = 0
        self.tried: set[frozenset] = set()
        self.evaluations = self.fits = self.steps = 0
        self._price_numbers(rows.null)

    def _price_numbers(self, fit: Fit) -> None:
        self.occam = occam(self.rows, fit)
        self.costs = {k: self.cost(one) for k, one in self.best.items()}

    def cost(self, fit: Fit) -> float:
        return cost(self.rows, self.prior, fit, self.occam)

    @property
    def leader(self) -> int:
        return min(self.costs, key=self.costs.__getitem__)

    def search(self) -> None:
        """Main effects come first, so that an interaction has to improve on them."""
        self.joins = False
        if TUNED["staged"]:
            self._climb(self.rows.null, False)
        self.joins = True
        swept = None
        while swept is None or self.costs[self.leader] < self.cost(swept) - 1:
            swept = self.best[self.leader]
            self._climb(swept, True)
        self._shorten()

    def _climb(self, fit: Fit | None, thorough: bool) -> None:
        """Go on from a model while each step finds the best yet of some size near the leader's."""
        before: set[bytes] = set()
        while fit and abs(len(fit.terms) - self.leader) <= TUNED["patience"]:
            fit = self._settled(fit)
            fresh = [j for j, term in enumerate(fit.terms) if outline(term) not in before]
            before = set(map(outline, fit.terms))
            fit, thorough = self._step(fit, fresh, thorough), False

    def _settled(self, fit: Fit) -> Fit:
        """Fit it again, with the shrinkage and the price of a number that suit it."""
        self.fits += 1
        new = self.rows.fit(self.rows.reshrunk(fit), fit) or self.rows.fit(self.rows.null, self.rows.null)
        self.best[len(new.terms)] = new
        if len(new.terms) == self.leader:
            self._price_numbers(new)
        self.costs[len(new.terms)] = self.cost(new)
        return new

    def _step(self, fit: Fit, fresh: Sequence[int], thorough: bool) -> Fit | None:
        self.steps += 1
        proposer = Proposer(self.rows, fit, self.fixed)
        moves = [Move(()), *proposer.main_effects(), *proposer.reshapings(fresh)]
        if self.joins:
            moves += [*proposer.interactions(), *proposer.sums(fresh), *proposer.mergers()]
        if thorough:
            moves += proposer.pairs()
        moves = [*filter(None, map(proposer.reconciled, dict.fromkeys(moves)))]
        return self._best_of(self._trials(fit, moves), fit, TUNED["trials"] * (1 + thorough))

    def _best_of(self, trials: Iterable[Trial], near: Fit, most: int) -> Fit | None:
        """Fit the most promising. Return the cheapest one that is the best yet of its size."""
        winner, least = None, np.inf
        for trial in trials:
            if not most or trial.cost > least + 1:
                break
            key = frozenset(outline(term) if term in near.terms else term for term in trial.terms)
            if key in self.tried or len(set(map(outline, trial.terms))) < len(trial.terms) or not self._allows(trial.terms):
                continue
            self.tried.add(key)
            most -= 1
            if (fit := self._fitted(trial.terms, near)) is None:
                continue
            size, own = len(fit.terms), self.cost(fit)
            if own < self.costs.get(size, np.inf) - LEAST_GAIN:
                self.best[size], self.costs[size] = fit, own
                if own < least:
                    winner, least = fit, own
        return winner

    def _allows(self, terms: Sequence[Term]) -> bool:
        columns = self.rows.columns
        tables = [j for term in terms for j in compiled(term).columns if j >= columns.inputs]
        if len(tables) > len(set(tables)):
            return False
        return len(terms) <= self.most_terms and all(compiled(t).size <= self.most_nodes for t in terms)

    def _fitted(self, terms: tuple[Term, ...], near: Fit) -> Fit | None:
        rows, inputs = self.rows, self.rows.columns.inputs
        model, has_new_table = Model(terms, near.levels, near.table_ridges.copy()), False
        self.fits += 1
        for term in set(terms) - set(near.terms):
            if term and term[-1].shape == "table" and not near.solution.table_freedoms[term[-1].columns[0] - inputs]:
                rest = rows.values([term[:-1]])[0]
                model.table_ridges[term[-1].columns[0] - inputs] = 3 * (rest * rest * near.solution.curvature[0]).mean()
                has_new_table = True
        fit = rows.fit(model, near)
        return rows.fit(rows.reshrunk(fit), fit) if fit and has_new_table else fit

    def _trials(self, fit: Fit, moves: list[Move]) -> list[Trial]:
        rows, prior, terms = self.rows, self.prior, fit.terms
        groups = [move.probes or move.added if move.gain is None else () for move in moves]
        self.evaluations += len(moves)
        sizes = np.array([*map(len, groups)], np.int32)
        gains, doubts = rows.fitter.gains(programs(chain(*groups)), sizes, rows.ridge(fit))
        loss, unit = fit.solution.loss, rows.dispersion(fit)
        inflations = np.maximum(doubts[:, 1] / np.maximum(unit * doubts[:, 2], 1e-300), 1)
        if rows.family.classes:
            with np.errstate(invalid="ignore"):
                gains -= np.nan_to_num(gains[:, :1] * (1 - 1 / np.sqrt(inflations))[:, None], neginf=0)
            inflations[:] = 1
        if rows.family.outputs > 1:
            gains *= 0.6
        per_number = self.occam + max(1, 0.5 * (rows.family.outputs - 1))

        def rough(own: Iterable[Term]) -> float:
            return sum([p.nats + per_number * p.numbers + p.links for p in map(prior.of_term, own)])

        saved = [0.0, *(rough([term]) for term in terms)]
        nets = gains / unit + saved
        nets[:, 1 : 1 + self.fixed] = -np.inf
        swaps = (1 + nets[:, 1:].argmax(axis=1)).tolist() if terms else [0] * len(moves)
        options = []
        for k, (move, swap, own) in enumerate(zip(moves, swaps, gains.tolist(), strict=True)):
            if move.gain is not None:
                choices = [(move.gain, move.dropped)]
            elif move.dropped:
                choices = [(own[move.dropped[-1] + 1 if len(move.dropped) > bool(move.probes) else 0], move.dropped)]
            else:
                choices = [(own[0], ())] * bool(move.added) + [(own[swap], (swap - 1,))] * (swap > self.fixed)
            price = rough(move.added)
            for gain, dropped in choices:
                if len(terms) + len(move.added) - len(dropped) <= self.most_terms and gain > -np.inf:
                    net = gain / unit - price + sum([saved[j + 1] for j in dropped])
                    options.append((-net, k, gain, dropped))
        base = self.cost(fit) - prior.of_terms(terms, per_number) - rows.nats(loss)
        trials = []
        for _, k, gain, dropped in sorted(options)[:MOST_PRICED]:
            added = moves[k].added
            new = (*(term for j, term in enumerate(terms) if j not in dropped), *added)
            guess = base + rows.nats(max(loss - gain, 1e-12 * loss)) + prior.of_terms(new, per_number)
            if added and not dropped:
                guess += fragility(rows, prior.of_term(added[-1]).nats, inflations[k], doubts[k, 0])
            if guess < self.costs.get(len(new), np.inf) + 1:
                trials.append(Trial(guess, new))
        return sorted(trials, key=lambda trial: trial.cost)

    def _shorten(self) -> None:
        """Drop one term after another from the leader, for the smaller sizes."""
        return
