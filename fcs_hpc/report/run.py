"""One offline page on one feature construction."""

from dataclasses import dataclass
from os import PathLike

from matplotlib.figure import Figure

from fcs_hpc.formula.text import legends
from fcs_hpc.learners.model import Model
from fcs_hpc.report import run_figures
from fcs_hpc.report.page import write_page
from fcs_hpc.report.points import Points
from fcs_hpc.report.rivals import Rivals
from fcs_hpc.report.style import styled
from fcs_hpc.report.tables import Cell, Table, cell_text
from fcs_hpc.report.typeset import typeset
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.types import Floats
from fcs_hpc.wording import counted

CLEAR_LEAD = 0.05
"""By how much a forest has to be ahead, in R2 or macro-F1, for the page to point it out."""


@dataclass(frozen=True)
class Verdict:
    headline: str
    detail: str
    bad: bool


@styled()
def write_run_report(result: RunResult, path: str | PathLike[str]) -> None:
    rivals, points = Rivals.of(result), Points.of(result.train_rows, result.test_rows)
    count, features = len(result.rounds), result.features
    outputs = result.outputs
    final = result.fitted(outputs)
    whole = count <= 2 and not features.keep_original
    pictured = final if whole else result.fitted(result.values[:, :2])
    printed = [*features.formulas, *(one for entry in result.front for one in entry.formulas)]
    write_page(
        path,
        "run.html",
        result=result,
        learner=result.settings.describe()["learner"],
        verdicts=[*_cut_short(result), *verdicts(result, rivals)],
        formulas=[
            (text, formula.size, typeset(f"f_{{{k}}}", formula, features.encoding.inputs))
            for k, (text, formula) in enumerate(
                zip(features.texts, features.formulas, strict=True), 1
            )
        ],
        legend=" ".join(legends(printed)),
        model_figure=run_figures.model_figure(result, pictured),
        scores_figure=run_figures.scores_figure(result, rivals),
        scores=scores_table(result, rivals),
        rivals=rivals,
        front_figure=run_figures.front_figure(result),
        errors_figure=_errors_figure(result, final, outputs, points),
        features_figure=run_figures.features_figure(result, points),
        most_drawn=run_figures.MOST_FEATURES_DRAWN,
        settings=_settings_table(result),
    )


def _cut_short(result: RunResult) -> list[Verdict]:
    detail = "It was finished from a checkpoint, before it had spent its budget."
    return [Verdict("The search was cut short.", detail, True)] if result.cut_short else []


def verdicts(result: RunResult, rivals: Rivals) -> list[Verdict]:
    """Say how the formulas did. Only test rows count."""
    score, baseline = result.rounds[-1].test_score, result.baseline_test_score
    if score is None:
        detail = "No rows were held out, so every score here comes from rows that the search saw."
        return [Verdict("The formulas are untested.", detail, True)]
    learner, metric = result.settings.describe()["learner"], result.metric
    detail = (
        f"On {counted(len(result.test_rows), 'test row')}, {metric} is {cell_text(score)} "
        f"for {learner} on {_given(result, len(result.rounds))}"
    )
    found = []
    if baseline is None:
        found.append(Verdict("", f"{detail}.", False))
    else:
        level = cell_text(score) == cell_text(baseline)
        how = "as well as" if level else "better than" if score > baseline else "worse than"
        columns = f"all {result.columns:,} columns" if result.columns > 1 else "the only column"
        headline = f"The formulas do {how} all columns."
        if result.features.keep_original:
            headline = f"With the formulas, the columns do {how} without them."
            columns += " alone"
        detail += f", and {cell_text(baseline)} on {columns}."
        found.append(Verdict(headline, detail, how == "worse than"))
    if metric == "R2" and score <= 0:
        detail = "An R2 of 0 or less is no better than one constant for every test row."
        subject = "columns and formulas" if result.features.keep_original else "formulas"
        found.append(Verdict(f"The {subject} do not predict the target.", detail, True))
    forest = rivals.forest[1] if rivals.forest else None
    if (
        result.settings.scoring is None
        and forest is not None
        and forest > max(score, 0) + CLEAR_LEAD
    ):
        detail = f"On all columns it reaches {cell_text(forest)}."
        found.append(Verdict("A random forest does better.", detail, False))
    return found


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
    ]
    baseline = result.baseline_train_score, result.baseline_test_score
    rows.append([f"{learner} on all columns", None, *baseline])
    for k, scores in enumerate(rivals.pca, 1):
        rows.append([f"{learner} on {counted(k, 'principal component')}", None, *scores])
    if rivals.forest:
        rows.append(["forest on all columns", None, *rivals.forest])
    return Table(["model", "nodes", f"training {result.metric}", f"test {result.metric}"], rows)


def _given(result: RunResult, count: int) -> str:
    return "all columns and " * result.features.keep_original + counted(count, "formula")


def _errors_figure(result: RunResult, model: Model, outputs: Floats, points: Points) -> Figure:
    if result.task == "regression":
        predicted = model.predict(outputs[points.rows])
        return run_figures.predictions_figure(result, points, predicted)
    rows = result.test_rows if len(result.test_rows) else result.train_rows
    true, predicted = result.labelled_target[rows], model.predict(outputs[rows])
    return run_figures.confusion_figure(true, predicted, result.target_name)


def _settings_table(result: RunResult) -> Table:
    settings = result.settings.describe().items()
    rows = [
        [name.replace("_", "-"), ", ".join(value) if isinstance(value, list) else str(value)]
        for name, value in settings
        if value not in (None, {}, [])
    ]
    return Table(["setting", "value"], [*rows, ["digest of the table", result.digest]])
