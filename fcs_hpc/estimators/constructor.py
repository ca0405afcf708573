"""The transformer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fcs_hpc.errors import InputError
from fcs_hpc.estimators.base import FormulaEstimator
from fcs_hpc.types import Floats


class FeatureConstructor(TransformerMixin, FormulaEstimator):
    """Replace a table's columns by a few short formulas on which a learner predicts well.

    A parameter left at None comes from the preset. docs/python.md lists them all.

    Parameters
    ----------
    n_features : int
        How many formulas to find.
    learner : str or a scikit-learn estimator
        What the formulas have to serve: "ols" or "logistic" by default, as the task needs, or
        "poisson", "gamma", "huber", "nb", "svm", "rf" or "xgb".
    task : {"regression", "classification"}
        By default the learner's only task, or else a guess from `y`.
    max_nodes : int
        The most columns, constants and operators in one formula. By default 15.
    max_size : int
        The most nodes in all formulas together.
    size : int
        After the search, take the best set of `front_` that has at most this many nodes.
    functions : list of str
        By default add, sub, mul, div, square, exp, sqrt, log, pow, min and max. There are also
        threshold, abs, tanh, sin, cos, asin and aq.
    fix, start : str or list of str
        Formulas to keep as the first features, and formulas to search on from. A ? is a constant
        that is fitted.
    equation : str
        A whole form to fit, such as "Vmax * conc / (Km + conc)". The names that are no columns are
        its unknowns, and come back in `constants_`.
    per : str
        A column of groups. One law, or `equation`, is fitted to all, and the constants that differ
        get a value for each.
    units : dict or "header"
        Such as {"mass": "kg", "speed": "m/s"}, with the target's under its name or "y". Every
        formula is then dimensionally consistent. "header" reads them from the columns' names.
    monotone : dict
        Such as {"age": 1, "water": -1}. A linear learner's prediction then never falls, or never
        rises, with that column.
    require : str or list of str
        Columns that the model has to use.
    define : str or list of str
        Operators of your own, such as "hill(x, k) = x / (x + k)".
    keep_original : bool
        Add the features to the table's columns, instead of replacing those.
    class_weight : "balanced" or dict
        Weights of the classes, in the fits and in the loss that is searched.
    evaluations : int
        Candidates to try for each formula.
    time_limit : float
        Seconds after which the search ends with the best so far.
    cv : int, splitter, or list of (training, validation) positions
        The folds on which candidates are scored.
    preset : {"default", "paper", "law"}
        "paper" is the published study's protocol, and "law" finds one exact equation.
    random_state : int, RandomState or None
        One seed gives one result, for any `n_jobs`.
    assess, permutations : int
        Search again on so many resamples, and on so many shuffled targets, for `assessment_`.
    n_jobs : int
        Threads; -1 is every CPU.
    verbose : bool
        Print what was understood, and each formula as it is found.
    extrapolate : bool
        Let predictions, and exports of the model, take inputs beyond their training range. By
        default they are held to it. `transform` holds them only where a formula is undefined.

    Attributes
    ----------
    formulas_ : list of str
    sizes_ : list of int
        The nodes of each formula.
    cv_errors_ : list of float
        The learner's cross-validated error on the first 1, 2, ... features.
    front_ : DataFrame
        Sets of `formulas` from few `nodes` to many, each with a lower `cv_error` than the last.
        To use one with no new search, fit with `fix=formulas, n_features=len(formulas)`.
    equation_ : str
        The learner's equation: in f1, f2, ..., or written out if the search chose how many terms.
        Only a linear learner and "nb" have one.
    constants_ : DataFrame
        The `name`, `value` and `standard_error` of every fitted number of a linear learner.
    intercept_, coef_
        Of a linear learner, for the columns of `transform`, in scikit-learn's shapes.
    priors_, means_, variances_
        Of "nb", by class and column.
    units_ : dict
        With `units`: those of the features, the target, the intercept and the coefficients.
    assessment_ : dict or None
        With `assess`: the score on rows that no search saw, and more. See docs/assessment.md.
    task_ : str
    """

    def transform(self, X: Any) -> Floats:
        """Return the formulas' values, after the table's columns if those are kept.

        An undefined formula takes its inputs held to their training range, or else is NaN.
        """
        return self._feature_values(X)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return the names of the columns of `transform`: any that are kept, then f1, f2, ..."""
        check_is_fitted(self)
        if input_features is not None:
            fitted = getattr(self, "feature_names_in_", input_features)
            if not np.array_equal(input_features, fitted):
                raise InputError("input_features is not equal to feature_names_in_.")
            if len(input_features) != self.n_features_in_:
                raise InputError(
                    "input_features should have length equal to number of features "
                    f"({self.n_features_in_}), got {len(input_features)}."
                )
        return np.array(self._features.output_names, dtype=object)
