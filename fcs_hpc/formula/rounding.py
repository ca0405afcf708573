"""Finds the number with the fewest digits in a range."""

import math
from collections.abc import Iterator

MOST_DIGITS = 12
USUAL = (1.0, 2.0, 0.5)


def simplest_between(low: float, high: float, near: float | None = None) -> float:
    """Return a number of the fewest digits in a range: the nearest to `near`, or to its middle."""
    middle = low / 2 + high / 2 if near is None else near
    if low <= 0 <= high:
        return 0.0
    for level in _simplest_first(middle):
        if within := [value for value in level if low <= value <= high]:
            return min(within, key=lambda value: abs(value - middle))
    return float(middle)


def _simplest_first(value: float) -> Iterator[list[float]]:
    yield [math.copysign(one, value) for one in USUAL]
    for digits in range(1, MOST_DIGITS + 1):
        mantissa, exponent = f"{value:.{digits - 1}e}".replace(".", "").split("e")
        steps = (0, -1, 1) if digits <= 3 else (0,)
        yield [float(f"{int(mantissa) + s}e{int(exponent) - digits + 1}") + 0.0 for s in steps]
