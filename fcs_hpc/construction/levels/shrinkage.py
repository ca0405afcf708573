"""From noisy estimates for the categories to their values: empirical Bayes, and then any order."""

from typing import NamedTuple

import numpy as np

from fcs_hpc.types import Floats, Integers

LEAST_SIGNAL = 0.05
"""As a share of the noise, so that a table is never flat."""
TINY = 1e-150


class Evidence(NamedTuple):
    """What some rows say of each slot of a table."""

    steps: Floats
    """By which least squares would change its value."""
    masses: Floats
    """The steps' precisions, times `noise`."""
    noise: float
    """The variance that is left in a row."""

    @classmethod
    def of(
        cls, slots: Integers, size: int, slopes: Floats, residuals: Floats, weights: Floats
    ) -> "Evidence":
        """`slopes` are the scores' derivatives by the value. The arrays are (responses, rows)."""
        masses = np.bincount(slots, (weights * slopes * slopes).sum(axis=0), size).astype(float)
        pulls = np.bincount(slots, (weights * slopes * residuals).sum(axis=0), size)
        steps = pulls / np.maximum(masses, TINY)
        left = (weights * residuals * residuals).sum() - (steps * pulls).sum()
        freedom = max(residuals.size - int(np.count_nonzero(masses)), 1)
        return cls(steps, masses, max(float(left) / freedom, TINY))

    def excess(self, estimates: Floats) -> float:
        """Cochran's Q, less what it would be if all slots were alike."""
        mean = (self.masses * estimates).sum() / self.masses.sum()
        spread = (self.masses * (estimates - mean) ** 2).sum()
        return float(spread / self.noise - (np.count_nonzero(self.masses) - 1))

    def shrunk(self, estimates: Floats, ranked: int) -> Floats:
        """The estimates' posterior means, with DerSimonian and Laird's variance between slots.

        The first `ranked` of them rise or fall all the way.
        """
        shares, filled = self.masses / self.masses.sum(), np.count_nonzero(self.masses)
        excess = max(self.excess(estimates), LEAST_SIGNAL * filled)
        signal = shares * excess / max(1 - (shares * shares).sum(), 1e-9)
        trust = signal / (1 + signal)
        mean = (trust * estimates).sum() / trust.sum()
        values = mean + trust * (estimates - mean)
        if self.masses[:ranked].any():
            values[:ranked] = monotone(values[:ranked], np.where(shares, 1 + signal, 0)[:ranked])
        return np.asarray(values)


def monotone(values: Floats, weights: Floats) -> Floats:
    """The nearest values that rise or fall. One without weight lies between its neighbours."""
    places, known = np.arange(len(values)), np.flatnonzero(weights)
    values, weights = values[known], weights[known]
    fits = [sign * _rising(sign * values, weights) for sign in (1, -1)]
    best = min(fits, key=lambda fit: (weights * (fit - values) ** 2).sum())
    return np.asarray(np.interp(places, known, best))


def _rising(values: Floats, weights: Floats) -> Floats:
    """Pool adjacent violators."""
    pools: list[tuple[float, float, int]] = []
    for value, weight in zip(values.tolist(), weights.tolist(), strict=True):
        count = 1
        while pools and pools[-1][0] > value:
            last, mass, more = pools.pop()
            value = (last * mass + value * weight) / (mass + weight)
            weight, count = mass + weight, count + more
        pools.append((value, weight, count))
    return np.array([value for value, _, count in pools for _ in range(count)])
