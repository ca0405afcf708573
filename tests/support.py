"""Helpers that several test files share."""

import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


def unavailable(reason):
    """Skip the test; in CI, where everything is installed, fail it."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def fcs_hpc(*arguments, check=True, **options):
    """Run the command in a process of its own."""
    command = [sys.executable, "-m", "fcs_hpc", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def with_response(holder, **parts):
    """A dataset or a result with other parts of its response, such as `target`."""
    return replace(holder, response=replace(holder.response, **parts))


def wait_until(condition, seconds=120, pause=0.02):
    """The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause)
