import csv
import io
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import r2_score

from fcs_hpc.store.run_file import read_run
from tests.oracles import macro_f1
from tests.outputs.common import ODD_NAMES, by_duckdb, by_python, by_sqlite

ADDED = ["f1", "f2", "prediction"]
FEATURE = r"^f\d+$"


@pytest.fixture
def apply(command):
    def run(rows, *flags, **layout):
        text = rows if isinstance(rows, str) else rows.to_csv(index=False, **layout)
        Path("new.csv").write_text(text)
        printed = command("apply", "run.h5", "new.csv", *flags).out
        return pd.read_csv(io.StringIO(printed), engine="pyarrow")

    return run


@pytest.mark.parametrize(
    ("learner", "classes"),
    [("ols", 0), ("svm", 0), ("rf", 0), ("xgb", 0), ("nb", 3), ("svm", 3), ("rf", 3), ("xgb", 3)],
)
def test_apply_gives_the_runs_features_and_test_score(train, apply, harvest, learner, classes):
    if classes:
        harvest["crop"] = pd.qcut(harvest["crop"], classes, labels=["low", "Low", "top"])
    train(harvest, "--learner", learner, "--evaluations", 100)
    result, out = read_run(Path("run.h5")), apply(harvest[["site", "crop", "sun", "rain"]])
    assert out.columns.tolist() == ["site", "crop", "sun", "rain", *ADDED, "caution"]
    assert (out[["f1", "f2"]].to_numpy() == result.values).all()
    tested = out.iloc[result.test_rows]
    score = (macro_f1 if classes else r2_score)(tested["crop"], tested["prediction"])
    assert score == pytest.approx(result.rounds[-1].test_score, abs=1e-12)


@pytest.mark.parametrize("labels", [(2, 4), ("+", "-"), ("True", "False"), (0.5, 1.5)])
def test_labels_are_written_as_they_were_read(train, command, harvest, labels):
    harvest["crop"] = np.where(harvest["site"] == "north", *labels)
    train(harvest)
    harvest.to_csv("new.csv", index=False)
    rows = list(csv.DictReader(io.StringIO(command("apply", "run.h5", "new.csv").out)))
    assert [row["prediction"] for row in rows] == [str(label) for label in harvest["crop"]]


def test_new_gaps_unseen_categories_and_one_row(train, apply, harvest):
    train(harvest)
    known = harvest.iloc[read_run(Path("run.h5")).train_rows]
    filled = f"rain,sun,site\n{known['rain'].median()},2,neither\n"
    for gap in ("", "?", "NA"):
        assert_allclose(apply(f"rain,sun,site\n{gap},2,{gap}\n")[ADDED], apply(filled)[ADDED])
    unseen = apply("rain,sun,site\n1,2,east\n1,2,7\n1e300,-1e300,north\n")[ADDED].to_numpy()
    assert np.isfinite(unseen).all()
    assert (unseen[0] == unseen[1]).all()


def test_the_runs_missing_code_holds_in_every_output(train, apply, command, harvest):
    harvest.loc[::9, "rain"] = -200
    train(harvest, "--missing=-200")
    result = read_run(Path("run.h5"))
    assert "rain" in result.features.used_columns
    out = apply(harvest)
    assert out["rain"].tolist() == harvest["rain"].tolist()
    assert_allclose(out.filter(regex=FEATURE), result.values)
    free = apply(harvest, "--extrapolate").filter(regex=FEATURE)
    assert_allclose(by_python(command("export", "run.h5").out, harvest), free)
    query = command("export", "run.h5", "--format", "sql").out
    assert_allclose(by_sqlite(query, harvest), free)


def test_other_cells_pass_through_but_never_as_formulas(train, command, harvest):
    train(harvest)
    Path("new.csv").write_text(
        "id;land;=1+1;prediction;rain;sun;site\n"
        "007;NA;=2*3;a;-1,5;2;north\n"
        "12345678901234567890;DE;@sum;b;2,5;3;south\n"
    )
    command("apply", "run.h5", "new.csv", "--out", "out.tsv")
    header, *rows = (line.split("\t") for line in Path("out.tsv").read_text().splitlines())
    assert [header[2], *header[-4:-1]] == ["'=1+1", "f1", "f2", "prediction_2"]
    assert [row[:5] for row in rows] == [
        ["007", "NA", "'=2*3", "a", "-1.5"],
        ["12345678901234567890", "DE", "'@sum", "b", "2.5"],
    ]


