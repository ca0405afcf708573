"""Fits a whole formula by least squares: as it is, with no intercept and no starting values."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from fcs_hpc._core.evaluator import pack_table
from fcs_hpc._core.terms import FREE_TAG, MOST_BINS, Fitter, inverse
from fcs_hpc.formula.parse import Template
from fcs_hpc.formula.tree import Formula, Node, bits_of, subtree_ends
from fcs_hpc.formula.values import evaluate
from fcs_hpc.terms.starts import WAVES, Starts
from fcs_hpc.types import Floats, Integers, Program

STARTS, SAMPLE, KEPT = 400, 400, 5
"""Starts for each constant that is not linear; their rows; how many fits go on to all rows."""
ROUGH, FINE = (1e-5, 40), (1e-15, 500)
"""The share of the squares below which a fall ends a fit, and its most steps."""
SWAP_STEPS = 12
ALIKE, ROUNDING = 1e-8, 1e-27
"""Two fits are as good within this share of their squares, plus this of the target's."""
RIDGE, MOST_INFLATION = 1e-14, 1e12
"""A constant whose variance the others raise by more than this factor is not determined."""


class Curve(NamedTuple):
    """A fitted template."""

    template: Template
    values: Floats
    """(constants, groups). Without groups there is one."""
    per: tuple[int, ...]
    """The constants that differ by group."""
    squares: float
    """The weighted sum of the squared residuals."""
    fitted: Floats
    information: Floats
    """J'WJ, for the shared constants and then each group of each in `per`."""

    @property
    def formula(self) -> Formula:
        """With the first group's values."""
        return self.template.filled(self.values[:, 0].tolist())

    @property
    def places(self) -> Integers:
        """The position of each value in `information`."""
        places = np.empty(self.values.shape, np.intp)
        shared = [k for k in range(len(places)) if k not in self.per]
        numbers = np.arange(len(self.information))
        places[shared] = numbers[: len(shared), None]
        places[list(self.per)] = numbers[len(shared) :].reshape(-1, self.values.shape[1])
        return places

    def without(self, k: int) -> tuple[Floats, tuple[int, ...]]:
        """Return `values` and `per` for the template in which constant k is fixed."""
        return np.delete(self.values, k, axis=0), tuple(j - (j > k) for j in self.per if j != k)


