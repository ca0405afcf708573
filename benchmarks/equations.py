"""`equation=` on NIST's 27 nonlinear regressions, and `per=` on Class SR's 8 laws.

    python -m benchmarks.equations [nist] [classes]

Every third of each, from the first on, served for tuning, and the laws' tables then had other
seeds. Both take about 3 CPU-minutes together. The tables are in ../shared/data.
"""

import re
import sys
import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from benchmarks.common import SHARED_DATA, print_table
from fcs_hpc import FormulaRegressor

SEED, GROUPS, ROWS, NOISE = 23654, 10, 100, 0.01
EXACT = 1e-20
"""A certified sum of squares below it is only the rounding of the table's digits."""
FUNCTIONS = {name: getattr(np, name) for name in ("exp", "log", "sqrt", "sin", "cos", "tanh", "pi")}


def fitted(X: pd.DataFrame, y: Any, **settings: Any) -> tuple[FormulaRegressor, float]:
    began = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        model = FormulaRegressor(**settings).fit(X, y)
    return model, time.process_time() - began


def nist() -> None:
    """The errors are compared in order of size, since like terms may swap their names."""
    folder = SHARED_DATA / "nist"
    certified = pd.read_csv(folder / "parameters.csv").groupby("name")["sd"]

    def rows() -> Iterator[list[Any]]:
        for at, one in pd.read_csv(folder / "problems.csv").iterrows():
            X = pd.read_csv(folder / f"{one['name']}.csv")
            y = X.pop("target")
            model, seconds = fitted(X, y, equation=f"{one.response} = {one.model}")
            link = np.log if one.response != "target" else np.asarray
            squares = float(np.square(link(y) - link(model.predict(X))).sum())
            off = abs(squares / one.certified_rss - 1)
            errors = np.sort(model.constants_["standard_error"])
            worst = np.abs(errors / np.sort(certified.get_group(one["name"])) - 1).max()
            is_right = (off < 5e-7 or max(squares, one.certified_rss) < EXACT) and worst < 5e-3
            shown = f"{squares:.6e}", f"{off:.0e}", f"{worst:.0e}", f"{seconds:.1f}"
            yield [one["name"], at % 3 == 0, is_right, *shown]

    header = ["Sum of squares", "Off by", "Errors off by", "CPU-seconds"]
    print_table(["Model", "Tuned on", "Certified", *header], rows())


def value(text: str, names: dict[str, Any]) -> Any:
    return eval(text, {"__builtins__": {}}, FUNCTIONS | names)


def class_table(law: Any, seed: int) -> tuple[pd.DataFrame, Any, Any]:
    """Return the columns, the exact target and the noisy one."""
    random, group = np.random.default_rng(seed), np.repeat(np.arange(GROUPS), ROWS)

    def drawn(ranges: str, count: int) -> dict[str, Any]:
        entries = (entry.strip().split(":") for entry in ranges.split(";"))
        return {name: random.uniform(float(a), float(b), count) for name, a, b in entries}

    columns = drawn(law.variables, len(group))
    constants = {name: own[group] for name, own in drawn(law.group_constants, GROUPS).items()}
    exact = value(law.formula, columns | constants)
    sizes = np.sqrt(np.bincount(group, exact**2) / ROWS)[group]
    noisy = exact + NOISE * sizes * random.normal(size=len(group))
    return pd.DataFrame({"group": group, **columns}), exact, noisy


def is_recovered(model: FormulaRegressor, law: Any, X: pd.DataFrame, exact: Any) -> bool:
    """SciPy has to fit the form to the rows without noise, and it may have no spare constant.

    So as many differ by group as in the law, and no more are shared than the law has decimals.
    """
    names = model.constants_["name"].str.extract(r"(\w+)(?:\[(\d+)\])?")
    shared, own = names[names[1].isna()], names.dropna().astype({1: int}).sort_values(1).groupby(0)

    def residuals(values: Any) -> Any:
        known = {name: values[at] for at, name in shared[0].items()}
        known |= {name: values[rows.index][X["group"]] for name, rows in own}
        return value(model.law_["form"], known | {j: X[j].to_numpy() for j in X}) - exact

    fit = least_squares(residuals, model.constants_["value"], x_scale="jac", gtol=1e-14)
    return bool(
        fit.cost < 1e-14 * np.square(exact).sum()
        and len(own) == law.group_constants.count(";") + 1
        and len(shared) <= len(re.findall(r"\d\.\d", law.formula))
    )


def classes(seed: int = SEED, step: int = 1) -> None:
    def rows() -> Iterator[list[Any]]:
        for at, law in pd.read_csv(SHARED_DATA / "groups" / "class_laws.csv")[::step].iterrows():
            X, exact, y = class_table(law, seed)
            model, seconds = fitted(X, y, per="group", random_state=seed)
            said = is_recovered(model, law, X, exact), model.law_["found"], f"{seconds:.1f}"
            yield [law["name"], at % 3 == 0, *said, model.formulas_[0]]

    print_table(["Law", "Tuned on", "Recovered", "Found", "CPU-seconds", "Formula"], rows())


if __name__ == "__main__":
    parts = {"nist": nist, "classes": classes}
    for part in sys.argv[1:] or parts:
        parts[part]()
