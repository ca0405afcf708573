"""What a loss has to supply."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats, Integers, Scaling, Target

MOST_RESPONSES = 8


class Nats(NamedTuple):
    """What each kind of node has to gain in log-likelihood, over all rows, to be worth its place.

    Functions and constants are dear, since they bend a formula to the noise most easily.
    """

    operator: float
    function: float
    column: float
    """Times the logarithm of the number of columns."""
    constant: float


class Expansion(NamedTuple):
    """A loss near some scores, as weighted least squares. The arrays are (responses, rows)."""

    losses: Floats
    residuals: Floats
    """The steps of the scores that Newton's method would take."""
    weights: Floats


def fitted_classes(target: Floats, classes: int) -> Integers:
    """Those whose indicators stand in for the target in least squares: the commonest."""
    counts = np.bincount(target.astype(np.intp), minlength=classes)
    return np.argsort(-counts, kind="stable")[: 1 if classes == 2 else MOST_RESPONSES]


class Loss(ABC):
    """A `model` is a fitted learners.model.Model."""

    name: str
    """Of its error."""
    metric: str
    """The name of its score."""
    nats: Nats
    in_kernels = True
    """Whether the learners' kernels can compute its error."""
    can_be_exact = False
    """Whether errors far below its floor still tell a constant's digits."""
    denoises = False
    """Whether a search may aim at a calmer target than the real one."""

    @abstractmethod
    def score(self, model: Any, columns: Floats, response: Response) -> float: ...

    @abstractmethod
    def error(self, model: Any, columns: Floats, response: Response) -> float:
        """What a search lowers. It is that of the scaled target; see `unit`."""

    @abstractmethod
    def offset_and_floor(self, scaled_target: Floats) -> tuple[float, float]:
        """What makes an error positive, and the size below which errors count as alike."""

    @property
    def reported(self) -> "Loss":
        """The loss whose error results give as their CV error."""
        return self

    def refusal(self, target: Target) -> str | None:
        """What is wrong with this target, to complete 'The learner needs ...'."""
        return None

    def as_least_squares(self, scaled_target: Floats, classes: int) -> tuple[Floats, Floats]:
        """Responses in rows, and weights, whose least squares are near this loss's optimum."""
        ones = np.ones(len(scaled_target))
        if not classes:
            return scaled_target[None], ones
        return (scaled_target == fitted_classes(scaled_target, classes)[:, None]) * 1.0, ones

    def expansion(self, observed: Floats, scores: Floats) -> Expansion:
        """At a linear model's scores. `observed` is the scaled target, or 0 or 1 by class."""
        residuals = observed - scores
        return Expansion(residuals * residuals, residuals, np.ones(scores.shape))

    def target_scaling(self, target: Target, kind: Scaling) -> tuple[float, float]:
        """The shift and the factor with which a learner sees the target."""
        return 0.0, 1.0

    def unit(self, target: Target, kind: Scaling) -> float:
        """What turns an error into one in the target's own units."""
        return 1.0

    def warmth(self, features: int) -> float:
        """A factor on the temperatures of annealing."""
        return 1.0
