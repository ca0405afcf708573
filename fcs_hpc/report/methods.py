"""A paragraph of methods that an author can paste."""

from fcs_hpc.search.kinds import TERMS
from fcs_hpc.store.metrics import LEVEL
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.wording import counted


def methods_text(result: RunResult) -> str:
    rows, columns = counted(len(result.target), "row"), counted(result.columns, "candidate column")
    return (
        f"We used fcs-hpc {result.version} with the seed {result.settings.seed} on {rows} and "
        f"{columns}. {_search(result)} {_score(result)}"
    )


def _search(result: RunResult) -> str:
    settings, learner = result.settings, result.settings.describe()["learner"]
    if settings.equation:
        return f"The equation {settings.equation} was fitted by least squares, from many starts."
    if result.law:
        return "A search over sums of products of powers chose one equation by description length."
    kind = " by time" if result.time is not None else " by group" * (result.groups is not None)
    folds = f"{len(result.folds)}-fold cross-validation{kind}"
    if settings.search == TERMS and not settings.features:
        return (
            "A stepwise search over transformations and products of the columns chose "
            f"{counted(len(result.rounds), 'term')}, of at most {settings.most_features}, for a "
            f"regression model ({learner}). It minimised the approximate leave-one-out "
            f"{result.loss.name} plus a penalty for complexity, and checked the number of terms "
            f"by {folds}. Standard errors do not allow for this selection."
        )
    return (
        f"The search {settings.search} constructed {counted(len(result.rounds), 'feature')} for "
        f"the learner {learner}, whose error was estimated by {folds}."
    )


def _score(result: RunResult) -> str:
    tested = result.tested.test_rows if result.tested else len(result.test_rows)
    said = []
    if tested:
        how = "at random" if result.groups is None else "as whole groups"
        said.append(
            f"The test {result.metric} was measured on {counted(tested, 'row')} that were set "
            f"aside before the search, {how if result.time is None else 'as the latest'}. Its "
            f"{LEVEL:.0%} interval comes from a jackknife over blocks of these rows."
        )
    if result.tested:
        said.append("The reported model is from a second search, on all rows.")
    if result.assessment:
        resamples = counted(len(result.assessment.scores), "resample")
        said.append(
            f"The assessed {result.metric} is from repeating the whole search on {resamples}, each "
            "scored on the rows that it left out."
        )
    return " ".join(said) or "No rows were held out, so all scores are those of the fitted rows."
