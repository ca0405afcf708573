"""What a table's columns mean beyond numbers and text: dates, orders and row numbers."""

import csv
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from fcs_hpc.errors import InputError, suggest
from fcs_hpc.reading.columns import find
from fcs_hpc.reading.frames import Parts, sorted_codes
from fcs_hpc.reading.numerals import PERCENT
from fcs_hpc.table.dates import DAY, date_text
from fcs_hpc.table.inputs import Calendar
from fcs_hpc.table.spellings import recognised
from fcs_hpc.table.times import CLOCK, ISO, ZONED, ambiguity, readings, split_format
from fcs_hpc.wording import Remarks, listed, quoted, tidy

Orders = Mapping[str, tuple[str, ...]]
MOSTLY_EMPTY, MOSTLY_COUNTING = 0.5, 0.9
SERIAL_OF_1970, SERIALS = 25_569, (18_264, 54_789)
"""A spreadsheet numbers its days. These are the ones from 1950 to 2049."""
_DATE_NAME = re.compile(r"(?<![a-z])(date|datum|fecha)|date$|timestamp", re.I)
_UNNAMED = re.compile(r"(Unnamed: 0(\.\d+)*|\.\.\.1|column_1)?")
"""What pandas, R's readr and our reader call a first column that has no name."""


class Reading(NamedTuple):
    """What a preset and a run's settings decide of the dataset that a table becomes."""

    drop_gaps: bool = False
    """Whether a row with a gap is left out, and not filled."""
    interpret: bool = False
    """Whether gaps are marked, dates give their parts, and categories get orders and levels."""
    drop_numbering: bool = False
    """Whether a nameless column of row numbers is left out."""
    screens: bool = False
    """Whether codes for gaps, identifiers of subjects and copies of rows are found."""
    expects_law: bool = False
    named: Collection[str] = ()
    """The user's formulas and names. No column that they mention is left out."""
    percent: float = PERCENT
    per: str | int | None = None

    def mentions(self, column: str) -> bool:
        return any(re.search(rf"(?<!\w){re.escape(column)}(?!\w)", text) for text in self.named)


@dataclass(frozen=True)
class Meanings:
    dates: Mapping[str, str] = field(default_factory=dict)
    """The format of each column of dates."""
    orders: Orders = field(default_factory=dict)
    time: str | None = None
    """The column that orders the rows, of which formulas see only the parts."""
    dates_as_text: bool = False
    """Whether dates that repeat have indicators too, however many they are."""
    calendars: Mapping[str, Calendar] = field(default_factory=dict)
    """An earlier encoding's, so that a trend means the same in every resample."""

    def described(self) -> list[Any]:
        """For a digest: what the cells alone do not say."""
        formats = {name: split_format(form)[0] for name, form in self.dates.items()}
        formats = {name: form for name, form in formats.items() if not form.startswith(ISO)}
        return [[formats, dict(self.orders)]] if formats or self.orders else []


def row_numbers(table: Parts, taken: Collection[object], remarks: Remarks) -> list[int]:
    """The columns without a name that number the rows, which may since have been filtered."""
    found, numbered = [], "column_2" in table.names
    for position, name in enumerate(table.names):
        if _UNNAMED.fullmatch(name) and position not in taken and not numbered:
            column = table.numbers[:, position]
            if ((column >= 0) & (column == np.floor(column))).all() and (
                len(np.unique(column)) == len(column)
                or np.mean(np.diff(column) == 1) >= MOSTLY_COUNTING
            ):
                found.append(position)
    if found:
        remarks.warnings.append(
            f"Left out as row numbers: {listed([table.names[position] for position in found])}, "
            "without a name of its own. If it is a measurement, name it."
        )
    return found


def date_formats(
    features: Parts,
    durations: Collection[str],
    skipped: Collection[str],
    given: str | None,
    remarks: Remarks,
) -> dict[str, str]:
    """Return the format of each column of dates, and of durations that may be times of day."""
    formats: dict[str, str] = {}
    for position, name in enumerate(features.names):
        if name in skipped:
            continue
        if position in features.texts:
            texts = sorted_codes(features.texts[position])[1]
            if len(found := list(readings(texts, name, given))) > 1:
                raise ambiguity(texts, name, found)
            formats |= {name: found[0]} if found else {}
        elif name in durations:
            seconds = features.numbers[:, position]
            formats |= {} if ((seconds < 0) | (seconds >= DAY)).any() else {name: CLOCK}
        elif _DATE_NAME.search(name):
            days = features.numbers[:, position]
            if (
                len(days := days[~np.isnan(days)])
                and SERIALS[0] <= min(days) <= max(days) < SERIALS[1]
            ):
                remarks.warnings.append(
                    f"{quoted(name)} counts as a number. If {days[0]:g} is a spreadsheet's "
                    f"{date_text((days[0] - SERIAL_OF_1970) * DAY)}, format the column as dates, "
                    "which also gives seasons and weekdays."
                )
    if zoned := [name for name, form in formats.items() if ZONED in form]:
        remarks.notes.append(f"Times with a zone count in UTC: {listed(zoned)}.")
    return formats


def given_orders(entries: Iterable[str], names: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Read `--ordered COLUMN=A,B,C`. A category with a comma stands in double quotes."""
    orders = {}
    for entry in entries:
        column, _, rest = " ".join(entry.splitlines()).partition("=")
        order = tuple(map(tidy, next(csv.reader([rest], skipinitialspace=True), [])))
        name = names[find(column.strip(), names, "--ordered")] if len(order) > 1 else None
        if name is None or "" in order or len(set(order)) < len(order) or name in orders:
            raise InputError(
                "--ordered takes a column once, with two or more different categories from the "
                f"lowest up, such as cut=Fair,Good,Ideal, and not {quoted(entry)}."
            )
        orders[name] = order
    return orders


def checked_orders(features: Parts, orders: Orders, remarks: Remarks) -> Orders:
    """An order may list categories that no row has, or leave some out. Both at once is a typo."""
    for position, cells in features.texts.items():
        if order := orders.get(name := features.names[position]):
            seen = set(recognised(cells, order)[1])
            absent, others = [one for one in order if one not in seen], sorted(seen - set(order))
            if absent and others:
                raise InputError(
                    f"--ordered: column {quoted(name)} has no category {quoted(absent[0])}. "
                    f"{suggest(absent[0], others)}"
                )
            if others:
                remarks.warnings.append(
                    f"The order of {quoted(name)} leaves out {listed(others)}, whose values are "
                    "fitted freely."
                )
    return {name: order for name, order in orders.items() if name in features.names}


def mostly_empty(features: Parts) -> list[str]:
    """A warning, if any."""
    shares = features.gaps().mean(axis=0)
    order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares > MOSTLY_EMPTY)]
    if not len(order):
        return []
    return [
        f"Mostly empty, so that what formulas say of their values rests on few rows: "
        f"{listed([features.names[position] for position in order])}."
    ]
