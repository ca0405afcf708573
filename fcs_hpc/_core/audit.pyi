from collections.abc import Sequence

from fcs_hpc._core.evaluator import Evaluator
from fcs_hpc._core.rules import Rules
from fcs_hpc.types import Floats, Integers, Program

MOST_REQUIRED: int

class Audit:
    def __init__(
        self,
        rules: Rules,
        evaluator: Evaluator,
        response: Floats,
        weights: Floats,
        earlier: Sequence[Program],
        companions: int,
        required: Integers,
        centres: Floats,
        unit_cost: float,
        influence: float,
    ) -> None:
        """For each input, `required` numbers the required column that it comes from, or is -1.

        `unit_cost` is what a program pays for lacking the target's dimension. A feature uses a
        column if holding that at its centre changes it by `influence` times its deviation.
        """

    def unused(self, set: Program) -> list[int]:
        """Return the required columns on which neither the set nor an earlier feature depends."""
