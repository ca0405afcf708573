"""What a feature construction found."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from fcs_hpc.formula import FeatureSet, Formula
from fcs_hpc.formula.legend import stated
from fcs_hpc.knowledge.given import direction_notes
from fcs_hpc.knowledge.model_units import ModelUnits, unit_notes
from fcs_hpc.knowledge.units import Units
from fcs_hpc.laws.verdict import Verdict
from fcs_hpc.learners.model import Model
from fcs_hpc.losses import USUAL, Loss
from fcs_hpc.model import FittedModel
from fcs_hpc.model.estimates import estimated
from fcs_hpc.model.fitted import has_equation, no_summary
from fcs_hpc.model.numbers import Column
from fcs_hpc.pools.limits import single_threaded_blas
from fcs_hpc.settings import Settings
from fcs_hpc.store.assessment import Assessment
from fcs_hpc.store.fold_models import FoldModel
from fcs_hpc.store.metrics import Metrics
from fcs_hpc.store.typed_json import plain
from fcs_hpc.table.response import HasResponse, Response
from fcs_hpc.types import Floats, Folds, Integers, Task
from fcs_hpc.version import VERSION


@dataclass(frozen=True)
class Round:
    """The k-th feature: its search, and the learner's scores on the first k features."""

    cv_error: float
    train_score: float
    test_score: float | None
    """None without test rows."""
    evaluations: int
    convergence: Floats
    """Rows of (evaluations, the best error from there on)."""
    seconds: float


@dataclass(frozen=True)
class FrontEntry:
    """A set of features, to weigh against others by its size and its cross-validation error."""

    formulas: tuple[Formula, ...]
    cv_error: float

    @property
    def size(self) -> int:
        return sum(formula.size for formula in self.formulas)


def undominated(entries: Iterable[FrontEntry]) -> tuple[FrontEntry, ...]:
    """From short to long, each with a lower error than the one before, beyond rounding."""
    distinct: dict[frozenset[Formula], FrontEntry] = {}
    for entry in entries:  # of one set in several orders, the first
        distinct.setdefault(frozenset(entry.formulas), entry)
    front: list[FrontEntry] = []
    for entry in sorted(distinct.values(), key=lambda entry: (entry.size, entry.cv_error)):
        last = front[-1].cv_error if front else math.inf
        if entry.cv_error < last and not math.isclose(entry.cv_error, last):
            front.append(entry)
    return tuple(front)


@dataclass(frozen=True)
class Searched:
    """The set that a search returned."""

    formulas: tuple[Formula, ...]
    rounds: tuple[Round, ...]


@dataclass(frozen=True)
class Tested:
    """The first search of a refitted run. The run's test scores and metrics are those of this."""

    formulas: list[str]
    equation: str | None
    train_rows: int
    test_rows: int


def final_model(
    model: Model,
    settings: Settings,
    features: FeatureSet,
    target_name: str,
    outputs: Floats,
    response: Response,
    column: Column,
) -> FittedModel:
    """Return a learner's equation with the errors of its numbers. It takes the training rows."""
    whole = FittedModel.of(model, features, target_name, outputs, response.labelled)
    if any(column(j) is None for formula in features.formulas for j in formula.columns):
        return whole  # an older file may hold only a sample of its table
    # Where the search chose the link, nobody has claimed that the counts follow Poisson's law.
    is_counted = (
        settings.as_asked.learner in ("poisson", "logistic") and response.counts is not None
    )
    rows = outputs, response, column
    estimates = estimated(whole, model.config.linear_loss, *rows, settings.fix, is_counted)
    return replace(whole, estimates=estimates, expands=not settings.features)


