import numpy as np
from numpy.typing import NDArray

from fcs_hpc.types import Floats

LOSSES: tuple[str, ...]
FREE_TAG: int
NEXT_FACTOR: int
MOST_BINS: int
ROW_MULTIPLE: int

def log(x: float) -> float:
    """Return log |x|, and 0 at 0, with the same bits on every machine."""

def inverse(matrix: Floats) -> Floats:
    """Invert a symmetric matrix likewise. An unknown without a positive pivot gets zeros."""

class Solution:
    """A fitted model. `fcs_model` in kernels/terms.h describes the fields."""

    loss: float
    left_out_loss: float
    eta: Floats
    slope: Floats
    curvature: Floats
    left_out: Floats
    levels: Floats
    table_freedoms: Floats
    coefficients: Floats
    centres: Floats
    scales: Floats
    values: Floats
    variances: Floats
    sandwiches: Floats
    kurtoses: Floats
    information: Floats

class Fitter:
    """Fits models to some rows. One thread uses it at a time."""

    def __init__(
        self,
        inputs: Floats,
        target: Floats,
        weights: Floats,
        bins: NDArray[np.uint8],
        centres: Floats,
        table_starts: NDArray[np.int32],
        *,
        count: int,
        loss: str,
        outputs: int,
        option: float,
    ) -> None: ...
    def fit(
        self,
        programs: bytes,
        numbers: int,
        ridges: Floats,
        levels: Floats,
        table_ridges: Floats,
        eta: Floats,
        tolerance: float,
        negligible: float,
        most_steps: int,
        is_linear: bytes | None = None,
    ) -> Solution | None:
        """Return None if a formula is not finite on some row."""

    def values(self, programs: bytes, count: int, levels: Floats) -> Floats: ...
    def losses(self, eta: Floats) -> Floats:
        """Return each row's weighted loss."""

    def gains(
        self, programs: bytes, sizes: NDArray[np.int32], ridge: float
    ) -> tuple[Floats, Floats]:
        """Test groups of formulas beside the last fit. Return their gains and their doubts."""

    def screen(
        self, parents: bytes, count: int, output: int, observed: float, columns: NDArray[np.int32]
    ) -> tuple[Floats, NDArray[np.uint8]]:
        """Return the best gain beside the last fit, and its bin, by parent, column and shape."""
