"""The fitted model as plain numbers: it predicts, prints, and is stored and exported."""

from fcs_hpc.model.fitted import FittedModel
from fcs_hpc.model.parameters import Bayes, Linear
from fcs_hpc.model.ranges import Ranges

__all__ = ["Bayes", "FittedModel", "Linear", "Ranges"]
