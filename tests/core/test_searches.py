"""The searches alone, told errors that a test makes up."""

import zlib
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform
from scipy.stats import entropy

from fcs_hpc._core import loop
from fcs_hpc._core.linkage import Entropies, Family
from fcs_hpc._core.memo import Memo
from fcs_hpc.formula import Formula
from fcs_hpc.search.islands import IslandState
from fcs_hpc.search.migration import MigratingIslands
from fcs_hpc.search.plan import SearchPlan

PAPER_SEARCHES = ["gomea-rt", "gomea-lt", "sgp", "sgp-bounded", "random"]
PLAN = SearchPlan(
    search="gomea-rt",
    height=3,
    population=20,
    evaluations=1501,
    islands=1,
    migration_interval=1,
    migrants=2,
    topology="ring",
    columns=3,
    constants=(-2.0, 5.0),
    key=7,
)


def arbitrary_error(formula):
    return float(zlib.crc32(repr(formula.nodes).encode()) % 1000)


def play(search, error_of=arbitrary_error):
    """Run until the search is idle, and return its candidates."""
    seen, no_memo = [], Memo(0)
    while not search.idle:
        for lane, _, program in loop.ask(search, None, no_memo, 60)[0]:
            seen.append(Formula.from_program(np.frombuffer(program, np.uint64)))
            search.answer(lane, error_of(seen[-1]))
    return seen


@pytest.mark.parametrize("name", PAPER_SEARCHES)
@pytest.mark.parametrize("budget", [1, 19, 20, 21, 1501])
def test_the_budget_is_exact_and_the_best_is_kept(name, budget):
    search = replace(PLAN, search=name, evaluations=budget).make(0)
    seen, state = play(search), search.state()
    assert len(seen) == search.spent == budget
    assert search.error == min(map(arbitrary_error, seen))
    assert arbitrary_error(Formula.from_program(state["best"])) == search.error
    spent, errors = state["curve"][::2], state["curve"][1::2]
    assert (np.diff(spent) > 0).all() and (np.diff(errors) < 0).all()
    assert errors[-1] == search.error and spent[-1] <= budget


@pytest.mark.parametrize("name", PAPER_SEARCHES)
def test_heights_constants_and_a_first_generation_without_repeats(name):
    plan = replace(PLAN, search=name, population=60, evaluations=2400)
    seen = play(plan.make(0), lambda formula: -formula.height)
    assert max(formula.height for formula in seen) == (17 if name == "sgp" else 3)
    assert max(formula.height for formula in seen[:60]) == (6 if name == "sgp" else 3)
    assert len(set(seen[:60])) == 60
    constants = [node for formula in seen for node in formula.nodes if isinstance(node, float)]
    assert -2 <= min(constants) < -1 and 4 < max(constants) <= 5
    assert all(value == round(value, 3) for value in constants)
    assert not any("div" in formula.nodes for formula in seen)


def test_terminals_are_uniform_and_a_narrow_range_gets_more_decimals():
    plan = replace(PLAN, search="random", constants=(1e-6, 2e-6), evaluations=2000)
    leaves = [n for formula in play(plan.make(0)) for n in formula.nodes if not isinstance(n, str)]
    counts = Counter(leaf if isinstance(leaf, int) else "constant" for leaf in leaves)
    np.testing.assert_allclose([n / len(leaves) for n in counts.values()], [0.25] * 4, atol=0.03)
    constants = {leaf for leaf in leaves if isinstance(leaf, float)}
    assert len(constants) > 90 and min(constants) >= 1e-6 and max(constants) <= 2e-6


@pytest.mark.parametrize("name", PAPER_SEARCHES[:4])
def test_evolution_beats_sampling_and_never_loses_its_best(name):
    def missing_sums(formula):
        return 7.0 - min(formula.nodes.count("add"), 7)

    search = replace(PLAN, search=name, population=100, evaluations=4000).make(0)
    search.pause_at, bests = 0, []
    while search.spent < 4000 and search.error > 0:
        search.pause_at += 1
        play(search, missing_sums)
        bests.append(search.state()["errors"].min())
    assert bests == sorted(bests, reverse=True)
    sampling = replace(PLAN, search="random", population=100, evaluations=4000).make(0)
    play(sampling, missing_sums)
    assert search.error < sampling.error


