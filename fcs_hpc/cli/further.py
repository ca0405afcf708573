"""The searches that follow a run's own: those of --assess, and those of --repeats."""

import argparse
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from fcs_hpc.assessment.assessing import Request, assessed, check_resamples
from fcs_hpc.assessment.held import Held, in_parts
from fcs_hpc.assessment.repeating import searched_ahead
from fcs_hpc.assessment.resamples import FOLDS
from fcs_hpc.cli.execution import checkpoint_path
from fcs_hpc.construction import identity
from fcs_hpc.engine import Engine
from fcs_hpc.errors import InputError
from fcs_hpc.settings import Settings
from fcs_hpc.store.checkpoint import Checkpoint
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.table import Dataset


def add_assessment_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("how far to trust it").add_argument
    add("--assess", type=int, metavar="N", help="search again on N resamples, such as 20")
    add("--permutations", type=int, metavar="M", help="a p-value, from M shuffled targets")


class Further:
    """They belong to the first seed, and share its checkpoint."""

    def __init__(self, arguments: argparse.Namespace, outs: Mapping[int, Path | None]) -> None:
        """`outs` has each seed's file."""
        self._arguments, self._outs, self._first = arguments, outs, min(outs)
        self.request = Request.of(arguments.assess, arguments.permutations, arguments.size)
        self._ahead: dict[int, Held] = {}
        if self.request and arguments.earlier:
            raise InputError(
                "The formulas of --from have seen the rows that --assess would hold out. Leave "
                "one of them out."
            )

    @property
    def searches(self) -> int:
        """Of the assessment."""
        return self.request.resamples + self.request.permutations if self.request else 0

    @property
    def has_searched(self) -> bool:
        """Whether the first run took longer than each of the others will."""
        return bool(self.request or self._ahead)

    def check(self, dataset: Dataset, settings: Settings) -> None:
        """Take the settings that all repeats share, and refuse what cannot be assessed."""
        self._shared = settings
        if self.request:
            check_resamples(dataset, settings)
        elif settings.resampled:
            with suppress(InputError):  # the result then says that it is untested
                check_resamples(dataset, settings)
                self.request = Request(FOLDS, size=self._arguments.size)

    def identity(self, digest: str, settings: Settings) -> dict[str, Any]:
        request = self.request if settings.seed == self._first else None
        return _identity(digest, settings, request)

    def identity_of(self, result: RunResult) -> dict[str, Any]:
        done, size = result.assessment, self._arguments.size
        request = Request(done.resamples, done.permutations, size) if done else None
        return _identity(result.digest, result.settings, request)

    def run(
        self,
        own: Callable[[Engine], RunResult],
        dataset: Dataset,
        settings: Settings,
        engine: Engine,
    ) -> RunResult:
        """`own` is the run with these settings."""
        if held := self._ahead.pop(settings.seed, None):
            return own(replace(engine, checkpoint=held, followed=True))
        if settings.seed != self._first or not (self.request or len(self._outs) > 1):
            return own(engine)
        engine, further = in_parts(engine)
        searches = max(self.searches, len(self._outs) - 1)
        result = own(replace(engine, followed=searches >= engine.pool.workers))
        nodes = sum(formula.size for formula in result.features.formulas)
        if self.request and nodes <= (self.request.size or nodes):  # or --size is about to fail
            result = assessed(result, dataset, self.request, further)
        self._search_ahead(dataset, self._shared, further)
        return result

    def _search_ahead(self, dataset: Dataset, settings: Settings, engine: Engine) -> None:
        def begun(out: Path | None) -> bool:
            return bool(
                out and self._arguments.resume and (out.exists() or checkpoint_path(out).exists())
            )

        seeds = [seed for seed, out in self._outs.items() if seed != self._first and not begun(out)]
        self._ahead = searched_ahead(dataset, settings, seeds, engine)
        digest = ""
        for seed, held in self._ahead.items():
            if (out := self._outs[seed]) and held.arrays:  # the shared checkpoint is about to go
                digest = digest or dataset.digest()
                wanted = self.identity(digest, replace(settings, seed=seed))
                Checkpoint(checkpoint_path(out), wanted).save(held.arrays)


def _identity(digest: str, settings: Settings, request: Request | None) -> dict[str, Any]:
    request = None if settings.resampled else request
    asked = (
        (request.resamples, request.permutations or None, request.size) if request else [None] * 3
    )
    return identity(digest, settings.as_asked) | dict(
        zip(("assess", "permutations", "size"), asked, strict=True)
    )
