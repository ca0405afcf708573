from typing import Self

from fcs_hpc._core.edits import Editor
from fcs_hpc._core.rules import Rules
from fcs_hpc.types import Floats, Integers

class GuidedEditor(Editor):
    def follow(
        self,
        rules: Rules,
        monomials: tuple[Floats, Integers, Integers, Integers],
        required: Integers,
        features: int,
    ) -> Self:
        """It has to be called first. `required` lists the inputs that are drawn more often."""
