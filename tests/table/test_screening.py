"""Codes for gaps, copies of rows and identifiers of subjects, which the default finds itself."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split

from fcs_hpc import FormulaClassifier, FormulaRegressor
from fcs_hpc.assessment.resamples import Resampling
from fcs_hpc.cli.main import main
from fcs_hpc.construction import construct
from fcs_hpc.presets import PRESETS
from fcs_hpc.reading import TableOptions
from fcs_hpc.settings import Settings, settings_for
from fcs_hpc.store.run_file import read_run, write_run
from fcs_hpc.table import dataset_from_arrays, load_dataset, make_folds, split_rows

ROWS = 240


def screened(X, y=None, **more):
    X = pd.DataFrame(X)
    X = X.assign(noise=np.random.default_rng(1).normal(size=len(X))) if y is None else X
    y = np.random.default_rng(2).normal(size=len(X)) if y is None else y
    return dataset_from_arrays(X, y, task=None, drop_gaps=False, screens=True, **more)


def loaded(path, preset="default", **options):
    return load_dataset(path, TableOptions(**options), **PRESETS[preset].reading._asdict())


@pytest.fixture
def run(capsys):
    def summary(*flags):
        assert main(["run", *map(str, flags), "--json", "--quiet"]) == 0
        return json.loads(capsys.readouterr().out)

    return summary


def with_codes(low, high, codes):
    column = np.random.default_rng(0).uniform(low, high, ROWS).round(1)
    column[: len(codes)] = codes
    return column


@pytest.mark.parametrize(
    ("low", "high", "codes"),
    [
        (900, 9000, [-999] * 24),
        (900, 9000, [-999]),
        (-20, 35, [-99.9] * 9 + [-9999]),
        (18, 90, [999] * 3),
        (0, 50, [-9] * 5 + [-999.25]),
        (-5000, 5000, [-9999] * 30),
        (18, 90, [8888] * 3 + [9999] * 3),
        (1, 5, [98] * 3 + [99] * 3),
        (100, 900, [65535] * 2),
        (1, 5, [77] * 3 + [88] * 3 + [99] * 3),
        (-20, 35, [float(np.float32(-999.9))] * 2),
        (-20, 35, [-(2**31)]),
    ],
)
def test_an_unmistakable_code_is_a_gap_in_its_own_column_and_in_the_target(low, high, codes):
    column, others = with_codes(low, high, codes), np.arange(ROWS) * 10.0 + codes[0] - 100
    given = pd.DataFrame({"a": column, "b": others})
    dataset = screened(given)
    assert np.flatnonzero(dataset.features["a"].isna()).tolist() == [*range(len(codes))]
    assert dataset.features["b"].notna().all() and given["a"].notna().all()
    assert "as a gap" in dataset.warnings[0]
    assert screened({"b": others}, column).source_rows.tolist() == [*range(len(codes), ROWS)]
    kept = screened(given, column, not_missing=codes)
    assert len(kept.target) == ROWS and kept.features["a"].notna().all()


@pytest.mark.parametrize(
    ("low", "high", "values"),
    [(5, 800, [999] * 4), (-900, 900, [-999]), (5, 9000, [-200]), (0, 30, [-9]), (1, 60, [99] * 3)],
)
def test_a_number_that_may_be_a_value_stays(low, high, values):
    assert screened({"a": with_codes(low, high, values)}).features["a"].notna().all()


@pytest.mark.parametrize(
    "fill", [1e20, np.float32(1e20), -9.99e33, 9.96921e36, *(np.finfo(one).min for one in "fd")]
)
def test_the_fill_value_of_a_grid_is_a_gap(fill):
    assert screened({"a": with_codes(-5, 5, [fill])}).features["a"].isna().sum() == 1


def test_a_class_called_99_stays_and_one_called_minus_999_goes():
    X = {"a": np.arange(ROWS) / 7}
    assert screened(X, np.resize([0, 1, -999], ROWS)).labels == (0, 1)
    assert len(screened(X, np.resize([1, 2, 99], ROWS)).target) == ROWS
    model = FormulaClassifier(1, fix="a")
    with pytest.warns(UserWarning, match=r"not_missing=\[-999\]"):
        model.fit(pd.DataFrame(X), np.resize([0, 1, -999], ROWS))
    assert model.classes_.tolist() == [0, 1]


@pytest.mark.filterwarnings("ignore")
def test_a_code_is_a_gap_in_new_rows_too():
    X = pd.DataFrame({"a": with_codes(1, 9, [-999] * 5)})
    model = FormulaRegressor(1, fix="a").fit(X, X["a"].clip(1) * 2)
    coded, gap, least = model.predict(pd.DataFrame({"a": [-999, np.nan, 1]}))
    assert coded == gap > least + 5


def test_coded_prices_are_not_fitted(shared, run):
    table = shared / "data/faults/gap_code.csv"
    flags = [table, "--evaluations", 3000]
    assert run(*flags)["test_scores"][-1] > 0.97
    assert run(*flags, "--not-missing=-999")["test_scores"][-1] < 0.8
    assert len(loaded(table, "paper").target) == 200


def apart(dataset, names, seed):
    """Whether no two rows of one name are on two sides of any split."""
    train, test = split_rows(dataset, 0.2, seed)
    pairs = [(train[a], train[b]) for a, b in make_folds(dataset, train, 5, seed)]
    pairs += [(train, test), *Resampling(Settings(seed=seed)).folds(dataset, 0)]
    return all(len(b) and not set(names[a]) & set(names[b]) for a, b in pairs)


@pytest.mark.parametrize("columns", [1, 5])
@pytest.mark.parametrize("classes", [False, True])
def test_copies_stay_on_one_side_of_every_split(columns, classes):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, columns + classes)), rng.normal(size=60)
    original = rng.permutation(np.repeat(np.arange(60), rng.integers(1, 5, 60)))
    dataset = screened(X[original], (y > 0 if classes else y)[original])
    assert all(apart(dataset, original, seed) for seed in range(5))
    assert 0 <= len(split_rows(dataset, 0.2, 0)[1]) - 0.2 * len(original) < 5


@pytest.mark.parametrize("is_given", [False, True])
def test_groups_that_share_copies_are_joined(is_given):
    rows, patient = np.random.default_rng(0).normal(size=(ROWS, 4)), np.arange(ROWS) // 4
    rows[200:] = rows[:40]  # ten patients were registered twice
    X = pd.DataFrame(rows[:, 1:])
    dataset = screened(X.assign(patient=patient), rows[:, 0], groups=patient if is_given else None)
    assert dataset.groups.tolist() == (patient % 50).tolist()
    assert all(apart(dataset, patient % 50, seed) for seed in range(3))
    rows[::4] = rows[0]  # a control that every patient has
    dataset = screened(rows[:, 1:], rows[:, 0], groups=patient)
    original = np.unique(rows, axis=0, return_inverse=True)[1]
    assert dataset.groups.max() == 49 and all(apart(dataset, original, seed) for seed in range(3))
    assert dataset.groups[1:200:4].tolist() == [*range(50)]


def test_groups_that_are_all_copies_of_one_give_way_to_the_copies():
    original, X = np.arange(ROWS) % 40, np.random.default_rng(0).normal(size=(40, 4))
    dataset = screened(X[original, 1:], X[original, 0], groups=np.arange(ROWS) // 40)
    assert apart(dataset, original, 0)


@pytest.mark.parametrize("label", [int, "ref-{:x}z".format])
def test_a_label_of_its_own_does_not_hide_a_copy(label):
    original, X = np.arange(ROWS) % 60, np.random.default_rng(0).normal(size=(60, 4))
    labelled = pd.DataFrame(X[original, 1:]).assign(k=[*map(label, range(ROWS))])
    assert apart(screened(labelled, X[original, 0]), original, 0)
    assert screened(labelled[["k"]], X[original, 0]).groups is None


@pytest.mark.parametrize("is_oversampled", [False, True])
def test_copies_are_found_among_rows_of_which_chance_repeats_a_few(is_oversampled):
    rng = np.random.default_rng(0)
    X, y = rng.integers(10, size=(200, 3)), rng.random(200) < 0.1
    original = np.repeat(np.arange(200), 1 + 8 * y if is_oversampled else 2)
    assert apart(screened(X[original], y[original]), original, 0)
    assert screened(X, y).groups is None


def test_one_copy_hardly_changes_the_split():
    X = np.random.default_rng(0).normal(size=(ROWS, 4))
    X[9] = X[3]
    dataset = screened(X[:, 1:], X[:, 0])
    for seed in range(20):
        test = set(split_rows(dataset, 0.2, seed)[1])
        usual = train_test_split(range(ROWS), test_size=0.2, random_state=seed)[1]
        assert (3 in test) == (9 in test) and len(test ^ set(usual)) <= 2


@pytest.mark.parametrize(("columns", "steps"), [(2, 2), (3, 1), (4, 2), (8, 0.5)])
def test_rows_that_are_equal_by_chance_are_split_as_ever(columns, steps):
    rng = np.random.default_rng(0)
    X = ((rng.normal(size=(2000, 1)) + rng.normal(size=(2000, columns + 1))) * steps).round()
    dataset, equal = screened(X[:, 1:], X[:, 0]), 2000 - len(np.unique(X, axis=0))
    assert equal > 20 and dataset.groups is None


@pytest.mark.parametrize("is_given", [False, True])
def test_a_subject_is_one_in_any_spelling(is_given):
    patient = np.arange(ROWS) // 6
    names = np.array([f"{'Pp'[row % 2]}{one:02}" for row, one in enumerate(patient)], object)
    dataset = screened({"a": patient / 7}, groups=names) if is_given else screened({"id": names})
    assert dataset.groups.tolist() == patient.tolist()


def panel(name, label=int, trait=True):
    unit = np.repeat(np.arange(1, 31), 8)
    columns = {name: [*map(label, unit)], "week": np.tile(np.arange(8), 30)}
    return pd.DataFrame(columns | ({"diet": unit % 3} if trait else {})), unit


@pytest.mark.parametrize(
    ("name", "label", "trait"),
    [
        ("patient", "P{:02}".format, False),
        ("SubjectID", lambda n: n * n * 7, False),
        ("patientid", int, False),
        ("plot_id", "{:x}".format, False),
        ("id", int, False),
        ("USUBJID", "01-701-{}".format, False),
        ("Küken", int, True),
        ("bird", "b{}".format, True),
    ],
)
def test_an_identifier_is_left_out_and_groups_the_splits(name, label, trait):
    table, unit = panel(name, label, trait)
    order = np.random.default_rng(0).permutation(ROWS)
    dataset = screened(table.iloc[order])
    assert name not in dataset.features and "week" in dataset.features
    assert apart(dataset, unit[order], 0)
    kept = screened(table, named=[f"week * k[{name}]"])
    assert name in kept.features and kept.groups is None


@pytest.mark.parametrize(
    ("name", "label", "trait"),
    [
        ("postcode", "AB{}".format, True),
        ("zip_id", lambda n: 10_000 + n, True),
        ("day", int, True),
        ("patient_age", int, False),
        ("num_patient", int, False),
        ("household", lambda n: n * n, False),
        ("pressure", int, False),
        ("subject", lambda n: "abcdefghijkl"[n % 12], False),
    ],
)
def test_a_predictor_is_no_identifier(name, label, trait):
    dataset = screened(panel(name, label, trait)[0])
    assert name in dataset.features and dataset.groups is None


def test_a_row_without_an_identifier_is_a_subject_of_its_own():
    table = pd.DataFrame({"patient": np.arange(ROWS) // 4 + 0.0})
    table.loc[[50, 200], "patient"] = np.nan
    assert np.bincount(screened(table).groups)[-2:].tolist() == [1, 1]


@pytest.mark.parametrize("name", ["id", "row", "No.", "rownames"])
def test_copies_under_row_identifiers_are_found(name):
    X = np.random.default_rng(0).normal(size=(ROWS // 2, 4)).repeat(2, axis=0)
    dataset = screened(pd.DataFrame(X[:, 1:]).assign(**{name: range(ROWS)}), X[:, 0])
    assert dataset.groups.tolist() == (np.arange(ROWS) // 2).tolist()


def test_real_identifiers_are_found_unless_they_are_named(shared, run):
    chicks, patients = shared / "data/user/chicks.csv", shared / "data/faults/patients.csv"
    cases = (chicks, "weight", "Chick"), (chicks, "Diet", "Chick"), (patients, "y", "patient")
    for path, target, name in cases:
        assert loaded(path, target=target).digest() == (
            loaded(path, target=target, groups=name).digest()
        )
        assert name in loaded(path, target=target, categorical=name).features
        assert loaded(path, "paper", target=target).groups is None
    summary = run(patients, "--evaluations", 500)
    assert summary["test_scores"][-1] < 0.2 and "P00" not in str(summary)
    assert "patient" in str(run(patients, "--evaluations", 500, "--require", "patient")["formulas"])


@pytest.mark.parametrize("folder", ["field", "mixed"])
def test_no_real_predictor_and_no_real_value_is_lost(shared, folder):
    for path in sorted((shared / "data" / folder).glob("*.csv.gz")):
        table = pd.read_csv(path)
        dataset = screened(table.iloc[:, :-1], table.iloc[:, -1])
        assert dataset.features.shape == (len(table), table.shape[1] - 1), path.name
        assert not dataset.layout.gap_codes, path.name


def test_a_class_has_one_spelling(tmp_path):
    rows = [f"{n / 7},{label}" for n, label in enumerate(["Yes", "No"] * 30 + ["yes", "NO"])]
    (tmp_path / "t.csv").write_text("\n".join(["x,sick", *rows]))
    assert loaded(tmp_path / "t.csv").labels == ("No", "Yes")


def test_a_named_learner_settles_the_task(tmp_path, run):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, ROWS)
    table = pd.DataFrame({"x": x, "visits": rng.poisson(np.exp(x)).clip(0, 7)})
    table.to_csv(tmp_path / "t.csv", index=False)
    flags = [tmp_path / "t.csv", "--fix", "x", "--features", 1]
    assert run(*flags)["task"] == "classification"
    assert run(*flags, "--learner", "poisson")["task"] == "regression"
    table.assign(visits=table["visits"] + 20).to_csv(tmp_path / "t.csv", index=False)
    assert run(*flags, "--learner", "logistic")["task"] == "classification"


def test_a_large_table_of_categories_gets_its_score_on_unseen_ones(shared, run, capsys):
    flags = [shared / "data/faults/patients.csv", "--fix", "k[patient]", "--features", 1]
    summary = run(*flags)
    assert summary["test_scores"][-1] > 0.9
    assert -0.2 < summary["metrics"]["unseen_scores"]["patient"] <= 0
    assert main(["run", *map(str, flags)]) == 0
    assert "For a new 'patient', the test R2 is -0.0" in capsys.readouterr().out


def test_a_run_from_an_unscreened_one_keeps_its_table_and_split(shared, tmp_path, capsys):
    path, old, new = shared / "data/faults/copies.csv", tmp_path / "old.h5", tmp_path / "new.h5"
    dataset = load_dataset(path, TableOptions(), drop_gaps=False, interpret=True)
    write_run(old, construct(dataset, settings_for(dataset, evaluations=300)))
    assert main([*map(str, ["run", path, "--from", old, "--out", new, "--evaluations", 300])]) == 0
    assert "read as in the earlier run" in capsys.readouterr().err
    assert read_run(new).test_rows.tolist() == read_run(old).test_rows.tolist()
