"""What a model predicts for some rows, and how well."""

import math
import warnings
from typing import Any

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.learners.linear import LinearModel
from fcs_hpc.learners.model import tags_of
from fcs_hpc.losses import LinearLoss, Loss, metrics
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats, Integers, Target

METHODS = ("predict", "predict_proba", "decision_function")


class Predictions:
    """A model's answers, computed once, so that any part of the rows can be scored quickly."""

    def __init__(self, model: Any, columns: Floats, response: Response, loss: Loss) -> None:
        self.response, self.target, self._loss = response, response.labelled, loss
        self._model, self._columns, self.metric = model, columns, loss.metric
        self._answers: dict[str, Any] = {}
        self._every: Any = np.arange(len(response))

    @property
    def values(self) -> Target:
        return self._answer("predict")

    def score(self, rows: Integers | None = None) -> float:
        return self._measure(self._loss.score, rows)

    def loss(self, rows: Integers | None = None) -> float:
        return self._measure(self._loss.error, rows)

    def measures(self, rows: Any = None) -> dict[str, float]:
        """Return the score, the loss, and the loss's other metrics."""
        rows = self._every if rows is None else rows
        loss, response = self.loss(rows), self.response.take(rows)
        with np.errstate(all="ignore"):
            others = self._loss.metrics(_Replay(self), rows, response)
        if isinstance(self._loss, LinearLoss) and not self._loss.is_usual and self.metric != "D2":
            # D2 is the share of the best constant's loss that the model removes.
            least = np.ptp(response.target) and constant_loss(self._loss, response)
            others = {"d2": 1 - loss / least if least else math.nan, **others}
        return {"score": self.score(rows), "loss": loss, **others}

    def confidences(self) -> Floats | None:
        return metrics.confidences(_Replay(self), self._every)

    def _measure(self, measure: Any, rows: Integers | None) -> float:
        rows = self._every if rows is None else rows
        try:
            with warnings.catch_warnings(action="ignore"):
                return float(measure(_Replay(self), rows, self.response.take(rows)))
        except (ValueError, InputError):  # a user's scoring may be undefined on these rows
            return math.nan

    def _answer(self, method: str) -> Any:
        if method not in self._answers:
            self._answers[method] = np.asarray(getattr(self._model, method)(self._columns))
        return self._answers[method]

    @property
    def classes_(self) -> Target:
        return np.asarray(self._model.classes_)


def constant_loss(loss: LinearLoss, response: Response) -> float:
    """Return the loss of the best constant."""
    nothing = np.zeros((len(response), 1))
    return Predictions(LinearModel(loss).fit(nothing, response), nothing, response, loss).loss()


class _Replay:
    """To a loss, a model whose only column is a row's number."""

    factor = 1.0
    """So that errors are in the target's own units."""

    def __init__(self, predictions: Predictions) -> None:
        self._predictions = predictions

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._predictions._model, name)
        if name not in METHODS:
            return found

        def answer(rows: Integers) -> Any:
            return self._predictions._answer(name)[rows]

        answer.__name__ = name
        return answer

    def __sklearn_tags__(self) -> Any:
        return tags_of("classification" if self._predictions.response.labels else "regression")
