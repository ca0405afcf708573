import numpy as np
import pandas as pd

from fcs_hpc import FormulaRegressor

FUNCTIONS = {name: getattr(np, name) for name in ("sqrt", "exp", "log", "sin", "cos", "tanh", "pi")}


def values(text, X):
    return eval(text, FUNCTIONS | {"asin": np.arcsin}, {name: X[name].to_numpy() for name in X})


def table(law, rows=400, noise=0.0, columns="abcd", seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({name: rng.uniform(1, 3, rows) for name in columns})
    y = values(law, X)
    return X, pd.Series(y + noise * np.sqrt(np.mean(y**2)) * rng.normal(size=rows), name="y")


def fitted(X, y, **given):
    return FormulaRegressor(preset="law", **{"evaluations": 1_000_000} | given).fit(X, y)
