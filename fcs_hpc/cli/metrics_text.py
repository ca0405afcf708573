"""A run's metrics and verdicts, for a person at a terminal."""

import math
import textwrap

from fcs_hpc.assessment.cutoffs import Risks
from fcs_hpc.assessment.exhibits import Exhibit
from fcs_hpc.assessment.verdicts import interval_text, number_text, rivals, verdicts
from fcs_hpc.cli.text import score_text, table_text
from fcs_hpc.store.metrics import LEVEL, NAMES, Metrics
from fcs_hpc.store.run_result import RunResult

WIDTH = 100
FEW_TEST_ROWS = 30


def metrics_text(result: RunResult) -> str:
    """What follows the table of scores."""
    metrics = result.metrics
    hopeful = (
        f"The CV error ({result.cv_loss.name}) is optimistic: the search chose the formulas by it."
    )
    blocks = [hopeful] if result.settings.features and not result.law else []
    blocks += [exhibit_text(risks.exhibit())] if (risks := Risks.if_rare(result)) else []
    said = verdicts(result)
    lines = [_table(result, metrics)] if metrics else []
    lines += (wrapped(f"{one.headline} {one.detail}") for one in said)
    blocks += ["\n".join(lines)] if lines else []
    tested = result.tested.test_rows if result.tested else len(result.test_rows)
    if said and tested < FEW_TEST_ROWS and result.assessment is None:
        few = "So few test rows cannot show that these formulas hold: do not report them yet.\n"
        advice = "--assess 20 tells whether they come back, and how well they score."
        blocks.append(few + advice if tested else advice)
    return "\n\n".join(blocks)


def wrapped(text: str) -> str:
    return textwrap.fill(text, WIDTH, subsequent_indent="  ", break_on_hyphens=False)


def exhibit_text(one: Exhibit) -> str:
    table = [table_text([one.header, *one.rows], one.names)] if one.rows else []
    return "\n".join([wrapped(one.caption), *table])


def _table(result: RunResult, metrics: Metrics) -> str:
    own = metrics.test or metrics.train
    shown = [name for name in NAMES if not math.isnan(own.get(name, math.nan))]
    named = [("the first search" if result.tested else "this model", own)]
    named += [(f"{one.model}, all columns", one.test) for one in rivals(result)]
    form = ".4g" if result.task == "regression" else ".3f"
    part = "training rows" if metrics.test is None else "test rows"
    rows = [[part, result.metric, *(NAMES[name] for name in shown)]]
    for name, measures in named:
        cells = (number_text(measures.get(key, math.nan), form) for key in shown)
        rows.append([name, score_text(measures.get("score")), *cells])
    if metrics.test_score_interval is not None:
        own_cells = [f"{LEVEL:.0%} interval", interval_text(metrics.test_score_interval)]
        for row, cell in zip(rows, [*own_cells, "", ""], strict=False):
            row.insert(2, cell)
    return table_text(rows)
