"""An attempt: one short search, with a sample, a strictness and starts of its own."""

import math
from dataclasses import replace
from random import Random
from typing import NamedTuple

import numpy as np

from fcs_hpc._core.laws import MOST_COLUMNS
from fcs_hpc.formula.values import evaluate
from fcs_hpc.laws.law import Law
from fcs_hpc.laws.noise import Remainder
from fcs_hpc.laws.oddities import oddity
from fcs_hpc.laws.rows import Rows
from fcs_hpc.laws.shapes import search_shapes
from fcs_hpc.laws.writing import law_formula
from fcs_hpc.types import Floats, Integers

FIRST_EVALUATIONS, MOST_EVALUATIONS = 12_000, 100_000
FEW_ROWS, FEWEST_COMPLETE = 128, 6
USUAL_COLUMNS = 14
"""In one attempt."""
FIRST_COLUMNS, UNSUSPECTED_COLUMNS = 6, 1.2
"""That a law is offered at a time: before anything is known, and though nothing speaks for them."""
MOST_STARTS, SEEDED_SHARE = 3, 0.42
BELIEFS, FREE_NATS, MOST_NATS = (30, 45, 60, 80), (4, 5, 7), (42, 42, 56, 56, 75, 120)
"""Each attempt draws one of each. See `law_task` in cython_ext/kernels/law.h."""
MOST_NOISE = 0.5
"""Of the target's variance. With more left, the best law says little about the noise."""
FEW_COLUMNS, LATE = 2, 16
"""A long table with more columns gets its shapes only at this attempt, if a pattern is left."""
WAVE_SHARE = 0.35
"""Of the attempts on a short table, those that may use sines."""


class Knowledge(NamedTuple):
    """What the attempts so far have found."""

    laws: tuple[Law, ...] = ()
    """The best first."""
    remainder: Remainder | None = None
    """Of the best."""


class Attempt(NamedTuple):
    number: int
    key: int
    evaluations: int
    known: Knowledge


class Outcome(NamedTuple):
    laws: list[Law]
    evaluations: int


