"""A study's runs under the names that its report uses, and which of them can be compared.

A `model` is a learner with its settings. An `arm` is a search with its height and its `budget`,
which stands for any other settings in which the study's searches differ.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fcs_hpc.search.kinds import TERMS
from fcs_hpc.store.records import FIXED_LINK
from fcs_hpc.store.study import Study
from fcs_hpc.wording import counted

BASELINE, PCA = "all columns", "pca"
SEARCH_ORDER = ("gomea-rt", "gomea-lt", "sgp-bounded", "random", "sgp", PCA, BASELINE)
WITHOUT_HEIGHT = ("sgp", TERMS, PCA)
TESTED_K = 2
SCORES = {"train_score": "training", "test_score": "test"}
PAIR = ["model", "dataset", "seed"]
"""Runs that agree in these share their split."""


def in_order(searches: pd.Series | pd.Index) -> list[str]:
    present = list(dict.fromkeys(searches))
    known = [name for name in SEARCH_ORDER if name in present]
    return [name for name in present if name not in known] + known


def joined(*parts: str) -> str:
    return ", ".join(filter(None, parts))


def height_text(height: int) -> str:
    return f"h = {height}" if height else ""


@dataclass(frozen=True)
class View:
    """Searches side by side, with the baseline, on the splits that all of them have finished."""

    task: str
    height: int
    budget: str
    model: str
    rows: pd.DataFrame
    left_out: tuple[str, ...]

    @property
    def name(self) -> str:
        return joined(self.model, height_text(self.height), self.budget)

    @property
    def splits(self) -> int:
        """Over all datasets."""
        return len(self.rows.drop_duplicates(PAIR))

    @property
    def metric(self) -> str:
        return str(self.rows.metric.iloc[0])

    def means(self, column: str) -> pd.DataFrame:
        """The mean over datasets of the median over runs, by k; the baseline's k is 0.

        A run that chose to stop at fewer features keeps its last score.
        """
        rows = self.rows
        if column in SCORES and rows.chooses.any():
            last = rows[rows.chooses].drop_duplicates("cell", keep="last")
            later = last.loc[last.index.repeat(rows.k[rows.chooses].max() - last.k)]
            rows = pd.concat([rows, later.assign(k=later.k + 1 + later.groupby("cell").cumcount())])
        medians = rows.groupby(["k", "search", "dataset"])[column].median().unstack()
        return medians.mean(axis=1, skipna=False).unstack()[in_order(self.rows.search)]


class Runs:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.cells = _named(study.cells)
        """Every construction's cell, finished or not."""
        own = ["k", "formula", "size", *SCORES, "cell"]
        rows = pd.concat([study.results[own], study.baselines.assign(k=0).filter(own)])
        self.rows = rows.join(self.cells, on="cell", how="inner").sort_values(
            ["order", "seed", "k"], ignore_index=True
        )
        """One for each finished cell and k."""

    @cached_property
    def k(self) -> int:
        """The number of features at which arms are compared."""
        return min(TESTED_K, int(self.cells.features.max()))

    @cached_property
    def at_k(self) -> pd.DataFrame:
        """One row for each run: at k, or at its end if it chose how many features it has."""
        rows = self.rows
        is_last = ~rows.cell.duplicated(keep="last")
        return rows[is_last.where(rows.chooses, rows.k.isin([0, self.k]))]

    @property
    def k_text(self) -> str:
        """The features that `at_k` has, in words."""
        chooses = self.cells.chooses[self.cells.search != BASELINE]
        if chooses.all():
            return "all chosen features"
        return counted(self.k, "feature") + f" (or all that {TERMS} chose)" * bool(chooses.any())

    @cached_property
    def views(self) -> list[View]:
        return list(views_of(self.rows))


def views_of(rows: pd.DataFrame) -> Iterator[View]:
    found = rows[rows.search != BASELINE]
    for task, of_task in found.groupby("task"):
        for height in sorted(set(of_task.height) - {0}) or [0]:
            shown = of_task[of_task.height.isin([0, height])]
            for (model, budget), own in shown.groupby(["model", "budget"], sort=False):
                baseline = rows[(rows.search == BASELINE) & (rows.model == model)]
                both = pd.concat([own, baseline[baseline.dataset.isin(own.dataset)]])
                kept = comparable(both)
                left_out = tuple(
                    name for name in in_order(both.search) if name not in set(kept.search)
                )
                yield View(str(task), height, budget, model, kept, left_out)


