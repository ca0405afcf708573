import argparse
import dataclasses
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import datasets

from fcs_hpc.cli.table_options import add_format_arguments, add_table_arguments, table_options
from fcs_hpc.errors import InputError
from fcs_hpc.reading import TableOptions, as_frame
from fcs_hpc.table import dataset_from_arrays, load_dataset
from tests.table.sample import NAMES, ROWS, cells, text

CLEAN = text()
X = np.random.default_rng(0).integers(50, size=(40, 3)).astype(float)
Y = np.random.default_rng(1).normal(size=40)


def from_arrays(X=X, y=Y, task=None, paper=False, groups=None):
    return dataset_from_arrays(X, y, task=task, drop_gaps=paper, groups=groups)


def with_column(name, values):
    return text([[value, *row] for value, row in zip(values, ROWS, strict=True)], [name, *NAMES])


def test_the_bundled_tables():
    default, bunch = (
        load_dataset(None, TableOptions(), drop_gaps=False),
        datasets.load_breast_cancer(),
    )
    assert list(default.features.columns) == list(bunch.feature_names)
    assert np.array_equal(default.features, bunch.data)
    assert np.array_equal(
        np.array(default.labels)[default.target], bunch.target_names[bunch.target]
    )
    tasks = [
        load_dataset(n, TableOptions(), drop_gaps=True).task for n in ("diabetes", "iris", "wine")
    ]
    assert tasks == ["regression", "classification", "classification"]


def test_columns_by_name_or_number(load):
    for options in ({"target": "depth", "drop": ["count,site"]}, {"target": 1, "drop": ["2", 4]}):
        dataset = load(CLEAN, **options)
        assert dataset.target.tolist() == [row[0] for row in ROWS]
        assert list(dataset.features.columns) == ["größe", "yield"]
    assert load(CLEAN, drop="yield").target_name == "count"
    assert load(text(names=["3", "b", "c", "a  b ", "e"]), target="3").target_name == "3"
    assert load(text(names=["3", "b", "c", "a  b ", "e"]), target="a b").target_name == "a  b"


def test_rows_with_gaps(load):
    content = text([*ROWS[:2], [1, "north", 2, 3, None], *ROWS[2:]])
    assert load(content).source_rows.tolist() == [0, 1, *range(3, 25)]
    paper = load(content, paper=True)
    assert paper.source_rows.tolist() == [0, 1, *range(3, 8), *range(9, 25)]
    assert paper.notes[0] == "table: 23 rows, 4 columns (1 of text) and the target."
    assert [note[:18] for note in paper.notes[1:3]] == ["Dropped 1 row with"] * 2


def test_an_empty_column_costs_no_rows(load):
    dataset = load(with_column("void", [None] * 24), paper=True)
    assert dataset.features.shape == (23, 4)
    assert "Dropped as empty: 'void'." in dataset.notes


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        (["hid", "hId", "b"], ("b", "hId", "hid")),
        ([4, 2], (2, 4)),
        ([True, False], (False, True)),
        ([0.5, 1.0], (0.5, 1.0)),
        ([0, 1, 2], (0, 1, 2)),
        ([2**60, 2**60 + 1], (2**60, 2**60 + 1)),
        ([3, 4, 5, 6, 7, 8], ()),
        ([0.0, 0.5, 1.0], ()),
    ],
)
@pytest.mark.parametrize("container", [list, np.array, pd.Series])
def test_the_guess_and_the_labels(values, labels, container):
    y = (values * 20)[:40]
    dataset = from_arrays(y=container(y))
    assert [(label, type(label)) for label in dataset.labels] == [(v, type(v)) for v in labels]
    assert [labels[code] if labels else code for code in dataset.target] == y
    assert ("--task" in dataset.notes[1]) == (not isinstance(values[0], str))


def test_labels_from_a_file_and_labels_beside_a_gap(load):
    content = with_column("kind", ["02", "04"] * 12)
    assert repr(load(content, target="kind").labels) == "(2, 4)"
    assert load(content, target="kind", categorical="kind").labels == ("02", "04")
    assert repr(from_arrays(y=pd.Series([None, *[1, 2, 2] * 13], dtype="Int64")).labels) == "(1, 2)"


