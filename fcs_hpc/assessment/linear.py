"""The plain rival of any formulas: a linear model on all columns, with a ridge penalty."""

import math
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from fcs_hpc.learners.config import LearnerConfig
from fcs_hpc.learners.model import Model, Scaler
from fcs_hpc.learners.softmax import NewtonLogistic
from fcs_hpc.losses import metrics
from fcs_hpc.losses.linear import GammaDeviance, PoissonDeviance
from fcs_hpc.table.response import Response
from fcs_hpc.table.weights import with_mean_one
from fcs_hpc.types import Floats, Folds, Integers, Target

PENALTIES = 100 / 4.0 ** np.arange(12)
"""For each column, on the squared coefficients of z-scores, against the summed loss."""
PATIENCE, LEAST_GAIN = 2, 1e-3
"""The penalty is lowered until so many steps have not lowered the loss by this share."""
MOST_ROWS, MOST_CELLS, FEWEST_ROWS = 100_000, 2_000_000, 1000
TUNING_ROWS, VALIDATION_ROWS, MOST_FOLDS = 2000, 400, 5
ROWS_OF_EACH_CLASS = 5
MOST_FOR_NEWTON = 100
"""Parameters."""
NEGLIGIBLE = 1e-12
"""An eigenvalue's share of the largest."""


