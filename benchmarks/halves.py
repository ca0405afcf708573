"""Does a larger budget buy a steadier model? Two short halves of each table are searched apart.

    python -m benchmarks.halves

Each half has at most 300 rows of a table of ../shared/data/field, and is scored on all other rows.
"""

import re
import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

from benchmarks.common import print_table
from benchmarks.field import FIELD
from fcs_hpc import FormulaClassifier, FormulaRegressor

MOST_ROWS, SEED = 300, 0
BUDGETS = (25_000, 400_000)


def fitted(table: pd.DataFrame, half: pd.DataFrame, task: str, budget: int) -> tuple[set, float]:
    """Return the terms without their numbers, and the score."""
    kind = FormulaRegressor if task == "regression" else FormulaClassifier
    model = kind(evaluations=budget, random_state=SEED).fit(half.iloc[:, :-1], half["target"])
    X, y = table.drop(half.index).iloc[:, :-1], table.drop(half.index)["target"]
    if task == "regression":
        score = model.score(X, y)
    else:
        base = log_loss(y, [half["target"].mean()] * len(y))
        score = 1 - log_loss(y, model.predict_proba(X)) / base
    return {re.sub(r"(?<![\w.])\d[\d.]*(e[-+]\d+)?", "#", one) for one in model.formulas_}, score


def compared(name: str, task: str, budget: int) -> list[float]:
    table = pd.read_csv(FIELD / f"{name}.csv.gz").sample(frac=1, random_state=SEED)
    rows = min(MOST_ROWS, len(table) // 2)
    (a, x), (b, y) = (fitted(table, table[at : at + rows], task, budget) for at in (0, rows))
    return [len(a & b) / len(a | b), len(a & b), (len(a) + len(b)) / 2, (max(x, 0) + max(y, 0)) / 2]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    tables = pd.read_csv(FIELD / "tables.csv")[["name", "task"]].to_numpy()
    means = {n: np.mean([compared(*one, n) for one in tables], axis=0) for n in BUDGETS}
    header = ["Evaluations", "Shared of all terms", "Shared terms", "Terms", "Mean score"]
    print_table(header, ([f"{n:,}", *(f"{x:.3f}" for x in own)] for n, own in means.items()))
