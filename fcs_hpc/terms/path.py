"""A floating stepwise search (Pudil et al. 1994), which keeps the best model of every size."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from fcs_hpc.terms.collapsing import collapses, with_usual_powers
from fcs_hpc.terms.fitting import Fit, Model, Rows
from fcs_hpc.terms.form import Factor, Term, line, outline, product
from fcs_hpc.terms.limits import Limits
from fcs_hpc.terms.moves import Move, Proposer
from fcs_hpc.terms.priors import Prior
from fcs_hpc.terms.reshaping import Reshaper
from fcs_hpc.terms.steps import with_best_knots
from fcs_hpc.terms.trials import Trial, ranked
from fcs_hpc.terms.tuning import THOROUGH, TUNED, Effort

LEAST_GAIN, MARGIN = 0.1, 1.0
"""In nats: what counts as better, and by how much the score test may misjudge a move."""
MISJUDGED = 10.0
"""If a move costs so many nats more than was thought, what it dropped stays for that step."""
FIRST_TABLE_RIDGE = 3.0
"""In rows. Empirical Bayes goes on from there."""
LEAST_FREEDOM = 0.5
LEAST_NOVELTY = 1e-7
"""The share of its variance that a term has to keep beside the others."""


class Path:
    def __init__(
        self,
        rows: Rows,
        limits: Limits,
        base: Fit,
        *,
        effort: Effort = THOROUGH,
        prior: Prior | None = None,
        must_end: Callable[[], bool] = lambda: False,
    ) -> None:
        """`base` has the terms that are given. Once it `must_end`, it only makes a result."""
        self.rows, self.limits, self.prior = rows, limits, prior or Prior(rows, limits)
        self.evaluations, self._effort = 0, effort
        self._must_end, self._tried = must_end, set[frozenset[object]]()
        # At its most terms, a model can only get to a better one by way of a larger one.
        detour = effort.detour * (limits.formulas is None and limits.room is None)
        self._detour = replace(limits, most_terms=limits.most_terms + detour)
        base = self._with_required(base)
        self.best = {len(base.terms): base}
        self.per_number = self.prior.per_number(base)
        self.costs = {len(base.terms): self.cost(base)}

    @property
    def leader(self) -> int:
        """The size of the cheapest model that may be a result, or else the largest size."""
        whole = [size for size in self.costs if size in self.limits.sizes]
        return min(whole, key=self.costs.__getitem__) if whole else max(self.costs)

    @property
    def fits(self) -> list[Fit]:
        """The best model of each size that is not too large, the smallest first."""
        return [self.best[size] for size in sorted(self.best) if size < self.limits.sizes.stop]

    def cost(self, fit: Fit) -> float:
        return self.prior.cost(fit, self.per_number)

    def search(self) -> None:
        """Main effects come first, so that an interaction has to improve on them."""
        self.climb(self.best[self.leader], joins=False)
        self._collapse()
        self._price_joins()
        for _ in range(self._effort.sweeps):
            swept = self.best[self.leader]
            self.climb(swept)
            self._collapse()
            if self.costs[self.leader] > self.cost(swept) - MARGIN:
                break
        if self.leader == self.limits.sizes[-1] < self._detour.sizes[-1]:
            # On a detour, a further term can always outbid the right shape for one that it has.
            self.climb(self.best[self.leader], joins=False)

    def climb(self, start: Fit, *, joins: bool = True) -> None:
        """Go on from a model while each step finds the best yet of a size near the leader's."""
        fit: Fit | None = start
        before: set[bytes] = set()
        while fit and not (self._must_end() and self.leader >= self.limits.sizes.start):
            fit = self._settled(fit)
            searched = range(self.limits.given, len(fit.terms))
            fresh = [j for j in searched if outline(fit.terms[j]) not in before]
            is_first, before = not before, {*map(outline, fit.terms)}
            fit = self._step(fit, fresh, joins, is_first)
            if fit and abs(len(fit.terms) - self.leader) > self._effort.patience:
                break
        self._descend(range(max(self.best), self.limits.sizes.stop - 1, -1))

    def _price_joins(self) -> None:
        """If main effects fill the model, a product must not pay merely by saving a term."""
        most = self.limits.sizes[-1]
        if self.leader == most and self._detour.formulas is None and most - 2 in self.costs:
            marginal = (self.costs[most - 2] - self.costs[most]) / 2
            self.prior.per_join = TUNED.join_share * max(marginal, 0)
            self.costs = {size: self.cost(fit) for size, fit in self.best.items()}

    def _collapse(self) -> None:
        """Put single terms in place of several, for as long as that makes a new leader."""
        leader = None
        while leader is not (leader := self.best[self.leader]) and not self._must_end():
            for move in collapses(self.rows, leader, self.limits.given):
                kept = (term for j, term in enumerate(leader.terms) if j not in move.dropped)
                terms = (*kept, *move.added)
                key = frozenset([len(terms), *map(outline, leader.terms + move.added)])
                if key in self._tried or not all(map(self.limits.allows_term, move.added)):
                    continue
                self._tried.add(key)
                if self.limits.allows(terms) and (fit := self.fitted(terms, leader)):
                    self.offer(fit)
                    last = with_usual_powers(with_best_knots(self.rows, fit, len(terms) - 1))
                    if last != fit.terms[-1] and self.limits.allows_term(last):
                        self.offer(self.fitted((*fit.terms[:-1], last), fit) or fit)

    def shorten(self) -> None:
        """Drop one term after another from the leader, for the sake of the smaller sizes."""
        self._descend(range(self.leader, self.limits.sizes.start, -1))

    def _descend(self, sizes: range) -> None:
        for size in sizes:
            if size in self.best and not self._must_end():
                fit = self._settled(self.best[size])
                self._best_of(self._ranked(fit, [Move(())], self._detour), fit, 1)

    def offer(self, fit: Fit) -> bool:
        """Keep a model if it is the best yet of its size."""
        size, cost = len(fit.terms), self.cost(fit)
        if not (cost < self.costs.get(size, np.inf) - LEAST_GAIN and self._is_sound(fit)):
            return False
        self.best[size], self.costs[size] = fit, cost
        return True

    def _is_sound(self, fit: Fit) -> bool:
        """Whether each term varies, each table has kept some freedom, and the user's rules hold."""
        found, first = fit.solution, self.rows.columns.inputs
        last = (term[-1] for term in fit.terms[self.limits.given :])
        freedoms = [
            found.table_freedoms[one.columns[0] - first] for one in last if one.shape == "table"
        ]
        return (
            bool(found.scales[1 + self.limits.kept :].all())
            and min(freedoms, default=1) > LEAST_FREEDOM
            and not self.limits.lacking(fit.terms)
            and self.limits.keeps_directions(fit.terms, self.rows.slopes(fit))
        )

    def _price_numbers(self, leader: Fit) -> None:
        self.per_number = self.prior.per_number(leader)
        self.prior.follow(leader)
        self.costs = {size: self.cost(fit) for size, fit in self.best.items()}

    def _settled(self, fit: Fit) -> Fit:
        """Fit it again, with the shrinkage that suits it, so that the fitter holds it."""
        rows, size = self.rows, len(fit.terms)
        new = rows.fit(rows.reshrunk(fit), fit) or rows.fit(fit, fit, ridges=fit.ridges)
        assert new is not None
        if self.best.get(size) is fit and self._is_sound(new):
            self.best[size], self.costs[size] = new, self.cost(new)
            if size == self.leader:
                self._price_numbers(new)
        return new

    def _step(self, fit: Fit, fresh: Sequence[int], joins: bool, thorough: bool) -> Fit | None:
        proposer = Proposer(self.rows, fit, self.limits.given, self._effort)
        reshaper = Reshaper(proposer)
        moves = [Move(()), *proposer.main_effects(), *reshaper.reshapings(fresh)]
        if joins:
            moves += [*proposer.interactions(), *reshaper.sums(fresh)]
        if joins and len(fit.terms) >= self.limits.sizes.stop - 1:
            moves += reshaper.mergers()
        if joins and thorough:
            moves += proposer.pairs()
        new = filter(None, map(proposer.reconciled, dict.fromkeys(moves)))
        allowed = [move for move in new if all(map(self.limits.allows_term, move.added))]
        return self._best_of(
            self._ranked(fit, allowed, self._detour if joins else self.limits),
            fit,
            self._effort.trials * (1 + (joins and thorough)),
        )

    def _ranked(self, fit: Fit, moves: Sequence[Move], limits: Limits) -> list[Trial]:
        self.evaluations += len(moves)
        return ranked(
            self.rows, self.prior, limits, fit, moves, self.per_number, self._effort.priced
        )

    def _best_of(self, trials: Iterable[Trial], near: Fit, most: int) -> Fit | None:
        """Fit the most promising. Return the cheapest of those that are the best of their size."""
        winner, least, present = None, np.inf, self.cost(near)
        needed: set[Term] = set()
        for rise, terms in trials:
            if not most or present + rise > least + MARGIN:
                break
            if not needed.issubset(terms):
                continue
            key = frozenset(outline(term) if term in near.terms else term for term in terms)
            hopeless = present + rise > self.costs.get(len(terms), np.inf) + MARGIN
            if hopeless or key in self._tried or not self._is_new(terms, near):
                continue
            self._tried.add(key)
            if fit := self.fitted(terms, near):
                # Wald's test misses the worth of a term that nearly separates the classes.
                lost = set(near.terms).difference(terms)
                if lost and self.cost(fit) > present + max(rise, 0) + MISJUDGED:
                    needed |= lost
                else:  # a move that goes against a stated direction does not use up a trial
                    most -= self._is_sound(fit)
                if self.offer(fit) and self.costs[len(terms)] < least:
                    winner, least = fit, self.costs[len(terms)]
        return winner

    def _is_new(self, terms: Sequence[Term], near: Fit) -> bool:
        """Whether no term repeats others. Only a model that needs more terms is tempted to."""
        given, found = terms[: self.limits.given], terms[self.limits.given :]
        if len({*map(outline, found)} - {*map(outline, given)}) < len(found):
            return False
        if (
            not len(near.terms) < len(terms) <= self.limits.sizes.start
            or terms[-1][-1].shape == "table"
        ):
            return True
        own = terms if len(terms) < self.rows.count - 1 else terms[-1:]
        return self.rows.novelty(own, near.levels) > LEAST_NOVELTY

    def fitted(self, terms: tuple[Term, ...], near: Fit) -> Fit | None:
        """A table that is new to the model gets its shrinkage too."""
        rows, ridges = self.rows, near.table_ridges.copy()
        known = {one.columns: term for term in near.terms for one in term if one.shape == "table"}
        for term in terms:
            *rest, last = term
            if last.shape == "table" and outline(known.get(last.columns, ())) != outline(term):
                values = rows.values([tuple(rest)], near.levels)[0]
                with np.errstate(all="ignore"):
                    mass = (values * values * near.solution.curvature[0]).mean()
                ridges[last.columns[0] - rows.columns.inputs] = FIRST_TABLE_RIDGE * mass
        fit = rows.fit(Model(terms, near.levels, ridges), near)
        is_new = fit and (ridges != near.table_ridges).any()
        return rows.fit(rows.reshrunk(fit), fit) if fit and is_new else fit

    def _with_required(self, base: Fit) -> Fit:
        """Each required column gets a term, or all of them one product if there is no room."""
        limits, columns = self.limits, self.rows.columns
        if not (lacking := sorted(limits.lacking(base.terms))):
            return base
        assert limits.constraints is not None
        varies = [one.distinct > 1 for one in columns.spreads]
        own = np.where(varies, limits.constraints.required[: columns.inputs], -1)
        factors: list[Factor] = [line(int(np.argmax(own == number))) for number in lacking]
        for count in range(len(factors), 0, -1):
            terms = (*base.terms, *(product(*factors[k::count]) for k in range(count)))
            if limits.allows(terms):
                break
        return self.rows.fit(replace(base, terms=terms), base) or base
