"""Running a benchmark's processes with this checkout, and with an older one beside it."""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Usage:
    seconds: float
    """Of CPU time."""
    megabytes: float
    output: str


def checkouts(parser: argparse.ArgumentParser) -> tuple[argparse.Namespace, dict[str, Path]]:
    """The arguments, and the folders to compare by their headings."""
    parser.add_argument("--released", type=Path, help="a built checkout of version 1.0")
    arguments = parser.parse_args()
    return arguments, {"Now": ROOT} | ({"1.0": arguments.released} if arguments.released else {})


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
