"""Time and peak memory as tables grow, and memory over long work. Each figure has its own process.

python -m benchmarks.scale [rows | columns | memory]
"""

import json
import resource
import subprocess
import sys
import time
import warnings

import numpy as np
import psutil

from benchmarks.common import print_table
from fcs_hpc import FeatureConstructor, FormulaRegressor
from fcs_hpc.construction.pipeline import find_features
from fcs_hpc.engine import Engine, Watcher
from fcs_hpc.settings import resolve_settings
from fcs_hpc.table import dataset_from_arrays

SHAPES = {
    "rows": [(5_000, 10), (50_000, 10), (500_000, 10)],
    "columns": [(200, 2_000), (200, 200_000)],
}
EVALUATIONS = {"ols": 1_000, "nb": 1_000, "svm": 2, "rf": 2, "xgb": 2}
"""For each of two features, with no sample of the rows."""
MEGABYTE = 1e6


def made_table(rows: int, columns: int, classes: bool = False) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 5, (rows, columns))
    y = X[:, 0] * X[:, 1] / X[:, 2] + rng.normal(0, 0.3, rows)
    return X, np.digitize(y, [2, 4]) if classes else y


def peak() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / MEGABYTE


def one_size(learner: str, rows: int, columns: int) -> str:
    """From arrays to formulas. The final models, which are the libraries' work, are left out."""
    task = "classification" if learner == "nb" else "regression"
    settings = resolve_settings(
        task, learner=learner, search="random", evaluations=EVALUATIONS[learner]
    )

    def search(X: np.ndarray, y: np.ndarray) -> None:
        find_features(dataset_from_arrays(X, y, task=task, drop_gaps=False), settings, Engine())

    search(*made_table(50, 3, learner == "nb"))  # loads the libraries
    before, table = peak(), made_table(rows, columns, learner == "nb")
    began = time.process_time()
    search(*table)
    return f"{time.process_time() - began:.2f} s, {peak() - before:,.0f} MB"


def resident() -> float:
    return psutil.Process().memory_info().rss / MEGABYTE


def long_search(search: str, learner: str, evaluations: int) -> list[float]:
    """Resident memory a tenth of the way through its time, halfway, and at its end."""
    seen = []

    class Sampler(Watcher):
        def progress(self, done: float, total: float, status: str) -> None:
            seen.append(resident())

    dataset = dataset_from_arrays(*made_table(100, 10), task="regression", drop_gaps=False)
    given = {"search": search, "learner": learner, "evaluations": evaluations}
    settings = resolve_settings("regression", features=1, **given)
    find_features(dataset, settings, Engine(watcher=Sampler()))
    return [seen[len(seen) // 10], seen[len(seen) // 2], seen[-1]]


def many_fits() -> list[float]:
    """Resident memory after 100, 500 and 1,000 fits, which take turns with the learners."""
    (X, y), seen = made_table(40, 4), []
    for fit in range(1, 1001):
        learner = ("ols", "svm", "rf", "xgb")[fit % 4]
        options = {"n_estimators": 3} if learner in ("rf", "xgb") else None
        kind = FormulaRegressor if fit % 3 else FeatureConstructor
        kind(learner=learner, learner_options=options, evaluations=20, random_state=fit).fit(X, y)
        if fit in (100, 500, 1000):
            seen.append(resident())
    return seen


def apart(function, *arguments):
    command = [sys.executable, "-m", "benchmarks.scale", "--one", function.__name__]
    return json.loads(subprocess.check_output([*command, json.dumps(arguments)]))


def sizes(shapes: list[tuple[int, int]]) -> None:
    header = [f"{rows:,} × {columns:,}" for rows, columns in shapes]  # noqa: RUF001
    rows = (
        [f"`{name}`", *(apart(one_size, name, *shape) for shape in shapes)] for name in EVALUATIONS
    )
    print_table(["Learner", *header], rows)


def memory() -> None:
    cases = {
        "`anneal`, `ols`, 5,000,000 evaluations": (long_search, "anneal", "ols", 5_000_000),
        "`gomea-lt`, `ols`, 5,000,000 evaluations": (long_search, "gomea-lt", "ols", 5_000_000),
        "`gomea-rt`, `svm`, 200,000 evaluations": (long_search, "gomea-rt", "svm", 200_000),
        "1,000 fits in one process": (many_fits,),
    }
    rows = ([name, *(f"{mb:.0f}" for mb in apart(*case))] for name, case in cases.items())
    print_table(["Resident MB after", "A tenth", "Half", "All"], rows)


def main() -> None:
    if sys.argv[1:2] == ["--one"]:
        warnings.simplefilter("ignore")
        return print(json.dumps(globals()[sys.argv[2]](*json.loads(sys.argv[3]))))
    for name in sys.argv[1:] or [*SHAPES, "memory"]:
        memory() if name == "memory" else sizes(SHAPES[name])
    return None


if __name__ == "__main__":
    main()
