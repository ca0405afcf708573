"""What the default search gets for its time, at larger and smaller budgets.

    python -m benchmarks.budgets [growth] [large]

Runs are kept as those of benchmarks.suites are. All take about half an hour.
"""

import sys
import time
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import splits
from benchmarks.common import print_table
from benchmarks.suites import kept, pmlb_run
from fcs_hpc import FormulaClassifier

SEEDS = (23654, 15795, 860)
BUDGETS = (25_000, 100_000, 1_000_000)
GROUPS = {
    "Friedman's": ("586_fri_c3_1000_25", "605_fri_c2_250_25", "616_fri_c4_500_50"),
    "Long and real": ("201_pol", "537_houses"),
    "Short and noisy": ("522_pm10", "547_no2", "665_sleuth_case2002", "1029_LEV"),
}


def with_budget(name: str, seed: int, evaluations: int) -> dict[str, Any]:
    run = partial(pmlb_run, name, seed, evaluations=evaluations)
    return kept(f"{name}-{seed}-budget-{evaluations}", run)


def print_growth() -> None:
    def cell(names: tuple[str, ...], evaluations: int) -> str:
        runs = pd.DataFrame(with_budget(name, s, evaluations) for name in names for s in SEEDS)
        return f"{runs['r2'].mean():.3f} ({runs['seconds'].mean():.1f} s)"

    rows = ([group, *(cell(names, one) for one in BUDGETS)] for group, names in GROUPS.items())
    print_table(["Mean test R²", *(f"{one:,}" for one in BUDGETS)], rows)


def many_classes() -> dict[str, Any]:
    """The nearest of 100 points, in a plane that two formulas span."""
    rng = np.random.default_rng(0)
    X, centres = rng.normal(size=(20_000, 8)), 1.2 * rng.normal(size=(100, 2))
    plane = np.column_stack([X[:, 0] * X[:, 1] + X[:, 4], X[:, 2] - X[:, 3]])
    plane += 0.1 * rng.normal(size=plane.shape)
    classes = ((plane[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
    began = time.process_time()
    FormulaClassifier().fit(X, classes)
    return {"seconds": time.process_time() - began}


def print_large() -> None:
    runs = {
        "20,000 rows of 100 classes": kept("many-classes", many_classes),
        "Concrete, `--features 100`": kept(
            "many-features", lambda: splits.run("concrete", 0, features=100)._asdict()
        ),
    }
    print_table(["", "CPU (s)"], ([name, f"{one['seconds']:.0f}"] for name, one in runs.items()))


PARTS = {"growth": print_growth, "large": print_large}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
