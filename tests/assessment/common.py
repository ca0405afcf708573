import numpy as np

from fcs_hpc.assessment.assessing import Request, assessed
from fcs_hpc.engine import Engine
from fcs_hpc.table import dataset_from_arrays
from tests.construction.common import run


def table(target_of, rows=300, task="regression", width=4, **more):
    rng = np.random.default_rng(1)
    columns = rng.uniform(1, 5, (rows, width))
    target = target_of(columns.T, rng)
    return dataset_from_arrays(columns, target, task=task, drop_gaps=False, **more)


def assess(dataset, resamples=5, permutations=0, *, rivals=False, engine=None, **given):
    """With `fix` and no more features, nothing depends on what a search finds."""
    request = Request(resamples, permutations, rivals=rivals)
    return assessed(run(dataset, **given), dataset, request, engine or Engine())
