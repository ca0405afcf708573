"""The default search fits and rounds its constants, keeps to its domain, and stays short."""

import io
import re

import numpy as np
import pandas as pd
import pytest

from fcs_hpc import FormulaRegressor
from fcs_hpc._core.domain import Domain
from fcs_hpc._core.evaluator import Evaluator, pack_table
from fcs_hpc._core.scoring import Scorer
from fcs_hpc.formula import Formula
from fcs_hpc.formula.domain import widened_ranges
from fcs_hpc.formula.simplify import simplified
from fcs_hpc.search.annealing import Tameness
from tests.construction.common import made_table, run
from tests.grid.common import as_json, command
from tests.oracles import evaluate_nodes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def table(rows=300, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).uniform(1, 5, (rows, 3)), columns=list("abc"))


def noise(size, rows=300):
    return size * np.random.default_rng(1).normal(size=rows)


@pytest.mark.parametrize(
    ("law", "size", "printed"),
    [
        ("a**1.37 * b", 0, r"a\*\*1\.37 \* b"),
        ("a / (b + 3.217)", 0, r"a / \(b \+ 3\.217\)"),
        ("a / (b + 3.217)", 0.02, r"a / \(b \+ 3\.2\d?\)"),
        ("4 * a + 8.001 * b", 0.3, r"a \+ 2 \* b"),
    ],
)
def test_constants_have_the_digits_that_the_rows_support(law, size, printed):
    X = table()
    model = FormulaRegressor(1).fit(X, X.eval(law) + noise(size))
    assert re.fullmatch(printed, model.formulas_[0])


@pytest.mark.parametrize(
    ("functions", "law", "printed"),
    [
        (None, lambda X: np.maximum(X.a, 2.5), "max(a, 2.5)"),
        ("mul,threshold", lambda X: X.b * (X.a.round(1) > 2.85), r"[a > 2.85] * b"),
        ("mul,exp", lambda X: X.a * np.exp(-0.43 * X.b), "a * exp(-0.43 * b)"),
        ("mul,sin", lambda X: np.sin(np.pi * X.a / 1), "sin(pi * a)"),
        ("mul,tanh", lambda X: np.tanh(0.5 * X.a), "tanh(0.5 * a)"),
    ],
)
def test_hinges_thresholds_and_other_functions_are_found(functions, law, printed):
    X = table().round(1)
    (found,) = FormulaRegressor(1, functions=functions, evaluations=10_000).fit(X, law(X)).formulas_
    assert found.replace("2.8]", "2.85]") == printed


def test_a_division_by_a_difference_passes_with_its_condition(tmp_path, capsys):
    X = table()
    X["b"] = X["a"] + X["b"] / 2
    X.assign(y=X.c / (X.b - X.a) + noise(0.02)).to_csv(data := tmp_path / "t.csv", index=False)
    flags = "--search=anneal", "--features=1", "--evaluations=60000", "--out", tmp_path / "run.h5"
    assert (
        "This holds only where b - a > 0." in (printed := command(capsys, "run", data, *flags)[1])
        or "This holds only where a - b < 0." in printed
    )
    (new := tmp_path / "new.csv").write_text("a,b,c\n2,3,2\n4,3,2\n")
    _, rows, said = command(capsys, "apply", tmp_path / "run.h5", new, "--flag-range")
    assert "which fails in data row 2." in said and "Outside" not in said
    assert pd.read_csv(io.StringIO(rows))["outside_range"].tolist() == [0, 1]
    assert as_json(capsys, "run", data, *flags, "--resume")["sizes"] == [5]


def test_a_formula_pays_for_growing_beyond_the_rows_and_for_resting_on_few(vector_path):
    X, prices = table(60).to_numpy(), Tameness(base=0.1, per_nat=0.01)
    domain = Domain(widened_ranges(X))
    scorer = Scorer(
        Evaluator(pack_table(X), 60), [], False, "range", domain=domain, tameness=prices
    )
    paid = []
    for nodes in [(0,), ("mul", 0, 1), ("exp", "mul", 2.0, 0)]:
        values = evaluate_nodes(nodes, X)
        assert scorer.values(Formula(nodes).program()) is not None
        growth = np.ptp(domain.bounds(Formula(nodes).program())) / np.ptp(values)
        share = np.max((values - values.mean()) ** 2) / (60 * values.var())
        nats = prices.growth * max(np.log(growth / prices.free_growth), 0) ** 2
        nats += prices.leverage * max(share - prices.free_leverage, 0) / (1.02 - share)
        assert scorer.penalised(1.0) == pytest.approx(1.1 * np.exp(0.01 * nats) - 0.1)
        paid.append(nats)
    assert len(paid) == 3 and paid[0] == 0 and paid[1] < 2 and paid[2] > 5


@pytest.mark.parametrize("search", ["terms", "anneal", "gomea-rt"])
@pytest.mark.parametrize("task", ["regression", "classification"])
def test_all_that_is_printed_is_simple_short_of_digits_and_defined_on_any_combination(task, search):
    result = run(made_table(task), features=3, evaluations=10_000, search=search)
    rng = np.random.default_rng(0)
    columns = result.inputs[result.train_rows].T
    shuffled = np.column_stack([rng.choice(column, 2000) for column in columns])
    for formula in {one for entry in result.front for one in entry.formulas}:
        (text,) = result.features.texts_of([formula])
        assert not re.search(r"abs|plog|\d{7}", text)
        assert simplified(formula, affine=True).size >= formula.size, text
        assert np.isfinite(evaluate_nodes(formula.nodes, shuffled)).all()


def test_what_paper_prints_can_be_fixed_and_started_from():
    text = "sqrt(abs(x0 - 3.0)) * plog(x1)"
    old = run(made_table(), preset="paper", fix=text, features=1)
    assert np.array_equal(run(made_table(), fix=text, features=1).values, old.values)
    assert run(made_table(), fix="log(x0 - 3)", features=1).features.texts == ["plog(x0 - 3)"]
    assert (
        run(made_table(), start=text, features=1, evaluations=500).rounds[0].cv_error
        < old.rounds[0].cv_error
    )