def evaluations_of(number: int) -> int:
    """The first attempts are short, since most laws are."""
    return min(MOST_EVALUATIONS, FIRST_EVALUATIONS * (2 + number * number // 2) // 2)


class Style(NamedTuple):
    rows: int
    softness: float
    belief: float
    is_seeded: bool
    is_denoised: bool = False


def tries_shapes(rows: Rows, number: int, known: Knowledge) -> bool:
    left = known.remainder
    if rows.is_short or len(rows.varying) <= FEW_COLUMNS:
        return number == 1 and not (left and left.is_rounding)
    return number == LATE and not (left and left.is_noise)


def run_attempt(rows: Rows, attempt: Attempt, stop: Integers) -> Outcome:
    random, laws = Random(attempt.key), attempt.known.laws
    appeal = _appeal(len(rows.inputs), attempt.known)
    if tries_shapes(rows, attempt.number, attempt.known):
        columns = _columns(random, rows, appeal, laws[0] if laws else None, [])[0]
        own = rows.on(columns), sorted(columns, key=lambda j: -appeal[j]), laws[:1]
        found, spent = search_shapes(*own, random, attempt.evaluations, stop)
    else:
        found, spent = _search(rows, attempt, random, appeal, stop)
    usable = [law for law in found if not stop[0] and is_usable(rows, law)]
    if rows.gaps:  # it may have more rows than the attempt had
        usable = [law for one in usable if is_usable(rows, law := rows.fit(one).law)]
    priced = [law._replace(nats=law.nats + oddity(rows.on(law.columns), law)) for law in usable]
    return Outcome(priced, max(1, min(spent, attempt.evaluations)))


def _search(
    rows: Rows, attempt: Attempt, random: Random, appeal: Floats, stop: Integers
) -> tuple[list[Law], int]:
    laws, remainder = attempt.known
    style, guide = _style(random, rows, attempt), laws[0] if laws else None
    starts = _starts(random, laws, len(rows.target)) if style.is_seeded else []
    columns, starts = _columns(random, rows, appeal, guide, starts)
    place, count = {column: k for k, column in enumerate(columns)}, len(rows.target)
    rows = rows.on(columns)
    if rows.is_short and random.random() > WAVE_SHARE:
        rows = replace(rows, functions=[f for f in rows.functions if f not in ("sin", "cos")])
    belief = (remainder.belief if remainder else count) * (len(rows.target) / count)
    found, spent = rows.kernel(columns, belief).search(
        rows=style.rows,
        softness=style.softness,
        belief=min(style.belief, len(rows.target)),
        free_nats=random.choice(FREE_NATS),
        most_nats=_most_nats(random, rows, starts),
        heeds_units=random.random() < 0.5,
        guide=guide and guide.renumbered(place),
        denoised=style.is_denoised,
        starts=[start.renumbered(place) for start in starts],
        appeal=appeal[columns],
        evaluations=attempt.evaluations,
        results=6 if style.is_denoised else 4,
        key=attempt.key,
        stop=stop,
    )
    return [Law.of(one).renumbered(columns) for one in found], spent


def _style(random: Random, rows: Rows, attempt: Attempt) -> Style:
    """Noise calls for more rows, and once nothing else is left, for the best law's own values."""
    (laws, left), belief = attempt.known, random.choice(BELIEFS)
    softness = _softness(random, rows, attempt.number)
    if left is None:
        return Style(FEW_ROWS, softness, belief, is_seeded=False)
    is_noisy = not left.is_smooth and left.share < MOST_NOISE
    chances = (6, 1.5, 2.5) if is_noisy else (9.5, 0, 0.5)
    if left.is_noise and left.share < MOST_NOISE:
        chances = (1.5, 7, 1.5)
    (kind,) = random.choices(("small", "denoised", "large"), chances)
    if kind == "large":
        sample = random.choice((4, 8, 16)) * FEW_ROWS
        softness = rows.softness if laws[0].relative else math.inf
        return Style(sample, softness, sample * random.choice((0.5, 1)), is_seeded=True)
    sample = FEW_ROWS * (random.choice((1, 2)) if is_noisy and kind == "small" else 1)
    return Style(sample, softness, belief, random.random() < SEEDED_SHARE, kind == "denoised")


def is_usable(rows: Rows, law: Law) -> bool:
    """The kernel reads 0 as a tiny number, so the formula itself has to prove finite."""
    if not (law.columns and law.is_finite and rows.unexplained(law) < math.inf):
        return False
    formula = law_formula(law)
    if formula.size > (rows.most_nodes or math.inf):
        return False
    return bool(np.isfinite(evaluate([formula], rows.on(law.columns).inputs.T)).all())


def _softness(random: Random, rows: Rows, number: int) -> float:
    """From about the logarithm of the target to the target itself."""
    middle, top = rows.sizes[len(rows.sizes) // 2], rows.sizes[len(rows.sizes) * 9 // 10]
    choices = (rows.floor, math.inf, rows.floor, max(middle, rows.floor), top)
    return float(choices[number] if number < 2 else random.choice(choices))


def _most_nats(random: Random, rows: Rows, starts: list[Law]) -> float:
    """Mostly a tight limit: long approximations are slow to fit, and lead nowhere."""
    own = random.choice(MOST_NATS) + 4 * rows.column_nats
    return max([own, *(start.nats + random.choice((0, 10, 20)) for start in starts[:1])])


def _starts(random: Random, laws: tuple[Law, ...], rows: int) -> list[Law]:
    belief = random.choice((12, 25, 50, 150, rows))
    ranked = sorted(laws, key=lambda law: law.cost(belief))
    draws = (random.random() for _ in range(random.randint(1, MOST_STARTS)))
    return [*dict.fromkeys(ranked[int(u * u * u * min(len(ranked), 12))] for u in draws)]


def _appeal(count: int, known: Knowledge) -> Floats:
    """For each column: 1 if the best law or its residuals point to it."""
    if known.remainder is None:
        return np.full(count, min(1.0, FIRST_COLUMNS / count))
    suspects = [*{*known.laws[0].columns, *known.remainder.followed}]
    others = max(1, min(count, USUAL_COLUMNS) - len(suspects))
    appeal = np.full(count, min(0.5, UNSUSPECTED_COLUMNS / others))
    appeal[suspects] = 1
    return appeal


def _columns(
    random: Random, rows: Rows, appeal: Floats, guide: Law | None, starts: list[Law]
) -> tuple[list[int], list[Law]]:
    """Those of the guide, of the starts that there is room for, and a draw from the others."""
    needed, kept = {*guide.columns} if guide else set(), []
    for start in starts:
        if len(both := needed | {*start.columns}) <= MOST_COLUMNS and _leave_rows(rows, both):
            needed = both
            kept.append(start)
    order = sorted((j not in needed, -appeal[j], random.random(), j) for j in rows.varying)
    suspects = int(np.count_nonzero(appeal == 1))
    count = min(MOST_COLUMNS, max(USUAL_COLUMNS, len(needed) + 2, suspects + 2))
    for *_, j in order[:count]:  # a column with gaps costs rows, so it comes every other time
        if j not in rows.gaps or (random.random() < 0.5 and _leave_rows(rows, {*needed, j})):
            needed.add(j)
    return sorted(needed) or [order[0][-1]], kept


def _leave_rows(rows: Rows, columns: set[int]) -> bool:
    return bool(rows.complete([*columns]).sum() >= min(FEWEST_COMPLETE, len(rows.target)))
