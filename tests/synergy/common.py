import numpy as np
import pandas as pd

from fcs_hpc.synergy import SynergySettings, analyse
from fcs_hpc.table import dataset_from_arrays

QUICK = {"runs": 3, "generations": 20, "population": 20}


def dataset_of(columns, target, task="classification", groups=None):
    return dataset_from_arrays(columns, target, task=task, drop_gaps=False, groups=groups)


def xor_table(rows=120, noise=4, seed=0):
    columns = np.random.default_rng(seed).uniform(-1, 1, (rows, noise + 2))
    frame = pd.DataFrame(columns, columns=[f"noise{at}" for at in range(noise + 2)])
    frame = frame.rename(columns={"noise1": "a", f"noise{noise}": "b"})
    return frame, np.where(frame.a * frame.b > 0, "same", "other")


def run(dataset, engine=None, **given):
    return analyse(dataset, SynergySettings(**QUICK | given), engine)


def outcome(result):
    finals = [[array.tolist() for array in vars(final).values()] for final in result.finals]
    return result.summary(), result.history.tolist(), finals
