"""What a model predicts for some rows, and how well."""

import math
import warnings
from typing import Any

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.losses import Loss, metrics
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats, Integers, Target

METHODS = ("predict", "predict_proba", "decision_function")


class Predictions:
    """A model's answers, computed once, so that any part of the rows can be scored quickly."""

    def __init__(self, model: Any, columns: Floats, response: Response, loss: Loss) -> None:
        self.response, self.target, self._loss = response, response.labelled, loss
        self._model, self._columns = model, columns
        self._answers: dict[str, Any] = {}

    @property
    def values(self) -> Target:
        return self._answer("predict")

    def score(self, rows: Integers | None = None) -> float:
        return self._measure(self._loss.score, rows)

    def loss(self, rows: Integers | None = None) -> float:
        return self._measure(self._loss.error, rows)

    def measures(self) -> dict[str, float]:
        """The score, the loss, and the usual metrics of the task."""
        with np.errstate(all="ignore"):
            usual = self._of_classes() if hasattr(self, "classes_") else self._of_numbers()
        return {"score": self.score(), "loss": self.loss(), **usual}

    def confidences(self) -> Floats | None:
        """A column for each class, which rises with the model's belief in it."""
        for method in METHODS[1:]:
            if hasattr(self._model, method):
                values = self._answer(method)
                return np.column_stack([-values, values]) if values.ndim == 1 else values
        return None

    def _of_numbers(self) -> dict[str, float]:
        sizes, weights = np.abs(self.target - self.values), self.response.weights
        unit = float(sizes.max()) or 1.0  # keeps the squares in range
        return {
            "rmse": unit * math.sqrt(np.average((sizes / unit) ** 2, weights=weights)),
            "mae": float(np.average(sizes, weights=weights)),
        }

    def _of_classes(self) -> dict[str, float]:
        target, classes, weights = self.target, self.classes_, self.response.weights
        found = dict.fromkeys(("log_loss", "auc", "brier"), math.nan)
        if (confidences := self.confidences()) is not None:
            areas = [
                area_under_roc(target == label, column, weights)
                for label, column in zip(classes, confidences.T, strict=False)
                if 0 < np.count_nonzero(target == label) < len(target)
            ]
            found["auc"] = float(np.mean(areas)) if areas else math.nan
        if hasattr(self._model, "predict_proba"):
            probabilities = self._answer("predict_proba").astype(np.float64)
            own = metrics.true_probabilities(target, classes, probabilities)
            squares = (probabilities**2).sum(axis=1) - 2 * own + 1
            found["log_loss"] = metrics.log_loss(own, weights)
            found["brier"] = float(np.average(squares, weights=weights))
            if len(classes) == 2:  # by custom, that of one class
                found["brier"] /= 2
        return found | {"accuracy": float(np.average(self.values == target, weights=weights))}

    def _measure(self, measure: Any, rows: Integers | None) -> float:
        rows = np.arange(len(self.target)) if rows is None else rows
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
        return self._predictions._model.__sklearn_tags__()


def roc_curve(positive: Any, confidence: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """The rates of false and of true positives, as the threshold falls."""
    _, step = np.unique(-confidence, return_inverse=True)
    weights = np.ones(len(step)) if weights is None else weights
    false, true = (
        np.append(0, np.bincount(step, weights * part).cumsum()) for part in (~positive, positive)
    )
    return false / false[-1], true / true[-1]


def area_under_roc(positive: Any, confidence: Floats, weights: Floats | None) -> float:
    false, true = roc_curve(positive, confidence, weights)
    return float(np.trapezoid(true, false))
