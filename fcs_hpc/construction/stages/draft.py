"""A construction under way, and the steps that several stages take on it."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fcs_hpc.construction.job import SearchJob
from fcs_hpc.construction.problem import Problem
from fcs_hpc.construction.runner import Runner
from fcs_hpc.construction.split import Split
from fcs_hpc.construction.tables import Table
from fcs_hpc.errors import InputError
from fcs_hpc.formula import Formula
from fcs_hpc.formula.tree import join_programs, split_programs
from fcs_hpc.laws.verdict import Verdict
from fcs_hpc.search.result import SearchResult
from fcs_hpc.store.run_result import FrontEntry
from fcs_hpc.types import Floats, Program


@dataclass(frozen=True)
class Found:
    """A feature, with the learner's error on it and the features before it."""

    formula: Formula
    error: float
    evaluations: int
    convergence: Floats
    seconds: float

    @classmethod
    def unsearched(cls, formula: Formula, error: float) -> "Found":
        return cls(formula, error, 0, np.array([[0, error]]), 0.0)


class Effort(NamedTuple):
    """What a search for all features at once has spent."""

    evaluations: int = 0
    convergence: Floats | None = None


@dataclass
class Draft:
    problem: Problem
    runner: Runner
    split: Split
    """It has all rows, where the problem may have a sample."""
    tables: Sequence[Table] = ()
    """The tables of levels that a formula could use."""
    seeds: tuple[Program, ...] = ()
    """Sets for annealing to start from."""
    annealed: SearchResult | None = None
    job: SearchJob | None = None
    """The job of annealing."""
    effort: Effort = field(default_factory=Effort)
    formulas: list[Formula] = field(default_factory=list)
    """The best set, without the fixed features."""
    shorter: list[list[Formula]] = field(default_factory=list)
    """Sets for the front, with the fixed features."""
    unexplained: float = 1.0
    """The share of a constant model's loss that the terms leave."""
    verdict: Verdict | None = None
    found: list[Found] = field(default_factory=list)
    alternatives: list[FrontEntry] = field(default_factory=list)

    def archive(self) -> list[list[Formula]]:
        """The best set that annealing met at each size."""
        return [*map(split_programs, self.annealed.by_size if self.annealed else ())]

    def losses(self, sets: Sequence[Sequence[Formula]], status: str) -> list[float]:
        """Cross-validate whole sets by what the search lowers, on the scaled target."""
        judge = self.problem.judge(companions=max(map(len, sets), default=1) - 1)
        return self.runner.errors(judge, [*map(join_programs, sets)], status)

    def errors(self, sets: Sequence[Sequence[Formula]], status: str) -> list[float]:
        """Return the same in the target's own units."""
        errors, unit = self.losses(sets, status), self.problem.unit
        return [min(e * unit, sys.float_info.max) if math.isfinite(e) else e for e in errors]

    def in_order(self, formulas: list[Formula]) -> list[Found]:
        """Score each formula with those before it, as far as the learner can."""
        errors = self.errors(
            [formulas[:k] for k in range(1, len(formulas) + 1)], "scoring the features"
        )
        scored = next(
            (k for k, error in enumerate(errors) if not math.isfinite(error)), len(errors)
        )
        if scored < len(self.problem.fixed):
            raise InputError(
                f"The learner cannot score the fixed formula {self.problem.text(formulas[scored])}"
                ", or it repeats another feature. Change it, or leave it out."
            )
        return [Found.unsearched(formulas[k], errors[k]) for k in range(scored)]

    def first_usable_column(self, earlier: Sequence[Formula]) -> Formula | None:
        """The last resort of a search whose few candidates were all screened."""
        screen = self.problem.job(0, earlier).screen(self.runner.shared)
        columns = (Formula((column,)) for column in range(self.problem.training.inputs.shape[1]))
        return next((one for one in columns if screen.values(one.program()) is not None), None)
