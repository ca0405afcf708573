"""`apply` writes one row for each row of data, in order."""

import io

import numpy as np
import pandas as pd
import pytest

from fcs_hpc.cli.main import main
from tests.table.sample import text
from tests.table.test_formats import workbook

NAMES = ["size", "sex", "weight"]
ODD = [["M", "F", None], ["L", None, None], [None] * 3, ["# 4", "M", 60.5], ["NA", "M", 61.5]]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")
    rows = [["SML"[n % 3], "MF"[n % 2], 40 + n, 2 * n + n % 3] for n in range(60)]
    (folder / "t.csv").write_text(text(rows, [*NAMES, "y"]))
    flags = [
        "--fix",
        "weight",
        "--fix",
        '[size == "M"] + [sex == "F"]',
        "--features",
        "2",
        "--learner=ols",
    ]
    assert main(["run", str(folder / "t.csv"), *flags, "--out", str(folder / "run.h5")]) == 0
    return str(folder / "run.h5")


@pytest.fixture
def apply(run, write, capsys):
    def apply(content):
        capsys.readouterr()
        assert main(["apply", run, str(write(content))]) == 0
        return pd.read_csv(io.StringIO(capsys.readouterr().out))

    return apply


@pytest.mark.parametrize("seed", range(12))
def test_odd_rows_anywhere(apply, seed):
    rng = np.random.default_rng(seed)
    usual = [["S", "M", 50.5 + n] for n in range(seed % 4 * 3)]
    rows = [(ODD + usual)[at] for at in rng.permutation(len(ODD + usual))] + [ODD[seed % 2]]
    weights = np.array([row[2] for row in rows], float)
    for content in (text(rows, NAMES), text(rows, NAMES, ";"), workbook(t=[NAMES, *rows])):
        found = apply(content)
        assert np.array_equal(found["weight"], weights, equal_nan=True)
        assert (found["f1"] == weights).sum() == np.isfinite(weights).sum()
        assert found["f2"].tolist() == [(size == "M") + (sex == "F") for size, sex, _ in rows]


def test_what_is_no_row_is_still_left_out(apply):
    rows = text([["S", "M", 50.5], ["L", "F", 70.5]], None)
    found = apply(f"New cases\n\nsize,sex,weight\n,,kg\n{rows}\n# checked\n{rows}Source: us\n\n")
    assert found["f1"].tolist() == [50.5, 70.5] * 2
