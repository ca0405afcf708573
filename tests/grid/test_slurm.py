"""slurm/grid.sh on a real SLURM."""

import os
import random
import shutil
import stat
import sys
import time

import pytest

import fcs_hpc
from fcs_hpc.grid.slurm import _address_facing_controller, seconds_left
from fcs_hpc.grid.worker_job import job_name
from fcs_hpc.pools.launcher import slurm_job
from fcs_hpc.store.folder import Folder
from fcs_hpc.store.study import Study
from tests.grid.common import assert_same_results, compute, written
from tests.slurm import slurm  # noqa: F401
from tests.support import ROOT, holding, wait_until

pytestmark = pytest.mark.xdist_group("grid on slurm")
ROUNDS_OF_CHAOS = int(os.environ.get("FCS_HPC_CHAOS_ROUNDS", "1"))


@pytest.fixture
def cluster(slurm):  # noqa: F811
    yield slurm
    slurm.run("scancel", f"--user={os.getuid()}")


def test_smoke_completes_from_an_unbuilt_clone(cluster, tmp_path):
    clone, out = tmp_path / "a clone", tmp_path / "my 100% results"
    for name in ("slurm", "workflows"):
        shutil.copytree(ROOT / name, clone / name)
    (clone / "fcs_hpc").mkdir()
    (clone / "fcs_hpc" / "__init__.py").write_text("raise ImportError('not built')")
    # The workers must inherit neither the driver's memory nor these.
    variables = "--export=ALL,SBATCH_MEM_PER_NODE=999T,SBATCH_WAIT=1,SBATCH_ARRAY_INX=0-3"
    flags = ["--mem-per-cpu=500", variables, "slurm/grid.sh", "workflows/smoke.toml", out]
    job = cluster.submit(*flags, cwd=clone)
    assert cluster.wait(job) == 0, cluster.log(job)
    assert "24 done, 0 failed, 0 left" in cluster.log(job) and "Traceback" not in cluster.log(job)
    assert [path.name for path in out.iterdir()] == ["results.h5"] and not cluster.jobs()
    assert len(fcs_hpc.load_results(out)) == 32


def test_without_arguments_missing_tables_stop_the_published_study_at_once(cluster, tmp_path):
    """No environment is active, so make's is used."""
    for name in ("slurm", "workflows"):
        shutil.copytree(ROOT / name, tmp_path / name)
    bare = {"VIRTUAL_ENV": None, "CONDA_PREFIX": None, "PYTHONPATH": None, "PATH": "/usr/bin:/bin"}
    script = tmp_path / "slurm" / "grid.sh"
    job = cluster.submit(script, env=bare, cwd=tmp_path / "workflows")
    assert cluster.wait(job) == 2 and "No Python with fcs-hpc" in cluster.log(job)
    (tmp_path / ".venv").symlink_to(sys.prefix)
    job = cluster.submit(script, env=bare | {"FCS_HPC_DATA": tmp_path}, cwd=tmp_path / "workflows")
    assert cluster.wait(job) == 2 and "paper.toml: 18 of 20 datasets" in cluster.log(job)
    assert cluster.submit("--hold", "--wrap=true") == str(int(job) + 1)


@pytest.mark.parametrize(
    ("site", "message"),
    [
        ('partition = "absent"', "invalid partition"),
        ('setup = ["echo no such module; exit 1"]', "ends with: no such module"),
    ],
)
def test_workers_that_cannot_start_are_explained(site, message, cluster, small, tmp_path):
    flags = ["--site", written(tmp_path, site, "site.toml")]
    job = cluster.submit("slurm/grid.sh", small[0], tmp_path / "out", *flags)
    assert cluster.wait(job) == 1 and message in cluster.log(job).splitlines()[-1]


