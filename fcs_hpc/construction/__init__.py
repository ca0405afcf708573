"""Feature construction: from a dataset and its settings to a few formulas."""

from typing import TYPE_CHECKING

from fcs_hpc.construction.split import Split
from fcs_hpc.lazy import lazy_names

if TYPE_CHECKING:
    from fcs_hpc.construction.pipeline import construct, find_features, identity

__all__ = ["Split", "construct", "find_features", "identity"]
__getattr__ = lazy_names(
    __name__, construct="pipeline", find_features="pipeline", identity="pipeline"
)
