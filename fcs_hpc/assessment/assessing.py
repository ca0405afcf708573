"""Repeats a run's whole procedure on resamples of its training rows, and sums up what they find."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, NamedTuple, Self

import numpy as np

from fcs_hpc.assessment.aspects import Levels, levels_of, used_aspects
from fcs_hpc.assessment.bands import coefficient_bands, effect_bands
from fcs_hpc.assessment.procedures import Procedure, run_all
from fcs_hpc.assessment.resamples import Resampling
from fcs_hpc.assessment.scores import Scores
from fcs_hpc.assessment.stability import Stability
from fcs_hpc.assessment.tables import rows_of
from fcs_hpc.assessment.tallies import Rounds, Tallier
from fcs_hpc.assessment.trials import (
    Finding,
    ResampleRivals,
    ResampleSearch,
    RivalFinding,
    ShuffledSearch,
    comparable,
)
from fcs_hpc.engine import Engine
from fcs_hpc.errors import InputError
from fcs_hpc.formula import FeatureSet
from fcs_hpc.pools.limits import single_threaded_blas
from fcs_hpc.settings import Settings, whole_number
from fcs_hpc.store.assessment import Assessment
from fcs_hpc.store.checkpoint import from_array, restoring
from fcs_hpc.store.fold_models import FoldModel
from fcs_hpc.store.run_result import FrontEntry, RunResult
from fcs_hpc.store.typed_json import typed
from fcs_hpc.table import Dataset, split_rows
from fcs_hpc.table.response import Response
from fcs_hpc.types import Arrays, Floats
from fcs_hpc.wording import counted, flag

FEWEST_RESAMPLES, MOST_SEARCHES = 2, 10_000
TIED = 1e-9


@dataclass(frozen=True)
class Request:
    resamples: int
    permutations: int = 0
    size: int | None = None
    """The most nodes, if the run took its set from the front."""
    rivals: bool = True

    @classmethod
    def of(cls, assess: Any, permutations: Any, size: int | None) -> Self | None:
        """From what the user gave. None if that asks for no assessment."""
        if assess is None:
            if permutations is not None:
                raise InputError(
                    f"{flag('permutations')} is a part of an assessment. Add {flag('assess', 20)}."
                )
            return None
        return cls(
            whole_number(flag("assess"), assess, FEWEST_RESAMPLES, MOST_SEARCHES),
            whole_number(flag("permutations"), permutations or 0, 0, MOST_SEARCHES),
            size,
        )


class Subject(NamedTuple):
    """What a search on all training rows found."""

    features: FeatureSet
    front: Sequence[FrontEntry]
    cv_error: float
    settings: Settings
    """They name the learner that it chose."""
    response: Response
    """The training rows, with the weights that it fitted them by."""


def check_resamples(dataset: Dataset, settings: Settings) -> None:
    """Call it before the run's own search, so that a refusal loses nothing."""
    Resampling(settings).check(_training(dataset, settings))


def assessed(result: RunResult, dataset: Dataset, request: Request, engine: Engine) -> RunResult:
    found = result.features, result.front, result.rounds[-1].cv_error
    subject = Subject(*found, result.settings, result.response.take(result.train_rows))
    # The sets that the run started from have seen the rows that a resample holds out.
    settings = replace(result.settings.as_asked, start_sets=())
    settings = replace(settings, test_size=0.0) if result.tested else settings
    assessment, fold_models = assess(dataset, settings, subject, request, engine)
    cut_short = result.cut_short or engine.cut_short
    return replace(result, assessment=assessment, fold_models=fold_models, cut_short=cut_short)


def assess(
    dataset: Dataset, settings: Settings, subject: Subject, request: Request, engine: Engine
) -> tuple[Assessment | None, tuple[FoldModel, ...]]:
    """There is no assessment, but a warning, if too few resamples have an answer."""
    engine.watcher.phase("preparing the resamples")
    work = engine.call(lambda: _Assessing(_training(dataset, settings), settings, subject, request))
    searches, fits = work.procedures()
    shuffled = counted(request.permutations, "shuffled target")
    engine.watcher.note(
        f"Searching again on {request.resamples:,} resamples"
        + (f" and {shuffled}." if request.permutations else ".")
    )
    answers = run_all("assessment", searches, fits, work.training, settings, engine)
    engine.cut_short |= len(answers) < len(searches) + len(fits)
    with restoring():
        searched = [answers[name] for name in searches if name in answers]
        failures = [from_array(one["failure"]) for one in searched if "failure" in one]
        fold_models = tuple(FoldModel.of(one) for one in searched if "trained" in one)
        findings, rivals = work.findings(answers)
    if failures:
        engine.watcher.warn(
            f"{len(failures):,} of {request.resamples:,} resamples failed, and are left out: "
            f"{failures[0]}"
        )
    if len(findings) < FEWEST_RESAMPLES:
        engine.watcher.warn("Too few resamples have an answer for an assessment.")
        return None, ()
    engine.watcher.phase("summing up the resamples")
    with single_threaded_blas():
        return engine.call(lambda: work.summary(findings, rivals, answers)), fold_models


