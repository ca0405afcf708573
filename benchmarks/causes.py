"""Why some of our results differ from the study's. docs/replication.md draws the conclusions.

python -m benchmarks.causes [ties | ionosphere | sgp | linkage | wide | pca]
"""

import random
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from statistics import fmean, median
from typing import Any

import numpy as np
from scipy import stats

from benchmarks.common import SHARED_DATA, paper_table, print_table
from benchmarks.splits import tables_of
from fcs_hpc.construction import Split, construct
from fcs_hpc.construction.job import arrays_to_share
from fcs_hpc.construction.problem import Problem
from fcs_hpc.engine.schedulers import Batch
from fcs_hpc.formula import Formula
from fcs_hpc.formula.operators import PAPER_OPERATORS
from fcs_hpc.learners.components import principal_components
from fcs_hpc.reading import TableOptions
from fcs_hpc.report.study.statistics import LEVEL, holm, signed_rank
from fcs_hpc.search.islands import IslandTask
from fcs_hpc.search.plan import SearchPlan
from fcs_hpc.settings import resolve_settings
from fcs_hpc.table import Dataset, load_dataset
from tests.oracles import OPERATIONS

SEEDS = range(30)
SGP_TABLES = ("airfoil", "boston_housing", "concrete", "energy_heating", "ecoli", "sonar")
SGP_SEEDS, SGP_HEIGHT = range(10), 2
LINKAGE_POPULATION, LINKAGE_BUDGETS = 2_500, (250_000, 500_000, 1_000_000)


def split_of(dataset: Dataset, seed: int, **given: object) -> Split:
    return Split.of(dataset, resolve_settings(dataset.task, preset="paper", seed=seed, **given))


def scores(dataset: Dataset, seeds: range, **given: object) -> np.ndarray:
    """Rows of: the last CV error, the last test score, and the test score of all columns."""
    results = (construct(dataset, split_of(dataset, seed, **given).settings) for seed in seeds)
    return np.array(
        [(r.rounds[-1].cv_error, r.rounds[-1].test_score, r.baseline_test_score) for r in results]
    )


def first_search(split: Split) -> tuple[SearchPlan, Callable[[Any], Any]]:
    """The plan of the first feature's search, and a worker for it."""
    problem = Problem(split.training(), split.settings, split.config, split.encoding.inputs)
    shared = arrays_to_share(problem.training, problem.config)
    return problem.plan(0), problem.job(1, []).worker(shared, np.zeros(1, np.int32))


def ties() -> None:
    """The better/equal/worse counts by a test that pairs the runs, and by one that does not."""

    def row(task: str, height: int) -> list[str]:
        names = tables_of(task)
        found = [scores(paper_table(name), SEEDS, height=height).T[1:] for name in names]
        gains = np.array([np.median(ours - all_columns) for ours, all_columns in found])
        cells = []
        for test in (
            lambda a, b: signed_rank(a - b, "two-sided"),
            lambda a, b: stats.mannwhitneyu(a, b).pvalue,
        ):
            differs = holm([test(*pair) for pair in found]) < LEVEL
            counts = (differs & (gains > 0), ~differs, differs & (gains < 0))
            equal = ", ".join(np.array(names)[~differs])
            cells += [" / ".join(str(count.sum()) for count in counts), equal]
        return [f"{task}, h = {height}", *cells]

    cases = [(task, height) for task in ("regression", "classification") for height in (2, 4)]
    print_table(["", "Paired", "Equal", "Unpaired", "Equal"], (row(*case) for case in cases))


def ionosphere() -> None:
    """The table that ties at height 4, on the study's number of splits and on as many others."""

    def row(seeds: range) -> list[str]:
        _, ours, all_columns = scores(paper_table("ionosphere"), seeds, height=4).T
        p = signed_rank(ours - all_columns, "two-sided")
        medians = (f"{median(one):.3f}" for one in (ours, all_columns))
        return [f"{seeds[0]} to {seeds[-1]}", *medians, f"{p:.2g}"]

    rows = map(row, (SEEDS, range(30, 60), range(60, 90)))
    print_table(["Seeds", "Two features", "All columns", "p, uncorrected"], rows)


