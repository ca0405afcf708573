"""What a process has used so far."""

import resource
import sys
from typing import NamedTuple

RSS_PER_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10


class Usage(NamedTuple):
    cpu_seconds: float = 0.0
    peak_megabytes: float = 0.0


def own_usage() -> Usage:
    used = resource.getrusage(resource.RUSAGE_SELF)
    return Usage(used.ru_utime + used.ru_stime, used.ru_maxrss / RSS_PER_MEGABYTE)
