from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting

from fcs_hpc._core.evolution import front_numbers
from fcs_hpc.reading import TableOptions
from fcs_hpc.synergy import SynergyResult, SynergySettings
from fcs_hpc.synergy.scoring import Prepared
from fcs_hpc.synergy.subsets import Subsets
from fcs_hpc.table import load_dataset
from tests.synergy.common import dataset_of, run, xor_table


def worked_example(collect, pair_errors):
    """The example of docs/synergy.md, with two folds."""
    runs = [{"a": 0.4, "ab": 0.2, "abc": 0.1}, {"a": 0.4, "bc": 0.3, "ac": 0.5}]
    finals = [
        Subsets(
            np.array([[name in subset for name in "abcd"] for subset in final]),
            np.array(list(final.values())),
            np.ones(3, int),
        )
        for final in runs
    ]
    alone = np.array([[0.4, 0.4], [0.4, 0.5], [0.5, 0.5], [0.6, 0.6]])
    settings = SynergySettings(runs=2, population=3, collect=collect)
    described = "example", "", "y", "classification", 10, tuple("abcd")
    nothing = np.zeros(2)
    return SynergyResult(settings, *described, finals, *[nothing] * 3, alone, np.array(pair_errors))


def test_the_worked_example():
    result = worked_example("pareto", [[0.1, 0.3], [0.5, 0.5], [0.3, 0.3]])
    # Collected: a, ab, abc and bc, which weigh 0.6, 0.4, 0.3 and 0.35.
    assert result.importance == pytest.approx(np.array([1.3, 1.05, 0.65, 0]) / 1.3)
    assert [(p["first"], p["second"]) for p in result.pair_records()] == [
        ("b", "c"),
        ("a", "b"),
        ("a", "c"),
    ]
    pairs = result.pairs
    assert pairs["interaction"] == pytest.approx([2 / 3, 2 / 4, 1 / 4])
    assert pairs["synergy"] == pytest.approx([0.7 * 2 / 3, 0.4, 0.125])
    assert pairs["gain"] == pytest.approx([0.15, 0.2, -0.1])
    assert pairs["runs"].tolist() == [2, 1, 1]
    by_run = [[0.7 / 2, 0.8 * 2 / 3, 0.5 / 3], [0.7, 0, 0]]
    assert pairs["synergy_sd"] == pytest.approx(np.std(by_run, axis=0, ddof=1))
    by_fold = [[0.1, 0.3, -0.1], [0.2, 0.1, -0.1]]
    assert pairs["gain_sd"] == pytest.approx(np.std(by_fold, axis=0, ddof=1))
    by_run = [[1, 0.7 / 1.3, 0.3 / 1.3, 0], [1, 0.35 / 0.6, 0.35 / 0.6, 0]]
    assert result.columns["importance_sd"] == pytest.approx(np.std(by_run, axis=0, ddof=1))
    assert result.columns["runs"].tolist() == [2, 2, 2, 0]
    assert result.matrix("synergy")[:, 0] == pytest.approx([0, 0.4, 0.125, 0])
    assert ["".join(one["columns"]) for one in result.front_records()] == ["a", "ab", "abc"]


def test_the_worked_example_with_all_final_subsets():
    result = worked_example("final", [[0.2, 0.2], [0.5, 0.5], [0.3, 0.3]])
    assert result.importance == pytest.approx(np.array([2.15, 1.05, 0.9, 0]) / 2.15)
    assert result.matrix("interaction")[[0, 0, 1], [1, 2, 2]] == pytest.approx([1 / 3, 1 / 3, 0.5])


@given(st.lists(st.tuples(st.integers(1, 6), st.integers(0, 8)), min_size=1, max_size=60))
def test_the_sort_agrees_with_pymoo(points):
    objectives = np.array(points) / [1, 8]
    _, ranks = NonDominatedSorting().do(objectives, return_rank=True)
    assert front_numbers(*objectives.T).tolist() == ranks.tolist()


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_on_twelve_columns_the_evolved_front_is_the_brute_force_one(task):
    rng = np.random.default_rng(3)
    table = rng.normal(size=(80, 12))
    target = table[:, :6] @ np.linspace(1, 0.5, 6)
    dataset = dataset_of(table, target if task == "regression" else target > 0, task)
    scorer = Prepared.of(dataset, SynergySettings()).scorer()
    wanted, least = set(), np.inf
    for size in range(1, 13):
        errors = {subset: scorer.errors(subset).min() for subset in combinations(range(12), size)}
        if min(errors.values()) < least:
            least = min(errors.values())
            wanted |= {(subset, least) for subset, error in errors.items() if error == least}
    front = run(dataset, runs=20, generations=300, population=200).front
    subsets = (tuple(np.flatnonzero(members)) for members in front.members)
    assert len(wanted) >= 4 and set(zip(subsets, front.errors, strict=True)) == wanted


