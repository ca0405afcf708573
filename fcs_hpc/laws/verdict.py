"""Whether the search for a law got there."""

import math
from dataclasses import dataclass
from typing import Literal

from fcs_hpc.wording import flag

MOST_NOISE = 0.5
"""Of the target's variance, that a law may leave."""


@dataclass(frozen=True)
class Verdict:
    found: bool
    """Whether the equation leaves only noise, explains more than that, and is short."""
    left: Literal["nothing", "noise", "pattern"]
    """What the residuals look like. Nothing is at most the rounding of the table's digits."""
    error: float
    """Their root mean square, on the search's rows."""
    share: float
    """Their mean square, of the target's variance."""
    relative: bool
    """Whether they grow with the target."""
    has_unit_constants: bool = False
    """Whether some constant has to carry a unit, for the equation to agree with the user's."""

    def notes(self) -> list[str]:
        size = f"RMS {self.error:.2g}, {100 * math.sqrt(self.share):.2g}% of the target's sd"
        growing = " that grows with the target" if self.relative else ""
        said = f"Found a law: what it leaves looks like noise{growing} ({size})."
        more = f"More {flag('evaluations')} may find one."
        if self.left == "pattern":
            said = f"Found no law: this approximation leaves a pattern ({size}). {more}"
        elif self.share >= MOST_NOISE:
            said = f"Found no law: most of the target is left, and looks like noise ({size})."
        elif not self.found:
            said = (
                f"Found no law: this leaves no visible pattern ({size}), but is so long that it "
                f"is likely an approximation. {more}"
            )
        elif self.left == "nothing":
            said = "Found a law: it is exact, up to the rounding of the table's digits."
        units = ["It agrees with the units only if some constant carries one."]
        return [said, *(units if self.has_unit_constants else [])]
