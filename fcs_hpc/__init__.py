"""Turn a table into a few short formulas on which a learner predicts well."""

from typing import TYPE_CHECKING

from fcs_hpc.errors import InputError
from fcs_hpc.lazy import lazy_names
from fcs_hpc.version import VERSION as __version__

if TYPE_CHECKING:
    from fcs_hpc.estimators.constructor import FeatureConstructor
    from fcs_hpc.estimators.predictors import FormulaClassifier, FormulaRegressor
    from fcs_hpc.estimators.survival import FormulaSurvival
    from fcs_hpc.estimators.synergy import FeatureSynergy
    from fcs_hpc.store.study import load_results

__all__ = [
    "FeatureConstructor",
    "FeatureSynergy",
    "FormulaClassifier",
    "FormulaRegressor",
    "FormulaSurvival",
    "InputError",
    "__version__",
    "load_results",
]

__getattr__ = lazy_names(
    __name__,
    FeatureConstructor="estimators.constructor",
    FeatureSynergy="estimators.synergy",
    FormulaClassifier="estimators.predictors",
    FormulaRegressor="estimators.predictors",
    FormulaSurvival="estimators.survival",
    load_results="store.study",
)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