def _training(dataset: Dataset, settings: Settings) -> Dataset:
    """No test row gets past this."""
    return rows_of(dataset, split_rows(dataset, settings.test_size, settings.seed)[0])


class _Assessing:
    def __init__(
        self, training: Dataset, settings: Settings, subject: Subject, request: Request
    ) -> None:
        self._resampling, encoding = Resampling(settings), subject.features.encoding
        if settings.protocol.is_law:  # as in the run, a gap in one of its columns costs the row
            used = training.features[[item.column for item in subject.features.used_inputs]]
            training = rows_of(training, np.flatnonzero(used.notna().all(axis=1)))
        calendars = {item.column: item.calendar for item in encoding.inputs if item.calendar}
        self.training = replace(training, meanings=replace(training.meanings, calendars=calendars))
        self._settings, self._subject, self._request = settings, subject, request
        self._folds = self._resampling.folds(training, 0)
        self._inputs: Floats = encoding.transform(training.features)
        self._levels: dict[str, Levels] = {
            column: levels_of(encoding, self._inputs, column)[0]
            for column in used_aspects(subject.features)
        }

    def procedures(self) -> tuple[dict[str, Procedure], dict[str, Procedure]]:
        """The searches, and the fits of the rivals."""
        resampling, folds, request = self._resampling, len(self._folds), self._request
        searches: dict[str, Procedure] = {}
        fits: dict[str, Procedure] = {}
        for number in range(request.resamples):
            search = ResampleSearch(resampling, number, folds, self._levels, request.size)
            searches[f"resample {number}"] = search
            if request.rivals:
                fits[f"rivals {number}"] = ResampleRivals(resampling, number, folds)
        for number in range(request.permutations):
            searches[f"shuffle {number}"] = ShuffledSearch(resampling, number, request.size)
        return searches, fits

    def findings(
        self, answers: Mapping[str, Arrays]
    ) -> tuple[dict[int, Finding], list[RivalFinding]]:
        """By the number of their resample. The rivals count only if each of those has them."""

        def read(name: str, kind: type) -> Any:
            found = answers.get(name, {}).get("finding")
            return None if found is None else typed(kind, from_array(found), name)

        numbers = range(self._request.resamples)
        findings = {n: one for n in numbers if (one := read(f"resample {n}", Finding))}
        rivals = [read(f"rivals {number}", RivalFinding) for number in findings]
        return findings, rivals if all(rivals) else []

    def summary(
        self,
        numbered: dict[int, Finding],
        rivals: list[RivalFinding],
        answers: Mapping[str, Arrays],
    ) -> Assessment:
        training, subject, findings = self.training, self._subject, list(numbered.values())
        metric, rounds = (
            self._settings.loss(training.task).metric,
            self._rounds(list(numbered)),
        )
        held = np.concatenate([rows for _, rows in self._folds[: len(findings)]])
        rows = training.response.take(held).effective_rows
        # A splitter of the user's may go forward in time too, and then leaves later rows unused.
        forward = any(len(a) + len(b) < len(training.target) for a, b in self._folds)
        scores = Scores(findings, rivals, rounds, Tallier.of(metric, training, forward), rows)
        stability = Stability(findings, rounds, subject.features)
        sizes = scores.sizes([entry.size for entry in subject.front])
        return Assessment(
            *scores.own(),
            metric=metric,
            resamples=self._request.resamples,
            scores=scores.each(),
            linear=scores.linear(),
            forest=scores.forest(),
            sizes=sizes,
            suggested_nodes=scores.suggested(sizes),
            columns=stability.columns(),
            pairs=stability.pairs(),
            terms=stability.terms(),
            stand_ins=stability.stand_ins(self._inputs),
            parts=stability.parts(),
            coefficients=coefficient_bands(
                training, subject.settings, subject.response, subject.features, self._inputs
            ),
            effects=effect_bands(findings, self._levels),
            permutations=self._request.permutations,
            p_value=self._p_value(answers),
        )

    def _rounds(self, numbers: list[int]) -> Rounds:
        """A last round that is not whole joins the one before."""
        size = len(self._folds)
        last = max(self._request.resamples // size - 1, 0)
        trained, held = np.sum([[*map(len, fold)] for fold in self._folds], axis=0)
        # Stretches of time, groups of unequal sizes or a fixed splitter give every round the same.
        folds_of = lru_cache(1)(partial(self._resampling.folds, self.training))
        held_out = (folds_of(number // size)[number % size][1] for number in numbers)
        distinct = len({hashlib.sha256(np.sort(rows).data).digest() for rows in held_out})
        round_of = [min(number // size, last) for number in numbers]
        return Rounds(round_of, float(held / trained), distinct / len(numbers))

    def _p_value(self, answers: Mapping[str, Arrays]) -> float | None:
        """The run counts as one of the shuffles, which makes it exact for any number of them."""
        names = [f"shuffle {number}" for number in range(self._request.permutations)]
        if not names or not answers.keys() >= set(names):
            return None
        own = comparable(self._subject.cv_error, self._subject.settings, self._subject.response)
        as_good = sum(float(answers[name]["cv_error"]) <= own + TIED * abs(own) for name in names)
        return (1 + as_good) / (1 + len(names))
