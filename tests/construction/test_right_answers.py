import json
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split

from fcs_hpc.errors import InputError
from fcs_hpc.reading import TableOptions
from fcs_hpc.table import dataset_from_arrays, load_dataset
from tests import oracles
from tests.construction.common import made_table, run
from tests.support import fcs_hpc, with_response


def paper_table(shared, name):
    return load_dataset(shared / f"data/paper/{name}.csv", TableOptions(), drop_gaps=True)


def median_score(dataset, **given):
    results = [run(dataset, preset="paper", seed=seed, **given) for seed in range(30)]
    return np.median([result.rounds[-1].test_score for result in results])


@pytest.mark.parametrize(
    ("name", "height", "published", "margin"),
    [
        ("concrete", 2, 0.76, 0.03),
        ("concrete", 4, 0.78, 0.03),
        ("ecoli", 2, 0.63, 0.05),
        ("ecoli", 4, 0.66, 0.05),
    ],
)
def test_the_published_medians(shared, name, height, published, margin):
    median = median_score(paper_table(shared, name), height=height)
    assert median == pytest.approx(published, abs=margin)


def test_random_search_is_weaker(shared):
    concrete = paper_table(shared, "concrete")
    assert median_score(concrete, search="random") < median_score(concrete) - 0.02


def numbers(cells):
    try:
        return np.array([float(cell) for cell in cells])
    except ValueError:
        return np.unique(cells, return_inverse=True)[1] * 1.0


@pytest.mark.parametrize("name", ["concrete", "ecoli", "cylinder_bands"])
@pytest.mark.parametrize("search", ["gomea-rt", "sgp"])
def test_numpy_gets_the_stored_errors_from_the_printed_formulas(shared, tmp_path, name, search):
    source, out = shared / f"data/paper/{name}.csv", tmp_path / "run.h5"
    flags = ["--preset", "paper", "--features", 3, "--seed", 4, "--search", search]
    printed = json.loads(fcs_hpc("run", source, *flags, "--out", out, "--json").stdout)
    columns = {name: numbers(cells) for name, cells in pd.read_csv(source, dtype=str).items()}
    target = columns.pop("target")
    values = np.column_stack([oracles.evaluate_text(f, columns) for f in printed["formulas"]])
    error = oracles.ols_error if name == "concrete" else oracles.nb_error
    with h5py.File(out) as file:
        folds = [(fold["train"][:], fold["validation"][:]) for fold in file["folds"].values()]
        expected = [error(values[:, :k], target, folds) for k in (1, 2, 3)]
        np.testing.assert_allclose(file["cv_errors"], expected, rtol=1e-8)
        assert file["cv_errors"][:].tolist() == printed["cv_errors"]
        assert file["formulas"].asstr()[:].tolist() == printed["formulas"]
        train, test = train_test_split(np.arange(len(target)), test_size=0.2, random_state=4)
        assert file["split/train"][:].tolist() == train.tolist()
        assert sorted(np.concatenate([valid for _, valid in folds])) == sorted(train)
    if name == "concrete":
        for matrix, score in (
            (values, printed["test_scores"][2]),
            (np.column_stack(list(columns.values())), printed["baseline_test_score"]),
        ):
            design = np.column_stack([np.ones(len(matrix)), zscore(matrix)])
            predicted = design[test] @ np.linalg.lstsq(design[train], target[train])[0]
            assert r2_score(target[test], predicted) == pytest.approx(score, abs=1e-6)


def test_a_longer_paper_run_contains_a_shorter_one():
    short, long = (run(made_table(), preset="paper", features=k).summary() for k in (2, 4))
    assert all(long[name][:2] == short[name] for name in ("formulas", "cv_errors", "test_scores"))


@pytest.mark.parametrize("preset", ["paper", "default"])
@pytest.mark.parametrize("learner", [None, "svm"])
def test_test_rows_reach_nothing_but_the_test_scores(preset, learner):
    dataset, given = made_table(), {"preset": preset, "learner": learner, "evaluations": 600}
    clean = run(dataset, **given)
    features, target = dataset.features.copy(), dataset.target.copy()
    features.iloc[clean.test_rows], target[clean.test_rows] = 1e6, -1e3 * target[clean.test_rows]
    poisoned = run(with_response(replace(dataset, features=features), target=target), **given)
    for name in ("formulas", "cv_errors", "train_scores"):
        assert poisoned.summary()[name] == clean.summary()[name]
    assert poisoned.features.fallbacks == clean.features.fallbacks
    assert poisoned.rounds[-1].test_score != clean.rounds[-1].test_score


@pytest.mark.parametrize("unit", [1e-30, 1e-12, 1e12, 1e30])
@pytest.mark.parametrize("task", ["regression", "classification"])
def test_extreme_units_work_outside_the_paper_preset(unit, task):
    plain = made_table(task, rows=300)
    target = plain.target * unit if task == "regression" else plain.target
    scaled = dataset_from_arrays(plain.features * unit, target, task=task, drop_gaps=False)
    usual, found = run(plain), run(scaled)
    assert found.baseline_test_score == pytest.approx(usual.baseline_test_score)
    assert found.rounds[-1].test_score > usual.rounds[-1].test_score - 0.1


def test_the_paper_preset_explains_its_limits():
    plain = made_table()
    huge = dataset_from_arrays(
        plain.features * 1e30, plain.target, task="regression", drop_gaps=True
    )
    with pytest.raises(InputError, match="paper preset's limits"):
        run(huge, preset="paper", search="random", evaluations=1, seed=1)


@pytest.mark.parametrize("seed", range(5))
def test_one_evaluation_still_gives_every_feature(seed):
    result = run(made_table(), preset="paper", evaluations=1, features=3, seed=seed)
    assert len(result.rounds) == 3 and np.isfinite([one.cv_error for one in result.rounds]).all()
