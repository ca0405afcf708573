"""The one loop that feeds a pool, and what surrounds it: progress, stops and checkpoints."""

from fcs_hpc.engine.loop import Engine, Scheduler
from fcs_hpc.engine.watcher import Stopped, Watcher

__all__ = ["Engine", "Scheduler", "Stopped", "Watcher"]
