"""Progress on standard error: a live bar on a terminal, plain lines in a log."""

import sys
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
        self.restart()

    def restart(self) -> None:
        """Begin the estimate of the time left anew."""
        self._pace: Pace | None = None
        self._next_line = FIRST_LINE_SECONDS

    def stop_signal(self) -> int:
        return signals.received()

    def note(self, text: str) -> None:
        if not self._quiet:
            self.say(text)

    def warn(self, text: str) -> None:
        self.say(f"Warning: {text}")

    def say(self, text: str) -> None:
        self.close()
        print(text, file=sys.stderr, flush=True)

    def progress(self, done: float, total: float, status: str) -> None:
        if self._quiet:
            return
        if total != self._total:  # a new stage
            self._total = total
            self.restart()
        self._pace = self._pace or Pace(done)
        elapsed, left = self._pace.elapsed, self._pace.seconds_left(done, total)
        if left is not None and elapsed > 1:
            status += f", about {duration(left)} left"
        if sys.stderr.isatty():
            self._draw(done / total, status)
        elif elapsed >= self._next_line:
            self._next_line = elapsed + min(2 * elapsed, MOST_SECONDS_BETWEEN_LINES)
            self.say(f"{done / total:4.0%}  {status}")

    def _draw(self, share: float, status: str) -> None:
        if self._bar is None:
            from tqdm import tqdm

            tqdm.monitor_interval = 0
            self._bar = tqdm(total=1, bar_format=BAR, leave=False, dynamic_ncols=True)
        self._bar.n = share
        self._bar.set_description_str(status)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
