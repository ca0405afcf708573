"""The best formulas of a run that is under way, for its log and its checkpoint."""

import time
from collections.abc import Callable

from fcs_hpc.construction.job import SearchJob
from fcs_hpc.construction.problem import Problem
from fcs_hpc.construction.tidying import tidied
from fcs_hpc.engine import Watcher
from fcs_hpc.formula import Formula
from fcs_hpc.formula.tree import split_programs
from fcs_hpc.search import annealing
from fcs_hpc.search.islands import Islands
from fcs_hpc.store.checkpoint import as_array, from_array, restoring
from fcs_hpc.types import Arrays

NAME = "so_far"
FIRST_NOTE_SECONDS, MOST_SECONDS_BETWEEN_NOTES = 15.0, 300.0


class SoFar:
    def __init__(self, problem: Problem, saved: Arrays) -> None:
        self.problem = problem
        self.formulas, self.status = so_far_in(saved)
        self._noted = self.formulas
        self._began, self._next_note = time.monotonic(), FIRST_NOTE_SECONDS

    def update(self, job: SearchJob, islands: Islands, status: str) -> None:
        self.formulas, self.status = self.best_of(job, islands), status

    def best_of(self, job: SearchJob, islands: Islands) -> list[str]:
        """A search that has no winner yet leaves the formulas of the one before."""
        states = [state for state in islands.states if state is not None]
        if job.plan.annealing:
            winners = annealing.winners(states)
        else:
            ranked = sorted(states, key=lambda state: state["best_error"][0])
            winners = [state["best"] for state in ranked if len(state["best"])]
        if winners:
            earlier = map(Formula.from_program, job.others[len(self.problem.kept) :])
            best = (tidied(self.problem, one) for one in split_programs(winners[0]))
            return [*map(self.problem.text, (*earlier, *best))]
        return self.formulas

    def note_if_due(self, watcher: Watcher, formulas: Callable[[], list[str]]) -> None:
        if (elapsed := time.monotonic() - self._began) < self._next_note:
            return
        self._next_note = elapsed + min(elapsed, MOST_SECONDS_BETWEEN_NOTES)
        self.formulas = formulas()
        if self.formulas != self._noted:
            self._noted = self.formulas
            watcher.note(f"Best so far: {'; '.join(numbered(self.formulas))}")

    def arrays(self) -> Arrays:
        return {NAME: as_array([self.formulas, self.status])}


def so_far_in(saved: Arrays) -> tuple[list[str], str]:
    """The formulas in a checkpoint, and how far its search was."""
    with restoring():
        formulas, status = from_array(saved[NAME]) if NAME in saved else ([], "")
        return [*map(str, formulas)], str(status)


def numbered(formulas: list[str]) -> list[str]:
    return [f"f{k} = {text}" for k, text in enumerate(formulas, 1)]
