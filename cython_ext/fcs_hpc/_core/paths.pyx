"""The choice of vector path."""

import os

from fcs_hpc.errors import InputError

cdef extern from "paths.h":
    int FCS_ONLY_PATH
    int fcs_widest_path()

NAMES = ("baseline", "avx2", "avx512")
PATHS = NAMES[: fcs_widest_path() + 1] if FCS_ONLY_PATH < 0 else (NAMES[FCS_ONLY_PATH],)


def chosen_path():
    name = os.environ.get("FCS_HPC_SIMD") or PATHS[len(PATHS) - 1]
    if FCS_ONLY_PATH >= 0 and (name not in PATHS or FCS_ONLY_PATH > fcs_widest_path()):
        raise InputError(f"This build has only the vector path {PATHS[0]}. Run make for the others.")
    if name not in PATHS:
        raise InputError(
            f"This processor cannot run FCS_HPC_SIMD={name}. "
            f"Unset it, or choose from {', '.join(PATHS)}."
        )
    return PATHS.index(name)
