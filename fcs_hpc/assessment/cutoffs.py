"""Decisions on a yes/no outcome: what a cutoff of its probability catches, and at what cost."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.assessment.exhibits import Exhibit
from fcs_hpc.assessment.verdicts import number_text
from fcs_hpc.errors import InputError
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.table.response import Label, Response
from fcs_hpc.types import Floats, Integers
from fcs_hpc.wording import quoted

RARE = 0.2
ROUND_CUTOFFS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2)
RATES = {
    "flagged": "flagged",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "ppv": "PPV",
    "npv": "NPV",
}


def judged_rows(result: RunResult) -> tuple[str, Integers]:
    """Return the name and the positions of a run's test rows, or else of its training rows."""
    if len(result.test_rows):
        return "test rows", result.test_rows
    return "training rows", result.train_rows


@dataclass(frozen=True)
class Outcome:
    """The class whose probability a cutoff is of: the second of two, unless the first is rare."""

    label: Label
    place: int
    """Among the model's classes."""
    share: float
    """Of the training rows."""

    @classmethod
    def of(cls, result: RunResult) -> Self | None:
        """Return None unless the model gives the probabilities of two classes."""
        trained = result.response.take(result.train_rows)
        classes = np.unique(trained.labelled).tolist() if result.labels else []
        learner = result.settings.learner_config(result.task).learner
        if len(classes) != 2 or learner.confidence != "predict_proba":
            return None
        first = float(np.average(trained.labelled == classes[0], weights=trained.weights))
        return cls(classes[0], 0, first) if first < RARE else cls(classes[1], 1, 1 - first)

    @property
    def cutoffs(self) -> list[float]:
        """They are a few round ones, from about its share up."""
        return [*[one for one in ROUND_CUTOFFS if one > self.share / 2][:3], 0.5]

    def risks(self, model: Any, outputs: Floats, response: Response) -> "Risks":
        probabilities = model.predict_proba(outputs)[:, self.place]
        weights = np.ones(len(response)) if response.weights is None else response.weights
        return Risks(self, response.labelled == self.label, probabilities, weights)


@dataclass(frozen=True)
class Cut:
    """A model that predicts the outcome wherever its probability is at least the cutoff."""

    model: Any
    outcome: Outcome
    cutoff: float

    @classmethod
    def of(cls, result: RunResult, model: Any, cutoff: float) -> Self:
        if not 0 < cutoff < 1:
            raise InputError(f"--cutoff takes a probability between 0 and 1, not {cutoff:g}.")
        if (outcome := Outcome.of(result)) is None:
            raise InputError(
                "--cutoff is for a model that gives the probabilities of two classes, and this is "
                "none. Leave it out."
            )
        return cls(model, outcome, cutoff)

    def predict(self, outputs: Floats) -> NDArray[Any]:
        place = self.outcome.place
        is_flagged = self.model.predict_proba(outputs)[:, place] >= self.cutoff
        return np.asarray(self.model.classes_[np.where(is_flagged, place, 1 - place)])

    @property
    def bar(self) -> float:
        """The same rule for an equation: the log-odds above which its second class is predicted."""
        return math.log(self.cutoff / (1 - self.cutoff)) * (1 if self.outcome.place else -1)

    def __str__(self) -> str:
        label = quoted(self.outcome.label)
        return f"The prediction is {label} where its probability is at least {self.cutoff:g}."

    def __getattr__(self, name: str) -> Any:
        return getattr(self.model, name)


@dataclass(frozen=True)
class Risks:
    """Some rows' probabilities of the outcome, beside whether they had it."""

    outcome: Outcome
    happened: NDArray[np.bool_]
    probabilities: Floats
    weights: Floats
    part: str = "rows"

    @classmethod
    def if_rare(cls, result: RunResult) -> "Risks | None":
        if (outcome := Outcome.of(result)) is None or outcome.share >= RARE:
            return None
        (part, rows), outputs = judged_rows(result), result.outputs
        model = result.model or result.fitted(outputs)
        return replace(outcome.risks(model, outputs[rows], result.response.take(rows)), part=part)

    def rates(self, cutoff: float, rows: Any = slice(None)) -> dict[str, float]:
        """Return those of RATES."""
        cells = 2 * self.happened[rows] + (self.probabilities[rows] >= cutoff)
        tn, fp, fn, tp = np.bincount(cells, self.weights[rows], 4) / self.weights[rows].sum()
        with np.errstate(invalid="ignore"):
            found = fp + tp, tp / (tp + fn), tn / (tn + fp), tp / (tp + fp), tn / (tn + fn)
        return dict(zip(RATES, map(float, found), strict=True))

    def net_benefit(self, cutoff: float) -> float:
        """Return the true alarms for each row, less the false ones at the cutoff's odds."""
        gains = np.where(self.happened, 1, -cutoff / (1 - cutoff))
        return float(np.average(gains * (self.probabilities >= cutoff), weights=self.weights))

    def exhibit(self) -> Exhibit:
        rows = [
            [f"{one:g}", *map(number_text, self.rates(one).values())]
            for one in self.outcome.cutoffs
        ]
        caption = (
            f"{self.happened.sum():,} of the {len(self.happened):,} {self.part} are "
            f"{quoted(self.outcome.label)}. --cutoff flags a row from that probability up."
        )
        return Exhibit(caption, ["cutoff", *RATES.values()], rows)
