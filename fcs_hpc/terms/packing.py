"""Packs a model's terms into a given number of formulas, each a weighted sum of some terms."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from fcs_hpc.formula.parse import Template
from fcs_hpc.formula.tree import Formula, Node
from fcs_hpc.terms.fitting import Fit, Model, Rows
from fcs_hpc.terms.form import (
    Free,
    Number,
    Term,
    compiled,
    formula_of,
    free_places,
    given,
    value_of,
)
from fcs_hpc.terms.limits import Limits, has_table
from fcs_hpc.types import Floats

MOST_WHOLE, NEARLY_WHOLE = 5.5, 0.03
WHOLE_NATS = 3.0
"""What a sum may lose for the sake of whole weights, which spare it a fitted number or more."""


def packed(rows: Rows, limits: Limits, fit: Fit) -> Fit | None:
    """With one linear predictor nothing is lost. With more, a formula's terms share a direction."""
    first, found = limits.given, fit.solution
    terms = fit.terms[first:]
    if limits.formulas is None or len(terms) <= limits.formulas:
        return fit
    coefficients = found.coefficients[:, 1 + first :].T
    groups = _by_direction(limits, terms, coefficients)
    if not (groups and limits.has_room([[terms[k] for k in one] for one in groups])):
        groups = limits.grouped(terms) or []
    wholes: list[Term | None] = []
    sums, levels, ridges = [], fit.levels.copy(), fit.table_ridges.copy()
    for group in groups:
        plain = [k for k in group if not has_table(terms[k])]
        tables = sorted((terms[k][-1].columns[0], k) for k in group if k not in plain)
        group = sorted(plain, key=lambda k: -np.abs(coefficients[k]).max()) + [k for _, k in tables]
        lead = coefficients[group[0]]
        along = [float((coefficients[k] * lead).sum()) for k in group]
        weights = [a * found.scales[1 + first + k] for a, k in zip(along, group, strict=True)]
        with np.errstate(all="ignore"):
            ratios = np.nan_to_num(np.array(weights) / weights[0]).tolist()
        # The fitter gives a sum with a table no coefficient, so it keeps its first term's.
        is_pinned = max(max(compiled(terms[k]).columns) for k in group) >= rows.columns.inputs
        scale = float(lead[-1] * found.scales[1 + first + group[0]]) if is_pinned and plain else 0.0
        for t in (column - rows.columns.inputs for column, _ in tables if scale):
            levels[slice(*rows.columns.table_starts[t : t + 2])] /= scale
            ridges[t] *= scale * scale
        own, free = [terms[k] for k in group], [Free(r, -np.inf, np.inf) for r in ratios]
        sums.append(_weighted_sum(own, free, scale))
        wholes.append(None if is_pinned else _with_whole_weights(own, ratios))
    best = sums and rows.fit(Model((*fit.terms[:first], *sums), levels, ridges), fit, exactly=True)
    for j, whole in enumerate(wholes, first):
        if best and whole:
            simpler = replace(best, terms=(*best.terms[:j], whole, *best.terms[j + 1 :]))
            new = rows.fit(simpler, best, exactly=True)
            most = rows.nats(best.solution.loss) + WHOLE_NATS
            if new and (rows.nats(new.solution.loss) < most or rows.is_exact(new)):
                best = new
    return best or None


def _with_whole_weights(terms: Sequence[Term], ratios: Sequence[float]) -> Term | None:
    """Return the sum with small whole weights, such as a + 2 * b, if those are near its own."""
    least = min(ratios, key=abs)
    if len(terms) == 1 or abs(least) * MOST_WHOLE < max(map(abs, ratios)):
        return None
    weights = [ratio / least for ratio in ratios]
    if any(abs(round(weight) / weight - 1) > NEARLY_WHOLE for weight in weights):
        return None
    order = sorted(range(len(terms)), key=lambda k: (ratios[k] != least, k))
    return _weighted_sum([terms[k] for k in order], [float(round(weights[k])) for k in order], 0.0)


def _by_direction(limits: Limits, terms: Sequence[Term], coefficients: Floats) -> list[list[int]]:
    """Join the two groups that lose least by one direction, or that share most columns."""
    groups = [[k] for k in range(len(terms))]
    products = (coefficients[:, None] * coefficients).sum(axis=2)

    def loss(a: list[int], b: list[int]) -> tuple[float, int]:
        squares = sorted(sum(products[k, k] for k in one) for one in (a, b))
        i, j = (max(one, key=lambda k: products[k, k]) for one in (a, b))
        apart = 1 - products[i, j] * products[i, j] / (products[i, i] * products[j, j] or 1)
        left, right = ({c for k in one for c in compiled(terms[k]).columns} for one in (a, b))
        return squares[0] * apart * (coefficients.shape[1] > 1), -len(left & right)

    while len(groups) > (limits.formulas or 0):
        pairs = [
            (a, b) for a, b in combinations(groups, 2) if limits.may_join([terms[k] for k in a + b])
        ]
        if not pairs:
            return []
        a, b = min(pairs, key=lambda pair: loss(*pair))
        groups = [one for one in groups if one not in (a, b)] + [a + b]
    return groups


def _weighted_sum(terms: Sequence[Term], weights: Sequence[Number], scale: float) -> Term:
    """The first term has no weight, and neither has one whose table can take its place."""
    if len(terms) == 1:
        return terms[0]
    nodes: list[Node] = ["add"] * (len(terms) - 1)
    places: list[tuple[int, ...]] = []
    numbers: list[Free] = []
    for k, (term, weight) in enumerate(zip(terms, weights, strict=True)):
        own = formula_of(term).nodes
        if k and weight == -1.0:
            nodes[len(terms) - 1 - k] = "sub"
        elif k and weight != 1.0 and not has_table(term):
            own, at = _weighted(own, value_of(weight))
            if isinstance(weight, Free):
                places.append((len(nodes) + at,))
                numbers.append(weight)
        start = len(nodes) + len(own) - len(formula_of(term).nodes)
        places += (tuple(start + at for at in one) for one in free_places(term))
        numbers += compiled(term).numbers
        nodes += own
    return (given(Template(Formula(tuple(nodes)), tuple(places)), numbers, scale),)


def _weighted(nodes: tuple[Node, ...], weight: float) -> tuple[tuple[Node, ...], int]:
    """Return a product or a quotient with the weight as its first factor, and its place."""
    at = next(k for k, node in enumerate(nodes) if node not in ("mul", "div"))
    if nodes[0] == "div" and isinstance(nodes[1], float) and nodes[1] == 1:
        return ("div", weight, *nodes[2:]), 1
    return (*nodes[:at], "mul", weight, *nodes[at:]), at + 1