@dataclass(frozen=True)
class RunResult(HasResponse):
    settings: Settings
    dataset: str
    digest: str
    target_name: str
    task: Task
    columns: int
    """Of the table, before text became indicators."""
    features: FeatureSet
    rounds: tuple[Round, ...]
    front: tuple[FrontEntry, ...]
    baseline_train_score: float | None
    baseline_test_score: float | None

    source_rows: Integers
    """Each row's position in the user's file. All other row numbers count the rows kept."""
    train_rows: Integers
    test_rows: Integers
    folds: Folds
    response: Response
    """For every row, with the run's class weights."""
    values: Floats
    """For every row, the features."""
    input_rows: Integers
    inputs: Floats
    """The encoded table at `input_rows`: every row, unless a file kept only a sample."""
    test_predictions: Floats | Integers | None = None
    """From all features, as in `target`. An older file has none."""
    cut_short: bool = False
    """Whether it was made from a checkpoint, before the search's end."""
    stored_model: FittedModel | None = None
    """What a file held. Use `model`."""
    baseline_model: Model | None = None
    """The learner on all columns, until it has been measured. No file holds it."""
    metrics: Metrics | None = None
    groups: Integers | None = None
    time: Floats | None = None
    """As in the dataset, for the intervals of another set's scores. An older file has neither."""
    assessment: Assessment | None = None
    fold_models: tuple[FoldModel, ...] = ()
    """For prediction intervals, if it was assessed."""
    law: Verdict | None = None
    """Of the preset law, on the equation that its search returned."""
    searched: Searched | None = None
    """Only where `features` is another set, chosen from the front by its size."""
    front_inputs: Mapping[int, Floats] = field(default_factory=dict)
    """Where `inputs` is a sample: every row of the inputs that some set reads."""
    units: Units | None = None
    cv_loss_name: str | None = None
    """What a file says its CV errors are. Use `cv_loss`."""
    tested: Tested | None = None
    """It is there if the result was found again on all rows, which leaves it no test rows."""
    version: str = VERSION
    """Of the fcs-hpc that found it."""

    @property
    def sampled(self) -> bool:
        return len(self.inputs) < len(self.target)

    @cached_property
    def model(self) -> FittedModel | None:
        """The final model, or None for a learner that has no equation."""
        if self.stored_model or not has_equation(self.settings.learner_config(self.task)):
            return self.stored_model and self.stored_model.in_units(self.units)
        outputs, rows = self.outputs, self.train_rows

        def column(j: int) -> Floats | None:
            values = self.front_inputs.get(j) if self.sampled else self.inputs[:, j]
            return None if values is None else values[rows]

        with single_threaded_blas():
            training = outputs[rows], self.response.take(rows), column
            fitted = self.fitted(outputs), self.settings, self.features, self.target_name
            return final_model(*fitted, *training).in_units(self.units)

    @property
    def own_law(self) -> Verdict | None:
        """The verdict, unless another equation was chosen from the front."""
        return None if self.searched else self.law

    @property
    def knowledge_notes(self) -> list[str]:
        """What follows from units, directions and an exposure, or whether a law was found."""
        if self.law:
            return [] if self.searched else self.law.notes()
        notes = unit_notes(self.units, self.features) if self.units else []
        if (layout := self.features.encoding.layout).per:
            notes.append(f"Scores are of {layout.rate_name(self.target_name)}, with weights.")
        labels = self.labels if self.settings.learner != "ordinal" else ()
        return notes + direction_notes(self.settings.monotone, labels, self.loss.predicts)

    def fitted(self, columns: Floats) -> Model:
        """The run's learner with its rows, weights and seed, on a matrix that has every row."""
        config, rows = self.settings.learner_config(self.task), self.train_rows
        return Model.fitted(config, columns[rows], self.response.take(rows), self.settings.seed)

    @property
    def outputs(self) -> Floats:
        """For every row, what the learner gets."""
        return self.features.beside_kept(self.inputs, self.values)

    @property
    def loss(self) -> Loss:
        return self.settings.loss(self.task)

    @property
    def cv_loss(self) -> Loss:
        """The loss of the CV errors: the searched one, unless a file names the usual one."""
        usual = USUAL[self.task]
        return usual if self.cv_loss_name == usual.name else self.loss

    @property
    def metric(self) -> str:
        return self.loss.metric

    @property
    def _model_units(self) -> ModelUnits | None:
        link = self.model.link if self.model else None
        return ModelUnits.of(self.units, self.features, link) if self.units else None

    def summary(self) -> dict[str, Any]:
        """Return what `--json` prints: nothing in it depends on time or on the machine."""
        return {
            "formulas": self.features.texts,
            "sizes": [formula.size for formula in self.features.formulas],
            "cv_errors": [one.cv_error for one in self.rounds],
            "cv_loss": self.cv_loss.name,
            "train_scores": [one.train_score for one in self.rounds],
            "test_scores": [one.test_score for one in self.rounds],
            "baseline_test_score": self.baseline_test_score,
            "evaluations": sum(one.evaluations for one in self.rounds),
            **({"cut_short": True} if self.cut_short else {}),
            "task": self.task,
            "learner": self.settings.describe()["learner"],
            "rows": len(self.target),
            "columns": self.columns,
            **(
                plain(self.model.summary(self.settings.as_asked.learner))
                if self.model
                else no_summary()
            ),
            **{key: one for key, one in stated(self.features.used_inputs).items() if one},
            **({"units": plain(self._model_units)} if self.units else {}),
            **({"law": law, "constants": law["constants"]} if (law := plain(self.own_law)) else {}),
            **({"tested": plain(self.tested)} if self.tested else {}),
            "metrics": plain(self.metrics),
            **({"assessment": plain(self.assessment)} if self.assessment else {}),
        }
