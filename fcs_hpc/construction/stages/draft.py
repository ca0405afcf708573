"""A construction under way, and the steps that several stages take on it."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fcs_hpc.construction.denoising import Denoised
from fcs_hpc.construction.job import SearchJob
from fcs_hpc.construction.levels.tables import Levels
from fcs_hpc.construction.problem import Problem
from fcs_hpc.construction.runner import Runner
from fcs_hpc.construction.split import Split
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


@dataclass
class Draft:
    problem: Problem
    runner: Runner
    split: Split | None = None
    """For a referee of what the user knows, who needs all training rows."""
    seeds: tuple[Program, ...] = ()
    """Sets for annealing to start from."""
    denoised: Denoised | None = None
    done: float = 0.0
    """The share of the run's progress that the stages so far have shown."""
    searches: list[SearchResult] = field(default_factory=list)
    """Those whose sets may become the result. The main one is last."""
    proxy_evaluations: int = 0
    """Of each feature's budget, those that a proxy learner has spent."""
    job: SearchJob | None = None
    """Of the main search."""
    formulas: list[Formula] = field(default_factory=list)
    """Their best set, without the fixed features."""
    shorter: list[list[Formula]] | None = None
    """Sets for the front, if they are not the searches' own."""
    verdict: Verdict | None = None
    found: list[Found] = field(default_factory=list)
    alternatives: list[FrontEntry] = field(default_factory=list)
    levels: Levels | None = None
    """Those among the problem's inputs."""
    front_levels: Levels | None = None
    """Those with which the alternatives were scored."""

    @property
    def unit(self) -> float:
        """Turns an error of the main search into one in the target's own units."""
        config = self.problem.config
        if self.denoised is None:
            return self.problem.unit
        return config.loss.unit(self.denoised.target, config.scaling)

    def archive(self) -> list[list[Formula]]:
        """The best set that the searches met at each size."""
        by_size = {len(programs): programs for one in self.searches for programs in one.by_size}
        return [*map(split_programs, by_size.values())]

    def losses(self, sets: Sequence[Sequence[Formula]], status: str) -> list[float]:
        """Cross-validate whole sets by what the search lowers, on the scaled target."""
        return self.runner.errors(self.problem.judge(), [*map(join_programs, sets)], status)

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
