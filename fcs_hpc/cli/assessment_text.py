"""An assessment, for a person at a terminal."""

from fcs_hpc.assessment import exhibits
from fcs_hpc.assessment.verdicts import assessed_verdicts, number_text
from fcs_hpc.cli.metrics_text import exhibit_text, wrapped
from fcs_hpc.model.symbols import Symbols
from fcs_hpc.store.run_result import RunResult

MOST_ROWS = 10


def assessment_text(result: RunResult, symbols: Symbols) -> str:
    assert result.assessment is not None
    said = assessed_verdicts(result)
    if result.settings.resampled and (rival := result.assessment.linear):
        return wrapped(
            f"{said[0].headline} {said[0].detail} {said[1].headline} Its {result.metric} is "
            f"{number_text(rival.score)}. No rows are held out of so short a table, and "
            "--assess 20 tells more."
        )
    blocks = ["\n".join(wrapped(f"{one.headline} {one.detail}") for one in said)]
    blocks += map(exhibit_text, exhibits.tables(result, symbols, MOST_ROWS))
    return "\n\n".join(blocks)
