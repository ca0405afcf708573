"""What a cell will cost: a first guess, from what its learner and its search declare."""

import numpy as np

from fcs_hpc.learners.base import Learner
from fcs_hpc.learners.kinds import LEARNERS
from fcs_hpc.search.kinds import SEARCHES
from fcs_hpc.store.tables import DONE, Tables
from fcs_hpc.timing import Forecast

OTHER_LEARNER = Learner("knn", (), lambda setup: None)
LIKENESSES = (
    ("kind", "learner"),
    ("kind", "learner", "search", "height"),
    ("kind", "learner", "dataset"),
    ("key",),
)
LIBRARY_SECONDS, LIBRARY_FACTOR = 5e-3, 30
LEAST_SECONDS = 0.01
FIT_IN_EVALUATIONS = 10
"""A final model is fitted by its library."""


def guess(setup: np.void) -> float:
    features = max(1, int(setup["features"]))
    fits = features * FIT_IN_EVALUATIONS * _native_seconds(setup)
    scored = features * int(setup["evaluations"]) * scored_share(setup)
    return LEAST_SECONDS + fits + scored * evaluation_seconds(setup)


def evaluation_seconds(setup: np.void) -> float:
    if b"backend=library" in setup["variant"] or b"scoring=" in setup["variant"]:
        return max(LIBRARY_SECONDS, LIBRARY_FACTOR * _native_seconds(setup))
    return _native_seconds(setup)


def _learner(setup: np.void) -> Learner:
    return LEARNERS.get(setup["learner"].decode(), OTHER_LEARNER)


def _native_seconds(setup: np.void) -> float:
    a, b, c = _learner(setup).cost
    return a + b * float(setup["rows"]) + c * float(setup["rows"]) ** 2


def scored_share(setup: np.void) -> float:
    """Of the evaluations, about those that take their full time."""
    kind = SEARCHES.get(setup["search"].decode())
    # Beside a quick learner, the search itself takes much of the time.
    return 1.0 if kind is None or _learner(setup).tier.quick else kind.scored_share(setup["height"])


def forecast_of(tables: Tables) -> Forecast:
    """For one cell of each setup."""
    setups, done = tables.setups, tables.cells[tables.cells["status"] == DONE]
    likenesses = (zip(*(setups[name] for name in names), strict=True) for names in LIKENESSES)
    forecast = Forecast(map(guess, setups), likenesses)
    forecast.record(done["setup"], done["cpu_seconds"])
    return forecast
