"""A model's equation for a reader, with the digits that its predictions need."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from decimal import Context, Decimal
from typing import TYPE_CHECKING, Any

from fcs_hpc.formula.export.latex import input_latex, label_latex, name_latex, number_latex
from fcs_hpc.formula.text import input_text, name_text
from fcs_hpc.model.parameters import BAYES_DIGITS, Bayes, Linear

if TYPE_CHECKING:
    from fcs_hpc.model.fitted import FittedModel


def linear_sums(
    linear: Linear, names: Sequence[str], number: Callable[[float], str], times: str = "*"
) -> list[str]:
    """Each score as `a + b*f1 - c*(f2 - origin)`, in any language that writes a sum so."""
    factors = [
        less(name, origin, number)
        for name, origin in zip(names, linear.origins.tolist(), strict=True)
    ]
    sums = []
    for level, slopes in zip(linear.levels.tolist(), linear.slopes.tolist(), strict=True):
        text = number(level) if level or not any(slopes) else ""
        for slope, factor in zip(slopes, factors, strict=True):
            if slope and text:
                text += f" {'-' if slope < 0 else '+'} {number(abs(slope))}{times}{factor}"
            elif slope:
                text = f"{number(slope)}{times}{factor}"
        sums.append(text)
    return sums


def less(name: str, origin: float, number: Callable[[float], str]) -> str:
    """A variable, counted from an origin."""
    return f"({name} {'+' if origin < 0 else '-'} {number(abs(origin))})" if origin else name


def equation_text(model: FittedModel) -> list[str]:
    features, numbers, y = model.features, model.rounded().parameters, name_text(model.target_name)
    names = [*map(input_text, features.kept), *features.names]
    labels = [*map(_label_text, model.classes)]
    if isinstance(numbers, Bayes):
        form = "normal({}, mean={}, variance={})"
        products = (" * ".join(factors) for factors in _factors(numbers, names, _number, form))
        lines = [f"weight({c}) = {product}" for c, product in zip(labels, products, strict=True)]
        return [*lines, f"P({y} == c) = weight(c) / (the sum of all classes' weights)"]
    sums = linear_sums(numbers, names, _number)
    if len(sums) > 1:
        lines = [f"score({c}) = {one}" for c, one in zip(labels, sums, strict=True)]
        return [*lines, f"P({y} == c) = exp(score(c)) / (the sum of all classes' exp(score))"]
    if labels:
        return [f"P({y} == {labels[1]}) = 1 / (1 + exp(-({sums[0]})))"]
    return [f"{y} = exp({sums[0]})" if numbers.link == "log" else f"{y} = {sums[0]}"]


def equation_latex(model: FittedModel) -> list[tuple[str, str]]:
    features, numbers, y = model.features, model.rounded().parameters, name_latex(model.target_name)
    names = [*map(input_latex, features.kept)]
    names += [f"f_{{{k}}}" for k in range(1, len(features.formulas) + 1)]
    labels, exp = [*map(label_latex, model.classes)], r"\operatorname{exp}"

    def by_class(symbol: str, sides: Sequence[str], share: str) -> list[tuple[str, str]]:
        lines = [(rf"{symbol}\left({c}\right)", s) for c, s in zip(labels, sides, strict=True)]
        whole = rf"\frac{{{share.replace('#', 'c')}}}{{\sum_{{k}} {share.replace('#', 'k')}}}"
        return [*lines, (rf"P\left({y} = c\right)", whole)]

    if isinstance(numbers, Bayes):
        form = r"\mathcal{{N}}\left({} \mid \mu = {}, \sigma^{{2}} = {}\right)"
        factors = _factors(numbers, names, number_latex, form)
        return by_class("w", [r" \cdot ".join(one) for one in factors], "w(#)")
    sums = linear_sums(numbers, names, number_latex, r" \cdot ")
    if len(sums) > 1:
        return by_class("s", sums, f"{exp}(s(#))")
    if labels:
        odds = rf"{exp}\left(-\left({sums[0]}\right)\right)"
        return [(rf"P\left({y} = {labels[1]}\right)", rf"\frac{{1}}{{1 + {odds}}}")]
    return [(y, rf"{exp}\left({sums[0]}\right)" if numbers.link == "log" else sums[0])]


def _factors(
    bayes: Bayes, names: Sequence[str], number: Callable[[Any], str], density: str
) -> Iterator[list[str]]:
    """For each class, its prior and then the density of each variable."""
    rows = bayes.priors.tolist(), bayes.means.tolist(), bayes.deviations.tolist()
    for prior, means, deviations in zip(*rows, strict=True):
        moments = zip(names, map(number, means), map(number, map(_square, deviations)), strict=True)
        yield [number(prior), *(density.format(*one) for one in moments)]


def _square(deviation: float) -> float | Decimal:
    """A Decimal where a float cannot hold it."""
    square = Context(prec=BAYES_DIGITS).power(Decimal(deviation), 2)
    return float(square) if abs(square.adjusted()) < 300 else square


def _number(value: float | Decimal) -> str:
    return str(value).lower().removesuffix(".0")


def _label_text(label: Any) -> str:
    if not isinstance(label, str):
        return str(label)
    return json.dumps(label, ensure_ascii=not label.isprintable())
