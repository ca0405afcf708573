"""A run's result, for a person at a terminal."""

from itertools import zip_longest
from typing import Any

import numpy as np

from fcs_hpc.cli.assessment_text import assessment_text
from fcs_hpc.cli.metrics_text import metrics_text
from fcs_hpc.cli.text import score_text, table_text
from fcs_hpc.formula.legend import level_lines
from fcs_hpc.formula.text import name_text
from fcs_hpc.model.law_tables import constant_tables
from fcs_hpc.model.symbols import Symbols
from fcs_hpc.model.term_table import CAPTION, term_rows
from fcs_hpc.search.kinds import TERMS
from fcs_hpc.store.run_result import RunResult

MOST_COLUMNS_LISTED, MOST_LEVELS_LISTED = 20, 14
EQUATION_WIDTH, EXPANDED_WIDTH, SCREEN_LINES = 120, 90, 25


def run_text(result: RunResult, symbols: Symbols | None = None) -> str:
    symbols = symbols or Symbols.of(result.features, result.target_name)
    blocks = [_scores_text(result)] if result.settings.features and not result.law else []
    blocks.append(metrics_text(result))
    texts = [
        "\n\n".join(["\n".join(_model_lines(result, symbols, is_tight)), *blocks])
        for is_tight in (False, True)
    ]
    text = next((one for one in texts if one.count("\n") < SCREEN_LINES), texts[0])
    return f"{text}\n\n{assessment_text(result, symbols)}" if result.assessment else text


def _scores_text(result: RunResult) -> str:
    """The scores of the first 1, 2, ... formulas, where a number of them was asked for."""
    formulas, learner = result.features.formulas, result.settings.describe()["learner"]
    rows = [
        [f"{learner} on", "nodes", "CV error", f"train {result.metric}", f"test {result.metric}"]
    ]
    for k, one in enumerate(result.rounds, 1):
        nodes = sum(formula.size for formula in formulas[:k])
        scores = map(score_text, (one.train_score, one.test_score))
        name = _first(k, result)
        rows.append([name, str(nodes), f"{one.cv_error:.4g}", *scores])
    scores = map(score_text, (result.baseline_train_score, result.baseline_test_score))
    rows.append([f"all {result.columns:,} columns", "", "", *scores])
    return table_text(rows)


def _model_lines(result: RunResult, symbols: Symbols, is_tight: bool) -> list[str]:
    """Tight lines are longer, and so fewer."""
    features = symbols.features(result.features)
    model = symbols.model(result.model) if result.model else None
    is_whole = result.law or (model and model.expands)
    lines = [] if is_whole else [*map("{} = {}".format, features.names, features.texts)]
    if model:
        is_narrow = model.expands and not is_tight
        lines += model.equation_lines(EXPANDED_WIDTH if is_narrow else EQUATION_WIDTH)
    for note in [*features.notes, *result.knowledge_notes]:  # only whole sentences share a line
        joins = is_tight and lines and len(lines[-1] + note) < EQUATION_WIDTH
        lines.append(f"{lines.pop()} {note}" if joins and lines[-1].endswith(".") else note)
    if model and model.estimates and result.settings.search == TERMS:
        rows = term_rows(model, result.settings.as_asked.learner)
        if model.expands:  # the equation shows it
            rows = [row for row in rows if row[0] or row[1] != "intercept"]
        lines += ["", table_text(rows, names=2), CAPTION]
    if (law := result.own_law) and law.constants:
        lines += ["", f"{name_text(result.target_name)} = {law.form}"]
        for table in constant_tables(law.constants, result.features.levels):
            lines += ["", table_text(table)]
    elif features.levels:
        most = MOST_LEVELS_LISTED if model and model.expands else None
        lines += ["", *(line for item in features.levels for line in level_lines(item, most))]
    if legend := [[symbol, name_text(name)] for symbol, name in symbols.legend]:
        lines += ["", table_text([["symbol", "column"], *legend], names=2)]
    return lines


def repeats_text(repeats: dict[str, Any], first: RunResult) -> str:
    count = len(repeats["seeds"])
    rows = [[f"test {first.metric}, {count} splits", "median", "mean", "sd", "least", "greatest"]]
    by_k = enumerate(zip_longest(*repeats["test_scores"]), 1)
    named = [*((_first(k, first), scores) for k, scores in by_k)]
    if not first.settings.features or first.tested:  # only the whole models can be compared
        named = [("the model", tuple(scores[-1] for scores in repeats["test_scores"]))]
    for name, scores in [*named, ("all columns", repeats["baseline_test_scores"])]:
        if len(known := [score for score in scores if score is not None]) > 1:
            spread = np.median(known), np.mean(known), np.std(known, ddof=1), min(known), max(known)
            rows.append([name, *map(score_text, spread)])
    use = [[name_text(name), f"{n} of {count}"] for name, n in repeats["column_use"].items()]
    if len(use) > MOST_COLUMNS_LISTED:
        use[MOST_COLUMNS_LISTED:] = [[f"({len(use) - MOST_COLUMNS_LISTED} more: see --json)", ""]]
    tables = rows, [["column", "used in"], *use]
    return "\n\n".join(table_text(table) for table in tables if table[1:])


def _first(k: int, result: RunResult) -> str:
    if result.law:
        return "(the equation)"
    features = ("f1", "f1, f2")[k - 1] if k < 3 else f"f1 to f{k}"
    return "all columns + " * result.features.keep_original + features
