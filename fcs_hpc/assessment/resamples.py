"""Which rows each resample learns from and is scored on, and how a target is shuffled."""

from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from fcs_hpc._core.search import stream_key
from fcs_hpc.errors import InputError
from fcs_hpc.reading.limits import FEWEST_ROWS
from fcs_hpc.settings import Settings
from fcs_hpc.table import Dataset, make_folds
from fcs_hpc.table.splits import DEFAULT_FOLDS, SEED_LIMIT
from fcs_hpc.types import Folds, Integers
from fcs_hpc.wording import flag

FOLDS = 5
"""Of a round. With fewer, a resample would be too small to speak for the run; with more,
resamples would be too alike to show what another sample gives."""
FORWARD_FOLDS = 9
"""Of these the last FOLDS count, which learn from the first 50% to 90% of the rows."""
ROUND, SEARCH, SHUFFLE = range(101, 104)
"""What a random stream is for."""


@dataclass(frozen=True)
class Resampling:
    """Rounds of cross-validation. Its methods take the training rows, as a dataset of their own."""

    settings: Settings

    def folds(self, training: Dataset, number: int) -> Folds:
        """Of the round with this number."""
        rows, seed = np.arange(len(training.target)), self._seed(ROUND, number)
        if not isinstance(self.settings.folds, Integral):  # a splitter knows what belongs together
            return make_folds(training, rows, self.settings.folds, seed)
        if training.time is not None:
            return make_folds(training, rows, FORWARD_FOLDS, seed)[-FOLDS:]
        return make_folds(training, rows, FOLDS, seed)

    def settings_of(self, resample: int) -> Settings:
        folds = self.settings.folds
        if not isinstance(folds, Integral) and (
            not hasattr(folds, "split") or hasattr(folds, "test_fold")
        ):
            folds = DEFAULT_FOLDS  # given positions mean nothing among fewer rows
        return replace(self.settings, test_size=0.0, seed=self._seed(SEARCH, resample), folds=folds)

    def check(self, training: Dataset) -> None:
        """Refuse, before any search, rows that cannot be resampled."""
        try:
            folds = self.folds(training, 0)
            for train, _ in folds:
                if len(train) < FEWEST_ROWS:
                    raise InputError(f"One has {len(train)} rows, and {FEWEST_ROWS} are needed.")
                make_folds(training, train, self.settings_of(0).folds, 0)
        except InputError as error:
            raise InputError(
                f"The training rows are too few for {flag('assess')}, which splits them once more. "
                f"{error}"
            ) from None
        if len(folds) < 2:
            raise InputError(f"{flag('assess')} needs at least 2 folds. Change {flag('folds')}.")

    def shuffled(self, training: Dataset, number: int) -> Dataset:
        """With a target that has nothing to do with the columns. A weight stays with its target."""
        random = np.random.RandomState(self._seed(SHUFFLE, number))
        source = _shuffled_rows(training, random)
        response = training.response.take(source)
        if len(np.unique(source)) < len(source):  # a group's one target went to another's rows
            response = replace(response, weights=training.response.weights)
        return replace(training, response=response)

    def _seed(self, purpose: int, number: int) -> int:
        return stream_key(self.settings.seed, purpose, number) % SEED_LIMIT


def _shuffled_rows(training: Dataset, random: np.random.RandomState) -> Integers:
    """For each row, the row whose target it gets. Targets that belong together stay together."""
    count = len(training.target)
    if training.groups is not None:
        return _shuffled_groups(training.groups, training.target, random)
    if training.time is None:
        return random.permutation(count)
    order, source = np.argsort(training.time, kind="stable"), np.empty(count, np.int64)
    source[order] = np.roll(order, random.randint(count))
    return source


def _shuffled_groups(
    groups: Integers, target: np.ndarray, random: np.random.RandomState
) -> Integers:
    _, first, group_of, sizes = np.unique(groups, True, True, True)
    if np.array_equal(target, target[first][group_of]):  # the target is one of whole groups
        return np.asarray(random.permutation(first)[group_of])
    # Groups of one size trade their targets, and each group's are shuffled.
    places = np.lexsort((group_of, sizes[group_of]))
    new_numbers = random.permutation(len(sizes))[group_of]
    source = np.empty(len(groups), np.int64)
    source[places] = np.lexsort((random.permutation(len(groups)), new_numbers, sizes[group_of]))
    return source
