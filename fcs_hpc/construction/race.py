"""Racing: a candidate gets its full cross-validation only if it keeps up with a rival in heats.

A heat's error is biased, so it is compared with the rival's in the same heat. The memo holds each
heat's errors apart, and never a decision: a race ends alike whatever the memo knows.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from fcs_hpc._core.memo import Memo
from fcs_hpc._core.scoring import Scorer
from fcs_hpc._core.search import stream_key
from fcs_hpc.learners.validation import Validation

FEWEST_TREES = 5
"""A heat with fewer is too rough to judge by."""
Errors = Callable[[Sequence[bytes]], list[float]]
"""Cross-validates sets of programs."""


def heats(validation: Validation) -> Iterator[tuple[Validation, float]]:
    """Yield the cross-validation of each heat, and its margin as a share of the rival's error."""
    config = validation.config
    for heat in config.learner.heats:
        options, folds = dict(config.options), heat.folds(validation.folds)
        for name, factor in heat.factors.items():
            option = config.learner.options[name]
            value = min(options[name] * factor, option.most)
            options[name] = round(value) if option.whole else value
        if folds and options.get("n_estimators", math.inf) >= FEWEST_TREES:
            rough = replace(validation, config=replace(config, options=options), folds=folds)
            yield rough, heat.margin / math.sqrt(len(validation.target))


class Race:
    """It runs the heats, each with its margin, and then the `final` cross-validation."""

    def __init__(
        self, scorer: Scorer, memo: Memo, final: Errors, heats: Sequence[tuple[Errors, float]]
    ) -> None:
        self._memo, self._final, self._heats = memo, final, heats
        self._key = lru_cache(lambda programs: scorer.key(np.frombuffer(programs, np.uint64)))

    def run(self, candidate: bytes, rival: bytes, rival_error: float, bar: float) -> float:
        """Return the candidate's error or, if it is dropped, an estimate that is above the bar."""
        for number, (errors, margin) in enumerate(self._heats, 1):
            pace = self._error(rival, errors, number)
            estimate = rival_error + (self._error(candidate, errors, number) - pace)
            if estimate > bar + margin * abs(pace):
                return estimate
        return self._error(candidate, self._final, 0)

    def _error(self, programs: bytes, errors: Errors, heat: int) -> float:
        if (key := self._key(programs)) is None:
            return math.inf
        key = stream_key(key, heat) | 1 if heat else key
        if (error := self._memo.recall(key)) is None:
            (error,) = errors([programs])
            self._memo.remember(key, error)
        return error
