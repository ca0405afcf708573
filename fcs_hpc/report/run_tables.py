"""The tables of one run's page."""

import math

from fcs_hpc.formula.values import input_name
from fcs_hpc.model import Bayes, FittedModel
from fcs_hpc.model.term_table import error_text
from fcs_hpc.report.rivals import Rivals
from fcs_hpc.report.tables import Cell, Table
from fcs_hpc.store.metrics import NAMES, Metrics
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.wording import counted


def scores_table(result: RunResult, rivals: Rivals) -> Table:
    learner, formulas = result.settings.describe()["learner"], result.features.formulas
    rows: list[list[Cell]] = [
        [
            f"{learner} on {_given(result, k)}",
            sum(formula.size for formula in formulas[:k]),
            one.train_score,
            one.test_score,
        ]
        for k, one in enumerate(result.rounds, 1)
        if result.settings.features or k == len(formulas)
    ]
    baseline = result.baseline_train_score, result.baseline_test_score
    rows.append([f"{learner} on all columns", None, *baseline])
    for k, scores in enumerate(rivals.pca, 1):
        if result.settings.features or k == len(rivals.pca):
            rows.append([f"{learner} on {counted(k, 'principal component')}", None, *scores])
    if rivals.forest:
        rows.append(["forest on all columns", None, *rivals.forest])
    return Table(["model", "nodes", f"training {result.metric}", f"test {result.metric}"], rows)


def metrics_table(result: RunResult, metrics: Metrics) -> Table:
    own = "the first search" if result.tested else "this model"
    named = [(own, "training", metrics.train)]
    if metrics.test is not None:
        named.append((own, "test", metrics.test))
    for rival in filter(None, (metrics.linear, metrics.all_columns)):
        named.append((f"{rival.model}, all columns", "test", rival.test))
    shown = [name for name in NAMES if not math.isnan(metrics.train.get(name, math.nan))]
    rows: list[list[Cell]] = [
        [model, part, *(measures.get(name) for name in ("score", *shown))]
        for model, part, measures in named
    ]
    header = ["model", "rows", result.metric, *(NAMES[name] for name in shown)]
    return Table(header, rows, number_format=".4g" if result.task == "regression" else ".3f")


def coefficients_table(model: FittedModel) -> Table:
    """A row for each term, and for over two classes a column for each class."""
    numbers = model.parameters
    terms, labels = [*map(input_name, model.features.kept), *model.features.names], model.classes
    rows: list[list[Cell]]
    if isinstance(numbers, Bayes):
        rows = [["prior", *numbers.priors.tolist()]]
        for term, means, variances in zip(terms, numbers.means.T, numbers.variances.T, strict=True):
            rows += [[f"mean of {term}", *means], [f"variance of {term}", *variances]]
        return Table(["", *map(str, labels)], rows, number_format=".5g")
    intercepts = numbers.intercept
    rows = [["intercept", *([intercepts] if isinstance(intercepts, float) else intercepts)]]
    rows += [[term, *slopes] for term, slopes in zip(terms, numbers.slopes.T, strict=True)]
    columns = [*map(str, labels)] if len(numbers.levels) > 1 else ["coefficient"]
    if model.units:
        units = [model.units.intercept, *model.units.coef]
        rows, columns = (
            [[*row, unit] for row, unit in zip(rows, units, strict=True)],
            [*columns, "unit"],
        )
    return Table(["term", *columns], rows, number_format=".5g")


def constants_table(model: FittedModel) -> Table | None:
    """The fitted numbers inside the terms, if there are any."""
    found = model.estimates
    inner = found.constants[sum(map(len, found.steps)) :] if found else []
    rows = [[one.name, f"{one.value:.10g}", error_text(one.standard_error)] for one in inner]
    return Table(["number", "value", "std. error"], rows) if rows else None


def settings_table(result: RunResult) -> Table:
    def text(value: object) -> str:
        if not isinstance(value, list):
            return str(value)
        return ("; " if isinstance(value[0], list) else ", ").join(map(text, value))

    settings = result.settings.describe().items()
    rows: list[list[Cell]] = [
        [name.replace("_", "-"), text(value)]
        for name, value in settings
        if value not in (None, {}, [])
    ]
    return Table(["setting", "value"], [*rows, ["digest of the table", result.digest]])


def _given(result: RunResult, count: int) -> str:
    formulas = counted(count, "formula")
    return f"all columns and {formulas}" if result.features.keep_original else formulas
