"""Warns, before the search, of final models that will take hours to fit."""

import time
from contextlib import suppress
from functools import partial

import numpy as np

from fcs_hpc.construction.split import Split
from fcs_hpc.engine import Engine
from fcs_hpc.learners.model import Model
from fcs_hpc.pools.limits import single_threaded_blas
from fcs_hpc.timing import LONG_SECONDS, duration, extrapolated

MANY_ROWS, MANY_CELLS = 20_000, 2_000_000
"""A smaller table is not worth the timing."""
FIRST_ROWS, MOST_COLUMNS = 200, 500


def warn_of_slow_fits(split: Split, engine: Engine, *, fits: int, baseline: bool) -> None:
    """There will be so many `fits` on the features, and maybe one on all columns."""
    rows, widths = len(split.train_rows), _widths(split, fits, baseline)
    small = not widths or (rows < MANY_ROWS and rows * max(widths) < MANY_CELLS)
    if small or split.config.learner.tier.quick:
        return
    with single_threaded_blas():
        seconds = engine.call(lambda: final_fit_seconds(split, fits=fits, baseline=baseline))
    if seconds > LONG_SECONDS:
        engine.watcher.warn(
            f"After the search, fitting the final models on all {rows:,} training rows will take "
            f"roughly {duration(seconds)}. Use a part of the table, or a quicker learner."
        )


def final_fit_seconds(split: Split, *, fits: int, baseline: bool) -> float:
    rows = len(split.train_rows)
    with suppress(ValueError):  # a user's estimator may refuse so few rows
        return sum(
            count * extrapolated(partial(_fit_seconds, split, width), FIRST_ROWS, rows)
            for width, count in _widths(split, fits, baseline).items()
        )
    return 0.0


def _widths(split: Split, fits: int, baseline: bool) -> dict[int, int]:
    """How many fits there will be on each number of columns."""
    columns, settings = split.inputs.shape[1], split.settings
    widths = {settings.most_features + columns * settings.keep_original: fits}
    widths[columns] = widths.get(columns, 0) + baseline
    return {width: count for width, count in widths.items() if count}


def _fit_seconds(split: Split, width: int, rows: int) -> float:
    """The table's first columns stand in for the features, which are not yet known."""
    train, timed = split.train_rows, min(width, MOST_COLUMNS)
    chosen = train[np.arange(rows) * len(train) // rows]
    columns = split.inputs[np.ix_(chosen, np.arange(timed) % split.inputs.shape[1])]
    response, began = split.dataset.response.take(chosen), time.thread_time()
    Model.fitted(split.config, columns, response, 0).predict(columns)
    return (time.thread_time() - began) * width / timed
