"""The presets: each one's settings, and its protocol for all that is no setting."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from fcs_hpc.formula.operators import FUNCTIONS
from fcs_hpc.laws.law import ARITHMETIC, FUNCTION_KINDS
from fcs_hpc.reading.numerals import PERCENT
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


class Reading(NamedTuple):
    """What a preset decides of a dataset, in the words of `load_dataset`."""

    drop_gaps: bool = False
    interpret: bool = False
    drop_numbering: bool = False
    screens: bool = False
    expects_law: bool = False
    named: tuple[str, ...] = ()
    percent: float = PERCENT
    per: str | int | None = None


@dataclass(frozen=True)
class Preset:
    settings: Mapping[str, Any]
    """Where they differ from the defaults of `Settings`."""
    learners: Mapping[Task, str]
    screening: Screening
    scaling: Scaling
    """For a learner that asks for none."""
    centres: bool = False
    """Whether a learner that splits gets its columns centred, and its target z-scored."""
    drops_gaps: bool = False
    """Whether a row with a gap is left out, and not filled."""
    codes_text: bool = False
    """Whether categories become 0, 1, ..., and not indicators."""
    drops_numbering: bool = False
    """Whether a nameless column of row numbers is left out."""
    screens: bool = False
    """Whether codes for gaps, identifiers of subjects and copies of rows are found."""
    interprets: bool = False
    """Whether gaps are marked, dates give their parts, and categories get fitted levels."""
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

    @property
    def reading(self) -> Reading:
        own = self.drops_gaps, self.interprets, self.drops_numbering, self.screens
        return Reading(*own, expects_law=self.is_law)


PAPER = Preset(
    settings={},
    learners={"regression": "ols", "classification": "nb"},
    screening=Screening("division", paper_limits=True),
    scaling="none",
    drops_gaps=True,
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
    drops_numbering=True,
    screens=True,
    interprets=True,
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
    drops_numbering=True,
    screens=True,
    neat=True,
    knowledge=("units",),
    is_law=True,
    extrapolates=True,
)
PRESETS = {"default": DEFAULT, "paper": PAPER, "law": LAW}
