"""Draws starting values for a formula's free constants, on the scale of the columns they meet."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from fcs_hpc._core.terms import Fitter, log
from fcs_hpc.formula.parse import Template
from fcs_hpc.formula.tree import subtree_ends
from fcs_hpc.types import Floats, Program

SHIFTS = ("add", "sub", "min", "max", "threshold")
WAVES = ("sin", "cos")


class Starts:
    """The stream is the same for every seed. The fitter has the rows that set the scales."""

    def __init__(self, template: Template, fitter: Fitter, levels: Floats) -> None:
        self._nodes, self._free, self._fitter = template.formula.nodes, template.free, fitter
        self._program, self._ends = template.formula.program(), subtree_ends(self._nodes)
        self._levels, self.random = levels, np.random.RandomState(0)
        self._joints = {at: self._joint(at) for places in template.free for at in places}

    def __call__(
        self, near: Sequence[float] = (), anew: Iterable[int] | None = None
    ) -> list[float]:
        """Draw all constants, or only some of those `near`.

        Inner constants come first, since they set the scale of the outer ones.
        """
        values, program = [*near] or [1.0] * len(self._free), self._program.copy()
        numbers = program.view(np.float64)
        for places, value in zip(self._free, values, strict=True):
            numbers[list(places)] = value
        anew = range(len(values)) if anew is None else anew
        chosen = {k: self._free[k][self.random.randint(len(self._free[k]))] for k in anew}
        for k, at in sorted(chosen.items(), key=lambda pair: -self._joints[pair[1]][0]):
            with np.errstate(all="ignore"):
                value = self._undone(program, at, self._on_scale(program, *self._joints[at]))
            numbers[list(self._free[k])] = values[k] = value if math.isfinite(value) else 1.0
        return values

    def _on_scale(self, program: Program, at: int, other: int) -> float:
        """A constant for the operator at `at`, whose operand at `other` has columns."""
        random, ends = self.random, self._ends
        parts = b"".join(program[j : ends[j]].tobytes() for j in (other, random.randint(len(ends))))
        own, elsewhere = self._fitter.values(parts, 2, self._levels)
        spread, sign = float(np.ptp(own)) / 4 or 1.0, (-1.0, 1.0)[random.randint(2)]

        def factor(least: int, greatest: int) -> float:
            return math.ldexp(1 + random.rand(), random.randint(least, greatest))

        role = self._nodes[at]
        is_angle = any(self._nodes[j] in WAVES and ends[j] > at for j in range(at))
        if not is_angle and random.rand() >= 0.7:
            role = ("sub", "mul", "pow")[random.randint(3)]
        if role in SHIFTS:
            beside = (own.max() if sign > 0 else own.min()) + sign * spread * factor(-8, 4)
            level = float(own[random.randint(len(own))] if random.rand() < 0.6 else beside)
            return -level if role == "add" else level
        if role == "pow":
            return sign * factor(-2, 2)
        # The product is near 1, as a function wants it, or near a term that it is added to.
        size = sign * factor(-4, 5) * (np.ptp(elsewhere) / 4 if random.rand() < 0.4 else 1) or 1.0
        if is_angle:  # up to Nyquist's frequency, and more often a slow one
            size = sign * factor(-5, 0) * len(own) * math.pi / 4
            size = size if random.rand() < 0.7 else sign * factor(-2, 4)
        if role == "div":
            return float(spread / size if other == at + 1 else size * np.abs(own).mean())
        return float(size / spread)

    def _undone(self, program: Program, constant: int, value: float) -> float:
        """The constant that gives its side of the joint about this value, as s does for 2 s**2."""
        for at in range(self._joints[constant][0] + 1, constant):
            node, is_second = self._nodes[at], self._ends[at + 1] <= constant
            if self._ends[at] <= constant:
                continue
            if node == "square":
                value = math.sqrt(abs(value))
            elif node == "mul":
                other = at + 1 if is_second else self._ends[at + 1]
                part = program[other : self._ends[other]].tobytes()
                value = float(value / self._fitter.values(part, 1, self._levels)[0, 0])
            elif node == "exp":
                value = log(value)
            elif node == "div" and is_second and value:
                value = 1 / value
        return value

    def _joint(self, constant: int) -> tuple[int, int]:
        """Where a constant first meets a column: the operator, and the operand with the column."""
        nodes, ends = self._nodes, self._ends
        for at in reversed(range(constant)):
            if ends[at] > constant and ends[at + 1] < ends[at]:
                other = at + 1 if constant >= ends[at + 1] else ends[at + 1]
                if any(isinstance(node, int) for node in nodes[other : ends[other]]):
                    return at, other
        raise ValueError("the formula has no column")
