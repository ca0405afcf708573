"""The rules for text: which cells are gaps, and which columns are numbers after all.

A column is judged as a whole, by its distinct cells, so that its type does not depend on the
order of the rows.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.reading.frames import Cells, Parts, as_text
from fcs_hpc.reading.numerals import DURATION, GAPS, PERCENT, Numeral, is_gap_among_numbers, numeral
from fcs_hpc.reading.options import TableOptions, Trained
from fcs_hpc.reading.raw import Raw
from fcs_hpc.wording import Remarks, listed, quoted, tidy

Numerals = dict[Any, Numeral]
"""What each distinct cell of a column stands for, but for the gaps."""


def settle(
    raw: Raw,
    names: list[str],
    as_words: set[int],
    options: TableOptions,
    remarks: Remarks,
    trained: Trained | None = None,
) -> Parts:
    """Make each column one of numbers or one of words."""
    percent, missing = trained.percent if trained else raw.percent, set(options.missing)
    known = {at: trained.categories.get(names[at], ()) for at in as_words} if trained else {}
    again = [at for at in as_words if at not in raw.texts or GAPS.intersection(known.get(at, ()))]
    raw.texts |= raw.as_written(again)
    raw.durations -= as_words
    as_words = as_words | _labelled(raw, names, as_words, missing, remarks, bool(trained))
    numeric, words = {}, {}
    for at, cells in raw.texts.items():
        gaps = GAPS.difference(known[at]) if at in known else set() if at in raw.typed else raw.gaps
        found = None if at in as_words else _numerals(cells, missing, options.decimal, percent)
        if found and raw.percent != PERCENT and any(n.unit == DURATION for n in found.values()):
            found = None
        # What a format calls text is text, unless every cell shows that it is a measure.
        if found is None or (at in raw.typed and not any(one.unit for one in found.values())):
            words[at], raw.numbers[:, at] = _words(cells, missing.union(gaps)), np.nan
        else:
            numeric[at] = found
    _convert(raw, names, numeric, options, remarks)
    _say_units(raw, names, numeric, percent, remarks)
    if codes_of_gaps := [code.value(".") for code in map(numeral, missing) if code]:
        raw.numbers[np.isin(raw.numbers, codes_of_gaps)] = np.nan
    return Parts(names, raw.numbers, dict(sorted(words.items())))


def _labelled(
    raw: Raw, names: list[str], as_words: set[int], missing: set[str], remarks: Remarks, new: bool
) -> set[int]:
    """Put labels in place of codes where every code has one, and return those columns."""
    found = set()
    for at, labels in raw.labels.items():
        cells = raw.as_written([at])[at]
        label_of = {as_text(code): tidy(label) for code, label in labels.items()}
        codes = set(cells) - {None}
        gaps = [code for code in codes if missing.intersection([code, label_of.get(code)])]
        absent = np.isin(cells, gaps)
        codes.difference_update(gaps)
        if at in as_words or (not new and codes <= label_of.keys()):
            shown = np.array([label_of.get(cell, cell) for cell in cells], dtype=object)
            raw.texts[at] = np.where(absent, np.array(None), shown)
            found.add(at)
        elif at not in raw.texts:
            raw.numbers[absent, at] = np.nan
            if not new and (some := sorted(codes.intersection(label_of))):
                remarks.warnings.append(
                    f"{quoted(names[at])} stays numbers, as only some have labels: {some[-1]} is "
                    f"{quoted(label_of[some[-1]])}. If that marks a gap, add "
                    f"--missing={quoted(label_of[some[-1]])}."
                )
    return found


def _words(cells: Cells, gaps: set[str]) -> Cells:
    every = cells.tolist()
    distinct = [cell for cell in dict.fromkeys(every) if cell is not None]
    with suppress(TypeError):  # a sheet's number
        tidied = "".join(distinct).isascii() and [*map(str.strip, distinct)] == distinct
        if tidied and gaps.isdisjoint(distinct):
            return cells
    spelt = {cell: text for cell in distinct if (text := tidy(as_text(cell))) not in gaps}
    return np.array([*map(spelt.get, every)], dtype=object)


def _numerals(
    cells: Iterable[Any], gaps: Collection[str], decimal: str | None, percent: float
) -> Numerals | None:
    """Return None unless the column holds only gaps and numbers of one unit."""
    numerals: Numerals = {}
    units, has_words = set(), False
    for cell in cells:
        if cell is None or cell in numerals:
            continue
        if not isinstance(cell, str):
            numerals[cell] = Numeral(cell, cell)
        elif (text := cell.strip()) in gaps or is_gap_among_numbers(text):
            has_words = has_words or not (text in gaps or text in GAPS)
        elif (found := numeral(text, percent)) and found.mark in (None, decimal or found.mark):
            numerals[cell] = found
            units.update([found.unit] if found.value(".") else [])  # zero is zero in any unit
        else:
            return None
    if DURATION in units and any(cell and not isinstance(cell, str) for cell in numerals):
        return None
    return numerals if len(units) < 2 and (numerals or not has_words) else None


def _convert(
    raw: Raw, names: list[str], numeric: dict[int, Numerals], options: TableOptions, said: Remarks
) -> None:
    """Choose each column's decimal mark by its own cells, or else by the other columns'."""
    marks = {raw.decimal, *(n.mark for found in numeric.values() for n in found.values())} - {None}
    with_comma, grouped = [], []
    for at, found in numeric.items():
        own = {one.mark for one in found.values()} - {None}
        unsure = [cell for cell, one in found.items() if one.ambiguous]
        usual = set() if any("," in cell for cell in unsure) else {raw.usual_decimal}
        choice = {options.decimal} if options.decimal else own or marks or usual
        decimal = next(iter(choice)) if len(choice) == 1 else None
        if unsure and decimal is None:
            raise InputError(
                f"In column {quoted(names[at])}, {quoted(unsure[0])} could have a decimal mark or "
                "a thousands mark. Give the decimal mark: --decimal . or --decimal ,"
            )
        with_comma += [names[at]] * ("," in own)
        if not own and not options.decimal and any(str(decimal) not in cell for cell in unsure):
            grouped.append(names[at])
        values = {cell: one.value(decimal) for cell, one in found.items()}
        raw.numbers[:, at] = [values.get(cell, np.nan) for cell in raw.texts[at].tolist()]
        raw.durations.update([at] if any(one.unit == DURATION for one in found.values()) else [])
    if len(marks) == 1:
        (raw.usual_decimal,) = marks
    if marks == {","}:
        said.notes.append("Numbers have decimal commas.")
    elif with_comma:
        said.warnings.append(
            f"The file has decimal points, but also decimal commas: {listed(with_comma)}. "
            "If those are not numbers, give --decimal ."
        )
    if grouped:
        said.warnings.append(
            f"Read with thousands marks, by the other columns' decimal mark: {listed(grouped)}. "
            "--decimal overrides."
        )


def _say_units(
    raw: Raw, names: list[str], numeric: dict[int, Numerals], percent: float, said: Remarks
) -> None:
    if shares := [names[at] for at in numeric if any(n.unit == "%" for n in numeric[at].values())]:
        said.notes.append(f"5% counts as {5 * percent:g} in {listed(shares)}.")
    if raw.durations:
        lengths = listed([names[at] for at in sorted(raw.durations)])
        said.notes.append(f"Durations and times of day count in seconds: {lengths}.")


def with_measures(
    parts: Parts, kept: Collection[int], percent: float
) -> tuple[Parts, tuple[str, ...]]:
    """Make numbers of a frame's percentages and durations, and name the columns of durations."""
    numbers, texts, durations = parts.numbers, dict(parts.texts), []
    for at in sorted(texts.keys() - kept):
        found = _numerals(texts[at], (), ".", percent) or {}
        if units := {one.unit for one in found.values()} - {""}:
            numbers = numbers.copy() if numbers is parts.numbers else numbers
            numbers[:, at] = [found[c].value(".") if c in found else np.nan for c in texts.pop(at)]
            durations += [parts.names[at]] * (DURATION in units)
    return Parts(parts.names, numbers, texts), tuple(durations)
