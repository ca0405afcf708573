"""Progress on standard error: a live bar on a terminal, and lines with their time in a log."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fcs_hpc.cli import signals
from fcs_hpc.engine import Watcher
from fcs_hpc.timing import Pace, duration

FIRST_LINE_SECONDS = 3.0
MOST_SECONDS_BETWEEN_LINES = 60.0
BAR = "{percentage:3.0f}%|{bar:20}| {desc}"


class Console(Watcher):
    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet
        self._bar: Any = None
        self._total = 0.0
        self._part: float | None = None
        self._doing, self._heard_at = "starting", time.monotonic()
        self._lock = threading.RLock()
        self.restart()

    def restart(self) -> None:
        """Begin the estimate of the time left anew."""
        self._pace: Pace | None = None
        self._shown_since: float | None = None
        self._next_line = FIRST_LINE_SECONDS

    def stop_signal(self) -> int:
        return signals.received()

    def note(self, text: str) -> None:
        if not self._quiet:
            self.log(text)

    def warn(self, text: str) -> None:
        self.say(f"Warning: {text}")

    def log(self, text: str) -> None:
        self.say(text if sys.stderr.isatty() else f"{time.strftime('%Y-%m-%d %H:%M:%S')}  {text}")

    def say(self, text: str) -> None:
        with self._lock:
            self.close()
            self._heard_at = time.monotonic()
            print(text, file=sys.stderr, flush=True)

    def phase(self, doing: str) -> None:
        self._doing = doing

    @contextmanager
    def never_silent(self) -> Iterator[None]:
        """Inside, a phase that shows no progress is named once a minute."""
        ended = threading.Event()

        def remind() -> None:
            while not ended.wait(MOST_SECONDS_BETWEEN_LINES / 10):
                if time.monotonic() - self._heard_at > 1.1 * MOST_SECONDS_BETWEEN_LINES:
                    self.note(f"Still {self._doing}.")

        reminder = threading.Thread(target=remind, daemon=True)
        reminder.start()
        try:
            yield
        finally:
            ended.set()
            reminder.join()
            self.close()

    def progress(self, done: float, total: float, status: str) -> None:
        if total != self._total:  # a new stage
            self._total = total
            self.restart()
        self._pace = self._pace or Pace(done)
        share, self._part = done / total if self._part is None else self._part, None
        self.share_done(share, status, self._pace.steady_seconds_left(done, total))

    def pace_tells_nothing(self) -> None:
        self._pace = None

    def part_done(self, share: float) -> None:
        self._part = share

    def share_done(self, share: float, status: str, seconds_left: float | None) -> None:
        if self._quiet:
            return
        self._shown_since = self._shown_since or time.monotonic()
        self._doing, elapsed = "working", time.monotonic() - self._shown_since
        percent = int(100 * share + 1e-9)  # 100 is for the end
        if seconds_left is not None and elapsed > 1:
            status += f", about {duration(seconds_left)} left"
        if sys.stderr.isatty():
            self._draw(percent / 100, status)
        elif elapsed >= self._next_line:
            self._next_line = elapsed + min(2 * elapsed, MOST_SECONDS_BETWEEN_LINES)
            self.log(f"{percent:3}%  {status}")

    def _draw(self, share: float, status: str) -> None:
        with self._lock:
            if self._bar is None:
                from tqdm import tqdm

                tqdm.monitor_interval = 0
                self._bar = tqdm(total=1, bar_format=BAR, leave=False, dynamic_ncols=True)
            self._bar.n, self._heard_at = share, time.monotonic()
            self._bar.set_description_str(status)

    def close(self) -> None:
        with self._lock:
            if self._bar is not None:
                self._bar.close()
                self._bar = None
