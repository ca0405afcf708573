"""Which inputs a table's columns give, as learnt from the training rows."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.reading.frames import Cells, Parts, sorted_codes
from fcs_hpc.table import dates
from fcs_hpc.table.inputs import Input
from fcs_hpc.table.meanings import Meanings
from fcs_hpc.table.spellings import merged
from fcs_hpc.types import Floats, Integers
from fcs_hpc.wording import counted, listed

MOST_INDICATORS = 50
"""For one text column: its commonest categories get them."""
MOST_DATES_AS_TEXT = 12
"""So few dates, such as the waves of a survey, are categories as well."""
MOST_KNOWN = 10_000
"""Of one text column's categories, which are remembered to tell unseen ones."""
FEWEST_ROWS_PER_CATEGORY = 2
"""Cross-validation can learn nothing of a category that one row has."""


class Made(NamedTuple):
    inputs: tuple[Input, ...]
    """The original ones come first."""
    notes: tuple[str, ...]
    known: dict[str, tuple[str, ...]]


def make_inputs(parts: Parts, train_rows: Integers, codes: bool, meanings: Meanings | None) -> Made:
    """Without `meanings`, as under the frozen presets: dates are text, and all gaps are filled."""
    medians, gaps = _medians(parts.numbers[train_rows]).tolist(), parts.gaps()
    in_training, in_all = gaps[train_rows].sum(axis=0).tolist(), gaps.sum(axis=0).tolist()
    inputs: list[Input] = []
    known, unused, capped = {}, [], []
    for position, name in enumerate(parts.names):
        cells, has_gaps = parts.texts.get(position), bool(in_training[position])
        if cells is None:
            median = medians[position]
            made = [] if math.isnan(median) else [Input(name, fill=median)]
        elif codes:
            made = [_code(name, cells, train_rows)]
        elif meanings and name == meanings.time:
            made = []
        else:
            counts = merged(Counter(filter(_is_text, cells[train_rows].tolist())))
            if meanings and name in meanings.dates and not meanings.dates_as_text:
                counts = counts if len(counts) <= MOST_DATES_AS_TEXT else Counter()
            if made := _indicators(name, counts, fills=not meanings):
                known[name] = tuple(sorted(text for text, _ in counts.most_common(MOST_KNOWN)))
                capped += [name] if len(made) < len(counts) else []
        if meanings and name in meanings.dates:
            times = np.floor(parts.numbers[train_rows, position])  # of day, in seconds
            if cells is not None:
                times = dates.moments(cells[train_rows], name, meanings.dates[name])
            made += _date_parts(name, times[~np.isnan(times)], meanings)
        lacking = in_training[position]
        if meanings and min(lacking, len(train_rows) - lacking) >= FEWEST_ROWS_PER_CATEGORY:
            made.append(Input(name, "missing", fill=1.0, of_text=cells is not None))
        if not made and not (meanings and name == meanings.time):
            unused.append(name)
        inputs += [replace(item, has_gaps=has_gaps) for item in made]
    if not inputs:
        raise InputError(
            f"No column is usable: in the training rows, {listed(unused or parts.names)} hold only "
            "gaps or text that never repeats."
        )
    notes = _notes(inputs, unused, capped)
    notes += _gap_notes(inputs, dict(zip(parts.names, in_all, strict=True)), meanings is not None)
    return Made(tuple(sorted(inputs, key=lambda item: not item.is_original)), tuple(notes), known)


def _is_text(cell: object) -> bool:
    return cell is not None


def _medians(numbers: Floats) -> Floats:
    """By column, over the filled cells, which it sorts. numpy.nanmedian loops in Python."""
    filled = np.count_nonzero(~np.isnan(numbers), axis=0)
    numbers.sort(axis=0)
    columns = np.arange(numbers.shape[1])
    return numbers[(filled - 1) // 2, columns] / 2 + numbers[filled // 2, columns] / 2


def _code(name: str, cells: Cells, train_rows: Integers) -> Input:
    codes, categories = sorted_codes(cells)
    counts = np.bincount(codes[train_rows] + 1, minlength=2)[1:]
    return Input(name, "code", categories=tuple(categories), fill=float(counts.argmax()))


def _indicators(name: str, counts: Mapping[str, int], fills: bool) -> list[Input]:
    """With `fills`, a gap counts as the commonest category."""
    commonest = sorted(counts, key=lambda text: (-counts[text], text))[:MOST_INDICATORS]
    return [
        Input(name, "indicator", text, fill=float(fills and text == commonest[0]))
        for text in sorted(commonest)
        if counts[text] >= FEWEST_ROWS_PER_CATEGORY
    ]


def _date_parts(name: str, times: Floats, meanings: Meanings) -> Iterator[Input]:
    if not len(times):
        return
    calendar = meanings.calendars.get(name) or dates.calendar_of(times, meanings.dates[name])
    for part in dates.parts_in(times, calendar):
        values = dates.part_of(times, part, calendar)
        item = Input(name, "indicator", part=part, calendar=calendar)
        if part in dates.NUMBERS:
            yield replace(item, kind="date", fill=float(np.median(values)))
        if part in dates.CYCLES:
            counts = np.bincount(values.astype(np.intp))
            for position in np.flatnonzero(counts >= FEWEST_ROWS_PER_CATEGORY).tolist():
                yield replace(item, category=dates.CYCLES[part][position])


def _notes(inputs: list[Input], unused: list[str], capped: list[str]) -> list[str]:
    notes = []
    kind_of = {item.column: item.kind for item in inputs if item.is_original}
    if coded := [name for name, kind in kind_of.items() if kind == "code"]:
        notes.append(f"Text is coded 0, 1, ... in sorted order: {listed(coded)}.")
    if indicated := [name for name, kind in kind_of.items() if kind == "indicator"]:
        count = sum(item.kind == "indicator" and item.is_original for item in inputs)
        notes.append(f"Text became {counted(count, 'indicator')}: {listed(indicated)}.")
    if capped:
        notes.append(f"Rare categories have no indicator: {listed(capped)}.")
    for name in dict.fromkeys(item.column for item in inputs if item.part):
        own = (item.part.partition("_")[0] for item in inputs if item.part and item.column == name)
        notes.append(f"The dates in {listed([name])} give: {', '.join(dict.fromkeys(own))}.")
    if unused:
        notes.append(f"Not used, as no training value is a number or repeats: {listed(unused)}.")
    return notes


def _gap_notes(inputs: list[Input], gaps: Mapping[str, int], marked: bool) -> list[str]:
    used = [name for name in dict.fromkeys(item.column for item in inputs) if gaps[name]]
    numeric = {item.column for item in inputs if item.kind in ("number", "date")}
    notes = []
    if filled := [name for name in used if name in numeric or not marked]:
        notes.append(
            f"Filled {counted(sum(gaps[name] for name in filled), 'missing value')} with the "
            f"training rows' median{'' if marked else ' or commonest category'}: {listed(filled)}."
        )
    if marked and (texts := [name for name in used if name not in numeric]):
        notes.append(f"A gap is a category of its own in {listed(texts)}.")
    return notes
