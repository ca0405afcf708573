"""Fits one form to groups of rows. F tests decide what they share, and whether the form fits."""

from dataclasses import replace

import numpy as np

from fcs_hpc.formula.parse import Template
from fcs_hpc.terms.curves import Curve, Curves
from fcs_hpc.types import Floats

SIGNIFICANT = 0.001
"""A constant differs by group if chance would give such differences less often than this."""
FEW_ROWS, SUSPICIOUS = 100, 0.01
"""In fewer rows, a pattern of the residuals counts if chance gives it less often than this."""
CLOSELY = 1e-7, 60
"""When a fit ends that is only compared with others: see `ROUGH`."""
CLOSE = 0.01
"""The share of its squares that a group's fit may lose, to stay near the fit of all rows."""


def by_group(curves: Curves, template: Template, starts: int) -> Curve | None:
    """Fit every constant to each group. `starts` is for all rows, and each group gets a share."""
    assert curves.groups is not None
    given, found = [template.values], list[Floats]()
    if not (pooled := curves.subset(np.arange(len(curves.target))).fit(template, starts, given)):
        return None
    for group in range(curves.group_count):
        own = curves.subset(np.flatnonzero(curves.groups == group))
        # Where two constants can swap roles, all groups should give them the same ones.
        near = own.refit(template, pooled.values, until=CLOSELY)
        best = own.fit(
            template, max(starts // 8, 2), [*given, pooled.values[:, 0], *found[-8:]], CLOSELY
        )
        best = own.plainest(near) if near and best and own.is_as_good(near, best, CLOSE) else best
        found.append((best or pooled).values[:, 0])
    per = tuple(range(len(template.free)))
    return curves.refit(template, np.transpose(found), per, CLOSELY) or pooled


def with_shared(curves: Curves, curve: Curve) -> Curve:
    """Share one constant after another, while an F test does not object."""
    pooled = curves.refit(curve.template, np.median(curve.values, axis=1))
    while curve.per:
        trials = []
        for k in curve.per:
            start, per = curve.values.copy(), tuple(j for j in curve.per if j != k)
            start[k] = np.median(start[k])
            starts = [start, pooled.values] if pooled else [start]
            fits = [one for at in starts if (one := curves.refit(curve.template, at, per, CLOSELY))]
            trials += sorted(fits, key=lambda one: one.squares)[:1]
        best = min(trials, key=lambda one: one.squares, default=None)
        if best is None or chance(curves, best, curve) < SIGNIFICANT:
            break
        curve = best
    return curves.refit(curve.template, curve.values, curve.per) or curve


def lacks_fit(curves: Curves, curve: Curve) -> bool:
    """Whether a polynomial in some column's ranks adds to the fit of a few rows.

    The tests of noise.py see little there.
    """
    count, columns = len(curves.target), curve.template.formula.columns
    degree = 2 if count < FEW_ROWS // 5 else 4
    for j in columns if count < FEW_ROWS else ():
        ranks = np.unique(curves.inputs[j], return_inverse=True)[1]
        powers = np.vander(2 * ranks / (ranks.max() or 1) - 1, degree + 1).T
        formula, free = curve.template
        for k in range(len(powers)):
            formula, free = Template(formula, free).within(
                "add", "mul", 0.0, len(curves.inputs) + k
            )
            free = (*free, (2,))
        wider = replace(curves, inputs=np.vstack([curves.inputs, powers]))
        start = np.pad(curve.values, [(0, len(powers)), (0, 0)])
        fit = wider.refit(Template(formula, free), start, curve.per)
        if fit and chance(curves, curve, fit) < SUSPICIOUS / len(columns):
            return True
    return False


def chance(curves: Curves, small: Curve, large: Curve) -> float:
    """Return the p value of the F test of a fit against one with more constants."""
    from scipy.special import fdtrc

    freedom = curves.covariance(large)[1]
    more = max(curves.covariance(small)[1] - freedom, 1)
    if freedom < 1 or curves.is_as_good(small, large):
        return 1.0
    ratio = (small.squares - large.squares) / more / (large.squares + curves.floor) * freedom
    return float(f"{fdtrc(more, freedom, ratio):.6g}")  # libm's last bit varies
