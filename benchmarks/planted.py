"""Everyday models planted among idle columns: how often does each come back in its own form?

    python -m benchmarks.planted

A result is in its own form if it has the planted terms and no other, whatever their numbers. A
hinge may be spelt with min or with max where a line of the same column makes up the difference.
"""

import re
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.common import print_table
from fcs_hpc import FormulaClassifier, FormulaRegressor

SEEDS = (0, 1, 2)
ROWS, CLASS_ROWS = 500, 2_000
NOISE = 0.2
"""As a share of the signal's deviation."""
LEVELS = {"north": 0.0, "south": 2.0, "east": 3.5, "west": 1.0, "centre": 5.0}


class Planted(NamedTuple):
    signal: Callable[[Any], Any]
    forms: tuple[str, ...]
    """The accepted sets of terms, with # for a number."""
    kind: str = "normal"


def planted(signal: Callable[[Any], Any], *forms: str, kind: str = "normal") -> Planted:
    return Planted(signal, forms, kind)


MODELS = {
    "linear": planted(lambda t: 2 * t.a + 5 * t.b - 0.7 * t.c, "a; b; c"),
    "product": planted(lambda t: t.a * t.b + 2 * t.c, "a * b; c"),
    "interaction": planted(lambda t: t.u + 2.5 * t.v + 1.5 * t.u * t.v, "u; v; u * v"),
    "logarithm": planted(lambda t: 4 * np.log(t.s) + t.b, "log(s); b"),
    "root": planted(lambda t: 2 * np.sqrt(t.s) + t.b, "sqrt(s); b"),
    "square": planted(lambda t: t.a**2 + 8 * t.b, "a**2; b"),
    "reciprocal": planted(lambda t: 20 / t.a + t.b, "1 / a; b"),
    "ratio": planted(lambda t: 3 * t.a / t.b + t.c, "a / b; c"),
    "body mass index": planted(lambda t: 10 * t.a / t.b**2 + 2 * t.c, "a / b**2; c"),
    "optimum": planted(lambda t: 2 * t.b - (t.a - 6) ** 2, "(a - #)**2; b", "a; a**2; b"),
    "decay": planted(lambda t: 20 * np.exp(-0.4 * t.c) + t.b, "exp(# * c); b"),
    "hinge": planted(lambda t: 3 * np.maximum(t.a - 6, 0) + t.b, "max(a, #); b"),
    "plateau": planted(lambda t: 2 * np.minimum(t.a, 4) + t.b, "min(a, #); b"),
    "two slopes": planted(
        lambda t: t.a - 3 * np.maximum(t.a - 5, 0) + t.b,
        "a; max(a, #); b",
        "a; min(a, #); b",
        "min(a, #); max(a, #); b",
    ),
    "step": planted(lambda t: 5 * (t.a > 7) + t.b, "[a > #]; b"),
    "indicator": planted(lambda t: 4 * t.treated + t.a, "treated; a"),
    "slope by group": planted(lambda t: t.a + 2 * t.a * t.treated, "a; a * treated"),
    "levels": planted(lambda t: t.site.map(LEVELS) + t.a / 2, "k[site]; a"),
    "rate by level": planted(lambda t: t.a * (1 + t.site.map(LEVELS)), "a * k[site]"),
    "allowance": planted(
        lambda t: np.maximum(t.a + t.c - 11, 0) + t.b / 2, "max(a + c, #); b", "max(c + a, #); b"
    ),
    "power law": planted(
        lambda t: 0.75 * np.log(t.s) - np.log(t.b), "log(s); log(b)", "s**# / b", kind="relative"
    ),
    "counts": planted(lambda t: 0.3 * t.a + 0.7 * t.treated, "a; treated", kind="counts"),
    "risk": planted(lambda t: 0.5 * t.a + t.u + t.treated - 3, "a; u; treated", kind="yes or no"),
    "risk past a limit": planted(
        lambda t: np.maximum(t.a - 5, 0) - t.u - 1, "max(a, #); u", kind="yes or no"
    ),
    "risk by logarithm": planted(
        lambda t: 1.5 * np.log(t.s) + t.v - 2, "log(s); v", kind="yes or no"
    ),
}


def table(model: Planted, seed: int) -> tuple[pd.DataFrame, Any]:
    """Twelve columns, of which a model uses two or three."""
    random = np.random.default_rng([seed, [*MODELS.values()].index(model)])
    rows = CLASS_ROWS if model.kind == "yes or no" else ROWS
    ranges = {"a": (1, 10), "b": (1, 5), "c": (0, 10), "d": (20, 80)}
    columns = {name: random.uniform(*ends, rows) for name, ends in ranges.items()}
    columns |= {name: random.normal(size=rows) for name in "uvw"}
    columns |= {"s": random.lognormal(1.5, 1, rows), "n": random.poisson(3, rows)}
    columns |= {name: random.integers(2, size=rows) for name in ("treated", "member")}
    frame = pd.DataFrame(columns | {"site": random.choice([*LEVELS], rows)})
    signal, noise = model.signal(frame), NOISE * random.normal(size=rows)
    if model.kind == "yes or no":
        return frame, (random.logistic(size=rows) < signal).astype(int)
    if model.kind == "counts":
        return frame, random.poisson(np.exp(signal))
    return frame, np.exp(
        signal + noise
    ) if model.kind == "relative" else signal + signal.std() * noise


def is_own_form(model: Planted, formulas: list[str]) -> bool:
    """A whole power, and the 1 above a fraction bar, belong to the form."""
    number = r"(?!(?<=\*\*)\d(?![.\d])|1 /)(?<![\w.])-?\d[\d.]*(e[-+]?\d+)?"
    found = sorted(re.sub(number, "#", formula) for formula in formulas)
    return any(found == sorted(form.split("; ")) for form in model.forms)


def formulas(model: Planted, seed: int) -> list[str]:
    kind = FormulaClassifier if model.kind == "yes or no" else FormulaRegressor
    with warnings.catch_warnings(action="ignore"):
        return list(kind(random_state=seed).fit(*table(model, seed)).formulas_)


if __name__ == "__main__":
    rows, hits = [], 0
    for name, model in MODELS.items():
        found = [formulas(model, seed) for seed in SEEDS]
        misses = ["; ".join(one) for one in found if not is_own_form(model, one)]
        rows.append([name, model.forms[0], len(SEEDS) - len(misses), " | ".join(misses)])
        hits += len(SEEDS) - len(misses)
    print_table(["Model", "Terms", f"Of {len(SEEDS)}", "Found instead"], rows)
    print(f"\n{hits} of {len(MODELS) * len(SEEDS)} came back in their own form.")
