"""Whether the search for a law got there."""

import math
from dataclasses import dataclass, field
from typing import Literal

from fcs_hpc.types import Constant
from fcs_hpc.wording import flag

RESIDUALS = {
    "nothing": "The equation is exact, up to the rounding of the table's digits",
    "noise": "The residuals show no pattern",
    "pattern": "The residuals still have a pattern, so the form misses something and the standard "
    "errors are unsure",
}
"""What is said of a user's own equation."""


@dataclass(frozen=True)
class Rival:
    """Another form that fits the rows."""

    formula: str
    constants: int
    error: float
    """The root mean square of its residuals."""
    behind: float
    """The nats by which it ranks behind the equation."""
    is_tied: bool
    """Whether the rows cannot tell which of the two is the law."""
    parts_at: dict[str, float]
    """Where one more measurement would tell them apart. It is empty if that is nowhere near."""
    gap: float
    """Its value there, less the equation's."""

    def note(self) -> str:
        place = ", ".join(f"{name} = {_short(value, 4):g}" for name, value in self.parts_at.items())
        parts = f"parts from it by {_short(self.gap):+g} at {place}"
        near = "stays within the noise of it, so only more rows can tell"
        return f"Rival: {self.formula} (RMS {_short(self.error):g}) {parts if place else near}."


@dataclass(frozen=True)
class Verdict:
    found: bool
    """Whether the equation leaves only noise, explains much, is short, and has no tied rival."""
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
    is_weak: bool = False
    """Whether it explains too little for a law, or no more than chance might."""
    rivals: list[Rival] = field(default_factory=list)
    form: str = ""
    """The equation's right side with the names of its `constants`."""
    constants: list[Constant] = field(default_factory=list)
    is_given: bool = False
    """Whether the user wrote the form. It is then found unless it leaves a pattern."""

    def notes(self) -> list[str]:
        percent = _short(100 * math.sqrt(self.share))
        size = f"RMS {_short(self.error):g}, {percent:g}% of the target's sd"
        growing = " that grows with the target" if self.relative else ""
        said = f"Found a law: what it leaves looks like noise{growing} ({size})."
        more = f"More {flag('evaluations')} may find one."
        tied = [rival.note() for rival in self.rivals if rival.is_tied]
        if self.is_given:
            said = f"{RESIDUALS[self.left]} ({size})."
        elif self.is_weak:
            said = f"Found no law: no formula explains enough of the target to be one ({size})."
        elif self.left == "pattern":
            said = f"Found no law: this approximation leaves a pattern ({size}). {more}"
        elif tied:
            said = (
                f"Found no single law: several forms fit equally well ({size}). Measure where "
                "they part."
            )
        elif not self.found:
            said = (
                f"Found no law: this leaves no visible pattern ({size}), but is so long or so "
                f"loose that it is likely an approximation. {more}"
            )
        elif self.left == "nothing":
            said = "Found a law: it is exact, up to the rounding of the table's digits."
        units = ["It agrees with the units only if some constant carries one."]
        return [said, *tied, *(units if self.has_unit_constants else [])]


def _short(value: float, digits: int = 2) -> float:
    """Round before formatting, which would else write 270 as 2.7e+02."""
    return float(f"{value:.{digits}g}")
