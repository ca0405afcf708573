"""A dataset made ready for the scorers of subsets."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from fcs_hpc._core.subsets import SPARE_ROWS, KernelScorer, NeighbourScorer, SubsetScorer
from fcs_hpc._core.validator import CrossValidator
from fcs_hpc.learners.model import Scaler
from fcs_hpc.settings import Settings
from fcs_hpc.synergy.settings import SynergySettings
from fcs_hpc.table import Dataset, Encoding, make_folds
from fcs_hpc.table.splits import unpacked_folds
from fcs_hpc.types import Arrays, Floats, Folds, Integers, Task

MOST_NEIGHBOURS = 29


@dataclass(frozen=True)
class Scoring:
    """The small part of a scorer; the large part is the arrays that a pool shares."""

    learner: str
    task: Task
    classes: int
    most_neighbours: int
    """1 for a learner that has none."""

    def scorer(self, shared: Arrays, stop: Integers) -> SubsetScorer:
        scorer = self._unweighted(shared, stop)
        if "class_weights" in shared:
            scorer.weigh_classes(shared["class_weights"])
        return scorer

    def _unweighted(self, shared: Arrays, stop: Integers) -> SubsetScorer:
        table, inputs = shared["table"], shared["input_starts"]
        target, starts = shared["target"], shared["fold_starts"]
        if self.learner == "knn":
            counts = self.most_neighbours
            return NeighbourScorer(table, inputs, target, self.classes > 0, starts, counts, stop)
        folds = unpacked_folds(shared["fold_rows"], starts)
        config = Settings(learner=self.learner).learner_config(self.task)
        setups = (config.setup(count + 1, 0) for count in range(len(table)))
        options = np.array([*map(config.learner.kernel_options, setups)], np.float64)
        validator = CrossValidator(
            self.learner, target, self.classes, folds, table[:0], options[0].tolist(), 0, stop
        )
        return KernelScorer(table, inputs, validator, options)


@dataclass(frozen=True)
class Prepared:
    scoring: Scoring
    arrays: Arrays
    folds: Folds
    notes: tuple[str, ...]
    guess_score: float | None
    """Of always guessing the commonest class."""

    @classmethod
    def of(cls, dataset: Dataset, settings: SynergySettings) -> Self:
        rows = np.arange(len(dataset.target))
        folds = make_folds(dataset, rows, settings.folds, settings.seed)
        encoding = Encoding.fit(dataset.features, rows, codes=False)
        inputs, input_starts = _inputs_by_column(dataset, encoding)
        target = dataset.target.astype(np.float64)
        if dataset.task == "regression":  # with variance 1, the squared error is 1 - R2
            target = _standardized(target[:, None])[:, 0]
        # Of equally near rows the earlier counts, and many files are sorted by their target.
        place = np.random.RandomState(settings.seed).permutation(len(rows))
        lists = [part[np.argsort(place[part])] for fold in folds for part in fold]
        fold_rows = np.concatenate(lists)
        arrays: Arrays = {
            "input_starts": input_starts,
            "fold_rows": fold_rows,
            "fold_starts": np.cumsum([0, *map(len, lists)]),
        }
        if settings.learner == "knn":
            padded = np.pad(fold_rows, (0, SPARE_ROWS))
            table = _unit_range(inputs).astype(np.float32).T.take(padded, axis=1)
            arrays |= {"table": table, "target": target[fold_rows]}
        else:
            arrays |= {"table": np.ascontiguousarray(_standardized(inputs).T), "target": target}
        fewest_rows = min(len(train) for train, _ in folds)
        neighbours = min(MOST_NEIGHBOURS, fewest_rows) if settings.learner == "knn" else 1
        scoring = Scoring(settings.learner, dataset.task, len(dataset.labels), neighbours)
        guess_score = None
        if dataset.labels:
            classes = len(dataset.labels)
            counts = np.array([np.bincount(dataset.target[v], None, classes) for _, v in folds])
            shares = counts / counts.sum(axis=1, keepdims=True)
            if settings.balanced:
                arrays["class_weights"] = weights = _balancing(shares)
                shares = shares * weights
            guess_score = float(shares[:, np.bincount(dataset.target).argmax()].mean())
        return cls(scoring, arrays, folds, encoding.notes, guess_score)

    def scorer(self) -> SubsetScorer:
        return self.scoring.scorer(self.arrays, np.zeros(1, np.int32))


def _balancing(shares: Floats) -> Floats:
    """By fold and class, the weight with which each class in a fold counts alike."""
    present = np.count_nonzero(shares, axis=1, keepdims=True)
    return np.divide(1, shares * present, np.zeros_like(shares), where=shares > 0)


def _inputs_by_column(dataset: Dataset, encoding: Encoding) -> tuple[Floats, Integers]:
    """A text column has several inputs. A column that has none gets a constant one."""
    counted = Counter(item.column for item in encoding.inputs)
    counts = np.array([counted[name] for name in dataset.features.columns])
    inputs = np.insert(encoding.transform(dataset.features), counts.cumsum()[counts == 0], 0, 1)
    return inputs, np.cumsum([0, *np.maximum(counts, 1)])


def _standardized(inputs: Floats) -> Floats:
    return Scaler.fit(inputs, "standard").apply(inputs)


def _unit_range(inputs: Floats) -> Floats:
    """Min-max scaling, but around the median, where float32 then has its finest steps."""
    halves = inputs / 2  # their differences cannot overflow
    widths = np.ptp(halves, axis=0)
    return (halves - np.median(halves, axis=0)) / np.where(widths > 0, widths, 1)
