"""A model as SQL that SQLite and DuckDB both compute as `apply` does."""

from collections.abc import Sequence
from typing import Any

from fcs_hpc.formula.export.sql import sql_expressions
from fcs_hpc.formula.export.sql_inputs import sql_identifier, sql_number, sql_string
from fcs_hpc.model.equation import less, linear_sums
from fcs_hpc.model.fitted import LARGEST_LOG, FittedModel
from fcs_hpc.model.parameters import Linear


def model_expressions(model: FittedModel) -> list[str]:
    """The prediction, and then each class's probability."""
    scores = _scores(model, _capped(model, sql_expressions(model.features, trim=True)))
    return _results(model, [f"({score})" for score in scores])


def model_query(model: FittedModel, table: str) -> str:
    """In steps: the features, their cap, the scores, and the prediction."""
    features, kept = model.features, len(model.features.kept)
    # The outputs' own names may differ in case alone, which SQL cannot tell apart.
    x = [f"x{j}" for j in range(1, kept + 1)]
    x += [f"f{k}" for k in range(1, len(features.formulas) + 1)]
    capped = [*x[:kept], *(f"capped_{name}" for name in x[kept:])]
    scores = _scores(model, capped)
    score_names = [f"score_{c}" for c in range(1, len(scores) + 1)]
    results = map(sql_identifier, [*features.names, "prediction", *model.probability_names])
    source, *steps = (
        sql_identifier(table + end) for end in ("", " features", " capped", " scores")
    )
    selects = [
        _select(sql_expressions(features, table, trim=True), x, source),
        _select(_capped(model, x)[kept:], capped[kept:], steps[0], "*"),
        _select(scores, score_names, steps[1], "*"),
    ]
    last = _select([*x[kept:], *_results(model, score_names)], [*results], steps[2])
    comments = "".join(f"-- {line}\n" for line in model.lines())
    named = ", ".join(map("{} AS (\n{}\n)".format, steps, selects))
    return f"{comments}WITH {named}\n{last};\n"


def _select(expressions: Sequence[str], names: Sequence[str], source: str, *first: str) -> str:
    columns = [*first, *map("{} AS {}".format, expressions, names)]
    return "SELECT\n  " + ",\n  ".join(columns) + f"\nFROM {source}"


def _capped(model: FittedModel, outputs: Sequence[str]) -> list[str]:
    kept = len(model.features.kept)
    limits = map(sql_number, model.limits[kept:].tolist())
    form = "CASE WHEN abs({0}) <= {1} THEN {0} ELSE sign({0}) * {1} END"
    return [*outputs[:kept], *map(form.format, outputs[kept:], limits)]


def _scores(model: FittedModel, outputs: Sequence[str]) -> list[str]:
    numbers = model.parameters
    if isinstance(numbers, Linear):
        return linear_sums(numbers, outputs, sql_number, " * ")
    scores = []
    for level, *moments in zip(numbers.levels, numbers.means, numbers.deviations, strict=True):
        squares = (
            f"power({less(x, mean, sql_number)} / {sql_number(deviation)}, 2)"
            for x, mean, deviation in zip(outputs, *(one.tolist() for one in moments), strict=True)
        )
        scores.append(f"{sql_number(float(level))} - ({' + '.join(squares)}) / 2")
    return scores


def _results(model: FittedModel, scores: Sequence[str]) -> list[str]:
    if model.link == "log":
        return [
            f"exp(CASE WHEN {scores[0]} > {LARGEST_LOG} THEN {LARGEST_LOG} ELSE {scores[0]} END)"
        ]
    if not model.classes:
        return [scores[0]]
    labels = [*map(_label, model.classes)]
    if len(labels) == 1:
        return [labels[0], "1e0"]
    scores = ["0e0", *scores][-len(labels) :]
    cases = (
        f"WHEN {' AND '.join(f'{own} >= {later}' for later in scores[c + 1 :])} THEN {labels[c]}"
        for c, own in enumerate(scores[:-1])
    )
    results = [f"CASE {' '.join(cases)} ELSE {labels[-1]} END"]
    for c, own in enumerate(scores):
        odds = (f"exp({other} - {own})" for other in [*scores[:c], *scores[c + 1 :]])
        results.append(f"1e0 / (1e0 + {' + '.join(odds)})")
    return results


def _label(label: Any) -> str:
    if isinstance(label, str):
        return sql_string(label)
    return sql_number(label) if isinstance(label, float) else str(label).upper()
