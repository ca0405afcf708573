"""What a cell will cost: a first guess, from what its learner and its search declare."""

import json

import numpy as np

from fcs_hpc.learners.base import Learner
from fcs_hpc.learners.kinds import LEARNERS
from fcs_hpc.search.kinds import FIRST_ROWS, SEARCHES, TERMS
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
ISLAND_SECONDS, ISLAND_SECONDS_PER_ROW, DOUBLING_COLUMNS = 0.2, 1.1e-4, 50
"""Of one search for terms. So many columns double its time."""
RACED_SHARES = (0.25, 0.5)
"""Of the time that is left by racing: for one feature after another, and for annealing."""
ALL_ROWS_SECONDS_PER_ROW = 2e-5


def guess(setup: np.void) -> float:
    features = max(1, int(setup["features"]))
    fits = features * FIT_IN_EVALUATIONS * _native_seconds(setup)
    scored = features * int(setup["evaluations"]) * scored_share(setup)
    scored *= setup["search"].decode() != TERMS
    return LEAST_SECONDS + fits + _term_seconds(setup) + scored * evaluation_seconds(setup)


def _term_seconds(setup: np.void) -> float:
    """A search over all features at once starts from one island's terms."""
    search = setup["search"].decode()
    if not (search in SEARCHES and SEARCHES[search].joint):
        return 0.0
    settings = json.loads(setup["settings"])
    rows = min(setup["rows"], settings.get("search_rows") or setup["rows"])
    islands = settings["islands"] + settings["folds"] if search == TERMS else 1
    return float(terms_seconds(islands, rows) * (1 + setup["columns"] / DOUBLING_COLUMNS))


def terms_seconds(islands: int, rows: int) -> float:
    """Guess the time of a search for terms, whose islands have only a sample of a long table."""
    each = ISLAND_SECONDS + ISLAND_SECONDS_PER_ROW * min(rows, FIRST_ROWS)
    return islands * each + ALL_ROWS_SECONDS_PER_ROW * rows * (rows > FIRST_ROWS)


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
    if kind is None or _learner(setup).tier.quick:  # the search itself takes much of the time
        return 1.0
    raced = RACED_SHARES[kind.joint] if json.loads(setup["settings"]).get("race") else 1
    return kind.scored_share(setup["height"]) * raced


def forecast_of(tables: Tables) -> Forecast:
    """For one cell of each setup."""
    setups, done = tables.setups, tables.cells[tables.cells["status"] == DONE]
    likenesses = (zip(*(setups[name] for name in names), strict=True) for names in LIKENESSES)
    forecast = Forecast(map(guess, setups), likenesses)
    forecast.record(done["setup"], done["cpu_seconds"])
    return forecast
