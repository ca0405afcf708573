"""What the three formula estimators share: their parameters, the search, and its results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.utils.validation import check_is_fitted

from fcs_hpc.assessment.assessing import Request, Subject, assess, check_resamples
from fcs_hpc.construction.pipeline import find_features
from fcs_hpc.construction.sizing import checked_size, features_within
from fcs_hpc.construction.split import Split
from fcs_hpc.errors import InputError
from fcs_hpc.estimators.exports import Exports
from fcs_hpc.estimators.fitting import TableEstimator
from fcs_hpc.estimators.messages import warn
from fcs_hpc.formula import FeatureSet
from fcs_hpc.formula.legend import stated
from fcs_hpc.knowledge.model_units import ModelUnits
from fcs_hpc.knowledge.units import Units
from fcs_hpc.learners.model import Model
from fcs_hpc.model import FittedModel
from fcs_hpc.model.baselines import TABLES
from fcs_hpc.model.fitted import has_equation
from fcs_hpc.pools.limits import single_threaded_blas
from fcs_hpc.presets import PRESETS
from fcs_hpc.settings import Settings, settings_for, whole_number
from fcs_hpc.settings.resolving import preset_of, reading_for, task_of
from fcs_hpc.settings.values import WHOLE_NUMBERS
from fcs_hpc.store.run_result import final_model
from fcs_hpc.store.typed_json import plain
from fcs_hpc.table import Dataset
from fcs_hpc.table.events import events_and_times, has_two_fields
from fcs_hpc.table.unseen import find_unseen, unseen_warnings
from fcs_hpc.types import AskedTask, Constant, Floats, Task
from fcs_hpc.wording import counted, for_python

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMNS = ("frequency", "exposure", "trials")
"""The parameters that each name a column of X."""
NOT_SETTINGS = ("n_features", "size", "task", "cv", "random_state", "n_jobs", "verbose",
                "assess", "permutations", "extrapolate", "not_missing", *COLUMNS)  # fmt: skip
"""Every other parameter is the setting of the same name."""
OF_THE_MODEL = (
    "law_",
    "equation_",
    "intercept_",
    "coef_",
    "constants_",
    "priors_",
    "means_",
    "variances_",
    "units_",
    "odds_ratios_",
    "thresholds_",
)
"""Attributes that only some learners give."""
USUAL_FEATURES = 2
Texts = str | Sequence[str]


@dataclass(eq=False, repr=False)
class FormulaEstimator(Exports, TableEstimator):
    """The parameters are described in FeatureConstructor."""

    n_features: int | None = None
    _: KW_ONLY
    max_terms: int | None = None
    learner: Any = None
    task: Task | None = None
    search: str | None = None
    height: int | None = None
    population: int | None = None
    evaluations: int | None = None
    cv: Any = None
    preset: str | None = None
    random_state: Any = 0
    time_limit: float | None = None
    max_nodes: int | None = None
    max_size: int | None = None
    size: int | None = None
    functions: Texts | None = None
    start: Texts | None = None
    fix: Texts | None = None
    equation: str | None = None
    per: str | int | None = None
    keep_original: bool | None = None
    units: Mapping[str, str] | str | None = None
    monotone: Mapping[str, int] | str | None = None
    require: Texts | None = None
    define: Texts | None = None
    search_rows: int | None = None
    learner_options: dict[str, Any] | None = None
    scale: bool | None = None
    backend: str | None = None
    scoring: Any = None
    class_weight: Any = None
    islands: int | None = None
    migration_interval: int | None = None
    migrants: int | None = None
    topology: str | None = None
    assess: int | None = None
    permutations: int | None = None
    not_missing: Sequence[float] | None = None
    n_jobs: int | None = None
    verbose: bool = False
    extrapolate: bool = False
    frequency: str | int | None = None
    exposure: str | int | None = None
    trials: str | int | None = None
    race: bool | None = None
    _model: Model | None = field(init=False)

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Search for the formulas on every row. Rows that share a group stay in one fold.

        `sample_weight` reaches the search, its errors and the final model.
        """
        preset = PRESETS[preset_of(vars(self))]
        task, reading = self._task() or preset.task, reading_for(preset, vars(self))
        y, parts = self._target_and_parts(y)
        with self._fitting(X, y, groups, task, reading, sample_weight, parts) as fitting:
            engine, dataset, _ = fitting
            settings, fits = self._settings(dataset), int(hasattr(self, "predict"))
            size = checked_size(self.size)
            if request := Request.of(self.assess, self.permutations, size):
                check_resamples(dataset, settings)
            found = find_features(dataset, settings, engine, final_fits=fits)
            split, front = found.split, found.front
            features, errors = engine.call(lambda: features_within(found, size))
            values = features.outputs(split.inputs)
            with single_threaded_blas():
                learned = engine.call(lambda: self._learn(split, features, values, y))
            learned |= _with_units(learned["_equation"], found.problem.units, features)
            if found.verdict and features == found.features:
                learned["law_"] = plain(found.verdict)
                columns = [one.name for one in fields(Constant)]
                learned["constants_"] = pd.DataFrame(found.verdict.constants, columns=columns)
            subject = Subject(features, front, errors[-1], split.settings, split.response)
            assessment, fold_models = (
                assess(dataset, settings, subject, request, engine) if request else (None, ())
            )
        self.assessment_, self._fold_models = plain(assessment), fold_models
        for name in vars(self).keys() & OF_THE_MODEL:
            delattr(self, name)
        for name, value in learned.items():
            setattr(self, name, value)
        self._features, self._config, self._seed = features, split.config, split.settings.seed
        self._values, self._response = values, split.response
        self._target_name = dataset.target_name
        self.task_ = dataset.task
        self.formulas_ = features.texts
        self.levels_, self.fills_ = stated(features.used_inputs).values()
        self.sizes_ = [formula.size for formula in features.formulas]
        self.cv_errors_ = errors
        self.front_ = pd.DataFrame(
            [(one.size, one.cv_error, features.texts_of(one.formulas)) for one in front],
            columns=["nodes", "cv_error", "formulas"],
        )
        return self

    def plot(self, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
        """Draw the learner over the first two features, under the training rows.

        `X` and `y` add test rows to the picture.
        """
        from fcs_hpc.report.model_plot import plot_model

        check_is_fitted(self)
        values, target = self._values, self._response.labelled
        if (X is None) != (y is None):
            raise InputError("plot takes test rows as X and y together, or neither.")
        if X is not None:
            defined = ~np.isnan(more := self._feature_values(X)).any(axis=1)
            values = np.concatenate([values, more[defined]])
            target = np.concatenate([target, self._rates(X, y)[0][defined]])
        train, test = np.split(np.arange(len(values)), [len(self._values)])
        if kept := len(self._features.kept):
            # No row has the columns' medians together with other values of their own formulas.
            values = values[:, kept : kept + 2]
            model = self._fitted_on(values[train])
        else:
            model = self._final_model()
        return plot_model(
            model,
            values,
            target,
            train,
            test,
            formulas=self.formulas_,
            target_name=self._features.encoding.layout.rate_name(self._target_name),
            without_columns=bool(kept),
            ax=ax,
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.non_deterministic = self.time_limit is not None
        return tags

    def _target_and_parts(self, y: Any) -> tuple[Any, dict[str, Any]]:
        """Return the target, and by role the other columns of the response or their values."""
        parts = {role: getattr(self, role) for role in COLUMNS}
        if role := next((role for role in COLUMNS if np.ndim(parts[role])), None):
            raise InputError(f"{role} names a column of X. Put its values there, and name that.")
        if self._takes_times(y):
            parts["event"], y = events_and_times(y)
        return y, parts

    def _takes_times(self, y: Any) -> bool:
        """Whether `y` is to be read as censored times."""
        if has_two_fields(y) and hasattr(self, "predict"):
            raise InputError("y has two fields, as censored times do. Use FormulaSurvival.")
        return has_two_fields(y)

    def _learn(self, split: Split, features: FeatureSet, values: Floats, y: Any) -> dict[str, Any]:
        """Return the attributes of the final model. A transformer fits it only for its equation."""
        if not has_equation(split.config):
            model = split.fit(values) if hasattr(self, "predict") else None
            return {"_model": model, "_equation": None}
        model = split.fit(values)
        rows = values, split.response, lambda j: split.inputs[:, j]
        whole = final_model(model, split.settings, features, split.dataset.target_name, *rows)
        numbers = {f"{name}_": value for name, value in whole.numbers().items()}
        for name, value in whole.ratio_summary(split.settings.as_asked.learner).items():
            numbers[f"{name}_"] = pd.DataFrame(value) if name in TABLES else np.array(value)[()]
        if whole.estimates:
            numbers["constants_"] = pd.DataFrame(whole.estimates.constants)
        return {"_model": model, "_equation": whole, "equation_": whole.equation, **numbers}

    def _rates(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return `y` for each unit of any exposure or trials, and those."""
        if not self._features.encoding.layout.per:
            return np.asarray(self._target_and_parts(y)[0]).ravel(), 1
        with for_python():
            sizes = self._features.encoding.sizes(self._columns.match(X, type(self).__name__))
        return np.asarray(y).ravel() / np.where(sizes > 0, sizes, 1), np.nan_to_num(sizes)

    def _final_model(self) -> Model:
        return self._model or self._fitted_on(self._values)

    def _fitted_on(self, columns: Floats) -> Model:
        with single_threaded_blas():
            return Model.fitted(self._config, columns, self._response, self._seed)

    def _feature_values(self, X: Any) -> Floats:
        features = self._fitted_features().trimmed()
        with for_python():
            frame = self._columns.match(X, type(self).__name__)
            values = features.transform(frame)
            _, unseen = find_unseen(features.encoding, frame)
            for warning in unseen_warnings(features.encoding, unseen):
                warn(warning)
        if rows := np.isnan(values).any(axis=1).sum():
            warn(f"A formula is undefined, and so NaN, in {counted(rows, 'row')}.")
        return values

    def _task(self) -> AskedTask | None:
        """A learner that can do only one task settles it."""
        if self.task is not None or self.learner is None:
            return self.task
        if isinstance(self.learner, str):
            return task_of(self.learner)
        if isinstance(self.learner, type) or not hasattr(self.learner, "__sklearn_tags__"):
            return None
        if is_classifier(self.learner):
            return "classification"
        return "regression" if is_regressor(self.learner) else None

    def _settings(self, dataset: Dataset) -> Settings:
        given = self.get_params(deep=False)
        features, is_transformer = self.n_features, not hasattr(self, "predict")
        if features is not None:
            features = whole_number("n_features", features, *WHOLE_NUMBERS["features"])
        elif is_transformer and self.max_terms is None and preset_of(given) != "law":
            features = USUAL_FEATURES
        is_plain = dataset.task == "regression" and not dataset.layout.parts
        if is_transformer and self.learner is None and is_plain:
            given["learner"] = "ols"  # the model after it knows nothing of a link
        return settings_for(
            dataset,
            **{name: value for name, value in given.items() if name not in NOT_SETTINGS},
            features=features,
            folds=self.cv,
            seed=self._draw_seed(),
            test_size=0.0,
        )


def _with_units(
    model: FittedModel | None, units: Units | None, features: FeatureSet
) -> dict[str, Any]:
    """The attributes that units add or change."""
    if units is None:
        return {}
    attributes = {"units_": plain(ModelUnits.of(units, features, model.link if model else None))}
    if model is None:
        return attributes
    model = model.in_units(units)
    return attributes | {"_equation": model, "equation_": model.equation}
