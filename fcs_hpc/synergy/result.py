"""What a synergy analysis found, and the rankings that follow from it."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fcs_hpc.synergy.job import HISTORY
from fcs_hpc.synergy.settings import SKEWED_FROM, SynergySettings
from fcs_hpc.synergy.subsets import Subsets, collect, score_of
from fcs_hpc.types import Arrays, Floats, Integers, Task
from fcs_hpc.wording import flag

MOST_PAIRS_IN_SUMMARY = 10_000
POSITIONS = ("column", "first", "second")


@dataclass(frozen=True, eq=False)
class SynergyResult:
    settings: SynergySettings
    dataset: str
    digest: str
    target_name: str
    task: Task
    rows: int
    names: tuple[str, ...]
    finals: list[Subsets]
    """Each run's last population."""
    generations: Integers
    history: Floats
    """[run, one of `generations`, one of job.HISTORY]"""
    all_errors: Floats
    """With every column, by fold. Like the next two, at the best number of neighbours."""
    column_errors: Floats
    pair_errors: Floats
    """One row for each of `collected.pairs()`."""
    guess_score: float | None = None
    """Of always guessing the commonest class. A regression and an older file have none."""

    @property
    def metric(self) -> str:
        if self.task == "regression":
            return "R2"
        return "balanced accuracy" if self.settings.balanced else "accuracy"

    @property
    def baseline_error(self) -> float:
        return float(self.all_errors.mean())

    @cached_property
    def collected(self) -> Subsets:
        return collect(self.finals, self.settings.collect)

    @cached_property
    def front(self) -> Subsets:
        """The Pareto front over all runs."""
        return Subsets.joined([final.front() for final in self.finals]).front()

    @property
    def best(self) -> Subsets:
        """The one subset with the least error; of several, the smallest."""
        return self.front[[self.front.errors.argmin()]]

    @cached_property
    def _by_run(self) -> list[Subsets]:
        return [collect([final], self.settings.collect) for final in self.finals]

    @cached_property
    def columns(self) -> Arrays:
        """The table of columns, the most important first. `column` is a position in `names`."""
        table = {
            "column": np.arange(len(self.names)),
            "importance": self.collected.importance(),
            "importance_sd": _spread(run.importance() for run in self._by_run)[0],
            "runs": np.sum([run.members.any(axis=0) for run in self._by_run], axis=0),
            "score": score_of(self.column_errors.mean(axis=1)),
        }
        return _ranked(table, "importance")

    @cached_property
    def pairs(self) -> Arrays:
        """The table of pairs that some collected subset holds, the greatest synergy first."""
        pairs = self.collected.pairs()
        first, second = pairs.T
        interaction = self.collected.interaction(pairs)
        interaction_sd, runs = _spread(run.interaction(pairs) for run in self._by_run)
        score, alone = score_of(self.pair_errors.mean(axis=1)), self.column_errors.mean(axis=1)
        better = np.where(alone[first] <= alone[second], first, second)
        table = {
            "first": first,
            "second": second,
            "synergy": interaction * score,
            "synergy_sd": interaction_sd * score,
            "runs": runs,
            "interaction": interaction,
            "score": score,
            "gain": score - score_of(alone[better]),
            "gain_sd": _spread((self.column_errors[better] - self.pair_errors).T)[0],
        }
        return _ranked(table, "synergy")

    @property
    def importance(self) -> Floats:
        """In the order of `names`."""
        return self.columns["importance"][np.argsort(self.columns["column"])]

    def matrix(self, measure: str) -> Floats:
        """A measure of `pairs`, column by column; 0 on the diagonal and for all other pairs."""
        values = np.zeros((len(self.names),) * 2)
        values[self.pairs["first"], self.pairs["second"]] = self.pairs[measure]
        return values + values.T

    def column_records(self, rows: Any = slice(None)) -> list[dict[str, Any]]:
        return self._records(self.columns, rows)

    def pair_records(self, rows: Any = slice(None)) -> list[dict[str, Any]]:
        return self._records(self.pairs, rows)

    def gaining_pairs(self) -> Integers:
        """The rows of `pairs` that gain anything, the greatest gain first."""
        gains = self.pairs["gain"]
        return np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]

    def front_records(self) -> list[dict[str, Any]]:
        front = self.front
        return [
            {
                "size": int(members.sum()),
                "error": float(error),
                "neighbours": int(neighbours) or None,
                "columns": [self.names[column] for column in np.flatnonzero(members)],
            }
            for members, error, neighbours in zip(
                front.members, front.errors, front.neighbours, strict=True
            )
        ]

    def best_record(self) -> dict[str, Any]:
        return self.front_records()[self.front.errors.argmin()]

    def summary(self) -> dict[str, Any]:
        """As JSON values, and the same wherever the analysis ran."""
        return {
            "dataset": self.dataset,
            "target": self.target_name,
            "task": self.task,
            "metric": self.metric,
            "rows": self.rows,
            "settings": self.settings.describe(),
            "baseline_error": self.baseline_error,
            "guess_score": self.guess_score,
            "subset_count": len(self.collected),
            "pair_count": len(self.pair_errors),
            "columns": self.column_records(),
            "pairs": self.pair_records(slice(MOST_PAIRS_IN_SUMMARY)),
            "pareto_front": self.front_records(),
        }

    def named(self, table: Arrays) -> Arrays:
        """Return `columns` or `pairs` with names in place of positions."""
        names = np.array(self.names, dtype=object)
        return table | {key: names[table[key]] for key in table.keys() & POSITIONS}

    def _records(self, table: Arrays, rows: Any) -> list[dict[str, Any]]:
        """A spread that is NaN, for want of a second sample, becomes None."""
        part = self.named({key: values[rows] for key, values in table.items()})
        return [
            {key: None if cell != cell else cell for key, cell in zip(part, row, strict=True)}
            for row in zip(*(values.tolist() for values in part.values()), strict=True)
        ]


def shrinking_warning(history: Floats) -> str | None:
    """Tell whether subsets lost more than one column in the last quarter of the runs."""
    sizes = history[:, :, HISTORY.index("mean_size")].mean(axis=0)
    before, last = sizes[(len(sizes) - 1) * 3 // 4], sizes[-1]
    if before - last <= 1:
        return None
    return (
        f"The subsets were still shrinking at the end, from {before:,.1f} to {last:,.1f} columns, "
        "so they hold useless ones. Use more generations."
    )


def skew_warning(guess_score: float | None, settings: SynergySettings) -> str | None:
    """For a user who has not chosen a scoring."""
    if guess_score is None or guess_score < SKEWED_FROM or settings.scoring is not None:
        return None
    return (
        f"The classes are skewed: always guessing the commonest has an accuracy of "
        f"{guess_score:.3f}. With {flag('scoring', 'balanced_accuracy')}, each class counts alike."
    )


def _ranked(table: Arrays, key: str) -> Arrays:
    order = np.lexsort((-table["score"], -table[key]))
    return {name: values[order] for name, values in table.items()}


def _spread(samples: Iterable[Floats]) -> tuple[Floats, Integers]:
    """Return the standard deviation, NaN for one sample, and how many samples are positive.

    Welford's update holds one sample at a time: there may be millions of pairs.
    """
    mean: Any = 0.0
    squares: Any = 0.0
    positive: Any = 0
    for count, sample in enumerate(samples, 1):
        step = sample - mean
        mean = mean + step / count
        squares = squares + step * (sample - mean)
        positive = positive + (sample > 0)
    return np.sqrt(squares / (count - 1 or math.nan)), positive