def plain_sgp(error_of: Callable[[tuple], float], leaf: Callable, rng: random.Random) -> float:
    """`sgp-bounded` at height 2, written again on nested tuples: (symbol, *operands)."""

    def tree(height: int, full: bool) -> tuple:
        if height == 0 or not (full or rng.random() < 0.5):
            return (leaf(),)
        name = rng.choice(PAPER_OPERATORS)
        return (name, *(tree(height - 1, full) for _ in range(OPERATIONS[name][0])))

    @cache
    def levels(node: tuple) -> list[list[tuple]]:
        """For each depth, the paths to its nodes."""
        found: list[list[tuple]] = [[()]]
        for place, child in enumerate(node[1:], 1):
            for depth, paths in enumerate(levels(child), 1):
                found += [[]] * (depth == len(found))
                found[depth] = found[depth] + [(place, *path) for path in paths]
        return found

    def at(node: tuple, path: tuple) -> tuple:
        return at(node[path[0]], path[1:]) if path else node

    def put(node: tuple, path: tuple, graft: tuple) -> tuple:
        if not path:
            return graft
        return (*node[: path[0]], put(node[path[0]], path[1:], graft), *node[path[0] + 1 :])

    def child(ranked: list[tuple]) -> tuple:
        parent, donor = (ranked[min(rng.choices(range(100), k=7))] for _ in range(2))
        graft = at(donor, rng.choice(rng.choice(levels(donor))))
        graft = graft if rng.random() < 0.9 else tree(SGP_HEIGHT, False)
        born = put(parent, rng.choice(rng.choice(levels(parent))), graft)
        return born if len(levels(born)) <= SGP_HEIGHT + 1 else parent

    population: list[tuple] = []
    while len(population) < 100:
        if (one := tree(SGP_HEIGHT, len(population) % 2 == 1)) not in population:
            population.append(one)
    population.sort(key=error_of)
    for _ in range(99):
        children = sorted((child(population) for _ in range(100)), key=error_of)
        population = sorted([population[0], *children[:-1]], key=error_of)
    return error_of(population[0])


def second_opinion(split: Split) -> tuple[float, int]:
    """Return the best error of `plain_sgp`, and how many distinct formulas it tried."""
    plan, work = first_search(split)
    rng = random.Random(split.settings.seed)

    def leaf() -> int | float:
        column = rng.randrange(plan.columns + 1)
        # The offset keeps a constant from ever equalling a column's number.
        return column if column < plan.columns else round(rng.uniform(*plan.constants), 3) + 1e-9

    def nodes(node: tuple) -> tuple:
        return sum(map(nodes, node[1:]), node[:1])

    @cache
    def error_of(node: tuple) -> float:
        program = Formula(nodes(node)).program()
        return work(Batch([program.tobytes()]))[0]

    return plain_sgp(error_of, leaf, rng), error_of.cache_info().currsize


def sgp() -> None:
    """The first feature's mean CV error, over that of `gomea-rt`."""
    ratios = []

    def row(name: str) -> list[str]:
        dataset, given = paper_table(name), {"features": 1, "height": SGP_HEIGHT}
        gomea, ours, sampled = (
            scores(dataset, SGP_SEEDS, search=search, **given)[:, 0].mean()
            for search in ("gomea-rt", "sgp-bounded", "random")
        )
        plain, tried = np.mean([second_opinion(split_of(dataset, s)) for s in SGP_SEEDS], axis=0)
        ratios.append([ours / gomea, plain / gomea, sampled / gomea, tried])
        return [name, *(f"{value:.3f}" for value in ratios[-1])]

    header = ["Table", "`sgp-bounded`", "Written again", "`random`", "Its distinct formulas"]
    print_table(header, map(row, SGP_TABLES))
    print("| mean |", *(f"{fmean(column):.3f} |" for column in zip(*ratios, strict=True)))


