"""Formulas as SQL expressions that SQLite, DuckDB and PostgreSQL compute as `transform` does.

SQLite has NULL where IEEE arithmetic has NaN, and a formula that is not finite ends as NULL.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar, NamedTuple

from fcs_hpc.errors import InputError, suggest
from fcs_hpc.formula.export.categories import SPACES, Categories
from fcs_hpc.formula.export.date_formats import OF_ANY_WIDTH, DateFormat
from fcs_hpc.formula.export.steps import write_transform
from fcs_hpc.formula.export.text_cells import STRETCH, TextLanguage
from fcs_hpc.formula.operators import operator_named
from fcs_hpc.formula.tree import Formula
from fcs_hpc.formula.values import FeatureSet
from fcs_hpc.reading.frames import as_text, unique_names
from fcs_hpc.reading.numerals import GAPS, GAPS_AMONG_NUMBERS, SPACERS, UNITS
from fcs_hpc.wording import quoted

LONGEST = 200
"""Characters of an operand, beyond which it is a step of its own. SQLite parses few levels."""
BARRIER = "LIMIT 1000000000000000 OFFSET 0"
"""It keeps SQLite from copying each step's expression to wherever its name stands."""
TRUTHS = {"true": ("yes", "t"), "false": ("no", "f")}
"""The words of which DuckDB's read_csv makes Booleans."""
LOAD_AS_TEXT = "read_csv may have misread this date. Give it all_varchar = true: "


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


