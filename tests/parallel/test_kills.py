import contextlib
import os
import random
import re
import signal
import subprocess
import sys
import threading
import time

import h5py
import psutil
import pytest

from fcs_hpc.cli import signals
from fcs_hpc.cli.main import main
from fcs_hpc.construction.so_far import so_far_in
from fcs_hpc.store.checkpoint import read_checkpoint
from tests.mpi import mpirun, mpirun_command
from tests.support import ROOT, fcs_hpc, holding, wait_until

RUN = ("-m", "fcs_hpc.run")


def start(ranks, flags, out, env=None, interval=0):
    """Start a resumable run, and return once its checkpoint has a further search."""
    checkpoint = out.with_name("run.h5.checkpoint")

    def searches():
        status = so_far_in(read_checkpoint(checkpoint)[1])[1] if checkpoint.exists() else "0"
        return int(re.search(r"\d+", status)[0])

    before = searches()
    arguments = [
        *RUN,
        *map(str, [*flags, "--out", out, "--resume", "--checkpoint-interval", interval]),
    ]
    command = mpirun_command(ranks, *arguments) if ranks > 1 else [sys.executable, *arguments]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen(command, text=True, env=os.environ | (env or {}), **pipes)
    wait_until(lambda: searches() > before or process.poll() is not None, pause=0.05)
    return process


def test_signals_checkpoint_and_any_ranks_carry_on(long_run, tmp_path):
    flags, undisturbed = long_run
    out = tmp_path / "run.h5"
    stops = [(1, signal.SIGINT), (3, signal.SIGTERM), (1, signal.SIGUSR1), (2, signal.SIGUSR1)]
    for ranks, number in stops:
        with holding(tmp_path, "terms", tasks=2) as held:
            process = start(ranks, flags, out, held)
            process.send_signal(number)
            printed, said = process.communicate(timeout=120)
        assert f"Stopped by {number.name}" in said and "--resume" in said and not printed
        assert process.returncode == 128 + number or (ranks > 1 and number == signal.SIGTERM)
        assert not out.exists()

    again = fcs_hpc("run", *flags, "--out", out, check=False)
    assert again.returncode == 2 and "unfinished run" in again.stderr
    changed = fcs_hpc("run", *flags, "--out", out, "--resume", "--max-terms", 3, check=False)
    assert changed.returncode == 2 and "max-terms was 12 and is now 3" in changed.stderr
    done = mpirun(5, *RUN, *flags, "--out", out, "--resume")
    assert done.stdout == undisturbed and "Resuming" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["run.h5"]


def test_sigkill_at_any_moment_leaves_a_usable_checkpoint(long_run, tmp_path):
    flags, undisturbed = long_run
    out, rng = tmp_path / "run.h5", random.Random(0)
    for ranks in (1, 3, 1, 1, 2):
        process = start(ranks, flags, out)
        time.sleep(rng.uniform(0, 0.25))
        if process.poll() is None:
            family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(True)]
            for member in reversed(family):
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.kill()
        assert "fcs-hpc:" not in process.communicate(timeout=120)[1]
    assert fcs_hpc("run", *flags, "--out", out, "--resume").stdout == undisturbed
    assert [path.name for path in tmp_path.iterdir()] == ["run.h5"]


@pytest.mark.parametrize("damage", ["truncate", "edit"])
def test_a_damaged_checkpoint_gets_a_message(long_run, tmp_path, damage):
    flags, checkpoint = long_run[0], tmp_path / "run.h5.checkpoint"
    with holding(tmp_path, "terms") as held:
        process = start(1, flags, tmp_path / "run.h5", held)
        process.terminate()
        process.communicate(timeout=120)
    if damage == "truncate":
        checkpoint.write_bytes(checkpoint.read_bytes()[:-100])
    else:
        with h5py.File(checkpoint, "r+") as file:
            file["uint8"][0] += 1
    done = fcs_hpc("run", *flags, "--out", tmp_path / "run.h5", "--resume", check=False)
    assert done.returncode == 2 and "is damaged" in done.stderr


@pytest.mark.parametrize("stuck", ["terms.path.Path.search", "construction.stages.terms.finished"])
def test_a_signal_stops_a_run_inside_an_island_and_while_it_rounds(table, stuck, monkeypatch):
    stops, release = [], threading.Event()

    def endless(*_, **__):
        stops.append(signal.SIGINT)
        release.wait()
        raise RuntimeError("the test has ended")

    monkeypatch.setattr(f"fcs_hpc.{stuck}", endless)
    monkeypatch.setattr(signals, "_received", stops)
    try:
        assert main(["run", str(table), "--max-terms", "1", "--folds", "2"]) == 130
    finally:
        release.set()


BLOCKED_FIT = """
import threading
from sklearn.dummy import DummyRegressor
from tests.construction.common import made_table, run

class Endless(DummyRegressor):
    def fit(self, X, y):
        print("fitting", flush=True)
        threading.Event().wait()

try:
    run(made_table(), learner=Endless(), preset="paper")
except KeyboardInterrupt:
    print("interrupted")
"""


def test_ctrl_c_reaches_python_while_a_learner_is_stuck():
    command = [sys.executable, "-c", BLOCKED_FIT]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as process:
        assert process.stdout.readline() == "fitting\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=120)[0] == "interrupted\n"
