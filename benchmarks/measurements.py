"""How `preset="law"` does on short measured tables, and how often its verdict is right.

    python -m benchmarks.measurements [measured] [verdict]

Runs are kept as those of benchmarks.laws are. Every third table, from the third on, served for
tuning, and the simulation was tuned on another seed.
"""

import math
import re
import sys
import time
import warnings
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from benchmarks.common import SHARED_DATA, cached, print_table
from benchmarks.laws import KEPT, SEED, share
from fcs_hpc import FormulaRegressor

FUNCTIONS = {name: getattr(np, name) for name in ("sqrt", "exp", "log", "sin", "cos", "tanh", "pi")}
FUNCTIONS |= {"asin": np.arcsin, "atan": np.arctan}
NUMBER = re.compile(r"(?<![\w.])\d+\.?\d*(?:e[+-]?\d+)?")
ROWS, NOISES = (8, 12, 20, 40, 100, 300), (0.003, 0.02, 0.08)
NOISE_TABLES, PLANTED_TABLES = 120, 120
PLANTED = (
    "c1 * a",
    "c1 * a + c2",
    "c1 * a**2",
    "c1 * sqrt(a)",
    "c1 * a**(c2 - 3)",
    "c1 * exp(-a / c2)",
    "c1 * exp(-a / c2) + c3",
    "c1 * a / (c2 + a)",
    "c1 * (1 - exp(-a / c2))",
    "c1 * log(c2 * a)",
    "c1 * exp(-c2 / a)",
    "c1 / (1 + exp(c2 * (c3 - a) / 2))",
    "c1 * exp(-((a - c2) / c3)**2)",
    "c1 / (1 + ((a - c2) / c3)**2)",
    "c1 * a * exp(-a / c2)",
    "c1 * sin(c2 * a + c3)",
    "c1 * a * b",
    "c1 * a / b**2",
    "c1 * a + c2 * b",
    "c1 * b * a / (c2 + a)",
)


def values(formula: str, X: pd.DataFrame, constants: Any = ()) -> Any:
    names = {f"c{k}": value for k, value in enumerate(constants, 1)}
    with np.errstate(all="ignore"):
        return eval(formula, FUNCTIONS | names | {name: X[name].to_numpy() for name in X})


def refitted(formula: str, start: Any, X: pd.DataFrame, target: Any) -> tuple[float, Any]:
    """Return the least root mean square of the residuals, of the target's sd, and the constants."""

    def residuals(shares: Any) -> Any:
        left = (values(formula, X, shares * np.array(start)) - target) / np.std(target)
        return np.nan_to_num(left, nan=1e9).clip(-1e9, 1e9)

    found = least_squares(residuals, np.ones(len(start)), xtol=1e-14, ftol=1e-14, gtol=1e-14)
    return math.sqrt(np.mean(found.fun**2)), found.x * np.array(start)


def has_form(formula: str, count: int, law: str, constants: Any, X: pd.DataFrame) -> bool:
    """Whether the law gives the formula's values at some constants, of which it has no fewer."""
    return count <= len(constants) and refitted(law, constants, X, values(formula, X))[0] < 1e-7


def fitted(X: pd.DataFrame, y: Any, **given: Any) -> dict[str, Any]:
    began = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        model = FormulaRegressor(preset="law", random_state=SEED, **given).fit(X, y)
    own = {"formula": model.formulas_[0], "count": len(model.constants_)}
    return model.law_ | own | {"seconds": time.process_time() - began}


@cache
def accepted() -> pd.DataFrame:
    """Each table's accepted form and constants. Nelson's is a form for the target's logarithm."""
    nist = pd.read_csv(SHARED_DATA / "nist" / "problems.csv", index_col="name")
    numbers = pd.read_csv(SHARED_DATA / "nist" / "parameters.csv").groupby("name")["certified"]
    nist["formula"] = nist["model"].str.replace(r"b(\d)", r"c\1", regex=True)
    nist = nist.assign(folder="nist", constants=numbers.agg(list))
    first = pd.read_csv(SHARED_DATA / "first_principles" / "laws.csv", index_col="name")
    first["constants"] = [[*map(float, text.split())] for text in first["constants"]]
    first = first.assign(folder="first_principles", origin="observed")
    return pd.concat(one.assign(tuned=np.arange(len(one)) % 3 == 2) for one in (nist, first))


def measured_table(name: str) -> tuple[pd.DataFrame, pd.Series]:
    X = pd.read_csv(SHARED_DATA / accepted()["folder"][name] / f"{name}.csv").astype(float)
    y = X.pop("target")
    return X, np.log(y) if name == "Nelson" else y


