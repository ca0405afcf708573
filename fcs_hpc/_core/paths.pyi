PATHS: tuple[str, ...]
"""The vector paths of this build that this processor runs, the widest last."""

def chosen_path() -> int:
    """Return the position in PATHS of $FCS_HPC_SIMD, or else of the widest."""