def linkage() -> None:
    """Image Segmentation with each tree, where a search ends the generation that it is in."""
    dataset = paper_table("image_segmentation")
    given = {"population": LINKAGE_POPULATION, "evaluations": 2 * LINKAGE_BUDGETS[-1], "height": 4}

    def run(search: str, seed: int) -> list[tuple[int, int, float]]:
        """For each budget: the generations of mixing, the evaluations and the CV error."""
        _, work = first_search(split_of(dataset, seed, search=search, **given))
        generations, found = 0, []
        state = work(IslandTask(0, None, 1))
        for budget in LINKAGE_BUDGETS:
            while state.spent < budget or not state.idle:
                generations += state.idle
                state = work(IslandTask(0, state.arrays, 1 + generations))
            found.append((generations, state.spent, state.error))
        return found

    learned, drawn = (
        np.array([run(search, seed) for seed in SEEDS]) for search in ("gomea-lt", "gomea-rt")
    )

    def row(step: int) -> list[str]:
        both = np.median([learned[:, step], drawn[:, step]], axis=1).T
        cells = (
            f"{a:{form}}, {b:{form}}"
            for (a, b), form in zip(both, ("g", ".0f", ".4f"), strict=True)
        )
        p = signed_rank(learned[:, step, 2] - drawn[:, step, 2], "two-sided")
        return [f"{LINKAGE_BUDGETS[step]:,}", *cells, f"{p:.2g}"]

    header = ["Budget", "Generations (`lt`, `rt`)", "Evaluations", "CV error", "p, uncorrected"]
    print_table(header, map(row, range(len(LINKAGE_BUDGETS))))


def wide() -> None:
    """RNA-Seq reads 0 below its detection limit, and a microarray never does."""

    def row(name: str, share: float) -> list[str]:
        path, options = SHARED_DATA / "wide" / f"{name}.csv.gz", TableOptions(task="classification")
        dataset = load_dataset(path, options, drop_gaps=True)
        if share:
            limit = np.quantile(dataset.features, share)
            dataset = replace(dataset, features=(dataset.features - limit).clip(lower=0))
        error, two, all_columns = np.median(scores(dataset, SEEDS), axis=0)
        return [name, f"{share:.0%}", *(f"{one:.2f}" for one in (all_columns, two, 1 - error))]

    rows = (row(name, share) for name in ("khan_srbct", "nakayama_sarcoma") for share in (0, 0.15))
    print_table(["Table", "Zeros", "All columns", "Two features", "Their CV macro-F1"], rows)


def pca() -> None:
    """Madelon, on the study's number of splits and on as many others."""
    dataset = paper_table("madelon")

    def components(seed: int, scale: bool) -> float:
        split = split_of(dataset, seed)
        values = principal_components(split.inputs, split.inputs[split.train_rows], 2, scale)
        return split.scores(values)[1]

    def row(seeds: range, scale: bool) -> list[object]:
        formulas = scores(dataset, seeds, search="random", height=2)[:, 1]
        found = np.array([components(seed, scale) for seed in seeds])
        p = signed_rank(found - formulas, "two-sided")
        return [
            f"{seeds[0]} to {seeds[-1]}",
            scale,
            f"{median(found):.3f}",
            f"{median(formulas):.3f}",
            f"{p:.2g}",
        ]

    rows = (row(*case) for case in [(SEEDS, True), (SEEDS, False), (range(30, 60), True)])
    print_table(["Seeds", "z-scores", "PCA", "`random`", "p, uncorrected"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (ties, ionosphere, sgp, linkage, wide, pca)}
    for name in sys.argv[1:] or parts:
        parts[name]()
