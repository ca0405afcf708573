"""A synergy analysis, for a person at a terminal."""

from typing import Any

from fcs_hpc.cli.text import score_text, table_text
from fcs_hpc.formula.text import name_text
from fcs_hpc.synergy import SynergyResult

MOST_COLUMNS, MOST_PAIRS, MOST_GAINS = 20, 15, 5


def synergy_text(result: SynergyResult) -> str:
    metric, runs = result.metric, f"runs of {result.settings.runs}"
    columns = [
        [name_text(row["column"]), *_cells(row, "importance", "importance_sd", "runs", "score")]
        for row in result.column_records(slice(MOST_COLUMNS))
    ]
    header = ["column", "importance", "sd", runs, f"{metric} alone"]
    parts = [table_text([header, *columns]) + _more(len(result.names) - MOST_COLUMNS)]
    header = ["synergy", "sd", runs, "interaction", metric, "gain", "sd"]
    if pairs := _pair_rows(result, slice(MOST_PAIRS)):
        more = _more(len(result.pair_errors) - MOST_PAIRS)
        parts.append(table_text([["pair", *header], *pairs]) + more)
    else:
        parts.append("No collected subset holds two columns, so there is no pair to rank.")
    if gains := _pair_rows(result, result.gaining_pairs()[:MOST_GAINS]):
        parts.append(table_text([["pair, by gain", *header], *gains]))
    legend = (
        f"gain: the pair's {metric} less that of its better column alone. Its sd is over folds;\n"
        "the others are over runs. runs: those whose collected subsets hold the column or pair."
    )
    return "\n\n".join([*parts, _best_text(result), legend])


def _pair_rows(result: SynergyResult, rows: Any) -> list[list[str]]:
    keys = "synergy", "synergy_sd", "runs", "interaction", "score", "gain", "gain_sd"
    return [
        [f"{name_text(row['first'])}, {name_text(row['second'])}", *_cells(row, *keys)]
        for row in result.pair_records(rows)
    ]


def _best_text(result: SynergyResult) -> str:
    best = result.best_record()
    names = [*map(name_text, best["columns"][:MOST_COLUMNS]), "..."][: best["size"]]
    text = (
        f"Best subset, {best['size']:,} of {len(result.names):,} columns: {', '.join(names)}\n"
        f"Its CV {result.metric} is {score_text(1 - best['error'])}, which the search flatters; "
        f"all columns have {score_text(1 - result.baseline_error)}."
    )
    if result.guess_score is not None:
        text += f"\nAlways guessing the commonest class has {score_text(result.guess_score)}."
    return text


def _cells(row: dict[str, Any], *keys: str) -> list[str]:
    return [str(row[key]) if key == "runs" else score_text(row[key]) for key in keys]


def _more(count: int) -> str:
    return f"\n({count:,} more: see --json or --out)" if count > 0 else ""
