"""The only module that talks to MPI: joining, messages that never block, and shared arrays."""

import hashlib
import os
import pickle
import sys
import time
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from fcs_hpc._core.paths import PATHS, chosen_path
from fcs_hpc.errors import InputError, WorkerError, require
from fcs_hpc.pools.launcher import Launch
from fcs_hpc.types import Arrays

OPEN_MPI_LIBRARY = "libmpi.so.40"
ALIGNMENT = 64
BROADCAST_BYTES = 1 << 30
NAP_SECONDS = 0.001
LOST = "A rank has stopped answering, so its node may be down. Run again, with --out and --resume."
Layout = list[tuple[str, str, tuple[int, ...]]]


class World:
    patience = 600.0
    """A rank that is silent for so many seconds is lost. No launcher notices a node's power cut."""

    def __init__(self, mpi: Any) -> None:
        self._mpi, self._all = mpi, mpi.COMM_WORLD
        self.rank: int = self._all.rank
        self.size: int = self._all.size
        self._node = self._all.Split_type(mpi.COMM_TYPE_SHARED, self.rank)
        self._leaders = self._all.Split(mpi.UNDEFINED if self._node.rank else 0, self.rank)
        self._status = mpi.Status()
        self._sends: list[tuple[Any, bytes]] = []
        self._window: Any = None

    def send(self, rank: int, message: Any) -> None:
        """A large blocking send waits for its receiver, which may be sending too."""
        content = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        request = self._all.Isend(content, rank)
        if not request.Test():
            self._sends.append((request, content))

    def sending(self) -> bool:
        """Move sends along, and say whether some are still under way."""
        if self._sends:
            self._sends = [send for send in self._sends if not send[0].Test()]
        return bool(self._sends)

    def receive(self) -> tuple[int, Any] | None:
        """Return a sender and its message, if one has come. A blocking receive would spin."""
        self.sending()
        # The first probe may only be what moves a message in.
        found = self._all.Improbe(status=self._status) or self._all.Improbe(status=self._status)
        if not found:
            return None
        content = bytearray(self._status.count)
        sender = self._status.source
        found.Recv(content)
        return sender, pickle.loads(content)

    def meet(self) -> None:
        """Wait, asleep, for every rank."""
        request = self._all.Ibarrier()
        naps = 0  # unlike a clock, they stop while a job is suspended
        while not request.Test():
            time.sleep(NAP_SECONDS)
            if (naps := naps + 1) * NAP_SECONDS > self.patience and not self.rank:
                raise WorkerError(LOST)

    def share(self, layout: Layout, arrays: Arrays | None = None) -> Arrays:
        """Called by every rank, with the arrays on rank 0. Each node gets one copy."""
        self.meet()
        self._free_window()
        sizes = [np.dtype(kind).itemsize * int(np.prod(shape)) for _, kind, shape in layout]
        starts = np.cumsum([0, *(-(-size // ALIGNMENT) * ALIGNMENT for size in sizes)]).tolist()
        wanted = 0 if self._node.rank else starts[-1] + ALIGNMENT
        self._window = self._mpi.Win.Allocate_shared(wanted, comm=self._node)
        memory = np.frombuffer(self._window.Shared_query(0)[0], np.uint8)
        # Mappings start on a page, so every rank finds the same offset.
        memory = memory[-memory.ctypes.data % ALIGNMENT :][: starts[-1]]
        shared = {
            name: memory[start : start + size].view(kind).reshape(shape)
            for (name, kind, shape), start, size in zip(layout, starts, sizes, strict=False)
        }
        for name, array in (arrays or {}).items():
            shared[name][...] = array
        if not self._node.rank:
            for start in range(0, len(memory), BROADCAST_BYTES):
                self._leaders.Bcast(memory[start : start + BROADCAST_BYTES])
        self.meet()
        self._window.Fence()
        for array in shared.values():
            array.flags.writeable = False
        return shared

    def agree_on_build(self) -> None:
        """Refuse ranks that run other code, and give all the narrowest vector path among them."""
        try:
            path = chosen_path()
        except InputError:  # set for wider processors than this one
            path = len(PATHS) - 1
        builds, paths = zip(*self._all.allgather((_build_digest(), path)), strict=True)
        os.environ["FCS_HPC_SIMD"] = PATHS[min(paths)]
        if odd := [rank for rank, build in enumerate(builds) if build != builds[0]]:
            self.leave()
            raise InputError(
                f"Rank {odd[0]} has another build of fcs-hpc, or other versions of its libraries, "
                "than rank 0. Start every rank from one environment."
            )

    def _free_window(self) -> None:
        if self._window is not None:
            self._window.Free()
            self._window = None

    def leave(self) -> None:
        self.meet()
        self._free_window()
        self._mpi.Finalize()

    def abort(self, status: int) -> NoReturn:
        """End every rank. A rank that merely exits leaves the others waiting."""
        sys.stdout.flush()
        sys.stderr.flush()
        self._all.Abort(status)
        os._exit(status)


def join(launch: Launch) -> World:
    """Raises InputError, on every rank, if the ranks cannot work together."""
    mpi = _load_library(launch)
    mpi.Init_thread(mpi.THREAD_FUNNELED)
    if mpi.COMM_WORLD.size != launch.size:
        mpi.Finalize()
        raise InputError(
            f"{launch.size} copies were started by {launch.launcher} ({launch.size_variable}), but "
            f"{mpi.get_vendor()[0]} sees each one alone. Use srun --mpi=pmi2 (or --mpi=pmix), or "
            "the mpirun that belongs to this MPI. For a serial run, start one task."
        )
    world = World(mpi)
    world.agree_on_build()
    return world


def _load_library(launch: Launch) -> Any:
    mpi4py = require("mpi4py", "mpi")
    mpi4py.rc(initialize=False, finalize=False)
    if launch.by_open_mpi:
        # mpi4py would prefer an MPICH installed in the environment.
        own = Path(sys.prefix, "lib", OPEN_MPI_LIBRARY)
        os.environ.setdefault("MPI4PY_LIBMPI", str(own if own.exists() else OPEN_MPI_LIBRARY))
    # Sites choose ucx for Open MPI's windows, but it has no shared ones, the only kind used here.
    os.environ["OMPI_MCA_osc"] = "sm"  # noqa: SIM112
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError, OSError):
        raise InputError(
            f"No MPI library was found to go with {launch.launcher}. Load your site's MPI module, "
            "set MPI4PY_LIBMPI to its libmpi.so, or pip install mpich and use its mpirun."
        ) from None
    vendor = MPI.get_vendor()[0]
    if (launch.by_open_mpi and vendor != "Open MPI") or (launch.by_hydra and vendor == "Open MPI"):
        raise InputError(
            f"mpi4py loaded {vendor}, which does not go with {launch.launcher}. Use {vendor}'s own "
            "mpirun, or set MPI4PY_LIBMPI to the libmpi.so that belongs to this one."
        )
    return MPI


def _build_digest() -> str:
    package = Path(__file__).parents[2]
    digest = hashlib.sha256(np.__version__.encode())
    for file in sorted([*package.rglob("*.py"), *package.rglob("*.so")]):
        digest.update(file.read_bytes())
    # Folder names give the versions without the cost of an import.
    site = Path(np.__file__).parents[1]
    for pattern in ("scikit_learn-*", "xgboost*-*"):
        digest.update(repr(sorted(folder.name for folder in site.glob(pattern))).encode())
    return digest.hexdigest()
