"""What the default search gets for its time: beside v1, and at larger and smaller budgets.

    python -m benchmarks.budgets [speed] [growth] [large]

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
from benchmarks.suites import kept, measured, pmlb_run, reference
from fcs_hpc import FormulaClassifier

SEEDS = (23654, 15795, 860)
SHORT = {"real": 75_000, "classes": 50_000}
"""About a quarter of the default evaluations."""
BUDGETS = (10_000, 100_000, 1_000_000)
GROUPS = {
    "Friedman's": ("586_fri_c3_1000_25", "605_fri_c2_250_25", "616_fri_c4_500_50"),
    "Long and real": ("201_pol", "537_houses"),
    "Short and noisy": ("522_pm10", "547_no2", "665_sleuth_case2002", "1029_LEV"),
}


def with_budget(name: str, seed: int, evaluations: int) -> dict[str, Any]:
    run = partial(pmlb_run, name, seed, evaluations=evaluations)
    return kept(f"{name}-{seed}-budget-{evaluations}", run)


def print_speed() -> None:
    """v1 runs again, with `nb` for classes, and so is compared by its macro-F1."""

    def row(suite: str, rows: str) -> list[str]:
        runs = reference(suite).query(f"{rows} and seed == {SEEDS[0]}")
        pairs = zip(runs["name"], runs["seed"], strict=True)
        short = pd.DataFrame(with_budget(name, seed, SHORT[suite]) for name, seed in pairs)
        found = measured(runs, "v1"), measured(runs, "default"), short
        score, whole = "r2" if suite == "real" else "f1", found[0]["seconds"].sum()
        cells = (f"{one[score].mean():.3f} in {one['seconds'].sum() / whole:.2f}" for one in found)
        return [f"{len(runs)} `{suite}`, {rows}", f"{whole / len(runs):.1f}", *cells]

    header = ["Tables", "`v1`, CPU (s)", "`v1`", "`default`", "A quarter of its budget"]
    sizes = ("rows > 3000", "300 <= rows <= 1500")
    print_table(header, (row(suite, rows) for rows in sizes for suite in SHORT))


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


PARTS = {"speed": print_speed, "growth": print_growth, "large": print_large}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
