import json

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OrdinalEncoder

from fcs_hpc.errors import InputError
from fcs_hpc.reading import as_frame
from fcs_hpc.table import Encoding, Input
from fcs_hpc.table.making import MOST_INDICATORS
from tests.table.sample import text

FEATURES = as_frame(
    {
        "v": [1, 2, np.nan, 10, 4, 1000, 1000, np.nan],
        "site": ["south", "north", "south", "north", "south", "east", "east", None],
    }
)
TRAIN = np.arange(5)
ENCODING = Encoding.fit(FEATURES, TRAIN, codes=False)


def fit(columns, paper=False):
    frame = as_frame(columns)
    return Encoding.fit(frame, np.arange(len(frame)), codes=paper)


def test_categories_and_fills_come_from_the_training_rows():
    assert ENCODING.inputs == (
        Input("v", fill=3.0),
        Input("site", "indicator", "north", fill=0.0),
        Input("site", "indicator", "south", fill=1.0),
    )
    assert ENCODING.transform(FEATURES)[4:].tolist() == [
        [4, 0, 1],
        [1000, 0, 0],
        [1000, 0, 0],
        [3, 0, 1],
    ]
    assert "Filled 3 missing values" in ENCODING.notes[-1]


def test_fills_equal_scikit_learns():
    random = np.random.default_rng(0)
    X = np.where(random.random((40, 30)) < 0.3, np.nan, random.normal(size=(40, 30)))
    encoding = Encoding.fit(as_frame(X), np.arange(25), codes=False)
    expected = SimpleImputer(strategy="median").fit(X[:25]).transform(X)
    assert np.array_equal(encoding.transform(as_frame(X)), expected)


def test_the_studys_codes_span_the_whole_table():
    encoding = Encoding.fit(FEATURES[:7], TRAIN, codes=True).select([1])
    assert np.array_equal(
        encoding.transform(FEATURES[:7]), OrdinalEncoder().fit_transform(FEATURES[["site"]][:7])
    )
    assert encoding.transform(as_frame({"site": ["west", None]})).tolist() == [[2], [2]]


def test_columns_are_found_by_name():
    shuffled = FEATURES.assign(other=1j)[["other", "site", "v"]]
    assert np.array_equal(ENCODING.transform(shuffled), ENCODING.transform(FEATURES))
    with pytest.raises(InputError, match=r"lack the column 'site'\. Did you mean 'Site'"):
        ENCODING.transform(FEATURES.rename(columns={"site": "Site"}))
    assert ENCODING.select([0]).transform(FEATURES[["v"]]).shape == (8, 1)
    assert ENCODING.select([]).transform(FEATURES).shape == (8, 0)
    assert ENCODING.transform(FEATURES[:0]).shape == (0, 3)
    assert ENCODING.text_columns == ("site",)


def test_awkward_names_are_the_same_at_fit_and_at_transform(read):
    names = ["N", "E", "lambda", "exp", "a b", "temp_%", "größe", 'a"b', "<b>x</b>", "=1+1", "N"]
    values = np.random.default_rng(0).random((4, len(names)))
    frame = pd.DataFrame(values, columns=names)
    encoding = Encoding.from_json(fit(frame).to_json())
    assert [item.column for item in encoding.inputs] == [*names[:-1], "N_2"]
    for new in (frame, as_frame(frame), read(text(values.tolist(), names))):
        assert np.array_equal(encoding.transform(new), values)


def test_new_rows_whose_type_differs_by_chance():
    encoding = fit({"plot": ["01", "01", "7", "7", "x"], "flag": [True, False, True, True, True]})
    new = as_frame({"plot": [1, 7, 8, np.nan], "flag": ["True", "FALSE", "0", None]})
    assert encoding.transform(new).tolist() == [[1, 0, 1], [0, 1, 0], [0, 0, 0], [1, 0, 1]]
    with pytest.raises(InputError, match="'01', '1'"):
        fit({"plot": ["01", "01", "1", "1"]}).transform(new)


@pytest.mark.parametrize(
    ("value", "message"), [("high", "row 2 holds 'high'"), (np.inf, "infinity")]
)
def test_refused_new_rows(value, message):
    with pytest.raises(InputError, match=message):
        ENCODING.transform(as_frame({"v": [1, value], "site": ["north"] * 2}))


def test_text_cannot_flood_the_inputs():
    encoding = fit(
        {"id": list(map("p{}".format, range(400))), "town": list(map(str, range(200))) * 2}
    )
    assert [item.column for item in encoding.inputs] == ["town"] * MOST_INDICATORS
    with pytest.raises(InputError, match="No column is usable"):
        fit({"id": ["a", "b"], "void": [np.nan, np.nan]})


@pytest.mark.parametrize("paper", [False, True])
def test_json_round_trip(paper):
    encoding = Encoding.fit(FEATURES, TRAIN, codes=paper)
    again = Encoding.from_json(encoding.to_json())
    assert (again.inputs, again.notes) == (encoding.inputs, encoding.notes)


@pytest.mark.parametrize(
    "change",
    [
        {"column": 1},
        {"kind": "eval"},
        {"fill": "0"},
        {"fill": float("nan")},
        {"fill": 10**400},
        {"category": None},
        {"kind": "code", "categories": "ab"},
        {"kind": "code", "categories": ["a", "a"]},
    ],
)
def test_an_edited_input_is_refused(change):
    stored = json.loads(ENCODING.to_json())
    stored["inputs"][1] |= change
    with pytest.raises(InputError, match="damaged"):
        Encoding.from_json(json.dumps(stored))


@pytest.mark.parametrize(
    "stored", ["", "[]", "[" * 10**5, '{"version": 1}', '{"version": 2}'], ids=len
)
def test_other_json_is_refused(stored):
    with pytest.raises(InputError, match="Upgrade" if "2" in stored else "damaged"):
        Encoding.from_json(stored)
