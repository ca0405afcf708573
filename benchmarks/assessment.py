"""Whether an assessment gives right answers, by simulation and on outside tables.

    python -m benchmarks.assessment [scores] [time] [p-values] [planted] [intervals] [khan]

Each table's figures are kept in build/assessment/, so a stopped benchmark carries on. Delete that
folder after a change of the search. TABLES=N stops each experiment after N tables.
"""

import os
import sys
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.common import SHARED_DATA, cached, print_table
from benchmarks.suites import PMLB, split
from fcs_hpc.assessment.assessing import Request, assessed
from fcs_hpc.assessment.conformal import PredictionIntervals
from fcs_hpc.construction import construct
from fcs_hpc.engine import Engine
from fcs_hpc.reading import TableOptions
from fcs_hpc.settings import resolve_settings
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.table import Dataset, dataset_from_arrays, load_dataset

KEPT = Path(__file__).resolve().parents[1] / "build" / "assessment"
MOST_TABLES = int(os.environ.get("TABLES", 100))
FIRST_SEED = 1000
NEW_ROWS = 20_000
NOISE_COLUMNS = 50
SERIES_ROWS, CONTINUATIONS = 300, 100
NOISES = {
    "independent": (0.0, 0.3),
    "autocorrelated": (0.8, 0.5),
    "random walk": (1.0, 1.0),
    "random walk alone": (1.0, 0.0),
}
"""How much of an error the next one inherits, and the weight of a b in the target."""
LAWS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "a b / c + noise": lambda x, noise: x[0] * x[1] / x[2] + noise,
    "a b + c + 5 noise": lambda x, noise: x[0] * x[1] + x[2] + 5 * noise,
    "a b + 3 noise > 3 c": lambda x, noise: x[0] * x[1] + 3 * noise > 3 * x[2],
}


def drawn(law: Callable, rows: int, columns: int, rng: np.random.Generator) -> Dataset:
    """Columns are uniform from 1 to 5, and the noise is standard normal."""
    table = rng.uniform(1, 5, (rows, columns))
    target = law(table.T, rng.normal(size=rows))
    task = "classification" if target.dtype == bool else "regression"
    return dataset_from_arrays(table, target, task=task, drop_gaps=False)


def run(dataset: Dataset, seed: int, resamples: int, shuffles=0) -> RunResult:
    settings = resolve_settings(dataset.task, seed=seed, test_size=0.0)
    result = construct(dataset, settings, baseline=False)
    return assessed(result, dataset, Request(resamples, shuffles, rivals=False), Engine())


def over_seeds(name: str, count: int, one: Callable, first: int = FIRST_SEED) -> pd.DataFrame:
    seeds = range(first, first + min(count, MOST_TABLES))
    return pd.DataFrame(cached(KEPT, f"{name}-{seed}", partial(one, seed)) for seed in seeds)


def score_run(law: Callable, seed: int) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    result, new = run(drawn(law, 150, 10, rng), seed, 10), drawn(law, NEW_ROWS, 10, rng)
    outputs, (low, high) = result.features.transform(new.features), result.assessment.interval
    true = result.fitted(result.outputs).metric(outputs, new.response)
    trained, score = result.rounds[-1].train_score, result.assessment.score
    return {"true": true, "trained": trained, "score": score, "low": low, "high": high}


def print_scores() -> None:
    def rows() -> Iterable[list[object]]:
        for number, (name, law) in enumerate(LAWS.items()):
            found = over_seeds(f"scores-{number}", 30, partial(score_run, law))
            errors = found["score"] - found["true"]
            covered = found["true"].between(found["low"], found["high"]).mean()
            means = [f"{found[key].mean():.3f}" for key in ("trained", "true", "score")]
            width = (found["high"] - found["low"]).median()
            sizes = f"{errors.mean():+.3f}", f"{errors.abs().mean():.3f}"
            yield [name, len(found), *means, *sizes, f"{covered:.0%}", f"{width:.2f}"]

    header = ["Target", "Tables", "Training score", "True", "Assessed", "Mean error", "Mean size"]
    print_table([*header, "Interval covers", "Median width"], rows())


def series(noise: str, rng: np.random.Generator, past: np.ndarray, rows: int) -> tuple:
    """Continue a series whose errors so far are `past`. Return the new rows and their errors."""
    memory, weight = NOISES[noise]
    errors = lfilter([1], [1, -memory], rng.normal(size=rows), zi=[memory * past[-1:].sum()])[0]
    a, b = rng.uniform(1, 5, (2, rows))
    table = pd.DataFrame({"a": a, "b": b, "t": len(past) + np.arange(rows) + 0.5})
    return table, weight * a * b + errors, errors


