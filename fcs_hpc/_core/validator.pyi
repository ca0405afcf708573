from collections.abc import Sequence

from fcs_hpc.types import Floats, Folds, Integers

class CrossValidator:
    """A learner's kernel, set up for one target, one set of folds and some fixed columns."""

    def __init__(
        self,
        learner: str,
        target: Floats | Integers,
        classes: int,
        folds: Folds,
        fixed: Floats,
        options: Sequence[float] | Sequence[Sequence[float]] = (),
        seed: int = 0,
        stop: Integers | None = None,
        *,
        criterion: str = "usual",
        fitting_weights: Floats | None = None,
        scoring_weights: Floats | None = None,
    ) -> None:
        """`fixed` has one row for each column. Setting the int32 `stop[0]` cuts a call short.

        Options in rows let a Scorer add companions to the fixed columns: row j is for j of them.
        A learner with a loss of its own also has the criteria "loss" and "estimated loss".
        """

    def error(self, candidate: Floats) -> float:
        """Return the mean over folds of the criterion, by default the squared error or 1 - F1."""

    def predict(self, candidate: Floats) -> Floats:
        """Return the predictions for each fold's validation rows in ascending order, joined."""
