"""The standard errors of all of a linear model's numbers, from their joint information.

They take the form of the model as given, and its rows as independent.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fcs_hpc.formula.text import input_text
from fcs_hpc.losses import LinearLoss
from fcs_hpc.losses.base import BaselineLoss, NumberLoss
from fcs_hpc.model.equation import label_text
from fcs_hpc.model.fitted import FittedModel
from fcs_hpc.model.numbers import Column, Inner, Levels, inner_numbers, level_tables
from fcs_hpc.model.parameters import Estimates, Linear
from fcs_hpc.reading.frames import unique_names
from fcs_hpc.table.response import Response
from fcs_hpc.types import Constant, Floats

SINGULAR, LOADED = 1e-13, 1e-4
"""A direction with this share of the information has none, nor has a number with a part in it."""
CELLS_AT_ONCE = 500_000
MOST_NUMBERS = 3000
PROFILE = np.geomspace(1e-6, 1, 70)
"""The moves of a step's number at which its likelihood is taken, as shares of its scale."""
LEAST_ERROR = 1e-10
"""A share of the target's spread. An exact fit is printed as if its predictions had this error."""
IGNORED = 1e-6
"""A regression's row with less than this share of its own weight was a gross error."""


def estimated(
    model: FittedModel,
    loss: LinearLoss,
    outputs: Floats,
    response: Response,
    column: Column,
    fix: Sequence[str],
    is_counted: bool,
) -> Estimates | None:
    """Take the training rows. `is_counted` says that their variance is Poisson's or binomial."""
    features, linear = model.features, model.parameters
    if model.is_law or not isinstance(linear, Linear):
        return None
    with np.errstate(all="ignore"):
        inner, tables = [*inner_numbers(features, fix, column)], [*level_tables(features, column)]
        fit = _Fit(model, linear, loss, outputs, response)
        shares, alone = fit.shares(), fit.errors_alone()
        smooth = [one for one in inner if not one.is_step]
        information = (_BesideBaseline if linear.baseline else _Information)(fit, smooth, tables)
        errors, rank = information.errors()
        freedom = fit.rows - rank - (len(inner) - len(smooth))
        dispersion = fit.dispersion(freedom, is_counted)
        errors, alone = errors * np.sqrt(dispersion), alone * np.sqrt(dispersion)
        own, later = np.split(errors, [alone.size])
        least = LEAST_ERROR / np.append(1, linear.reaches) * np.ones(alone.shape)
        # Rounding each number by its own error alone would spoil the sum of related terms.
        steps = np.fmax(np.fmin(own.reshape(alone.shape) / 3, alone / 2), least) * fit.unit
        terms = ["intercept", *map(input_text, features.kept), *features.texts]
        labels = [f", class {label_text(c)}" for c in model.classes] if fit.is_multi else [""]
        values = np.column_stack([np.ravel(linear.intercept), linear.slopes]).ravel()
        names = (term + label for label in labels for term in terms)
        rows = [*zip(names, values, own * fit.unit, strict=True)]
        found = iter(later)
        for one in inner:
            error = fit.profile_error(one, dispersion) if one.is_step else next(found)
            rows.append((one.name, one.value, error))
        for table in tables:
            by_slot = [next(found) for _ in range(table.slots.max() + 1)]
            # The scale of a table that is a term of its own is in that term's coefficient.
            k, *others = table.derivatives
            is_term = not (others or fit.is_multi) and float(np.ptp(table.derivatives[k])) < LOADED
            is_term &= features.formulas[k - len(features.kept)].size == 1
            share = own[1 + k] / fit.slopes[0, k] if is_term else 0.0
            rows += [(name, v, np.hypot(by_slot[at], share * v)) for name, v, at in table.entries]
        if link := model.thresholds:
            grades, cuts = (
                [model.classes[k] for k in link.grades],
                link.thresholds - linear.intercept,
            )
            cut_names = map("threshold {}|{}".format, grades, grades[1:])
            rows += zip(cut_names, cuts, found, strict=True)
        checks = information.proportionality()
    constants = [
        Constant(name, float(value), float(error) if np.isfinite(error) else np.nan)
        for name, (_, value, error) in zip(unique_names(r[0] for r in rows), rows, strict=True)
    ]
    return Estimates(constants, np.nan_to_num(steps).tolist(), shares.tolist(), checks)


