"""The estimators' `to_*` methods."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from sklearn.utils.validation import check_is_fitted

from fcs_hpc.formula import FeatureSet
from fcs_hpc.formula.export.c import c_source
from fcs_hpc.formula.export.latex import formula_latex
from fcs_hpc.formula.export.python import python_module
from fcs_hpc.formula.export.r import r_source
from fcs_hpc.formula.export.sql import sql_expressions, sql_query
from fcs_hpc.formula.export.sympy import formula_sympy
from fcs_hpc.learners.config import LearnerConfig
from fcs_hpc.model import FittedModel
from fcs_hpc.model.export.c import model_c
from fcs_hpc.model.export.latex import model_lines
from fcs_hpc.model.export.python import model_python
from fcs_hpc.model.export.r import model_r
from fcs_hpc.model.export.sql import model_expressions, model_query
from fcs_hpc.model.export.sympy import model_sympy
from fcs_hpc.model.export.workbook import ROWS, workbook
from fcs_hpc.model.fitted import no_equation
from fcs_hpc.store.files import write_whole
from fcs_hpc.wording import for_python


class Exports:
    """`at` asks for a model of survival with its risk by a time, or by each of several."""

    _features: FeatureSet
    _config: LearnerConfig
    _equation: FittedModel | None
    extrapolate: bool

    def to_latex(self, *, model: bool = False) -> list[str]:
        """Return each formula as math-mode source, without dollar signs.

        With `model`, return whole lines: `f_{1} = ...` for each formula, and then the equation.
        """
        if model:
            return model_lines(self._whole_model())
        features = self._fitted_features()
        return [formula_latex(formula, features.encoding.inputs) for formula in features.formulas]

    def to_sympy(self, *, model: bool = False, at: Any = None) -> list[Any]:
        """Return each formula as an unevaluated expression, whose symbols are the columns.

        With `model`, the list holds the prediction, or the probability of each class.
        """
        if model or at is not None:
            return model_sympy(self._whole_model(at=at))
        features = self._fitted_features()
        return [formula_sympy(formula, features.encoding.inputs) for formula in features.formulas]

    def to_sql(
        self, *, model: bool = False, extrapolate: bool | None = None, at: Any = None
    ) -> list[str]:
        """Return an expression for each column of `transform`, that gives its values.

        With `model`, the list holds the prediction, and then the probability of each class.
        """
        if model or at is not None:
            return model_expressions(self._whole_model(extrapolate, at))
        return sql_expressions(self._fitted_features())

    def to_sql_query(
        self,
        table: str = "data",
        *,
        model: bool = False,
        extrapolate: bool | None = None,
        at: Any = None,
        keep: Sequence[str] = (),
        dialect: str = "sqlite",
    ) -> str:
        """Return a whole query of the table, as `fcs-hpc export --format sql` writes it."""
        if model or at is not None:
            return model_query(self._whole_model(extrapolate, at), table, keep, dialect)
        return sql_query(self._fitted_features(), table, keep, dialect)

    def to_python(
        self, *, model: bool = False, extrapolate: bool | None = None, at: Any = None
    ) -> str:
        """Return the source of a module with `transform(table)`, and with `model`, `predict`."""
        if model or at is not None:
            return model_python(self._whole_model(extrapolate, at))
        return python_module(self._fitted_features())

    def to_c(self, *, model: bool = False, extrapolate: bool | None = None, at: Any = None) -> str:
        """Return C99 source with the function `transform`, and with `model`, `predict`."""
        if model or at is not None:
            return model_c(self._whole_model(extrapolate, at))
        return c_source(self._fitted_features())

    def to_r(self, *, model: bool = False, extrapolate: bool | None = None, at: Any = None) -> str:
        """Return an R script with the function `transform`, and with `model`, `predict`."""
        if model or at is not None:
            return model_r(self._whole_model(extrapolate, at))
        return r_source(self._fitted_features())

    def to_excel(
        self,
        path: str | PathLike[str],
        *,
        model: bool = False,
        rows: int = ROWS,
        extrapolate: bool | None = None,
        at: Any = None,
    ) -> None:
        """Write an .xlsx workbook that gives the features, or the predictions, of pasted rows."""
        is_whole = model or at is not None
        subject = self._whole_model(extrapolate, at) if is_whole else self._fitted_features()
        with for_python():
            content = workbook(subject, rows)
        write_whole(Path(path), content, replace=True)

    def _fitted_features(self) -> FeatureSet:
        check_is_fitted(self)
        return self._features

    def _whole_model(self, extrapolate: bool | None = None, at: Any = None) -> FittedModel:
        check_is_fitted(self)
        if self._equation is None:
            raise no_equation(self._config, "Export the features without model=True")
        with for_python():
            return self._equation.extrapolating(self._extrapolates(extrapolate)).at(at)

    def _extrapolates(self, extrapolate: bool | None = None) -> bool:
        """A method's own argument goes before the estimator's. A law always extrapolates."""
        is_law = bool(self._equation and self._equation.is_law)
        return is_law or bool(self.extrapolate if extrapolate is None else extrapolate)
