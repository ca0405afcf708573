"""What a learner has to supply."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fcs_hpc.losses import LinearLoss
from fcs_hpc.losses.links import LinkName
from fcs_hpc.search.tiers import MILLISECONDS, Tier
from fcs_hpc.types import Folds, Scaling, Task


@dataclass(frozen=True)
class Option:
    """A numeric setting of a learner, named as its library names it."""

    default: float | None
    """None where the default depends on the task or on the number of columns."""
    least: float
    most: float
    whole: bool = False
    is_loss: bool = False
    """Whether it is in the unit of the squared error."""


@dataclass(frozen=True)
class LearnerSetup:
    """All that a learner's settings can depend on."""

    task: Task
    columns: int
    options: Mapping[str, Any]
    """Every option of the learner, checked, with the defaults filled in."""
    seed: int


@dataclass(frozen=True)
class Heat:
    """A heat is a cheap, rough cross-validation that a candidate has to pass in a race."""

    margin: float
    """How far it may be behind, as a multiple of its rival's error over the root of the rows."""
    factors: Mapping[str, float] = field(default_factory=dict)
    """Of the learner's options."""
    folds: Callable[[Folds], Folds] = list
    """Makes its folds of the run's. With none, the heat is left out."""


@dataclass(frozen=True)
class Learner:
    name: str
    """Also that of its module in kinds/."""
    tasks: tuple[Task, ...]
    model: Callable[[LearnerSetup], Any]
    """Makes the unfitted, single-threaded estimator. Its classes are 0, 1, ... with none absent."""
    kernel: str | None = None
    """Its file in cython_ext/kernels/learners/. Without one, a search fits `model` itself."""
    kernel_weighs: bool = False
    """Whether its kernel takes weights. If not, a search with weights fits `model` itself."""
    tier: Tier = MILLISECONDS
    """With its kernel."""
    work: Callable[[int, int], float] = lambda classes, columns: 1.0
    """How many times dearer than its tier allows a cross-validation is, for so many of each."""
    cost: tuple[float, float, float] = (1e-5, 1e-7, 0.0)
    """One cross-validation by its kernel, on n rows, takes roughly a + b n + c n^2 seconds."""
    kernel_options: Callable[[LearnerSetup], Sequence[float]] = lambda setup: ()
    """The same settings, in the order of the kernel's `options`."""
    options: Mapping[str, Option] = field(default_factory=dict)
    scaling: Scaling | None = None
    """Of its columns and of a regression target, if it is not the preset's."""
    loss: Callable[[Mapping[str, Any]], LinearLoss] | None = None
    """A linear model's own, from the options that were given. Its `model` is a LinearModel."""
    parts: tuple[str, ...] = ()
    """The parts of the response that it takes, as `table/parts.py` names them."""
    needs: str | None = None
    """One of those, if it cannot do without it."""
    on_fractions: "Learner | None" = None
    """What a learner of classes is in a regression, if the target lies from 0 to 1."""
    affine: bool = False
    """Whether shifting and scaling a column leaves its predictions as they are."""
    splits: bool = False
    """Whether it cuts its columns at thresholds, which its library holds as float32."""
    takes_labels: bool = False
    """Whether its classifier gets the classes' own labels, and not their numbers."""
    by_ranks: bool = False
    """Whether its kernel sees only the order of a candidate's values, as float32."""
    smooth_kernel: str | None = None
    """A twin of its kernel whose error has no steps, for annealing."""
    heats: tuple[Heat, ...] = ()
    """The cheapest first. A learner without any is never raced."""
    confidence: str = "predict_proba"
    """The method with which its classifier says how sure it is."""

    @property
    def link(self) -> LinkName | None:
        """None unless it is a linear model."""
        return self.loss({}).link.name if self.loss else None
