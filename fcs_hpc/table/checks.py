"""Columns that would make a result look better or worse than it is."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np

from fcs_hpc.reading.frames import Cells, Parts, sorted_codes
from fcs_hpc.reading.numerals import numeral
from fcs_hpc.table.spellings import merged
from fcs_hpc.table.target import Target
from fcs_hpc.table.times import LOOKS_LIKE_DATE
from fcs_hpc.types import Floats, Integers
from fcs_hpc.wording import listed, quoted, worded

FEWEST_ROWS_TO_JUDGE = 20
MOST_ROWS_JUDGED = 2_000
CELLS_AT_ONCE = 1_000_000
MOSTLY = 0.9
GIVEAWAY_CORRELATION = 0.999
GIVEAWAY_ACCURACY = 0.995
LONG_CODE = 100_000
MANY_NUMBERS = 10
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|index)$|^id[\W_]|^unnamed: 0$)|[a-z](Id|ID)$")
_MEASUREMENT = re.compile(r"[<>~≤≥(]?=? ?[+-]?\d+([.,]\d+)?( ?[^\d\s][^\d]{0,7})?")


def stray_text(cells: Cells) -> str | None:
    """A cell that keeps a column of measurements from being numbers, such as 'n.d.' or '<0.1'."""
    counts = Counter(cells.tolist())
    counts.pop(None, None)
    others = [text for text in counts if numeral(text) is None]
    share = 1 - sum(counts[text] for text in others) / max(counts.total(), 1)
    many = len(counts) - len(others) > MANY_NUMBERS
    if others and (share >= MOSTLY or (many and (share > 0.5 or len(others) <= 2))):
        return others[0]
    return None


def doubts(
    features: Parts,
    target: Target,
    categorical: Collection[str],
    dated: Collection[str] | None,
    expects_law: bool = False,
) -> list[str]:
    """Warnings only: nothing here changes what a search sees.

    `dated` has the columns that were taken for dates, or is None if none can be. Where a law is
    expected, it is no surprise that a column predicts the target.
    """
    found: dict[str, list[int]] = {}
    if len(target.values) >= FEWEST_ROWS_TO_JUDGE:
        rows = np.unique(np.linspace(0, len(target.values) - 1, MOST_ROWS_JUDGED).astype(int))
        sample = target._replace(values=target.values[rows])
        found["leak"] = _numeric_giveaways(features.numbers[rows], sample)
        found["id"] = _numeric_ids(features)
        for position, cells in features.texts.items():
            declared = features.names[position] in categorical
            if features.names[position] not in (dated or ()):
                found.setdefault(_kind_of_text(cells, target, declared), []).append(position)
    drop = worded("use --drop", "drop it from X")
    advice = {
        "leak": f"Gives the target away: {{}}. If it is not known before the target is, {drop}.",
        "id": f"Looks like an ID: {{}}. If it is, {drop}, or "
        f"{worded('--groups', 'pass it as groups')} if rows share one. If it codes a place or "
        f"a kind, {worded('name it with --categorical', 'convert it to text')}.",
        "date": "Holds dates or times, which count as categories: {}. " + _on_dates(dated is None),
        "unit": "Holds numbers among text or with units, which count as categories: {}. Write "
        f"plain numbers, and {worded('name any mark of a gap with --missing', 'NaN for a gap')}.",
    }
    warnings = [
        sentence.format(listed([features.names[position] for position in sorted(found[kind])]))
        for kind, sentence in advice.items()
        if found.get(kind) and not (expects_law and kind == "leak")
    ]
    spellings: dict[str, Iterable[object]] = {}
    for position, cells in features.texts.items():
        counts = Counter(filter(None, cells.tolist()))
        spellings[f"In {quoted(features.names[position])}"] = (
            counts if dated is None else merged(counts)
        )
    for place, texts in {"In the target": set(target.labels), **spellings}.items():
        if alike := _alike(texts):
            return [*warnings, f"{place}, {listed(alike)} look alike but count as different."]
    return warnings


def _on_dates(never_read: bool) -> str:
    if never_read:
        return "Only a search under the default preset makes trend and season of them."
    fix = worded("give --time-format or --missing", "convert them with pandas.to_datetime")
    return f"Not all can be read in one known way: correct them, or {fix}."


def _alike(values: Iterable[object]) -> list[str]:
    """Two texts that differ only in case, spacing, width or a last full stop."""
    first_of: dict[str, str] = {}
    for text in sorted(value for value in values if isinstance(value, str) and len(value) > 2):
        key = "".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")
        if first_of.setdefault(key, text) != text:
            return [first_of[key], text]
    return []


def _numeric_ids(features: Parts) -> list[int]:
    """Whole numbers that count the rows, or rarely repeat and are long or named like an ID."""
    numbers, found = features.numbers, []
    head = numbers[:FEWEST_ROWS_TO_JUDGE]
    whole = np.flatnonzero((head == np.floor(head)).all(axis=0))
    for position, least in zip(whole.tolist(), head[:, whole].min(axis=0).tolist(), strict=True):
        named = _ID_NAME.search(features.names[position])
        if named or position == 0 or abs(numbers[1, position] - numbers[0, position]) == 1:
            column = numbers[:, position]
            distinct = len(np.unique(column))
            counts_rows = distinct == len(column) and np.ptp(column) * MOSTLY < distinct
            long_code = position == 0 and least >= LONG_CODE and distinct >= MOSTLY * len(column)
            if counts_rows or long_code or (named and distinct > MANY_NUMBERS):
                found += [position] * bool((column == np.floor(column)).all())
    return found


def _kind_of_text(cells: Cells, target: Target, declared: bool) -> str:
    codes, texts = sorted_codes(cells)
    some = texts[:: max(1, len(texts) // 100)]
    if some and not declared:
        if all(map(LOOKS_LIKE_DATE.fullmatch, some)):
            return "date"
        numeric = [text for text in some if _MEASUREMENT.fullmatch(text)]
        plain = [text for text in numeric if numeral(text)]
        mixed = len(some) / 2 < len(plain) < len(some)
        if mixed or len(numeric) > max(MANY_NUMBERS, len(some) / 2):
            return "unit"
    if len(texts) > len(cells) / 2:
        return "id"
    return "leak" if _categories_give_away(codes + 1, target) else "plain"


def _categories_give_away(codes: Integers, target: Target) -> bool:
    if target.task == "regression":
        values = _standardised(target.values[:, None].astype(np.float64))[:, 0]
        means = np.bincount(codes, values) / np.maximum(np.bincount(codes), 1)
        return bool(np.sum(means[codes] ** 2) >= GIVEAWAY_CORRELATION**2)
    classes = target.values.astype(np.int64)
    pairs, counts = np.unique(codes * len(target.labels) + classes, return_counts=True)
    commonest = np.zeros(codes.max() + 1, dtype=np.int64)
    np.maximum.at(commonest, pairs // len(target.labels), counts)
    mistakes_without = len(codes) - np.bincount(classes).max()
    return bool(len(codes) - commonest.sum() <= (1 - GIVEAWAY_ACCURACY) * mistakes_without)


def _numeric_giveaways(numbers: Floats, target: Target) -> list[int]:
    """Columns in line with the target or in its very order, or that keep all classes apart."""
    order = np.argsort(target.values, kind="stable")
    values = target.values[order].astype(np.float64)
    starts = np.flatnonzero(np.diff(values, prepend=np.nan) != 0)
    if len(starts) < 2:
        return []
    found: list[int] = []
    step = max(1, CELLS_AT_ONCE // len(values))
    for first in range(0, numbers.shape[1], step):
        block = numbers[order, first : first + step]
        low, high = np.fmin.reduceat(block, starts), np.fmax.reduceat(block, starts)
        if target.task == "classification":
            low, high = np.sort(low, axis=0), np.sort(high, axis=0)
        telling = (high[:-1] < low[1:]).all(axis=0) | (low[:-1] > high[1:]).all(axis=0)
        if target.task == "regression":
            correlation = _standardised(values[:, None])[:, 0] @ _standardised(block)
            telling |= np.abs(correlation) >= GIVEAWAY_CORRELATION
        found += (first + np.flatnonzero(telling)).tolist()
    return found


def _standardised(block: Floats) -> Floats:
    """Columns of mean 0 and length 1; gaps and constant columns are 0."""
    with np.errstate(all="ignore"):
        block = block / np.fmax.reduce(np.abs(block))
        block -= np.nansum(block, axis=0) / np.count_nonzero(~np.isnan(block), axis=0)
        block[np.isnan(block)] = 0
        return np.nan_to_num(block / np.linalg.norm(block, axis=0), posinf=0, neginf=0)
