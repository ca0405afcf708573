"""A run and a study on three hosts, of which one goes away without a word."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from fcs_hpc.construction.so_far import so_far_in
from fcs_hpc.grid.bundle import BUNDLE_SECONDS
from fcs_hpc.grid.costs import guess
from fcs_hpc.store.checkpoint import read_checkpoint
from fcs_hpc.store.folder import Folder
from tests.grid.common import assert_same_results, compute, plan_of, written
from tests.hosts import INTERFACE, hosts, remote_shell
from tests.mpi import finish
from tests.slurm import private_network, slurm  # noqa: F401
from tests.support import fcs_hpc, holding, unavailable, wait_until

NEEDS = "needs the right to make a network namespace"
OVER_TCP = {"FI_PROVIDER": "tcp", "UCX_TLS": "tcp,self"}
"""Otherwise MPI's libraries might find that the hosts share their memory."""
IMPATIENT = """
import os, sys
from fcs_hpc.cli.main import program
from fcs_hpc.pools.mpi import world

world.World.patience = property(lambda _: 2 if os.path.exists(sys.argv[1]) else 600)
program(["run", *sys.argv[2:]])
"""


@pytest.fixture
def three():
    with private_network() as switch:
        if not switch:
            unavailable(NEEDS)
        with hosts(switch) as made:
            yield made


def mpirun_on(some, folder, *flags):
    """Two ranks run on the first host, and one on each other."""
    launcher = [Path(sys.executable).with_name("mpirun"), "-iface", INTERFACE, "-launcher", "rsh"]
    names = ",".join([f"{some[0].address}:2", *(host.address for host in some[1:])])
    launcher += ["-launcher-exec", remote_shell(folder, some), "-hosts", names, "-n", len(some) + 1]
    run = [sys.executable, "-c", IMPATIENT, folder / "dropped", *flags]
    return list(map(str, [*some[0].prefix, *launcher, *run]))


def test_a_run_that_loses_a_host_saves_its_search_and_resumes_on_the_others(three, table, tmp_path):
    flags = [table, "--learner", "ols", "--evaluations", 175_000, "--json"]
    stored = [*flags, "--out", tmp_path / "run.h5", "--resume", "--checkpoint-interval", 0]
    checkpoint, environment = tmp_path / "run.h5.checkpoint", os.environ | OVER_TCP

    def searches():
        status = so_far_in(read_checkpoint(checkpoint)[1])[1] if checkpoint.exists() else "0 of 1"
        return [*map(int, re.search(r"(\d+) of (\d+)", status).groups())]

    with holding(tmp_path, "terms, 1 of") as held:
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = mpirun_on(three, tmp_path, *stored)
        job = subprocess.Popen(command, env=environment | held, text=True, **pipes)
        wait_until(lambda: searches()[0] >= 2 or job.poll() is not None, 300)
        assert all(host.processes() for host in three), job.communicate()
        three[2].cut_power()
        (tmp_path / "dropped").touch()
    said = job.communicate(timeout=300)[1]
    assert job.returncode and "its node may be down" in said and "Traceback" not in said
    done, total = searches()
    assert done == total
    (tmp_path / "dropped").unlink()
    resumed = finish(mpirun_on(three[:2], tmp_path, *stored), env=environment)
    assert "Resuming" in resumed.stderr and resumed.stdout == fcs_hpc("run", *flags).stdout


def test_a_study_that_loses_a_host_goes_on_with_the_others(slurm, tmp_path):  # noqa: F811
    text = """
    datasets = ["diabetes"]
    settings = { preset = "paper", features = 1 }
    parts = [
        { runs = 3, searches = ["gomea-rt"], learners = ["svm"], settings.evaluations = 4321 },
        { runs = 6, searches = ["random"], settings = { evaluations = 300 } },
    ]
    """
    workflow, folder = written(tmp_path, text), Folder(tmp_path / "out")
    # Otherwise the first worker to arrive would get two of the held cells, and another none.
    assert 2 * max(map(guess, plan_of(workflow).tables.setups)) > BUNDLE_SECONDS
    if not slurm.prefix:
        unavailable(NEEDS)
    with hosts(slurm.prefix) as three:
        # The first three jobs each move to a host. Later ones stay beside the driver.
        moves = [
            f"if [[ -z $moved ]] && mkdir {tmp_path}/{host.number}; then moved=1 exec "
            f'{shlex.join(host.prefix)} bash "$0"; fi'
            for host in three
        ]
        site = written(tmp_path, f'interface = "{INTERFACE}"\nsetup = {moves}', "site.toml")
        flags = ["--site", site, "--workers", 3, "--max-jobs", 3, "--checkpoint-interval", 0.05]
        with holding(tmp_path, "of 4,321") as held:
            held["DASK_DISTRIBUTED__COMM__TIMEOUTS__TCP"] = "11s"  # the kernel answers its probes
            job = slurm.submit("slurm/grid.sh", workflow, folder.path, *flags, env=held)
            wait_until(lambda: len([*folder.checkpoints.glob("*.checkpoint")]) >= 3, 300)
            assert all(host.processes() for host in three)
            three[2].cut_power()
        assert slurm.wait(job) == 0, slurm.log(job)
    assert "Traceback" not in slurm.log(job)
    assert_same_results(folder.path, compute(workflow, tmp_path / "undisturbed").path)
