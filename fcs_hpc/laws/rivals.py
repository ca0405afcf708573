"""The other forms that fit a table, and where they part from the answer."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fcs_hpc.formula import Formula
from fcs_hpc.formula.values import evaluate
from fcs_hpc.laws.law import TERM, Law, leaders
from fcs_hpc.laws.rows import Rows
from fcs_hpc.laws.writing import law_formula
from fcs_hpc.types import Floats

MOST_RIVALS, CLOSEST, FEW_CONSTANTS = 5, 3, 4
SAME = 1e-3
"""Of the noise's variance: the sum of the squared differences of two forms of one law."""
SLIGHT = 0.02
"""Of the target's standard deviation."""
LEAST_NOISE = 1e-14
"""Of the target's variance, so that exact forms do not differ by their rounding."""
REACHES, DEVIATIONS = (0, 0.25, 1, 4), 3.0
"""How many of its ranges a column is taken beyond the rows; the gap that a new row would show."""
PROBES, STEPS = 24, 17


def distinct(rows: Rows, laws: Sequence[Law]) -> Iterator[Law]:
    """Yield the first of each form. Two with the same fitted values are one law, rewritten."""
    own, first, kept = rows.on(laws[0].columns), laws[0], dict[Law, Floats]()
    noise = _noise(own, first, own.fit(first).values) / own.weights
    enough = SAME * max(1, len(noise) / 100)
    for law in laws:
        if any(includes(law, other) and includes(other, law) for other in kept):
            continue
        is_alike = law.relative == first.relative or not rows.is_short
        alike = law if is_alike else rows.fit(law._replace(relative=first.relative)).law
        with np.errstate(all="ignore"):
            values = evaluate([law_formula(alike)], own.inputs.T)[:, 0] / noise
            is_known = any(np.square(values - other).sum() < enough for other in kept.values())
        if not is_known:
            kept[law] = values
            yield law


def includes(law: Law, other: Law) -> bool:
    """Whether the other is this law with other coefficients, or with round values of its powers.

    A form that has all its columns, a further one and more constants counts as such too.
    """
    if {*other.columns} > {*law.columns} and len(other.free) > len(law.free):
        return True
    return len(law.nodes) == len(other.nodes) and all(
        (a.kind, a.depth, a.column) == (b.kind, b.depth, b.column)
        and (a.kind == TERM or a.free or (a.value == b.value and not b.free))
        for a, b in zip(law.nodes, other.nodes, strict=True)
    )


def corrects(rows: Rows, law: Law, other: Law) -> bool:
    """Whether the other only adds a slight correction: it has more constants, and at some values
    of them it is this law."""
    own = rows.on(sorted({*law.columns, *other.columns}))
    if len(other.free) <= len(law.free) or not len(own.target):  # gaps may leave no row for both
        return False
    ours, theirs = own.fit(law), own.fit(other)
    gap, spread = math.fsum((theirs.values - ours.values) ** 2), own.target.var() * len(own.target)
    if not gap < SLIGHT**2 * spread:
        return False
    copy = replace(own, target=ours.values).fit(other._replace(relative=law.relative))
    return copy.law.error < SAME * law.error


def varied(best: Law, tied: Sequence[Law], ranked: Sequence[Law], rows: int) -> list[Law]:
    """Return the closest few, and the best for each number of constants that is worth a look.

    One with more constants has to fit better by Akaike's criterion. Those that were fitted for the
    answer's kind of noise are preferred. A long answer leaves room for short rivals.
    """
    alike = sorted(ranked, key=lambda law: law.relative != best.relative)
    first = {len(law.free): law for law in reversed(alike)}
    fewer = [first[count] for count in sorted(first, reverse=True) if count <= len(best.free)]
    short = [law for law in fewer if len(law.free) <= FEW_CONSTANTS < len(best.free)]
    more = [
        law
        for law in leaders(ranked)
        if 0 < len(law.free) - len(best.free) < rows / 2 * math.log(best.error / law.error)
    ]
    swarm = [law for law in tied if law.is_contrived][1:]
    closest = [law for law in tied if law not in swarm][: CLOSEST - bool(short)]
    order = *closest, *more[:1], *short[:2], *fewer, *more, *tied, *ranked[:1]
    chosen = [*dict.fromkeys(order)][:MOST_RIVALS]
    return [law for law in ranked if law in chosen]


def parting(rows: Rows, law: Law, ours: Formula, theirs: Formula) -> tuple[dict[int, float], float]:
    """Return a place near the rows where a measurement tells two formulas apart, and their gap.

    The place is empty if there is none.
    """
    columns = sorted({*ours.columns, *theirs.columns})
    usual = rows.on(law.columns)
    for reach in REACHES:
        places = np.vstack([*_probes(usual.inputs[columns].T, reach)])
        own = [one.renumber({j: k for k, j in enumerate(columns)}) for one in (ours, theirs)]
        with np.errstate(all="ignore"):
            a, b = evaluate(own, places).T
            clarity = np.nan_to_num(np.abs(b - a) / _noise(usual, law, a), posinf=0)
        if clarity[best := int(clarity.argmax())] >= DEVIATIONS:
            return dict(zip(columns, places[best].tolist(), strict=True)), float(b[best] - a[best])
    return {}, 0.0


def _probes(table: Floats, reach: float) -> Iterator[Floats]:
    """Some rows with one column moved along its range and beyond. That keeps its sign."""
    some = table[:: -(-len(table) // PROBES)]
    for k, (low, high) in enumerate(zip(table.min(axis=0), table.max(axis=0), strict=True)):
        first, last = low - reach * (high - low), high + reach * (high - low)
        first = max(first, low / (1 + 2 * reach)) if low >= 0 else first
        last = min(last, high / (1 + 2 * reach)) if high <= 0 else last
        for value in np.linspace(first, last, STEPS).tolist():
            yield np.where(np.arange(table.shape[1]) == k, value, some)


def _noise(rows: Rows, law: Law, values: Floats) -> Floats:
    """The standard deviation of a row of weight 1 where the law has these values."""
    sizes = np.full(len(values), math.sqrt(max(law.error, LEAST_NOISE * rows.constant.error)))
    if not law.relative:
        return sizes
    usual = np.exp(np.log(np.hypot(rows.target, rows.softness)).mean())
    return np.asarray(sizes * np.hypot(values, rows.softness) / float(f"{usual:.6g}"))
