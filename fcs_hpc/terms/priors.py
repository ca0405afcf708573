"""What a model costs, in nats: how badly it predicts left-out rows, and the price of its form."""

import json
import os

TUNED = {
    "width": 0.7, "logit_width": 1.5,
    "choice": 0.6, "occam": 0.7, "pair": 0.6, "product": 1.0, "sum": 0.5, "weight": 0.5,
    "log": 0.6, "power": 0.9, "free_power": 1.2, "exp": 1.8, "parabola": 0.5, "hinge": 1.5,
    "step": 1.5, "step_places": 0.5, "orphan": 1.0, "staged": 1, "table": 1.0, "indicator": 0.5, "sandwich": 1.0, "thin": 2.0, "support": 15,
    "trials": 3, "patience": 2, "pairs": 8, "mains": 5, "bent": 1.0,
} | json.loads(os.environ.get("TUNED", "{}"))
