"""From a user's file or array to a frame of numbers and text, whatever its columns mean.

MPI workers import this package, so pandas and scikit-learn load only inside functions.
"""

from typing import TYPE_CHECKING

from fcs_hpc.lazy import lazy_names
from fcs_hpc.reading.bundled import BUNDLED
from fcs_hpc.reading.frames import as_frame
from fcs_hpc.reading.options import TableOptions

if TYPE_CHECKING:
    from fcs_hpc.reading.files import read_table

__all__ = ["BUNDLED", "TableOptions", "as_frame", "read_table"]
__getattr__ = lazy_names(__name__, read_table="files")
