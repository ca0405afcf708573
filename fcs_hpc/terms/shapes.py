"""The shapes that a column can take, given its values. Each is defined over their whole range."""

import math
from bisect import bisect
from collections.abc import Iterator

from fcs_hpc.formula.operators import USUAL_POWERS
from fcs_hpc.terms.columns import Spread
from fcs_hpc.terms.form import HINGES, STEPS, Factor, Free, Shape

LEAST_POWER, GREATEST_POWER = 0.1, 4.0
GROWTH, DECAY = 8.0, 40.0
"""The most by which an exponent may rise, or fall, over its column's range."""
LARGEST_OFFSET = 10.0
"""The most by which an exponent may differ from 0 at its near end, or its coefficient is absurd."""
LONG_TAIL = 5.0
"""In deviations. On such a column a parabola would turn back for the sake of a few rows."""
LARGEST_BASE = 1e60


def is_curved(spread: Spread) -> bool:
    """Whether it has enough values, of a sane size, for a shape to differ from a line."""
    return (
        spread.distinct > 2
        and not spread.is_wave
        and 1 / LARGEST_BASE < max(spread.high, -spread.low) < LARGEST_BASE
    )


def logarithm(x: Factor, spread: Spread) -> Iterator[Factor]:
    if spread.low > 0:
        yield x.shaped("log")
    elif spread.low == 0 and spread.least_positive >= 1 and spread.mean < 1000:
        yield x.shaped("log", 1.0)
    elif spread.low == 0:
        yield shifted_logarithm(x, spread)


def shifted_logarithm(x: Factor, spread: Spread) -> Factor:
    least = spread.least_positive / 2 if spread.low == 0 else spread.low / 10
    return x.shaped("log", Free(max(least, spread.mean / 5), least, spread.high))


def inverse(x: Factor, spread: Spread) -> Iterator[Factor]:
    """It levels off as x / (x + c) does. Its shift has the range of a logarithm's."""
    if spread.low >= 0 and not x.weights:
        yield x.shaped("inverse", shifted_logarithm(x, spread).number)


def powers(x: Factor, spread: Spread, *exponents: float) -> Iterator[Factor]:
    for p in exponents:
        if p == 1:
            yield x.shaped("line")
        elif spread.low > 0 or (p > 0 and (spread.low == 0 or p == int(p))):
            yield x.shaped("power", p)


def free_power(x: Factor, spread: Spread, start: float) -> Iterator[Factor]:
    if start < 0 < spread.low:
        yield x.shaped("power", Free(start, -GREATEST_POWER, -LEAST_POWER))
    elif start > 0 <= spread.low:
        least = LEAST_POWER if spread.low else 2 * LEAST_POWER  # or it is a step at 0
        yield x.shaped("power", Free(max(start, least), least, GREATEST_POWER))


def exponentials(x: Factor, spread: Spread) -> Iterator[Factor]:
    width, offset = spread.high - spread.low, max(spread.low, -spread.high, 0)
    for sign, most in ((-1, DECAY), (1, GROWTH)):
        least = 0.3 / width
        greatest = min(most / width, LARGEST_OFFSET / offset if offset else math.inf)
        if least < greatest:
            start = min(0.8 / spread.deviation, greatest / 2)
            yield x.shaped("exp", Free(sign * start, *sorted((sign * least, sign * greatest))))


def knotted(x: Factor, spread: Spread, shape: Shape, knot: float) -> Iterator[Factor]:
    """A hinge, a step or a parabola. A step's knot has no slope, and is moved by a scan."""
    reach = max(spread.high - spread.mean, spread.mean - spread.low)
    if shape == "parabola" and reach > LONG_TAIL * spread.deviation:
        return
    if shape in STEPS:
        yield x.shaped(shape, Free(knot, -math.inf, math.inf))
    elif spread.first_knot < spread.last_knot:
        knot = min(max(knot, spread.first_knot), spread.last_knot)
        yield x.shaped(shape, Free(knot, spread.first_knot, spread.last_knot))


def smooth(x: Factor, spread: Spread) -> Iterator[Factor]:
    """The shapes that are tried first."""
    yield x.shaped("line")
    if is_curved(spread):
        yield from logarithm(x, spread)
        yield from powers(x, spread, -1.0, 0.5, 2.0)


def neighbours(factor: Factor, spread: Spread, alone: bool) -> Iterator[Factor]:
    """Other shapes of the same columns that may fit as well. `alone`, it is a whole term."""
    if not is_curved(spread):
        return
    yield from smooth(factor, spread)
    if factor.shape == "power":
        lower, higher = (bisect(USUAL_POWERS, factor.value + gap) for gap in (-1e-9, 1e-9))
        yield from powers(factor, spread, *USUAL_POWERS[max(lower - 1, 0) : higher + 1])
    if factor.shape in ("parabola", "exp"):  # either can mimic a steep power
        yield from powers(factor, spread, 3.0, -2.0)
    if factor.shape == "log" and isinstance(factor.number, Free):
        yield factor.shaped("log", 1.0)
    if factor.shape in HINGES + STEPS:
        shapes: tuple[Shape, ...] = ("floor", "cap", "above") if alone else (*HINGES, *STEPS)
        for shape in shapes:
            if shape != factor.shape:
                yield from knotted(factor, spread, shape, factor.value)
