"""Repair data that follows an HDF5 image, where HDF5 ignores it.

The image is cut into blocks, and each has a CRC that tells whether it is intact. Block i belongs
to group i mod G, and each group has the XOR of its blocks, from which any one can be rebuilt.
So one stretch of damage may cover G - 1 blocks, or about 3% of a large file.
"""

import zlib
from bisect import bisect_left

import numpy as np
from numpy.typing import NDArray

MARK = b"fcs-hpc parity 1"
BLOCK = 4096
BLOCKS_PER_GROUP, FEWEST_GROUPS = 32, 16
CRC = np.dtype("<u4")

Bytes = NDArray[np.uint8]


def repair_data(image: bytes | memoryview) -> bytes:
    """Zeros up to a whole block, the groups' XORs, the blocks' CRCs, and MARK."""
    padding = bytes(-len(image) % BLOCK)
    blocks = np.frombuffer(b"".join([image, padding]), np.uint8).reshape(-1, BLOCK)
    return b"".join([padding, _parities(blocks).tobytes(), _crcs(blocks).tobytes(), MARK])


def repaired(content: bytes | memoryview) -> tuple[bytes, int] | None:
    """Rebuild an image from itself and its repair data. Return it, and how many blocks were bad.

    None if it has no such data, or if a group has lost two blocks. The caller checks the result.
    """
    # The layout follows from the length alone, so no byte that describes it can be damaged.
    count = bisect_left(range(len(content) // BLOCK + 1), len(content), key=_length)
    if not count or _length(count) != len(content):
        return None
    groups = _groups(count)
    stored = np.frombuffer(content, np.uint8, (count + groups) * BLOCK).reshape(-1, BLOCK)
    blocks, crcs = stored[:count].copy(), np.frombuffer(content, CRC, count, stored.size)
    bad = np.flatnonzero(_crcs(blocks) != crcs)
    errors = _parities(blocks) ^ stored[count:]
    # In a group whose XOR holds, it is the CRCs that are damaged.
    lost = bad[errors[bad % groups].any(axis=1)]
    if len(set(lost % groups)) < len(lost):
        return None
    blocks[lost] ^= errors[lost % groups]
    return blocks.tobytes(), len(bad)


def _groups(count: int) -> int:
    return min(count, max(FEWEST_GROUPS, count // BLOCKS_PER_GROUP))


def _length(count: int) -> int:
    return (count + _groups(count)) * BLOCK + count * CRC.itemsize + len(MARK)


def _parities(blocks: Bytes) -> Bytes:
    groups = _groups(len(blocks))
    return np.array([np.bitwise_xor.reduce(blocks[first::groups]) for first in range(groups)])


def _crcs(blocks: Bytes) -> NDArray[np.uint32]:
    return np.array([zlib.crc32(block) for block in blocks], CRC)
