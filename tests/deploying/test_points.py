"""The card of points, added up as a person would from its text."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from fcs_hpc.assessment.card import Case, _texts
from fcs_hpc.store.run_file import read_run
from fcs_hpc.table import Input

pytestmark = pytest.mark.xdist_group("deploying")


def added_up(card, rows):
    """Exactly one case of each item holds for a row."""
    totals, holding = np.zeros(len(rows), int), []
    lines = card[card.index("\nitem") + 1 :].split("\n\n")[0].splitlines()[1:]
    for item, case, points in (re.fullmatch(r"(\S*) +(.*?) +(\d+)", x).groups() for x in lines):
        case = re.sub(r' is( not)? (?:in {(.*?)}|(".*?"))', r"\1 in [\2\3]", case)
        holds = np.array([eval(case, row) for row in rows.to_dict("records")])
        holding += [0] * bool(item)
        holding[-1], totals = holding[-1] + holds, totals + int(points) * holds
    assert (np.array(holding) == 1).all()
    return totals


@pytest.mark.parametrize(
    ("kind", "flags", "risk"),
    [
        ("yes/no", ["--probabilities"], "probability_dead"),
        ("first is rare", ["--probabilities"], "probability_bad"),
        ("two grades", ["--probabilities"], "probability_dead"),
        ("two grades, falling", ["--probabilities"], "probability_dead"),
        ("survival", ["--at", 50], "risk_by_50"),
    ],
)
def test_the_card_gives_the_points_of_apply_and_about_its_risk(clinic, command, kind, flags, risk):
    command("show", result := clinic.run(kind))
    at = flags * (kind == "survival")
    card = command("export", result, "--model", "--format", "points", *at).out
    new = clinic.later.assign(site=["new", *clinic.later["site"][1:]])
    new.to_csv("new.csv", index=False)
    applied = command("apply", result, "new.csv", "--points", *flags)
    rows = pd.read_csv(io.StringIO(applied.out))
    assert rows["points"].tolist() == added_up(card, new).tolist() and "loses" in applied.err
    risks = pd.read_csv(io.StringIO(card[card.index("\ntotal") :]), sep=r"\s+", index_col=0)
    errors = risks.iloc[:, 0][rows["points"]].to_numpy() - rows[risk]
    assert abs(errors.mean()) < 0.01 and errors.std() < 0.25 * rows[risk].std()


@pytest.mark.parametrize("cutoff", [0.2, 0.5])
def test_it_says_what_it_loses_and_where_a_cutoff_is_reached(clinic, command, cutoff):
    command("show", result := clinic.run("yes/no"))
    card = command("export", result, "--format", "points", "--cutoff", cutoff).out
    tested = clinic.train.iloc[read_run(result).test_rows]
    area = roc_auc_score(tested["state"] == "dead", added_up(card, tested))
    assert f"the card's AUC is {area:.3f}" in card
    least = int(re.search(r"total\s+of\s+(\d+)", card)[1])
    risks = pd.read_csv(io.StringIO(card[card.index("\ntotal") :]), sep=r"\s+")["risk"]
    assert risks[least - 1] < cutoff <= risks[least]
    card = command("export", result, "--format", "points", "--cutoff", 0.999).out
    assert re.search(r"reached\s+at\s+no\s+total", card)


def test_a_case_names_its_own_categories_where_they_are_the_fewer():
    speed = Input("speed", "level", categories=tuple("abcde"), values=(1, 2, 3, 4, 5), other=3)
    texts = [next(_texts(Case({0: ends}, 0), [speed], [0])) for ends in [(3, 4), (2, 6), (0, 3)]]
    assert texts == ['speed is in {"c", (other)}', 'speed is not "a"', 'speed is in {"a", "b"}']


def test_a_column_of_zeros_and_ones_is_one_or_the_other(clinic, command):
    clinic.train.assign(old=1 * (clinic.train["age"] > 50)).to_csv("old.csv", index=False)
    fixed = "--fix", "old", "--features", 1, "--target", "state"
    command("run", "old.csv", *fixed, "--out", "old.h5")
    card = command("export", "old.h5", "--format", "points").out
    assert re.search(r"old is 0 +0\n +old is 1 +\d\d\n", card)


@pytest.mark.parametrize("kind", ["ols", "forest", "classes"])
def test_other_models_have_no_card(clinic, command, kind):
    command("show", result := clinic.run(kind))
    assert "neither" in command("export", result, "--format", "points", status=2).err
    assert "neither" in command("apply", result, clinic.path, "--points", status=2).err
