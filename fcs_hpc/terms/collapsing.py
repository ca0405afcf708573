"""Proposes one term, or two, in place of all the terms that some columns have among themselves.

A stepwise search patches a shape that is nearly right with further terms, and no single change
then leads to the right one.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from fcs_hpc.formula.operators import USUAL_POWERS
from fcs_hpc.terms import shapes
from fcs_hpc.terms.fitting import Fit, Rows, project_out
from fcs_hpc.terms.form import HINGES, STEPS, Factor, Free, Term, compiled, line, product, replaced
from fcs_hpc.terms.moves import Move, counterpart
from fcs_hpc.terms.reshaping import MOST_SUMMED
from fcs_hpc.types import Floats

LEAST_SHARE = 0.9
"""Of the variance of what it replaces, which a candidate has to have before it is fitted."""
MOST_TRIED, NEAR_POWER = 3, 0.15


def collapses(rows: Rows, fit: Fit, first: int) -> Iterator[Move]:
    """Only the terms from position `first` on are replaced."""
    yield from _turned(rows, fit, first)
    spreads, terms = rows.columns.spreads, fit.terms
    is_numeric = [
        all(j < len(spreads) and shapes.is_curved(spreads[j]) for j in compiled(term).columns)
        for term in terms
    ]
    own = {k: compiled(terms[k]).columns for k in range(first, len(terms)) if is_numeric[k]}
    for columns in dict.fromkeys([*own.values(), *_connected(own.values())]):
        dropped = tuple(k for k, used in own.items() if used <= columns)
        # A lone parabola may hide a hinge, whose knot the screen cannot see beside it.
        is_parabola = [one.shape for k in dropped for one in terms[k]] == ["parabola"]
        if (len(dropped) < 2 and not is_parabola) or len(columns) > MOST_SUMMED:
            continue
        curve, factors = _contribution(rows, fit, dropped), [f for k in dropped for f in terms[k]]
        order = sorted(columns)
        if order[1:]:
            options = [*_of_several(rows, order, curve)]
        else:
            options = [*_of_one(rows, order[0], factors)]
            # Smooth patches leave too much of a step for their likeness to tell.
            yield Move((_step(rows, order[0], curve),), (), dropped)
        left = [_unexplained(rows, fit, one, curve) for one in options]
        for k in np.argsort(left, kind="stable")[:MOST_TRIED].tolist():
            if left[k] < 1 - LEAST_SHARE:
                yield Move(options[k], (), dropped)


def _turned(rows: Rows, fit: Fit, first: int) -> Iterator[Move]:
    """Where a product only undoes a part of another term, a - a * [x < c] is a * [x > c]."""
    places = {term: k for k, term in enumerate(fit.terms) if k >= first}
    for term, k in places.items():
        for at, factor in enumerate(term):
            if (rest := replaced(term, at)) in places and (other := counterpart(rows, factor)):
                new, dropped = (replaced(term, at, other),), (places[rest], k)
                if (
                    _unexplained(rows, fit, new, _contribution(rows, fit, dropped))
                    < 1 - LEAST_SHARE
                ):
                    yield Move(new, (), dropped)


def with_usual_powers(term: Term) -> Term:
    """Fix each fitted power that has come near a usual one. Such a term is far cheaper."""

    def snapped(factor: Factor) -> Factor:
        power = min(USUAL_POWERS, key=lambda one: abs(one - factor.value))
        if factor.shape != "power" or abs(power - factor.value) > NEAR_POWER:
            return factor
        return factor.shaped("line") if power == 1 else factor.shaped("power", power)

    return tuple(map(snapped, term))


def _connected(sets: Iterable[frozenset[int]]) -> list[frozenset[int]]:
    joined: list[frozenset[int]] = []
    for one in sets:
        joined = [other for other in joined if not other & one] + [
            one.union(*(other for other in joined if other & one))
        ]
    return joined


def _contribution(rows: Rows, fit: Fit, positions: Sequence[int]) -> Floats:
    """What these terms add to the linear predictor on which they have most effect."""
    coefficients = fit.solution.coefficients[:, [k + 1 for k in positions]]
    strongest = coefficients[np.abs(coefficients).sum(axis=1).argmax()]
    return (rows.z_scores([fit.terms[k] for k in positions], fit.levels) * strongest[:, None]).sum(
        axis=0
    )


def _unexplained(rows: Rows, fit: Fit, terms: Sequence[Term], curve: Floats) -> float:
    series = np.vstack([rows.z_scores(terms, fit.levels), curve])
    for k in range(len(terms)):
        project_out(series, k)
    return float(np.square(series[-1]).sum() / (np.square(curve).sum() or 1))


def _of_one(rows: Rows, column: int, factors: Sequence[Factor]) -> Iterator[tuple[Term, ...]]:
    x, spread = line(column), rows.columns.spreads[column]
    smooth = [*shapes.exponentials(x, spread), *shapes.free_power(x, spread, 0.5)]
    smooth += [*shapes.free_power(x, spread, -1.0), *shapes.free_power(x, spread, 2.0)]
    smooth += [shapes.shifted_logarithm(x, spread)] if spread.low >= 0 else []
    yield from (
        ((one,),) for one in (*smooth, *shapes.logarithm(x, spread), *shapes.inverse(x, spread))
    )
    knots = [one.value for one in factors if one.shape in (*HINGES, *STEPS, "parabola")]
    for knot in dict.fromkeys([*knots, spread.mean]):
        for shape in ("floor", "cap", "parabola"):
            for factor in shapes.knotted(x, spread, shape, knot):
                yield ((factor,),)
                if shape == "floor":
                    yield ((x,), (factor,))


def _step(rows: Rows, column: int, curve: Floats) -> Term:
    """The step that is nearest to a centred curve."""
    x = rows.table[column, : rows.count]
    order, below = np.argsort(x, kind="stable"), np.arange(1, rows.count)
    gains = np.square(np.cumsum(curve[order])[:-1]) / (below * (rows.count - below))
    knot = float(x[order[(gains * (np.diff(x[order]) > 0)).argmax()]])
    return (line(column).shaped("above", Free(knot, -np.inf, np.inf)),)


def _of_several(rows: Rows, columns: Sequence[int], curve: Floats) -> Iterator[tuple[Term, ...]]:
    """The columns' norm, a hinge on their weighted sum, or a product of their powers."""
    spreads, lines = rows.columns.spreads, [(line(j),) for j in columns]
    first, *others = (spreads[j].deviation for j in columns)
    squares = tuple(Free((first / one) * (first / one), 0.0, np.inf) for one in others)
    yield ((Factor("norm", tuple(columns), 0.0, squares),),)
    slopes = _slopes(rows.z_scores(lines, rows.null.levels), curve)
    order = np.argsort(-np.abs(slopes), kind="stable").tolist()
    weights = [slopes[k] / spreads[columns[k]].deviation for k in order]
    if not weights[0]:
        return
    free = tuple(Free(weight / weights[0], -np.inf, np.inf) for weight in weights[1:])
    total = Factor("line", tuple(columns[k] for k in order), 0.0, free)
    spread = rows.spread(total)
    for shift in (-1, 0, 1):
        knot = Free(spread.mean + shift * spread.deviation, -np.inf, np.inf)
        yield from (((total.shaped(shape, knot),),) for shape in ("floor", "cap"))
    yield (product(*map(line, columns)),)
    for sign in (1, -1):
        powers = [
            next(shapes.free_power(line(j), spreads[j], 1.0 if sign * slope > 0 else -1.0), line(j))
            for j, slope in zip(columns, slopes, strict=True)
        ]
        yield (product(*powers),)
    for j in columns:
        for inverse in shapes.inverse(line(j), spreads[j]):
            yield (product(inverse, *(line(i) for i in columns if i != j)),)


def _slopes(series: Floats, curve: Floats) -> list[float]:
    """The least-squares coefficients, each from what the other series leave of its own."""
    found = []
    for k in range(len(series)):
        left = np.roll(series, -1 - k, axis=0)
        for j in range(len(left) - 1):
            project_out(left, j)
        found.append(float((left[-1] * curve).sum() / (np.square(left[-1]).sum() or 1)))
    return found
