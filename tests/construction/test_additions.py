"""What docs/architecture.md says that an addition takes is all that it takes."""

import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from fcs_hpc import FormulaRegressor, InputError
from fcs_hpc.formula import Formula, formula_text, operators
from fcs_hpc.formula.export.latex import formula_latex
from fcs_hpc.formula.export.sympy import formula_sympy
from fcs_hpc.learners.base import Learner
from fcs_hpc.learners.kinds import LEARNERS
from fcs_hpc.table import Input
from tests.construction.common import made_table, run


def test_a_named_learner_needs_no_kernel(monkeypatch):
    monkeypatch.setitem(LEARNERS, "ridge", Learner("ridge", ("regression",), lambda _: Ridge(1e-9)))
    result = run(made_table(), learner="ridge", evaluations=40, features=1)
    assert result.rounds[0].test_score > 0.8


@pytest.mark.parametrize("printer", [formula_text, formula_latex, formula_sympy])
def test_a_printer_fails_on_an_operator_that_it_does_not_know(printer, monkeypatch):
    formula = Formula(("min", 0, 0))
    monkeypatch.delitem(operators.NUMBER_OF, "min")
    with pytest.raises(KeyError):
        printer(formula, [Input("a")])


def test_a_message_for_python_leaves_the_users_own_words_alone():
    X = pd.DataFrame({"max-rows": range(20), "--height": [1, 2] * 10})
    with pytest.raises(InputError, match=r"'`max-rows` \* `--height`'.* Raise max_nodes"):
        FormulaRegressor(fix="`max-rows` * `--height`", max_nodes=1).fit(X, X.sum(axis=1) % 7 + 0.5)
