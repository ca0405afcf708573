"""The command on real local Dask workers."""

import contextlib
import os
import shutil
import signal
import socket
import ssl
import subprocess
import sys

import psutil
import pytest

from fcs_hpc.grid import driver, fleet
from fcs_hpc.store.folder import Folder
from fcs_hpc.store.study import Study
from tests.grid.common import SMALL, assert_same_results, command, compute, written
from tests.support import ROOT, unavailable, wait_until


def test_a_second_run_does_only_what_is_missing_damaged_or_failed(
    small, tmp_path, capsys, monkeypatch
):
    """In the first, one cell raises and another kills each of its workers."""
    out = tmp_path / "out"
    compute(written(tmp_path, SMALL.replace("runs = 2", "runs = 1")), out)
    (shard,) = compute(small[0], out, most=1, finish=False).shard_paths()
    shard.write_bytes(shard.read_bytes()[:-1])
    before = Study(out).cells.query("status == 'done'")["finished_at"]
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(ROOT))
        patch.setattr(fleet, "PRELOAD", "tests.grid.faulty_worker")
        patch.setattr(driver, "MOST_CRASHES", 1)
        patch.setattr("fcs_hpc.grid.backlog.LOSSES_IN_COMPANY", 1)
        status, printed, said = command(capsys, "grid", small[0], "--out", out, "--workers", 1)
    assert status == 1 and "10 done, 2 failed, 0 left" in printed
    assert "6 of 12 cells to do" in said and f"{shard} is damaged" in said
    shown = command(capsys, "show", out)[1]
    for text in (said, shown):
        assert "wine, nb, random h=2 evaluations=300, seed 1" in text
        assert "ZeroDivisionError" in text and "Its worker died" in text

    status, _, said = command(capsys, "grid", small[0], "--out", out, "--workers", 2)
    assert status == 0 and "2 of 12 cells to do" in said
    assert_same_results(out, small[1])
    assert Study(out).cells["finished_at"][before.index].equals(before)
    assert {path.name for path in out.iterdir()} == {"results.h5", f"{shard.name}.damaged"}


def test_a_cell_that_the_kernel_kills_for_memory_says_so(tmp_path, capsys, monkeypatch):
    text = 'datasets = ["diabetes"]\nsearches = ["random"]\nsettings = { seed = 1 }'
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("COUNTERS", str(tmp_path / "vmstat"))
    monkeypatch.setattr(fleet, "PRELOAD", "tests.grid.faulty_worker")
    monkeypatch.setattr(driver, "MOST_CRASHES", 2)
    monkeypatch.setattr("fcs_hpc.grid.backlog.LOSSES_IN_COMPANY", 0)
    arguments = ["grid", written(tmp_path, text), "--out", tmp_path / "out", "--workers", 1]
    status, _, said = command(capsys, *arguments)
    assert status == 1 and "killed for lack of memory" in said


def test_the_next_grid_clears_the_temporary_folder_of_a_killed_one(tmp_path):
    text = 'datasets = ["diabetes"]\nsettings = { evaluations = 1_000_000_000_000 }'
    temporary, folder = tmp_path / "tmp", Folder(tmp_path / "out")
    temporary.mkdir()
    environment = os.environ | {"TMPDIR": str(temporary)}
    arguments = ["grid", written(tmp_path, text), "--out", folder.path, "--workers", "1"]
    another = "from fcs_hpc.grid.scratch import *\nwith scratch_folder(): pass"
    with subprocess.Popen(
        [sys.executable, "-m", "fcs_hpc", *arguments], env=environment, start_new_session=True
    ) as process:
        try:
            wait_until(folder.shard_paths)
            subprocess.run([sys.executable, "-c", another], env=environment, check=True)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    (left,) = temporary.iterdir()
    assert any(left.rglob("worker-*"))
    subprocess.run([sys.executable, "-c", another], env=environment, check=True)
    assert not any(temporary.iterdir())


