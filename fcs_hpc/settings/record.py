"""The flat record of a run's settings, as it is stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from fcs_hpc.errors import InputError
from fcs_hpc.formula.defining import read_definitions
from fcs_hpc.formula.operators import PAPER_OPERATORS
from fcs_hpc.formula.tree import Definition
from fcs_hpc.learners.config import LearnerConfig, filled_options
from fcs_hpc.learners.kinds import LEARNERS, learner_for
from fcs_hpc.losses import Loss, loss_for
from fcs_hpc.losses.base import NumberLoss
from fcs_hpc.losses.scorer import check_scoring
from fcs_hpc.presets import PRESETS, Preset
from fcs_hpc.search.kinds import LAW, SEARCHES, SearchKind
from fcs_hpc.table import Dataset
from fcs_hpc.table.response import Response
from fcs_hpc.types import Integers, Task
from fcs_hpc.wording import flag


@dataclass(frozen=True)
class Settings:
    """All that decides a result besides the data. The defaults are the study's protocol.

    A file that lacks a setting gets its default, so that has to be how things were without it.
    """

    preset: str = "paper"
    features: int | None = 2
    """It is None if the search chooses how many, up to `max_terms`."""
    learner: Any = None
    """A name, or a scikit-learn estimator."""
    learner_options: Mapping[str, Any] = field(default_factory=dict)
    backend: str = "native"
    scale: bool = True
    scoring: Any = None
    search: str = "gomea-rt"
    height: int = 4
    population: int = 100
    evaluations: int = 10_000
    islands: int = 1
    migration_interval: int = 2
    migrants: int = 2
    topology: str = "ring"
    folds: Any = 5
    """A count, or what scikit-learn's cv= takes."""
    test_size: float = 0.2
    seed: int = 0
    time_limit: float | None = None
    max_nodes: int | None = None
    functions: tuple[str, ...] = PAPER_OPERATORS
    start: tuple[str, ...] = ()
    fix: tuple[str, ...] = ()
    keep_original: bool = False
    search_rows: int | None = None
    """The most training rows that the search uses."""
    class_weight: Any = None
    """The word balanced, or a weight for some of the labels."""
    units: tuple[str, ...] = ()
    """Such as mass=kg, and perhaps the word header."""
    monotone: tuple[str, ...] = ()
    """Such as age=+."""
    require: tuple[str, ...] = ()
    define: tuple[str, ...] = ()
    start_sets: tuple[tuple[str, ...], ...] = ()
    """The sets of formulas that an earlier run found, the best first. They come from its file."""
    max_size: int | None = None
    """The most nodes in all formulas together."""
    max_terms: int | None = None
    chooses_link: bool = False
    """Whether no learner was named for a regression. A result has the one that was chosen."""
    ridge: float = 0.0
    """The final model's, in rows, where the search has chosen the link."""
    nonnegative: bool = False
    """Whether the model predicts 0 in place of anything less. The search decides it."""
    refit: bool = False
    """Whether the result is that of a second search on all rows, once the test is scored."""
    resampled: bool = False
    """Whether the table is too short to spare test rows, so that resamples give the score."""
    equation: str | None = None
    """The user's whole form, whose names that are no columns are fitted."""
    per: str | int | None = None
    """The column by whose groups a law's constants may differ."""
    race: bool = False
    """Whether clear losers are dropped before their full cross-validation."""

    @property
    def as_asked(self) -> "Settings":
        """A result's settings without what its search has decided."""
        asked = replace(self, learner="ols", ridge=0.0, nonnegative=False)
        return asked if self.chooses_link else self

    @property
    def tries_log_link(self) -> bool:
        """Fixed formulas, units and a number of features are all meant for the target as it is."""
        return self.chooses_link and not (self.fix or self.units or self.features)

    @property
    def most_features(self) -> int:
        return self.features or max(self.max_terms or 0, len(self.fix))

    @property
    def protocol(self) -> Preset:
        return PRESETS[self.preset]

    @property
    def search_kind(self) -> SearchKind:
        return LAW if self.protocol.is_law else SEARCHES[self.search]

    @property
    def has_knowledge(self) -> bool:
        return any(getattr(self, name) for name in KNOWLEDGE)

    @property
    def definitions(self) -> tuple[Definition, ...]:
        return read_definitions(self.define)

    def loss(self, task: Task) -> Loss:
        is_known = isinstance(self.learner, str) and self.learner in LEARNERS
        known = learner_for(self.learner, task) if is_known else None
        own = (
            known.loss(filled_options(known, self.learner_options))
            if known and known.loss
            else None
        )
        if own and own.predicts and self.scoring is not None:
            raise InputError(
                f"{flag('scoring')} compares predictions with the target, and {self.learner} "
                f"predicts the {own.predicts}. Leave it out."
            )
        return loss_for(task, self.scoring, own)

    def learner_config(self, task: Task) -> LearnerConfig:
        check_scoring(self.scoring)
        return LearnerConfig.of(
            self.learner,
            task,
            self.loss(task),
            self.learner_options,
            scaling=self.protocol.scaling,
            centres=self.protocol.centres,
            own_scaling=self.scale,
            kernels=self.backend == "native",
            as_is=self.protocol.is_law,
            nonnegative=self.nonnegative,
            ridge=self.ridge,
        )

    def weighed(self, dataset: Dataset, train: Integers) -> Response:
        """Return the response with the weights of its classes, or of its exposures or trials."""
        response, loss = dataset.response, self.learner_config(dataset.task).linear_loss
        if response.sizes is None or not isinstance(loss, NumberLoss):
            return response.with_class_weights(self.class_weight, train)
        own = 1 if response.weights is None else response.weights
        return replace(response, weights=own * loss.precisions(response.sizes))

    def describe(self) -> dict[str, Any]:
        """Return the settings as JSON values; a Python object becomes its repr."""
        plain = (str, int, float, dict, type(None))
        values = {item.name: getattr(self, item.name) for item in fields(self)}
        listed = {name: list(values[name]) for name in LISTS}
        listed["start_sets"] = [*map(list, self.start_sets)]
        return {name: v if isinstance(v, plain) else repr(v) for name, v in values.items()} | listed


NOT_GIVEN = ("start_sets", "chooses_link", "ridge", "nonnegative", "resampled")
GIVEN = tuple(item.name for item in fields(Settings) if item.name not in NOT_GIVEN)
"""The settings that a user can give."""
KNOWLEDGE = ("units", "monotone", "require", "define")
LISTS = ("functions", "start", "fix", *KNOWLEDGE)
