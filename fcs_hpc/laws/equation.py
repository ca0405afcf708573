"""Reads a user's whole equation, in which the names that are no columns are the unknowns."""

import re
from collections.abc import Collection, Iterable, Sequence
from difflib import SequenceMatcher

from fcs_hpc.errors import InputError, suggest
from fcs_hpc.formula.defining import read_definitions
from fcs_hpc.formula.parse import Template, parse_template
from fcs_hpc.formula.text import formula_text
from fcs_hpc.formula.tokens import TOKEN
from fcs_hpc.formula.tree import Definition, Formula
from fcs_hpc.reading.frames import unique_names
from fcs_hpc.table import Input
from fcs_hpc.wording import flag, quoted

WRITTEN_OUT = (
    "log10(x) = log(x) / log(10)",
    "log2(x) = log(x) / log(2)",
    "tan(x) = sin(x) / cos(x)",
    "atan(x) = asin(x / sqrt(1 + x**2))",
    "acos(x) = pi / 2 - asin(x)",
    "sinh(x) = (exp(x) - exp(-x)) / 2",
    "cosh(x) = (exp(x) + exp(-x)) / 2",
)
"""The functions that an equation may call beside those of any formula."""
LEFT_SIDE = re.compile(r"\s*((?:`[^`]*`|[^=~<>!\[`])*?)\s*[=~](?!=)")
INDEX = r"[\d_].*|max|min|mid|inf|opt|ref"
"""What may follow the letter of a constant."""
UNNAMED = "y"
"""What a target without a name is called."""
MOST_NODES, MOST_UNKNOWNS, ALIKE = 240, 30, 0.75


def sides(text: str, target: str) -> tuple[bool, str]:
    """Return whether its left side, if any, is a logarithm, and its right side for the base e."""
    if not (left := LEFT_SIDE.match(text)):
        return False, text.strip()
    logarithm = re.fullmatch(r"(?:ln|log(10|2)?)\s*\((.*)\)", left[1])
    base, name = logarithm.groups() if logarithm else (None, left[1])
    name, right = name.strip(" `"), text[left.end() :].strip()
    if name != target and not (name.isidentifier() and UNNAMED in (name, target)):
        raise InputError(
            f"The equation gives {quoted(name)}, but the target is {quoted(target)}. Choose "
            "another target, or solve the equation for this one or its log."
        )
    return bool(logarithm), f"log({base}) * ({right})" if base else right


def read_equation(text: str, inputs: Sequence[Input]) -> tuple[Template, list[str]]:
    """Return its template and the names of its unknowns, from the left. Each ? gets a name."""
    columns = {item.column for item in inputs}
    if "e" not in columns:
        text = re.sub(r"(?<![\w`.])e(?=\s*(\^|\*\*))", "exp(1)", text)
    words = (one["name"] for one in TOKEN.finditer(text) if one["called"] is None)
    names = [word.strip("`") for word in words if word]
    unknowns = [Input(name) for name in dict.fromkeys(names) if name not in {*columns, "pi"}]
    formula, free = parse_template(
        text,
        [*inputs, *unknowns],
        plain=True,
        definitions=(*read_definitions(WRITTEN_OUT), Definition("ln", ("x",), Formula(("ln", 0)))),
        noun="column of numbers",
    )
    places = dict(zip(usual_names(len(free), [*columns, *names]), free, strict=True))
    nodes = [*formula.nodes]
    for j, item in enumerate(unknowns, len(inputs)):
        if own := tuple(at for at, n in enumerate(nodes) if isinstance(n, int) and n == j):
            places[item.column] = own
    nodes = [1.0 if isinstance(n, int) and n >= len(inputs) else n for n in nodes]
    if len(nodes) > MOST_NODES or len(places) > MOST_UNKNOWNS:
        raise InputError(
            f"An equation can have at most {MOST_NODES} nodes and {MOST_UNKNOWNS} unknowns."
        )
    names = sorted(places, key=places.__getitem__)
    return Template(Formula(tuple(nodes), neat=True), tuple(map(places.__getitem__, names))), names


def check_unknowns(
    names: Sequence[str], columns: Collection[str], used: Collection[str], target: str
) -> None:
    """Refuse an unknown that is likely meant for a column. The equation has those `used`."""
    for name in names:
        if name == target and name != UNNAMED:
            raise InputError(f"The equation uses the target {quoted(name)}. Solve it for that.")
        for column in (one for one in columns if _is_misspelt(name, one, one in used)):
            raise InputError(
                f"The equation names {quoted(name)}, which is no column. Did you mean "
                f"{quoted(column)}? If it is a constant to fit, give it another name."
            )
    if not used:
        hint = min((suggest(name, columns) for name in names or [""]), key=lambda s: s[0] != "D")
        raise InputError(f"{flag('equation')} has to use a column, and names none. {hint}")


def _is_misspelt(name: str, column: str, is_used: bool) -> bool:
    """Short names are all alike. One such as age50, age_max or Kage is meant as a constant, and so
    is Vmax beside Tmax."""
    name, column = name.casefold(), column.casefold()
    marked = (
        rf"{re.escape(column)}[\d_].*|(?!{re.escape(column[:1])}).({re.escape(column)}|{INDEX})"
    )
    if len(name) < 3 or re.fullmatch(marked, name):
        return name == column and not is_used
    return SequenceMatcher(None, name, column).ratio() >= ALIKE


def usual_names(count: int, taken: Iterable[str]) -> list[str]:
    """Return c1, c2 and so on."""
    names = [*dict.fromkeys(taken)]
    return unique_names([*names, *(f"c{k + 1}" for k in range(count))])[len(names) :]


def form_text(template: Template, names: Sequence[str], inputs: Sequence[Input]) -> str:
    """Write it with names for its constants, as `read_equation` reads it."""
    formula = template.with_columns({k: len(inputs) + k for k in range(len(names))})
    return formula_text(formula, [*inputs, *map(Input, names)])
