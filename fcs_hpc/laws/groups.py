"""Products of powers of columns that have no dimension."""

from functools import lru_cache
from itertools import combinations, product

import numpy as np

from fcs_hpc.types import Floats

POWERS = (1, -1, 2, -2, 3, -3)
MOST_FACTORS, MOST_GROUPS, MOST_TRIED = 5, 48, 2_000_000


@lru_cache(maxsize=64)
def dimensionless_groups(dimensions: tuple[tuple[float, ...], ...]) -> Floats:
    """(groups, columns), the simplest first. None is the product of two others' parts."""
    matrix, groups, tried = np.array(dimensions), [], 0
    supports: list[set[int]] = []
    for count in range(1, MOST_FACTORS + 1):
        choices = sorted(product(POWERS, repeat=count), key=lambda one: sum(map(abs, one)))
        powers = np.array([one for one in choices if one[0] > 0], float)
        for columns in combinations(range(len(matrix)), count):
            if tried > MOST_TRIED or any(support <= set(columns) for support in supports):
                continue
            tried += len(powers)
            cancels = np.abs(powers @ matrix[list(columns)]).sum(axis=1) < 1e-9
            if cancels.any():
                supports.append(set(columns))
                groups.append(np.bincount(columns, powers[cancels.argmax()], len(matrix)))
    groups.sort(key=lambda group: np.abs(group).sum())
    return np.reshape(groups[:MOST_GROUPS], (-1, len(matrix)))
