"""What the metrics mean, in the sentences that the terminal and the page share."""

import math
from dataclasses import dataclass

import numpy as np

from fcs_hpc.laws.noise import MOST_NEIGHBOURS, NoiseTests
from fcs_hpc.laws.rows import Rows
from fcs_hpc.model import FittedModel
from fcs_hpc.search.kinds import TERMS
from fcs_hpc.store.metrics import LEVEL, Comparison, Interval, Outcome
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.wording import counted, quoted

WILD_R2, SMALL_P, FEW = -1, 0.05, 12
SUGGESTIONS = {
    "gamma": "The target is positive, and least squares does not suit it.",
    "poisson": "The target is never negative, and least squares does not suit it.",
}


@dataclass(frozen=True)
class Verdict:
    headline: str
    detail: str
    bad: bool


def verdicts(result: RunResult) -> list[Verdict]:
    """Say how the formulas did on rows that the search did not see."""
    metrics, score = result.metrics, result.rounds[-1].test_score
    found = _on_hazards(result.model) if result.model else []
    if score is None and result.assessment is None and not result.law:  # a law has its verdict
        detail = "No rows were held out, so every score here comes from rows that the search saw."
        found.append(Verdict("The formulas are untested.", detail, True))
    elif metrics is not None and metrics.test is not None:
        found += [against(result, metrics.loss, rival) for rival in rivals(result)]
    if tested := result.tested:
        detail = (
            f"The test scores are those of the same search on {tested.train_rows:,} rows, without "
            f"the {tested.test_rows:,} that tested it."
        )
        found.append(
            Verdict(f"This model was found on all {len(result.target):,} rows.", detail, False)
        )
    for column, unseen in metrics.unseen_scores.items() if metrics else ():
        title = f"For a new {quoted(column)}, the test {result.metric} is {number_text(unseen)}."
        detail = "That is the score on the test rows if none of its categories had been seen."
        found.append(Verdict(title, detail, False))
    name, explained = _explained(result)
    if explained <= 0:
        detail = f"{name} of 0 or less is no better than one constant for every test row."
        found.append(Verdict(f"{_subject(result)} do not predict the target.", detail, True))
    if metrics and not result.law and (learner := metrics.suggested_learner) in SUGGESTIONS:
        detail = (
            f"{SUGGESTIONS[learner]} With {learner}, no prediction is negative, and errors may "
            "grow with the prediction."
        )
        found.append(Verdict(f"Try --learner {learner}.", detail, False))
    if _leaves_pattern(result):
        detail = "Rows that lie close together are off in the same way, as for a wave or a peak."
        found.append(Verdict("The residuals have a pattern: try --preset law.", detail, False))
    return found


