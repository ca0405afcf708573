"""Rival tools beside the default estimators, on the first split of the everyday tables.

    python -m benchmarks.peers

It needs the group `bench` and R's package earth, takes about an hour, and draws
docs/images/peers.svg. Each run is kept in build/peers/. Delete the folder of fcs-hpc there after a
change of the search.
"""

import itertools
import os
import re
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, r2_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.beside import ROOT
from benchmarks.common import SHARED_DATA, cached, print_table
from fcs_hpc import FormulaClassifier, FormulaRegressor

FIELD, KEPT = SHARED_DATA / "field", ROOT / "build" / "peers"
OURS = "fcs-hpc"
NUMBER = re.compile(r'`[^`]*`|"[^"]*"|(?<![\w.])(\d[\d.]*(?:e[-+]?\d+)?)')
EARTH = """
suppressMessages(library(earth))
given <- commandArgs(TRUE)
train <- read.csv(file.path(given[1], "train.csv")); X <- as.matrix(train[-1])
family <- if (given[3] == "True") list(family = binomial)
invisible(earth(X[1:50, ], seq(50)))
spent <- system.time(model <- earth(X, train[[1]], degree = as.integer(given[2]), glm = family))
test <- as.matrix(read.csv(file.path(given[1], "test.csv"))[-1])
used <- model$selected.terms
knots <- sum(abs(model$dirs[used, ]) == 1)
cat(sum(spent[1:2]), length(used) + knots, predict(model, test, type = "response"))
"""


class Table(NamedTuple):
    X: pd.DataFrame
    X_test: pd.DataFrame
    y: pd.Series
    y_test: pd.Series
    classes: bool

    def numeric(self) -> tuple[np.ndarray, np.ndarray]:
        """Return both parts with indicators for categories, medians for gaps, and unit variance."""
        train = pd.get_dummies(self.X, dtype=float)
        test = pd.get_dummies(self.X_test, dtype=float).reindex(columns=train.columns, fill_value=0)
        scaler = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
        return scaler.fit_transform(train), scaler.transform(test)


class Fitted(NamedTuple):
    seconds: float
    numbers: int
    predictions: np.ndarray
    """Of the test rows: values, or probabilities."""


def timed(fit: Callable[[], object]) -> float:
    began = time.process_time()
    fit()
    return time.process_time() - began


def numbers_in(equation: str) -> int:
    return sum(map(bool, NUMBER.findall(equation)))


def predicted(model, table: Table) -> np.ndarray:
    return model.predict_proba(table.X_test)[:, 1] if table.classes else model.predict(table.X_test)


def ours(table: Table) -> Fitted:
    kind = FormulaClassifier if table.classes else FormulaRegressor
    kind(1, fix="x0").fit([[k % 7] for k in range(20)], [k % 2 for k in range(20)])  # imports
    seconds = timed(partial((model := kind(random_state=0)).fit, table.X, table.y))
    return Fitted(seconds, numbers_in(model.equation_), predicted(model, table))


def operon(table: Table, budget: int | None = None) -> Fitted:
    """It has no classifier, so a logistic regression turns its output into a probability."""
    from pyoperon.sklearn import SymbolicRegressor

    model = SymbolicRegressor(
        random_state=0, **{"max_evaluations": 2000 * budget} if budget else {}
    )
    X, X_test, y = (np.array(one, np.float32, order="F") for one in (*table.numeric(), table.y))
    seconds, values = timed(partial(model.fit, X, y)), model.predict(X_test)
    if table.classes:
        link = LogisticRegression(C=1e4).fit(model.predict(X)[:, None], table.y)
        values = link.predict_proba(np.nan_to_num(values)[:, None])[:, 1]
    return Fitted(seconds, numbers_in(model.get_model_string(model.model_)), values)


def eggp(table: Table, budget: int | None = None) -> Fitted:
    os.environ["GHCRTS"] = "-N1"
    from eggp import EGGP

    sizes = {"gen": budget, "nPop": 20} if budget else {}
    model, (X, X_test) = (
        EGGP(loss="Bernoulli" if table.classes else "MSE", **sizes),
        table.numeric(),
    )
    origin, unit = (0, 1) if table.classes else (table.y.mean(), table.y.std())
    seconds = timed(partial(model.fit, X, (table.y.to_numpy(float) - origin) / unit))
    numbers = len(
        model.results["theta"][model.results["loss_train"].astype(float).idxmin()].split(";")
    )
    return Fitted(seconds, numbers, origin + unit * model.predict(X_test) * np.ones(len(X_test)))


