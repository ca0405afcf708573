"""Formulas as a C99 file that needs the standard library alone."""

import re
from collections.abc import Iterable

from fcs_hpc.formula.export import c_inputs
from fcs_hpc.formula.export.c_inputs import c_strings
from fcs_hpc.formula.operators import operator_named
from fcs_hpc.formula.text import name_text
from fcs_hpc.formula.values import FeatureSet
from fcs_hpc.reading.numerals import GAPS

ROW = "const double numbers[], const char *const texts[]"
HELPERS = {
    "plog": "static double plog(double a) { return a == 0 ? 0 : log(fabs(a)); }",
    "least": "static double least(double a, double b) { return a < b || isnan(a) ? a : b; }",
    "greatest": "static double greatest(double a, double b) { return a > b || isnan(a) ? a : b; }",
    "above": "static double above(double a, double b) { return isunordered(a, b) ? NAN : a > b; }",
    "finite_or": "static double finite_or(double a, double median) { "
    "return isfinite(a) ? a : median; }",
    **c_inputs.HELPERS,
}
"""A file has those that it calls, each after those that it needs."""
_NOT_CODE = re.compile(r'"[^"\n]*"|//.*')


def c_source(features: FeatureSet, more: str = "") -> str:
    """`more` is code to stand after `transform`."""
    features = features.trimmed()
    inputs, texts = features.encoding.inputs, list(features.encoding.text_columns)
    numbers = list(dict.fromkeys(item.column for item in inputs if item.reads == "number"))
    places = {name: f"numbers[{i}]" for i, name in enumerate(numbers)}
    places |= {name: f"texts[{i}]" for i, name in enumerate(texts)}
    code, needed = f"{_transform(features, places)}\n{more}", ""
    for name, helper in HELPERS.items():
        if f"{name}(" in _NOT_CODE.sub("", code) + needed:
            needed = f"{helper}\n\n{needed}"
    if "static int lacks" in needed:
        gaps = c_strings(sorted(GAPS.union(features.encoding.layout.missing)))
        needed = f"static const char *const GAPS[] = {gaps};\n\n{needed}"
    lines = [
        "// Constructed by fcs-hpc. This is C99: link it with -lm, and do not use -ffast-math.",
        "//",
        "// A row is two arrays; an empty one may be NULL. A gap is NAN, or NULL among the texts.",
        *(f"//   {place:12} {name_text(name)}" for name, place in places.items()),
        "",
        *(f"#include <{name}.h>" for name in ("ctype", "math", "stdlib", "string")),
        "",
        f"const char *const NUMBER_COLUMNS[] = {c_strings(numbers)};",
        f"const char *const TEXT_COLUMNS[] = {c_strings(texts)};",
        f"enum {{ N_FEATURES = {len(features.output_names)} }};",
        "",
    ]
    return "\n".join([*lines, needed + code])


def _transform(features: FeatureSet, places: dict[str, str]) -> str:
    arrays = {place.partition("[")[0] for place in places.values()}
    lines = [f"(void){name};" for name in ("numbers", "texts") if name not in arrays]
    lines += c_inputs.input_lines(features.encoding, places)
    kept = len(features.kept)
    lines += [f"features[{j}] = x{j};" for j in range(kept)]
    for k, (name, text) in enumerate(zip(features.names, features.texts, strict=True)):
        value = features.formulas[k].fold("x{}".format, _constant, _apply)
        lines.append(f"// {name} = {text}")
        lines.append(f"features[{kept + k}] = finite_or({value}, {features.fallbacks[k]!r});")
    return c_function(f"void transform({ROW}, double features[])", lines)


def _constant(value: float) -> str:
    return f"({value!r})" if repr(value).startswith("-") else repr(value)


def _apply(name: str, *operands: str) -> str:
    return operator_named(name).c.format(a=operands[0], b=operands[-1])


def c_function(signature: str, lines: Iterable[str]) -> str:
    return "\n".join([f"{signature} {{", *(f"    {line}" for line in lines), "}\n"])
