"""One minus the macro-F1 of the predicted classes."""

from typing import Any

from fcs_hpc.losses.base import ClassLoss, Nats
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats

FLOOR = 0.15


class MacroF1(ClassLoss):
    name = "1 \N{MINUS SIGN} macro-F1"
    nats = Nats(0.2, 0.8, 0.1, 0.6)
    is_usual = True

    def error(self, model: Any, columns: Floats, response: Response) -> float:
        return 1 - self.score(model, columns, response)

    def offset_and_floor(self, scaled_target: Floats) -> tuple[float, float]:
        return 0.0, FLOOR

    def warmth(self, features: int) -> float:
        """Among many features, an edit of one moves an F1 less."""
        return min(1, 2 / features)
