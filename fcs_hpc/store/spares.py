"""The spare shards in results.h5, which keep the intact cells of a damaged study readable.

HDF5 cannot safely read part of a damaged file. So the cells follow the HDF5 image a second time,
as a few compressed shards, each of which can be found and checked by itself.
"""

import warnings
import zlib
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.store.hdf5 import SEAL, SEAL_BYTES, SPARE_MARK, DamagedError
from fcs_hpc.store.tables import Tables, merge, read_tables, with_cells, write_tables

MOST_SPARES = 16


def write_results(path: Path, tables: Tables) -> None:
    count, spares = len(tables.cells), []
    with TemporaryDirectory(prefix="fcs-hpc-") as folder:
        for rows in np.array_split(np.arange(count), min(count, MOST_SPARES)):
            write_tables(shard := Path(folder, "shard.h5"), with_cells(tables, rows))
            spares += [SPARE_MARK, zlib.compress(shard.read_bytes())]
    write_tables(path, tables, appendix=b"".join(spares))


def read_results(path: Path, up_to: str) -> Tables:
    """Read a study's file, or else its intact cells, with a warning."""
    try:
        return read_tables(path, up_to, sealed=False)
    except DamagedError:
        if (tables := intact_cells(path, up_to)) is None:
            raise
    warnings.warn(
        f"{path} is damaged, and {len(tables.cells):,} intact cells were read. Running the grid "
        "again replaces it, and redoes any others.",
        stacklevel=1,
    )
    return tables


def intact_cells(path: Path, up_to: str) -> Tables | None:
    image, *spares = path.read_bytes().split(SPARE_MARK)
    image = image[: image.find(SEAL) + SEAL_BYTES]
    parts = []
    with TemporaryDirectory(prefix="fcs-hpc-") as folder:
        shard = Path(folder, "shard.h5")
        for number, content in enumerate([image, *spares]):
            with suppress(InputError, zlib.error):
                shard.write_bytes(zlib.decompressobj().decompress(content) if number else content)
                parts.append(read_tables(shard, up_to))
    return merge(parts) if parts else None
