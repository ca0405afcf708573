"""What do more terms buy on eight real tables with published scores?

    python -m benchmarks.mixed [FOLD]

The tables are in ../shared/data/mixed. The search was tuned on fold 1, and fold 0 is reported.
"""

import sys
import time
import warnings
from typing import Any

import pandas as pd
from sklearn.model_selection import KFold

from benchmarks.common import SHARED_DATA, print_table
from fcs_hpc import FormulaRegressor

MIXED = SHARED_DATA / "mixed"
SETTINGS: dict[str, dict[str, Any]] = {"The default": {}, "40 terms": {"max_terms": 40}}


def fitted(name: str, fold: int, **given: Any) -> tuple[FormulaRegressor, float, float]:
    """Return the model, its test R² and its CPU time."""
    categorical = pd.read_csv(MIXED / "tables.csv", index_col="name")["categorical"].fillna("")
    types = dict.fromkeys(categorical[name].split(), "category")
    table = pd.read_csv(next(MIXED.glob(f"{name}.csv*")), dtype=types)
    train, test = [*KFold(5, shuffle=True, random_state=42).split(table)][fold]
    X, y, began = table.iloc[:, :-1], table.iloc[:, -1], time.process_time()
    model = FormulaRegressor(random_state=0, **given).fit(X.iloc[train], y.iloc[train])
    return model, model.score(X.iloc[test], y.iloc[test]), time.process_time() - began


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    names, rows = pd.read_csv(MIXED / "tables.csv")["name"], []
    for heading, given in SETTINGS.items():
        runs = (fitted(name, int([*sys.argv, 0][1]), **given) for name in names)
        found = pd.DataFrame((r2, len(model.formulas_), seconds) for model, r2, seconds in runs)
        means = (f"{mean:.{digits}f}" for mean, digits in zip(found.mean(), (3, 1, 1), strict=True))
        rows.append([heading, *(f"{r2:.3f}" for r2 in found[0]), *means])
    print_table(["Test R²", *names, "Mean", "Terms", "CPU (s)"], rows)