class SqlLanguage(TextLanguage):
    """With a table, each step is a column of a query. Without, it stands wherever it is used."""

    padding = f"'{' ' * STRETCH}'"
    concatenation = " || "
    is_nothing = "{} IS NULL".format
    when = "CASE WHEN {} THEN {} ELSE {} END".format
    either = " OR ".join
    held = "CASE WHEN {0} < {1} THEN {1} WHEN {0} > {2} THEN {2} ELSE {0} END".format
    mid = "substr({}, {}, {})".format
    length = "length({})".format
    position = "instr({}, {})".format
    substituted = "replace({}, {}, {})".format
    parsed = "CAST({} AS DOUBLE PRECISION)".format
    failure = "abs(-9223372036854775807 - sign(length({})))".format
    """An overflow: SQLite has no other way to stop at a value."""
    is_typed = "typeof({}) NOT IN ('text', 'VARCHAR')".format
    is_boolean = "typeof({}) = 'BOOLEAN'".format

    def __init__(self, features: FeatureSet, table: str | None, keep: Sequence[str] = ()) -> None:
        """A query passes the columns of `keep` through."""
        _refuse_unspeakable(features)
        self._layout, self._table = features.encoding.layout, table
        self._levels: list[list[str]] = []
        self._level_of: dict[str, int] = {}
        self._kept = {column: self._cell(column) for column in keep}

    def step(self, name: str, expression: str) -> str:
        if self._table is None:
            return expression
        name = re.sub(r"\W+", "_", f"s{len(self._level_of) + 1} {name}", flags=re.A)[:40]
        used = re.findall(r"""'[^']*'|"[^"]*"|\b(s\d+_\w*)""", expression)  # not in quotes
        level = self._level_of[name] = max(
            (self._level_of.get(one, -1) + 1 for one in used), default=0
        )
        if level == len(self._levels):
            self._levels.append(["*"] if level else [])
        self._levels[level].append(f"{expression} AS {name}")
        return name

    def query(self, comments: Iterable[str], results: Mapping[str, str]) -> str:
        """Return the steps so far, and then a selection of these results by their names."""
        assert self._table is not None
        source, selects = self._source(), []
        for number, columns in enumerate(self._levels, 1):
            select, source = _select(columns, source), sql_identifier(f"{self._table} {number}")
            selects.append(f"{source} AS (\n{select} {BARRIER}\n)")
        names = map(sql_identifier, unique_names([*self._kept, *results]))
        values = [*self._kept.values(), *results.values()]
        last = _select([*map("{} AS {}".format, values, names)], source)
        lines = [*comments, "A number or date that cannot be read stops this with an error."]
        return "".join(f"-- {line}\n" for line in lines) + f"WITH {', '.join(selects)}\n{last};\n"

    def number(self, column: str, is_duration: bool, gap_numbers: Sequence[float]) -> str:
        cell = self._cell(column)
        marks = {one.lower() for one in (*GAPS, *self._layout.missing)} | GAPS_AMONG_NUMBERS
        text = self.step(f"text of {column}", f"lower({_trimmed(cell)})")
        cases = [(f"{cell} IS NULL OR {self._is_among(text, marks)}", "NULL")]
        if is_duration:
            cases.append((_has_only(text, "0123456789:.,+- adyspm"), self.duration_of(text)))
        else:  # SQLite's text of a number lacks its last digits
            cases += [(f"{text} = 'true'", "1"), (f"{text} = 'false'", "0")]
            cases += [(self.is_typed(cell), self.parsed(cell)), self._written_number(text)]
        value = _case("", cases, self.failure(text))
        for gap in gap_numbers:
            value = f"NULLIF({value}, {sql_number(gap)})"
        return value

    def _written_number(self, text: str) -> tuple[str, str]:
        """Return whether text is a number such as $46,832.50, and its value."""
        mark = self._layout.decimal
        group = "." if mark == "," else ","
        changes = {group: "", mark: "."}
        if self._table is not None:  # an expression has no room for the rarer ones
            changes |= dict.fromkeys([*SPACERS, *UNITS, ")"], "") | dict.fromkeys("(\u2212", "-")
        plain = f"trim({text}, {sql_string(UNITS + ' ')})"
        for part, by in changes.items():
            plain = plain if part == by else self.replaced(plain, part, sql_string(by))
        plain = self.step("plain", plain)
        # A mark of thousands has three digits after it, or else it is another decimal mark.
        digits = f"rtrim({text}, {sql_string(UNITS + SPACES + ')')}) || '{mark}'"
        grouped = f"{digits} LIKE '%{group}___{mark}%' AND {text} NOT LIKE '0%'"
        is_grouped = f"({self.find(text, group)} = 0 OR {grouped})"
        # Dividing by 100 would round a second time.
        scale = "'e-2'" if self._layout.percent != 1 else "''"
        exponent = self.when(f"{self.find(text, '%')} > 0", scale, "''")
        is_number = f"{_has_only(plain, '0123456789+-.e')} AND {is_grouped}"
        return is_number, self.parsed(f"{plain} || {exponent}")

    def category(self, column: str, categories: Categories) -> str:
        cell = self._cell(column)
        text = self.step(f"text of {column}", _trimmed(cell))
        lower, words = f"lower({text})", categories.in_lower_case()
        position = str(categories.unseen)
        if categories.numbers:  # a database may hold the category '07' as 7 or 7.00
            decimal = f"{lower} LIKE '%.%' AND {lower} NOT LIKE '%e%'"
            bare = self.when(decimal, f"rtrim(rtrim({lower}, '0'), '.')", lower)
            spelt = {as_text(number).lstrip("0"): at for number, at in categories.numbers.items()}
            position = _look_up(f"ltrim({bare}, '+0')", spelt, position)
        exact = categories.in_each_form()
        gaps = [one for one in exact if exact[one] == categories.gap]
        others = {one: at for one, at in exact.items() if at != categories.gap}
        position = _look_up(text, others, _look_up(lower, words, position))
        cases = [(f"{cell} IS NULL OR {self._is_among(text, gaps)}", str(categories.gap))]
        truths = {truth: words[w] for truth, own in TRUTHS.items() for w in own if w in words}
        if truths and not words.keys() & TRUTHS:
            cases.append((self.is_boolean(cell), _look_up(text, truths, str(categories.unseen))))
        if categories.needs_text:
            cases.append((self.is_typed(cell), self.failure(text)))
        return _case("", cases, position)

    def moment(self, column: str, form: str) -> str:
        cell, date_format = self._cell(column), DateFormat.of(form).checked(column, "SQL")
        is_gap = self._is_among(_trimmed(cell), GAPS.union(self._layout.missing))
        text, cases = f"lower({_trimmed(cell)})", [(f"{cell} IS NULL OR {is_gap}", "NULL")]
        if doubts := self._doubts_of_type(cell, date_format):
            stop = self.parsed(f"{sql_string(LOAD_AS_TEXT)} || {text}")  # DuckDB shows the text
            cases.append((self.either(doubts), stop + " || ''" * (self._table is not None)))
        if self._table is not None:
            text = self.step(f"text of {column}", _case("", cases, text))
            return self.when(f"{text} IS NULL", "NULL", self.date_of(column, text, date_format))
        if re.search(f"%[{OF_ANY_WIDTH}]", date_format.fields):
            raise InputError(
                f"One SQL expression cannot read the dates of {quoted(column)}, whose fields have "
                "no fixed places. Use to_sql_query."
            )
        for patterns, seconds in self.fixed_dates(text, date_format).items():
            fits = [f"{text} LIKE {sql_string(pattern)}" for pattern in patterns]
            cases.append((self.either(fits), seconds))
        return _case("", cases, self.failure(text))

    def _doubts_of_type(self, cell: str, form: DateFormat) -> list[str]:
        """Return the conditions under which DuckDB's read_csv may have changed a date's meaning."""
        doubts = [] if form.is_zoned else [f"typeof({cell}) = 'TIMESTAMP WITH TIME ZONE'"]
        is_typed = f"typeof({cell}) IN ('DATE', 'TIMESTAMP')"
        if "%y" in form.fields and "%m" in form.fields:  # it takes 14-02-20 for 2014
            doubts.append(is_typed)
        elif re.match(r"%m\W%d", form.fields) and self._table is not None:
            # It puts the day first wherever it can. An empty OVER keeps the rows in order.
            latest_day = f"max({self.mid(_trimmed(cell), 9, 2)}) OVER ()"
            doubts.append(f"({is_typed} AND {latest_day} <= '12')")
        return doubts

    def formula(self, formula: Formula, inputs: Sequence[str]) -> str:
        def apply(name: str, *operands: Sql) -> Sql:
            value = self._apply(name, *operands)
            is_long = self._table is not None and len(value.exact) > LONGEST
            return _both(self.step("part", value.exact)) if is_long else value

        value = formula.fold(lambda j: _both(inputs[j]), lambda c: _both(self.constant(c)), apply)
        finite = f"abs({value:bare}) <= {sql_number(sys.float_info.max)}"
        return f"CASE WHEN {finite} THEN {value:bare} END"

    def first_of(self, cases: Sequence[tuple[str, str]], otherwise: str) -> str:
        return _case("", cases, otherwise)

    def pick(self, name: str, position: str, values: Sequence[float]) -> str:
        cases = [(str(at), sql_number(one)) for at, one in enumerate(values) if one != values[-1]]
        return _case(position, cases, self.constant(values[-1]))

    def filled(self, value: str, cell: str, fill: str) -> str:
        return f"COALESCE({value}, {fill})"

    def constant(self, value: float) -> str:
        return sql_number(value)

    def string(self, text: str) -> str:
        return sql_string(text)

    def _cell(self, column: str) -> str:
        """A column is named with its table: SQLite reads a bare name that it lacks as text."""
        if self._table is None:
            return sql_identifier(column)
        return self.step(column, f"{self._source()}.{sql_identifier(column)}")

    def _source(self) -> str:
        return sql_identifier(self._table or "")

    def _is_among(self, text: str, marks: Iterable[str]) -> str:
        """A database plans for one text far sooner than for a list."""
        among = sql_string("|".join(["", *sorted(marks), ""]))
        return self.position(among, f"'|' || {text} || '|'") + " > 0"

    def _apply(self, name: str, *operands: Sql) -> Sql:
        a, b, form = operands[0], operands[-1], operator_named(name).sql
        if name == "div":
            by_zero = f"{a.exact} * power({b:exact}, -1)"
            return Sql(form.format(a=a, b=b.exact), f"COALESCE({a.exact} / {b.exact}, {by_zero})")
        return Sql(form.format(a=a, b=b), form.format(a=_both(a.exact), b=_both(b.exact)))