def test_a_run_never_loses_a_point_of_its_front():
    rng = np.random.default_rng(1)
    table = rng.normal(size=(60, 10))
    dataset = dataset_of(table, table[:, :5].sum(axis=1) > 0)
    early, late = (run(dataset, generations=count, population=40) for count in (20, 400))
    assert (np.diff(late.history[:, :, [0, 2]], axis=1) <= 0).all()
    for before, after in zip(early.finals, late.finals, strict=True):
        for size, error in zip(before.sizes, before.errors, strict=True):
            assert after.errors[after.sizes <= size].min() <= error


@pytest.mark.parametrize(
    ("learner", "collect"), [("knn", "pareto"), ("knn", "final"), ("svm", "pareto")]
)
def test_an_xor_pair_among_thirty_noise_columns_ranks_first(learner, collect):
    dataset = dataset_of(*xor_table(rows=200, noise=30))
    result = run(dataset, learner=learner, collect=collect, generations=40, population=60)
    (top,) = result.pair_records([0])
    assert (top["first"], top["second"]) == ("a", "b") and top["gain"] > 0.3
    assert result.gaining_pairs()[0] == 0


@pytest.mark.parametrize("learner", ["knn", "svm"])
def test_a_duplicated_column_gains_nothing_from_its_twin(learner):
    frame, _ = xor_table(noise=2)
    dataset = dataset_of(frame.assign(twin=frame.a), frame.a + frame.b > 0)
    result = run(dataset, learner=learner, collect="final", generations=1, population=60)
    gains = {(pair["first"], pair["second"]): pair["gain"] for pair in result.pair_records()}
    assert gains["a", "twin"] == 0 and gains["a", "b"] > 0.1


def test_on_boston_lstat_and_rm_are_among_the_top_three_pairs(shared):
    boston = load_dataset(shared / "data/paper/boston_housing.csv", TableOptions(), drop_gaps=False)
    dataset = dataset_of(boston.features, boston.target > np.median(boston.target))
    result = run(dataset, runs=5, generations=200, population=200)
    pairs = [{pair["first"], pair["second"]} for pair in result.pair_records(slice(3))]
    assert {"lstat", "rm"} in pairs


def test_a_regression_finds_a_product_and_keeps_its_measures_in_range():
    frame, _ = xor_table(rows=200)
    result = run(dataset_of(frame, 1e6 * frame.a * frame.b, "regression"), population=40)
    (top,) = result.pair_records([0])
    assert (top["first"], top["second"]) == ("a", "b") and top["gain"] > 0.8
    assert result.column_errors.mean(axis=1).max() > 1  # worse than the mean
    assert result.columns["score"].min() == 0 <= result.importance.min()


@pytest.mark.parametrize(("columns", "population"), [(1, 2), (2, 3), (64, 7), (65, 8), (130, 9)])
def test_final_subsets_are_never_empty_and_carry_their_own_errors(columns, population):
    rng = np.random.default_rng(columns)
    dataset = dataset_of(rng.normal(size=(40, columns)), rng.integers(2, size=40))
    result = run(dataset, population=population)
    scorer = Prepared.of(dataset, result.settings).scorer()
    for final, history in zip(result.finals, result.history, strict=True):
        for members, error, count in zip(*vars(final).values(), strict=True):
            assert scorer.errors(np.flatnonzero(members))[count - 1] == error
        last = final.errors.min(), final.errors.mean(), final.sizes.min(), final.sizes.mean()
        assert history[-1] == pytest.approx(last)
        assert history[0, 3] == pytest.approx(columns / 2, abs=0.5 + columns**0.5)


def test_a_long_run_records_evenly_spaced_generations_and_the_last():
    dataset = dataset_of(*xor_table(rows=30))
    short, long = (run(dataset, runs=1, generations=count) for count in (1000, 2003))
    assert long.generations[[0, 1, -2, -1]].tolist() == [0, 3, 2001, 2003]
    assert np.array_equal(long.history[0, :334], short.history[0, ::3])
