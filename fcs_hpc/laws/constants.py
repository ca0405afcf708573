"""Gives the fitted numbers of a law their standard errors, and the digits that these support."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fcs_hpc.formula import Formula
from fcs_hpc.formula.parse import Template
from fcs_hpc.formula.values import by_kernel, evaluate
from fcs_hpc.laws.rows import SHORT, Rows
from fcs_hpc.terms.curves import Curve, Curves, linear_constants
from fcs_hpc.terms.finishing import ROUNDING_SHARE
from fcs_hpc.types import Constant, Floats, Integers

NO_ACCIDENT, USUAL_MISS = 100.0, 3.0
"""A number whose last digit is worth so many standard errors may lie so many from the fit.

A short table is likely measured, and needs ten times as many.
"""
UNSEEN = 5e-8
"""A rise by this share leaves the first six digits of a sum of squares as they are."""
MOST_DIGITS = 17


class Estimate(NamedTuple):
    """A template's constants. Each array is (constants, groups)."""

    template: Template
    values: Floats
    errors: Floats
    """NaN where the rows do not determine a constant."""
    rounded: Floats
    per: tuple[int, ...] = ()
    """The constants that differ by group."""

    @property
    def formula(self) -> Formula:
        """With the first group's rounded values."""
        return self.template.filled(self.rounded[:, 0].tolist())


def fit_constants(rows: Rows, template: Template, relative: bool = False) -> Estimate:
    """Start from the template's own values. With `relative`, the noise grows with the target."""
    values = template.values[:, None]
    fitted = evaluate([template.formula], rows.inputs.T)[:, 0] if relative else None
    curves, linked = on_scale_of_noise(rows, template, fitted)
    if not template.free or not (curve := curves.refit(linked, values)):
        return Estimate(template, values, values * np.nan, values)
    return estimate(curves, curve)._replace(template=template)


def on_scale_of_noise(
    rows: Rows, template: Template, fitted: Floats | None, groups: Integers | None = None
) -> tuple[Curves, Template]:
    """Relative noise is even in the logarithm. Where there is none, weights stand in for it.

    It takes the `fitted` values if the noise is relative.
    """
    target, weights = rows.target, rows.weights**2
    if fitted is not None:
        if (sign := np.sign(target[0])) and min((sign * target).min(), (sign * fitted).min()) > 0:
            template = template.within("ln", *["neg"] * int(sign < 0))
            target = by_kernel("ln", sign * target)
        else:
            weights = weights / (fitted**2 + rows.softness**2)
    return Curves(rows.inputs, target, weights, groups), template


def estimate(curves: Curves, curve: Curve, keeps_squares: bool = False) -> Estimate:
    """With `keeps_squares`, rounding leaves the least sum of squares as it is.

    The constants are rounded in turn, and the others are fitted again after each.
    """
    rounded, left, fit = curve.values.copy(), [*range(len(curve.values))], curve
    freedom = max(curves.covariance(curve)[1], 1)
    evident = NO_ACCIDENT * (10 if len(curves.target) <= SHORT else 1)
    reach = (UNSEEN * freedom) ** 0.5 if keeps_squares else ROUNDING_SHARE
    for k in sorted({*left} - {*curve.per}, key=linear_constants(curve.template).__getitem__):
        at = left.index(k)
        value, error, others = fit.values[at, 0], curves.errors(fit)[at, 0], fit.without(at)
        new = None
        for digits in range(1, MOST_DIGITS + 1):
            short, power = float(text := f"{value:.{digits - 1}e}"), int(text.partition("e")[2])
            is_round = not keeps_squares and float(f"1e{power - digits + 1}") > evident * error
            allowed = USUAL_MISS if is_round else reach
            if abs(short - value) > max(allowed * error, 1e-12 * abs(value)):
                continue
            new = curves.refit(fit.template.fixed(at, short), *others)
            if new and curves.is_as_good(new, fit, allowed**2 / freedom):
                break
        if new is None:
            return Estimate(curve.template, curve.values, curves.errors(curve), curve.values)
        rounded[left.pop(at)], fit = short, new
    # A group's own values are rounded together, so each counts as if the others were known.
    with np.errstate(all="ignore"):
        steps = reach * np.sqrt(fit.squares / freedom / np.diag(fit.information))
    for at, own in zip(fit.per, steps.reshape(-1, rounded.shape[1]), strict=True):
        rounded[left[at]] = [*map(to_error, fit.values[at].tolist(), own.tolist())]
    # Where other values fit as well, those in the formula are the ones to report.
    values = np.where(np.isnan(errors := curves.errors(curve)), rounded, curve.values)
    return Estimate(curve.template, values, errors, rounded, curve.per)


def named_constants(
    found: Estimate, names: Sequence[str], groups: Sequence[str] = ()
) -> list[Constant]:
    """One that differs by group is there for each, as in Vmax[treated]."""
    return [
        Constant(label, float(found.values[k, g]), float(found.errors[k, g]))
        for k, name in enumerate(names)
        for g, label in enumerate(
            [f"{name}[{one}]" for one in groups] if k in found.per else [name]
        )
    ]


def to_error(value: float, error: float) -> float:
    """Round a value at the first digit of an error, and to at most 12 digits."""
    if 0 < error < np.inf:
        value = round(value, -int(f"{error:e}".partition("e")[2]))
    return float(f"{value:.12g}") + 0.0
