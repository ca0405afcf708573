"""The settings that go with the search for a law."""

from collections.abc import Mapping
from typing import Any

from fcs_hpc.errors import InputError
from fcs_hpc.laws.law import ARITHMETIC, FUNCTION_KINDS
from fcs_hpc.types import Task
from fcs_hpc.wording import flag

NAME = "law"
DEFAULTS = {"evaluations": 20_000_000, "search_rows": 10_000}
FOR_AN_EQUATION: dict[str, Any] = {"test_size": 0.0, "search_rows": None, "evaluations": 1}
"""Nothing is searched for, so every row goes into the constants."""
TAKEN = ("preset", "functions", "evaluations", "time_limit", "search_rows", "max_nodes",
         "folds", "test_size", "seed", "units", "equation", "per")  # fmt: skip
AS_IT_IS = {"search": NAME, "features": 1, "learner": "ols", "keep_original": False}
"""Settings that may be given with these values, which change nothing."""


def asked_by(given: Mapping[str, Any]) -> str | None:
    """Return the setting, if any, that implies this preset."""
    return next((name for name in ("equation", "per") if given.get(name) is not None), None)


def check_given(task: Task, given: Mapping[str, Any]) -> None:
    preset = flag(asked) if (asked := asked_by(given)) else flag("preset", NAME)
    if task != "regression":
        raise InputError(
            f"{preset} needs a number to predict, and this is a {task}. Give "
            f"{flag('task', 'regression')}, or use the default preset."
        )
    for name, value in given.items():
        if name not in TAKEN and value not in ((), {}) and value != AS_IT_IS.get(name):
            raise InputError(
                f"{preset} is for one whole equation, and does not take "
                f"{flag('from' if name == 'start_sets' else name)}. Leave that out, or use the "
                "default preset."
            )
    if asked == "equation" and given.get("units"):
        raise InputError(
            f"{preset} does not check {flag('units')}, since each unknown takes the unit that it "
            "needs. Leave the units out."
        )
    functions = {*given.get("functions", ARITHMETIC)}
    is_paired = ("sin" in functions) == ("cos" in functions)
    if not (is_paired and {*ARITHMETIC} <= functions <= {*ARITHMETIC, *FUNCTION_KINDS}):
        raise InputError(
            f"With {preset}, {flag('functions')} takes all of {', '.join(ARITHMETIC)}, and any of "
            "exp, log, tanh, asin, and sin together with cos."
        )
