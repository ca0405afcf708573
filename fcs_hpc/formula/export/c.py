"""Formulas as a C99 file that needs the standard library alone."""

import re
from collections.abc import Iterable, Iterator, Sequence

from fcs_hpc.formula.cautions import SEPARATOR
from fcs_hpc.formula.export.c_helpers import HELPERS
from fcs_hpc.formula.export.categories import SPACES, Categories
from fcs_hpc.formula.export.date_formats import DateFormat
from fcs_hpc.formula.export.steps import Language, write_exposure, write_steps
from fcs_hpc.formula.operators import operator_named
from fcs_hpc.formula.text import name_text
from fcs_hpc.formula.tree import Formula
from fcs_hpc.formula.values import FeatureSet
from fcs_hpc.reading.numerals import GAPS

ROW = "const double numbers[], const char *const texts[]"
TRANSFORM = f"""\
// An undefined formula takes its inputs held to their training range, or else is NAN.
void transform({ROW}, double features[]) {{
    double held[N_FEATURES];
    work(numbers, texts, 1, features, NULL);
    for (int j = 0, has_held = 0; j < N_FEATURES; j++) {{
        if (!isnan(features[j])) continue;
        if (!has_held++) work(numbers, texts, 0, held, NULL);
        features[j] = held[j];
    }}
}}
"""
_NOT_CODE = re.compile(r'"[^"\n]*"|//.*')


class CLanguage(Language):
    """Each expression is a double of one row. Nothing is NAN."""

    is_nothing = "isnan({})".format
    when = "({} ? {} : {})".format
    either = " || ".join
    held = "extrapolate ? {0} : fmax({1}, fmin({0}, {2}))".format

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.tables: list[str] = []
        self.columns: dict[str, list[str]] = {"numbers": [], "texts": []}
        self.unread: dict[str, str] = {}
        """For each column of dates or times, the variable that says that it could not be read."""

    def step(self, name: str, expression: str) -> str:
        variable = f"v{len(self.lines)}"
        self.lines.append(f"const double {variable} = {expression};  // {name_text(name)}")
        return variable

    def number(self, column: str, is_duration: bool, gap_numbers: Sequence[float]) -> str:
        value = self._time(column, "duration") if is_duration else self._cell("numbers", column)
        codes = [f"{value} == {code!r}" for code in gap_numbers]
        return self.when(self.either(codes), "NAN", value) if codes else value

    def category(self, column: str, categories: Categories) -> str:
        entries = [
            f"{c_string(text)}, 0, NAN, {at}" for text, at in categories.in_each_form().items()
        ]
        entries += [
            f"{c_string(text)}, 1, NAN, {at}" for text, at in categories.in_lower_case().items()
        ]
        entries += [f'"", 0, {number!r}, {at}' for number, at in categories.numbers.items()]
        name = f"SPELLINGS_{len(self.tables)}"
        rows = "".join(f"    {{{entry}}},\n" for entry in [*entries, "NULL, 0, NAN, 0"])
        self.tables.append(f"static const Spelling {name}[] = {{\n{rows}}};\n")
        return f"category({self._cell('texts', column)}, {name}, {categories.gap})"

    def moment(self, column: str, form: str) -> str:
        fields, is_zoned, first_year = DateFormat.of(form).checked(column, "C")
        return self._time(column, "moment", c_string(fields), str(int(is_zoned)), str(first_year))

    def _time(self, column: str, function: str, *arguments: str) -> str:
        cell = self._cell("texts", column)
        value = self.step(
            column, f"lacks({cell}) ? NAN : {function}({', '.join([cell, *arguments])})"
        )
        self.unread[column] = f"isnan({value}) && !lacks({cell})"
        return value

    def _cell(self, array: str, column: str) -> str:
        names = self.columns[array]
        names += [column] * (column not in names)
        return f"{array}[{names.index(column)}]"

    def formula(self, formula: Formula, inputs: Sequence[str]) -> str:
        def apply(name: str, *operands: str) -> str:
            return operator_named(name).c.format(a=operands[0], b=operands[-1])

        return f"finite_or({formula.fold(inputs.__getitem__, self.constant, apply)}, NAN)"

    def pick(self, name: str, position: str, values: Sequence[float]) -> str:
        return f"(const double[]){{{', '.join(map(repr, values))}}}[(int){position}]"

    def remainder(self, value: str, divisor: int) -> str:
        return f"fmod({value}, {divisor})"


