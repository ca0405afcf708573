import numpy as np
import pandas as pd

from fcs_hpc import FormulaRegressor

UNITS = {"m": "kg", "v": "m/s", "h": "m", "t": "s"}
X = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (300, 4)), columns=list(UNITS))
NOISE = np.random.default_rng(1).normal(size=len(X))


def fitted(y, features=1, kind=FormulaRegressor, table=X, **given):
    return kind(features, **{"evaluations": 10_000, "cv": 2} | given).fit(table, np.asarray(y))


def saved(folder, y, table=X):
    table.assign(y=y).to_csv(path := folder / "table.csv", index=False)
    return path
