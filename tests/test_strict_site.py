"""Both job scripts on a SLURM with the limits, preemption and privacy of a production cluster."""

import os
import re
import shutil
import sys

import pytest

from fcs_hpc.grid.worker_job import job_name
from fcs_hpc.store.folder import Folder
from tests.grid.common import written
from tests.slurm import sandbox
from tests.support import ROOT, unavailable, wait_until

pytestmark = pytest.mark.xdist_group("a strict slurm")
SETTINGS = (
    "PrivateData=nodes",
    "PreemptType=preempt/partition_prio",
    "PreemptMode=REQUEUE",
    "PartitionName=short Nodes=ALL MaxTime=60",
    "PartitionName=closed Nodes=ALL State=DOWN",
    "PartitionName=graceful Nodes=ALL PriorityTier=0 GraceTime=600",
    "PartitionName=abrupt Nodes=ALL PriorityTier=0 PreemptMode=CANCEL",
)
QUICK = 'datasets = ["iris"]\nsettings = { evaluations = 50 }'
ENDLESS = 10**12
LATE_DRIVER = """
from fcs_hpc.cli import main, requeue
requeue.JobConsole.out_of_time = property(lambda console: requeue.os.path.exists("late"))
main.program()
"""
SLOW_IMPORTS = """
import sys, time
clock, lost = time.monotonic, [0]
time.monotonic = lambda: clock() + lost[0]
class Slow:
    def find_spec(self, name, *_):
        lost[0] += 90 * (name == "fcs_hpc.grid.bundle")
sys.meta_path.insert(0, Slow())
"""


@pytest.fixture(scope="module")
def site(shared):
    with sandbox(shared / "tools" / "slurm-sandbox", SETTINGS) as cluster:
        yield cluster


@pytest.fixture
def cluster(site):
    yield site
    site.run("scancel", f"--user={os.getuid()}")
    wait_until(lambda: not site.jobs(), pause=0.2)


def stand_ins(folder, **scripts):
    """The environment in which these commands are shell scripts. $real is the command itself."""
    (folder / "bin").mkdir()
    for name, script in scripts.items():
        path = written(folder / "bin", f"#!/bin/bash\nreal={shutil.which(name)}\n{script}\n", name)
        path.chmod(0o755)
    return {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}"}


def preempt(cluster, job):
    """Take every node, and return once the job is back in the queue."""
    urgent = cluster.submit("--nodes=2", "--exclusive", "--wrap=true")
    wait_until(
        lambda: cluster.field(job, "Restarts") == "1" or job not in cluster.jobs(), pause=0.2
    )
    wait_until(lambda: cluster.field(job, "Restarts") == "1", pause=0.2)
    cluster.wait(urgent, pause=0.2)


def test_workers_over_the_partitions_limit_stop_the_driver(cluster, tmp_path):
    workflow = written(tmp_path, QUICK)
    job = cluster.submit("--partition=short", "slurm/grid.sh", workflow, tmp_path / "out")
    assert cluster.wait(job) == 1 and cluster.field(job, "Restarts") == "0"
    last = cluster.log(job).splitlines()[-1]
    assert re.search("PartitionTimeLimit.*--walltime, from 04:00:00.*allows 01:00:00", last)
    assert not cluster.jobs()


def test_a_driver_without_progress_stops_and_the_next_takes_over_its_queued_job(cluster, tmp_path):
    """That job's imports take longer than it waits for a driver."""
    written(tmp_path, SLOW_IMPORTS, "sitecustomize.py")
    text = f'partition = "closed"\nsetup = ["export PYTHONPATH={tmp_path}:{ROOT}"]'
    out, site_file = tmp_path / "out", written(tmp_path, text, "site.toml")
    flags = ["grid", written(tmp_path, QUICK), "--out", out, "--slurm", "--site", site_file]
    late = written(tmp_path, LATE_DRIVER, "late.py")
    command = " ".join(map(str, ["exec", sys.executable, late, *flags, "--requeue"]))
    job = cluster.submit(f"--wrap={command}", cwd=tmp_path)
    wait_until(lambda: "1 queued for PartitionDown" in cluster.log(job), pause=0.2)
    (tmp_path / "late").touch()
    assert cluster.wait(job) == 138 and "not requeued" in cluster.log(job)
    (worker,) = cluster.jobs(f"--name={job_name(out)}")

    job = cluster.submit("slurm/grid.sh", *flags[1:])
    wait_until((out / ".keys" / "address").exists)
    cluster.run("scontrol", "update", f"JobId={worker}", "Partition=main")
    assert cluster.wait(job) == 0, cluster.log(job)
    assert cluster.jobs("--states=all", f"--name={job_name(out)}") == [worker]