def test_a_grid_is_closed_to_others_and_ctrl_c_keeps_its_work(tmp_path, capsys):
    text = 'datasets = ["diabetes"]\nsettings = { evaluations = 1_000_000_000_000 }'
    workflow, folder = written(tmp_path, text), Folder(tmp_path / "out")
    arguments = ["grid", workflow, "--out", folder.path, "--workers", "1"]
    with subprocess.Popen(
        [sys.executable, "-m", "fcs_hpc", *arguments, "--checkpoint-interval", "0.5"],
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            wait_until(folder.shard_paths)
            wait_until(lambda: any(folder.checkpoints.glob("*.checkpoint")))
            status, _, said = command(capsys, *arguments)
            assert status == 2 and "Another grid is running" in said
            assert "1 done, 0 failed, 1 left" in command(capsys, "show", folder.path)[1]
            family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(True)]
            assert_closed(family)
        finally:
            process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=120)[1]
    assert process.returncode == 130 and "Stopped by SIGINT" in said and "Traceback" not in said
    wait_until(lambda: not any(map(alive, family)))
    assert any(folder.checkpoints.glob("*.checkpoint"))
    assert "No driver is running" in command(capsys, "show", folder.path)[1]


def alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def assert_closed(processes):
    """Each port either wants a certificate, or is an HTTP server without routes."""

    addresses = [
        connection.laddr
        for process in processes
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    ]
    assert len(addresses) >= 3 and {address.ip for address in addresses} == {"127.0.0.1"}
    anonymous = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    anonymous.check_hostname, anonymous.verify_mode = False, ssl.CERT_NONE
    for address in addresses:
        with socket.create_connection(address, 60) as plain, contextlib.suppress(ConnectionError):
            plain.sendall(b"GET /health HTTP/1.0\r\n\r\n")
            if (answer := plain.recv(20)).startswith(b"HTTP"):
                assert b" 404 " in answer
                continue
        # Dask greets whoever it lets in.
        refused = contextlib.suppress(ssl.SSLError, ConnectionError)
        with socket.create_connection(address, 60) as plain, refused:
            assert anonymous.wrap_socket(plain).recv(1) == b""


def test_a_full_disk_stops_the_grid_and_loses_nothing(small, tmp_path, capsys):
    disk, kept = tmp_path / "disk", tmp_path / "kept"
    disk.mkdir()
    earlier = compute(small[0], tmp_path / "earlier", most=4, finish=False).path
    script = """
    mount -t tmpfs -o size=1m none "$1" && cp -r "$2"/. "$1" || exit 77
    # Room for the plan and no more.
    free=$(df --output=avail -B1 "$1" | tail -1)
    head -c $((free - $(stat -c %s "$2/plan.h5") - 4096)) /dev/zero >"$1/filler"
    rm "$1/plan.h5" && head -c $(stat -c %s "$2/plan.h5") /dev/zero >"$1/filler2"
    "$4" -m fcs_hpc grid "$5" --out "$1" --workers 1
    status=$?; rm "$1"/filler*; cp -r "$1" "$3"; exit $status
    """
    private = ["unshare", "--mount", "--map-root-user", "bash", "-c"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"]).returncode:
        unavailable("needs the right to make a mount namespace")
    arguments = [script, "bash", disk, earlier, kept, sys.executable, small[0]]
    done = subprocess.run([*private, *arguments], capture_output=True, text=True, timeout=600)
    if done.returncode == 77:
        unavailable("needs the right to mount a small file system")
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "shards" in done.stderr and "No space left on device" in done.stderr
    assert "4 done, 0 failed, 8 left" in command(capsys, "show", kept)[1]
    assert_same_results(compute(small[0], kept).path, small[1])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--workers", 0], "--workers must be"),
        (["--partition", "long"], "Add --slurm"),
        (["--dashboard", ":8787"], "HOST:PORT"),
        (["--data-dir", "absent"], "no folder absent"),
        (["--out", __file__], "takes a folder"),
    ],
)
def test_a_bad_flag_gets_one_message(flags, message, small, tmp_path, capsys):
    status, _, said = command(capsys, "grid", small[0], "--out", tmp_path / "out", *flags)
    assert status == 2 and message in said and not (tmp_path / "out").exists()
