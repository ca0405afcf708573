"""SRBench's 119 regression tables with one setting, beside its published results and pyoperon.

    python -m benchmarks.srbench [tables] [operon]

Runs are kept as those of benchmarks.suites are. All take about half an hour; SEEDS=1 is quicker.
"""

import math
import os
import sys
import time
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score

from benchmarks.common import print_table
from benchmarks.suites import PMLB, SMALL_ROWS, kept, pmlb_run, pmlb_split, tables

SEEDS = (23654, 15795, 860)[: int(os.environ.get("SEEDS", 3))]
FEATURES = 3
OUTER_NODES = 3 * FEATURES + 1
"""Of the equation: the intercept, and for each formula a sum, a product and a coefficient."""
SETTING = {
    "n_features": FEATURES,
    "max_size": 50 - OUTER_NODES,
    "max_nodes": 25,
    "functions": "add,sub,mul,div,square,exp,sqrt,log,pow,min,max,sin,tanh",
    "evaluations": 300_000,
}
RIVALS = ("PS-Tree", "Operon", "SBP-GP", "FEAT", "XGB", "GP-GOMEA")
OPERON = {
    "population_size": 500,
    "pool_size": 500,
    "max_length": 25,
    "allowed_symbols": "add,mul,aq,exp,log,sin,tanh,constant,variable",
    "optimizer_iterations": 5,
    "tournament_size": 5,
}
"""Of the six settings among which SRBench tunes it, the larger one that has these functions."""
EVERY = 10
"""Of the tables, in the order of their names, for pyoperon."""


def regression_tables() -> pd.DataFrame:
    return tables().query("task == 'regression'")


def ours(name: str, seed: int) -> dict[str, Any]:
    return kept(f"srbench-{name}-{seed}", partial(pmlb_run, name, seed, **SETTING))


def print_tables() -> None:
    every = regression_tables()
    runs = pd.DataFrame(
        {"dataset": name, **ours(name, seed)}
        for seed in SEEDS
        for name, rows in every["rows"].items()
        if rows <= SMALL_ROWS or seed == SEEDS[0]
    )
    runs["nodes"] += OUTER_NODES
    published = pd.read_csv(PMLB / "published.csv", index_col="dataset")
    published = published.set_axis(["algorithm", "r2", "nodes", "seconds"], axis=1)
    found = {"Ours": runs.groupby("dataset")[["r2", "nodes", "seconds"]].median()}
    found |= {name: published[published["algorithm"] == name] for name in RIVALS}
    parts = {
        "All 119: median": (every.index, "median"),
        "Friedman's 62: median": (every.query("suite == 'friedman'").index, "median"),
        "The other 57: median": (every.query("suite != 'friedman'").index, "median"),
        "Nine long real ones: mean": (every.query("suite == 'real' and rows > 3000").index, "mean"),
    }

    def row(name: str) -> list[str]:
        own = found[name].loc[every.index]
        scores = (f"{own['r2'][names].agg(how):.3f}" for names, how in parts.values())
        return [name, *scores, f"{own['nodes'].median():,.0f}", f"{own['seconds'].median():,.0f}"]

    print_table(["Test R²", *parts, "Nodes", "Seconds"], map(row, found))
    lead = found["Ours"]["r2"] - found["Operon"]["r2"][every.index]
    ahead, behind = (lead > 0.01).sum(), (lead < -0.01).sum()
    print(f"\nBy over 0.01, ahead of Operon on {ahead} tables and behind on {behind}.")
    print(f"Furthest behind:\n{lead.nsmallest(4).round(3).to_string()}")
    print(f"Worst runs:\n{runs.nsmallest(4, 'r2')[['dataset', 'r2']].round(2).to_string()}")
    seconds = runs.groupby("dataset")["seconds"].mean().mean()
    print(f"Most nodes: {runs['nodes'].max()}. Mean CPU time: {seconds:.1f} s")


def operon_run(name: str, seed: int, seconds: float) -> dict[str, Any]:
    """On z-scores, as in SRBench. Its own limit is on the clock, so its budget is timed first."""
    from pyoperon.sklearn import SymbolicRegressor
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    X, y, X_test, y_test = (np.asarray(one, float) for one in pmlb_split(name, seed))

    def fitted(evaluations: int) -> tuple[Any, float]:
        limits = {"max_evaluations": evaluations, "generations": 10**6}
        operon = SymbolicRegressor(**OPERON, **limits, random_state=seed)
        model = TransformedTargetRegressor(
            make_pipeline(StandardScaler(), operon), transformer=StandardScaler()
        )
        began = time.process_time()
        return model.fit(X, y), time.process_time() - began

    trial = 20_000_000 // max(len(y), 500)
    model, spent = fitted(math.ceil(trial * seconds / fitted(trial)[1]))
    nodes = model.regressor_[-1].stats_["model_complexity"]
    r2 = r2_score(y_test, np.nan_to_num(model.predict(X_test)))
    return {"r2": r2, "nodes": nodes, "seconds": spent}


def print_operon() -> None:
    def row(name: str) -> list[str]:
        own = ours(name, SEEDS[0])
        other = kept(f"operon-{name}", partial(operon_run, name, SEEDS[0], own["seconds"]))
        both = own | {"nodes": own["nodes"] + OUTER_NODES}, other
        return [name, *("{r2:.3f} ({nodes}, {seconds:.0f} s)".format(**one) for one in both)]

    names = sorted(regression_tables().index)[::EVERY]
    print_table(["Test R² (nodes, CPU time)", "Ours", "pyoperon"], map(row, names))


PARTS = {"tables": print_tables, "operon": print_operon}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
