"""How a search's notes and warnings reach a Python caller."""

import sys
import warnings
from itertools import takewhile
from traceback import walk_stack

from fcs_hpc.engine import Watcher
from fcs_hpc.table import Dataset


class Messages(Watcher):
    """Notes go to standard error if asked for; warnings become Python's."""

    def __init__(self, verbose: bool) -> None:
        self.verbose = verbose

    def note(self, text: str) -> None:
        if self.verbose:
            print(text, file=sys.stderr, flush=True)

    def warn(self, text: str) -> None:
        warn(text)

    def describe(self, dataset: Dataset) -> None:
        self.relay(dataset.notes, dataset.warnings)
        if dataset.dropped_rows:
            cause = "their gaps" if dataset.response.weights is None else "a weight of 0 or a gap"
            self.warn(f"The fit leaves out {dataset.dropped_rows:,} of the rows, for {cause}.")


def warn(text: str, category: type[Warning] = UserWarning) -> None:
    """Point at the caller's own line, outside this package and scikit-learn."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe()))
    inside = takewhile(
        lambda name: name.startswith(("fcs_hpc.", "sklearn.", "contextlib")), modules
    )
    warnings.warn(text, category, stacklevel=len(list(inside)) + 1)
