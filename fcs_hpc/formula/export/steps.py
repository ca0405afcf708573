"""The steps from a row's cells to its features and cautions, written once for every language."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fcs_hpc.formula.cautions import GAP, UNDEFINED, UNSEEN, Caution, cautions_of
from fcs_hpc.formula.export.categories import Categories
from fcs_hpc.formula.tree import Formula
from fcs_hpc.formula.values import FeatureSet, input_name
from fcs_hpc.table import Input
from fcs_hpc.table.dates import CYCLES, DAY, FIRST_WEEKDAY, HOUR, HOUR_PER_SECOND, SEASON_PER_DAY
from fcs_hpc.table.layout import Layout
from fcs_hpc.table.times import is_clock

DAYS_BEFORE_1970 = 719_468
"""Counted from 1 March of the year 0, so that each year has its leap day last."""


class Language(ABC):
    """How an export spells each step. Its methods take and return expressions.

    A language has one value for "nothing", such as NaN or NULL: a gap, or an undefined formula.
    """

    is_nothing: Callable[[str], str]
    when: Callable[[str, str, str], str]
    """It takes a condition, the value if that holds, and the value if not."""
    either: Callable[[Sequence[str]], str]
    held: Callable[[str, str, str], str]
    """It takes a value, its lowest and its highest."""

    @abstractmethod
    def step(self, name: str, expression: str) -> str:
        """Compute an expression once, and return what refers to it. It needs no brackets."""

    @abstractmethod
    def number(self, column: str, is_duration: bool, gap_numbers: Sequence[float]) -> str:
        """Read a cell as a number, or a duration as seconds."""

    @abstractmethod
    def category(self, column: str, categories: Categories) -> str:
        """Read a cell as its position among the categories."""

    @abstractmethod
    def moment(self, column: str, form: str) -> str:
        """Read a date as whole seconds since 1970."""

    @abstractmethod
    def formula(self, formula: Formula, inputs: Sequence[str]) -> str:
        """Compute a formula. A value that is not finite is nothing."""

    @abstractmethod
    def pick(self, name: str, position: str, values: Sequence[float]) -> str:
        """Take the value at a position, which counts from 0."""

    def filled(self, value: str, cell: str, fill: str) -> str:
        """Take `fill` where the cell from which the value comes is nothing."""
        return self.when(self.is_nothing(cell), fill, value)

    def constant(self, value: float) -> str:
        return f"({value!r})" if repr(value).startswith("-") else repr(value)

    def equal(self, value: str, whole: int) -> str:
        return f"{value} == {whole}"

    def call(self, function: str, value: str) -> str:
        """Call a function that has the same name in every language, such as floor."""
        return f"{function}({value})"

    def remainder(self, value: str, divisor: int) -> str:
        """The value is whole, and not negative."""
        return f"({value}) % {divisor}"

    def quotient(self, value: str, divisor: int) -> str:
        return self.call("floor", f"({value}) / {self.constant(float(divisor))}")


class Steps(NamedTuple):
    outputs: list[str]
    """Any kept inputs, and then the formulas."""
    cautions: list[tuple[str, str]]
    """Each text with the condition under which a row gets it."""


def write_steps(
    features: FeatureSet, language: Language, *, holds: bool = False, cautions: bool = False
) -> Steps:
    """Write the steps in a language. With `holds`, the inputs keep within their bounds."""
    names, wanted = features.names, cautions_of(features) if cautions else []
    features = features.trimmed()
    cells = _Cells(features, language, cautions)
    given, bounds = cells.inputs(), _bounds(features, language)
    inputs = _held(features, language, given) if holds else given
    values = [
        language.step(name, language.formula(formula, inputs))
        for name, formula in zip(names, features.formulas, strict=True)
    ]

    def holds_for(caution: Caution) -> str:
        if caution.cause == GAP:
            return cells.is_gap(caution.subject)
        if caution.cause == UNSEEN:
            position, categories = cells.category(caution.subject)
            return language.equal(position, categories.unseen)
        if caution.cause == UNDEFINED:
            return language.is_nothing(values[caution.positions[0]])
        if condition := caution.condition:
            operand = language.step("operand", language.formula(condition.operand, inputs))
            is_open = math.isinf(condition.low) or math.isinf(condition.high)
            ends = {"<": condition.low, ">": condition.high}
            tests = [
                f"{operand} {sign}{'=' * is_open} {language.constant(end)}"
                for sign, end in ends.items()
                if math.isfinite(end)
            ]
            return language.either([language.is_nothing(operand), *tests])
        sides = (
            (j, sign, end)
            for j in caution.positions
            for sign, end in zip("<>", bounds[j], strict=True)
        )
        return language.either([f"{given[j]} {sign} {end}" for j, sign, end in sides])

    outputs = [*inputs[: len(features.kept)], *values]
    return Steps(outputs, [(str(caution), holds_for(caution)) for caution in wanted])


def write_transform(features: FeatureSet, language: Language) -> list[str]:
    """Write the steps of `FeatureSet.transform`, and return its outputs."""
    names, features = features.names, features.trimmed()
    given = _Cells(features, language, tells_unseen=False).inputs()
    held, outputs = _held(features, language, given), given[: len(features.kept)]
    for name, formula in zip(names, features.formulas, strict=True):
        free = language.step(name, language.formula(formula, given))
        within = language.step(f"held {name}", language.formula(formula, held))
        outputs.append(language.filled(free, free, within))
    return outputs


def write_exposure(features: FeatureSet, language: Language) -> list[str]:
    """Read the exposure, if there is one. It is a factor of a model's prediction."""
    column = features.encoding.layout.exposure
    return [_number(features.encoding.layout, language, column)] if column else []


