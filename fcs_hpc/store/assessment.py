"""What searches on resamples say about a run. docs/assessment.md explains each field."""

from dataclasses import dataclass

from fcs_hpc.store.metrics import Interval, Outcome


@dataclass(frozen=True)
class Rival:
    model: str
    score: float
    difference: float
    """The formulas' score less the rival's."""
    difference_interval: Interval
    verdict: Outcome


@dataclass(frozen=True)
class Size:
    nodes: int
    score: float
    interval: Interval
    loss: float
    linear_difference: float
    linear_difference_interval: Interval
    forest_difference: float
    forest_difference_interval: Interval


@dataclass(frozen=True)
class Column:
    name: str
    share: float
    """Of the resamples, in which it comes back."""
    stable: bool


@dataclass(frozen=True)
class Pair:
    columns: tuple[str, str]
    share: float


@dataclass(frozen=True)
class StandIn:
    columns: tuple[str, str]
    share: float
    """With either."""
    correlation: float


@dataclass(frozen=True)
class Term:
    text: str
    share: float
    stable: bool


@dataclass(frozen=True)
class Coefficient:
    term: str
    label: str | None
    """The class, where each has coefficients of its own."""
    value: float
    interval: Interval


@dataclass(frozen=True)
class Band:
    column: str
    values: list[float]
    categories: list[str]
    """Where it was computed. One of the two is empty."""
    lower: list[list[float]]
    upper: list[list[float]]
    """For each of those places: one number, or one for each class of the training rows."""


@dataclass(frozen=True)
class Assessment:
    score: float
    interval: Interval
    metric: str
    resamples: int
    """As many as were asked for."""
    scores: list[float]
    """Of each that has an answer."""
    linear: Rival | None
    forest: Rival | None
    sizes: list[Size]
    suggested_nodes: int
    columns: list[Column]
    pairs: list[Pair]
    terms: list[Term]
    stand_ins: list[StandIn]
    parts: list[list[Term]]
    """The terms of each of the run's own formulas."""
    coefficients: list[Coefficient]
    effects: list[Band]
    permutations: int
    p_value: float | None
