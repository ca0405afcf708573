"""gplearn, M3GP and pyoperon beside the preset v1, on the same splits.

Run as `python -m benchmarks.peers`. Each peer gets at least our CPU time on that split, and a
model of at most 30 printed nodes, our own cap for two features. Of the candidates within that
size it keeps the one that is best on the training rows.
"""

import argparse
import math
import time
import warnings
from collections.abc import Callable, Iterator
from itertools import count
from statistics import fmean, median
from unittest.mock import patch

import numpy as np
import pandas as pd
from gplearn.genetic import SymbolicTransformer
from m3gp.Individual import Individual
from m3gp.M3GP import M3GP
from pyoperon.sklearn import SymbolicRegressor as OperonRegressor

from benchmarks.common import print_table
from benchmarks.splits import run, table
from fcs_hpc.construction import Split
from fcs_hpc.settings import resolve_settings
from fcs_hpc.types import Floats

TABLES = ("concrete", "airfoil", "yacht", "ecoli", "image_segmentation")
FEATURES, MOST_NODES = 2, 30
OPERON_LINEAR_NODES = 4
"""Its final scale and offset, which our learner adds without counting them."""
GPLEARN_FUNCTIONS = ("add", "sub", "mul", "div", "sqrt", "log")

Candidate = tuple[Floats, int]
"""Features for every row, and their nodes."""
Peer = Callable[[Split, float], Iterator[Candidate]]


def until(seconds: float) -> Iterator[int]:
    """Count rounds until the CPU time is used up."""
    end = time.process_time() + seconds
    for number in count():
        if number and time.process_time() >= end:
            return
        yield number


def training_target(split: Split) -> Floats:
    return split.dataset.target[split.train_rows].astype(float)


def gplearn(split: Split, seconds: float) -> Iterator[Candidate]:
    """One formula that correlates with a numeric target; for classes, the transformer's two."""
    options = {"function_set": GPLEARN_FUNCTIONS, "metric": "pearson", "warm_start": True}
    options |= {"population_size": 500, "parsimony_coefficient": 0.002}
    model = SymbolicTransformer(
        n_components=FEATURES, hall_of_fame=50, random_state=split.settings.seed, **options
    )
    for generation in until(seconds):
        model.set_params(generations=generation + 1)
        model.fit(split.inputs[split.train_rows], training_target(split))
        short = [one for one in model._programs[-1] if one.length_ <= MOST_NODES]
        best = max(short, key=lambda one: np.nan_to_num(one.raw_fitness_), default=None)
        for programs in (model._best_programs, [best] if best else []):
            if programs:
                values = np.column_stack([one.execute(split.inputs) for one in programs])
                yield values, sum(one.length_ for one in programs)


class Learner:
    """Our own learner, in the shape that M3GP wraps."""

    def __init__(self, split: Split) -> None:
        self.model = split.config.estimator(FEATURES, 0)

    def fit(self, columns: pd.DataFrame, target: Floats) -> None:
        self.model.fit(self.finite(columns), np.asarray(target))

    def predict(self, columns: pd.DataFrame) -> Floats:
        return self.model.predict(self.finite(columns))

    @staticmethod
    def finite(columns: pd.DataFrame) -> Floats:
        return np.clip(np.nan_to_num(columns.to_numpy(float)), -1e100, 1e100)


def m3gp(split: Split, seconds: float) -> Iterator[Candidate]:
    """It has no cap on nodes, so a set that is too long gets the worst fitness."""
    frame = pd.DataFrame(split.inputs).add_prefix("x")
    rows, own_fitness = frame.iloc[split.train_rows].reset_index(drop=True), Individual.getFitness

    def capped(individual: Individual, *args: object, **kwargs: object) -> float:
        fitness = own_fitness(individual, *args, **kwargs)
        return fitness if individual.getSize() <= MOST_NODES else -math.inf

    model = M3GP(
        max_initial_depth=3,
        population_size=100,
        max_generation=1,
        dim_max=FEATURES,
        random_state=split.settings.seed,
        verbose=False,
        model_class=Learner(split),
        fitnessType="WAF" if split.dataset.labels else "MSE",
    )
    with patch.object(Individual, "getFitness", capped):
        for generation in until(seconds):
            if generation:
                model.nextGeneration()
            else:
                model.fit(rows, pd.Series(split.dataset.target[split.train_rows]))
            best = model.getBestIndividual()
            yield best.convert(frame).to_numpy(float), best.getSize()


def operon(split: Split, seconds: float) -> Iterator[Candidate]:
    """A regressor only. Each column comes with a weight, so prints as three nodes."""
    if split.dataset.labels:
        return
    for restart in until(seconds):
        model = OperonRegressor(
            allowed_symbols="add,sub,mul,div,square,exp,sqrt,log,constant,variable",
            objectives=["r2", "length"],
            max_length=20,
            optimizer_iterations=3,
            max_evaluations=10**9,
            generations=10**6,
            max_time=math.ceil(seconds),
            random_state=1000 * split.settings.seed + restart,
        )
        model.fit(np.asfortranarray(split.inputs[split.train_rows]), training_target(split))
        for entry in model.pareto_front_:
            values = model.evaluate_model(entry["tree"], np.asfortranarray(split.inputs))
            yield (
                np.reshape(values, (-1, 1)).astype(float),
                entry["complexity"] - OPERON_LINEAR_NODES,
            )


PEERS: dict[str, Peer] = {"gplearn": gplearn, "M3GP": m3gp, "pyoperon": operon}


def peer_run(peer: Peer, name: str, seed: int, seconds: float) -> tuple[float, int, float] | None:
    """Return the test score, the nodes and the CPU time."""
    split = Split.of(table(name), resolve_settings(table(name).task, preset="v1", seed=seed))
    began = time.process_time()
    candidates = [one for one in peer(split, seconds) if one[1] <= MOST_NODES]
    spent = time.process_time() - began
    scored = [(*split.scores(np.nan_to_num(values)), nodes) for values, nodes in candidates]
    best = max(scored, key=lambda one: np.nan_to_num(one[0], nan=-math.inf), default=None)
    return best and (best[1], best[2], spent)


def cell(runs: list) -> str:
    if not all(runs):
        return "-"
    scores, nodes, seconds = zip(*runs, strict=True)
    return f"{median(scores):.3f} ({median(nodes):.0f}, {fmean(seconds):.1f} s)"


def row(name: str, seeds: range) -> list[str]:
    ours = [run(name, seed, preset="v1") for seed in seeds]
    cells = [cell([(one.test, one.nodes, one.seconds) for one in ours])]
    for peer in PEERS.values():
        paired = zip(seeds, ours, strict=True)
        cells.append(cell([peer_run(peer, name, seed, one.seconds) for seed, one in paired]))
    return [name, *cells]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=5)
    seeds = range(parser.parse_args().splits)
    warnings.simplefilter("ignore")
    print_table(["Table", "fcs-hpc", *PEERS], (row(name, seeds) for name in TABLES))


if __name__ == "__main__":
    main()