@pytest.mark.parametrize(
    ("name", "values", "warning"),
    [
        ("row", range(24), "like an ID: 'row'"),
        ("sample_id", [n * n * 7 % 1009 for n in range(24)], "like an ID: 'sample_id'"),
        ("who", [f"p{n}" for n in range(24)], "like an ID: 'who'"),
        ("copy", [3 - 2 * row[-1] for row in ROWS], "away: 'copy'"),
        ("cube", [row[-1] ** 3 for row in ROWS], "away: 'cube'"),
        ("day", [f"2024-01-{n + 1:02}" for n in range(24)], "dates or times"),
        ("mass", [f"{n}.5 kg" for n in range(24)], "with units"),
        ("score", [1, 2, 3, "x"] * 6, "among text"),
        ("soil", ["clay", "Clay", "sand"] * 8, "'Clay', 'clay' look alike"),
    ],
)
def test_warnings(load, name, values, warning):
    assert load(CLEAN).warnings == ()
    (line,) = load(with_column(name, values)).warnings
    assert warning in line


@pytest.mark.parametrize("values", [[7, 1, 4], ["a", "b", "c"]])
def test_a_column_that_gives_the_classes_away(load, values):
    (line,) = load(with_column("leak", values * 8), target="site").warnings
    assert "away: 'leak'" in line


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CLEAN, {"target": "yeild"}, "Did you mean 'yield'"),
        (CLEAN, {"target": 6}, "from 1 to 5"),
        (CLEAN, {"target": "site", "task": "regression"}, "needs numbers"),
        (CLEAN, {"task": "classification"}, "continuous"),
        (CLEAN, {"target": 1, "groups": 1}, "is the target"),
        (CLEAN, {"target": 1, "drop": 1}, "target and dropped"),
        (CLEAN, {"drop": "1,2,3,4"}, "no usable column"),
        (CLEAN, {"time": "site"}, "--time-format"),
        (text(ROWS[:3]), {}, "Too few rows"),
        (with_column("c", [5] * 24), {"target": "c"}, "constant"),
        (with_column("c", [5] * 24), {"drop": "2,3,4,5"}, "no usable column"),
        (with_column("c", [*range(23), "-inf"]), {}, "'c' holds infinity in data row 24"),
        (with_column("c", [*range(23), "1e999"]), {"target": "c"}, "infinity"),
        (with_column("c", [*range(23), "<0.1"]), {}, "--missing='<0.1'"),
        (with_column("c", [*range(23), "n.d."]), {"target": "c"}, "--missing='n.d.'"),
    ],
)
def test_refusals(load, content, options, message):
    with pytest.raises(InputError, match=message):
        load(content, **options)


def test_the_flags_that_refusals_name_work(load):
    content = with_column("c", [*range(23), "inf"])
    assert np.isnan(load(content, missing="inf").features["c"].iloc[-1])
    assert load(content, categorical="c").features["c"].iloc[-1] == "inf"


def test_groups_that_only_differ_as_text(load):
    plots = ["1.1", "1.10", "9007199254740992", "9007199254740993"]
    assert load(with_column("plot", plots * 6), groups="plot").groups.tolist() == [0, 1, 2, 3] * 6


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%Y-%m-%dT%H:%M+02:00", "%d.%m.%Y", "%m/%d/%y", "%d %b %Y"]
)
def test_dates(load, form):
    days = pd.date_range("2023-11-01", periods=24, freq="9D")[::-1]
    dataset = load(with_column("day", days.strftime(form)), time="day")
    assert np.diff(dataset.time).tolist() == [-9 * 86400] * 23
    assert "day" not in dataset.features


def test_dates_that_can_be_read_in_two_orders(load):
    content = with_column("day", ["01/02/2024", "02/01/2024"] * 12)
    with pytest.raises(InputError, match="--time-format '%d/%m/%Y'"):
        load(content, time="day")
    assert np.diff(load(content, time="day", time_format="%d/%m/%Y").time)[0] == -30 * 86400


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "form",
    [
        read_only,
        np.asfortranarray,
        np.ndarray.tolist,
        pd.DataFrame,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: pd.DataFrame(X).convert_dtypes(),
        *(lambda X, kind=kind: X.astype(kind) for kind in ("u1", "f4", ">f8", object)),
    ],
)
def test_any_form_of_array(form):
    dataset = from_arrays(form(X), read_only(Y)[:, None])
    assert list(dataset.features.columns) == ["x0", "x1", "x2"]
    assert dataset.digest() == from_arrays().digest()


