"""Ranks the laws that searches of single groups have found, as forms for all groups."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fcs_hpc._core.terms import log
from fcs_hpc.errors import InputError
from fcs_hpc.formula import Formula
from fcs_hpc.formula.parse import Template
from fcs_hpc.formula.tree import subtree_ends
from fcs_hpc.formula.values import by_kernel
from fcs_hpc.laws.choice import LEAD, MOST_UNEXPLAINED
from fcs_hpc.laws.constants import on_scale_of_noise
from fcs_hpc.laws.law import COLUMN, TERM, Law
from fcs_hpc.laws.oddities import ODD_NATS, oddity
from fcs_hpc.laws.rows import Rows
from fcs_hpc.laws.sharing import CLOSELY, SIGNIFICANT, by_group, chance, lacks_fit, with_shared
from fcs_hpc.laws.writing import law_template
from fcs_hpc.terms.curves import Curve, Curves
from fcs_hpc.types import Integers
from fcs_hpc.wording import flag

SCREENED, REFINED, VARIED = 12, 6, 2
"""So many laws of a search are fitted to all groups; so many of all are refined, and varied."""
FEW_ROWS, MOST_TIMES = 700, 5
"""A shorter table gets some times as many, since it ranks them badly until they share."""
MARGIN, LEAST_GAIN = 30.0, 3.0
"""The nats by which a law may trail in its own search, and that one more constant has to gain."""
BEND_NATS, PART_NATS, RELATIVE_NATS = 2.0, 1.5, 2.0
"""The prices of a function or a power; of a column, a term or a round number; of relative noise."""
SHORT_GROUP, RARE_GAIN = 30, 1.5
"""In groups of fewer rows, an unusual form has to leave so many times less variance."""
QUICK_STARTS, STARTS, FEWEST_ROWS = 4, 40, 5


class Form(NamedTuple):
    """A law that is fitted to all groups. For relative noise, the curve is of its logarithm."""

    law: Law
    curves: Curves
    curve: Curve
    cost: float
    """In nats, of its wording and its residuals. Each fitted value takes back one row's gain."""

    @property
    def is_weak(self) -> bool:
        """Whether it gains little over a level for each group, which is no law."""
        curves, curve = self.curves, self.curve
        levels = curves.refit(Template(Formula((1.0,)), ((0,),)), [curves.target.mean()], (0,))
        if not levels or chance(curves, levels, curve) > SIGNIFICANT:
            return True
        own, plain = (one.squares / curves.covariance(one)[1] for one in (curve, levels))
        return own > MOST_UNEXPLAINED * plain

    def ties_with(self, best: "Form") -> bool:
        """It does also if only its wording speaks against it."""
        is_as_short = len(self.curve.information) <= len(best.curve.information)
        return self.cost < best.cost + LEAD or (is_as_short and self.law.error < best.law.error)


