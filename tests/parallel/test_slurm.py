"""srun and slurm/run.sh on a real SLURM."""

import re
import shlex
import shutil
import sys
import threading

import pytest

from fcs_hpc.cli import requeue
from fcs_hpc.cli.main import main
from tests.slurm import slurm  # noqa: F401
from tests.support import ROOT, holding, wait_until

pytestmark = pytest.mark.xdist_group("a run on slurm")
SRUN = ("srun", "--nodes=2", "--ntasks=3")


def test_plain_srun_is_explained_once(slurm, table):  # noqa: F811
    done = slurm.run(*SRUN, sys.executable, "-m", "fcs_hpc.run", table, check=False)
    assert done.returncode == 2 and not done.stdout
    assert done.stderr.count("fcs-hpc:") == 1 and "--mpi=pmi2" in done.stderr


@pytest.mark.parametrize(
    ("fault", "rank", "message"),
    [
        ("die", 2, "Rank 2 died: Killed"),
        ("quit", 0, "Rank 0 died: Exit status 0"),
        ("orphan", 2, "Rank 2 died: Killed"),
        ("absent", 2, "Rank 0 waited 2 s for the others"),
    ],
)
def test_a_death_under_srun_ends_the_job(slurm, table, fault, rank, message):  # noqa: F811
    """Rank 2 is alone on its node."""
    faulty = [sys.executable, "-m", "tests.parallel.faulty_run", fault, rank, table, "--islands", 4]
    done = slurm.run(*SRUN, "--mpi=pmi2", *faulty, check=False)
    assert done.returncode != 0 and not done.stdout and not slurm.jobs("--states=RUNNING")
    assert done.stderr.count("fcs-hpc:") == 1 and message in done.stderr


def test_run_sh_requeues_itself_and_prints_the_serial_result(slurm, long_run, tmp_path):  # noqa: F811
    (flags, undisturbed), clone = long_run, tmp_path / "a clone"
    shutil.copytree(ROOT / "slurm", clone / "slurm")
    (clone / "fcs_hpc").mkdir()
    (clone / "fcs_hpc" / "__init__.py").write_text("raise ImportError('not built')")
    script = ["slurm/run.sh", *flags, "--checkpoint-interval", 0, "--overwrite"]
    with holding(tmp_path, "terms") as held:
        job = slurm.submit("--nodes=2", "--ntasks=3", *script, cwd=clone, env=held)
        wait_until(lambda: any(clone.glob("*.checkpoint")))
        slurm.run("scancel", "--batch", "--signal=USR1", job)
        wait_until(lambda: slurm.field(job, "Restarts") == "1", pause=0.5)
    assert slurm.wait(job) == 0, slurm.log(job)
    assert re.search("on 3 workers.*Requeueing.*Resuming", slurm.log(job), re.DOTALL)
    assert slurm.log(job).count(undisturbed) == 1
    assert [path.name for path in clone.glob("run-*")] == [f"run-{job}.h5"]


def test_at_its_limit_a_job_is_requeued_only_if_it_got_further(
    slurm,  # noqa: F811
    table,
    tmp_path,
    monkeypatch,
    capsys,
):
    job, calls = slurm.submit("--hold", "--time=10", "--wrap=true"), []

    def call(*command):
        calls.append(command)
        return slurm.run(*command, check=False).stdout

    monkeypatch.setenv("SLURM_JOB_ID", job)
    monkeypatch.setattr(requeue.slurm, "call", call)
    command = ["run", str(table), "--out", str(tmp_path / "run.h5"), "--resume", "--requeue"]
    checkpoint, out_of_time = tmp_path / "run.h5.checkpoint", requeue.JobConsole.out_of_time

    # The clock jumps to two minutes before the limit as soon as there is a checkpoint.
    def late(console):
        console._deadline -= 480 * checkpoint.exists()
        return out_of_time.fget(console)

    monkeypatch.setattr(requeue.JobConsole, "out_of_time", property(late))
    assert main([*command, "--checkpoint-interval", "0"]) == 0
    assert calls.pop() == ("scontrol", "requeue", job) and checkpoint.exists()

    ended = threading.Event()
    monkeypatch.setattr("fcs_hpc.cli.run.load_dataset", lambda *_, **__: ended.wait(120))
    assert main(command) == 138 and "too short" in capsys.readouterr().err
    ended.set()
    assert calls.pop()[0] == "squeue"
    slurm.run("scancel", job)


def test_a_command_in_an_interactive_shell_is_no_rank(slurm):  # noqa: F811
    ask = "import fcs_hpc.pools.launcher as l; print('found', l.detect_launch())"
    shell = shlex.join(["bash", "-c", shlex.join([sys.executable, "-c", ask]) + "; true"])
    terminal = ["script", "--quiet", "--command", f"srun -n 2 --pty {shell}", "/dev/null"]
    assert "found None" in slurm.run(*terminal).stdout