class PostgreSql(SqlLanguage):
    """Its types are strict, and it raises an error where IEEE arithmetic has 0, infinity or NaN."""

    FORMS: ClassVar = {
        "div": "COALESCE({a} / NULLIF({b}, 0), {a} * {inf})",
        # Below that, a square of the result would underflow.
        "exp": "CASE WHEN {a} < -350 THEN 0 WHEN {a:ordered} > 709.78 THEN {inf} ELSE exp({a}) END",
        "ln": "CASE WHEN {a} > 0 THEN ln({a}) WHEN {a} = 0 THEN -{inf} END",
        "pow": "CASE WHEN {a} = 0 AND {b} < 0 THEN {inf} WHEN {a} < 0 AND {b} <> floor({b}) "
        "THEN NULL WHEN NULLIF(abs({b} * ln(abs(NULLIF({a}, 0)))), 'NaN') > 709 THEN "
        "power(sign({a}), {b}) * CASE WHEN (abs({a}) > 1) = ({b} > 0) THEN {inf} ELSE 0 END "
        "ELSE power({a}, {b}) END",
        "threshold": "CAST({a:ordered} > {b:ordered} AS integer)::float8",
    }
    mid = "substr({}, CAST({} AS integer), greatest(CAST({} AS integer), 0))".format
    position = "strpos({}, {})".format
    parsed = "CAST({} AS text)::float8".format
    failure = "CAST('cannot read ' || {} AS float8)".format
    is_typed = "pg_typeof({}) NOT IN ('text', 'varchar', 'bpchar')".format
    is_boolean = "pg_typeof({}) = 'boolean'::regtype".format

    def constant(self, value: float) -> str:
        return f"{sql_number(value)}::float8"

    def call(self, function: str, value: str) -> str:
        if function == "exp":
            return self._apply(function, _both(f"({value})")).exact
        return super().call(function, value)

    def remainder(self, value: str, divisor: int) -> str:
        return f"CAST({value} AS bigint) % {divisor}"

    def _source(self) -> str:
        return ".".join(map(sql_identifier, (self._table or "").split(".")))

    def _doubts_of_type(self, cell: str, form: DateFormat) -> list[str]:
        return []

    def _apply(self, name: str, *operands: Sql) -> Sql:
        form = self.FORMS.get(name, operator_named(name).sql)
        return _both(form.format(a=operands[0], b=operands[-1], inf="'Infinity'::float8"))


