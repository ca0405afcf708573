"""A model's equation for a reader, with the digits that its predictions need."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from decimal import Context, Decimal
from typing import Any, NamedTuple

from fcs_hpc.formula import FeatureSet
from fcs_hpc.formula.export.latex import (
    formula_latex,
    input_latex,
    label_latex,
    name_latex,
    number_latex,
    unit_latex,
)
from fcs_hpc.formula.text import input_text, name_text
from fcs_hpc.knowledge.model_units import PURE, ModelUnits
from fcs_hpc.losses.ordinal import Thresholds
from fcs_hpc.model.expanding import LATEX, TEXT, Notation, factor_text, power_of
from fcs_hpc.model.parameters import BAYES_DIGITS, Bayes, Linear

BREAK = "\n    "
PLAIN_FACTOR = 1e6
"""A factor in front that is further from 1 only makes up for an exponential, and joins it."""


class Equation(NamedTuple):
    """The parts of a model that its equation shows."""

    features: FeatureSet
    target_name: str
    classes: tuple[Any, ...]
    parameters: Linear | Bayes
    """They are rounded as they are printed."""
    units: ModelUnits | None
    is_law: bool
    expands: bool
    """Whether the terms are written out, in place of f1, f2, ..."""
    in_front: float | None
    """exp(level), for a power law to begin with."""


def linear_sums(
    linear: Linear, names: Sequence[str], number: Callable[[float], str], times: str = "*"
) -> list[str]:
    """Each score as `a + b*f1 - c*(f2 - origin)`, in any language that writes a sum so."""
    return [" ".join(terms) for terms in _terms(linear, names, number, times)]


def _terms(
    linear: Linear,
    names: Sequence[str],
    number: Callable[[float], str],
    times: str,
    units: Sequence[str] = (),
    drops_ones: bool = False,
) -> Iterator[list[str]]:
    """For each score. All terms but the first start with their sign.

    `units` has what follows the level, and then each slope.
    """
    own, *units = units or [""] * (1 + len(names))
    factors = [
        less(name, origin, number)
        for name, origin in zip(names, linear.origins.tolist(), strict=True)
    ]
    for level, slopes in zip(linear.levels.tolist(), linear.slopes.tolist(), strict=True):
        terms = [number(level) + own] if level or not any(slopes) else []
        for slope, unit, factor in zip(slopes, units, factors, strict=True):
            size = number(abs(slope)) + unit
            term = size + (factor[1:] if factor.startswith("1 / ") else times + factor)
            term = factor if drops_ones and size == "1" else term
            if slope and terms:
                terms.append(f"{'-' if slope < 0 else '+'} {term}")
            elif slope:
                terms.append("-" * (slope < 0) + term)
        yield terms


def less(name: str, origin: float, number: Callable[[float], str]) -> str:
    """A variable, counted from an origin."""
    return f"({name} {'+' if origin < 0 else '-'} {number(abs(origin))})" if origin else name


def equation_text(model: Equation, width: int | None = None) -> list[str]:
    """With a width, a long sum or product goes on in indented lines."""
    features, numbers, y = model.features, model.parameters, name_text(model.target_name)
    if model.is_law:
        return [f"{y} = {features.texts[0]}"]
    names = [*map(input_text, features.kept), *features.names]
    labels = [*map(label_text, model.classes)]
    if isinstance(numbers, Bayes):
        form = "normal({}, mean={}, variance={})"
        factors = _factors(numbers, names, number_text, form, "*")
        products = (_joined(one, BREAK, width) for one in factors)
        lines = [f"weight({c}) = {product}" for c, product in zip(labels, products, strict=True)]
        return [*lines, f"P({y} == c) = weight(c) / (the sum of all classes' weights)"]
    unit, *units = _units(model, " [{}]".format)
    powers, scores = _parts(model, numbers, names, TEXT, number_text, units)
    per = name_text(column) if (column := features.encoding.layout.per) else ""
    times = per and f"{per} * "
    before = 25 * bool(labels or numbers.baseline or numbers.link == "fraction") + len(times)
    indent = model.expands * (len(y) + len(" ".join(powers)) + before)
    sums = [_joined(one, BREAK, width, indent) for one in scores]
    if isinstance(numbers.baseline, Thresholds):
        grades = _grades(numbers.baseline, labels, "score", number_text)
        return [f"score = {sums[0]}", *(f"P({y} <= {c}) = 1 / (1 + exp({x}))" for c, x in grades)]
    if numbers.baseline:
        return [f"hazard({y}) = baseline({y}) * exp({sums[0]})"]
    if len(sums) > 1:
        lines = [f"score({c}) = {one}" for c, one in zip(labels, sums, strict=True)]
        return [*lines, f"P({y} == c) = exp(score(c)) / (the sum of all classes' exp(score))"]
    if labels:
        return [f"P({y} == {labels[1]}) = 1 / (1 + exp(-({sums[0]})))"]
    if numbers.link == "fraction":
        return [f"{y}{per and f' / {per}'} = 1 / (1 + exp(-({sums[0]})))"]
    if powers:
        rest = [f"* exp({sums[0]})"] if sums[0] else []
        return [f"{y} = {times}{' '.join([_joined(powers, BREAK, width, len(y)), *rest])}"]
    forms = {"log": f"{times}exp({sums[0]}){unit}", "floored": f"max(0, {sums[0]})"}
    return [f"{y} = {forms.get(numbers.link, sums[0])}"]


def _grades(
    link: Thresholds, labels: Sequence[str], score: str, number: Callable[[float], str]
) -> Iterator[tuple[str, str]]:
    """Return each grade but the highest, with the score less the threshold above it."""
    for grade, threshold in zip(link.grades, link.thresholds.tolist(), strict=False):
        yield labels[grade], less(score, round(threshold, 4), number).strip("()")


def _parts(
    model: Equation,
    numbers: Linear,
    names: Sequence[str],
    notation: Notation,
    number: Callable[[float], str],
    units: Sequence[str],
) -> tuple[list[str], list[list[str]]]:
    """Return the factors of a power law, if it is one, and the terms of what is left to sum."""
    if not model.expands:
        times = "*" if notation is TEXT else notation.times
        return [], [*_terms(numbers, names, number, times, units)]
    features, kept, powers = model.features, len(model.features.kept), []
    inputs, slopes = features.encoding.inputs, numbers.slopes.copy()
    names = [*names[:kept], *(factor_text(one, inputs, notation) for one in features.formulas)]
    if model.in_front and not model.units:
        for k, formula in enumerate(features.formulas, kept):
            if not numbers.origins[k] and (power := power_of(formula, float(slopes[0, k]))):
                powers.append(notation.times.lstrip() + factor_text(power, inputs, notation))
                slopes[0, k] = 0
        if powers and slopes.any() and not 1 / PLAIN_FACTOR < model.in_front < PLAIN_FACTOR:
            powers[0] = powers[0].removeprefix(notation.times.lstrip())
            rest = replace(numbers, slopes=slopes)
            return powers, [*_terms(rest, names, number, notation.times, (), True)]
        if powers:
            rest = replace(numbers, levels=0 * numbers.levels, slopes=slopes)
            terms = (
                [*_terms(rest, names, number, notation.times, (), True)] if slopes.any() else [[""]]
            )
            return [number(model.in_front), *powers], terms
    return [], [*_terms(numbers, names, number, notation.times, units, True)]


def equation_latex(model: Equation, width: int | None = None) -> list[tuple[str, str]]:
    """With a width, in characters of source, a long side goes on in further rows of an align."""
    features, numbers, y = model.features, model.parameters, name_latex(model.target_name)
    if model.is_law:
        return [(y, formula_latex(features.formulas[0], features.encoding.inputs))]
    names = [*map(input_latex, features.kept)]
    names += [f"f_{{{k}}}" for k in range(1, len(features.formulas) + 1)]
    labels, exp = [*map(label_latex, model.classes)], r"\operatorname{exp}"

    next_row = " \\\\\n&\\quad "

    def by_class(symbol: str, sides: Sequence[str], share: str) -> list[tuple[str, str]]:
        lines = [(rf"{symbol}\left({c}\right)", s) for c, s in zip(labels, sides, strict=True)]
        whole = rf"\frac{{{share.replace('#', 'c')}}}{{\sum_{{k}} {share.replace('#', 'k')}}}"
        return [*lines, (rf"P\left({y} = c\right)", whole)]

    if isinstance(numbers, Bayes):
        form = r"\mathcal{{N}}\left({} \mid \mu = {}, \sigma^{{2}} = {}\right)"
        factors = _factors(numbers, names, number_latex, form, r"\cdot")
        return by_class("w", [_joined(one, next_row, width) for one in factors], "w(#)")
    unit, *units = _units(model, unit_latex)
    powers, scores = _parts(model, numbers, names, LATEX, number_latex, units)
    sums = [_joined(one, next_row, width) for one in scores]
    if len(sums) > 1:
        return by_class("s", sums, f"{exp}(s(#))")
    if numbers.link == "identity":
        return [(y, sums[0])]
    if isinstance(numbers.baseline, Thresholds):
        grades = _grades(numbers.baseline, labels, r"\eta", number_latex)
        left, right = rf"P\left({y} \leq ", rf"\frac{{1}}{{1 + {exp}\left("
        lines = [(rf"{left}{c}\right)", rf"{right}{x}\right)}}") for c, x in grades]
        return [(r"\eta", sums[0]), *lines]
    # No row can end inside brackets.
    lines, score = ([(r"\eta", sums[0])], r"\eta") if next_row in sums[0] else ([], sums[0])
    per = name_latex(column) if (column := features.encoding.layout.per) else ""
    times = per and rf"{per} \cdot "
    if powers:
        rest = [rf"\cdot {exp}\left({score}\right)"] if score else []
        return [*lines, (y, times + _joined([*powers, *rest], next_row, width))]
    if numbers.baseline:
        time = rf"\left({y}\right)"
        return [*lines, (f"h{time}", rf"h_{{0}}{time} \cdot {exp}\left({score}\right)")]
    if numbers.link == "floored":
        return [*lines, (y, rf"\max\left(0, {score}\right)")]
    if labels or numbers.link == "fraction":
        left = rf"P\left({y} = {labels[1]}\right)" if labels else y + (per and f" / {per}")
        odds = rf"{exp}\left(-\left({score}\right)\right)"
        return [*lines, (left, rf"\frac{{1}}{{1 + {odds}}}")]
    return [*lines, (y, rf"{times}{exp}\left({score}\right){unit}")]


def _units(model: Equation, form: Callable[[str], str]) -> list[str]:
    """What follows the prediction, the level and each slope. Without units, only the first."""
    units = model.units
    texts = [units.target, units.intercept, *units.coef] if units else [None]
    return ["" if text is None or text == PURE else form(text) for text in texts]


def _joined(terms: Sequence[str], line_break: str, width: int | None, indent: int = 0) -> str:
    """`indent` is what the first line has before the terms."""
    lines = [terms[0]]
    for term in terms[1:]:
        if width is not None and indent * (len(lines) == 1) + len(lines[-1]) + len(term) >= width:
            lines.append(term)
        else:
            lines[-1] += f" {term}"
    return line_break.join(lines)


def _factors(
    bayes: Bayes, names: Sequence[str], number: Callable[[Any], str], density: str, times: str
) -> Iterator[list[str]]:
    """For each class, its prior and then the density of each variable."""
    rows = bayes.priors.tolist(), bayes.means.tolist(), bayes.deviations.tolist()
    for prior, means, deviations in zip(*rows, strict=True):
        moments = zip(names, map(number, means), map(number, map(_square, deviations)), strict=True)
        yield [number(prior), *(f"{times} {density.format(*one)}" for one in moments)]


def _square(deviation: float) -> float | Decimal:
    """A Decimal where a float cannot hold it."""
    square = Context(prec=BAYES_DIGITS).power(Decimal(deviation), 2)
    return float(square) if abs(square.adjusted()) < 300 else square


def number_text(value: float | Decimal) -> str:
    return str(value).lower().removesuffix(".0")


def label_text(label: Any) -> str:
    if not isinstance(label, str):
        return str(label)
    return json.dumps(label, ensure_ascii=not label.isprintable())
