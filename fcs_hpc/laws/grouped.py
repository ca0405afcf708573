"""Ranks the laws that searches of single groups have found, as forms for all groups."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fcs_hpc._core.terms import log
from fcs_hpc.errors import InputError
from fcs_hpc.formula.values import by_kernel
from fcs_hpc.laws.constants import on_scale_of_noise
from fcs_hpc.laws.law import Law
from fcs_hpc.laws.oddities import oddity
from fcs_hpc.laws.rows import Rows
from fcs_hpc.laws.sharing import by_group, with_shared
from fcs_hpc.laws.writing import law_formula, law_template
from fcs_hpc.terms.curves import Curve, Curves
from fcs_hpc.types import Integers
from fcs_hpc.wording import flag

SCREENED, REFINED = 12, 6
"""So many laws of each search are fitted to all groups, and so many of all are refined."""
NODE_NATS = 1.0
QUICK_STARTS, STARTS, FEWEST_ROWS = 4, 40, 5


class Form(NamedTuple):
    """A law that is fitted to all groups. For relative noise, the curve is of its logarithm."""

    law: Law
    curves: Curves
    curve: Curve
    cost: float
    """In nats, of its wording and its residuals. Each fitted value takes back one row's gain."""


class Forms:
    def __init__(self, rows: Rows, groups: Integers) -> None:
        self._rows, self._groups, self._screened = rows, groups, list[Form]()
        self._plain = Curves(rows.inputs, rows.target, rows.weights**2, groups)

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

    def add(self, laws: Iterable[Law]) -> None:
        """Each outermost term gets a coefficient, since groups differ in scale most of all."""
        for found in list(laws)[:SCREENED]:
            law = found._replace(nats=oddity(self._rows, found))
            for i, node in enumerate(law.nodes):
                law = _toggled(law, i) if not (node.depth or node.free) else law
            self._screened += filter(None, [self._fitted(law, QUICK_STARTS, shares=False)])
        self._screened = _distinct(self._screened)

    def misfits(self) -> list[int]:
        """Return the groups that a search can use, from that which the best form fits worst."""
        squares = self._rows.weights
        for _, curves, curve, _ in self._screened[:1]:
            squares = curves.weights * (curves.target - curve.fitted) ** 2
        order = np.argsort(-np.bincount(self._groups, squares), kind="stable").tolist()
        targets = ((group, self._rows.target[self._groups == group]) for group in order)
        return [group for group, own in targets if len(np.unique(own)) >= FEWEST_ROWS]

    def ranked(self) -> list[Form]:
        return _distinct(self._refined(one) for one in self._screened[:REFINED])

    def _refined(self, form: Form) -> Form:
        """A number that is round in one group may differ in others, and a scale may be idle."""
        best = self._fitted(form.law, STARTS) or form
        for i, node in enumerate(form.law.nodes):
            if not node.free or (not node.depth and abs(node.value) == 1):
                trial = self._fitted(_toggled(best.law, i), QUICK_STARTS, to_beat=best)
                best = trial if trial and trial.cost < best.cost else best
        return best

    def _fitted(
        self, law: Law, starts: int, shares: bool = True, to_beat: Form | None = None
    ) -> Form | None:
        template, target = law_template(law), self._rows.target
        if not (curve := by_group(self._plain, template, starts)):
            return None
        forms = [self._priced(law._replace(relative=False), self._plain, curve)]
        if min(target.min(), curve.fitted.min()) > 0:
            curves, linked = on_scale_of_noise(self._rows, template, curve.fitted, self._groups)
            if relative := curves.refit(linked, curve.values, curve.per):
                forms.append(self._priced(law._replace(relative=True), curves, relative))
        law, curves, curve, _ = best = min(forms, key=_cost)
        if to_beat and len(law.free) > len(to_beat.law.free) and law.error > to_beat.law.error:
            return None
        return self._priced(law, curves, with_shared(curves, curve)) if shares else best

    def _priced(self, law: Law, curves: Curves, curve: Curve) -> Form:
        target, freedom = self._rows.target, curves.covariance(curve)[1]
        usual = (
            math.prod(by_kernel("exp", curves.target.mean(keepdims=True))) if law.relative else 1
        )
        variance = (curve.squares + curves.floor) / max(freedom, 1) * usual**2
        price = NODE_NATS * law_formula(law).size + law.nats + len(curve.information)
        price += len(law.free) * log(len(target)) / 2
        cost = freedom / 2 * log(variance / (target.var() or 1.0)) + price
        return Form(law._replace(error=variance), curves, curve, cost)


def _toggled(law: Law, i: int) -> Law:
    node = law.nodes[i]._replace(free=not law.nodes[i].free)
    return law._replace(nodes=(*law.nodes[:i], node, *law.nodes[i + 1 :]))


def _cost(form: Form) -> float:
    return form.cost


def _distinct(forms: Iterable[Form]) -> list[Form]:
    """From the best on. Two with the same error are one form, rewritten."""
    kept: dict[str, Form] = {}
    for form in sorted(forms, key=_cost):
        kept.setdefault(f"{form.law.error:.6g}", form)
    return [*kept.values()]
