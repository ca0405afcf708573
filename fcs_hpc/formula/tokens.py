"""Turns a formula's text into Python's syntax, and remembers where each piece came from."""

import json
import math
import re
from bisect import bisect_right
from collections.abc import Collection, Iterator, Mapping
from itertools import accumulate
from typing import NamedTuple

from fcs_hpc.errors import suggest
from fcs_hpc.formula.text import name_text

SIGNS = {
    "^": "**",
    "\N{SUPERSCRIPT TWO}": "** 2",
    "\N{SUPERSCRIPT THREE}": "** 3",
    "\N{MULTIPLICATION SIGN}": "*",
    "\N{MINUS SIGN}": "-",
    "\N{GREATER-THAN OR EQUAL TO}": ">=",
    "\N{LESS-THAN OR EQUAL TO}": "<=",
}
"""Other spellings of Python's."""
_PARTING = rf"\s`()\[\]*/+=,<>!?{''.join(SIGNS)}\-"
NAME = rf"`(?:[^`]|``)*`|[^\d.{_PARTING}][^{_PARTING}]*"
TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |\[\s*(?P<column>{NAME})\s*==\s*(?:(?P<category>"(?:[^"\\]|\\.)*")|'(?P<bare>[^']*)')\s*\]
    |(?P<name>{NAME})(?P<called>(?=\s*\())?
    |(?P<sign>\*\*|[<>=!]=|[-+*/()\[\],<>?{"".join(SIGNS)}])
    |\S""",
    re.VERBOSE,
)
LEVELS_HINT = (
    "k[column] needs the default preset and a column of categories, such as text or "
    "weekday(date), and is written without spaces."
)


class UnreadableError(ValueError):
    """Its message completes a sentence on the formula."""


class Token(NamedTuple):
    source: str
    start: int
    end: int
    """In the text."""


class Source:
    """Input j becomes xj, function j becomes fj, and a ? becomes q with its place in the text."""

    def __init__(
        self, text: str, positions: Mapping[str, int], functions: list[str], noun: str
    ) -> None:
        """`positions` has the inputs as formulas print them. `noun` says what they are."""
        self._text, self._positions, self._functions, self._noun = text, positions, functions, noun
        self._tokens = [*self._tokenised()]
        self._starts = [0, *accumulate(len(token.source) + 1 for token in self._tokens)]
        self.python = " ".join(token.source for token in self._tokens)

    def part(self, start: int, end: int | None = None) -> str:
        """The text that a stretch of `python` came from."""
        first = self._tokens[bisect_right(self._starts, start) - 1]
        last = self._tokens[-1 if end is None else bisect_right(self._starts, end - 1) - 1]
        return self._text[first.start : last.end]

    def _tokenised(self) -> Iterator[Token]:
        text, end = self._text, 0
        # Such as weekday(date), which would otherwise pass for several tokens.
        phrases = [
            name for name in self._positions if name in text and not re.fullmatch(NAME, name)
        ]
        while found := TOKEN.search(text, end):
            start = found.start()
            whole = max(
                (one for one in phrases if text.startswith(one, start)), key=len, default=""
            )
            end = start + len(whole) if whole else found.end()
            yield Token(f"x{self._positions[whole]}" if whole else self._source(found), start, end)

    def _source(self, found: re.Match[str]) -> str:
        if found["number"] or found["sign"]:
            return f"q{found.start()}" if found[0] == "?" else SIGNS.get(found[0], found[0])
        if found["column"]:
            category = found["category"] or json.dumps(found["bare"], ensure_ascii=False)
            return self._input(f"[{_canonical(found['column'])} == {category}]")
        if not found["name"]:
            raise UnreadableError(f"has a stray {found[0]!r}")
        name = _canonical(found["name"])
        if found["called"] is not None and found["name"] in self._functions:
            return f"f{self._functions.index(found['name'])}"
        if found["called"] is not None and name not in self._positions and name != "pi":
            raise UnreadableError(_no_function(name, self._functions, self._positions))
        return repr(math.pi) if name == "pi" and name not in self._positions else self._input(name)

    def _input(self, name: str) -> str:
        if name not in self._positions:
            hint = suggest(name, self._positions)
            hint = LEVELS_HINT if name == "k" and "k[" in self._text else hint
            raise UnreadableError(f"names {name}, which is no {self._noun}. {hint}")
        return f"x{self._positions[name]}"


def _no_function(name: str, functions: list[str], inputs: Collection[str]) -> str:
    meant = [one for one in inputs if one.lstrip("`").startswith(name)]
    hint = f"Did you mean {meant[0]}?" if meant else suggest(name, functions)
    return f"calls {name}, which is no function. {hint}"


def _canonical(name: str) -> str:
    """Backticks may stand round a name that needs none."""
    bare = name.strip("`")
    return name_text(bare) if bare.isidentifier() and len(name) - len(bare) in (0, 2) else name
