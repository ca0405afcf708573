"""The lines of a text, without an object for each: that would take as long as parsing them."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.reading.limits import check_shape

BYTES_AT_ONCE = 2**18
MOST_LINES_BESIDE_ROWS = 2**16


class Lines:
    """Each line ends in one line feed. The first has the position 0."""

    def __init__(self, data: bytes) -> None:
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        self.data = data + b"\n" if data and not data.endswith(b"\n") else data
        self.array = np.frombuffer(self.data, np.uint8)
        bounds, count = [np.zeros(1, np.intp)], 0
        for at in range(0, len(self.array), BYTES_AT_ONCE):
            ends = np.flatnonzero(self.array[at : at + BYTES_AT_ONCE] == ord("\n"))
            bounds.append(ends + (at + 1))
            check_shape((count := count + len(ends)) - MOST_LINES_BESIDE_ROWS, 1)
        self.bounds = np.concatenate(bounds)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, at: int) -> bytes:
        return self.between(at, at + 1)[:-1]

    def between(self, start: int, stop: int) -> bytes:
        return self.data[self.bounds[min(start, len(self))] : self.bounds[min(stop, len(self))]]

    def counts(self, marked: NDArray[np.bool_], is_small: bool) -> NDArray[np.integer]:
        """Count each line's marked bytes. If that `is_small`, then modulo 256, which is quicker."""
        if is_small:
            return np.add.reduceat(marked.view(np.uint8), self.bounds[:-1], dtype=np.uint8)
        return np.array([np.count_nonzero(marked[a:b]) for a, b in pairwise(self.bounds.tolist())])

    def edited(self, changes: Mapping[int, bytes | None], start: int = 0) -> bytes:
        """Return the text from `start` on, with lines replaced, or for None left out."""
        view, parts = memoryview(self.data), list[bytes | memoryview]()
        for at, line in sorted(changes.items()):
            parts += [
                view[self.bounds[start] : self.bounds[at]],
                b"" if line is None else line + b"\n",
            ]
            start = at + 1
        return b"".join([*parts, view[self.bounds[start] :]])
