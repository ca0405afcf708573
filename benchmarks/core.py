"""Formula evaluation and whole `paper` runs, beside NumPy, pyoperon and scikit-learn.

Run as `python -m benchmarks.core`; it takes about a minute.
"""

from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

import numpy as np
import pyoperon
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB

from benchmarks.common import SHARED_DATA, cpu_seconds, paper_table, print_table
from fcs_hpc._core.evaluator import Evaluator, pack_table
from fcs_hpc._core.paths import PATHS
from fcs_hpc.construction import Split, construct
from fcs_hpc.construction.pipeline import find_features
from fcs_hpc.engine import Engine
from fcs_hpc.formula import Formula
from fcs_hpc.formula.operators import PAPER_OPERATORS
from fcs_hpc.reading import TableOptions
from fcs_hpc.settings import resolve_settings
from fcs_hpc.table import Dataset, load_dataset
from fcs_hpc.types import Floats
from tests.oracles import evaluate_nodes, random_nodes

ROWS, COLUMNS, FORMULAS, REPEATS = 800, 8, 1000, 7
CALLS = 50_000
"""Of cross_val_score, in a run for five features."""
OPERON_TYPES = {"sqrt": "Sqrtabs", "log": "Logabs"}


def sample_formulas() -> list[Formula]:
    """Up to height 4, and at least 7 nodes, of which one is a column."""
    rng, formulas = np.random.default_rng(0), []
    while len(formulas) < FORMULAS:
        formula = Formula(tuple(random_nodes(rng, COLUMNS, 4, PAPER_OPERATORS)))
        formulas += [formula] * (formula.size >= 7 and bool(formula.columns))
    return formulas


def operon_tree(formula: Formula, hashes: list[int]) -> pyoperon.Tree:
    """Operon's nodes are ours in reverse."""

    def node(symbol: str | int | float) -> pyoperon.Node:
        if isinstance(symbol, str):
            return pyoperon.Node(
                getattr(pyoperon.NodeType, OPERON_TYPES.get(symbol, symbol.title()))
            )
        if isinstance(symbol, float):
            return pyoperon.Node.Constant(symbol)
        column = pyoperon.Node.Variable(1.0)
        column.HashValue = hashes[symbol]
        return column

    return pyoperon.Tree([*map(node, reversed(formula.nodes))]).UpdateNodes()


def operon_seconds(formulas: list[Formula], table: Floats) -> float:
    """The faster of its two ways, after checking that it computes the same formulas."""
    narrow = np.asfortranarray(table, np.float32)  # the dataset does not keep it alive
    data = pyoperon.Dataset(narrow)
    hashes = [one.Hash for one in sorted(data.Variables, key=lambda one: one.Index)]
    trees, rows = [operon_tree(one, hashes) for one in formulas], pyoperon.Range(0, ROWS)
    dispatch, out = pyoperon.DispatchTable(), np.zeros(FORMULAS * ROWS, np.float32)
    seconds = min(
        cpu_seconds(lambda: [pyoperon.Evaluate(dispatch, t, data, rows) for t in trees], REPEATS),
        cpu_seconds(lambda: pyoperon.EvaluateTrees(trees, data, rows, out, 1), REPEATS),
    )
    expected = np.concatenate([evaluate_nodes(one.nodes, table) for one in formulas])
    assert np.isclose(out, expected, rtol=1e-2, atol=1e-3).mean() > 0.9
    return seconds


def evaluation_rows() -> Iterator[list[str]]:
    """Ours is called from Python for each formula, without its cache of subtrees."""
    table = np.asfortranarray(np.random.default_rng(1).uniform(0.5, 2, (ROWS, COLUMNS)))
    formulas = sample_formulas()
    programs = [one.program() for one in formulas]

    def each(function, arguments: list) -> None:
        for argument in arguments:
            function(argument)

    in_numpy = partial(evaluate_nodes, table=table)
    seconds = {"NumPy": cpu_seconds(partial(each, in_numpy, [f.nodes for f in formulas]), REPEATS)}
    seconds["pyoperon, float32"] = operon_seconds(formulas, table)
    for path in reversed(PATHS):
        with patch.dict("os.environ", FCS_HPC_SIMD=path):
            evaluator = Evaluator(pack_table(table), ROWS)
        seconds[f"ours, {path}"] = cpu_seconds(partial(each, evaluator.values, programs), REPEATS)
    node_rows = ROWS * sum(one.size for one in formulas)
    for name, spent in seconds.items():
        ratios = (f"{seconds[other] / spent:.1f}x" for other in ("NumPy", "pyoperon, float32"))
        yield [name, f"{node_rows / spent / 1e9:.2f}", *ratios]


def run_row(name: str) -> list[str]:
    dataset = paper_table(name)
    settings = resolve_settings(dataset.task, preset="paper", features=5)
    training = Split.of(dataset, settings).training()
    model, scoring = (LinearRegression(), "neg_mean_squared_error")
    if dataset.labels:
        model, scoring = GaussianNB(), "f1_macro"
    columns, target = training.inputs[:, -3:], training.target
    call = partial(cross_val_score, model, columns, target, cv=training.folds, scoring=scoring)
    theirs = CALLS * cpu_seconds(call, 30)
    ours = cpu_seconds(partial(construct, dataset, settings), 5)
    return [name, settings.learner, f"{theirs:.0f}", f"{ours:.2f}", f"{theirs / ours:,.0f}x"]


def search_row(dataset: Dataset) -> list[str]:
    seconds = []
    for features in (2, 5):
        settings = resolve_settings(dataset.task, preset="paper", features=features)
        seconds.append(cpu_seconds(partial(find_features, dataset, settings, Engine()), 3))
    return [
        dataset.name,
        "{:,} x {:,}".format(*dataset.features.shape),
        *map("{:.2f}".format, seconds),
    ]


def main() -> None:
    header = ["Evaluator", "Billion node-rows a second", "Against NumPy", "Against pyoperon"]
    print_table(header, evaluation_rows())
    print_table(
        ["Table", "Learner", f"{CALLS:,} calls (s)", "Our run (s)", "Speed-up"],
        map(run_row, ("concrete", "image_segmentation")),
    )
    large = [paper_table("madelon"), paper_table("tower")]
    if (wide := SHARED_DATA / "wide" / "nakayama_sarcoma.csv.gz").exists():
        large.append(load_dataset(wide, TableOptions(), drop_gaps=True))
    print_table(["Table", "Rows x columns", "K = 2 (s)", "K = 5 (s)"], map(search_row, large))


if __name__ == "__main__":
    main()