def test_mixing_never_worsens_an_individual_and_invents_no_symbol():
    search = PLAN.make(0)
    search.pause_at = 1
    play(search)
    before = search.state()
    search.pause_at = 2
    play(search)
    after = search.state()
    assert (after["errors"] <= before["errors"]).all()
    assert (after["errors"] < before["errors"]).any()
    for old, new in zip(*(s["genomes"].reshape(20, 15).T for s in (before, after)), strict=True):
        assert set(new) <= set(old)


def test_a_converged_population_starts_again():
    search = replace(PLAN, population=2, height=1, evaluations=500).make(0)
    assert len(set(play(search))) > 40


@pytest.mark.parametrize("length", [3, 7, 31])
def test_families_are_trees_and_linkage_equals_scipy(length):
    rng = np.random.default_rng(length)
    for stream in range(5):
        subsets = Family(length).subsets(stream)
        assert len({frozenset(subset) for subset in subsets}) == 2 * length - 2
        assert all(a <= b or b <= a or not a & b for a in subsets for b in subsets)
        distances = rng.random(length * (length - 1) // 2)
        expected = [{position} for position in range(length)]
        for a, b, *_ in linkage(distances, "average")[:-1]:
            expected.append(expected[int(a)] | expected[int(b)])
        assert Family(length).subsets(stream, 1 - squareform(distances)) == expected


def test_tied_similarities_give_a_balanced_tree_in_random_order():
    families = [Family(16).subsets(stream, np.zeros((16, 16))) for stream in range(2)]
    for subsets in families:
        assert Counter(map(len, subsets)) == {1: 16, 2: 8, 4: 4, 8: 2}
    assert families[0] != families[1]


def test_entropies_equal_scipy_and_constants_share_a_hundred_bins():
    search = replace(PLAN, population=40).make(0)
    search.pause_at = 1
    play(search)
    genomes = search.state()["genomes"].reshape(40, 15)
    assert len(set(genomes.ravel())) < 100 + 11
    expected = [
        [entropy(list(Counter(zip(a, b, strict=True)).values())) for a in genomes.T]
        for b in genomes.T
    ]
    np.testing.assert_allclose(Entropies(40, 15, 3).of(genomes), expected, atol=1e-12)
    constants = np.random.default_rng(0).random((2000, 1)).view(np.uint64)
    assert 4 < Entropies(2000, 1, 3).of(constants)[0, 0] <= np.log(100)


@pytest.mark.parametrize("name", ["gomea-rt", "sgp"])
@pytest.mark.parametrize("topology", ["ring", "full"])
def test_the_best_of_the_neighbours_replace_the_worst(name, topology):
    plan = replace(PLAN, search=name, islands=3, evaluations=30_000, topology=topology)
    islands, errors = MigratingIslands(plan), {}
    for task in [islands.next_task() for _ in range(3)]:
        search = task.search(plan)
        play(search)
        errors[task.island] = sorted(search.state()["errors"])
        islands.take_back(task.island, IslandState.of(search))
    for task in [islands.next_task() for _ in range(3)]:
        senders = [(task.island - 1) % 3] if topology == "ring" else {0, 1, 2} - {task.island}
        arrivals = sorted(error for sender in senders for error in errors[sender])[:2]
        assert sorted(task.state["errors"]) == sorted(errors[task.island][:-2] + arrivals)


@pytest.mark.parametrize("name", PAPER_SEARCHES)
def test_a_corrupted_state_is_refused_or_harmless(name):
    plan, rng = replace(PLAN, search=name, evaluations=400), np.random.default_rng(0)
    search = plan.make(0)
    for _ in range(2):
        for lane, _, _ in loop.ask(search, None, Memo(0), 60)[0]:
            search.answer(lane, float(lane))
    loop.ask(search, None, Memo(0), 60)
    refused = 0
    for array_name in ("progress", "lanes", "genomes", "starts", "offspring", "offspring_starts"):
        for _ in range(12):
            state = search.state()
            damaged = state[array_name].view(np.int64)
            damaged[rng.integers(len(damaged))] = rng.choice([-1, 0, 3, 10**6, 0x7FFA << 48 | 99])
            try:
                restored = plan.make(0, state)
            except ValueError:
                refused += 1
            else:
                play(restored)
                assert restored.spent == 400
    assert refused > 10
