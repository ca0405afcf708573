from collections.abc import Sequence

from fcs_hpc.types import Floats, Integers

_Node = tuple[int, int, float, int, bool]
_Law = tuple[tuple[_Node, ...], float, float, bool]
"""kernels/law.h describes these, and the parameters below."""

MOST_NODES: int
MOST_COLUMNS: int
MOST_DIMENSIONS: int

def check_nodes(nodes: Sequence[_Node], columns: int) -> None:
    """Raise ValueError unless they make a law of so many columns."""

class LawTable:
    def __init__(
        self,
        inputs: Floats,
        target: Floats,
        weights: Floats,
        *,
        softness: float,
        belief: float,
        column_nats: float,
        vagueness: float,
        functions: int,
        dimensions: Floats | None = None,
        groups: Floats | None = None,
    ) -> None:
        """`inputs` is (columns, rows)."""

    def search(
        self,
        *,
        rows: int,
        softness: float,
        belief: float,
        free_nats: float,
        most_nats: float,
        heeds_units: bool,
        guide: _Law | None,
        denoised: bool,
        starts: Sequence[_Law],
        appeal: Floats,
        evaluations: int,
        results: int,
        key: int,
        stop: Integers,
    ) -> tuple[list[_Law], int]:
        """Return at most `results` laws, fitted on all rows, and the evaluations spent."""

    def fit(self, given: _Law) -> tuple[_Law, Floats, Floats]:
        """Also return each row's value and weighted residual."""

    def fit_from(self, given: _Law, starts: Floats, to_beat: float) -> tuple[list[_Law], int]:
        """Return the laws from its best start, and the evaluations. See kernels/law.h."""
