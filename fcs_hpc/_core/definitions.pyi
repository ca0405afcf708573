from collections.abc import Sequence

from fcs_hpc.types import Program

LIMITS: dict[str, int]
"""Of one definition: its "nodes" and its "parameters"."""

class Definitions:
    def __init__(self, bodies: Sequence[Program]) -> None:
        """A body's columns are its parameters. Sums and products match in either order."""

    def call_at_root(self, program: Program) -> tuple[int, list[int]] | None:
        """Return the number of a definition, and where each of its arguments starts."""

    def reading(self, program: Program) -> tuple[int, list[int], Program]:
        """Return the size with a call as one node, each node's leader, and a program to price.

        A node's leader is itself, the node of an argument that it copies, or -1 in a body.
        """
