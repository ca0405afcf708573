"""The default estimators on 24 everyday tables, beside another checkout if one is given.

    python -m benchmarks.field [scores|steadiness|forest|equations] [--released CHECKOUT]

Each run is kept in build/field/, so a stopped benchmark carries on. Delete that folder after a
change of the search. The tables are in ../shared/data/field, with the reference scores. SEEDS=1 in
the environment runs one split of the three.
"""

import json
import os
import re
import time
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from benchmarks.beside import ROOT, python, run_parts
from benchmarks.common import SHARED_DATA, cached, print_table
from fcs_hpc import FormulaClassifier, FormulaRegressor

FIELD, KEPT = SHARED_DATA / "field", ROOT / "build" / "field"
SEEDS = (0, 1, 2)[: int(os.environ.get("SEEDS", 3))]
FAR_BEHIND = 0.03
# Either checkout runs this, so it uses the public interface alone.
FITS = """
import json, sys, time, warnings
import pandas as pd
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from fcs_hpc import FormulaClassifier, FormulaRegressor

warnings.simplefilter("ignore")
path, task, pairs = sys.argv[1:]
table, runs = pd.read_csv(path), []
kind = FormulaRegressor if task == "regression" else FormulaClassifier
kind(1, fix="x0").fit([[k % 7] for k in range(20)], [k % 2 for k in range(20)])  # imports
for split, seed in json.loads(pairs):
    X, X_test, y, y_test = train_test_split(
        table.drop(columns="target"), table["target"], test_size=0.25, random_state=split
    )
    began = time.process_time()
    model = kind(random_state=seed).fit(X, y)
    seconds = time.process_time() - began
    if task == "regression":
        score = model.score(X_test, y_test)
    else:
        base = log_loss(y_test, [y.mean()] * len(y_test))
        score = 1 - log_loss(y_test, model.predict_proba(X_test)) / base
    own = {"formulas": model.formulas_, "equation": model.equation_, "nodes": sum(model.sizes_)}
    runs.append({"seed": seed, "score": score, "seconds": seconds, **own})
print(json.dumps(runs))
"""


def fits(heading: str, checkout: Path, name: str, pairs: list[tuple[int, int]]) -> list[Any]:
    """Each pair is the seed of a split and the seed of a search."""
    task = pd.read_csv(FIELD / "tables.csv", index_col="name")["task"][name]
    run = partial(python, checkout, "-c", FITS, FIELD / f"{name}.csv.gz", task, json.dumps(pairs))
    key = "-".join([heading, name, *(f"{split}.{seed}" for split, seed in pairs)])
    return [{"name": name, **one} for one in cached(KEPT, key, lambda: json.loads(run().output))]


def measured(checkouts: dict[str, Path]) -> dict[str, pd.DataFrame]:
    """The checkouts take turns table by table, so that both meet the same machine."""
    runs: dict[str, list[Any]] = {heading: [] for heading in checkouts}
    for name in pd.read_csv(FIELD / "tables.csv")["name"]:
        for heading, checkout in checkouts.items():
            runs[heading] += fits(heading, checkout, name, [(seed, seed) for seed in SEEDS])
    return {heading: pd.DataFrame(own).set_index(["name", "seed"]) for heading, own in runs.items()}


def scores(folder: Path, checkouts: dict[str, Path]) -> None:
    found = measured(checkouts)
    reference = pd.read_csv(FIELD / "reference_runs.csv", index_col=["name", "seed"])
    reference = reference.loc[found["Now"].index]
    names = {"linear": "Ridge", "stepwise": "Stepwise regression", "ebm": "EBM"}
    found |= {name: reference[key].to_frame("score") for key, name in names.items()}

    def row(name: str) -> list[object]:
        runs, linear = found[name], reference["linear"][found[name].index]
        own = [f"{runs['score'].clip(0).mean():.4f}", (runs["score"] < linear - FAR_BEHIND).sum()]
        own.append(f"{(runs['score'] - linear).min():.3f}")
        if "seconds" not in runs:
            return [name, *own, "", "", ""]
        times = (f"{runs['seconds'].agg(how):.2f}" for how in ("median", "mean"))
        return [name, *own, f"{runs['nodes'].median():.0f}", *times]

    header = ["Mean score", f"{FAR_BEHIND} behind ridge", "Furthest behind", "Median nodes"]
    print_table(
        [f"{len(found['Now'])} runs", *header, "Median CPU (s)", "Mean CPU (s)"], map(row, found)
    )


def steadiness(folder: Path, checkouts: dict[str, Path]) -> None:
    """On the rows of the first split, how often does another seed give the same terms?"""

    def terms(run: dict[str, Any]) -> set[str]:
        return {re.sub(r"(?<![\w.])\d[\d.]*(e[-+]\d+)?", "#", one) for one in run["formulas"]}

    first = measured({"Now": ROOT})["Now"].xs(SEEDS[0], level="seed")
    other = [fits("Now", ROOT, name, [(SEEDS[0], SEEDS[0] + 1)])[0] for name in first.index]
    differ = [run["name"] for run in other if terms(run) != terms(first.loc[run["name"]])]
    print(
        f"\nAnother seed gave the same terms on {len(other) - len(differ)} of {len(other)} tables."
    )
    print(f"It gave others on: {', '.join(differ) or 'none'}.")


def forest(folder: Path, checkouts: dict[str, Path]) -> None:
    """Time our fit and a forest of 100 trees in turn, on the first split of each table."""
    seconds = []
    for name, task in pd.read_csv(FIELD / "tables.csv")[["name", "task"]].to_numpy():
        table = train_test_split(pd.read_csv(FIELD / f"{name}.csv.gz"), random_state=0)[0]
        X, y, is_number = table.drop(columns="target"), table["target"], task == "regression"
        ours = (FormulaRegressor if is_number else FormulaClassifier)(random_state=0)
        trees = (RandomForestRegressor if is_number else RandomForestClassifier)(random_state=0)
        seconds.append([_seconds(ours, X, y), _seconds(trees, pd.get_dummies(X), y)])
    found = pd.DataFrame(seconds, columns=["Now", "Forest"]).agg(["median", "mean"]).T.round(3)
    print_table(["CPU (s)", "Median", "Mean"], found.reset_index().to_numpy().tolist())


def _seconds(model: Any, X: pd.DataFrame, y: pd.Series) -> float:
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        began = time.process_time()
        model.fit(X, y)
        return time.process_time() - began


def equations(folder: Path, checkouts: dict[str, Path]) -> None:
    for name, run in measured({"Now": ROOT})["Now"].xs(SEEDS[0], level="seed").iterrows():
        print(f"\n{name} ({run['score']:.3f}): {run['equation']}")


if __name__ == "__main__":
    parts = (scores, steadiness, forest, equations)
    run_parts({part.__name__: part for part in parts})
