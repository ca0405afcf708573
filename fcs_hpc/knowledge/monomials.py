"""Short products and quotients of columns, listed by their dimension."""

import math
from itertools import combinations_with_replacement
from typing import NamedTuple, Self

import numpy as np

from fcs_hpc.types import Floats, Integers

MOST_FACTORS, MOST_MONOMIALS = 4, 10_000
DECIMALS = 10


class Monomials(NamedTuple):
    """A kind is all inputs of one dimension. Kinds count from 1."""

    dimensions: Floats
    """Ascending, and within one dimension from few factors to many."""
    factors: Integers
    """Each row has the kinds that multiply, then the negatives of those that divide, then 0."""
    members: Integers
    member_starts: Integers
    """Kind k has the inputs members[member_starts[k - 1] : member_starts[k]]."""

    @classmethod
    def of(cls, dimensions: Floats) -> Self:
        """From each input's dimension as one number. A pure number is never a factor."""
        members = np.argsort(dimensions, kind="stable")
        members = members[dimensions[members] != 0]
        sizes, starts, counts = np.unique(
            dimensions[members], return_index=True, return_counts=True
        )
        kinds = [*range(1, len(sizes) + 1), *range(-len(sizes), 0)]
        rows = [(k, -k) for k, count in enumerate(counts, 1) if count > 1]
        products: list[tuple[int, ...]] = [*rows]
        for count in range(1, MOST_FACTORS + 1):
            if count == 1 or math.comb(len(kinds) + count - 1, count) <= MOST_MONOMIALS:
                every = combinations_with_replacement(kinds, count)
                products += (one for one in every if not any(-kind in one for kind in one))
        padded = [(*one, *[0] * (MOST_FACTORS - len(one))) for one in products]
        factors = np.array(padded, np.int64).reshape(-1, MOST_FACTORS)
        totals = np.concatenate([[0], sizes, -sizes[::-1]])[factors].sum(axis=1).round(DECIMALS)
        order = np.lexsort((np.count_nonzero(factors, axis=1), totals))
        return cls(totals[order], factors[order], members, np.append(starts, len(members)))