def test_cancels_kills_and_a_requeue_change_no_result(cluster, tmp_path):
    text = f"""
    runs = {4 * ROUNDS_OF_CHAOS}
    datasets = ["diabetes"]
    searches = ["random", "sgp-bounded"]
    settings = {{ preset = "paper" }}
    [[parts]]
    [[parts]]
    runs = {ROUNDS_OF_CHAOS}
    searches = ["gomea-rt"]
    settings = {{ evaluations = 1_000_000 }}
    """
    workflow, folder, rng = written(tmp_path, text), Folder(tmp_path / "out"), random.Random(0)
    cores = min(2, ROUNDS_OF_CHAOS)
    flags = ["--workers", cores**2, "--cores", cores, "--checkpoint-interval", 0.05]

    def submit():
        return cluster.submit("slurm/grid.sh", workflow, folder.path, *flags, env=held)

    def workers():
        """Waits for one: a cancelled worker may write its checkpoint before it is replaced."""
        filters, found = (f"--name={job_name(folder.path)}", "--states=PENDING,RUNNING"), []
        wait_until(lambda: found.extend(cluster.jobs(*filters)) or found, pause=0.2)
        return found

    def after_new_work():
        began = time.time()

        def written_since():
            try:
                return any(path.stat().st_mtime > began for path in folder.checkpoints.iterdir())
            except FileNotFoundError:
                return False

        wait_until(written_since, 300)
        time.sleep(rng.uniform(0, 0.2))

    with holding(tmp_path, "of 1,000,000") as held:
        job = submit()
        cluster.run("scancel", *workers())  # before any has reached the driver
        for _ in range(ROUNDS_OF_CHAOS):
            after_new_work()
            keys = folder.path / ".keys"
            assert {stat.S_IMODE(p.stat().st_mode) for p in (keys, *keys.glob("*.pem"))} == {
                0o700,
                0o600,
            }
            cluster.run("scancel", *rng.choice([[], ["--full", "--signal=KILL"]]), *workers())
            time.sleep(1)
            after_new_work()
            cluster.run("scancel", "--batch", "--signal=USR1", job)
            wait_until(lambda job=job: cluster.field(job, "Restarts") == "1", pause=0.5)
            assert "Requeueing" in cluster.log(job)
            after_new_work()
            cluster.run("scancel", "--full", "--signal=KILL", job)
            wait_until(lambda: not cluster.jobs(), pause=0.5)  # the workers end with their driver
            assert (Study(folder.path).cells["status"] == "left").any()
            job = submit()
    assert cluster.wait(job) == 0, cluster.log(job)
    assert_same_results(folder.path, compute(workflow, tmp_path / "undisturbed").path)
    assert [path.name for path in folder.path.iterdir()] == ["results.h5"]


def test_the_driver_reads_its_time_limit(cluster, monkeypatch):
    limits = {"1-02:03:00": 93_780, "5": 300, "UNLIMITED": None}
    jobs = [cluster.submit("--hold", f"--time={limit}", "--wrap=true") for limit in limits]
    monkeypatch.setattr("fcs_hpc.grid.slurm.call", lambda *command: cluster.run(*command).stdout)
    assert [seconds_left(job) for job in jobs] == list(limits.values())


def test_a_task_of_an_array_reads_its_own_limit(cluster, monkeypatch):
    array = cluster.submit("--hold", "--time=5", "--array=0-2", "--wrap=true")
    for name, value in {"JOB_ID": array, "ARRAY_JOB_ID": array, "ARRAY_TASK_ID": "2"}.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    monkeypatch.setattr("fcs_hpc.grid.slurm.call", lambda *command: cluster.run(*command).stdout)
    assert slurm_job() == f"{array}_2" and seconds_left(slurm_job()) == 300


def test_the_route_to_the_controller_gives_an_address(cluster, monkeypatch):
    monkeypatch.setattr("fcs_hpc.grid.slurm.call", lambda *command: cluster.run(*command).stdout)
    assert _address_facing_controller().startswith("127.")
