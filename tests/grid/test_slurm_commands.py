"""What SLURM's commands do on sites that the sandbox does not resemble."""

import re
import sys
from dataclasses import replace

import pytest

from fcs_hpc.errors import InputError
from fcs_hpc.grid import diagnosis, memory, slurm
from fcs_hpc.grid.site import KEYS, Site, read_site
from fcs_hpc.grid.worker_job import job_script
from tests.grid.common import command, plan_of, written


@pytest.mark.parametrize("output", ["71\n", "71;west\n", "Welcome to Cluster3\n-- 2 checks\n71\n"])
def test_the_job_is_found_among_what_a_site_prints(output):
    assert slurm.submitted_job(output) == "71"


@pytest.mark.parametrize(
    "busy",
    [
        "Socket timed out on send/recv operation",
        "Zero Bytes were transmitted or received",
        "Slurm backup controller in standby mode",
        "Unexpected missing socket error",
        "Rate limit exceeded, please retry momentarily",
        "Unable to contact slurm controller (connect failure)",
        "Unable to create job record, try again",
        "Batch job submission failed: Required partition not available (inactive or drain)",
    ],
)
def test_only_a_busy_controller_is_asked_again(busy, tmp_path, monkeypatch):
    monkeypatch.setattr(slurm, "RETRY_SECONDS", (0, 0))
    fails_once = 'if mkdir "$0"; then echo "$1" >&2; exit 1; fi; echo answered'
    assert slurm.insist("sh", "-c", fails_once, str(tmp_path / "a"), busy) == "answered\n"
    with pytest.raises(slurm.SlurmError, match="Invalid job id"):
        slurm.insist("sh", "-c", fails_once, str(tmp_path / "b"), "Invalid job id")


@pytest.mark.parametrize(
    ("reason", "setting"),
    [
        ("QOSMaxWallDurationPerJobLimit", "walltime"),
        ("AssocMaxWallDurationPerJobLimit", "walltime"),
        ("QOSMaxCpuMinutesPerJobLimit", "walltime"),
        ("QOSMaxCpuPerJobLimit", "cores"),
        ("QOSMinCpuNotSatisfied", "cores"),
        ("QOSMaxMemoryPerJob", "memory"),
        ("AssocMaxMemPerNode", "memory"),
        ("MaxMemPerLimit", "memory"),
        ("AccountNotAllowed", "account"),
        *[(reason, None) for reason in ("PartitionInactive", "InvalidAccount", "InvalidQOS")],
        ("QOSMinGRES", "sbatch"),
        ("BadConstraints", "sbatch"),
        *[(reason, None) for reason in ("Priority", "Resources", "None", "PartitionDown")],
        *[(reason, None) for reason in ("QOSMaxCpuPerUserLimit", "QOSMaxJobsPerUserLimit")],
        *[(reason, None) for reason in ("AssocGrpCpuLimit", "MaxCpuPerAccount", "JobHeldUser")],
    ],
)
def test_a_reason_that_no_wait_will_mend_names_its_setting(reason, setting):
    assert diagnosis.is_permanent(reason, Site()) == bool(setting)
    assert not setting or f"'{setting}'" in diagnosis.never_starts(reason, Site())


def test_a_command_outlives_the_sigterm_of_a_requeue():
    script = "import os; os.kill(os.getpid(), 15); print('answered')"
    assert slurm.call(sys.executable, "-c", script) == "answered\n"


def test_a_limit_of_one_of_two_partitions_is_waited_out():
    assert not diagnosis.is_permanent("PartitionTimeLimit", Site(partition="short,long"))


@pytest.mark.parametrize(
    ("state", "log", "setting"),
    [
        ("TIMEOUT", "CANCELLED DUE TO TIME LIMIT", "walltime"),
        ("OUT_OF_MEMORY", "", "memory"),
        ("FAILED", "error: Detected 1 oom_kill event in StepId=7.batch.", "memory"),
        ("FAILED", "error: StepId=7.batch exceeded memory limit (9 > 7), being killed", "memory"),
        ("FAILED", "OSError: Timed out trying to connect to tls://n1:7 after 60 s", "interface"),
        ("FAILED", "module: command not found", "setup"),
    ],
)
def test_a_false_start_gets_the_advice_that_fits(state, log, setting, tmp_path):
    advice = diagnosis.false_start(state, written(tmp_path, log), Site())
    assert [key for key in KEYS if f"'{key}'" in advice] == [setting]


def test_memory_counts_the_indicators_of_a_text_column(tmp_path):
    rows = (f"{row},kind{row % 7},{row / 3}" for row in range(70))
    written(tmp_path, "\n".join(["x,kind,y", *rows]), "table.csv")
    data = plan_of(written(tmp_path, 'datasets = ["table.csv"]')).setups[0].data
    assert (data.columns, data.most_inputs) == (2, 8)


def test_memory_follows_the_tables_unless_it_is_given(tmp_path, capsys, monkeypatch):
    workflow = written(tmp_path, 'datasets = ["diabetes"]\nsettings = { evaluations = 10 }')

    def asked(*flags):
        _, printed, said = command(capsys, "grid", workflow, "--dry-run", "--cores", 2, *flags)
        return memory.megabytes_in(re.search("--mem=(.*)", printed)[1]), said

    assert 600 < asked()[0] <= 1000
    plan = plan_of(workflow)
    large = [replace(one, data=replace(one.data, rows=1_000_000)) for one in plan.setups]
    monkeypatch.setattr("fcs_hpc.cli.grid.make_plan", lambda *_: replace(plan, setups=large))
    assert asked()[0] > 2 * 1400
    megabytes, said = asked("--memory", "2G")
    assert megabytes == 2048 and "--memory auto" in said


def test_without_a_walltime_or_memory_the_partition_decides(tmp_path):
    bare, full = (job_script(s, tmp_path) for s in (Site(), Site(walltime="5", memory="1G")))
    for line in ("#SBATCH -t ", "#SBATCH --mem="):
        assert line in full and line not in bare


@pytest.mark.parametrize(
    ("flag", "message"), [("-Mwest", "SLURM_CLUSTERS"), ("-J 'a", "quotation")]
)
def test_flags_that_the_driver_cannot_follow_are_refused(flag, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_site(written(tmp_path, f'sbatch = ["{flag}"]'), {})
