"""One offline page on one feature construction."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from fcs_hpc.assessment import exhibits
from fcs_hpc.assessment import verdicts as said
from fcs_hpc.assessment.cutoffs import Risks, judged_rows
from fcs_hpc.assessment.measuring import measured, predictions_of
from fcs_hpc.assessment.verdicts import Verdict, interval_text
from fcs_hpc.formula.legend import level_rows
from fcs_hpc.formula.text import input_text, legends, subject_text
from fcs_hpc.learners.model import Model
from fcs_hpc.model import FittedModel
from fcs_hpc.model.law_tables import constant_tables
from fcs_hpc.model.symbols import Symbols
from fcs_hpc.model.term_table import CAPTION, term_rows
from fcs_hpc.report import diagnostics, effect_figure, run_figures, run_tables
from fcs_hpc.report.assessment_figures import sizes_figure
from fcs_hpc.report.law_figure import law_figure
from fcs_hpc.report.methods import methods_text
from fcs_hpc.report.page import write_page
from fcs_hpc.report.points import Points
from fcs_hpc.report.rivals import Rivals
from fcs_hpc.report.style import styled
from fcs_hpc.report.survival_figure import survival_figure
from fcs_hpc.report.tables import Table
from fcs_hpc.report.typeset import typeset, typeset_source
from fcs_hpc.search.kinds import TERMS
from fcs_hpc.store.metrics import LEVEL
from fcs_hpc.store.run_result import RunResult

MOST_ROWS = 20
"""Of a table of the assessment."""
LONGEST_PICTURE = 250


@styled()
def write_run_report(result: RunResult, path: str | PathLike[str]) -> None:
    result = measured(result)
    assert result.metrics is not None
    final = result.fitted(result.outputs)
    rivals, points = Rivals.of(result, final), Points.of(result.train_rows, result.test_rows)
    whole = len(result.rounds) <= 2 and not result.features.keep_original
    pictured = None  # two terms among many would show little of an equation
    law = result.own_law if result.own_law and result.own_law.form else None
    plots_target = not (result.loss.predicts or law)
    plots_each = plots_target and (result.settings.features or whole)
    # A term of two values would make the picture two stripes.
    is_smooth = all(len(np.unique(one)) > 2 for one in result.values.T[:2])
    if plots_target and (result.settings.features or (whole and is_smooth)):
        pictured = final if whole else result.fitted(result.values[:, :2])
    others = [one for entry in result.front for one in entry.formulas]
    symbols = Symbols.of(result.features, result.target_name, others)
    short = replace(
        result,
        features=symbols.features(result.features),
        target_name=result.features.encoding.layout.rate_name(symbols.name(result.target_name)),
    )
    notes = [*short.features.notes, *(() if law else result.knowledge_notes)]
    curves = [] if law else effect_figure.effect_curves(result, final)
    write_page(
        path,
        "run.html",
        result=short,
        target_name=result.target_name,
        learner=result.settings.describe()["learner"],
        level=f"{LEVEL:.0%}",
        interval_text=interval_text,
        verdicts=[*_cut_short(result), *verdicts(result, rivals)],
        assessed=said.assessed_verdicts(result),
        sizes_figure=sizes_figure(result.assessment) if result.assessment else None,
        exhibits=exhibits.tables(result, symbols, MOST_ROWS) if result.assessment else [],
        legend=" ".join(f"{n.rstrip('.')}." for n in dict.fromkeys([*notes, *legends(others)])),
        model_figure=run_figures.model_figure(short, pictured) if pictured else None,
        effects_figure=effect_figure.effects_figure(result, curves, symbols) if curves else None,
        effects_left_out=max(0, len(curves) - effect_figure.MOST_COLUMNS_DRAWN),
        scores_figure=run_figures.scores_figure(result, rivals),
        scores=run_tables.scores_table(result, rivals),
        metrics=run_tables.metrics_table(result, result.metrics),
        rivals=rivals,
        front_figure=run_figures.front_figure(result),
        features_figure=run_figures.features_figure(short, points) if plots_each else None,
        most_drawn=run_figures.MOST_FEATURES_DRAWN,
        law=law,
        law_figure=law and law_figure(result, law),
        law_tables=law and [*constant_tables(law.constants, result.features.levels)],
        settings=run_tables.settings_table(result),
        methods=methods_text(result),
        **_written_out(result, symbols),
        **_error_figures(short, final, points),
    )


def _cut_short(result: RunResult) -> list[Verdict]:
    detail = "It was finished from a checkpoint, before it had spent its budget."
    return [Verdict("The search was cut short.", detail, True)] if result.cut_short else []


def verdicts(result: RunResult, rivals: Rivals) -> list[Verdict]:
    """Those of the terminal, and one on the forest that only the page has fitted."""
    found, forest = said.verdicts(result), rivals.against_forest
    if forest and forest.verdict == "worse" and not result.assessment:  # which has its own
        detail = said.against(result, result.loss.name, forest).detail
        found.append(Verdict("A random forest does better.", detail, False))
    return found


def _written_out(result: RunResult, symbols: Symbols) -> dict[str, Any]:
    """The formulas, the equation with its numbers, and what their symbols stand for."""
    features = symbols.features(result.features)
    model = symbols.model(result.model) if result.model else None
    has_terms = result.settings.search == TERMS
    named = enumerate(zip(features.texts, features.formulas, strict=True), 1)
    return {
        "formulas": [
            (text, formula.size, typeset(f"f_{{{k}}}", formula, features.encoding.inputs))
            for k, (text, formula) in named
            if result.settings.features
        ],
        "expands": bool(model and model.expands),
        "equation": model.equation.splitlines() if model else [],
        "equation_images": [_typeset(model, *sides) for sides in model.latex()] if model else [],
        "coefficients": run_tables.coefficients_table(model) if model else None,
        "terms": term_rows(model, result.settings.as_asked.learner)
        if model and model.estimates and has_terms
        else None,
        "terms_caption": CAPTION,
        "constants": run_tables.constants_table(model) if model and has_terms else None,
        "levels": [
            Table(
                [subject_text(item), input_text(item)],
                [(n, f"{v:.10g}") for n, v in level_rows(item)],
            )
            for item in features.levels
        ],
        "symbols": Table(["symbol", "column"], symbols.legend) if symbols.legend else None,
    }


def _typeset(model: FittedModel, left: str, right: str) -> str | None:
    """A picture cannot wrap, so a long expanded equation is left to its text."""
    return None if model.expands and len(right) > LONGEST_PICTURE else typeset_source(left, right)


def _error_figures(result: RunResult, model: Model, points: Points) -> dict[str, Any]:
    outputs, name = result.outputs, result.target_name
    if result.model and result.model.hazard:
        return {"survival_figure": survival_figure(result, result.model)}
    if result.task == "regression":
        predicted = model.predict(outputs[points.rows])
        true = np.asarray(result.target[points.rows], dtype=np.float64)
        return {
            "errors_figure": run_figures.predictions_figure(result, points, predicted),
            "residuals_figure": diagnostics.residuals_figure(points, true, predicted, name),
        }
    rows, risks = judged_rows(result)[1], Risks.if_rare(result)
    found, probable = (
        predictions_of(result, model, outputs[rows], rows),
        hasattr(model, "predict_proba"),
    )
    return {
        "errors_figure": run_figures.confusion_figure(found.target, found.values, name),
        "curves_figure": diagnostics.curves_figure(found, probable),
        "probable": probable,
        "cutoffs": risks and risks.exhibit(),
        "decision_figure": risks and diagnostics.decision_figure(risks),
    }