DIALECTS = {"sqlite": SqlLanguage, "duckdb": SqlLanguage, "postgresql": PostgreSql}


def query_language(
    features: FeatureSet, table: str, keep: Sequence[str], dialect: str
) -> SqlLanguage:
    if dialect not in DIALECTS:
        raise InputError(f"Unknown dialect {quoted(dialect)}. {suggest(str(dialect), DIALECTS)}")
    return DIALECTS[dialect](features, table, [keep] if isinstance(keep, str) else keep)


def sql_expressions(features: FeatureSet) -> list[str]:
    """Return one for each of the features' outputs."""
    return write_transform(features, SqlLanguage(features, None))


def sql_query(
    features: FeatureSet, table: str, keep: Sequence[str] = (), dialect: str = "sqlite"
) -> str:
    language = query_language(features, table, keep, dialect)
    outputs = write_transform(features, language)
    comments = map("{} = {}".format, features.names, features.texts)
    return language.query(comments, dict(zip(features.output_names, outputs, strict=True)))


def sql_number(value: float) -> str:
    """Without an exponent, DuckDB reads a number as a decimal."""
    text = repr(value)
    return text if "e" in text else f"{text.removesuffix('.0')}e0"


def sql_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def sql_string(text: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the text {quoted(text)}. Choose another format.")
    return "'" + text.replace("'", "''") + "'"


def _trimmed(cell: str) -> str:
    return f"trim(CAST({cell} AS TEXT), {sql_string(SPACES)})"


def _has_only(text: str, characters: str) -> str:
    return f"ltrim({text}, {sql_string(characters)}) = ''"


def _case(subject: str, cases: Sequence[tuple[str, str]], otherwise: str) -> str:
    whens = (f"WHEN {key} THEN {value}" for key, value in cases)
    words = ["CASE", subject, *whens, "ELSE", otherwise, "END"]
    return " ".join(filter(None, words)) if cases else otherwise


def _look_up(text: str, positions: Mapping[str, int], otherwise: str) -> str:
    return _case(text, [(sql_string(key), str(at)) for key, at in positions.items()], otherwise)


def _select(columns: Sequence[str], source: str) -> str:
    return "SELECT\n  " + ",\n  ".join(columns) + f"\nFROM {source}"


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


def _bare(text: str) -> str:
    """Without its outer brackets. Old versions of SQLite parse only so many levels."""
    return text[1:-1] if text.startswith("(") else text


def _both(text: str) -> Sql:
    return Sql(text, text)
