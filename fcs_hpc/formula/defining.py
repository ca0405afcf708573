"""Reads the user's own operators, such as hill(x, k) = x / (x + k)."""

import re
from functools import lru_cache

from fcs_hpc._core.definitions import LIMITS
from fcs_hpc.errors import InputError
from fcs_hpc.formula.operators import NUMBER_OF
from fcs_hpc.formula.parse import parse_template
from fcs_hpc.formula.text import CALLS, name_text
from fcs_hpc.formula.tokens import NAME
from fcs_hpc.formula.tree import Definition, Formula
from fcs_hpc.table import Input
from fcs_hpc.wording import flag, listed, quoted

MOST_DEFINITIONS = 20
EXAMPLE = "hill(x, k) = x / (x + k)"
HEAD = re.compile(r"\s*(\w+)\s*\(([^()]*)\)\s*=(?!=)(.*)", re.DOTALL)


@lru_cache
def read_definitions(texts: tuple[str, ...]) -> tuple[Definition, ...]:
    """Each may use those before it."""
    if len(texts) > MOST_DEFINITIONS:
        raise InputError(f"{flag('define')} takes at most {MOST_DEFINITIONS} operators.")
    definitions: tuple[Definition, ...] = ()
    for text in texts:
        try:
            definitions += (_definition(text, definitions),)
        except InputError as error:
            raise InputError(f"{flag('define')} {quoted(text)}: {error}") from None
    return definitions


def _definition(text: str, earlier: tuple[Definition, ...]) -> Definition:
    head = HEAD.fullmatch(text)
    names = [head[1], *map(str.strip, head[2].split(","))] if head else [""]
    name, *parameters = names
    if name in {*CALLS, *NUMBER_OF, "pi", *(one.name for one in earlier)}:
        raise InputError(f"The name {name} is taken. Choose another.")
    if not head or not all(name_text(one) == one and re.fullmatch(NAME, one) for one in names):
        raise InputError(f"Write it like {EXAMPLE!r}.")
    if not len(set(parameters)) == len(parameters) <= LIMITS["parameters"]:
        raise InputError(f"Give it up to {LIMITS['parameters']} parameters, with different names.")
    inputs, noun = [*map(Input, parameters)], f"parameter of {name}"
    body, free = parse_template(head[3].strip(), inputs, plain=True, definitions=earlier, noun=noun)
    if free:
        raise InputError("Make the ? a parameter. The search fits an argument that is a constant.")
    if unused := [one for j, one in enumerate(parameters) if j not in body.columns]:
        raise InputError(f"It never uses {listed(unused)}. Leave that out.")
    if not 1 < len(body.nodes) <= LIMITS["nodes"]:
        raise InputError(f"It needs from 2 to {LIMITS['nodes']} nodes, and has {len(body.nodes)}.")
    return Definition(name, tuple(parameters), Formula(body.nodes, neat=True))
