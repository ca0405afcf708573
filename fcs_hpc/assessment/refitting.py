"""A run that searches again on all rows, once its test rows have scored the first search."""

from collections.abc import Callable
from dataclasses import replace

from fcs_hpc.assessment.held import in_parts
from fcs_hpc.engine import Engine
from fcs_hpc.settings import Settings
from fcs_hpc.store.run_result import RunResult, Tested


def refitted(
    search: Callable[[Settings, Engine], RunResult], settings: Settings, engine: Engine
) -> RunResult:
    """Return the second search's result with the first one's test scores, if it is asked for.

    `search` gives a measured result. Both searches share the engine's checkpoint.
    """
    if not (settings.refit and settings.test_size):
        return search(settings, engine)
    engine, later = in_parts(engine, "refit/")
    first = search(settings, engine)
    if engine.finishing:  # a whole model of fewer rows is better than a part of one of all
        return replace(first, cut_short=True)
    engine.watcher.note("The test rows are scored. Searching again on all rows.")
    whole = search(replace(settings, test_size=0.0), later)
    last = replace(whole.rounds[-1], test_score=first.rounds[-1].test_score)
    equation = first.model.equation if first.model else None
    return replace(
        whole,
        settings=replace(whole.settings, test_size=settings.test_size),
        rounds=(*whole.rounds[:-1], last),
        baseline_test_score=first.baseline_test_score,
        metrics=first.metrics,
        tested=Tested(first.features.texts, equation, len(first.train_rows), len(first.test_rows)),
    )
