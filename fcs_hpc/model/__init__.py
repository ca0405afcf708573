"""The fitted model as plain numbers: it predicts, prints, and is stored and exported."""

from fcs_hpc.model.fitted import FittedModel
from fcs_hpc.model.parameters import Bayes, Linear

__all__ = ["Bayes", "FittedModel", "Linear"]
