"""The presets: each one's settings, and its protocol for all that is no setting."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from fcs_hpc.formula.operators import FUNCTIONS, V1_OPERATORS
from fcs_hpc.laws.law import ARITHMETIC, FUNCTION_KINDS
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
    named: tuple[str, ...] = ()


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
    spreads: bool = False
    """Whether a costly kernel's small budget is spread over islands too."""
    thrifty: bool = False
    """Whether many features or classes lower annealing's default budget."""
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
    finishing: tuple[str, ...] = ("trim", "order", "front")
    """The stages after a search for all features at once."""
    trims: bool = True
    """Whether a winner loses the nodes that do nothing."""
    neat: bool = False
    """Whether sqrt and log are the ordinary functions, and formulas are simplified and rounded."""
    fitted_share: float = 0.0
    """Of annealing's edits, after which the constants are fitted."""
    pressure: float = 0.0
    """See `Annealing`."""
    sieve_nats: float | None = None
    """By which an edit may lose on a sample of the rows, and still be tried on more."""
    most_denoised_rows: float = math.inf
    evaluations_per_committee: int | None = None
    """Each such part of a large budget brings another dozen pilot runs."""
    ridge_share: float = 0.0
    """The most that a ridge regression counts in a denoised target."""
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
        return Reading(self.drops_gaps, self.interprets, self.drops_numbering, self.screens)


PAPER = Preset(
    settings={},
    learners={"regression": "ols", "classification": "nb"},
    screening=Screening("division", paper_limits=True),
    scaling="none",
    drops_gaps=True,
    codes_text=True,
    trims=False,
    extrapolates=True,
)
V1 = Preset(
    settings={"search": "anneal", "max_nodes": 15, "functions": V1_OPERATORS},
    learners=PAPER.learners,
    screening=Screening("all", max_correlation=0.98),
    scaling="range",
)
REVISION = 2
"""Of the default search. Raise it, and freeze the old one as a preset, to change a released one."""
DEFAULT = Preset(
    settings={
        **V1.settings,
        "functions": (*V1_OPERATORS, "pow", "min", "max"),
        "revision": REVISION,
    },
    learners={"regression": "ols", "classification": "logistic"},
    screening=replace(V1.screening, proves_domain=True),
    scaling="range",
    centres=True,
    spreads=True,
    thrifty=True,
    finishing=("shorten", "round", "abide", "order", "front"),
    drops_numbering=True,
    screens=True,
    interprets=True,
    neat=True,
    fitted_share=0.1,
    pressure=0.4,
    sieve_nats=2.0,
    most_denoised_rows=2_500,
    evaluations_per_committee=310_000,
    ridge_share=0.4,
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
    drops_gaps=True,
    drops_numbering=True,
    screens=True,
    neat=True,
    knowledge=("units",),
    is_law=True,
    extrapolates=True,
)
PRESETS = {"default": DEFAULT, "paper": PAPER, "v1": V1, "law": LAW}
FROZEN = {1: "v1"}
"""The presets under which earlier revisions of the default live on."""


def preset_name(preset: str | None, revision: int | None = None) -> str:
    """The key of PRESETS for these settings."""
    return FROZEN.get(revision or 0, "default") if preset in (None, "default") else str(preset)