class Forms:
    def __init__(self, rows: Rows, groups: Integers) -> None:
        self._rows, self._groups, self._screened = rows, groups, list[Form]()
        self._plain = Curves(rows.inputs, rows.target, rows.weights**2, groups)
        self._times = min(1 + FEW_ROWS // len(groups), MOST_TIMES)
        self._is_short = len(groups) < SHORT_GROUP * self._plain.group_count

    def pooled(self, columns: Sequence[int]) -> Rows:
        """Return all rows for a search, with each group's target divided by its size."""
        sums = np.bincount(self._groups, np.abs(self._rows.target)) / np.bincount(self._groups)
        target = self._rows.target / np.where(sums, sums, 1)[self._groups]
        return replace(self._within_groups(columns), target=target)

    def alone(self, group: int, columns: Sequence[int]) -> Rows:
        return self._within_groups(columns).take(np.flatnonzero(self._groups == group))

    def _within_groups(self, columns: Sequence[int]) -> Rows:
        """A column that is constant in every group is left to the groups' own constants."""
        inputs, firsts = self._rows.inputs, np.unique(self._groups, return_index=True)[1]
        varies = (inputs != inputs[:, firsts[self._groups]]).any(axis=1)
        if not (is_used := varies & np.isin(np.arange(len(inputs)), columns)).any():
            raise InputError(f"No column varies within the groups of {flag('per')}.")
        return replace(self._rows, inputs=np.where(is_used[:, None], inputs, 1.0))

    def add(self, costs: Mapping[Law, float]) -> None:
        """Each outermost term gets a coefficient, since groups differ in scale most of all."""
        near = [law for law, cost in costs.items() if cost < min(costs.values()) + MARGIN]
        for found in near[: SCREENED * self._times]:
            law = found._replace(nats=oddity(self._rows, found))
            for i, node in enumerate(law.nodes):
                law = _toggled(law, i) if not (node.depth or node.free) else law
            self._screened += filter(None, [self._fitted(law, QUICK_STARTS)])
        self._screened = _distinct(self._screened, _outline)

    def misfits(self) -> list[int]:
        """Return the groups that a search can use, from that which the best form fits worst."""
        squares = self._rows.weights
        for _, curves, curve, _ in self._screened[:1]:
            squares = curves.weights * (curves.target - curve.fitted) ** 2
        order = np.argsort(-np.bincount(self._groups, squares), kind="stable").tolist()
        targets = ((group, self._rows.target[self._groups == group]) for group in order)
        return [group for group, own in targets if len(np.unique(own)) >= FEWEST_ROWS]

    def ranked(self) -> list[Form]:
        """Two with the same error are one form, rewritten."""
        count = REFINED * self._times
        best = self._screened[:count]
        if self._is_short:
            usual = [one for one in self._screened if one.law.is_usual]
            best = _distinct([*best[:REFINED], *usual[:count]], _outline)
        forms = (self._fitted(one.law, STARTS) or one for one in best)
        pairs = sorted(((self._shared(one), one) for one in forms), key=lambda pair: pair[0].cost)
        varied = (
            self._varied(*pair, frees=rank < VARIED * self._times)
            for rank, pair in enumerate(pairs)
        )
        return _distinct(varied, lambda form: f"{form.law.error:.5g}")

    def _varied(self, best: Form, apart: Form, frees: bool) -> Form:
        """A number that is round in one group may differ in others, and a scale may be idle.

        `apart` is the same form with no constant shared. Only if it `frees` are round ones tried.
        """
        for i, node in enumerate(best.law.nodes):
            is_idle = node.free and not node.depth and abs(node.value) == 1
            is_tried = is_idle if node.free else frees
            if is_tried and (new := self._fitted(_toggled(best.law, i))):
                gain = len(self._rows.target) / 2 * log(apart.law.error / new.law.error)
                if (is_idle or gain > LEAST_GAIN) and (trial := self._shared(new)).cost < best.cost:
                    best, apart = trial, new
        return best

    def _shared(self, form: Form) -> Form:
        """It also pays for what only now shows. Short groups favour flexible forms by chance."""
        curves, curve = form.curves, with_shared(form.curves, form.curve)
        nats = ODD_NATS * int(np.isnan(curves.errors(curve)).sum())
        if self._is_short:
            rare = (not form.law.is_usual) + _has_own_power(curve)
            nats += rare * curves.covariance(curve)[1] / 2 * log(RARE_GAIN)
        form = self._priced(form.law, curves, curve)
        return form._replace(cost=form.cost + nats + LEAD * lacks_fit(curves, curve))

    def _fitted(self, law: Law, starts: int = QUICK_STARTS) -> Form | None:
        """Fit it with no constant shared, for the kind of noise that suits it."""
        template = law_template(law)
        if not (curve := by_group(self._plain, template, starts)):
            return None
        forms = [self._priced(law._replace(relative=False), self._plain, curve)]
        if min(self._rows.target.min(), curve.fitted.min()) > 0:
            curves, linked = on_scale_of_noise(self._rows, template, curve.fitted, self._groups)
            if relative := curves.refit(linked, curve.values, curve.per, CLOSELY):
                forms.append(self._priced(law._replace(relative=True), curves, relative))
        return min(forms, key=_cost)

    def _priced(self, law: Law, curves: Curves, curve: Curve) -> Form:
        target, freedom = self._rows.target, curves.covariance(curve)[1]
        usual = float(by_kernel("exp", np.array(curves.target.mean()))) if law.relative else 1.0
        variance = (curve.squares + curves.floor) / max(freedom, 1) * usual**2
        price = _wording(law) + RELATIVE_NATS * law.relative + len(curve.information)
        price += len(law.free) * log(len(target)) / 2
        cost = freedom / 2 * log(variance / (target.var() or 1.0)) + price
        return Form(law._replace(error=variance), curves, curve, cost)


def _wording(law: Law) -> float:
    """Its own nats are those of its oddities."""
    parts = sum(
        n.kind == COLUMN or (n.kind == TERM and (not n.depth or not (n.free or abs(n.value) == 1)))
        for n in law.nodes
    )
    return BEND_NATS * sum(n.bends + n.is_rare for n in law.nodes) + PART_NATS * parts + law.nats


def _has_own_power(curve: Curve) -> bool:
    """Whether a power differs by group."""
    nodes, ends = curve.formula.nodes, subtree_ends(curve.formula.nodes)
    powers = {ends[at + 1] for at, node in enumerate(nodes) if node == "pow"}
    return any(powers.intersection(curve.template.free[k]) for k in curve.per)


def _toggled(law: Law, i: int) -> Law:
    node = law.nodes[i]._replace(free=not law.nodes[i].free)
    return law._replace(nodes=(*law.nodes[:i], node, *law.nodes[i + 1 :]))


def _cost(form: Form) -> float:
    return form.cost


def _outline(form: Form) -> Hashable:
    return tuple(node._replace(value=0) if node.free else node for node in form.law.nodes)


def _distinct(forms: Iterable[Form], key: Callable[[Form], Hashable]) -> list[Form]:
    """Return the best for each key, from the best on."""
    kept: dict[Hashable, Form] = {}
    for form in sorted(forms, key=_cost):
        kept.setdefault(key(form), form)
    return [*kept.values()]
