"""The estimators at their defaults on outside tables, by SRBench's protocol, worst runs included.

    python -m benchmarks.suites [real] [classes] [users] [study]

Each run is kept in build/suites/, so a stopped benchmark carries on. Delete that folder after a
change of the search. All take about ten minutes. The tables are in ../shared/data.
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import splits
from benchmarks.common import SHARED_DATA, cached, print_table
from fcs_hpc import FormulaClassifier, FormulaRegressor

PMLB = SHARED_DATA / "pmlb"
KEPT = Path(__file__).resolve().parents[1] / "build" / "suites"
MOST_TRAINING_ROWS, SMALL_ROWS = 10_000, 1_500
SMALL = f"rows <= {SMALL_ROWS}"
LEAST_PROBABILITY = 1e-6
USER_SEEDS, STUDY_SEEDS = range(5), range(3)


@cache
def tables() -> pd.DataFrame:
    return pd.read_csv(PMLB / "tables.csv", index_col="name")


def reference(suite: str) -> pd.DataFrame:
    """The runs of a suite, with the scores of a linear model and of a forest."""
    runs = pd.read_csv(PMLB / "reference_runs.csv").join(tables()[["suite", "rows"]], on="name")
    return runs[runs["suite"] == suite].reset_index(drop=True)


def split(table: pd.DataFrame, target: str, seed: int) -> tuple[Any, ...]:
    parts = train_test_split(
        table.drop(columns=target), table[target], test_size=0.25, random_state=seed
    )
    X, X_test, y, y_test = parts
    return X[:MOST_TRAINING_ROWS], y[:MOST_TRAINING_ROWS], X_test, y_test


def timed_fit(kind: type, X: Any, y: Any, **given: Any) -> tuple[Any, dict[str, Any]]:
    began = time.process_time()
    model = kind(**given).fit(X, y)
    seconds = time.process_time() - began
    return model, {"seconds": seconds, "nodes": sum(model.sizes_), "formulas": model.formulas_}


def pmlb_split(name: str, seed: int) -> tuple[Any, ...]:
    path = PMLB / tables()["task"][name] / f"{name}.tsv.gz"
    return split(pd.read_csv(path, sep="\t"), "target", seed)


def pmlb_run(name: str, seed: int, **given: Any) -> dict[str, Any]:
    task = tables()["task"][name]
    X, y, X_test, y_test = pmlb_split(name, seed)
    kind = FormulaRegressor if task == "regression" else FormulaClassifier
    model, found = timed_fit(kind, X, y, random_state=seed, **given)
    if task == "regression":
        return found | {"r2": model.score(X_test, y_test)}
    own = (model.predict_proba(X_test) * (y_test.to_numpy()[:, None] == model.classes_)).sum(axis=1)
    predicted = model.predict(X_test)
    return found | {
        "log_loss": -np.log(own.clip(LEAST_PROBABILITY)).mean(),
        "accuracy": metrics.accuracy_score(y_test, predicted),
        "f1": metrics.f1_score(y_test, predicted, average="macro"),
    }


def kept(key: str, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore"):
        return cached(KEPT, key, compute)


def measured(runs: pd.DataFrame, preset: str) -> pd.DataFrame:
    found = [
        kept(f"{name}-{seed}-{preset}", partial(pmlb_run, name, seed, preset=preset))
        for name, seed in zip(runs["name"], runs["seed"], strict=True)
    ]
    return pd.DataFrame(found, index=runs.index)


def print_real() -> None:
    """The scores of ridge and the forest are the stored ones."""
    runs = reference("real").query(SMALL)
    ours, ridge = measured(runs, "default"), runs["linear_r2"]

    def row(name: str, r2: pd.Series, nodes: pd.Series | None = None) -> list[object]:
        scores = r2.clip(0).mean(), r2.groupby(runs["name"]).median().mean()
        counts = ((r2 < -1) & (ridge > 0)).sum(), (r2 < ridge - 0.1).sum()
        size = "" if nodes is None else f"{nodes.mean():.1f}"
        return [name, *(f"{one:.3f}" for one in scores), *counts, f"{r2.min():.3g}", size]

    header = ["Mean R², at least 0", "Mean of medians", "Below -1", "0.1 behind ridge", "Worst"]
    rows = [
        row("`default`", ours["r2"], ours["nodes"]),
    ]
    rows += [row("Ridge", ridge), row("Forest", runs["forest_r2"])]
    print_table([f"{len(runs)} runs", *header, "Nodes"], rows)
    print(f"\nCPU time of a run: {ours['seconds'].mean():.1f} s")

    runs = reference("real")
    scores = {"`default`": measured(runs, "default")["r2"]}
    scores |= {"Ridge": runs["linear_r2"], "Forest": runs["forest_r2"]}
    medians = pd.DataFrame(scores).groupby(runs["name"]).median()
    long = medians[tables()["rows"][medians.index] > SMALL_ROWS]
    rows = ([name, f"{medians[name].mean():.3f}", f"{long[name].mean():.3f}"] for name in scores)
    print_table(["Mean of the tables' median R²", "All 43", "The nine long ones"], rows)


def print_classes() -> None:
    """The scores of logistic regression and the forest are the stored ones."""
    runs, names = reference("classes"), ["log_loss", "accuracy", "f1", "nodes", "seconds"]
    found = {"`default`": measured(runs, "default")[names]}
    for name, prefix in (("Logistic regression", "linear"), ("Forest", "forest")):
        found[name] = pd.DataFrame({one: runs.get(f"{prefix}_{one}", np.nan) for one in names})

    def row(name: str) -> list[str]:
        means = found[name].groupby(runs["name"]).mean().mean()
        worst = (found[name]["log_loss"] - runs["linear_log_loss"]).max()
        sizes = (f"{one:.1f}".replace("nan", "") for one in means.iloc[3:])
        return [name, *(f"{one:.3f}" for one in (*means.iloc[:3], worst)), *sizes]

    header = ["Log-loss", "Accuracy", "Macro-F1", "Worst log-loss over logistic regression's"]
    print_table([f"{len(runs)} runs", *header, "Nodes", "CPU (s)"], map(row, found))


def flchain_run(seed: int) -> dict[str, Any]:
    X, y, X_test, y_test = split(pd.read_csv(SHARED_DATA / "user" / "flchain.csv"), "dead5", seed)
    model, found = timed_fit(FormulaClassifier, X, y, random_state=seed)
    risk, died = model.predict_proba(X_test)[:, 1], y_test == model.classes_[1]
    slope = LogisticRegression(C=1e9).fit(np.log(risk / (1 - risk))[:, None], died).coef_.item()
    plain, plain_test = (pd.get_dummies(one, dtype=float) for one in (X, X_test))
    linear = make_pipeline(StandardScaler(), LogisticRegression()).fit(
        plain.fillna(plain.median()), y
    )
    linear_risk = linear.predict_proba(plain_test.fillna(plain.median()))[:, 1]
    return found | {
        "Mean risk": risk.mean(),
        "Observed": died.mean(),
        "Calibration slope": slope,
        "Brier": np.mean((risk - died) ** 2),
        "Brier of logistic regression": np.mean((linear_risk - died) ** 2),
    }


def diamonds_run(seed: int) -> dict[str, Any]:
    table = pd.read_csv(SHARED_DATA / "user" / "diamonds.csv.gz")
    X, y, X_test, y_test = split(table, "price", seed)
    model, found = timed_fit(FormulaRegressor, X, y, learner="gamma", random_state=seed)
    price = model.predict(X_test)
    return found | {
        "Least price": price.min(),
        "MAE": np.abs(price - y_test).mean(),
        "R²": metrics.r2_score(y_test, price),
    }


def print_users() -> None:
    for name, run in (("flchain", flchain_run), ("diamonds", diamonds_run)):
        found = pd.DataFrame(kept(f"{name}-{seed}", partial(run, seed)) for seed in USER_SEEDS)
        summary = found.drop(columns="formulas").agg(["mean", "min", "max"]).T
        rows = ([what, *(f"{one:.4g}" for one in values)] for what, values in summary.iterrows())
        print_table([name, "Mean", "Least", "Greatest"], rows)


def study_run(name: str, seed: int, features: int) -> dict[str, Any]:
    learner = "ols" if name in splits.tables_of("regression") else "nb"
    return kept(
        f"{name}-{seed}-{features}",
        lambda: splits.run(name, seed, features=features, learner=learner)._asdict(),
    )


def print_study() -> None:
    """The published study's tables, with its linear learners: medians over the seeds."""

    def scores(name: str) -> list[float]:
        two = pd.DataFrame(study_run(name, seed, 2) for seed in STUDY_SEEDS)
        return [two["baseline"].median(), two["test"].median(), two["test"].min()]

    for task in splits.TASKS:
        found = {name: scores(name) for name in splits.tables_of(task)}
        found["**Mean**"] = [*np.mean([*found.values()], axis=0)]
        rows = ([name, *(f"{one:.3f}" for one in values)] for name, values in found.items())
        print_table([task, "All columns", "K = 2", "Worst"], rows)


PARTS = {
    "study": print_study,
    "real": print_real,
    "classes": print_classes,
    "users": print_users,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