def time_run(noise: str, seed: int) -> dict[str, Any]:
    """The true score is that on the next tenth of the series, over many continuations."""
    rng = np.random.default_rng(seed)
    table, target, past = series(noise, rng, np.zeros(0), SERIES_ROWS)
    dataset = dataset_from_arrays(table, target, task="regression", drop_gaps=False)
    dataset = replace(dataset, time=table["t"].to_numpy())
    settings = resolve_settings("regression", features=2, fix=("a * b", "t"), test_size=0.0)
    result = construct(dataset, settings, baseline=False)
    found = assessed(result, dataset, Request(5, rivals=False), Engine()).assessment
    futures = [series(noise, rng, past, SERIES_ROWS // 10)[:2] for _ in range(CONTINUATIONS)]
    tables, targets = zip(*futures, strict=True)
    outputs = result.features.outputs(result.features.encoding.transform(pd.concat(tables)))
    errors = np.concatenate(targets) - result.fitted(result.outputs).predict(outputs)
    true = 1 - np.mean(errors**2) / np.var(targets, axis=1).mean()
    return {"true": true, "score": found.score, "low": found.interval[0], "high": found.interval[1]}


def print_time() -> None:
    def row(noise: str) -> list[object]:
        found = over_seeds(f"time-{noise}", 100, partial(time_run, noise))
        covered = found["true"].between(found["low"], found["high"]).mean()
        medians = *found[["true", "score"]].median(), (found["high"] - found["low"]).median()
        return [noise, len(found), *(f"{one:.2f}" for one in medians), f"{covered:.0%}"]

    header = ["Errors", "Series", "True", "Assessed", "Width", "Interval covers"]
    print_table(header, (row(noise) for noise in NOISES))


def noise_run(seed: int) -> dict[str, Any]:
    noise = drawn(lambda x, noise: noise, 60, 10, np.random.default_rng(seed))
    return {"p": run(noise, seed, 2, 19).assessment.p_value}


def print_p_values() -> None:
    found, levels = over_seeds("noise", 100, noise_run)["p"], (0.05, 0.1, 0.25, 0.5)
    shares = [f"{(found <= level + 1e-9).mean():.1%}" for level in levels]
    print_table(["Tables", *(f"p ≤ {level}" for level in levels)], [[len(found), *shares]])


def planted_run(seed: int) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    dataset = drawn(lambda x, noise: x[0] * x[1] + noise, 200, 2 + NOISE_COLUMNS, rng)
    found = run(dataset, seed, 10).assessment
    stable = {column.name for column in found.columns if column.stable}
    terms = [term.text for terms in found.parts for term in terms if term.stable]
    shares = [column.share for column in found.columns if column.name not in ("x0", "x1")]
    return {
        "The planted term is stable": terms in (["x0 * x1"], ["x1 * x0"]),
        "Both its columns are": stable >= {"x0", "x1"},
        "A noise column is": bool(stable - {"x0", "x1"}),
        "A noise column comes back in 70%": max(shares, default=0) >= 0.7,
    }


def print_planted() -> None:
    found = over_seeds("planted", 20, planted_run, first=2000)  # the rule was chosen on 1000 on
    print_table(["Tables", *found], [[len(found), *found.sum()]])


def interval_run(name: str, seed: int) -> dict[str, Any]:
    table = pd.read_csv(PMLB / "regression" / f"{name}.tsv.gz", sep="\t")
    X, y, X_test, y_test = split(table, "target", seed)
    result = run(dataset_from_arrays(X, y, task="regression", drop_gaps=False), seed, 5)
    config = result.settings.learner_config(result.task)
    lower, upper = PredictionIntervals(result.fold_models, config, seed).of(X_test, 0.9).T
    return {"rows": len(y_test), "covered": int(((lower <= y_test) & (y_test <= upper)).sum())}


def print_intervals() -> None:
    tables = pd.read_csv(PMLB / "tables.csv").query("suite == 'real'")
    names = tables.sort_values("rows", kind="stable")["name"][:MOST_TABLES]
    sums = [over_seeds(f"real-{name}", 1, partial(interval_run, name)).sum() for name in names]
    found = pd.DataFrame(sums).eval("share = covered / rows")
    parts = {"All": found, "With 200 test rows or more": found.query("rows >= 200")}
    print_table(
        ["Tables", "Count", "Mean coverage", "Least", "Greatest"],
        (
            [name, len(part), *(f"{one:.1%}" for one in part["share"].agg(["mean", "min", "max"]))]
            for name, part in parts.items()
        ),
    )


def khan_run(shuffled: bool, seed: int) -> dict[str, Any]:
    options = TableOptions(task="classification")
    dataset = load_dataset(SHARED_DATA / "wide" / "khan_srbct.csv.gz", options, drop_gaps=False)
    if shuffled:
        dataset = replace(
            dataset,
            response=dataset.response.take(
                np.random.default_rng(seed).permutation(len(dataset.target))
            ),
        )
    result = run(dataset, seed, 10)
    return {"trained": result.rounds[-1].train_score, "score": result.assessment.score}


def print_khan() -> None:
    def row(name: str, shuffled: bool, count: int) -> list[object]:
        found = over_seeds(f"khan-{name}", count, partial(khan_run, shuffled))
        scores = found["trained"].mean(), *found["score"].agg(["mean", "min", "max"])
        return [name, count, *(f"{one:.2f}" for one in scores)]

    header = ["Labels", "Seeds", "Training macro-F1", "Assessed", "Least", "Greatest"]
    print_table(header, [row("real", False, 2), row("shuffled", True, 6)])


PARTS = {
    "scores": print_scores,
    "time": print_time,
    "p-values": print_p_values,
    "planted": print_planted,
    "intervals": print_intervals,
    "khan": print_khan,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
