"""How many of SRSD's 120 laws `preset="law"` recovers, among dummy columns.

    python -m benchmarks.srsd [0] [0.01]

The arguments are levels of relative noise. Runs are kept as those of benchmarks.laws are. Every
third law, from the third on, served for tuning, with another seed.
"""

import re
import sys
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import sympy
from sympy.simplify.fu import TR5, TR7

from benchmarks.common import SHARED_DATA, cached, print_table
from benchmarks.laws import KEPT, SEED, SYMPY_SECONDS, expression, share, within_seconds
from benchmarks.measurements import fitted, values

ROWS, TOLERANCES = 8_000, {0: 1e-3, 0.01: 2e-2}
"""For each level of noise, the share by which two numbers may differ and count as equal."""


@cache
def laws() -> pd.DataFrame:
    table = pd.read_csv(SHARED_DATA / "srsd" / "laws.csv", index_col="name")
    return table.assign(tuned=np.arange(len(table)) % 3 == 2)


def table_of(name: str, noise: float, seed: int = SEED) -> tuple[pd.DataFrame, Any]:
    law, random = laws().loc[name], np.random.default_rng([seed, laws().index.get_loc(name)])
    entries = [entry.strip().split(":") for entry in law["sampling"].split(";")]
    for k in range(random.integers(1, 4)):
        size, sign = 10.0 ** random.integers(-32, 33), random.choice(["+", "both"])
        dummy = [f"z{k}", "loguniform", size / 10, size * 10, sign]
        entries.insert(random.integers(len(entries) + 1), dummy)

    def column(kind: str, low: float, high: float, sign: str, count: int = 4 * ROWS) -> Any:
        signs = random.choice({"+": [1.0], "-": [-1.0], "both": [1.0, -1.0]}[sign], count)
        if kind == "loguniform":
            return signs * np.exp(random.uniform(np.log(low), np.log(high), count))
        drawn = random.uniform(low, high, count)
        return signs * (np.floor(drawn) if kind == "integer" else drawn)

    X = pd.DataFrame({x: column(kind, float(a), float(b), sign) for x, kind, a, b, sign in entries})
    y = values(law["formula"], X)
    valid = np.flatnonzero((np.abs(y) > 1.18e-38) & (np.abs(y) < 3.4e38))[:ROWS]
    return X.iloc[valid], y[valid] * (1 + noise * random.normal(size=len(valid)))


def is_recovered(found: str, law: str, X: pd.DataFrame, tolerance: float) -> bool:
    """SymPy has to reduce the ratio to 1, once numbers within the tolerance are made equal.

    The constants span 70 powers of ten, so they cannot be rounded to three decimals. Each sum is
    first divided by its largest coefficient. Powers have to be exact. Columns that are positive
    are declared so.
    """
    with np.errstate(all="ignore"):
        if not np.median(np.abs(values(found, X) / values(law, X) - 1)) < tolerance:
            return False
    positive = {sympy.Symbol(x): sympy.Symbol(x, positive=True) for x in X if (X[x] > 0).all()}
    met: list[Any] = [sympy.Integer(1)]

    def scaled(total: Any) -> Any:
        size = max(abs(term.as_coeff_Mul()[0]) for term in total.args)
        return sympy.Mul(size, total.func(*(term / size for term in total.args)), evaluate=False)

    def matched(number: Any) -> Any:
        near = (one for one in met if abs(abs(number) / one - 1) < tolerance)
        met.append(own := next(near, None) or sympy.Rational(f"{abs(float(number)):.6g}"))
        return own * sympy.sign(number)

    def with_exact_powers(form: Any) -> Any:
        powers = (one for one in form.atoms(sympy.Pow) if one.exp.is_Float)
        return form.subs({one: one.base ** sympy.Rational(str(one.exp)) for one in powers})

    def as_fraction(form: Any) -> Any:
        above, below = form.as_numer_denom()
        return above.expand() / below.expand()

    def without_twins(form: Any) -> Any:
        """Write sin(a)**2 by cos(2 a), and tanh by exp."""
        return TR7(TR5(form)).rewrite(sympy.tanh, sympy.exp)

    found = re.sub(r"(?<![\w.+-])(\d{3,})(?![\w.])", r"\1.0", found)  # these are fitted too
    for prepare in (lambda form: form, as_fraction, sympy.expand, without_twins):
        with within_seconds(SYMPY_SECONDS):
            read = (with_exact_powers(expression(text, [*X])) for text in (law, found))
            forms = (prepare(one.xreplace(positive)) for one in read)
            truth, model = (
                one.replace(lambda e: e.is_Add, scaled).doit(deep=False) for one in forms
            )
            met += sorted(abs(x) for x in truth.atoms(sympy.Rational) if x)
            truth, model = (
                one.xreplace({x: matched(x) for x in sorted(one.atoms(sympy.Float))})
                for one in (truth, model)
            )
            if (ratio := model / truth).is_number or sympy.simplify(ratio).is_number:
                return True
    return False


def run(name: str, noise: float) -> dict[str, Any]:
    X, y = table_of(name, noise)
    own, law = cached(KEPT, f"srsd-{name}-{noise}", partial(fitted, X, y)), laws()["formula"][name]
    judge = partial(is_recovered, own["formula"], law, X[:300], TOLERANCES[noise])
    misses = np.abs(values(own["formula"], X) / values(law, X) - 1)
    is_close = np.quantile(misses, 0.99) < (noise / 2 or 1e-6) and "z" not in own["formula"]
    return own | {
        "close": is_close,
        "recovered": cached(KEPT, f"srsd-{name}-{noise}-judged", judge),
    }


def line(noise: float) -> list[object]:
    table = pd.DataFrame([run(name, noise) for name in laws().index], laws().index)
    hits, tuned = table["recovered"], laws()["tuned"]
    shares = map(share, (hits, hits[tuned], hits[~tuned], table["close"]))
    return [noise, *shares, f"{table['seconds'].mean():.1f}"]


if __name__ == "__main__":
    header = ["Noise", "By SymPy", "Tuning third", "The others", "The same values", "CPU-seconds"]
    print_table(header, map(line, [*map(float, sys.argv[1:])] or TOLERANCES))
