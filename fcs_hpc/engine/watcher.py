"""How a caller follows a run, and asks it to stop."""

from collections.abc import Iterable


class Stopped(Exception):
    """The run stopped on request, after saving its checkpoint if it has one."""

    def __init__(self, signal: int) -> None:
        super().__init__(signal)
        self.signal = signal


class Watcher:
    """Hears nothing; subclass it to show something."""

    def stop_signal(self) -> int:
        """Return a signal's number to stop the run. Asked several times a second."""
        return 0

    def note(self, text: str) -> None:
        """A line on what the run has understood or found."""

    def warn(self, text: str) -> None:
        """A line on something that the user may want to change."""

    def relay(self, notes: Iterable[str], warnings: Iterable[str] = ()) -> None:
        for note in notes:
            self.note(note)
        for warning in warnings:
            self.warn(warning)

    def progress(self, done: float, total: float, status: str) -> None:
        """Called several times a second. A worker does the work one unit at a time."""

    def part_done(self, share: float) -> None:
        """The share to show with the next `progress`, whose status counts a part of the work."""

    def pace_tells_nothing(self) -> None:
        """The work that remains is unlike what has been done so far, or may not be needed."""

    def share_done(self, share: float, status: str, seconds_left: float | None) -> None:
        """In place of `progress`, for work whose units take very different times."""

    def phase(self, doing: str) -> None:
        """What follows shows no progress. `doing` is such as "reading the table"."""
