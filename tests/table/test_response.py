"""Every part of a response goes wherever its rows go."""

import numpy as np
import pytest

from fcs_hpc.assessment.resamples import Resampling
from fcs_hpc.assessment.tables import Outline, rows_of
from fcs_hpc.construction.job import arrays_to_share
from fcs_hpc.construction.pipeline import construct
from fcs_hpc.construction.split import Split
from fcs_hpc.settings import resolve_settings
from fcs_hpc.store.run_file import read_run, write_run
from fcs_hpc.table import dataset_from_arrays
from fcs_hpc.table.response import Response
from tests.support import with_response

Y = np.arange(120) + 0.5
PLAIN = dataset_from_arrays(
    np.random.default_rng(0).normal(size=(120, 2)), Y, task="regression", drop_gaps=False
)
DATASET = with_response(PLAIN, weights=Y + 1, sizes=Y / 200, event=Y // 60)
SETTINGS = resolve_settings("regression", preset="paper", features=1, evaluations=50)


def is_whole(response):
    y = response.target
    parts = response.weights, response.sizes, response.event
    weights = [y + 1, (y + 1) * (y / 200) ** 2]  # a run multiplies them by its rates' precisions
    return len(y) > 0 and any(np.allclose(parts, [w, y / 200, y // 60]) for w in weights)


def test_through_splits_resamples_and_workers():
    split = Split.of(DATASET, SETTINGS)
    training, (outline, arrays) = split.training(), Outline.of(DATASET)
    assert np.array_equal(training.target, Y[split.train_rows]) and is_whole(training.response)
    assert is_whole(Response.from_arrays(arrays_to_share(training, split.config)))
    assert is_whole(rows_of(DATASET, np.array([7, 3, 100])).response)
    assert is_whole(outline.filled(arrays).response)
    assert is_whole(Resampling(SETTINGS).shuffled(DATASET, 0).response)


def test_through_a_file(tmp_path):
    write_run(tmp_path / "run.h5", construct(DATASET, SETTINGS))
    assert is_whole(read_run(tmp_path / "run.h5").response)


def test_each_part_is_in_the_digest():
    others = (with_response(PLAIN, **{name: Y}) for name in ("weights", "sizes", "event"))
    assert len({one.digest() for one in (PLAIN, *others)}) == 4


def test_the_training_rows_alone_balance_the_classes():
    response = Response(np.array([0, 0, 0, 1, 1, 1]), ("a", "b"), np.array([1.0, 1, 4, 2, 9, 9]))
    balanced = response.with_class_weights("balanced", np.arange(4))
    assert balanced.fitting_weights.tolist() == [1, 1, 4, 6, 27, 27]
    assert balanced.weights is response.weights
    assert balanced.take(np.arange(4)).effective_rows == pytest.approx(12**2 / 54)
