import numpy as np
import pandas as pd

SMALL = {"max_nodes": 7}
"""It leaves room for the law of `table`, and little more."""


def table(rows=80, names="abc"):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 5, (rows, len(names))), columns=list(names))
    return X, X.iloc[:, 0] * X.iloc[:, 1] + X.iloc[:, 2] + rng.normal(0, 0.3, rows)


def classes(y, labels=("low", "mid", "top")):
    return np.array(labels)[pd.qcut(y, len(labels), labels=False)]
