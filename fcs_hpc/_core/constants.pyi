from collections.abc import Sequence

from fcs_hpc._core.evaluator import Evaluator
from fcs_hpc.types import Floats, Program

class ConstantFitter:
    def __init__(
        self,
        evaluator: Evaluator,
        responses: Floats,
        weights: Floats,
        earlier: Sequence[Program],
        companions: int,
    ) -> None:
        """It lowers the weighted squared error of a linear model of each row of `responses`, on
        the `earlier` features and on a set that has up to `companions` before its last program."""

    def fitted(self, programs: Program, steps: int) -> Program:
        """Return the set's last program, with its constants after at most so many steps."""