def comparable(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep the splits that every search has, but not a search that costs too many datasets."""
    has = rows.groupby([*PAIR, "search"]).size().unstack().notna()

    def subjects(searches: list[str]) -> int:
        return len(has.index[has[searches].all(axis=1)].droplevel("seed").unique())

    ranked = sorted(in_order(has.columns), key=lambda name: (name == BASELINE, -subjects([name])))
    first = [ranked[:count] for count in range(len(ranked), 0, -1)]
    if BASELINE in ranked:
        first = [choice for some in first[1:] for choice in ([*some, BASELINE], some)] or first
    searches = max(first, key=lambda some: len(some) * subjects(some))
    shared = pd.MultiIndex.from_frame(rows[PAIR]).isin(has.index[has[searches].all(axis=1)])
    return rows[shared & rows.search.isin(searches)]


def _named(cells: pd.DataFrame) -> pd.DataFrame:
    cells = cells[cells.kind.isin(["search", "baseline", PCA])]
    setups = cells.drop_duplicates("setup").set_index("setup")
    is_baseline = setups.kind == "baseline"
    fitting = setups.baseline.mask(is_baseline, setups.key).map(
        setups[is_baseline].set_index("key").variant
    )
    settings = [json.loads(text) for text in setups.settings]
    # The link tells searches apart only in a study in which some choose it.
    idle = [] if any(one.get("chooses_link") for one in settings) else [FIXED_LINK]
    # Only some learners race, so that counts only where one of them also has exact cells.
    races = setups[setups.kind == "search"].groupby("learner").variant
    if not races.agg(lambda texts: texts.str.contains("race=true").nunique() > 1).any():
        idle.append("race=true")
    searching = pd.Series(
        [
            " ".join(word for word in own.split() if word not in [*shared.split(), *idle])
            for own, shared in zip(setups.variant, fitting, strict=True)
        ],
        setups.index,
        dtype=str,
    )
    presets = [f"preset={one['preset']} " for one in settings]
    fitting = _differing(pd.Series(presets, setups.index, dtype=str) + fitting)
    search = setups.search.mask(is_baseline, BASELINE)
    names = pd.DataFrame(
        {
            "dataset": setups.dataset,
            "model": (setups.learner + " " + fitting).str.strip(),
            "search": search,
            "height": setups.height.mask(search.isin([*WITHOUT_HEIGHT, BASELINE]), 0),
            "budget": _differing(searching[setups.kind == "search"]),
        }
    ).fillna({"budget": ""})
    # Whatever else tells two setups apart has to show, or their runs would be pooled.
    for name in ("features", "height", "key"):
        twins = names.duplicated(keep=False)
        names.loc[twins, "budget"] += f" {name}=" + setups[name][twins].astype(str).str[:8]
    names["budget"] = names.budget.str.strip()
    names["chooses"] = np.array([one["features"] is None for one in settings], bool)
    names["arm"] = [
        joined(one.search, height_text(one.height), one.budget) for one in names.itertuples()
    ]
    ranks = pd.DataFrame(
        {
            "task": setups.task,
            "dataset": pd.factorize(names.dataset)[0],
            "model": pd.factorize(names.model)[0],
            "search": names.search.map(in_order(names.search).index),
            "height": names.height,
        }
    )
    names["order"] = pd.Series(range(len(ranks)), ranks.sort_values(list(ranks)).index)
    kept = ["setup", "seed", "status", "error", "cpu_seconds", "task", "metric", "features"]
    return cells[[*kept, "population", "evaluations", "rows", "columns"]].join(names, on="setup")


def _differing(texts: pd.Series) -> pd.Series:
    """Drop the words that every text has."""
    words = [text.split() for text in texts]
    common = set.intersection(*map(set, words)) if words else set()
    kept = [" ".join(word for word in some if word not in common) for some in words]
    return pd.Series(kept, texts.index, dtype=str)