def ebm(table: Table, budget: int | None = None) -> Fitted:
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    kind = ExplainableBoostingClassifier if table.classes else ExplainableBoostingRegressor
    model = kind(n_jobs=1, **{"outer_bags": 1, "max_rounds": 25 * budget} if budget else {})
    seconds = timed(partial(model.fit, table.X, table.y))
    numbers = sum(len(np.unique(scores)) for scores in model.term_scores_)
    return Fitted(seconds, numbers, predicted(model, table))


def mars(table: Table, degree: int) -> Fitted:
    with tempfile.TemporaryDirectory() as folder:
        targets = table.y, np.zeros(len(table.y_test))
        for name, X, y in zip(("train", "test"), table.numeric(), targets, strict=True):
            pd.DataFrame(np.column_stack([y, X])).to_csv(Path(folder, f"{name}.csv"), index=False)
        Path(folder, "fit.R").write_text(EARTH)
        command = ["Rscript", f"{folder}/fit.R", folder, str(degree), str(table.classes)]
        seconds, numbers, *values = map(float, subprocess.check_output(command).split())
    return Fitted(seconds, int(numbers), np.array(values))


def cut(tool: Callable[[Table, int], Fitted], seconds: float, table: Table) -> Fitted:
    """Double the tool's budget until a fit takes at least so long, or is no longer for it."""
    before = 0.0
    for power in itertools.count():
        if (fit := tool(table, 2**power)).seconds >= seconds or fit.seconds < before:
            break
        before = fit.seconds
    return fit


def scored(tool: Callable[[Table], Fitted], name: str, task: str) -> dict[str, float]:
    frame = pd.read_csv(FIELD / f"{name}.csv.gz")
    parts = train_test_split(frame.drop(columns="target"), frame["target"], random_state=0)
    table = Table(*parts, task != "regression")
    with warnings.catch_warnings(action="ignore"):
        fit = tool(table)
    usual = np.full(len(table.y_test), table.y.mean())
    values = np.where(np.isfinite(fit.predictions), fit.predictions, usual)
    if table.classes:
        score = 1 - log_loss(table.y_test, values) / log_loss(table.y_test, usual)
    else:
        score = r2_score(table.y_test, values)
    return {"score": max(score, 0), "seconds": fit.seconds, "numbers": fit.numbers}


def measured(tables: pd.DataFrame) -> pd.DataFrame:
    runs, slow = {}, {"Operon": operon, "eggp": eggp, "EBM": ebm}

    def run(label: str, tool: Callable[[Table], Fitted], name: str) -> None:
        compute = partial(scored, tool, name, tables["task"][name])
        runs[label, name] = cached(KEPT / label, name, compute)

    for name in tables.index:
        run(OURS, ours, name)
        run("MARS", partial(mars, degree=1), name)
        run("MARS, degree 2", partial(mars, degree=2), name)
        for label, tool in slow.items():
            run(f"{label}, cut", partial(cut, tool, runs[OURS, name]["seconds"]), name)
            run(label, tool, name)
    return pd.DataFrame(runs).T


def summary(runs: pd.DataFrame) -> pd.DataFrame:
    scores, seconds, numbers = (runs[key].unstack() for key in runs.columns)
    lead = scores - scores.loc[OURS]
    return pd.DataFrame(
        {
            "Mean score": scores.mean(axis=1),
            "Standard error of its lead": lead.sem(axis=1),
            "Tables where it leads": (lead > 0).sum(axis=1),
            "Median CPU (s)": seconds.median(axis=1),
            "Median numbers": numbers.median(axis=1),
        }
    )


def draw(lines: pd.DataFrame) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 8})
    figure, plot = plt.subplots(figsize=(6, 3.4), layout="constrained")
    for label, (score, _, _, seconds, numbers) in lines.iterrows():
        colour = "#d55e00" if label == OURS else "#0072b2"
        plot.plot(seconds, score, "o", c=colour, mfc="white" if "cut" in label else colour)
        shift, side = (-6, "right") if label == OURS else (6, "left")
        place = {"textcoords": "offset points", "ha": side, "va": "center"}
        plot.annotate(f"{label} ({numbers:,.0f})", (seconds, score), (shift, 0), **place)
    plot.set(xscale="log", xlabel="Median CPU-seconds", ylabel="Mean test score")
    plot.set_xlim(right=8 * lines["Median CPU (s)"].max())
    plot.xaxis.set_major_formatter("{x:g}")
    plot.spines[["top", "right"]].set_visible(False)
    figure.savefig(ROOT / "docs" / "images" / "peers.svg", metadata={"Date": None})


def main() -> None:
    tables = pd.read_csv(FIELD / "tables.csv", index_col="name").sort_values("rows", kind="stable")
    lines = summary(runs := measured(tables))
    print_table(["Tool", *lines.columns], lines.round(3).reset_index().to_numpy().tolist())
    print(f"\n{runs['score'].unstack().T.round(3).to_string()}")
    draw(lines)


if __name__ == "__main__":
    main()