def c_source(features: FeatureSet, model: str = "") -> str:
    """`model` is the code that predicts from what `work` gives."""
    language = CLanguage()
    outputs, cautions = write_steps(features, language, holds=True, cautions=bool(model))
    cautions += [(f"{name}: unreadable", test) for name, test in language.unread.items() if model]
    work = ["(void)numbers, (void)texts, (void)extrapolate, (void)text;", *language.lines]
    work += [f"features[{j}] = {value};" for j, value in enumerate(outputs)]
    work += [f"if (text && ({test})) append(text, {c_string(one)});" for one, test in cautions]
    work.append(f"return !({language.either([f'({t})' for t in language.unread.values()]) or 0});")
    functions = [
        *language.tables,
        "// Fills in the features, with NAN where undefined. Returns 0 if a time is unreadable.",
        c_function(f"static int work({ROW}, int extrapolate, double features[], char *text)", work),
        TRANSFORM,
        *(_exposure(features, language) if model else []),
        model,
    ]
    marks = sorted(GAPS.union(features.encoding.layout.missing))
    constants = {"GAPS": c_strings(marks), "SPACES": c_strings([*SPACES, "\r", "\n"])}
    code = "\n".join(functions)
    for name, helper in HELPERS.items():
        code = f"{helper}\n\n{code}" if f"{name}(" in _NOT_CODE.sub("", code) else code
    for name, texts in constants.items():
        used = name in _NOT_CODE.sub("", code)
        code = f"static const char *const {name}[] = {texts};\n{code}" if used else code
    size = 1 + sum(len(f"{text}{SEPARATOR}".encode(errors="replace")) for text, _ in cautions)
    places = [
        (f"{k}[{i}]", n) for k, names in language.columns.items() for i, n in enumerate(names)
    ]
    lines = [
        "// Constructed by fcs-hpc. This is C99: link it with -lm, and do not use -ffast-math.",
        *map("//   {} = {}".format, features.names, features.texts),
        "//",
        "// A row is two arrays; an empty one may be NULL. A gap is NAN, or NULL among the texts.",
        *(f"//   {place:12} {name_text(name)}" for place, name in places),
        "",
        *(f"#include <{name}.h>" for name in ("ctype", "math", "stdlib", "string")),
        "",
        f"const char *const NUMBER_COLUMNS[] = {c_strings(language.columns['numbers'])};",
        f"const char *const TEXT_COLUMNS[] = {c_strings(language.columns['texts'])};",
        f"enum {{ N_FEATURES = {len(outputs)}{f', CAUTION_SIZE = {size}' if model else ''} }};",
        "",
    ]
    return "\n".join([*lines, code])


def _exposure(features: FeatureSet, language: CLanguage) -> Iterator[str]:
    language.lines = ["(void)numbers, (void)texts;"]
    for value in write_exposure(features, language):
        yield c_function(f"static double exposure({ROW})", [*language.lines, f"return {value};"])


def c_function(signature: str, lines: Iterable[str]) -> str:
    return "\n".join([f"{signature} {{", *(f"    {line}" for line in lines), "}\n"])


def c_strings(texts: Iterable[str]) -> str:
    """An array's initialiser, which ends with NULL."""
    return f"{{{', '.join([*map(c_string, texts), 'NULL'])}}}"


def c_string(text: str) -> str:
    """In UTF-8. Two question marks would start a trigraph."""
    plain = set(range(32, 127)) - set(b'"\\?')
    content = text.encode(errors="replace")
    return '"' + "".join(chr(c) if c in plain else f"\\{c:03o}" for c in content) + '"'
