"""The kernel's count of processes that it has killed for memory, within a cgroup or not."""

import re
from contextlib import suppress
from pathlib import Path

KILLS = "oom_kills"
"""The name under which a worker tells the driver the count at its start."""
COUNTERS = Path("/proc/vmstat")


def kills() -> int:
    with suppress(OSError):  # only Linux has the file
        if found := re.search(r"^oom_kill (\d+)$", COUNTERS.read_text(), re.MULTILINE):
            return int(found[1])
    return 0
