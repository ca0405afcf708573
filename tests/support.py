"""Helpers that several test files share."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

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


@contextmanager
def lockstep():
    """Inside, the watcher hears of the progress after each task, however fast the tasks are."""
    from fcs_hpc.pools.threads import ThreadPool

    collect = ThreadPool.collect
    with (
        patch("fcs_hpc.engine.loop.TICK_SECONDS", 0),
        patch.object(ThreadPool, "has_room", property(lambda pool: not pool.outstanding)),
        patch.object(ThreadPool, "collect", lambda pool, _: collect(pool, 0.002)),
    ):
        yield


@contextmanager
def holding(folder, status="", tasks="inf"):
    """Yield the environment of processes in which no search with this text in its status ends
    before the block does. It still works, writes its checkpoints and answers signals.
    Until then each process hands out at most so many `tasks`."""
    (hold := folder / "hold").touch()
    path = os.pathsep.join([str(ROOT / "tests" / "held"), str(ROOT)])
    try:
        own = {"HOLD": hold, "STATUS": status, "TASKS": tasks}
        yield {"PYTHONPATH": path} | {f"FCS_HPC_TEST_{k}": str(v) for k, v in own.items()}
    finally:
        hold.unlink()
