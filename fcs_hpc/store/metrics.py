"""How a run's model did, beside its scores. A number that is undefined is NaN."""

from dataclasses import dataclass
from typing import Literal

LEVEL = 0.9
"""Of every interval."""
Interval = tuple[float, float]
Outcome = Literal["better", "worse", "no clear difference"]
NAMES = {
    "d2": "D2",
    "coverage": "coverage",
    "rmse": "RMSE",
    "mae": "MAE",
    "log_loss": "log-loss",
    "auc": "AUC",
    "brier": "Brier",
    "accuracy": "accuracy",
}


@dataclass(frozen=True)
class Comparison:
    """A rival on the test rows."""

    model: str
    fitted_rows: int
    test_rows: int
    test: dict[str, float]
    loss_difference: float
    """The formulas' loss less the rival's."""
    loss_difference_interval: Interval
    verdict: Outcome
    """On the formulas."""


@dataclass(frozen=True)
class Metrics:
    loss: str
    """The name of what the search lowered."""
    train: dict[str, float]
    """`score`, `loss`, and those of NAMES that suit the task."""
    test: dict[str, float] | None
    test_score_interval: Interval | None
    linear: Comparison | None
    """A regularised linear model on all columns."""
    all_columns: Comparison | None
    """The run's own learner on them."""
    suggested_learner: str | None
    unseen_scores: dict[str, float]
    """For each column with many categories: the test score if all of those were new."""
