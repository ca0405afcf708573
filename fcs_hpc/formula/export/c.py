"""Formulas as a C99 file that needs the standard library alone."""

import math
import re
from collections.abc import Iterable, Sequence

from fcs_hpc.formula.operators import operator_named
from fcs_hpc.formula.text import name_text
from fcs_hpc.formula.values import FeatureSet
from fcs_hpc.reading.numerals import GAPS
from fcs_hpc.table import Input

ROW = "const double numbers[], const char *const texts[]"
HELPERS = {
    "plog": "static double plog(double a) { return a == 0 ? 0 : log(fabs(a)); }",
    "least": "static double least(double a, double b) { return a < b || isnan(a) ? a : b; }",
    "greatest": "static double greatest(double a, double b) { return a > b || isnan(a) ? a : b; }",
    "above": "static double above(double a, double b) { return isunordered(a, b) ? NAN : a > b; }",
    "finite_or": "static double finite_or(double a, double median) { "
    "return isfinite(a) ? a : median; }",
    "indicator": """\
static double indicator(const char *cell, const char *category, double fill) {
    return !cell || position(cell, GAPS, -1) >= 0 ? fill : matches(cell, category);
}""",
    "position": """\
static double position(const char *cell, const char *const list[], double otherwise) {
    for (int i = 0; cell && list[i]; i++)
        if (matches(cell, list[i])) return i;
    return otherwise;
}""",
    "matches": """\
static int matches(const char *cell, const char *text) {  // but for outer spaces
    const size_t length = strlen(text);
    cell += strspn(cell, " ");
    return strncmp(cell, text, length) == 0 && cell[length + strspn(cell + length, " ")] == 0;
}""",
}
"""A file has those that it calls, each after those that it needs."""
_NOT_CODE = re.compile(r'"[^"\n]*"|//.*')


def c_source(features: FeatureSet, more: str = "") -> str:
    """`more` is code to stand after `transform`."""
    features = features.trimmed()
    inputs, texts = features.encoding.inputs, list(features.encoding.text_columns)
    numbers = [item.column for item in inputs if item.kind == "number"]
    places = {name: f"numbers[{i}]" for i, name in enumerate(numbers)}
    places |= {name: f"texts[{i}]" for i, name in enumerate(texts)}
    code, needed = f"{_transform(features, places)}\n{more}", ""
    for name, helper in HELPERS.items():
        if f"{name}(" in _NOT_CODE.sub("", code) + needed:
            needed = f"{helper}\n\n{needed}"
    if "static double indicator" in needed:
        gaps = c_strings(sorted(GAPS.union(features.encoding.layout.missing)))
        needed = f"static const char *const GAPS[] = {gaps};\n\n{needed}"
    lines = [
        "// Constructed by fcs-hpc. This is C99: link it with -lm, and do not use -ffast-math.",
        "//",
        "// A row is two arrays; an empty one may be NULL. A gap is NAN, or NULL among the texts.",
        *(f"//   {place:12} {name_text(name)}" for name, place in places.items()),
        "",
        "#include <math.h>",
        "#include <string.h>",
        "",
        f"const char *const NUMBER_COLUMNS[] = {c_strings(numbers)};",
        f"const char *const TEXT_COLUMNS[] = {c_strings(texts)};",
        f"enum {{ N_FEATURES = {len(features.output_names)} }};",
        "",
    ]
    return "\n".join([*lines, needed + code])


def _transform(features: FeatureSet, places: dict[str, str]) -> str:
    gaps = [*filter(math.isfinite, features.encoding.layout.gap_numbers)]
    arrays = {place.partition("[")[0] for place in places.values()}
    lines = [f"(void){name};" for name in ("numbers", "texts") if name not in arrays]
    for j, item in enumerate(features.encoding.inputs):
        lines.append(f"const double x{j} = {_input(item, places[item.column], gaps)};")
    kept = len(features.kept)
    lines += [f"features[{j}] = x{j};" for j in range(kept)]
    for k, (name, text) in enumerate(zip(features.names, features.texts, strict=True)):
        value = features.formulas[k].fold("x{}".format, _constant, _apply)
        lines.append(f"// {name} = {text}")
        lines.append(f"features[{kept + k}] = finite_or({value}, {features.fallbacks[k]!r});")
    return c_function(f"void transform({ROW}, double features[])", lines)


def _input(item: Input, cell: str, gaps: Sequence[float]) -> str:
    if item.category is not None:
        return f"indicator({cell}, {c_string(item.category)}, {item.fill!r})"
    if item.kind == "code":
        return f"position({cell}, (const char *const[]){c_strings(item.categories)}, {item.fill!r})"
    is_gap = " || ".join([f"isnan({cell})", *(f"{cell} == {gap!r}" for gap in gaps)])
    return f"{is_gap} ? {item.fill!r} : {cell}"


def _constant(value: float) -> str:
    return f"({value!r})" if repr(value).startswith("-") else repr(value)


def _apply(name: str, *operands: str) -> str:
    return operator_named(name).c.format(a=operands[0], b=operands[-1])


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
