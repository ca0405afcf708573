"""What a finished search has found."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fcs_hpc.formula.tree import split_programs
from fcs_hpc.search import annealing
from fcs_hpc.search.islands import NEVER
from fcs_hpc.search.migration import MigratingIslands
from fcs_hpc.types import Arrays, Floats, Program


@dataclass(frozen=True)
class SearchResult:
    winners: list[Program]
    """The best first; none if every candidate was screened."""
    by_size: list[Program]
    """From annealing, the best set of each size."""
    error: float
    evaluations: int
    convergence: Floats
    """Rows of (evaluations, the best error from there on)."""
    seconds: float

    @classmethod
    def of(cls, islands: MigratingIslands, seconds: float = 0.0) -> "SearchResult":
        states = [state for state in islands.states if state is not None]
        if not states:
            return cls([], [], np.inf, 0, np.zeros((0, 2)), seconds)
        best = min(states, key=lambda state: state["best_error"][0])
        error, total = float(best["best_error"][0]), sum(islands.spent)
        # As if the islands had moved in step.
        points = sorted(point for state in states for point in _points(state["curve"]))
        curve: list[tuple[float, float]] = []
        for spent, reached in [*points, (np.inf, error)]:
            if reached < (curve[-1][1] if curve else np.inf):
                evaluations = float(np.minimum(islands.spent, spent).sum())
                if curve and curve[-1][0] == evaluations:
                    curve.pop()
                curve.append((evaluations, reached))
        winners, by_size = [best["best"]] if len(best["best"]) else [], []
        if islands.plan.annealing:
            winners, by_size = annealing.winners(states), annealing.best_by_size(states)
        return cls(winners, by_size, error, total, np.array(curve).reshape(-1, 2), seconds)

    def save(self) -> Arrays:
        numbers = np.array([self.error, self.evaluations, self.seconds])
        saved = {"numbers": numbers, "convergence": self.convergence}
        for name, sets in (("winners", self.winners), ("by_size", self.by_size)):
            saved |= {f"{name}/{number}": programs for number, programs in enumerate(sets)}
        return saved

    @classmethod
    def load(cls, saved: Arrays, columns: int) -> "SearchResult":
        error, evaluations, seconds = saved["numbers"].tolist()
        winners, by_size = (
            [programs for name, programs in saved.items() if name.startswith(prefix)]
            for prefix in ("winners/", "by_size/")
        )
        for programs in (*winners, *by_size):
            if any(max(one.columns, default=0) >= columns for one in split_programs(programs)):
                raise ValueError("a formula names a column that does not exist")
        convergence = saved["convergence"].astype(np.float64)
        if convergence.shape[1:] != (2,) or not 0 <= evaluations < NEVER:
            raise ValueError("a finished search's progress is impossible")
        return cls(winners, by_size, error, int(evaluations), convergence, seconds)


def _points(curve: Floats) -> Iterator[tuple[float, float]]:
    return zip(curve[::2].tolist(), curve[1::2].tolist(), strict=True)
