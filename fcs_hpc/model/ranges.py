"""What the training rows covered, and which new rows lie beyond it."""

from dataclasses import dataclass
from typing import Self

from fcs_hpc.types import Floats


@dataclass(frozen=True, eq=False)
class Ranges:
    """For each input of an encoding, its least and its greatest training value."""

    lowest: Floats
    highest: Floats

    @classmethod
    def of(cls, training_inputs: Floats) -> Self:
        return cls(training_inputs.min(axis=0), training_inputs.max(axis=0))
