"""The selector."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from fcs_hpc.estimators.fitting import TableEstimator
from fcs_hpc.synergy import SynergyResult, SynergySettings, analyse
from fcs_hpc.table.encoding import column_positions
from fcs_hpc.types import Task


@dataclass(eq=False, repr=False)
class FeatureSynergy(SelectorMixin, TableEstimator):
    """Rank columns and pairs of columns, and keep the evolved subset that has the least error.

    Fitted, it has `importance_` for each column; `interaction_` and `synergy_`, column by column;
    and the DataFrames `pareto_front_`, `columns_` and `pairs_`. See docs/synergy.md.
    """

    learner: str = SynergySettings.learner
    _: KW_ONLY
    runs: int = SynergySettings.runs
    generations: int = SynergySettings.generations
    population: int = SynergySettings.population
    collect: str = SynergySettings.collect
    scoring: str | None = None
    task: Task | None = None
    cv: Any = None
    random_state: Any = 0
    not_missing: Sequence[float] | None = None
    n_jobs: int | None = None
    verbose: bool = False
    _support: NDArray[np.bool_] = field(init=False)

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Evolve subsets on every row. Rows that share a group stay in one fold."""
        with self._fitting(X, y, groups, self.task) as (engine, dataset, frame):
            result = analyse(dataset, self._settings().for_table(dataset), engine)
        for name, value in _attributes(result, tuple(frame.columns)).items():
            setattr(self, name, value)
        return self

    def transform(self, X: Any) -> Any:
        """Return the kept columns as they are: an array, or a DataFrame if one holds text."""
        kept = [self._columns.names[at] for at in self.get_support(indices=True)]
        frame = self._columns.match(X, type(self).__name__)
        frame = frame.iloc[:, column_positions(frame, kept)]
        if not all(map(pd.api.types.is_numeric_dtype, frame.dtypes)):
            return frame
        return frame.to_numpy(np.float64, copy=True, na_value=np.nan)

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self._support.copy()

    def _settings(self) -> SynergySettings:
        same = "learner", "runs", "generations", "population", "collect", "scoring"
        given = {name: getattr(self, name) for name in same}
        return SynergySettings.of(**given, folds=self.cv, seed=self._draw_seed())


def _attributes(result: SynergyResult, names: tuple[str, ...]) -> dict[str, Any]:
    """The table's reader may have dropped some of `names`; they get zeros."""
    places = pd.Index(names).get_indexer(result.names)

    def widened(values: NDArray[Any]) -> NDArray[Any]:
        whole = np.zeros((len(names),) * values.ndim, values.dtype)
        whole[np.ix_(*[places] * values.ndim)] = values
        return whole

    return {
        "task_": result.task,
        "guess_score_": result.guess_score,
        "importance_": widened(result.importance),
        "interaction_": widened(result.matrix("interaction")),
        "synergy_": widened(result.matrix("synergy")),
        "pareto_front_": pd.DataFrame(result.front_records()),
        "columns_": pd.DataFrame(result.named(result.columns)),
        "pairs_": pd.DataFrame(result.named(result.pairs)),
        "_support": widened(result.best.members[0]),
    }
