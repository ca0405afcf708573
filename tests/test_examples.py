"""The worked examples at their real budgets, each as far as its exported model."""

import runpy
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from tests.grid.common import command
from tests.support import ROOT
from tests.test_docs_commands import blocks

PAGE = ROOT / "docs" / "examples.md"


@pytest.fixture
def printed(tmp_path, monkeypatch, capsys):
    """Make the page's files. The function runs those of its commands that name a result."""
    monkeypatch.chdir(tmp_path)
    for language, text in blocks(PAGE):
        if language == "python":
            exec(text, {})

    def run(result, change=lambda words: words):
        lines = [line for _, text in blocks(PAGE) for line in text.splitlines() if result in line]
        outcomes = [command(capsys, *change(shlex.split(line))[1:]) for line in lines]
        assert [status for status, _, _ in outcomes] == [0] * len(lines)
        return "".join(text for _, text, _ in outcomes)

    return run


def test_the_risk_score_ranks_the_tumours_in_sql(printed):
    assert printed("risk.h5").split("\n\n")[0] in PAGE.read_text()
    table = pd.read_csv("tumours.csv")
    with closing(sqlite3.connect(":memory:")) as database:
        table.to_sql("tumours", database)
        risk = pd.read_sql(Path("risk.sql").read_text(), database)["probability_1"]
    assert roc_auc_score(table["malignant"], risk) > 0.99


def test_the_law_is_the_one_on_the_page(printed):
    equation, verdict = printed("sag.h5").splitlines()[:2]
    assert f"```\n{equation}\n{verdict}\n```" in PAGE.read_text()


def test_the_assessment_ends_in_a_module(printed):
    def here_and_smaller(words):
        smaller = ["--assess", "5", "--permutations", "3", "--evaluations", "3000"]
        return ["fcs-hpc", "run", *words[4:], *smaller] if words[0] == "sbatch" else words

    assert "The assessed macro-F1 is 0.9" in printed("assessed.h5", here_and_smaller)
    table = pd.read_csv("tumours.csv")
    assert (runpy.run_path("risk.py")["predict"](table) == table["malignant"]).mean() > 0.93
