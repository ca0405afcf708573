"""Quantiles of Student's t. Importing SciPy for them would add a fifth to a small run."""

import math
from functools import cache

import numpy as np

HALVINGS = 60


@cache
def t_quantile(tail: float, freedom: int) -> float:
    """The value that t exceeds with this probability, which is below a half."""
    if freedom < 1:
        return math.nan
    low, high = 0.0, math.pi / 2
    for _ in range(HALVINGS):
        angle = (low + high) / 2
        low, high = (angle, high) if _within(angle, freedom) < 1 - 2 * tail else (low, angle)
    return math.sqrt(freedom) * math.tan(angle)


def _within(angle: float, freedom: int) -> float:
    """P(|t| < sqrt(freedom) tan(angle)), as the integral of cos^(freedom - 1) by its recurrence."""
    sine, cosine = math.sin(angle), math.cos(angle)
    powers = np.arange(2 + freedom % 2, freedom - 1, 2)
    series = 1 + float(np.cumprod(cosine**2 * (powers - 1) / powers).sum())
    if freedom % 2 == 0:
        return sine * series
    return 2 / math.pi * (angle + (sine * cosine * series if freedom > 1 else 0))
