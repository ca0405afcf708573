"""Formulas as SQL expressions that SQLite and DuckDB both compute as `transform` does.

SQLite has NULL where IEEE arithmetic has NaN, and both end as the feature's fallback.
"""

import sys
from collections import Counter
from typing import NamedTuple

from fcs_hpc.errors import InputError
from fcs_hpc.formula.export.sql_inputs import sql_identifier, sql_input, sql_number
from fcs_hpc.formula.operators import operator_named
from fcs_hpc.formula.values import FeatureSet
from fcs_hpc.wording import quoted


class Sql(NamedTuple):
    """SQLite makes NULL of a / 0. That is as good as infinity, until an operator such as
    1 / a or exp(a) would make a number of it again: only there is the longer form needed."""

    short: str
    exact: str

    def __format__(self, specifier: str) -> str:
        """`bare` is without outer brackets, and `exact` is the bare longer form.

        `ordered` is for a comparison, in which DuckDB takes NaN for the greatest number.
        """
        if specifier == "ordered":
            return f"NULLIF({self:exact}, 'NaN')"
        return {"": self.short, "bare": _bare(self.short), "exact": _bare(self.exact)}[specifier]


def sql_expressions(
    features: FeatureSet, table: str | None = None, trim: bool = False
) -> list[str]:
    """One for each of the features' outputs. With `trim`, outer spaces of text do not count."""
    encoding, prefix = features.encoding, f"{sql_identifier(table)}." if table else ""
    _refuse_unspeakable(features)

    def column(position: int) -> Sql:
        item = encoding.inputs[position]
        return _both(sql_input(item, prefix + sql_identifier(item.column), encoding, trim))

    expressions = [column(position).short for position in range(len(features.kept))]
    for formula, fallback in zip(features.formulas, features.fallbacks, strict=True):
        value = _bare(formula.fold(column, lambda number: _both(sql_number(number)), _apply).short)
        finite = f"abs({value}) <= {sql_number(sys.float_info.max)}"
        expressions.append(f"CASE WHEN {finite} THEN {value} ELSE {sql_number(fallback)} END")
    return expressions


def sql_query(features: FeatureSet, table: str) -> str:
    """Columns are named with their table: SQLite reads a bare name that it lacks as text."""
    comments = [""] * len(features.kept)
    comments += map("  -- {} = {}\n".format, features.names, features.texts)
    lines = [
        f"{comment}  {expression} AS {sql_identifier(name)}"
        for comment, name, expression in zip(
            comments, features.output_names, sql_expressions(features, table), strict=True
        )
    ]
    return "SELECT\n" + ",\n".join(lines) + f"\nFROM {sql_identifier(table)};\n"


def _refuse_unspeakable(features: FeatureSet) -> None:
    """A database would silently take one of 'N' and 'n' for the other."""
    columns = {item.column for item in features.encoding.inputs}
    folded = Counter(name.encode(errors="replace").lower() for name in columns)
    for name in (item.column for item in features.trimmed().encoding.inputs):
        if folded[name.encode(errors="replace").lower()] > 1:
            raise InputError(
                f"SQL cannot tell the column {quoted(name)} from another that differs only in "
                "case. Rename one of them, and construct the features again."
            )
        if not name or "\0" in name:
            raise InputError(f"SQL cannot name the column {quoted(name)}. Rename it.")


def _apply(name: str, *operands: Sql) -> Sql:
    a, b, form = operands[0], operands[-1], operator_named(name).sql
    if name == "div":
        by_zero = f"{a.exact} * power({b:exact}, -1)"
        return Sql(form.format(a=a, b=b.exact), f"COALESCE({a.exact} / {b.exact}, {by_zero})")
    return Sql(form.format(a=a, b=b), form.format(a=_both(a.exact), b=_both(b.exact)))


def _bare(text: str) -> str:
    """Without its outer brackets. Old versions of SQLite parse only so many levels."""
    return text[1:-1] if text.startswith("(") else text


def _both(text: str) -> Sql:
    return Sql(text, text)
