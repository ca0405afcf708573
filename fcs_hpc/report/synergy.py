"""One offline page on a synergy analysis."""

from os import PathLike
from typing import Any

from fcs_hpc.report import synergy_figures as figures
from fcs_hpc.report.page import write_page
from fcs_hpc.report.tables import Table
from fcs_hpc.synergy import SynergyResult
from fcs_hpc.synergy.result import shrinking_warning, skew_warning

MOST_COLUMNS, MOST_PAIRS, MOST_GAINS, MOST_SUBSETS = 30, 20, 10, 100


def write_synergy_report(result: SynergyResult, path: str | PathLike[str]) -> None:
    has_pairs, subsets = len(result.pair_errors) > 0, result.front_records()
    write_page(
        path,
        "synergy.html",
        result=result,
        warnings=[
            shrinking_warning(result.history),
            skew_warning(result.guess_score, result.settings),
        ],
        best=result.best_record(),
        importance_figure=figures.importance_figure(result),
        matrix_figure=figures.matrix_figure(result) if has_pairs else None,
        network_figure=figures.network_figure(result) if has_pairs else None,
        front_figure=figures.front_figure(result),
        history_figure=figures.history_figure(result),
        columns=_column_table(result, slice(MOST_COLUMNS)),
        other_columns=_column_table(result, slice(MOST_COLUMNS, None)),
        pairs=_pair_table(result, slice(MOST_PAIRS)),
        gains=_pair_table(result, result.gaining_pairs()[:MOST_GAINS]),
        subset_count=len(subsets),
        subsets=Table(
            ["Size", "Error", "Neighbours", "Columns"],
            [
                [one["size"], one["error"], one["neighbours"], ", ".join(one["columns"])]
                for one in subsets[:MOST_SUBSETS]
            ],
        ),
        settings=Table(
            ["Setting", "Value"], [[k, str(v)] for k, v in result.settings.describe().items()]
        ),
    )


def _column_table(result: SynergyResult, rows: slice) -> Table:
    titles = {
        "column": "Column",
        "importance": "Importance",
        "importance_sd": "SD over runs",
        "runs": f"Runs of {result.settings.runs:,}",
        "score": f"{result.metric.capitalize()} alone",
    }
    return _table(titles, result.column_records(rows))


def _pair_table(result: SynergyResult, rows: Any) -> Table:
    titles = {
        "first": "Column",
        "second": "With",
        "synergy": "Synergy",
        "synergy_sd": "SD over runs",
        "runs": f"Runs of {result.settings.runs:,}",
        "interaction": "Interaction",
        "score": result.metric.capitalize(),
        "gain": "Gain",
        "gain_sd": "SD over folds",
    }
    return _table(titles, result.pair_records(rows))


def _table(titles: dict[str, str], records: list[dict[str, Any]]) -> Table:
    return Table(list(titles.values()), [[record[key] for key in titles] for record in records])
