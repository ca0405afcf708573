import numpy as np
import pandas as pd
import pytest

import fcs_hpc
from fcs_hpc.formula import Formula, formula_text
from fcs_hpc.formula.defining import read_definitions
from fcs_hpc.formula.parse import parse_template
from fcs_hpc.table import Input
from tests.grid.common import as_json, command, compute, written
from tests.knowledge.common import NOISE, X, fitted, saved
from tests.oracles import evaluate_nodes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
HILL = "hill(x, k) = x / (x + k)"
STEEP = "steep(x, k, n) = hill(x**n, k**n)"
LOGISTIC = "sigmoid(x) = 1 / (1 + exp(-x))"
INPUTS = [*map(Input, X)]


def test_random_calls_read_back_and_compute_what_python_does():
    rng, definitions = np.random.default_rng(0), read_definitions((HILL, STEEP, LOGISTIC))
    names = {name: X[name].to_numpy() for name in X} | {
        "hill": lambda x, k: x / (x + k),
        "steep": lambda x, k, n: x**n / (x**n + k**n),
        "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    }

    def drawn(height):
        if not height:
            return str(rng.choice([*X, "2.5"]))
        forms = ["hill({}, {})", "steep({}, {}, 1.5)", "sigmoid({})", "({} * {})", "({} + {})"]
        return rng.choice(forms).format(drawn(height - 1), drawn(rng.integers(height)))

    for text in (drawn(3) for _ in range(200)):
        formula = parse_template(text, INPUTS, plain=True, definitions=definitions).formula
        printed, values = formula_text(formula, INPUTS), evaluate_nodes(formula.nodes, X.to_numpy())
        np.testing.assert_allclose(values, eval(text, names), rtol=1e-12)
        np.testing.assert_allclose(values, eval(printed, names), rtol=1e-12)
        assert "/" not in printed and formula.size <= 1 + 2 * text.count("(") + text.count("1.5")


def test_a_sum_matches_in_either_order():
    formula = Formula(("div", 0, "add", 2.0, 0), True, read_definitions((HILL,)))
    assert formula_text(formula, INPUTS) == "hill(m, 2)" and formula.size == 3


@pytest.mark.parametrize(
    ("y", "given", "printed"),
    [
        (X.m * X.t / (X.t + 2.5), {"define": HILL}, "hill(t, 2.5) * m"),
        (X.t**3.5 / (X.t**3.5 + 2.5**3.5), {"functions": "steep", "max_nodes": 4}, "3.5)"),
        (X.t**3.5 / (X.t**3.5 + 2.5**3.5), {"fix": "steep(t, ?, ?)"}, "steep(t, 2.5, 3.5)"),
        (1 / (1 + np.exp(-0.7 * X.t)), {"define": LOGISTIC, "max_nodes": 4}, "0.7 * t)"),
    ],
    ids=range(4),
)
def test_a_call_is_one_node_and_its_constants_are_fitted(y, given, printed):
    model = fitted(y, **{"define": [HILL, STEEP], "evaluations": 20_000} | given)
    assert printed in model.formulas_[0].replace("m * hill(t, 2.5)", printed)
    assert model.sizes_[0] <= 5 and model.score(X, y) > 1 - 1e-9


def test_the_functions_of_a_body_stay_inside_it():
    model = fitted(X.m / X.t + X.v, 2, define=HILL, functions="hill,mul")
    printed = "".join(text for one in model.front_.formulas for text in one)
    assert "hill(" in printed and " + " not in printed and "/" not in printed


def test_it_is_stored_with_the_result(tmp_path, capsys):
    y = X.m * X.t / (X.t + 2.5)
    data, out = saved(tmp_path, y + NOISE / 99), tmp_path / "run.h5"
    flags = "--define", HILL, "--monotone", "t=+", "--features", 1, "--evaluations", 10_000
    summary = as_json(capsys, "run", data, *flags, "--out", out)
    assert "hill(t, " in summary["formulas"][0] and summary["sizes"] == [5]
    shown = command(capsys, "show", out)[1]
    assert f"f1 = {summary['formulas'][0]}\n" in shown and f"\n{HILL}\n" in shown
    assert "the prediction never falls as 't' rises" in shown
    assert command(capsys, "apply", out, data, "--out", tmp_path / "new.csv")[0] == 0
    applied = pd.read_csv(tmp_path / "new.csv")["prediction"]
    exec(command(capsys, "export", out, "--model")[1], module := {})
    np.testing.assert_allclose(module["predict"](X), applied)
    np.testing.assert_allclose(applied, y, atol=0.02)
    assert command(capsys, "report", out, "--out", tmp_path / "run.html")[0] == 0
    assert HILL in (tmp_path / "run.html").read_text()
    further = as_json(capsys, "run", data, "--from", out, "--evaluations", 10)
    assert "hill(t, " in further["formulas"][0]


def test_all_knowledge_gives_one_result_in_a_workflow_and_on_threads(tmp_path, capsys):
    data = saved(tmp_path, X.m * X.h / (X.h + X.v * X.t) + NOISE / 9)
    workflow = f"""datasets = ["table.csv"]
        [settings]
        evaluations = 3000
        islands = 2
        define = "{HILL}"
        fix = "m * h^?"
        require = ["t"]
        monotone = {{ h = 1 }}
        units = {{ m = "kg", v = "m/s", h = "m", t = "s", y = "kg" }}"""
    compute(written(tmp_path, workflow), tmp_path / "out")
    flags = ["--evaluations=3000", "--islands=2", f"--define={HILL}", "--fix=m * h^?"]
    flags += ["--require=t", "--monotone=h=+", "--units=y=kg,m=kg,v=m/s,h=m,t=s", "--jobs=2"]
    alone = as_json(capsys, "run", data, *flags)
    cell = fcs_hpc.load_results(tmp_path / "out")
    assert (
        cell.formula.tolist() == alone["formulas"] and cell.cv_error.tolist() == alone["cv_errors"]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x / (x + k)", "Write it like"),
        ("f() = 1", "Write it like"),
        ("exp(x) = x * x", "name exp is taken"),
        ("f(x, x) = x * x", "different names"),
        ("f(x) = x * m", "names m, which is no parameter of f"),
        ("f(x) = f(x) + 1", "calls f, which is no function"),
        ("f(x, k) = x * x", "never uses 'k'"),
        ("f(x) = ? * x", "a parameter"),
        ("f(x) = x", "from 2 to 40 nodes"),
        ("f(x) = __import__('os')", "no function"),
    ],
)
def test_a_bad_definition_gets_a_message(text, message):
    with pytest.raises(ValueError, match=message):
        fitted(X.t, define=text)