@dataclass(frozen=True, eq=False)
class Curves:
    """Some rows, to which it fits templates. One thread uses it at a time."""

    inputs: Floats
    """(columns, rows)."""
    target: Floats
    weights: Floats
    """Of the squared residuals."""
    groups: Integers | None = None
    """They are numbered from 0 without a gap, and are at most MOST_BINS."""
    _fitters: dict[int, Fitter] = field(default_factory=dict, init=False)

    @property
    def group_count(self) -> int:
        return 1 if self.groups is None else int(self.groups.max()) + 1

    @property
    def floor(self) -> float:
        """A sum of squares that is only rounding."""
        return ROUNDING * float((self.weights * self.target**2).sum())

    def subset(self, rows: Integers) -> Self:
        """Without the groups."""
        return type(self)(self.inputs[:, rows], self.target[rows], self.weights[rows])

    def fit(
        self,
        template: Template,
        starts: int = STARTS,
        given: Sequence[Floats] = (),
        until: tuple[float, int] = FINE,
    ) -> Curve | None:
        """Return the best fit from random starts and any `given` ones, or None if none is finite.

        Half of the starts are drawn afresh. The others draw a part of a good fit again.
        """
        count = len(self.target)
        sample = self.subset(np.sort(np.random.RandomState(0).permutation(count)[:SAMPLE]))
        draw = Starts(template, sample._fitter(0), np.zeros(0))
        curved = [k for k, is_linear in enumerate(linear_constants(template)) if not is_linear]
        best: list[Curve] = []

        def drawn() -> Iterator[Sequence[float] | Floats]:
            yield from (*given, np.ones(len(template.free)))
            for turn in range(starts * len(curved)):
                if turn < starts * len(curved) // 2 or not best:
                    yield draw()
                else:
                    near = best[draw.random.randint(len(best))].values[:, 0].tolist()
                    yield draw(near, draw.random.choice(curved, 1 + turn % 3).tolist())

        for values in drawn():
            if new := sample.refit(template, values, until=ROUGH):
                # Fits that end in one place would crowd out the others.
                same = [one for one in best if math.isclose(one.squares, new.squares, rel_tol=1e-3)]
                others = [one for one in best if not any(one is other for other in same)]
                best = sorted([*others, min(*same, new, new, key=sample._rank)], key=_squares)[
                    :KEPT
                ]
        fits = [one for near in best if (one := self.refit(template, near.values, until=until))]
        tied = [one for one in fits if self.is_as_good(one, min(fits, key=_squares))]
        return self.plainest(min(tied, key=self._rank)) if tied else None

    def refit(
        self,
        template: Template,
        values: Sequence[float] | Floats,
        per: tuple[int, ...] = (),
        until: tuple[float, int] = FINE,
    ) -> Curve | None:
        """Fit from one start, which may have a value for each group. None if it is not finite."""
        found = np.empty((len(template.free), self.group_count))
        found[:] = np.reshape(values, (len(found), -1)) if len(found) else 0
        per = tuple(sorted(per, key=lambda k: min(template.free[k])))  # as the kernel meets them
        shared = [k for k in range(len(found)) if k not in per]
        program, slots, owners = _compiled(template, per, len(self.inputs))
        program = program.copy()
        program.view(np.float64)[slots] = found[owners, 0]
        is_linear = bytes(linear_constants(template)[k] for k in (*shared, *per))
        tables = found[list(per)].ravel(), np.zeros(len(per))
        eta, (tolerance, steps) = np.zeros((1, -(-len(self.target) // 16) * 16)), until
        fit = self._fitter(len(per)).fit(
            program.tobytes(),
            len(shared),
            np.zeros(1),
            *tables,
            eta,
            tolerance,
            0,
            steps,
            is_linear,
        )
        if fit is None:
            return None
        found[shared], found[list(per)] = (
            fit.values[:, None],
            fit.levels.reshape(-1, found.shape[1]),
        )
        fitted, information = fit.eta[0, : len(self.target)], fit.information[2:, 2:]
        is_finite = np.isfinite(found).all()
        return Curve(template, found, per, 2 * fit.loss, fitted, information) if is_finite else None

    def is_as_good(self, new: Curve, old: Curve, share: float = ALIKE) -> bool:
        return new.squares <= old.squares * (1 + share) + self.floor

    def plainest(self, curve: Curve) -> Curve:
        """Of fits that differ only by signs, turns or a swap, return the one that people expect.

        Its constants are positive, and so are its differences, such as ka - ke.
        """
        template, count, phases = curve.template, len(curve.values), _phases(curve.template)

        def changed(change: dict[int, float], steps: int = 1) -> Curve:
            values = [change.get(k, value) for k, value in enumerate(curve.values[:, 0].tolist())]
            new = self.refit(template, values, until=(FINE[0], steps))
            return new if new and self.is_as_good(new, curve) else curve

        def signs(one: Curve) -> list[bool]:
            return [one.values[k, 0] < 0 for k in range(count) if k not in phases]

        def negatives(one: Curve) -> tuple[list[bool], int]:
            nodes = one.formula.nodes
            ends = subtree_ends(nodes)
            parts = [Formula(nodes[at : ends[at]]) for at, n in enumerate(nodes) if n == "sub"]
            programs = b"".join(part.program().tobytes() for part in parts)
            values = self._fitter(0).values(programs, len(parts), np.zeros(0))
            return signs(one), int((values <= 0).all(axis=1).sum())

        pairs = [*combinations(range(count), 2)]
        for chosen in (*combinations(range(count), 1), *pairs):
            flipped = {k: -curve.values[k, 0] for k in chosen}
            turned = ({k: curve.values[k, 0] + math.pi} for k in chosen if k in phases)
            curve = min(curve, *map(changed, (flipped, *turned)), key=signs)
        for k in phases:
            curve = changed({k: math.remainder(curve.values[k, 0], math.tau)})
        for j, k in pairs if negatives(curve)[1] else ():
            swapped = changed({j: curve.values[k, 0], k: curve.values[j, 0]}, SWAP_STEPS)
            curve = curve if swapped is curve else min(curve, swapped, key=negatives)
        return curve

    def covariance(self, curve: Curve) -> tuple[Floats, int]:
        """Return that of the constants, and the residuals' degrees of freedom.

        A constant that the rows do not determine has NaN in its row.
        """
        with np.errstate(all="ignore"):
            sizes = np.sqrt(np.diag(curve.information))
            scaled = np.nan_to_num(curve.information / sizes / sizes[:, None], posinf=0, neginf=0)
            inflation = inverse(scaled + RIDGE * np.eye(len(sizes)))
            rank = round(len(sizes) - RIDGE * float(np.diag(inflation).sum()))
            freedom = len(self.target) - rank
            inflation[np.diag(inflation) > MOST_INFLATION] = np.nan
            variance = curve.squares / freedom if freedom > 0 else np.nan
            return variance * inflation / sizes / sizes[:, None], freedom

    def errors(self, curve: Curve) -> Floats:
        """Return the standard error of each of its values."""
        return np.sqrt(np.diag(self.covariance(curve)[0]))[curve.places]

    def _rank(self, curve: Curve) -> tuple[float, int, float]:
        """Of equal fits, the least steep is first, and then that with the template's signs.

        Evenly spaced rows cannot tell a wave from its aliases, which are steeper.
        """
        rest = int((curve.values[:, 0] * curve.template.values < 0).sum()), curve.squares
        if not {*WAVES} & {*curve.template.formula.nodes}:
            return 0.0, *rest
        nudged = self.inputs + 1e-6 * np.ptp(self.inputs, axis=1, keepdims=True)
        with np.errstate(all="ignore"):
            steepness = np.abs(evaluate([curve.formula], nudged.T)[:, 0] - curve.fitted).sum()
        return float(f"{steepness:.2g}"), *rest

    def _fitter(self, tables: int) -> Fitter:
        if tables not in self._fitters:
            count, table = len(self.target), pack_table(self.inputs.T)
            padding = (0, table.shape[1] - count)
            groups = np.zeros(count) if self.groups is None else self.groups
            self._fitters[tables] = Fitter(
                table,
                np.pad(self.target.astype(float), padding, "edge"),
                np.pad(self.weights.astype(float), padding),
                np.tile(np.pad(groups, padding, "edge").astype(np.uint8), (tables, 1)),
                np.zeros((tables, MOST_BINS)),
                np.arange(tables + 1, dtype=np.int32) * np.int32(self.group_count),
                count=count, loss="squared", outputs=1, option=0.0,
            )  # fmt: skip
        return self._fitters[tables]


def _squares(curve: Curve) -> float:
    return curve.squares


@lru_cache
def linear_constants(template: Template) -> tuple[bool, ...]:
    """Mark as many constants as it can, from the left, in which the formula is jointly linear."""
    chosen: list[int] = []
    for k in range(len(template.free)):
        if _degree(template.formula.nodes, [template.free[j] for j in (*chosen, k)]) < 2:
            chosen.append(k)
    return tuple(k in chosen for k in range(len(template.free)))


def _degree(nodes: Sequence[Node], free: Sequence[Sequence[int]]) -> int:
    """That of a formula as a polynomial in the constants at these places, or else 2 or more."""

    def of(name: str, *below: int) -> int:
        if name in ("add", "sub", "neg"):
            return max(below)
        if name == "mul":
            return sum(below)
        return below[0] if name in ("div", "aq") and not below[1] else 2 * max(below)

    places = {at for own in free for at in own}
    marked = (n if isinstance(n, str) else 0 if at in places else 0.0 for at, n in enumerate(nodes))
    return Formula(tuple(marked)).fold(lambda _: 1, lambda _: 0, of)


def _phases(template: Template) -> list[int]:
    """The constants that are only ever added to the angle of a wave."""
    nodes, ends = template.formula.nodes, subtree_ends(template.formula.nodes)

    def is_phase(place: int) -> bool:
        above = (nodes[at] for at in reversed(range(place)) if ends[at] > place)
        return next((one for one in above if one not in ("add", "sub")), "") in WAVES

    return [k for k, places in enumerate(template.free) if all(map(is_phase, places))]


@lru_cache
def _compiled(
    template: Template, per: tuple[int, ...], columns: int
) -> tuple[Program, list[int], list[int]]:
    """Return its program for kernels/terms.h, the places of its free values, and whose each is."""
    shared = [k for k in range(len(template.free)) if k not in per]
    owner = {at: k for k, places in enumerate(template.free) for at in places}
    symbols, slots = list[int](), dict[int, int]()
    for at, node in enumerate(template.formula.nodes):
        if (k := owner.get(at)) in shared:
            slots[len(symbols) + 1] = k
            symbols += [FREE_TAG + shared.index(k), 0, bits_of(-math.inf), bits_of(math.inf)]
        else:
            symbols.append(bits_of(node if k is None else columns + per.index(k)))
    return np.array(symbols, np.uint64), [*slots], [*slots.values()]