def test_a_frame_of_every_type():
    frame = pd.DataFrame(
        {
            "text": pd.array(["a", None], dtype="string"),
            "kind": pd.Categorical([1, None]),
            "flag": pd.array([True, None], dtype="boolean"),
            "mixed": [1.0, "b"],
            "day": pd.to_datetime(["2024-01-02", None]),
            7: pd.to_timedelta([1.5, None], unit="s"),
        }
    ).set_axis([5, 5])
    assert cells(as_frame(frame)) == [
        ["a", "1", 1, "1", "2024-01-02", 1.5],
        [None, None, None, "b", None, None],
    ]
    assert cells(as_frame(np.ma.masked_equal([[1, 2]], 2))) == [[1, None]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": X[:, 0]}, "Reshape"),
        ({"X": X[:, :0]}, "0 feature"),
        ({"X": [[1, 2], [3]]}, "equally long"),
        ({"X": X + 1j}, "Complex"),
        ({"X": sparse.csr_array(X)}, "sparse"),
        ({"X": np.full((40, 1), {})}, "must be a string"),
        ({"y": None}, "None"),
        ({"y": Y[1:]}, "40 rows"),
        ({"y": Y * np.inf}, "infinity"),
        ({"groups": [1, 2]}, "groups"),
        ({"task": "clasification"}, "Did you mean"),
        (
            {"X": np.arange(2002)[:, None], "y": np.arange(2002) // 2, "task": "classification"},
            "1,000",
        ),
    ],
)
def test_refused_arrays(arguments, message):
    with pytest.raises(InputError, match=message):
        from_arrays(**arguments)


def test_the_digest_follows_every_part_of_the_content(load):
    changed = [CLEAN.replace(*pair, 1) for pair in [("depth", "d"), ("north", "N"), ("7", "8")]]
    changed.append(text([*ROWS[:-1], [*ROWS[-1][:-1], 0.5]]))
    loaded = [load(content) for content in (CLEAN, *changed)]
    loaded += [load(CLEAN, **{role: "count"}) for role in ("groups", "time", "drop")]
    assert len({dataset.digest() for dataset in loaded}) == len(loaded)


def test_flags_become_options_that_survive_json():
    parser = argparse.ArgumentParser()
    add_table_arguments(parser, weights=True)
    arguments = parser.parse_args(
        ["f.csv", "--missing", "-200", "--drop", "a", "--separator", "tab"]
    )
    options = table_options(arguments)
    assert options == TableOptions(missing=("-200",), drop=("a",), separator="\t")
    assert TableOptions(**json.loads(json.dumps(dataclasses.asdict(options)))) == options
    assert vars(arguments).keys() == {"data", *dataclasses.asdict(options)}
    assert "%d/%m/%Y" in parser.format_help()
    add_format_arguments(parser := argparse.ArgumentParser())
    assert table_options(parser.parse_args(["--header", "0"])) == TableOptions(header=0)


def test_heavy_libraries_load_only_when_needed(write):
    program = """if True:
        import sys
        from fcs_hpc.reading import *
        from fcs_hpc.table import *
        assert not {"pandas", "sklearn", "h5py", "scipy"} & sys.modules.keys()
        dataset = load_dataset(sys.argv[1], TableOptions(), drop_gaps=False)
        train, _ = split_rows(dataset, 0.2, 0)
        make_folds(dataset, train, 5, 0)
        Encoding.fit(dataset.features, train, codes=False).transform(dataset.features)
        assert not {"sklearn", "h5py", "scipy"} & sys.modules.keys()
    """
    subprocess.run([sys.executable, "-c", program, write(CLEAN)], check=True)


@pytest.mark.parametrize("code", [-200, -999.9, 9999])
def test_a_likely_code_of_gaps_gets_a_warning_until_it_is_declared(load, code):
    content = with_column("depth", [code if n % 7 == 0 else n % 11 for n in range(len(ROWS))])
    assert any(
        f"--missing={code}." in line and "'depth'" in line for line in load(content).warnings
    )
    assert not any("--missing" in line for line in load(content, missing=[str(code)]).warnings)


def test_a_round_number_among_its_like_is_no_code(load):
    content = with_column("depth", [-200 + 25 * (n % 9) for n in range(len(ROWS))])
    assert not any("--missing" in line for line in load(content).warnings)
