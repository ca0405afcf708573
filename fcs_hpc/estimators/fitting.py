"""What every estimator here shares: how it takes a table, and how it reports."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from pandas import DataFrame
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from fcs_hpc.engine import Engine
from fcs_hpc.estimators.columns import Columns, target_vector, warn_of_other_order
from fcs_hpc.estimators.messages import Messages
from fcs_hpc.pools.base import thread_count
from fcs_hpc.pools.threads import ThreadPool
from fcs_hpc.reading import as_frame
from fcs_hpc.reading.frames import category_orders
from fcs_hpc.settings import whole_number
from fcs_hpc.settings.values import WHOLE_NUMBERS
from fcs_hpc.table import Dataset, dataset_from_arrays
from fcs_hpc.table.meanings import Reading
from fcs_hpc.types import AskedTask
from fcs_hpc.wording import for_python


class Fitting(NamedTuple):
    engine: Engine
    dataset: Dataset
    frame: DataFrame


class TableEstimator(BaseEstimator):
    random_state: Any
    not_missing: Any
    n_jobs: int | None
    verbose: bool
    _columns: Columns

    @contextmanager
    def _fitting(
        self,
        X: Any,
        y: Any,
        groups: Any,
        task: AskedTask | None,
        reading: Reading | None = None,
        weights: Any = None,
        parts: dict[str, Any] | None = None,
    ) -> Iterator[Fitting]:
        """Set nothing inside the block, so that an interrupted fit leaves the earlier one whole."""
        messages = Messages(self.verbose)
        engine = Engine(ThreadPool(thread_count(self.n_jobs)), messages)
        with for_python():
            y, frame = target_vector(y), as_frame(X)
            warn_of_other_order(X, y=y, groups=groups, sample_weight=weights)
            # Only the caller's own frame knows the order of its categories.
            table = X if category_orders(X) else frame
            how = (reading or Reading(screens=True))._asdict() | {"not_missing": self.not_missing}
            # This thread only waits, so that Ctrl-C need not wait for a long NumPy call.
            dataset = engine.call(
                lambda: dataset_from_arrays(
                    table, y, task=task, groups=groups, weights=weights, parts=parts, **how
                )
            )
            messages.describe(dataset)
            yield Fitting(engine, dataset, frame)
        self._columns = Columns.of(X, frame)
        self._columns.describe(self)

    def _draw_seed(self) -> int:
        """A number is the seed itself, as on the command line. None draws from NumPy."""
        state, (least, most) = self.random_state, WHOLE_NUMBERS["seed"]
        if isinstance(state, np.random.Generator):
            return int(state.integers(most))
        if state is None or isinstance(state, np.random.RandomState):
            return int(check_random_state(state).randint(most, dtype=np.int64))
        return whole_number("random_state", state, least, most)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = True
        return tags