def measured_run(name: str) -> dict[str, Any]:
    law, (X, y) = accepted().loc[name], measured_table(name)
    run = cached(KEPT, f"measured-{name}", partial(fitted, X, y))
    error, constants = refitted(law["formula"], law["constants"], X, y)

    def aicc(error: float, count: int) -> float:
        return len(y) * 2 * math.log(error) + 2 * count * len(y) / (len(y) - count - 1)

    def is_hit(formula: str, count: int) -> bool:
        own = math.sqrt(np.mean((values(formula, X) - y) ** 2)) / np.std(y)
        is_as_good = count <= len(constants) and aicc(own, count) <= aicc(error, len(constants))
        return is_as_good or has_form(formula, count, law["formula"], constants, X)

    rivals = [(one["formula"], one["constants"]) for one in run["rivals"]]
    hits = [is_hit(*one) for one in [(run["formula"], run["count"]), *rivals]]
    waves = [bool(re.search(r"sin|cos", one)) for one in (run["formula"], law["formula"])]
    return run | {"hits": hits, "hit": any(hits), "false_wave": waves[0] and not waves[1]}


def measured() -> None:
    table = pd.DataFrame(map(measured_run, accepted().index), accepted().index)
    table = table.join(accepted()[["origin", "tuned"]])
    table["answer"] = [hits[0] for hits in table["hits"]]
    columns = table[["hit", "found", "formula"]]
    print_table(["Table", "Accepted or as good", "Found", "Answer"], columns.itertuples())
    observed = table[table["origin"] == "observed"]
    parts = {"Observed": observed, "Generated": table.drop(observed.index)}
    parts |= {"Observed, tuning": observed[observed["tuned"]]}
    parts |= {"Observed, the others": observed[~observed["tuned"]]}
    print_table(
        ["", "The answer or a rival", "The answer", "False waves", "Mean CPU-seconds"],
        (
            [
                label,
                *map(share, (one["hit"], one["answer"], one["false_wave"])),
                round(one["seconds"].mean(), 1),
            ]
            for label, one in parts.items()
        ),
    )


def simulated(number: int, is_noise: bool, seed: int = SEED, **given: Any) -> dict[str, Any]:
    """A planted law has 0 or 1 idle columns, and noise that is even or grows with the target."""
    random, rows = np.random.default_rng([seed, number, is_noise]), ROWS[number % len(ROWS)]
    law, constants = PLANTED[number // len(ROWS) % len(PLANTED)], random.uniform(1.2, 4.8, 3)
    count = random.integers(1, 4) if is_noise else 1 + ("b" in law) + (random.random() < 0.25)
    X = pd.DataFrame({name: random.uniform(0.3, 10, rows) for name in "abd"[:count]})
    if is_noise:
        kinds = (random.normal(0, 1, rows), random.normal(10, 1, rows))
        kinds += (random.lognormal(0, 1, rows), random.uniform(0, 1, rows))
        return fitted(X, kinds[random.integers(len(kinds))], **given) | {"rows": rows}
    constants, noise = constants[: len({*re.findall(r"c\d", law)})], random.choice(NOISES)
    y = values(law, X, constants)
    y = y + noise * (y if random.random() < 0.3 else np.std(y)) * random.normal(size=rows)
    run = fitted(X, y, **given) | {"rows": rows, "law": law, "noise": noise}
    fresh = pd.DataFrame({name: random.uniform(0.3, 10, 100) for name in X})
    forms = [
        (run["formula"], run["count"]),
        *((r["formula"], r["constants"]) for r in run["rivals"]),
    ]
    return run | {"hits": [has_form(*one, law, constants, fresh) for one in forms]}


def verdict() -> None:
    def runs(count: int, is_noise: bool) -> pd.DataFrame:
        name = "noise" if is_noise else "planted"
        own = (cached(KEPT, f"{name}-{k}", partial(simulated, k, is_noise)) for k in range(count))
        return pd.DataFrame(own)

    planted, noise = runs(PLANTED_TABLES, False), runs(NOISE_TABLES, True)

    def lines() -> Iterator[list[object]]:
        for sizes in (*([one] for one in ROWS), ROWS):
            own, idle = (one[one["rows"].isin(sizes)] for one in (planted, noise))
            right = own["hits"].str[0][own["found"]]
            figures = idle["found"], own["found"], right, own["hits"].map(any)
            yield [sizes[0] if len(sizes) == 1 else "All", *map(share, figures)]

    header = ["Rows", "Noise: found", "Planted: found", "Right, of those", "The answer or a rival"]
    print_table(header, lines())


if __name__ == "__main__":
    parts = {"measured": measured, "verdict": verdict}
    for part in sys.argv[1:] or parts:
        parts[part]()
