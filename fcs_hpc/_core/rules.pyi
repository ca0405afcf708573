from collections.abc import Iterable

from fcs_hpc._core.definitions import Definitions
from fcs_hpc.types import Floats, Integers, Program

def dimension(program: Program, columns: Floats) -> tuple[float, int | None]:
    """Return the program's dimension, and the position of an operator that breaks the rules.

    `columns` has one number for each: its power of a unit, or a weighted sum of such powers.
    """

class Rules:
    def __init__(
        self,
        ranges: Floats,
        dimensions: Floats,
        directions: Integers,
        target_dimension: float,
        definitions: Definitions | None = None,
        max_nodes: int = ...,
        foreign: Iterable[int] = (),
    ) -> None:
        """`foreign` has the numbers of the operators that may stand only inside a definition."""

    def allows(self, program: Program) -> bool: ...
    def sign(self, program: Program) -> int | None:
        """Return the sign that its coefficient needs: 0 for any, and None if none will do."""
