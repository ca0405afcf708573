"""Minus the score of a scikit-learn scorer."""

from typing import Any

from fcs_hpc.errors import InputError, suggest
from fcs_hpc.losses.base import Loss
from fcs_hpc.losses.macro_f1 import FLOOR
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats, Scaling, Target


class Scorer(Loss):
    in_kernels = False

    def __init__(self, usual: Loss, scoring: Any) -> None:
        """It scales and anneals as the task's `usual` loss does."""
        self._usual, self._scoring, self.nats = usual, scoring, usual.nats
        self.name, self.metric = f"minus {scoring}", str(scoring)

    def score(self, model: Any, columns: Floats, response: Response) -> float:
        from sklearn.metrics import get_scorer

        more = {} if response.weights is None else {"sample_weight": response.weights}
        try:
            return float(get_scorer(self._scoring)(model, columns, response.labelled, **more))
        except TypeError as error:
            if "sample_weight" not in str(error):
                raise
            raise InputError("This scoring takes no weights. Leave out one of them.") from error
        except AttributeError as error:
            raise InputError(
                f"The learner lacks what this scoring needs ({error}). Change one of them."
            ) from error

    def error(self, model: Any, columns: Floats, response: Response) -> float:
        return -self.score(model, columns, response)

    def metrics(self, model: Any, columns: Floats, response: Response) -> dict[str, float]:
        return self._usual.metrics(model, columns, response)

    def offset_and_floor(self, scaled_target: Floats) -> tuple[float, float]:
        """The error is a loss, or else at least -1."""
        is_loss = self.metric.startswith("neg_") or getattr(self._scoring, "_sign", 1) < 0
        return (0.0, 1e-12) if is_loss else (1.0, FLOOR)

    def target_scaling(self, target: Target, kind: Scaling) -> tuple[float, float]:
        return self._usual.target_scaling(target, kind)

    def warmth(self, features: int) -> float:
        return self._usual.warmth(features)


def check_scoring(scoring: Any) -> None:
    if scoring is None or callable(scoring):
        return
    from sklearn.metrics import get_scorer_names

    if scoring not in get_scorer_names():
        raise InputError(
            f"Unknown scoring {scoring!r}. {suggest(str(scoring), get_scorer_names())}"
        )