def _number(layout: Layout, language: Language, column: str, is_clock: bool = False) -> str:
    codes = [*filter(math.isfinite, layout.gap_numbers_in(column))]
    return language.number(column, is_clock or column in layout.durations, codes)


def _bounds(features: FeatureSet, language: Language) -> list[list[str]]:
    return [[*map(language.constant, ends)] for ends in np.transpose(features.bounds).tolist()]


def _held(features: FeatureSet, language: Language, given: Sequence[str]) -> list[str]:
    inputs = zip(features.encoding.inputs, given, _bounds(features, language), strict=True)
    return [
        language.step(f"held {input_name(item)}", language.held(value, *ends))
        if item.has_range
        else value
        for item, value, ends in inputs
    ]


class _Cells:
    """The inputs from the cells, as in table/encoding.py. Each column is read once."""

    def __init__(self, features: FeatureSet, language: Language, tells_unseen: bool) -> None:
        self._encoding, self._language = features.encoding, language
        self._tells_unseen = tells_unseen
        self._items: dict[str, list[Input]] = {}
        for item in features.encoding.inputs:
            self._items.setdefault(item.column, []).append(item)
        self._numbers: dict[str, str] = {}
        self._moments: dict[str, str] = {}
        self._categories: dict[str, tuple[str, Categories]] = {}

    def inputs(self) -> list[str]:
        items = self._encoding.inputs
        return [self._language.step(input_name(item), self._input(item)) for item in items]

    def _input(self, item: Input) -> str:
        language, column = self._language, item.column
        fill = language.constant(item.fill)
        if item.kind == "missing":
            return language.when(self.is_gap(column), fill, language.constant(0.0))
        if item.kind == "number":
            return language.filled(self.number(column), self.number(column), fill)
        if item.kind == "date":
            return language.filled(self._part(item), self.moment(item), fill)
        names: Sequence[str]
        if item.part:
            names = CYCLES[item.part]
            position = language.filled(self._part(item), self.moment(item), str(len(names)))
        else:
            position, categories = self.category(column)
            names = categories.names
        table = item.table
        values = [*(table.get(name, item.otherwise) for name in names), item.fill, item.otherwise]
        return language.pick(input_name(item), position, values)

    def is_gap(self, column: str) -> str:
        items = self._items[column]
        if column in self._encoding.layout.durations or items[0].reads == "number":
            return self._language.is_nothing(self.number(column))
        if dated := [item for item in items if item.part]:
            return self._language.is_nothing(self.moment(dated[0]))
        position, categories = self.category(column)
        return self._language.equal(position, categories.gap)

    def number(self, column: str, is_clock: bool = False) -> str:
        if column not in self._numbers:
            read = _number(self._encoding.layout, self._language, column, is_clock)
            self._numbers[column] = self._language.step(f"read {column}", read)
        return self._numbers[column]

    def category(self, column: str) -> tuple[str, Categories]:
        if column not in self._categories:
            categories = Categories.of(self._encoding, column, self._tells_unseen)
            read = self._language.category(column, categories)
            self._categories[column] = self._language.step(f"place of {column}", read), categories
        return self._categories[column]

    def moment(self, item: Input) -> str:
        column, calendar = item.column, item.calendar
        assert calendar is not None
        if is_clock(calendar.format):
            return self.number(column, is_clock=True)
        if column not in self._moments:
            read = self._language.moment(column, calendar.format)
            self._moments[column] = self._language.step(f"seconds of {column}", read)
        return self._moments[column]

    def _part(self, item: Input) -> str:
        """As `part_of` in table/dates.py."""
        assert item.calendar is not None
        language, seconds = self._language, self.moment(item)
        quotient, remainder, constant = language.quotient, language.remainder, language.constant
        days = quotient(seconds, DAY)
        clock = f"({language.call('floor', seconds)} - {DAY} * {days})"
        if item.part == "trend":
            origin, unit = (constant(float(one)) for one in item.calendar[1:])
            return f"({seconds} - ({origin})) / {unit}"
        if item.part == "weekday":
            return remainder(f"{days} + {FIRST_WEEKDAY + 7 * DAYS_BEFORE_1970}", 7)
        if item.part == "hour":
            return quotient(clock, HOUR)
        if item.part == "month":  # 400 years have 146,097 days, 4 have 1,461, and 5 months 153
            of_century = quotient(remainder(f"{days} * 4 + {4 * DAYS_BEFORE_1970 + 3}", 146_097), 4)
            of_year = quotient(remainder(f"{of_century} * 4 + 3", 1461), 4)
            return remainder(quotient(f"{of_year} * 5 + {2 + 2 * 153}", 153), 12)
        cycle, wave = item.part.split("_")
        if cycle == "season":
            return language.call(wave, f"{days} * {constant(SEASON_PER_DAY)}")
        return language.call(wave, f"{clock} * {constant(HOUR_PER_SECOND)}")
