"""How many known laws `preset="law"` recovers, by SRBench's protocol and criterion.

    python -m benchmarks.laws

Each run is kept in build/laws/, so a stopped benchmark carries on. Delete that folder after a
change of the search. It takes about 10 CPU-minutes. SRBench's laws are in ../shared/data/laws.
"""

import signal
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sympy
from sklearn.model_selection import train_test_split

from benchmarks.common import SHARED_DATA, cached, print_table
from fcs_hpc import FormulaRegressor

LAWS = SHARED_DATA / "laws"
KEPT = Path(__file__).resolve().parents[1] / "build" / "laws"
SEED = 23654
"""SRBench's first. The search was tuned on others."""
FEYNMAN_ROWS, SYMPY_SECONDS = 10_000, 5


@cache
def laws() -> pd.DataFrame:
    """Every third of Feynman's, from the first on, served for tuning."""
    table = pd.read_csv(LAWS / "laws.csv", index_col="dataset")
    table["suite"] = table.index.str.partition("_").get_level_values(0)
    return table.assign(tuned=table.groupby("suite").cumcount() % 3 == 0)


def expression(text: str, names: list[str], **assumed: bool) -> Any:
    """With pi as a number, as SRBench reads a law."""
    known = {"pi": sympy.Float(np.pi), "arcsin": sympy.asin, "arccos": sympy.acos, "ln": sympy.log}
    symbols = {name: sympy.Symbol(name, **assumed) for name in names}
    return sympy.parse_expr(text, known | symbols)


def values_of(text: str, X: pd.DataFrame) -> Any:
    function = sympy.lambdify([*map(sympy.Symbol, X)], expression(text, [*X]), dummify=True)
    return function(*X.to_numpy().T)


def table_of(name: str, noise: float) -> tuple[pd.DataFrame, pd.Series]:
    law, random = laws().loc[name], np.random.default_rng(SEED)
    formula = law["formula"].split("=")[1]
    if law["suite"] == "strogatz":
        rows = pd.read_csv(LAWS / "strogatz" / f"{name}.tsv.gz", sep="\t")
        X = train_test_split(rows, train_size=0.75, random_state=SEED)[0]
        y = X.pop("target").to_numpy()
    else:
        ranges = [entry.split(":") for entry in law["ranges"].split(";")]
        X = pd.DataFrame(
            {x: random.uniform(float(a), float(b), FEYNMAN_ROWS) for x, a, b in ranges}
        )
        y = values_of(formula, X)
    y = y + noise * np.sqrt(np.mean(y**2)) * random.normal(size=len(y))
    return X, pd.Series(y, X.index, name="target")


def rounded(formula: Any) -> Any:
    floats = formula.atoms(sympy.Float)
    return formula.xreplace(
        {x: 0 if abs(x) < 1e-4 else sympy.Float(round(x, 3), 3) for x in floats}
    )


@contextmanager
def within_seconds(seconds: float) -> Iterator[None]:
    def give_up(*_: Any) -> None:
        raise TimeoutError

    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 0.5)
    try:
        with suppress(TimeoutError):
            yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def is_recovered(found: str, law: str, X: pd.DataFrame, **assumed: bool) -> bool:
    """SymPy has to find the difference or the ratio constant, with numbers of three decimals.

    It is not asked where the rows show that neither is nearly so.
    """
    ours, true = values_of(found, X), values_of(law, X)
    with np.errstate(all="ignore"):
        ratio = (ours / true)[true != 0]
    if min(np.std(ratio) / abs(np.mean(ratio)), np.std(ours - true) / np.std(true)) > 1e-3:
        return False
    model, truth = (rounded(expression(text, [*X], **assumed)) for text in (found, law))
    for simplify in (lambda form: form, partial(sympy.simplify, ratio=1)):
        for form in (model / truth, truth - model) if model != 0 else ():
            with within_seconds(SYMPY_SECONDS):
                left = rounded(simplify(rounded(form)))
                if left.is_number and left.is_finite and (left != 0 or form.is_Add or form == 0):
                    return True
    return False


def run(name: str, noise: float) -> dict[str, Any]:
    X, y = table_of(name, noise)
    model = FormulaRegressor(preset="law", random_state=SEED)
    began = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        model.fit(X, y)
    return {"seconds": time.process_time() - began, "formula": model.formulas_[0], **model.law_}


def judge(name: str, formula: str) -> dict[str, bool]:
    X, law = table_of(name, 0)[0][:300], laws()["formula"][name].split("=")[1]
    strict = is_recovered(formula, law, X)
    positive = bool((X > 0).all(axis=None))
    return {
        "recovered": strict,
        "if_positive": strict or (positive and is_recovered(formula, law, X, positive=True)),
    }


def runs(suite: str, noise: float) -> pd.DataFrame:
    rows, names = [], laws().index[laws()["suite"] == suite]
    for name in names:
        row = cached(KEPT, key := f"{name}-{noise}", partial(run, name, noise))
        rows.append(row | cached(KEPT, f"{key}-judged", partial(judge, name, row["formula"])))
    return pd.DataFrame(rows, names).join(laws()["tuned"])


def share(hits: pd.Series) -> str:
    return f"{hits.sum()} of {len(hits)} ({100 * hits.mean():.1f}%)"


def line(suite: str, noise: float) -> list[object]:
    table = runs(suite, noise)
    hits, tuned, seconds = table["recovered"], table["tuned"], table["seconds"]
    positive = table["if_positive"]
    shares = map(share, (hits, hits[tuned], hits[~tuned], positive, positive[table["found"]]))
    return [suite, noise, *shares, f"{seconds.mean():.1f} ({seconds.median():.1f})"]


if __name__ == "__main__":
    header = ["Laws", "Noise", "Recovered", "Tuning third", "The others", "With positive symbols"]
    header += ["Right, of those called found", "CPU-seconds: mean (median)"]
    parts = ("feynman", 0), ("feynman", 0.01), ("feynman", 0.1), ("strogatz", 0)
    print_table(header, (line(*part) for part in parts))
