"""The formulas together with the learner that was fitted on them."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fcs_hpc.assessment.conformal import PredictionIntervals
from fcs_hpc.construction.split import Split
from fcs_hpc.errors import InputError
from fcs_hpc.estimators.base import FormulaEstimator
from fcs_hpc.estimators.messages import warn
from fcs_hpc.formula import FeatureSet
from fcs_hpc.learners.base import Learner
from fcs_hpc.learners.kinds import LEARNERS
from fcs_hpc.learners.model import Model
from fcs_hpc.model.cautions import RowChecks, where_defined
from fcs_hpc.types import Floats, Task
from fcs_hpc.wording import for_python


class Predictor(FormulaEstimator):
    _model: Model
    _own_task: Task

    def _task(self) -> Task:
        if self.task not in (None, self._own_task):
            raise InputError(
                f"{type(self).__name__} does {self._own_task}, not {self.task!r}. Leave task out."
            )
        return self._own_task

    def caution(self, X: Any) -> NDArray[np.object_]:
        """Return each row's reasons to distrust its prediction. An ordinary row has empty text."""
        return self._checked(X)[1]

    def _counted(self, X: Any, weights: Any) -> Any:
        """Return the weights of a score, times the rows' frequencies if `X` has them."""
        if self.frequency is None:
            return weights
        check_is_fitted(self)
        frame = self._columns.match(X, type(self).__name__)
        counts = np.nan_to_num(np.asarray(frame.get(self._columns.name(self.frequency), 1), float))
        return counts * (np.ones(len(frame)) if weights is None else np.asarray(weights))

    def _outputs(self, X: Any, extrapolate: bool | None) -> Floats:
        return self._warned(X, extrapolate)[0]

    def _warned(self, X: Any, extrapolate: bool | None) -> tuple[Floats, RowChecks]:
        outputs, _, checks = self._checked(X, extrapolate)
        with for_python():
            for warning in checks.warnings():
                warn(warning)
        return outputs, checks

    def _checked(
        self, X: Any, extrapolate: bool | None = None
    ) -> tuple[Floats, NDArray[np.object_], RowChecks]:
        features = self._fitted_features()
        checks = RowChecks(replace(features, extrapolates=self._extrapolates(extrapolate)))
        with for_python():
            return *checks.add(self._columns.match(X, type(self).__name__)), checks


class FormulaRegressor(RegressorMixin, Predictor):
    """Predict numbers from a few short formulas. The parameters are FeatureConstructor's."""

    _own_task = "regression"

    def predict(self, X: Any, *, extrapolate: bool | None = None) -> Floats:
        """Return a prediction for each row, or NaN where a formula is undefined."""
        outputs, checks = self._warned(X, extrapolate)
        return checks.exposed(where_defined(self._model.predict, outputs))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R2. With `trials` it is that of the fractions, each weighed by its trials."""
        sample_weight = self._counted(X, sample_weight)
        if self.trials is not None:
            check_is_fitted(self)
            y, trials = self._rates(X, y)
            sample_weight = trials * (1 if sample_weight is None else np.asarray(sample_weight))
        return float(super().score(X, y, sample_weight))

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """Return each row's lower and upper end, by CV+. It needs a fit with `assess`."""
        check_is_fitted(self)
        with for_python():
            intervals = PredictionIntervals(self._fold_models, self._config, self._seed)
            frame = self._columns.match(X, type(self).__name__)
            ends = intervals.of(frame, level, self._extrapolates())
        ends[np.isnan(self._checked(X)[0]).any(axis=1)] = np.nan
        return ends


def _learner_has(method: str) -> Any:
    def check(self: "FormulaClassifier") -> bool:
        learner = self._config.given if hasattr(self, "_config") else self.learner
        if learner is None or isinstance(learner, str):
            return method == LEARNERS.get(str(learner), Learner).confidence
        return hasattr(self._model.estimator if hasattr(self, "_model") else learner, method)

    return available_if(check)


class FormulaClassifier(ClassifierMixin, Predictor):
    """Predict classes from a few short formulas. The parameters are FeatureConstructor's.

    `classes_` holds the labels in sorted order. `score` is the accuracy, as in scikit-learn.
    """

    _own_task = "classification"
    classes_: NDArray[Any]

    def predict(self, X: Any, *, extrapolate: bool | None = None) -> NDArray[Any]:
        """Return each row's likeliest class, or None where a formula is undefined."""

        def labels(outputs: Floats) -> NDArray[Any]:
            model = self._model
            return self.classes_[np.searchsorted(model.classes_, model.predict(outputs))]

        return where_defined(labels, self._outputs(X, extrapolate))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy."""
        return float(super().score(X, y, self._counted(X, sample_weight)))

    @_learner_has("predict_proba")
    def predict_proba(self, X: Any, *, extrapolate: bool | None = None) -> Floats:
        outputs = self._outputs(X, extrapolate)
        return where_defined(self._model.predict_proba, outputs)

    @_learner_has("decision_function")
    def decision_function(self, X: Any, *, extrapolate: bool | None = None) -> Floats:
        outputs = self._outputs(X, extrapolate)
        return where_defined(self._model.decision_function, outputs)

    def _learn(self, split: Split, features: FeatureSet, values: Floats, y: Any) -> dict[str, Any]:
        dataset, given = split.dataset, np.asarray(y).ravel()
        classes = np.array(dataset.labels)
        if given.dtype.kind == classes.dtype.kind or classes.dtype.kind == "U":
            # The caller's own values, which need not be str, int64 or float64.
            classes = given[dataset.source_rows[np.unique(dataset.target, return_index=True)[1]]]
        classes = classes[np.argsort(dataset.labels)]
        return super()._learn(split, features, values, y) | {"classes_": classes}
