"""Feature construction: from a dataset and its settings to a few formulas."""

from fcs_hpc.construction.pipeline import construct, find_features, identity
from fcs_hpc.construction.split import Split

__all__ = ["Split", "construct", "find_features", "identity"]