def _leaves_pattern(result: RunResult) -> bool:
    """Whether an equation of terms misses a smooth shape in a table of a few measured columns."""
    items = enumerate(result.features.encoding.inputs)
    numeric = [j for j, item in items if item.kind == "number"]
    is_plain = result.task == "regression" and result.settings.search == TERMS
    is_plain = is_plain and not result.settings.features  # or the pattern is of the user's making
    if not (is_plain and result.model and 0 < len(numeric) <= FEW):
        return False
    kept = np.flatnonzero(np.isin(result.input_rows, result.train_rows))
    kept = kept[:: -(-len(kept) // MOST_NEIGHBOURS)]
    some = result.input_rows[kept]
    target, values = result.target[some], result.model.predict(result.outputs[some])
    rows = Rows(result.inputs[kept][:, numeric].T, target, np.ones(len(some)))
    left = NoiseTests(rows).remainder(values, target - values, [], relative=False)
    return left.is_smooth and not left.is_noise


def _on_hazards(model: FittedModel) -> list[Verdict]:
    """Give a Cox model's baseline at a few round times, and say whether its premise holds."""
    if not (model.hazard and model.estimates):
        return []
    times = {float(f"{time:.1g}") for time in np.quantile(model.hazard.times, [0.2, 0.5, 0.8])}
    times = {min(time, model.hazard.times[-1]) for time in times}
    shares = (f"{np.exp(-model.hazard.at(time)):.3f} at {time:,.10g}" for time in sorted(times))
    detail = "That is where the exponent is 0, its mean. apply --at TIME gives each row's risk."
    baseline = Verdict(f"The baseline survival is {', '.join(shares)}.", detail, False)
    *each, whole = model.estimates.proportionality
    detail = f"A test of ratios that change with time gives p = {number_text(whole, '.2g')}."
    if not whole < SMALL_P:
        return [baseline, Verdict("The hazards look proportional.", detail, False)]
    names = [name for name, p in zip(model.features.output_names, each, strict=True) if p < SMALL_P]
    detail += f" It doubts {', '.join(names)}." * bool(names)
    detail += " Read a ratio as a mean over the follow-up, and a risk by one time with care."
    return [baseline, Verdict("The hazards do not look proportional.", detail, True)]


def rivals(result: RunResult) -> list[Comparison]:
    """An equation of terms has one, since its own learner on all columns is all but the same."""
    metrics = result.metrics
    both = [*filter(None, (metrics.linear, metrics.all_columns))] if metrics else []
    return both if result.settings.features else both[:1]


def _explained(result: RunResult) -> tuple[str, float]:
    """Return the share of the searched loss that is explained on the test rows, and its name."""
    tested, score = result.metrics and result.metrics.test, result.rounds[-1].test_score
    if tested and "d2" in tested:
        return "A D2", tested["d2"]
    if score is not None and result.metric == "D2":
        return "A D2", score
    return "An R2", score if score is not None and result.metric == "R2" else math.nan


def assessed_verdicts(result: RunResult) -> list[Verdict]:
    """The same by the searches on resamples, if there were any."""
    if (found := result.assessment) is None:
        return []
    detail = (
        f"That is on rows that no search saw, over {counted(len(found.scores), 'resample')} "
        f"({LEVEL:.0%} interval: {interval_text(found.interval)})."
    )
    wild = sum(score < WILD_R2 for score in found.scores) if found.metric == "R2" else 0
    if wild:
        detail += f" In {wild:,} of them it is below {WILD_R2}: such formulas can go far wrong."
    if result.settings.fix or result.settings.start:
        detail += " It is too high if the formulas that you gave were found on these rows."
    useless = found.metric == "R2" and found.score <= 0 and result.cv_loss.is_usual
    said = [Verdict(f"The assessed {found.metric} is {number_text(found.score)}.", detail, useless)]
    # A file whose CV errors are in the usual loss had its forest judged by that loss too.
    losses = [result.loss.name, result.cv_loss.name]
    if result.settings.chooses_link:  # each resample has its own, so one loss has to judge all
        losses = [result.settings.as_asked.loss(result.task).name] * 2
    for rival, by in zip((found.linear, found.forest), losses, strict=True):
        if rival is not None:
            detail = (
                f"That is by {by}, over the resamples. The rival's {found.metric} is "
                f"{number_text(rival.score)}, and ours less that is "
                f"{number_text(rival.difference, '+.3f')} "
                f"({interval_text(rival.difference_interval, '+.3f')})."
            )
            title = headline(result, rival.verdict, rival.model)
            said.append(Verdict(title, detail, rival.verdict == "worse"))
    if found.p_value is not None:
        as_good = round(found.p_value * (found.permutations + 1)) - 1
        detail = (
            f"{as_good:,} of {found.permutations:,} searches on a shuffled target reached a CV "
            "error as low as this run's."
        )
        if not as_good:
            detail += " So many cannot give a lower p-value."
        doubtful = as_good > 0 and found.p_value > SMALL_P
        said.append(Verdict(f"The p-value is {found.p_value:.3g}.", detail, doubtful))
    return said


def headline(result: RunResult, outcome: Outcome, rival: str) -> str:
    rival += " on all columns" if result.columns > 1 else " on the only column"
    if outcome == "no clear difference":
        return f"There is no clear difference from {rival}."
    return f"{_subject(result)} do {outcome} than {rival}."


def interval_text(interval: Interval, form: str = ".3f") -> str:
    low, high = (number_text(end, form) for end in interval)
    return "unknown" if all(map(math.isnan, interval)) else f"{low} to {high}"


def number_text(value: float, form: str = ".3f") -> str:
    if not math.isfinite(value):
        return "-"
    return format(value, form if abs(value) < 1e4 else ".3g")


def _subject(result: RunResult) -> str:
    """After a refit, the test rows have not judged the printed formulas."""
    whose = "The first search's" if result.tested else "The"
    return f"{whose} columns and formulas" if result.features.keep_original else f"{whose} formulas"


def against(result: RunResult, loss: str, rival: Comparison) -> Verdict:
    theirs = rival.test.get("loss", math.nan)
    detail = (
        f"On {counted(rival.test_rows, 'test row')}, {loss} is "
        f"{number_text(theirs + rival.loss_difference, '.4g')} against "
        f"{number_text(theirs, '.4g')} ({LEVEL:.0%} interval of the difference: "
        f"{interval_text(rival.loss_difference_interval, '+.3g')})."
    )
    if rival.fitted_rows < (result.tested.train_rows if result.tested else len(result.train_rows)):
        detail += f" It was fitted on {rival.fitted_rows:,} of the training rows."
    return Verdict(headline(result, rival.verdict, rival.model), detail, rival.verdict == "worse")
