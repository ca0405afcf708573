"""Cox models of terms on 24 tables with censored times, beside a Cox model of all columns.

    python -m benchmarks.survival

The tables and their published folds are in ../shared/data/survival. It takes the first
repeat of the folds. The prices were tuned on other splits. The plain Cox model is statsmodels'.
"""

import time
import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from statsmodels.duration.hazard_regression import PHReg

from benchmarks.common import SHARED_DATA, print_table
from fcs_hpc import FormulaSurvival
from fcs_hpc.losses.cox import concordance
from fcs_hpc.table.response import Response

FOLDER = SHARED_DATA / "survival"


def scores(train: pd.DataFrame, test: pd.DataFrame, event: str, times: str) -> list[float]:
    """Return the C of the plain Cox model, ours, our number of terms, and our CPU seconds."""

    def parts(frame: pd.DataFrame) -> tuple[pd.DataFrame, Any]:
        return frame.drop(columns=[event, times]), frame[[event, times]].to_records(index=False)

    began = time.process_time()
    model = FormulaSurvival().fit(*parts(train))
    seconds = time.process_time() - began
    return [
        plain_cox(*parts(train), *parts(test)),
        model.score(*parts(test)),
        len(model.sizes_),
        seconds,
    ]


def plain_cox(X: pd.DataFrame, y: Any, X_test: pd.DataFrame, y_test: Any) -> float:
    """A ridge of a thousandth of an event keeps collinear columns and rare categories finite."""
    event, times = y.dtype.names
    coded = pd.get_dummies(pd.concat([X, X_test]), drop_first=True).to_numpy(float)
    own = coded[: len(X)]
    coded = ((coded - own.mean(axis=0)) / own.std(axis=0))[:, own.std(axis=0) > 0]
    model = PHReg(y[times], coded[: len(X)], y[event], ties="efron")
    best = minimize(
        lambda b: 5e-4 * b @ b - model.loglike(b),
        np.zeros(coded.shape[1]),
        jac=lambda b: 1e-3 * b - model.score(b),
        hess=lambda b: 1e-3 * np.eye(len(b)) - model.hessian(b),
        method="trust-exact",
    )
    return concordance(Response(y_test[times], event=y_test[event]), coded[len(X) :] @ best.x)


def folds(name: str) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    table = pd.read_csv(FOLDER / f"{name}.csv")
    fold_of = pd.read_csv(FOLDER / "folds" / f"{name}.csv.gz")["repeat_1"]
    return [(table[fold_of != k], table[fold_of == k]) for k in (1, 2, 3)]


def main() -> None:
    warnings.simplefilter("ignore")
    found = {
        name: np.mean([scores(*fold, "event", "time") for fold in folds(name)], axis=0)
        for name in pd.read_csv(FOLDER / "tables.csv")["name"]
    }
    every = np.array([*found.values()])
    found |= {"mean": every.mean(axis=0), "median": np.median(every, axis=0)}
    cohorts = (pd.read_csv(SHARED_DATA / "user" / f"{one}.csv") for one in ("rotterdam", "gbsg"))
    found["rotterdam, scored on gbsg"] = scores(next(cohorts), next(cohorts), "status", "rfstime")
    rows = (
        [n, f"{a:.4f}", f"{b:.4f}", f"{k:.1f}", f"{s:.1f}"] for n, (a, b, k, s) in found.items()
    )
    print_table(["table", "C of all columns", "our C", "terms", "seconds"], rows)


if __name__ == "__main__":
    main()
