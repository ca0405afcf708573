"""An attempt: one short search, with a sample, a strictness and starts of its own."""

import math
from random import Random
from typing import NamedTuple

import numpy as np

from fcs_hpc._core.laws import MOST_COLUMNS
from fcs_hpc.formula.values import evaluate
from fcs_hpc.laws.law import Law
from fcs_hpc.laws.noise import Remainder
from fcs_hpc.laws.rows import Rows
from fcs_hpc.laws.writing import law_formula
from fcs_hpc.types import Floats, Integers

FIRST_EVALUATIONS, MOST_EVALUATIONS = 12_000, 160_000
FEW_ROWS = 128
USUAL_COLUMNS, UNSUSPECTED_COLUMNS = 14, 1.2
"""In one attempt; that a law is offered at a time, though nothing speaks for them."""
MOST_STARTS = 3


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


def run_attempt(rows: Rows, attempt: Attempt, stop: Integers) -> Outcome:
    random, (laws, remainder) = Random(attempt.key), attempt.known
    count, guide = len(rows.target), laws[0] if laws else None
    is_noisy = remainder is not None and not remainder.is_smooth and remainder.share < 0.5
    style = random.choices(("fresh", "seeded", "denoised", "large"), _chances(remainder, is_noisy))[
        0
    ]
    sample = random.choice((4, 8, 16)) * FEW_ROWS if style == "large" else FEW_ROWS
    if style != "denoised" and is_noisy and random.random() < 0.5:
        sample = max(sample, 2 * FEW_ROWS)
    belief = (
        min(sample, count) * random.choice((0.5, 1))
        if style == "large"
        else min(random.choice((20, 30, 45, 70)), count)
    )
    seeded = style in ("seeded", "large") or (style == "denoised" and random.random() < 0.5)
    starts = _starts(random, laws, count) if seeded else []
    appeal = _appeal(rows, attempt.known)
    columns, starts = _columns(random, appeal, guide, starts)
    place = {column: k for k, column in enumerate(columns)}
    softness = _softness(random, rows, attempt.number)
    if guide and style == "large":
        softness = rows.softness if guide.relative else math.inf
    found, spent = rows.kernel(columns, remainder.belief if remainder else count).search(
        rows=sample,
        softness=softness,
        belief=belief,
        guide=guide and guide.renumbered(place),
        denoised=style == "denoised",
        starts=[start.renumbered(place) for start in starts],
        appeal=appeal[columns],
        evaluations=attempt.evaluations,
        results=6 if style == "denoised" else 4,
        key=attempt.key,
        stop=stop,
    )
    laws_found = [Law.of(one).renumbered(columns) for one in found]
    usable = [law for law in laws_found if is_usable(rows, law)]
    return Outcome(usable, max(1, min(spent, attempt.evaluations)))


def is_usable(rows: Rows, law: Law) -> bool:
    """The kernel reads 0 as a tiny number, so the formula itself has to prove finite."""
    numbers = [law.error, *(node.value for node in law.nodes)]
    if not (law.columns and all(map(math.isfinite, numbers))):
        return False
    formula = law_formula(law)
    if formula.size > (rows.most_nodes or math.inf):
        return False
    return bool(np.isfinite(evaluate([formula], rows.inputs.T)).all())


def _chances(remainder: Remainder | None, is_noisy: bool) -> tuple[float, ...]:
    if remainder is None:
        return 1, 0, 0, 0
    if remainder.is_noise and remainder.share < 0.5:
        return 1, 0.5, 7, 1.5
    return (3.5, 2.5, 1.5, 2.5) if is_noisy else (5.5, 4, 0, 0.5)


def _softness(random: Random, rows: Rows, number: int) -> float:
    """From about the logarithm of the target to the target itself."""
    middle, top = rows.sizes[len(rows.sizes) // 2], rows.sizes[len(rows.sizes) * 9 // 10]
    choices = (rows.floor, math.inf, rows.floor, max(middle, rows.floor), top)
    return float(choices[number] if number < 2 else random.choice(choices))


def _starts(random: Random, laws: tuple[Law, ...], rows: int) -> list[Law]:
    belief = random.choice((12, 25, 50, 150, rows))
    ranked = sorted(laws, key=lambda law: law.cost(belief))
    draws = (random.random() for _ in range(random.randint(1, MOST_STARTS)))
    return [*dict.fromkeys(ranked[int(u * u * u * min(len(ranked), 12))] for u in draws)]


def _appeal(rows: Rows, known: Knowledge) -> Floats:
    """1 for the columns that the best law or its residuals point to."""
    count = len(rows.inputs)
    suspects = (
        {*known.laws[0].columns, *known.remainder.followed} if known.remainder else {*range(count)}
    )
    appeal = np.full(
        count, min(0.5, UNSUSPECTED_COLUMNS / max(1, min(count, USUAL_COLUMNS) - len(suspects)))
    )
    appeal[list(suspects)] = 1 if known.remainder else min(1, 6 / count)
    return appeal


def _columns(
    random: Random, appeal: Floats, guide: Law | None, starts: list[Law]
) -> tuple[list[int], list[Law]]:
    """Those of the guide, of the starts that there is room for, and a draw from the others."""
    needed, kept = {*guide.columns} if guide else set(), []
    for start in starts:
        if len(needed | {*start.columns}) <= MOST_COLUMNS:
            needed |= {*start.columns}
            kept.append(start)
    order = sorted((j not in needed, -appeal[j], random.random(), j) for j in range(len(appeal)))
    suspects = int(np.count_nonzero(appeal == 1))
    count = min(MOST_COLUMNS, max(USUAL_COLUMNS, len(needed) + 2, suspects + 2))
    return sorted(entry[-1] for entry in order[:count]), kept
