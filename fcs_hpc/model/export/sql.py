"""A model as SQL that SQLite, DuckDB and PostgreSQL compute as `apply` does."""

from collections.abc import Sequence
from typing import Any

from fcs_hpc.formula.cautions import SEPARATOR
from fcs_hpc.formula.export.sql import SqlLanguage, query_language, sql_number, sql_string
from fcs_hpc.formula.export.steps import write_exposure, write_steps
from fcs_hpc.model.equation import less, linear_sums
from fcs_hpc.model.fitted import LARGEST_LOG, FittedModel
from fcs_hpc.model.parameters import Linear

CAUTIONS_AT_ONCE = 200
"""SQLite takes an expression of at most 1,000 operations in a row."""


def model_expressions(model: FittedModel) -> list[str]:
    """Return the prediction, and then each class's probability or each time's risk.

    The outputs have no cap, which would triple the length.
    """
    features, sql = model.features, SqlLanguage(model.features, None)
    outputs, _ = write_steps(features, sql, holds=not features.extrapolates)
    return _results(model, _scores(model, outputs, sql), sql)


def model_query(
    model: FittedModel, table: str, keep: Sequence[str] = (), dialect: str = "sqlite"
) -> str:
    """Return a query of the features, the prediction, any probabilities, and the caution."""
    features, sql = model.features, query_language(model.features, table, keep, dialect)
    outputs, cautions = write_steps(features, sql, holds=not features.extrapolates, cautions=True)
    capped = [sql.step("capped", one) for one in _capped(model, outputs)]
    scores = _scores(model, capped, sql)
    texts = [sql.when(test, sql_string(SEPARATOR + text), "''") for text, test in cautions]
    parts = (texts[at : at + CAUTIONS_AT_ONCE] for at in range(0, len(texts), CAUTIONS_AT_ONCE))
    joined = sql.joined(*(sql.step("caution", sql.joined(*part)) for part in parts))
    names = [*features.names, "prediction", *model.probability_names, "caution"]
    results = [*outputs[len(features.kept) :], *_results(model, scores, sql)]
    results.append(f"substr({joined}, {len(SEPARATOR) + 1})")
    return sql.query(model.lines(), dict(zip(names, results, strict=True)))


def _capped(model: FittedModel, outputs: Sequence[str]) -> list[str]:
    kept = len(model.features.kept)
    limits = map(sql_number, model.limits[kept:].tolist())
    form = "CASE WHEN abs({0}) <= {1} THEN {0} ELSE sign({0}) * {1} END"
    return [*outputs[:kept], *map(form.format, outputs[kept:], limits)]


def _scores(model: FittedModel, outputs: Sequence[str], sql: SqlLanguage) -> list[str]:
    def step(expression: str) -> str:
        return sql.step("score", f"({expression})")

    numbers = model.parameters
    if isinstance(numbers, Linear):
        scores = [*map(step, linear_sums(numbers, outputs, sql_number, " * "))]
        if model.thresholds:
            softplus = f"ln(1e0 + {_capped_exp('{0}', sql)})"
            return [*map(step, model.thresholds.class_texts(scores[0], softplus, sql_number))]
        return scores
    scores = []
    for level, *moments in zip(numbers.levels, numbers.means, numbers.deviations, strict=True):
        squares = (
            f"power({less(x, mean, sql_number)} / {sql_number(deviation)}, 2)"
            for x, mean, deviation in zip(outputs, *(one.tolist() for one in moments), strict=True)
        )
        scores.append(step(f"{sql_number(float(level))} - ({' + '.join(squares)}) / 2"))
    return scores


def _results(model: FittedModel, scores: Sequence[str], sql: SqlLanguage) -> list[str]:
    if model.hazard:
        ratio, hazards = _capped_exp(scores[0], sql), model.hazard.at(model.horizons).tolist()
        logarithms = (f"-{sql_number(one)} * {ratio}" for one in hazards)
        return [scores[0], *(f"1e0 - {sql.call('exp', one)}" for one in logarithms)]
    if not model.classes:
        value = {
            "log": _capped_exp(score := scores[0], sql),
            "floored": sql.when(f"{score} < 0", "0e0", score),
            "fraction": f"1e0 / (1e0 + {sql.call('exp', f'-{score}')})",
        }.get(str(model.link), score)
        return [" * ".join([value, *write_exposure(model.features, sql)])]
    labels = [*map(_label, model.classes)]
    if len(labels) == 1:
        return [labels[0], "1e0"]
    scores = ["0e0", *scores][-len(labels) :]
    above = [less(*pair, sql_number) for pair in zip(scores, model.bars.tolist(), strict=True)]
    cases = (
        f"WHEN {' AND '.join(f'{own} >= {later}' for later in above[c + 1 :])} THEN {labels[c]}"
        for c, own in enumerate(above[:-1])
    )
    results = [f"CASE {' '.join(cases)} WHEN {scores[-1]} IS NOT NULL THEN {labels[-1]} END"]
    for c, own in enumerate(scores):
        odds = (sql.call("exp", f"{other} - {own}") for other in [*scores[:c], *scores[c + 1 :]])
        results.append(f"1e0 / (1e0 + {' + '.join(odds)})")
    return results


def _capped_exp(value: str, sql: SqlLanguage) -> str:
    return sql.call("exp", sql.when(f"{value} > {LARGEST_LOG}", str(LARGEST_LOG), value))


def _label(label: Any) -> str:
    if isinstance(label, str):
        return sql_string(label)
    return sql_number(label) if isinstance(label, float) else str(label).upper()