def test_a_file_without_a_header_keeps_its_columns_in_place(train, apply, command, harvest):
    table = harvest[["crop", "rain", "sun", "site"]]
    train(table, "--target", 1, header=False)
    expected = apply(table, header=False)[ADDED]
    assert (expected[["f1", "f2"]].to_numpy() == read_run(Path("run.h5")).values).all()
    assert apply(table.drop(columns="crop"), header=False)[ADDED].equals(expected)
    assert apply(table.assign(crop=None), header=False)[ADDED].equals(expected)
    blank, marked = (apply(table.assign(rain=gap), header=False)[ADDED] for gap in (None, "?"))
    assert blank.equals(marked)
    for shifted in (table.reset_index(), table[["sun", "site"]]):
        shifted.to_csv("new.csv", header=False, index=False)
        assert "do not line up" in command("apply", "run.h5", "new.csv", status=2).err


def test_numbered_names_in_training_do_not_match_a_file_without_names(train, command, harvest):
    train(harvest.set_axis(["x2", "x1", "x3", "y"], axis=1))
    harvest.to_csv("new.csv", header=False, index=False)
    assert "no line of column names" in command("apply", "run.h5", "new.csv", status=2).err


def test_odd_and_repeated_names_in_every_output(train, apply, command):
    names = [*ODD_NAMES[:10], " padded ", "N"]
    values = np.random.default_rng(0).uniform(1, 2, (80, len(names)))
    frame = pd.DataFrame(values, columns=names)
    table = frame.assign(y=values.sum(axis=1))
    train(table, "--features", 12, "--test-size", 0.2, "--folds", 2, "--learner", "ols")
    result = read_run(Path("run.h5"))
    assert len(result.features.used_columns) == len(names)
    assert (apply(frame).iloc[:, len(names) : -2].to_numpy() == result.values).all()
    free = apply(frame, "--extrapolate").iloc[:, len(names) : -2]
    assert_allclose(by_python(command("export", "run.h5").out, frame), free)
    frame.columns = [*names[:10], "padded", "N_2"]
    query = command("export", "run.h5", "--format", "sql").out
    assert_allclose(by_sqlite(query, frame), free)
    assert_allclose(by_duckdb(query, frame), free)
    latex = command("export", "run.h5", "--format", "latex").out
    assert r"temp\_\%" in latex
    assert "<b>" not in latex


def test_exported_python_runs_without_the_package(train, command, harvest):
    train(harvest, "--test-size", 0)
    command("export", "run.h5", "--format", "python", "--out", "features.py")
    script = (
        "import sys; sys.modules.update(fcs_hpc=None, pandas=None); import features; "
        f"print(*features.transform({harvest.head(1).to_dict('list')})[0])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert_allclose(list(map(float, printed.split())), read_run(Path("run.h5")).values[0])


def test_faults_get_one_line_and_lose_nothing(train, command, harvest):
    train(harvest)
    harvest.to_csv("new.csv", index=False)
    harvest.rename(columns={"rain": "Rain"}).to_csv("renamed.csv", index=False)
    harvest.assign(rain="wet").to_csv("text.csv", index=False)
    Path("taken.csv").write_text("mine")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for arguments, message in [
        ("apply run.h5 renamed.csv --out out.csv", "Did you mean 'Rain'?"),
        ("apply run.h5 text.csv --out out.csv", "data row 1 holds 'wet'"),
        ("apply run.h5 absent.csv", "no file"),
        ("apply new.csv run.h5", "not a file that fcs-hpc wrote"),
        ("apply run.h5 new.csv --out taken.csv", "--overwrite"),
        ("apply run.h5 new.csv --out new.csv --overwrite", "is an input"),
        ("apply run.h5 new.csv --out out.xlsx", ".csv or .tsv"),
        ("apply run.h5 new.csv --out nowhere/out.csv", "no folder"),
        ("export run.h5 --out run.h5 --overwrite", "is an input"),
        ("export run.h5 --format fortran", "invalid choice"),
    ]:
        assert message in command(*arguments.split(), status=2).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    command("apply", "run.h5", "new.csv", "--out", "taken.csv", "--overwrite")
    assert len(pd.read_csv("taken.csv")) == len(harvest)


def test_a_last_row_of_a_known_category_is_no_total(train, apply, harvest):
    train(harvest.replace({"south": "Average"})[["site", "rain", "sun", "crop"]])
    assert len(apply("site,rain,sun\nnorth,1,2\nAverage,1,2\n")) == 2


def test_a_matrix_without_names_keeps_its_columns_in_place(command, harvest):
    matrix = harvest[["crop", "rain", "sun"]].to_numpy()
    for name, columns in {"all": [0, 1, 2], "bare": [1, 2], "shifted": [0, 0, 1, 2]}.items():
        with h5py.File(f"{name}.h5", "w") as file:
            file["matrix"] = matrix[:, columns]
    command("run", "all.h5", "--target", 1, "--out", "run.h5")
    out = pd.read_csv(io.StringIO(command("apply", "run.h5", "bare.h5").out))
    assert_allclose(out.filter(regex=FEATURE), read_run(Path("run.h5")).values)
    assert "do not line up" in command("apply", "run.h5", "shifted.h5", status=2).err