def test_a_driver_outlasts_hidden_nodes_a_failing_controller_and_too_little_memory(
    cluster, tmp_path
):
    """sbatch fails three times, and the last of these has submitted the job all the same."""
    if os.getuid() or not shutil.which("setpriv"):
        unavailable("needs root and setpriv, to ask SLURM as an ordinary user")
    as_user = "setpriv --reuid=nobody --inh-caps=+dac_override --ambient-caps=+dac_override"
    sbatch = f"""
    for error in "Unexpected missing socket error" "Slurm backup controller in standby mode" \
        "Zero Bytes were transmitted or received"; do
        mkdir "{tmp_path}/$error" 2>/dev/null || continue
        [[ $error != Zero* ]] || $real "$@"
        echo "sbatch: error: Batch job submission failed: $error" >&2; exit 1
    done
    exec $real "$@"
    """
    sinfo = f'{as_user} $real "$@" 2> >(tee {tmp_path}/refusal >&2)'
    path, out = stand_ins(tmp_path, sbatch=sbatch, sinfo=sinfo)["PATH"], tmp_path / "out"
    flags = [f"--export=ALL,PATH={path}", "--mem=250", "slurm/grid.sh", written(tmp_path, QUICK)]
    job = cluster.submit(*flags, out)
    assert cluster.wait(job) == 0 and "2 done" in cluster.log(job), cluster.log(job)
    assert "denied" in (tmp_path / "refusal").read_text()
    assert len(cluster.jobs("--states=all", f"--name={job_name(out)}")) == 1
    assert cluster.field(job, "MinMemoryNode") == "400M", cluster.log(job)


def test_a_preempted_driver_comes_back(cluster, tmp_path):
    text = f'datasets = ["diabetes"]\nsettings = {{ evaluations = {ENDLESS} }}'
    folder = Folder(tmp_path / "out")
    flags = ["slurm/grid.sh", written(tmp_path, text), folder.path, "--workers", 1]
    job = cluster.submit("--partition=abrupt", *flags)
    wait_until(folder.shard_paths)
    preempt(cluster, job)
    wait_until(lambda: cluster.log(job).count("cells to do") == 2, pause=0.2)
    cluster.run("scancel", job)  # this SIGTERM is meant to end it
    wait_until(lambda: not cluster.jobs(), pause=0.2)
    assert cluster.field(job, "Restarts") == "1"


def test_a_run_that_ends_within_its_grace_time_comes_back(cluster, tmp_path):
    """It is submitted from a job with other CPUs, to an srun that is as strict as from 23.11."""
    srun = '[[ -z $SLURM_TRES_PER_TASK ]] || exit 9; exec $real "$@"'
    inherited = {"SLURM_TRES_PER_TASK": "cpu:7", "SLURM_CPUS_PER_TASK": 7}
    script = [ROOT / "slurm/run.sh", "iris", "--evaluations", ENDLESS, "--checkpoint-interval", 0.2]
    env = stand_ins(tmp_path, srun=srun) | inherited
    job = cluster.submit("-pgraceful", "--nodes=2", "--ntasks=2", *script, cwd=tmp_path, env=env)
    wait_until(lambda: any(tmp_path.glob("*.checkpoint")) or job not in cluster.jobs(), pause=0.2)
    assert "on 2 workers" in cluster.log(job), cluster.log(job)
    preempt(cluster, job)
    wait_until(lambda: "Resuming" in cluster.log(job), pause=0.2)


def test_a_job_comes_back_if_preemption_ends_its_launcher_at_once(cluster, tmp_path):
    launcher = written(tmp_path, "srun sh -c 'echo started; exec sleep 600'", "launcher.sh")
    env = {"FCS_HPC_LAUNCHER": f"sh {launcher}"}
    job = cluster.submit("-pgraceful", ROOT / "slurm/run.sh", cwd=tmp_path, env=env)
    wait_until(lambda: "started" in cluster.log(job))
    preempt(cluster, job)