class _Fit:
    """A model's rows with the derivatives of its loss, in a unit that brings the target near 1."""

    def __init__(
        self, model: FittedModel, linear: Linear, loss: LinearLoss, outputs: Floats, given: Response
    ) -> None:
        weights = given.unit_weights
        if not model.classes:
            shares = weights / (1 if given.weights is None else given.weights)
            weights = weights * (shares > IGNORED * shares.max())
        self.rows = int(np.count_nonzero(weights))
        self.weights = weights * (self.rows / weights.sum())
        self.is_multi, self.has_classes = len(model.classes) > 2, bool(model.classes)
        self.outputs, self.origins, self.unit = outputs, linear.origins, 1.0
        self.loss, self.given = loss, given
        if linear.baseline:  # it is a likelihood with one score, as that of two classes is
            self.raw, self.is_multi, self.has_classes = model.scores(outputs)[:, 0], False, True
            _, self.gradient, self.curvature = np.array(loss.pointwise(given, self.raw))[:, :, None]
        elif model.classes:
            chances = model.predict_proba(outputs)[:, -len(linear.levels) :]
            observed = given.labelled[:, None] == np.array(model.classes[-len(linear.levels) :])
            self.gradient = chances - observed
            self.curvature = chances if self.is_multi else chances * (1 - chances)
        else:
            assert isinstance(loss, NumberLoss)
            _, self._origin, self.unit = loss.link.standardized(given.target[weights > 0])
            link, raw = loss.link, (model.scores(outputs)[:, 0] - self._origin) / self.unit
            target = link.inverse((link.link(given.target) - self._origin) / self.unit)
            scaled = replace(given, target=np.where(weights > 0, target, link.inverse(raw)))
            gradient, curvature = (
                loss.pointwise(scaled, raw).gradient,
                loss.information(scaled, raw),
            )
            self.gradient, self.curvature = gradient[:, None], curvature[:, None]
        self.slopes = linear.slopes / self.unit

    def dispersion(self, freedom: int, is_counted: bool) -> float:
        """Return Pearson's estimate, or the likelihood's own. Rates of counts get the larger."""
        if self.has_classes:
            return 1.0
        assert isinstance(self.loss, NumberLoss)
        if self.loss.slope_variance:
            return float(self.loss.slope_variance / self.curvature.mean())
        squares = float(self.weights @ np.nan_to_num(self.gradient**2 / self.curvature)[:, 0])
        pearson, sizes = squares / freedom if freedom > 0 else np.nan, self.given.sizes
        if not is_counted:
            return pearson
        known = float(np.exp(-self._origin))
        return known if sizes is None else float(np.fmax(known / sizes.mean(), pearson))

    def profile_error(self, number: Inner, dispersion: float) -> float:
        """A step has no slope. Return the spread of its likelihood, with the others as they are."""
        slopes, values = self.slopes[:, number.output], number.moved(0.0)
        first = self.weights * (self.gradient @ slopes)
        second = self.curvature @ slopes**2 - self.is_multi * (self.curvature @ slopes) ** 2
        moves = max(number.scale, abs(number.value)) * np.concatenate([-PROFILE[::-1], PROFILE])
        changes = (number.moved(move) - values for move in moves.tolist())
        rises = np.array([one @ (first + one * self.weights * second / 2) for one in changes])
        masses = np.exp((rises.min() - rises) / max(dispersion, 1e-300)) * np.gradient(moves)
        return float(np.sqrt(masses @ moves**2 / masses.sum()))

    def errors_alone(self) -> Floats:
        """Return the errors of the levels and the slopes if all else were known."""
        about, sizes = _about(self.outputs, self.origins)
        masses = self.weights[:, None] * self.curvature * (1 - self.is_multi * self.curvature)
        return np.asarray(1 / sizes / np.sqrt(masses.T @ np.square(about, out=about)))

    def shares(self) -> Floats:
        """Return Johnson's relative weights of the terms in the scores. They add up to 1."""
        centred = self.outputs - self.weights @ self.outputs / self.rows
        centred *= np.sqrt(self.weights)[:, None]
        scaled, sizes = _scaled(centred)
        values, vectors = np.linalg.eigh(scaled.T @ scaled)
        root = vectors * np.sqrt(values.clip(0)) @ vectors.T
        parts = root**2 @ np.square(root @ (self.slopes * sizes).T).sum(axis=1)
        return np.asarray(np.nan_to_num(parts / parts.sum()))


