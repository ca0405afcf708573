"""Running a benchmark's processes with this checkout, and with an older one beside it."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Usage:
    seconds: float
    """Of CPU time."""
    megabytes: float
    output: str


def run_parts(parts: dict[str, Callable[[Path, dict[str, Path]], None]]) -> None:
    """Give the chosen part, or each, a scratch folder and the checkouts by their headings."""
    parser = argparse.ArgumentParser()
    parser.add_argument("part", nargs="?", choices=parts)
    parser.add_argument("--released", type=Path, help="a built checkout of an earlier release")
    arguments = parser.parse_args()
    checkouts = {"Now": ROOT} | ({"Released": arguments.released} if arguments.released else {})
    with tempfile.TemporaryDirectory() as folder:
        for name in [arguments.part] if arguments.part else parts:
            parts[name](Path(folder), checkouts)


def python(checkout: Path, *arguments: object) -> Usage:
    """A process of its own, which imports that checkout's package."""
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    environment = os.environ | threads | {"PYTHONPATH": str(checkout)}
    with tempfile.TemporaryFile("w+") as output:
        command = [sys.executable, *map(str, arguments)]
        process = subprocess.Popen(command, cwd=checkout, env=environment, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        return Usage(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read())
