"""Calibration: whether what a model predicts for some rows is, on average, what happened."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from fcs_hpc.assessment.cutoffs import Outcome
from fcs_hpc.learners.linear import LinearModel
from fcs_hpc.losses.cox import kaplan_meier
from fcs_hpc.losses.links import Fraction
from fcs_hpc.losses.log_loss import LogLoss
from fcs_hpc.losses.metrics import LEAST_PROBABILITY
from fcs_hpc.losses.quantile import PinballLoss
from fcs_hpc.model.baselines import usual_time
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats, Integers
from fcs_hpc.wording import quoted

MOST_BINS, ROWS_PER_BIN = 10, 15
RIDGE = 1e-6
"""It keeps the slope finite where a few rows are told apart without an error."""


def bins_of(predicted: Floats) -> Integers:
    """Number the rows by their predictions, in bins of about equally many."""
    count = int(np.clip(len(predicted) // ROWS_PER_BIN, 2, MOST_BINS))
    edges = np.quantile(predicted, np.linspace(0, 1, count + 1)[1:-1])
    return np.unique(np.searchsorted(edges, predicted), return_inverse=True)[1]


class Calibration:
    """It is for a model that predicts numbers, probabilities or hazards.

    Of over two classes, it is the probability that the predicted class is the right one.
    """

    def __init__(
        self, result: RunResult, model: Any, outputs: Floats, response: Response, at: float | None
    ) -> None:
        self._loss = result.settings.learner_config(result.task).linear_loss
        self._response = replace(response, class_weighted=None)
        if response.labels:
            shares, outcome = model.predict_proba(outputs), Outcome.of(result)
            places = np.full(len(shares), outcome.place) if outcome else shares.argmax(axis=1)
            self.subject = f"probability of {quoted(outcome.label) if outcome else 'being right'}"
            self.predicted = shares[np.arange(len(shares)), places].astype(np.float64)
            happened = (response.labelled == model.classes_[places]).astype(int)
            self._response, self._loss = Response(happened, (0, 1), response.weights), LogLoss()
            self._raw = Fraction().link(self.predicted.clip(LEAST_PROBABILITY, 1 - 1e-15))
            return
        self.subject = result.features.encoding.layout.rate_name(result.target_name)
        self.predicted = model.predict(outputs)
        self._raw = self._loss.link.link(self.predicted)
        if response.event is not None:
            model = model.at(usual_time(result.target[result.train_rows]) if at is None else at)
            self._time, self.predicted = model.horizons[0], model.predict_proba(outputs)[:, 0]
            self.subject = f"risk by {self._time:.10g}"

    def slope(self, rows: Integers) -> float:
        """Refit on the scale of the link. Below 1, the predictions are too extreme."""
        raw, response = self._raw[rows], self._response.take(rows)
        has_events = response.event is None or response.event.any()
        if not (np.ptp(raw) and np.ptp(response.target) and has_events):
            return math.nan
        return float(LinearModel(self._loss, RIDGE).fit(raw[:, None], response).coef_.item())

    def means(self, rows: Integers) -> dict[str, float]:
        """Return the rows' mean prediction, and what it should have been."""
        response = self._response.take(rows)
        target, weights = response.target, response.unit_weights
        predicted, observed = (
            np.average(a, weights=weights) for a in (self.predicted[rows], target)
        )
        if response.event is not None:
            times, left = kaplan_meier(response)
            observed = 1 - np.append(1, left)[times.searchsorted(self._time, "right")]
            observed = observed if times[-1] >= self._time or not left[-1] else math.nan
        elif isinstance(self._loss, PinballLoss):
            errors, level = target - self.predicted[rows], self._loss.option
            observed = predicted + np.quantile(
                errors, level, weights=weights, method="inverted_cdf"
            )
        return {"predicted": float(predicted), "observed": float(observed)}

    def bins(self) -> list[dict[str, float]]:
        bins = bins_of(self.predicted)
        each = (np.flatnonzero(bins == k) for k in range(bins.max() + 1))
        return [{"rows": len(rows), **self.means(rows)} for rows in each]
