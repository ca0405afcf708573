"""Predictions of time: from the pace so far, from smaller trials, and from similar work."""

import math
import time
from collections.abc import Callable, Hashable, Iterable

import numpy as np

from fcs_hpc.types import Floats, Integers

LONG_SECONDS = 3600.0
"""Work that will take longer gets a warning."""
GROWTH = 2
"""From one trial's rows to the next one's."""
EXPONENTS = (1.0, 2.0)
"""Time grows with a power of the rows: the first for trees, the second for an SVM."""
TELLING_SECONDS = 0.4
STEADY = 1.4
"""Two paces are the same if they differ by less than this factor."""
UNITS = (("years", 31_557_600), ("days", 86_400), ("hours", 3_600), ("minutes", 60))


class Pace:
    def __init__(self, done: float) -> None:
        """`done` is the work that earlier attempts did."""
        self._began, self._done_before = time.monotonic(), done
        self._marks = [(0.0, done)]

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    def seconds_left(self, done: float, total: float, under_way: float = 0) -> float | None:
        """None while nothing is done. Work that is `under_way` then counts as about to end."""
        gained = max(done - self._done_before, under_way)
        return self.elapsed * (total - done) / gained if gained > 0 else None

    def steady_seconds_left(self, done: float, total: float) -> float | None:
        """Go by the latest pace. Return None unless the stretch before it had about the same."""
        now, marks = self.elapsed, self._marks
        if now >= 2 * marks[-1][0] and done > marks[-1][1]:
            marks.append((now, done))
        if len(marks) < 4:
            return None
        (first, at_first), (middle, at_middle) = marks[-3:-1]
        before, latest = (
            (at_middle - at_first) / (middle - first),
            (done - at_middle) / (now - middle),
        )
        return (total - done) / latest if 1 / STEADY < latest / before < STEADY else None


def extrapolated(seconds_on: Callable[[int], float], first: int, rows: int) -> float:
    """The time for `rows`: try more and more, until that takes a moment, and continue the trend."""
    size, exponent = min(rows, first), EXPONENTS[0]
    seconds = seconds_on(size)
    while size < rows and seconds < TELLING_SECONDS:
        more = min(GROWTH * size, rows)
        longer = seconds_on(more)
        exponent = math.log(max(longer, 1e-6) / max(seconds, 1e-6), more / size)
        size, seconds = more, longer
    return float(seconds * (rows / size) ** np.clip(exponent, *EXPONENTS))


def rows_within(seconds_on: Callable[[int], float], first: int, total: int, limit: float) -> int:
    """The most rows that take `limit` seconds, however fast their time grows."""
    rows = total if total <= GROWTH * first else first
    while rows < total and (seconds := seconds_on(more := min(GROWTH * rows, total))) <= limit:
        rows = max(more, min(int(more * (limit / seconds) ** (1 / EXPONENTS[1])), total))
    return rows


class Forecast:
    """Guessed times of some kinds of work, corrected by those measured for similar kinds."""

    def __init__(self, guesses: Iterable[float], likenesses: Iterable[Iterable[Hashable]]) -> None:
        """A likeness has a value for each kind. They go from wide to narrow."""
        self._guesses = np.array(list(guesses), float)
        self._spent, self._counts = np.zeros((2, len(self._guesses)))
        self._groups = list(map(_numbered, likenesses))

    def record(self, kinds: Integers | int, seconds: Floats | float) -> None:
        np.add.at(self._spent, kinds, seconds)
        np.add.at(self._counts, kinds, 1)

    def seconds(self) -> Floats:
        """For each kind. Each narrower likeness corrects what the wider ones left."""
        expected = self._guesses.copy()
        for group in self._groups:
            spent = np.bincount(group, self._spent)
            foreseen = np.bincount(group, expected * self._counts)
            expected *= np.divide(spent, foreseen, np.ones(len(spent)), where=spent > 0)[group]
        return expected


def _numbered(items: Iterable[Hashable]) -> Integers:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(item, len(numbers)) for item in items], np.int64)


def duration(seconds: float) -> str:
    for unit, length in UNITS:
        if seconds >= 2 * length:
            count = seconds / length
            return f"{count:,.0f} {unit}" if count < 1e6 else f"{count:.1e} {unit}"
    return f"{seconds:.0f} s"
