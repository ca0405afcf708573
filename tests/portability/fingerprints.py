"""Prints a digest of the bits that each kernel and each search gives. All builds have to agree."""

import hashlib
import json
import os

import numpy as np
import pandas as pd

from fcs_hpc._core.paths import PATHS
from fcs_hpc.construction import find_features
from fcs_hpc.engine import Engine
from fcs_hpc.formula.operators import FUNCTIONS
from fcs_hpc.learners.kinds import LEARNERS
from fcs_hpc.settings import CHOICES, resolve_settings
from fcs_hpc.table import dataset_from_arrays


def made_table(task, rows, part=None, has_sites=False, per=None):
    """From arithmetic alone, since NumPy's functions differ between processors."""
    a, b, c, noise = np.random.default_rng(0).integers(1000, 5000, (4, rows)) / 1000
    site = np.arange(rows) % 5
    target, columns = a * b / c + noise + has_sites * site * site / 4, {"a": a, "b": b, "c": c}
    columns |= {"site": np.array([*"vwxyz"])[site]} if has_sites else {}
    if task == "classification":
        target = np.digitize(target, [5, 7][: 2 - has_sites])
    parts = {"event": noise < 4, "exposure": np.round(noise), "trials": np.full(rows, 40)}
    target = np.round(target) if part else target
    options = {"parts": {part: parts[part]} if part else None, "per": per}
    return dataset_from_arrays(pd.DataFrame(columns), target, task=task, drop_gaps=False, **options)


def cases():
    """Yield each name with the arguments of its table, and its settings."""
    for name, learner in LEARNERS.items():
        options = {"n_estimators": 3} if "n_estimators" in learner.options else {}
        given = {"learner": name, "learner_options": options, "functions": FUNCTIONS}
        for task in learner.tasks:
            for rows in (60, 700):  # some learners have a kernel for each size
                table = task, rows, learner.needs
                if learner.kernel:
                    yield f"{name}, {task}, {rows} rows", table, given | {"evaluations": 30}
                if learner.link:
                    yield f"terms, {name}, {task}, {rows} rows", table, {"learner": name}
    short, longer = ("regression", 60), ("regression", 300)
    for part in (None, "event", "exposure", "trials"):
        yield f"default, {part}", (*longer, part, True), {}
    yield "default, two classes", ("classification", 300, None, True), {}
    yield "terms, restarts", longer, {"islands": 4, "features": 2}
    yield "terms, directions", longer, {"monotone": {"a": 1, "c": -1}}
    yield "terms, free numbers", longer, {"fix": "a^? * exp(? * c)"}
    for search in CHOICES["search"]:
        given = {"search": search, "evaluations": 30_000 if search == "anneal" else 2000}
        yield search, short, given | ({"height": 1} if search == "exhaustive" else {})
    knowledge = {"units": {"a": "m", "b": "s", "c": "s"}, "define": "hill(x, k) = x / (k + x)"}
    yield "anneal, knowledge", short, knowledge | {"evaluations": 3000}
    yield "law", longer, {"preset": "law", "evaluations": 100_000}
    yield "law, short", ("regression", 20), {"preset": "law", "evaluations": 30_000}
    equation = {"equation": "p * a^q * b / (r + c) + s"}
    yield "equation", short, equation
    yield "equation, by group", (*short, None, True, "site"), equation | {"per": "site"}


def fingerprint(table, given):
    settings = resolve_settings(table[0], parts=table[2:3], **given)
    found = find_features(made_table(*table), settings, Engine())
    searched = [(one.formula.nodes, one.error, one.convergence.tolist()) for one in found.rounds]
    front = [([formula.nodes for formula in one.formulas], one.cv_error) for one in found.front]
    if not found.split.config.native:  # its CV errors come from a library
        searched, front = [one.formula.nodes for one in found.rounds], []
    levels = [item.values for item in found.features.encoding.inputs]
    return hashlib.sha256(repr([searched, front, levels]).encode()).hexdigest()


if __name__ == "__main__":
    digests = {}
    for path in PATHS:
        os.environ["FCS_HPC_SIMD"] = path
        digests[path] = {name: fingerprint(*case) for name, *case in cases()}
    print(json.dumps(digests))
