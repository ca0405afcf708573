"""An assessment's tables as text, which the terminal and the page share."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fcs_hpc.assessment.stability import STABLE_SHARE
from fcs_hpc.assessment.verdicts import interval_text, number_text
from fcs_hpc.formula.text import name_text
from fcs_hpc.model.symbols import Symbols
from fcs_hpc.store.assessment import Assessment
from fcs_hpc.store.metrics import LEVEL
from fcs_hpc.store.run_result import RunResult

INTERVAL = f"{LEVEL:.0%} interval"
RARE = 0.2
"""A pair or a term that comes back less often is only in the JSON."""


class Exhibit(NamedTuple):
    caption: str
    header: list[str]
    rows: list[list[str]]
    names: int = 1
    """How many of the first columns are no numbers."""


def tables(result: RunResult, symbols: Symbols, most_rows: int) -> list[Exhibit]:
    assert result.assessment is not None
    found = result.assessment
    every = [_sizes(found, most_rows), _parts(result, found, symbols), _coefficients(found)]
    every += (one._replace(rows=one.rows[:most_rows]) for one in _recurring(found, symbols))
    return [table for table in every if table.rows]


def _sizes(found: Assessment, most_rows: int) -> Exhibit:
    spread = np.linspace(0, len(found.sizes) - 1, most_rows - 1).round()
    rows = [
        [
            f"{size.nodes}{' *' if size.nodes == found.suggested_nodes else ''}",
            number_text(size.score),
            interval_text(size.interval),
            number_text(size.loss, ".4g"),
            *(number_text(gap, "+.3f") for gap in (size.linear_difference, size.forest_difference)),
        ]
        for place, size in enumerate(found.sizes)
        if place in spread or size.nodes == found.suggested_nodes
    ]
    caption = (
        "By size, on unseen rows. * is the smallest with a loss within a standard error of the "
        f"least: --size {found.suggested_nodes}."
    )
    header = ["nodes", found.metric, INTERVAL, "loss", "over linear", "over forest"]
    return Exhibit(caption, header, rows)


def _parts(result: RunResult, found: Assessment, symbols: Symbols) -> Exhibit:
    rows = [
        [name, _short(term.text, symbols), _mark(term.stable), f"{term.share:.0%}"]
        for name, terms in zip(result.features.names, found.parts, strict=False)
        for term in terms
    ]
    caption = (
        f"This model's terms. A stable one comes back, but for its constants, in "
        f"{STABLE_SHARE:.0%} of the resamples, and its columns clearly matter on unseen rows."
    )
    return Exhibit(caption, ["in", "term", "stable", "comes back"], rows, 3)


def _coefficients(found: Assessment) -> Exhibit:
    rows = [
        [
            one.term if one.label is None else f"{one.term} for {name_text(one.label)}",
            number_text(one.value, ".4g"),
            interval_text(one.interval, ".4g"),
        ]
        for one in found.coefficients
    ]
    caption = "The coefficients, if the formulas are taken as given."
    return Exhibit(caption, ["term", "coefficient", INTERVAL], rows)


def _recurring(found: Assessment, symbols: Symbols) -> Iterator[Exhibit]:
    def named(*columns: str) -> list[str]:
        return [name_text(symbols.name(column)) for column in columns]

    yield Exhibit(
        "The commonest columns.",
        ["column", "stable", "comes back"],
        [[*named(one.name), _mark(one.stable), f"{one.share:.0%}"] for one in found.columns],
        2,
    )
    yield Exhibit(
        "The commonest pairs of columns within a term.",
        ["column", "with", "comes back"],
        [[*named(*one.columns), f"{one.share:.0%}"] for one in found.pairs if one.share >= RARE],
        2,
    )
    common = [one for one in found.terms if one.share >= max(RARE, 2 / len(found.scores))]
    yield Exhibit(
        "The commonest terms.",
        ["term", "stable", "comes back"],
        [[_short(one.text, symbols), _mark(one.stable), f"{one.share:.0%}"] for one in common],
        2,
    )
    yield Exhibit(
        "Columns that stand in for each other: they are alike, and seldom used together.",
        ["column", "or", "either comes back", "correlation"],
        [[*named(*s.columns), f"{s.share:.0%}", f"{s.correlation:.2f}"] for s in found.stand_ins],
        2,
    )


def _mark(stable: bool) -> str:
    return "yes" if stable else "no"


def _short(text: str, symbols: Symbols) -> str:
    """A formula's text with the symbols for its long names."""
    short = {name_text(name): symbol for name, symbol in symbols.of_name.items()}
    names = r'"(?:[^"\\]|\\.)*"|`(?:[^`]|``)*`|\w+'
    return re.sub(names, lambda name: short.get(name[0], name[0]), text)
