"""A linear model's ratios of hazards, odds or rates, and any baseline that they refer to."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.losses.cox import Hazard
from fcs_hpc.model.parameters import Estimates, Linear
from fcs_hpc.types import Floats
from fcs_hpc.wording import flag

NORMAL_QUANTILE = 1.959964
"""By custom, a ratio has a 95% interval."""
RATIOS = {"hazard": "hazard", "log": "rate"}
RATIOS |= dict.fromkeys(("cumulative", "logit", "fraction"), "odds")
TABLES = ("hazard_ratios", "odds_ratios", "rate_ratios", "baseline_survival")
"""The parts of a summary that are lists of records."""


def ratios(linear: Linear, estimates: Estimates | None) -> Floats:
    """Return for each output the ratio that one unit of it makes, and the ends of its interval."""
    slopes = linear.slopes[0]
    errors = [one.standard_error for one in estimates.constants] if estimates else [0, np.nan]
    reaches = NORMAL_QUANTILE * np.array(errors[1 : 1 + len(slopes)])
    with np.errstate(over="ignore"):
        return np.exp(np.column_stack([slopes, slopes - reaches, slopes + reaches]))


def ratio_summary(
    linear: Linear, estimates: Estimates | None, terms: Sequence[str], kind: str
) -> dict[str, Any]:
    table = [
        {"term": term, "ratio": ratio, "lower": lower, "upper": upper}
        for term, (ratio, lower, upper) in zip(
            terms, ratios(linear, estimates).tolist(), strict=True
        )
    ]
    if (baseline := linear.baseline) is None:
        return {f"{kind}_ratios": table}
    if not isinstance(baseline, Hazard):
        return {"odds_ratios": table, "thresholds": baseline.thresholds.tolist()}
    *each, whole = estimates.proportionality if estimates else [np.nan] * (1 + len(terms))
    survival = zip(baseline.times.tolist(), np.exp(-baseline.hazards).tolist(), strict=True)
    return {
        "hazard_ratios": [row | {"proportional_p": p} for row, p in zip(table, each, strict=True)],
        "proportional_p": whole,
        "baseline_survival": [{"time": time, "survival": share} for time, share in survival],
    }


def numeric_times(given: Any, name: str) -> Floats:
    times = np.ravel(given)
    if times.dtype.kind not in "iuf" or not (times >= 0).all():
        raise InputError(f"{name} takes numbers of at least 0, in the unit of the model's times.")
    return times.astype(np.float64)


def checked_times(given: Any, hazard: Hazard | None) -> tuple[float, ...]:
    """Return the times of `--at`, each once."""
    if hazard is None:
        raise InputError(
            f"{flag('at')} is for a model of survival, and this is none. Leave it out."
        )
    times = numeric_times(given, flag("at"))
    if (times > hazard.times[-1]).any():
        raise InputError(
            f"No training row was followed beyond {hazard.times[-1]:.10g}, so the risk by "
            f"{times.max():.10g} is unknown. Give an earlier time, in the unit of the table."
        )
    return tuple(dict.fromkeys(times.tolist()))


def usual_time(times: Floats) -> float:
    """Return a round time within the follow-up: the median, cut to two digits."""
    median = float(np.median(times))
    unit = 10.0 ** (math.floor(math.log10(median or 1)) - 1)
    return min(median, float(f"{median // unit * unit:.2g}"))


def risk_names(times: Iterable[float]) -> list[str]:
    return [f"risk_by_{str(time).removesuffix('.0')}" for time in times]
