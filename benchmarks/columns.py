"""Tables with categories, gaps and dates: the default search beside plain baselines.

python -m benchmarks.columns [--seeds 0,1,2,3,4] [--formulas] [TABLE ...]
"""

import argparse
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.metrics import mean_absolute_error, r2_score

from benchmarks.common import SHARED_DATA, print_table
from fcs_hpc.construction import construct
from fcs_hpc.reading import TableOptions
from fcs_hpc.settings import resolve_settings
from fcs_hpc.table import Dataset, load_dataset, split_rows

Baseline = Callable[[Dataset, np.ndarray, np.ndarray, int], np.ndarray]
"""From the training rows, the test rows and the seed to the test rows' predictions."""


def calendar(dataset: Dataset, train: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
    days = pd.to_datetime(dataset.features["date"])
    X = pd.get_dummies(pd.DataFrame({"weekday": days.dt.day_name(), "month": days.dt.month_name()}))
    X["trend"] = (days - days.min()).dt.days
    return LinearRegression().fit(X.iloc[train], dataset.target[train]).predict(X.iloc[test])


def log_log(dataset: Dataset, train: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
    X = pd.get_dummies(dataset.features[["cut", "color", "clarity"]])
    X["carat"] = np.log(dataset.features["carat"])
    fitted = LinearRegression().fit(X.iloc[train], np.log(dataset.target[train]))
    return np.exp(fitted.predict(X.iloc[test]))


def ridge_on_logs(dataset: Dataset, train: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
    numbers = dataset.features.select_dtypes("number")
    numbers = numbers.fillna(numbers.iloc[train].median())
    numbers = (numbers - numbers.iloc[train].mean()) / numbers.iloc[train].std()
    X = numbers.join(pd.get_dummies(dataset.features.select_dtypes(object), dummy_na=True))
    fitted = RidgeCV(np.logspace(-1, 3, 9)).fit(X.iloc[train], np.log(dataset.target[train]))
    return np.exp(fitted.predict(X.iloc[test]))


class Case(NamedTuple):
    file: str
    options: TableOptions
    learner: str
    metric: Callable[..., Any]
    baselines: dict[str, Baseline]


CALENDAR = {"linear: trend, weekday, month": calendar}
CASES = {
    "births": Case("births.csv", TableOptions(), "ols", r2_score, CALENDAR),
    "births-time": Case("births.csv", TableOptions(time="date"), "ols", r2_score, CALENDAR),
    "diamonds": Case(
        "diamonds.csv.gz",
        TableOptions(target="price"),
        "gamma",
        mean_absolute_error,
        {"log-log: carat and the three grades": log_log},
    ),
    "ames": Case(
        "ames.csv.gz",
        TableOptions(target="price"),
        "gamma",
        mean_absolute_error,
        {"ridge on a log target, all columns": ridge_on_logs},
    ),
}


def rows_of(name: str, seeds: list[int], formulas: bool) -> list[list[str]]:
    case, seconds = CASES[name], 0.0
    path = SHARED_DATA / "user" / case.file
    dataset = load_dataset(path, case.options, drop_gaps=False, interpret=True)
    scores: dict[str, list[float]] = {}
    for seed in seeds:
        settings = resolve_settings("regression", learner=case.learner, seed=seed)
        train, test = split_rows(dataset, settings.test_size, seed)
        began = time.process_time()
        result = construct(dataset, settings, baseline=False)
        seconds += time.process_time() - began
        predictions = {f"formulas, {case.learner}": result.test_predictions}
        predictions |= {n: one(dataset, train, test, seed) for n, one in case.baselines.items()}
        for model, predicted in predictions.items():
            scores.setdefault(model, []).append(case.metric(dataset.target[test], predicted))
        if formulas:
            print(
                seed,
                *(f"{one[-1]:.5g}" for one in scores.values()),
                *result.features.texts,
                sep="  ",
            )
    is_r2 = case.metric is r2_score
    form, worst = ("{:.3f}", min) if is_r2 else ("{:,.0f}", max)
    return [
        [
            *(name, "R2" if is_r2 else "MAE", model),
            *(form.format(one) for one in (np.mean(own), worst(own))),
            "" if model in case.baselines else f"{seconds / len(seeds):.1f}",
        ]
        for model, own in scores.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(CASES), metavar="TABLE")
    parser.add_argument("--seeds", default="0,1,2,3,4")
    parser.add_argument("--formulas", action="store_true", help="print each run's")
    given = parser.parse_args()
    seeds = [*map(int, given.seeds.split(","))]
    rows = [row for name in given.tables for row in rows_of(name, seeds, given.formulas)]
    print_table(["Table", "Metric", "Model", "Mean", "Worst", "CPU seconds"], rows)


if __name__ == "__main__":
    main()
