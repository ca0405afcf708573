"""The sections that test: searches against each other, against all columns, and against PCA."""

from itertools import groupby

import pandas as pd

from fcs_hpc.report.study import statistics
from fcs_hpc.report.study.exhibits import Section, table_of
from fcs_hpc.report.study.runs import (
    BASELINE,
    PAIR,
    PCA,
    Runs,
    View,
    comparable,
    height_text,
    in_order,
    joined,
)
from fcs_hpc.report.study.scores import add_by_dataset
from fcs_hpc.report.study.statistics import LEVEL, OUTCOMES
from fcs_hpc.wording import counted

STUDY_ARMS = ["gomea-rt", "sgp-bounded", BASELINE]
PER_DATASET = (
    f"a two-sided Wilcoxon signed-rank test over the runs, paired by split, at {LEVEL} after "
    "Holm's correction over the datasets of one task, learner and search"
)


def ranking_section(runs: Runs) -> Section:
    section = Section(
        "Searches against each other",
        f"Test scores on {runs.k_text}. A subject is a learner on a dataset, and "
        "its score is the median over runs. A cell holds the p-value of a one-sided Wilcoxon "
        "signed-rank test that its row beats its column, after Holm's correction over the matrix.",
    )

    def group_of(view: View) -> tuple[str, int, str]:
        return view.task, view.height, view.budget

    tested = runs.at_k.dropna(subset="test_score")
    friedman_rows, matrices = [], []
    for (task, height, budget), _ in groupby(sorted(runs.views, key=group_of), group_of):
        name = joined(task, height_text(height), budget)
        rows = tested[(tested.task == task) & tested.height.isin([0, height])]
        rows = rows[(rows.budget == budget) | (rows.search == BASELINE)]
        choices = {"all": rows}
        if set(STUDY_ARMS) < set(rows.search):
            choices = {"": rows[rows.search.isin(STUDY_ARMS)], **choices}
        for label, chosen in choices.items():
            scores = subject_scores(chosen)
            subjects, arms = scores.shape
            if arms < 2 or subjects < statistics.fewest_pairs(arms * (arms - 1)):
                among = ", ".join(in_order(chosen.search)) or "the searches"
                section.omissions.append(
                    f"For {name}, too few datasets have test scores for a test of {among}."
                )
                continue
            if arms > 2:
                friedman_rows.append(
                    [name, ", ".join(scores), subjects, *statistics.friedman(scores)]
                )
            matrices.append((name, label * (len(choices) > 1), scores))
    if friedman_rows:
        header = ["case", "compared", "subjects", "chi-squared", "p"]
        table = table_of(pd.DataFrame(friedman_rows, columns=header), ".3g")
        section.add("friedman", table, "Friedman's test that all do equally well.")
    for name, label, scores in matrices:
        _add_matrix(section, name, label, scores)
    return section


def subject_scores(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each learner and dataset, and a column for each search."""
    if rows.empty:
        return pd.DataFrame()
    rows = comparable(rows)
    medians = rows.groupby(["model", "dataset", "search"]).test_score.median().unstack()
    return medians[in_order(rows.search)]


def _add_matrix(section: Section, name: str, label: str, scores: pd.DataFrame) -> None:
    matrix = statistics.pairwise(scores)
    wins = [
        f"{search} beats {' and '.join(row.index[row < LEVEL])}"
        for search, row in matrix.iterrows()
        if (row < LEVEL).any()
    ]
    found = f"At {LEVEL}, {'; '.join(wins) or 'none beats another'}."
    table = table_of(matrix.rename_axis("better").reset_index(), ".2g")
    title = name[0].upper() + name[1:]
    caption = f"{title}; {counted(len(scores), 'subject')}. {found}"
    section.add(f"wilcoxon {name} {label}", table, caption, f"{title}: every search" * bool(label))


def against(rows: pd.DataFrame, rival: str) -> pd.DataFrame:
    """Test each arm against the search `rival`: a row for each dataset, learner and arm."""
    rows = rows.dropna(subset="test_score")
    theirs = rows[rows.search == rival].drop_duplicates(PAIR).set_index(PAIR).test_score
    own = rows[~rows.search.isin([rival, BASELINE])].join(theirs.rename("rival"), on=PAIR)
    tables = []
    for (task, model, arm), pairs in own.groupby(["task", "model", "arm"], sort=False):
        pairs = pairs.dropna(subset="rival").set_index("dataset")
        medians = pairs.groupby("dataset", sort=False)[["test_score", "rival"]].median()
        tests = statistics.outcomes(pairs.test_score - pairs.rival)
        tables.append(medians.join(tests).reset_index().assign(task=task, model=model, arm=arm))
    names = ["task", "model", "arm", "dataset", "pairs", "test_score", "rival", "p", "outcome"]
    return pd.concat(tables, ignore_index=True)[names] if tables else pd.DataFrame(columns=names)


def _add_outcomes(section: Section, name: str, rows: pd.DataFrame, rival: str, k: int) -> None:
    tests = against(rows, rival)
    tested = tests.dropna(subset="outcome")
    if len(tested):
        counts = tested.groupby(["task", "arm", "model"], sort=False).outcome.agg(
            lambda found: " | ".join(str((found == outcome).sum()) for outcome in OUTCOMES)
        )
        table = table_of(counts.unstack(sort=False).reset_index())
        section.add(
            name, table, f"Datasets on which the search is better | equal | worse than {rival}."
        )
    cases = rows[~rows.search.isin([rival, BASELINE])].order.nunique()
    if untested := cases - len(tested):
        section.omissions.append(
            f"{untested:,} of {counted(cases, 'test')} left out: too few runs share a split with "
            f"{rival} and have test scores."
        )
    at = f" at K = {k}" * (not rows.chooses.any())
    add_by_dataset(section, name, rows, "test_score", lambda metric: f"test {metric}{at}")
    if len(tests):
        tests = tests.rename(columns={"test_score": "median", "rival": rival, "pairs": "runs"})
        section.add(
            f"{name} by dataset", table_of(tests, ".3g"), "Median test scores.", "Each test"
        )


def baseline_section(runs: Runs) -> Section:
    section = Section(
        "Against all columns",
        f"For each dataset, {PER_DATASET}. In the figures the mark is the median over runs, and "
        "the line joins the quartiles.",
    )
    _add_outcomes(section, "outcomes", runs.at_k[runs.at_k.search != PCA], BASELINE, runs.k)
    return section


def pca_section(runs: Runs) -> Section:
    section = Section(
        "Against PCA", f"Formulas against as many principal components: {PER_DATASET}."
    )
    rows = runs.at_k.merge(runs.at_k[runs.at_k.search == PCA][PAIR[:2]].drop_duplicates())
    if rows.empty:
        section.omissions.append("No run of the search pca has finished.")
    else:
        _add_outcomes(section, "pca", rows, PCA, runs.k)
    return section
