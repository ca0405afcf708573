from typing import Any

from fcs_hpc._core.audit import Audit
from fcs_hpc._core.domain import Domain
from fcs_hpc._core.evaluator import Evaluator
from fcs_hpc._core.validator import CrossValidator
from fcs_hpc.types import Floats, Integers, Program, Scaling

def scaling(values: Floats, kind: Scaling) -> tuple[float, float]:
    """Return the shift and the factor with which a learner sees `(values - shift) * factor`."""

class Scorer:
    def __init__(
        self,
        evaluator: Evaluator,
        earlier: Floats,
        paper_limits: bool,
        scaling: Scaling = "none",
        validator: CrossValidator | None = None,
        by_ranks: bool = False,
        *,
        max_nodes: int = ...,
        max_correlation: float = 1,
        companions: int = 0,
        domain: Domain | None = None,
        tameness: Any = None,
        audit: Audit | None = None,
    ) -> None:
        """`earlier` has a row of values for each earlier feature. With no validator, it screens.

        With `by_ranks`, candidates whose float32 values are in the same order share a memo key.
        A program may follow up to `companions` others, which the learner then gets as well.
        Programs have to be defined on all of the `domain`. With a Tameness of fcs_hpc.search, wild
        ones pay, and so may one whose rows alone keep an operand in its domain.
        An `audit` screens out what breaks the user's rules, and with a Tameness adds its costs.
        """

    def values(self, program: Program) -> Floats | None:
        """Return the program's values, or None if it is screened."""

    def penalised(self, error: float) -> float:
        """Return the error with what the last program that passed pays for being wild."""

    def companions(self) -> Floats:
        """Return a row of values for each companion of the last program that passed."""

    def key(self, program: Program) -> int | None:
        """Return the memo's key for the program's values, or None if it is screened."""

    def errors(self, programs: Program, starts: Integers) -> Floats:
        """Return the error of each `programs[starts[i] : starts[i + 1]]`; infinity if screened."""
