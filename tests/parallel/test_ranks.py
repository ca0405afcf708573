import os
import sys

import pytest

from fcs_hpc.cli.main import main
from tests.mpi import confinement, finish, mpirun, mpirun_command, open_mpi_command
from tests.support import ROOT, unavailable

RUN = ("-m", "fcs_hpc.run")
FAULTY = ("-m", "tests.parallel.faulty_run")
ISLANDS = ["--islands", 4, "--folds", 2, "--json"]
"""Each of three ranks gets a restart, even if the folds need no search."""
SEARCHES = {
    "default": ISLANDS,
    "default svm": ["--learner", "svm", "--islands", 2, "--evaluations", 300, "--json"],
    "paper": ["--preset", "paper", "--islands", 6, "--population", 20, "--json"],
    "paper svm": ["--preset", "paper", "--learner", "svm", "--evaluations", 400, "--json"],
    "raced rf": ["--preset", "paper", "--learner", "rf", "--race", "--evaluations", 250, "--json"],
}


@pytest.fixture
def printed(table, capsys):
    def run(*flags):
        assert main(["run", *map(str, [table, *flags])]) == 0
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("flags", SEARCHES.values(), ids=SEARCHES)
def test_any_ranks_and_threads_print_the_same_bytes(table, printed, flags):
    serial = printed(*flags)
    assert printed(*flags, "--jobs", 3) == serial
    for ranks, jobs in ((2, 1), (5, 2)):
        done = mpirun(ranks, *RUN, table, *flags, "--jobs", jobs)
        assert done.stdout == serial
        assert done.stderr.count(f"on {ranks * jobs} workers") == 1


@pytest.mark.parametrize(("ranks", "said"), [(1, "on 1 worker"), (17, "Only 5 of 16 workers")])
def test_the_master_works_in_a_small_world_alone(table, printed, ranks, said):
    done = mpirun(ranks, *RUN, table, *ISLANDS)
    assert done.stdout == printed(*ISLANDS) and said in done.stderr


def test_open_mpi_works_beside_the_mpich_wheel(table, printed):
    done = finish(open_mpi_command(3, *RUN, table, *ISLANDS, "--repeats", 2))
    assert done.returncode == 0, done.stderr
    assert done.stdout == printed(*ISLANDS, "--repeats", 2)


@pytest.mark.parametrize(
    ("fault", "message"), [("die", "Rank 2 died: Killed"), ("quit", "Rank 2 died: Exit status 0")]
)
def test_a_death_under_open_mpi_ends_the_job(table, fault, message):
    done = finish(open_mpi_command(3, *FAULTY, fault, 2, table, *ISLANDS), cwd=ROOT)
    assert done.returncode != 0 and message in done.stderr


def test_open_mpi_does_not_wait_for_ever_for_a_rank(table):
    """It is told to overlook the exit, as it does by itself when that comes early."""
    lenient = os.environ | {"OMPI_MCA_orte_allowed_exit_without_sync": "1"}
    done = finish(open_mpi_command(3, *FAULTY, "absent", 1, table), cwd=ROOT, env=lenient)
    assert done.returncode != 0 and "Rank 0 waited 2 s for the others" in done.stderr


@pytest.mark.parametrize("ranks_from", ["mpich", "open mpi"])
def test_a_launcher_of_another_mpi_is_explained_once(table, ranks_from):
    wheel = os.path.join(sys.prefix, "lib", "libmpi.so.12")
    command = open_mpi_command(2, *RUN, table)
    if ranks_from == "mpich":
        done = mpirun(
            2, *RUN, table, check=False, env=os.environ | {"MPI4PY_LIBMPI": "libmpi.so.40"}
        )
    else:
        done = finish(command, env=os.environ | {"MPI4PY_LIBMPI": wheel})
    assert done.returncode != 0 and "f1 =" not in done.stdout
    assert done.stderr.count("does not go with") == 1


def test_a_lone_copy_of_several_refuses_to_run(table):
    lone = os.environ | {"SLURM_STEP_NUM_TASKS": "3", "SLURM_PROCID": "0"}
    done = finish([*(confinement() or []), sys.executable, *RUN, table], env=lone)
    assert done.returncode == 2 and "--mpi=pmi2" in done.stderr and not done.stdout


def test_bad_input_and_help_are_printed_once(table):
    done = mpirun(3, *RUN, table, "--height", 99, check=False)
    assert done.returncode == 2 and done.stderr.count("height must be") == 1
    assert mpirun(3, *RUN, "--help").stdout.count("usage:") == 1


@pytest.mark.parametrize(
    ("fault", "rank", "message"),
    [
        ("raise", 2, "Rank 2 failed: ZeroDivisionError"),
        ("raise", 0, "ZeroDivisionError"),
        ("exit", 1, "Rank 1 failed: SystemExit"),
        ("build", 1, "Rank 1 has another build"),
        ("die", 0, "Rank 0 died: Killed"),
        ("die", 2, "Rank 2 died: Killed"),
        ("quit", 2, "Rank 2 died: Exit status 0"),
        ("orphan", 2, "Rank 2 died: Killed"),
        ("absent", 1, "Rank 0 waited 2 s for the others"),
    ],
)
def test_a_fault_on_any_rank_ends_the_job(table, fault, rank, message):
    if fault not in ("raise", "exit", "build") and not confinement():
        unavailable("needs MPICH's mpirun, and so the right to make a network namespace")
    done = mpirun(3, *FAULTY, fault, rank, table, *ISLANDS, check=False, cwd=ROOT)
    assert done.returncode != 0 and "formulas" not in done.stdout
    assert message in done.stderr and done.stderr.count("fcs-hpc:") == 1


@pytest.mark.parametrize(("fault", "rank"), [("die", 0), ("busy", 2), ("quit", 2)])
def test_a_death_under_gforker_is_a_failure_and_no_ctrl_c(table, fault, rank):
    launcher = os.path.join(sys.prefix, "bin", "mpiexec.gforker")
    if not os.path.exists(launcher):
        unavailable("needs the mpich extra")
    command = [launcher, "-n", 3, sys.executable, *FAULTY, fault, rank, table, *ISLANDS]
    done = finish([*(confinement() or []), *map(str, command)], cwd=ROOT)
    assert done.returncode != 0 and f"Rank {rank} died" in done.stderr
    assert done.stderr.count("fcs-hpc:") == 1


def test_a_death_inside_a_wrapper_script_ends_the_job(table):
    if not confinement():
        unavailable("needs MPICH's mpirun, and so the right to make a network namespace")
    command = mpirun_command(3, *FAULTY, "orphan", 2, table, *ISLANDS)
    python = command.index(sys.executable)
    command[python:python] = ["sh", "-c", '"$@"; exit 0', "sh"]
    done = finish(command, cwd=ROOT)
    assert done.returncode != 0 and "Rank 2 died: Killed" in done.stderr


def test_a_run_may_last_longer_than_the_wait_for_its_ranks(table, printed):
    done = mpirun(2, *FAULTY, "late alarm", 0, table, *ISLANDS, cwd=ROOT)
    assert done.stdout == printed(*ISLANDS)


def test_ranks_with_different_vector_paths_agree(table, printed):
    done = mpirun(3, *FAULTY, "path", 1, table, *ISLANDS, cwd=ROOT)
    assert done.stdout == printed(*ISLANDS)
