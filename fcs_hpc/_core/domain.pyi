from fcs_hpc.types import Floats, Program

class Domain:
    def __init__(self, columns: Floats) -> None:
        """A row for each column: its low and its high bound, and 1 if it is never negative."""

    def bounds(self, program: Program) -> tuple[float, float] | None:
        """Bounds on the program's values, or None unless it is proven defined and continuous."""
