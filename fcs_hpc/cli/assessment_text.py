"""An assessment, for a person at a terminal."""

from fcs_hpc.assessment import exhibits
from fcs_hpc.assessment.verdicts import assessed_verdicts
from fcs_hpc.cli.metrics_text import exhibit_text, wrapped
from fcs_hpc.model.symbols import Symbols
from fcs_hpc.store.run_result import RunResult

MOST_ROWS = 10


def assessment_text(result: RunResult, symbols: Symbols) -> str:
    assert result.assessment is not None
    blocks = [
        "\n".join(wrapped(f"{one.headline} {one.detail}") for one in assessed_verdicts(result))
    ]
    if result.settings.resampled:
        return f"{blocks[0]}\nNo rows were held out of so short a table. --assess 20 tells more."
    blocks += map(exhibit_text, exhibits.tables(result, symbols, MOST_ROWS))
    return "\n\n".join(blocks)