class LinearRival:
    """Ridge or logistic regression, or for a search on a deviance, the model of that deviance."""

    def __init__(
        self,
        config: LearnerConfig,
        inputs: Floats,
        response: Response,
        folds: Folds,
    ) -> None:
        """Fit on these training rows, and choose the penalty on their `folds`."""
        target, weights = response.labelled, response.fitting_weights
        self.config, self._family = config, _family(config)
        self.name = f"ridge {self._family}".removesuffix(" squares")
        most = max(FEWEST_ROWS, min(MOST_ROWS, MOST_CELLS // inputs.shape[1]))
        rows = self._sample(target, most)
        self.fitted_rows = len(rows)
        self._penalties = PENALTIES * inputs.shape[1]
        self._scaler, self._axes = Scaler.fit(inputs[rows], "standard"), None
        if inputs.shape[1] > len(rows):
            self._axes = _row_space(self._scaler.apply(inputs[rows]))
        self._rows = self._columns(inputs[rows])
        self._target, self._unit = target[rows], 1.0
        self._weights = np.ones(len(rows)) if weights is None else with_mean_one(weights[rows])
        if self._family == "logistic":
            # scikit-learn refuses a label such as 0.5.
            self.classes_, self._target = np.unique(self._target, return_inverse=True)
        else:
            self._unit = float(np.abs(self._target).mean()) or 1.0
            self._target = self._target / self._unit
        tuning = self._sample(self._target, TUNING_ROWS)
        places = [[tuning[np.isin(rows[tuning], part)] for part in fold] for fold in folds]
        self.penalty = self._best_penalty(places)
        self._fitted = next(self._path(np.arange(len(rows)), [self.penalty]))

    def predict(self, inputs: Floats) -> Target:
        with np.errstate(over="ignore"):
            predicted = self._fitted.predict(self._columns(inputs))
            if self._family == "logistic":
                return np.asarray(self.classes_[predicted])
            return np.asarray(np.nan_to_num(predicted * self._unit))

    def predict_proba(self, inputs: Floats) -> Floats:
        return np.asarray(self._fitted.predict_proba(self._columns(inputs)))

    __sklearn_tags__ = Model.__sklearn_tags__

    def _columns(self, inputs: Floats) -> Floats:
        scaled = self._scaler.apply(inputs)
        return scaled if self._axes is None else scaled @ self._axes

    def _sample(self, target: Target, most: int) -> Integers:
        """About `most` rows, with some of every class."""
        order = np.random.RandomState(0).permutation(len(target))
        chosen = [order[:most]]
        if self._family == "logistic" and len(target) > most:
            labels = target[order]
            chosen += [order[labels == one][:ROWS_OF_EACH_CLASS] for one in np.unique(labels)]
        return np.unique(np.concatenate(chosen))

    def _best_penalty(self, folds: list[list[Integers]]) -> float:
        usable = [(a, b) for a, b in folds[::-1] if len(b) and len(set(self._target[a])) > 1]
        enough = int(np.searchsorted(np.cumsum([len(b) for _, b in usable]), VALIDATION_ROWS)) + 1
        paths = [(self._path(a, self._penalties), b) for a, b in usable[: min(enough, MOST_FOLDS)]]
        losses: list[float] = []
        for _ in self._penalties:
            loss = sum(self._loss(next(path), rows) for path, rows in paths)
            losses.append(loss if math.isfinite(loss) else math.inf)
            earlier = min(losses[:-PATIENCE], default=math.inf)
            if min(losses) > earlier * (1 - LEAST_GAIN):
                break
        return float(self._penalties[np.argmin(losses)])

    def _path(self, rows: Integers, penalties: Any) -> Iterator[Any]:
        """A fitted model for each penalty. Each starts from the one before, and replaces it."""
        columns, target, weights = self._rows[rows], self._target[rows], self._weights[rows]
        if self._family == "squares":
            yield from _ridge_path(columns, target, weights, penalties)
            return
        logistic = self._family == "logistic"
        model = _solver(
            self._family, columns.shape[1] * (len(self.classes_) - 1 if logistic else 1)
        )
        for penalty in penalties:
            if logistic:
                model.C = 1 / penalty
            else:
                model.alpha = penalty / weights.sum()
            with warnings.catch_warnings(action="ignore"):  # a solver's hints are not the user's
                model.fit(columns, target, sample_weight=weights)
            yield model

    def _loss(self, model: Any, rows: Integers) -> float:
        columns, target, weights = self._rows[rows], self._target[rows], self._weights[rows]
        if self._family == "logistic":
            own = metrics.true_probabilities(target, model.classes_, model.predict_proba(columns))
            # A class that the fold never saw costs the same at every penalty.
            return metrics.log_loss(np.where(np.isin(target, model.classes_), own, 1), weights)
        with np.errstate(all="ignore"):
            return LOSSES[self._family](target, model.predict(columns), weights)


LOSSES = {
    "squares": metrics.squared_error,
    "poisson": metrics.poisson_deviance,
    "gamma": metrics.gamma_deviance,
}


def _family(config: LearnerConfig) -> str:
    if config.task == "classification":
        return "logistic"
    families = {PoissonDeviance.name: "poisson", GammaDeviance.name: "gamma"}
    return families.get(config.loss.name, "squares")


def _solver(family: str, parameters: int) -> Any:
    if family == "logistic" and parameters <= MOST_FOR_NEWTON:
        return NewtonLogistic()
    from sklearn import linear_model

    kind = "LogisticRegression" if family == "logistic" else f"{family.capitalize()}Regressor"
    solver = "newton-cholesky" if parameters <= MOST_FOR_NEWTON else "lbfgs"
    return getattr(linear_model, kind)(solver=solver, warm_start=True)


def _row_space(columns: Floats) -> Floats:
    """Orthonormal axes that span the rows. On them, a ridge penalty gives the same model."""
    values, vectors = np.linalg.eigh(columns @ columns.T)
    kept = values > NEGLIGIBLE * values[-1]
    if not kept.any():
        return np.zeros((columns.shape[1], 1))
    return np.asarray(columns.T @ (vectors[:, kept] / np.sqrt(values[kept])))


class _Plane:
    def __init__(self, slopes: Floats, intercept: float) -> None:
        self.slopes, self.intercept = slopes, intercept

    def predict(self, columns: Floats) -> Floats:
        return columns @ self.slopes + self.intercept


def _ridge_path(columns: Floats, target: Floats, weights: Floats, penalties: Any) -> Iterator[Any]:
    """In NumPy, because importing scikit-learn takes longer than a small run."""
    centre, level = (np.average(a, axis=0, weights=weights) for a in (columns, target))
    centred = columns - centre
    weighted = centred.T * weights
    values, vectors = np.linalg.eigh(weighted @ centred)
    moments = vectors.T @ (weighted @ (target - level))
    for penalty in penalties:
        slopes = vectors @ (moments / (values + penalty))
        yield _Plane(slopes, level - centre @ slopes)
