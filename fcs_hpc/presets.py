"""The presets: each one's settings, and its protocol for all that is no setting."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from fcs_hpc.formula.operators import FUNCTIONS
from fcs_hpc.laws.law import ARITHMETIC, FUNCTION_KINDS
from fcs_hpc.table.meanings import Reading
from fcs_hpc.types import Scaling, Task


@dataclass(frozen=True)
class Screening:
    """Which candidates never reach the learner."""

    guards: Literal["none", "division", "all"]
    """Where an operand must not cross zero: nowhere, in denominators, or in logarithms too."""
    max_correlation: float = 1
    """With another feature."""
    paper_limits: bool = False
    """Whether magnitudes have to lie between 1e-10 and 1e10."""
    proves_domain: bool = False
    """Whether a formula has to be defined and continuous over its columns' whole ranges."""


LENIENT = Screening("none")
"""For features that are already chosen: it refuses only what the learner could not take."""


@dataclass(frozen=True)
class Preset:
    settings: Mapping[str, Any]
    """Where they differ from the defaults of `Settings`."""
    learners: Mapping[Task, str]
    screening: Screening
    scaling: Scaling
    """For a learner that asks for none."""
    reading: Reading
    centres: bool = False
    """Whether a learner that splits gets its columns centred, and its target z-scored."""
    codes_text: bool = False
    """Whether categories become 0, 1, ..., and not indicators."""
    neat: bool = False
    """Whether sqrt and log are the ordinary functions, and formulas are simplified and rounded."""
    knowledge: tuple[str, ...] = ()
    """The settings that it takes of those that state what the user knows."""
    is_law: bool = False
    """Whether its one formula is the whole equation, found by the search for laws."""
    extrapolates: bool = False
    """Whether test rows are scored as they are, and not held to the training range."""

    @property
    def task(self) -> Task | None:
        """If it can do only one."""
        return next(iter(self.learners)) if len(self.learners) == 1 else None


PAPER = Preset(
    settings={},
    learners={"regression": "ols", "classification": "nb"},
    screening=Screening("division", paper_limits=True),
    scaling="none",
    reading=Reading(drop_gaps=True),
    codes_text=True,
    extrapolates=True,
)
USUAL_FUNCTIONS = ("add", "sub", "mul", "div", "square", "exp", "sqrt", "log")
TERM_FUNCTIONS = (*USUAL_FUNCTIONS, "pow", "min", "max", "threshold")
DEFAULT = Preset(
    settings={"search": "terms", "max_nodes": 15, "functions": TERM_FUNCTIONS},
    learners={"regression": "ols", "classification": "logistic"},
    screening=Screening("all", max_correlation=0.98, proves_domain=True),
    scaling="range",
    centres=True,
    reading=Reading(interpret=True, drop_numbering=True, screens=True),
    neat=True,
    knowledge=("units", "monotone", "require", "define"),
)
LAW = Preset(
    settings={
        "search": "law",
        "features": 1,
        "functions": tuple(f for f in FUNCTIONS if f in (*ARITHMETIC, *FUNCTION_KINDS)),
    },
    learners={"regression": "ols"},
    screening=LENIENT,
    scaling="range",
    reading=Reading(drop_numbering=True, screens=True, expects_law=True),
    neat=True,
    knowledge=("units",),
    is_law=True,
    extrapolates=True,
)
PRESETS = {"default": DEFAULT, "paper": PAPER, "law": LAW}
