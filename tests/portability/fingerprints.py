"""Prints a digest of the bits that each kernel and each search gives. All builds have to agree."""

import hashlib
import json
import os

import numpy as np

from fcs_hpc._core.paths import PATHS
from fcs_hpc.construction import find_features
from fcs_hpc.engine import Engine
from fcs_hpc.formula.operators import FUNCTIONS
from fcs_hpc.learners.kinds import LEARNERS
from fcs_hpc.settings import CHOICES, resolve_settings
from fcs_hpc.table import dataset_from_arrays


def made_table(task, rows):
    """From arithmetic alone, since NumPy's functions differ between processors."""
    a, b, c, noise = np.random.default_rng(0).integers(1000, 5000, (4, rows)) / 1000
    target = a * b / c + noise
    if task == "classification":
        target = np.digitize(target, [5, 7])
    return dataset_from_arrays(np.column_stack([a, b, c]), target, task=task, drop_gaps=False)


def cases():
    for name, learner in LEARNERS.items():
        if learner.needs:  # tests/baselines compares its paths
            continue
        options = {"n_estimators": 3} if "n_estimators" in learner.options else {}
        given = {"learner": name, "learner_options": options, "functions": FUNCTIONS}
        for task in learner.tasks:
            for rows in (60, 700):  # some learners have a kernel for each size
                if learner.kernel:
                    yield f"{name}, {task}, {rows} rows", task, rows, given | {"evaluations": 30}
                if learner.link:
                    yield f"terms, {name}, {task}, {rows} rows", task, rows, {"learner": name}
    yield "terms, restarts", "regression", 300, {"islands": 4, "features": 2}
    for search in CHOICES["search"]:
        given = {"search": search, "evaluations": 30_000 if search == "anneal" else 2000}
        yield search, "regression", 60, given | ({"height": 1} if search == "exhaustive" else {})
    yield "law", "regression", 300, {"preset": "law", "evaluations": 100_000}


def fingerprint(task, rows, given):
    found = find_features(made_table(task, rows), resolve_settings(task, **given), Engine())
    searched = [(one.formula.nodes, one.error, one.convergence.tolist()) for one in found.rounds]
    front = [([formula.nodes for formula in one.formulas], one.cv_error) for one in found.front]
    if not found.split.config.native:  # its CV errors come from a library
        searched, front = [one.formula.nodes for one in found.rounds], []
    return hashlib.sha256(repr([searched, front]).encode()).hexdigest()


if __name__ == "__main__":
    digests = {}
    for path in PATHS:
        os.environ["FCS_HPC_SIMD"] = path
        digests[path] = {name: fingerprint(*case) for name, *case in cases()}
    print(json.dumps(digests))
