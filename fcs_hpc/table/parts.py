"""The columns that say more of the target than its value, and how each joins the response."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.errors import InputError
from fcs_hpc.table.events import read_events
from fcs_hpc.table.response import Response
from fcs_hpc.types import Integers
from fcs_hpc.wording import Remarks, counted, quoted

FEWEST_EVENTS = 10


class Given(NamedTuple):
    """A part's column in the rows that are kept. It has no gaps."""

    cells: NDArray[Any]
    name: str
    target_name: str
    source_rows: Integers
    remarks: Remarks

    def refuse(self, wrong: NDArray[np.bool_], fault: str, fix: str) -> None:
        """Name the first of the wrong rows, if there is one."""
        if wrong.any():
            raise InputError(f"{fault} in data row {self.source_rows[wrong.argmax()] + 1}. {fix}.")


class Part(NamedTuple):
    learner: str
    """The one that it implies, unless another is named. Any part makes the task a regression."""
    joined: Callable[[Response, Given], Response]
    """Checks the column against the target, and returns the response with it."""
    is_size: bool = False
    """Whether it is a number of at least 0. A row with 0 here and in the target is left out."""


def _with_event(response: Response, given: Given) -> Response:
    given.refuse(
        response.target < 0,
        f"The time {quoted(given.target_name)} is negative",
        "Count each time from the start of its row's follow-up, or remove the row",
    )
    events = read_events(given.cells, given.name, given.remarks)
    said = f"{quoted(given.name)} marks {counted(int(events.sum()), 'event')}"
    if events.sum() < FEWEST_EVENTS:
        raise InputError(
            f"Too few events: {said} in {len(events):,} rows, and at least {FEWEST_EVENTS} are "
            "needed. Check that 1 stands for an event, or add rows."
        )
    given.remarks.notes.append(f"{said}. The other times are censored.")
    return replace(response, event=events)


def _with_exposure(response: Response, given: Given) -> Response:
    given.refuse(
        given.cells == 0,
        f"The exposure {quoted(given.name)} is 0 though {quoted(given.target_name)} is not,",
        "Nothing can happen without exposure: correct the row, or remove it",
    )
    return _as_rate(response, given)


def _with_trials(response: Response, given: Given) -> Response:
    given.refuse(
        response.target > given.cells,
        f"The successes {quoted(given.target_name)} are more than the trials {quoted(given.name)}",
        "Correct it: the trials count the successes and the failures together",
    )
    return _as_rate(response, given)


def _as_rate(response: Response, given: Given) -> Response:
    target = quoted(given.target_name)
    given.refuse(response.target < 0, f"The target {target} is negative", "Correct it")
    rates = response.target / given.cells
    if not np.ptp(rates):
        raise InputError(
            f"The target {target} is always {rates[0]:.6g} times {quoted(given.name)}, so its rate "
            "is constant. Check that these are the right columns."
        )
    return replace(response, target=rates, sizes=given.cells)


PARTS = {
    "event": Part("cox", _with_event),
    "exposure": Part("poisson", _with_exposure, is_size=True),
    "trials": Part("logistic", _with_trials, is_size=True),
}
"""By the name of the flag, which is also that of the workflows' key."""
