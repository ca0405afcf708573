import numpy as np

from fcs_hpc.construction import construct
from fcs_hpc.settings import resolve_settings
from fcs_hpc.table import dataset_from_arrays


def made_table(task="regression", rows=90, paper=False):
    rng = np.random.default_rng(0)
    columns = rng.uniform(1, 5, (rows, 4))
    target = columns[:, 0] * columns[:, 1] / columns[:, 2] + 0.3 * rng.normal(size=rows)
    if task == "classification":
        target = np.array(["low", "mid", "top"])[np.digitize(target, [2, 4])]
    return dataset_from_arrays(columns, target, task=task, drop_gaps=paper)


def run(dataset, engine=None, **given):
    return construct(dataset, resolve_settings(dataset.task, **given), engine)


def outcome(result):
    return result.summary(), [one.convergence.tolist() for one in result.rounds]
