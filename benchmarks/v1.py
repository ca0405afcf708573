"""The preset v1: its scores, what each of its parts adds, and what it recovers.

    python -m benchmarks.v1 [scores] [five] [outside] [ablation] [costly] [optimum] [laws]

All of them take about two hours.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from dataclasses import replace
from functools import partial
from unittest.mock import patch

from benchmarks import splits
from benchmarks.common import SHARED_DATA, print_table
from benchmarks.splits import (
    OUTSIDE,
    TASKS,
    Scores,
    over_tables,
    table,
    tables_of,
)
from fcs_hpc import settings
from fcs_hpc.construction import construct
from fcs_hpc.construction.stages import STAGES, anneal
from fcs_hpc.formula.operators import PAPER_OPERATORS
from fcs_hpc.losses import USUAL
from fcs_hpc.losses.base import Nats
from fcs_hpc.search.annealing import Annealing
from tests.laws import LAWS, is_recovered, law_table

SEEDS = range(10)
ABLATION_SEEDS, ABLATION_EVALUATIONS = range(200, 205), 25_000
COSTLY_TABLES = ("ecoli", "ionosphere", "sonar", "boston_housing", "energy_heating", "yacht")
COSTLY_SEEDS = range(3)
OPTIMUM_TABLES = ("ecoli", "vowel", "airfoil", "boston_housing", "concrete", "yacht")

on_table = partial(splits.on_table, preset="v1")
resolve_settings = partial(settings.resolve_settings, preset="v1")


def cells(scores: Scores) -> list[str]:
    return [f"{scores.test:.3f}", f"{scores.nodes:.0f}", f"{scores.seconds:.1f}"]


def print_scores(features: int) -> None:
    def rows(task: str) -> Iterator[list[str]]:
        found = []
        for name in tables_of(task):
            found.append(on_table(name, SEEDS, features=features))
            yield [name, f"{found[-1].baseline:.3f}", *cells(found[-1])]
        yield ["**mean**", f"{over_tables(found).baseline:.3f}", *cells(over_tables(found))]

    for task in TASKS:
        print_table([task, "All columns", f"K = {features}", "Nodes", "CPU (s)"], rows(task))


def print_outside() -> None:
    def row(name: str) -> list[str]:
        found = [on_table(name, SEEDS, **given) for given in ({"preset": "paper"}, {})]
        return [name, f"{found[1].baseline:.3f}", *(f"{s.test:.3f} ({s.nodes:.0f})" for s in found)]

    names = [
        name for name, (source, _) in OUTSIDE.items() if "/" not in source or SHARED_DATA.is_dir()
    ]
    print_table(["Table", "All columns", "`paper`", "`v1`"], map(row, names))


def annealing_with(**changes: object) -> AbstractContextManager:
    return patch.object(anneal, "Annealing", lambda **given: Annealing(**given | changes))


def nats_with(change: Callable[[Nats], Nats]) -> AbstractContextManager:
    changed = {task: copy(loss) for task, loss in USUAL.items()}
    for loss in changed.values():
        loss.nats = change(loss.nats)
    return patch.dict(USUAL, changed)


def stepped_f1() -> AbstractContextManager:
    make = anneal.annealing_job
    return patch.object(
        anneal, "annealing_job", lambda *given, **own: replace(make(*given, **own), smooth=False)
    )


def print_ablation() -> None:
    flat = nats_with(lambda nats: nats._replace(function=nats.operator, constant=nats.operator))
    variants = {
        "`v1`": (nullcontext(), {}),
        "`gomea-rt`, one feature at a time": (
            nullcontext(),
            {"search": "gomea-rt", "population": 250},
        ),
        "Only downhill steps": (annealing_with(hottest=1e-12, coldest=1e-12), {}),
        "No repair of constants": (annealing_with(repairs=False), {}),
        "No price on nodes": (nats_with(lambda _: Nats(0, 0, 0, 0)), {}),
        "Functions and constants as cheap as operators": (flat, {}),
        "No denoising": (patch.dict(STAGES, pilot=lambda draft: None), {}),
        "`aq` in place of `div`": (nullcontext(), {"functions": PAPER_OPERATORS}),
        "F1 with its steps": (stepped_f1(), {}),
    }

    def row(name: str) -> list[str]:
        context, given = variants[name]
        score = partial(on_table, seeds=ABLATION_SEEDS, evaluations=ABLATION_EVALUATIONS, **given)
        with context:
            found = [over_tables(map(score, tables_of(task))) for task in TASKS]
        return [name, *(f"{one.test:.3f} ({one.nodes:.0f})" for one in found)]

    print_table(["Variant", *TASKS], map(row, variants))


def print_costly() -> None:
    def rows(learner: str) -> Iterator[list[str]]:
        found = []
        for name in COSTLY_TABLES:
            score = partial(on_table, name, COSTLY_SEEDS, learner=learner)
            found.append((score(preset="paper"), score()))
            yield [name, *cells(found[-1][0]), *cells(found[-1][1])]
        means = (over_tables(column) for column in zip(*found, strict=True))
        yield ["**mean**", *(text for mean in means for text in cells(mean))]

    for learner in ("svm", "rf", "xgb"):
        header = [learner, "`paper`", "Nodes", "CPU (s)", "`v1`", "Nodes", "CPU (s)"]
        print_table(header, rows(learner))


def print_optimum() -> None:
    """The searches may use constants, so they can also beat the constant-free optimum."""
    searches = ("random", "sgp-bounded", "gomea-rt", "gomea-lt", "anneal")

    def error(name: str, seed: int, **given: object) -> float:
        given |= {"features": 1, "height": 2, "seed": seed}
        dataset = table(name)
        return construct(dataset, resolve_settings(dataset.task, **given)).rounds[0].cv_error

    def row(name: str) -> list[object]:
        optima = {seed: error(name, seed, search="exhaustive") * (1 + 1e-9) for seed in SEEDS}
        found = partial(error, name, evaluations=10_000)
        return [name, *(sum(found(s, search=one) <= optima[s] for s in SEEDS) for one in searches)]

    print_table(["Of 10 seeds", *searches], map(row, OPTIMUM_TABLES))


def print_laws() -> None:
    def recovered(law: str, rescaled: bool, seed: int) -> bool:
        settings = resolve_settings("regression", features=1, seed=seed)
        result = construct(law_table(law, seed, rescaled), settings)
        return is_recovered(law, result.features.formulas[0], result.inputs, seed, rescaled)

    def row(law: str) -> list[object]:
        counts = (sum(map(partial(recovered, law, rescaled), SEEDS)) for rescaled in (False, True))
        return [f"`{law}`", *counts]

    print_table(["Of 10 seeds", "As drawn", "Rescaled"], map(row, LAWS))


PARTS = {
    "scores": partial(print_scores, 2),
    "five": partial(print_scores, 5),
    "outside": print_outside,
    "ablation": print_ablation,
    "costly": print_costly,
    "optimum": print_optimum,
    "laws": print_laws,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