class _Information:
    """The numbers are each score's level and slopes, then the inner ones, and then the tables'."""

    _more = 0
    """So many further numbers follow from them."""

    def __init__(self, fit: _Fit, inner: Sequence[Inner], tables: Sequence[Levels]) -> None:
        self._fit, self._tables, self._outputs = fit, tables, [one.output for one in inner]
        self._means = fit.outputs.mean(axis=0)
        self._inner = np.column_stack([fit.outputs[:, :0], *(one.derivative for one in inner)])
        self._design, self._sizes = _about(fit.outputs, self._means)
        self._shape = len(fit.slopes), self._design.shape[1]
        self._first = self._shape[0] * self._shape[1]
        self._count = self._first + len(inner) + sum(int(one.slots.max()) + 1 for one in tables)

    def errors(self) -> tuple[Floats, int]:
        """Return the errors at a dispersion of 1, and how many numbers the rows determine."""
        fit, first, (scores, width) = self._fit, self._first, self._shape
        if self._count > MOST_NUMBERS:
            return np.full(self._count + self._more, np.nan), self._count
        bread = meat = self._matrix(fit.weights)
        if fit.has_classes and np.ptp(fit.weights):  # a class is no more exact for its weight
            meat = self._matrix(fit.weights**2)
        units = np.sqrt(np.diag(bread)).copy()
        units[:first] = np.tile(units[:first].reshape(scores, width).max(axis=0), scores)
        units[~(units > 0)] = 1
        bread, meat = (np.nan_to_num(one / units / units[:, None]) for one in (bread, meat))
        # What the predictions leave open is settled as the fit does: the classes' numbers add up
        # to 0, and a table keeps its mean and its scale.
        if fit.is_multi:
            bread[:first, :first] += np.tile(np.eye(width), (scores, scores))
        values, vectors = np.linalg.eigh(bread)
        open_ = vectors[:, values < SINGULAR * values[-1]]
        rank = self._count - open_.shape[1]
        open_[: first + len(self._outputs)] = 0
        values, vectors = np.linalg.eigh(bread + open_ @ open_.T)
        known = values > SINGULAR * values[-1]
        inverse = vectors[:, known] / values[known] @ vectors[:, known].T
        plain = np.diag(1 / self._sizes)
        plain[0, 1:] = -self._means / self._sizes[1:]
        back = np.diag(1 / units)
        back[:first] = np.kron(np.eye(scores), plain) @ back[:first]
        back, lengths = _scaled(self._reported(back, units).T)
        spread = back.T @ inverse
        errors = lengths * np.sqrt(((spread @ meat) * spread).sum(axis=1).clip(0))
        errors[np.linalg.norm(back.T @ vectors[:, ~known], axis=1) > LOADED] = np.nan
        return errors, rank

    def proportionality(self) -> list[float]:
        return []

    def _reported(self, back: Floats, units: Floats) -> Floats:
        """Return how each number that gets an error changes with the scaled ones."""
        return back

    def _jacobian(self, rows: slice, slopes: Floats) -> Floats:
        parts = [self._design[rows], self._inner[rows] * slopes[self._outputs]]
        for table in self._tables:
            change = sum(slopes[k] * one[rows] for k, one in table.derivatives.items())
            is_own = table.slots[rows] == np.arange(table.slots.max() + 1)[:, None]
            parts.append((is_own * change).T)
        return np.hstack(parts)

    def _matrix(self, weights: Floats) -> Floats:
        fit, width, total = self._fit, self._shape[1], np.zeros((self._count, self._count))
        step = max(1, CELLS_AT_ONCE // self._count)
        for rows in (slice(start, start + step) for start in range(0, len(weights), step)):
            mean = np.zeros((len(weights[rows]), self._count if fit.is_multi else 0))
            for c, slopes in enumerate(fit.slopes):
                jacobian, curvature = self._jacobian(rows, slopes), fit.curvature[rows, c, None]
                at = np.r_[c * width : (c + 1) * width, self._first : self._count]
                total[np.ix_(at, at)] += jacobian.T @ (weights[rows, None] * curvature * jacobian)
                if fit.is_multi:
                    mean[:, at] += curvature * jacobian
            if fit.is_multi:
                total -= mean.T @ (weights[rows, None] * mean)
        return total


class _BesideBaseline(_Information):
    """The information that is left once a baseline is fitted. Its thresholds' errors come last."""

    def __init__(self, fit: _Fit, inner: Sequence[Inner], tables: Sequence[Levels]) -> None:
        super().__init__(fit, inner, tables)
        assert isinstance(fit.loss, BaselineLoss)
        self._loss, self._whole = fit.loss, self._jacobian(slice(None), fit.slopes[0])
        self._slopes, self._variances = self._loss.baseline_slopes(fit.given, fit.raw, self._whole)
        self._more = len(self._variances)

    def errors(self) -> tuple[Floats, int]:
        errors, rank = super().errors()
        own = np.sqrt(self._variances * np.mean(self._fit.weights**2))
        errors[0], errors[self._count :] = np.nan, np.hypot(errors[self._count :], own)
        return errors, rank

    def proportionality(self) -> list[float]:
        return self._loss.proportionality(self._fit.given, self._fit.raw, self._design[:, 1:])

    def _reported(self, back: Floats, units: Floats) -> Floats:
        return np.vstack([back, self._slopes / units - back[0]])

    def _matrix(self, weights: Floats) -> Floats:
        """The level, which the loss ignores, is taken as known where it is known best."""
        fit, whole = self._fit, self._whole
        total = self._loss.total(replace(fit.given, class_weighted=weights), fit.raw)
        level = (weights * fit.curvature[:, 0]) @ whole
        own = np.array([total.hessian_times(column) @ whole for column in whole.T])
        return np.asarray(own * weights.mean() + np.outer(level, level) / level[0] * whole[0, 0])


def _about(outputs: Floats, origins: Floats) -> tuple[Floats, Floats]:
    """Return a column of ones beside the outputs less their origins, as `_scaled` does."""
    design = np.ones((len(outputs), 1 + outputs.shape[1]))
    np.subtract(outputs, origins, out=design[:, 1:])
    return _scaled(design)


def _scaled(columns: Floats) -> tuple[Floats, Floats]:
    """Scale columns in place to length 1 or 0, and return their divisors too. Nothing overflows."""
    largest = np.maximum(columns.max(axis=0), -columns.min(axis=0))
    largest[largest == 0] = 1
    columns /= largest
    lengths = np.sqrt(np.einsum("ij,ij->j", columns, columns)).clip(1)
    columns /= lengths
    return np.nan_to_num(columns, copy=False), largest * lengths
