"""How an exported C file computes each input from its cell."""

import math
from collections.abc import Iterable

from fcs_hpc.formula.export.date_parts import Moment, cycle_values, part_expression
from fcs_hpc.table import Encoding, Input

HELPERS = {
    "indicator": """\
static double indicator(const char *cell, const char *category, double fill) {
    return lacks(cell) ? fill : matches(cell, category);
}""",
    "lookup": """\
// A text's value is at its place in `values`. So is a number's, however it is spelt; NAN is none.
static double lookup(const char *cell, const char *const texts[], const double numbers[],
                     const double values[], double other, double fill) {
    if (lacks(cell)) return fill;
    const int at = (int)position(cell, texts, -1);
    const double number = spelt(cell);
    for (int i = 0; at < 0 && texts[i]; i++)
        if (numbers[i] == number) return values[i];
    return at < 0 ? other : values[at];
}""",
    "spelt": """\
static double spelt(const char *cell) {
    char *end;
    const double number = strtod(cell, &end);
    if (end != cell) return matches(end, "") && !strpbrk(cell, "xX") ? number : NAN;
    cell += strspn(cell, " ");
    if (starts(cell, "true") && matches(cell + 4, "")) return 1;
    return starts(cell, "false") && matches(cell + 5, "") ? 0 : NAN;
}""",
    "moment": """\
// A date as in training, or as 2024-12-31 23:59:59. Any other text is a gap, and `read` is 0.
static Moment moment(const char *cell, const char *format) {
    Moment at = scanned(cell, format);
    return at.read ? at : scanned(cell, "%Y-%m-%d %H:%M:%S");
}""",
    "scanned": """\
typedef struct { int read; double days, clock, month, hour; } Moment;

static Moment scanned(const char *cell, const char *format) {
    static const char *const MONTHS[] = {"jan", "feb", "mar", "apr", "may", "jun",
                                         "jul", "aug", "sep", "oct", "nov", "dec"};
    static const char LETTERS[] = "YymdHIMS";
    long n[] = {1970, -1, 1, 1, 0, -1, 0, 0}, afternoon = 0;
    Moment at = {0, 0, 0, 0, 0};
    if (lacks(cell)) return at;
    for (cell += strspn(cell, " "); *format && !matches(cell, ""); format++) {
        if (*format != '%') {
            if (*cell != *format && !(*cell == 'T' && *format == ' ')) {
                if (strchr("Z+-", *cell) && *format == ':') break;
                return at;
            }
            cell++;
        } else if (*++format && strchr(LETTERS, *format)) {
            long *field = n + (strchr(LETTERS, *format) - LETTERS), digits = 0;
            const int most = field == n ? 4 : 2;
            for (*field = 0; digits < most && isdigit((unsigned char)*cell); digits++)
                *field = 10 * *field + *cell++ - '0';
            if (digits < (field == n ? 4 : 1)) return at;
        } else if (*format) {
            for (int m = 0; m < 12 && strchr("bB", *format); m++)
                if (starts(cell, MONTHS[m])) n[2] = m + 1;
            if (*format == 'p') afternoon = starts(cell, "pm");
            while (isalnum((unsigned char)*cell)) cell++;
        }
    }
    if (n[1] >= 0) n[0] = n[1] + (n[1] < 69 ? 2000 : 1900);
    if (n[5] >= 0) n[4] = n[5] % 12 + 12 * afternoon;
    if (n[2] < 1 || n[2] > 12 || n[3] < 1 || n[3] > 31 || n[4] > 23) return at;
    // Counted from March, a year has its leap day last.
    const long y = n[0] - (n[2] < 3), day = (153 * ((n[2] + 9) % 12) + 2) / 5 + n[3];
    at.days = (double)(365 * y + y / 4 - y / 100 + y / 400 + day - 719469);
    at.clock = (double)(3600 * n[4] + 60 * n[6] + n[7]);
    at.read = 1, at.month = (double)(n[2] - 1), at.hour = (double)n[4];
    return at;
}""",
    "starts": """\
static int starts(const char *cell, const char *word) {  // in either case
    while (*word && tolower((unsigned char)*cell) == *word) cell++, word++;
    return !*word;
}""",
    "lacks": """\
static int lacks(const char *cell) { return !cell || position(cell, GAPS, -1) >= 0; }""",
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
"""Each stands before those that it needs."""


def input_lines(encoding: Encoding, places: dict[str, str]) -> list[str]:
    """They define x0, x1, ... `places` has each column's cell."""
    lines = []
    moments: dict[str, str] = {}
    for j, item in enumerate(encoding.inputs):
        cell = places[item.column]
        if item.calendar and item.column not in moments:
            moments[item.column] = name = f"date{len(moments)}"
            lines.append(f"const Moment {name} = moment({cell}, {c_string(item.calendar.format)});")
        value = _of_date(item, moments[item.column]) if item.part else _input(item, cell, encoding)
        lines.append(f"const double x{j} = {value};")
    return lines


def _input(item: Input, cell: str, encoding: Encoding) -> str:
    if item.reads == "number":
        gaps = filter(math.isfinite, encoding.layout.gap_numbers)
        is_gap = " || ".join([f"isnan({cell})", *(f"{cell} == {gap!r}" for gap in gaps)])
        return f"{is_gap} ? {item.fill!r} : {cell if item.kind == 'number' else 0}"
    if item.kind == "missing":
        return f"lacks({cell})"
    number_of, table = encoding.spelt_numbers(item.column), item.table
    if item.category is not None and item.category not in number_of:
        return f"indicator({cell}, {c_string(item.category)}, {item.fill!r})"
    numbers = _doubles(repr(number_of[one]) if one in number_of else "NAN" for one in table)
    arrays = (
        f"(const char *const[]){c_strings(table)}",
        numbers,
        _doubles(map(repr, table.values())),
    )
    return f"lookup({cell}, {', '.join(arrays)}, {item.otherwise!r}, {item.fill!r})"


def _of_date(item: Input, name: str) -> str:
    moment = Moment(*(f"{name}.{field}" for field in Moment._fields))
    value = part_expression(item, moment, repr, "fmod({}, {})")
    if item.kind != "date":
        value = f"{_doubles(map(repr, cycle_values(item)))}[(int){value}]"
    return f"{name}.read ? {value} : {item.fill!r}"


def _doubles(numbers: Iterable[str]) -> str:
    return f"(const double[]){{{', '.join(numbers)}}}"


def c_strings(texts: Iterable[str]) -> str:
    """An array's initialiser, which ends with NULL."""
    return f"{{{', '.join([*map(c_string, texts), 'NULL'])}}}"


def c_string(text: str) -> str:
    """In UTF-8. Two question marks would start a trigraph."""
    plain = set(range(32, 127)) - set(b'"\\?')
    content = text.encode(errors="replace")
    return '"' + "".join(chr(c) if c in plain else f"\\{c:03o}" for c in content) + '"'
