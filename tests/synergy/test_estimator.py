import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

from fcs_hpc import FeatureSynergy, InputError
from tests.synergy.common import QUICK, xor_table

TINY = {"runs": 1, "generations": 3, "population": 6}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@parametrize_with_checks([FeatureSynergy(**TINY)])
def test_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or one check skips
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
    ],
)
def test_checks_of_names_and_output(check):
    getattr(estimator_checks, check)("FeatureSynergy", FeatureSynergy(**TINY))


def test_it_selects_the_pair_by_name_and_serves_in_a_pipeline():
    frame, target = xor_table()
    fitted = FeatureSynergy(**QUICK, n_jobs=2).fit(frame, target)
    assert fitted.get_feature_names_out().tolist() == ["a", "b"]
    assert np.array_equal(fitted.transform(frame.iloc[:, ::-1]), frame[["a", "b"]])
    assert fitted.pareto_front_["columns"].iloc[-1] == ["a", "b"]
    assert np.argwhere(fitted.synergy_ == fitted.synergy_.max()).tolist() == [[1, 4], [4, 1]]
    assert (fitted.synergy_ <= fitted.interaction_).all() and fitted.importance_.max() == 1
    with pytest.raises(InputError, match="lack the column 'b'"):
        fitted.transform(frame.drop(columns="b"))
    pipeline = make_pipeline(FeatureSynergy(**QUICK), KNeighborsClassifier())
    assert cross_val_score(pipeline, frame, target, cv=3).mean() > 0.8


def test_text_gaps_and_empty_columns_keep_their_places():
    frame, target = xor_table()
    frame = frame.assign(noise0=np.nan, noise2=1, b=np.where(frame.b > 0, "up", "down"))
    frame.loc[3, "a"] = np.nan
    fitted = FeatureSynergy(**QUICK).set_output(transform="pandas").fit(frame, target)
    assert fitted.importance_.shape == (6,) and fitted.importance_[0] == 0
    assert fitted.synergy_.shape == (6, 6) and fitted.synergy_[1, 4] == fitted.synergy_.max()
    kept = fitted.transform(frame)
    assert {"a", "b"} <= set(kept)
    pd.testing.assert_frame_equal(kept, frame.loc[:, fitted.get_support()])


@pytest.mark.parametrize("cv", [None, GroupKFold(3)])
def test_rows_of_one_group_do_not_vote_for_each_other(cv):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 4)
    table, target = rng.normal(size=(60, 2))[groups], rng.integers(2, size=60)[groups]
    table += rng.normal(0, 1e-6, table.shape)  # exact copies stay together without groups too
    selector = FeatureSynergy(**QUICK, cv=cv)
    assert selector.fit(table, target, groups).pareto_front_.error.min() > 0.25
    assert FeatureSynergy(**QUICK).fit(table, target).pareto_front_.error.min() < 0.05


def test_too_many_columns_are_refused_before_the_search():
    with pytest.raises(InputError, match="3,001 columns"):
        FeatureSynergy().fit(np.random.default_rng(0).random((10, 3001)), [0, 1] * 5)
