import pytest
from sklearn.base import clone
from sklearn.utils import estimator_checks

from fcs_hpc import FeatureConstructor, FormulaClassifier, FormulaRegressor

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


UNLIKE_REPEATS = "check_sample_weight_equivalence_on_dense_data"
"""Repeated rows fall into other folds than one heavy row does."""
CONSTRUCTOR = FeatureConstructor(max_nodes=3, cv=2)
ESTIMATORS = (
    CONSTRUCTOR,
    *(kind(max_terms=2, cv=2) for kind in (FormulaRegressor, FormulaClassifier)),
)
CHECKS = [
    pytest.param(estimator, check, id=f"{type(one).__name__}-{check.func.__name__}")
    for one in ESTIMATORS
    for estimator, check in estimator_checks.estimator_checks_generator(one)
    if check.func.__name__ != UNLIKE_REPEATS
]


@pytest.mark.parametrize(("estimator", "check"), CHECKS)
def test_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or one check skips
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
    ],
)
def test_checks_of_names_and_frames(check):
    getattr(estimator_checks, check)("FeatureConstructor", clone(CONSTRUCTOR))
