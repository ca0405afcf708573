import json
import os
import pty
import re
import shutil
import subprocess
import sys
import termios
from contextlib import contextmanager, suppress

import h5py
import numpy as np
import pytest

from fcs_hpc.cli.main import main
from fcs_hpc.errors import InputError
from fcs_hpc.store.files import write_whole
from fcs_hpc.store.run_file import read_run, write_run
from tests.construction.common import made_table, run
from tests.support import fcs_hpc, unavailable

QUICK = ["--preset", "paper", "--evaluations", "300"]


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dataset = made_table()
    dataset.features.assign(y=dataset.target).to_csv("table.csv", index=False)
    return "table.csv"


def refusal(capsys, *arguments):
    capsys.readouterr()
    assert main(["run", "--quiet", *arguments]) == 2
    printed = capsys.readouterr()
    assert printed.out == "" and printed.err.count("\n") == 1
    return printed.err


def test_the_three_spellings_print_the_same_object(table):
    commands = [
        [sys.executable, "-m", "fcs_hpc.run"],
        [sys.executable, "-m", "fcs_hpc", "run"],
        [os.path.join(os.path.dirname(sys.executable), "fcs-hpc"), "run"],
    ]
    (output,) = {subprocess.check_output([*c, table, *QUICK, "--json"]) for c in commands}
    printed = json.loads(output)
    lists = ["formulas", "sizes", "cv_errors", "train_scores", "test_scores"]
    assert all(len(printed.pop(name)) == 2 for name in lists)
    assert 0 < printed.pop("baseline_test_score") < 1
    assert printed.pop("equation").startswith("y = ") and len(printed.pop("coef")) == 2
    assert isinstance(printed.pop("intercept"), float)
    assert printed.pop("constants")[0]["name"] == "intercept"
    assert printed.pop("cv_loss") == "mean squared error"
    assert printed.pop("metrics")["test"]["rmse"] > 0
    assert printed == {
        "evaluations": 600, "task": "regression", "learner": "ols", "rows": 90, "columns": 4
    }  # fmt: skip


def test_a_bundled_table_is_the_default_and_the_guess_is_stated():
    done = fcs_hpc("run", *QUICK)
    assert "f2 = " in done.stdout and "all 30 columns" in done.stdout and "`" in done.stdout
    assert "classification (guessed" in done.stderr and "\r" not in done.stderr


def test_a_terminal_gets_a_live_bar(table):
    master, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    command = [sys.executable, "-m", "fcs_hpc.run", table, *QUICK]
    shown = b""
    with subprocess.Popen(command, stderr=terminal, stdout=subprocess.DEVNULL) as process:
        os.close(terminal)
        # A terminal that nobody reads fills up. On Linux, its end is an error.
        with suppress(OSError):
            while more := os.read(master, 65536):
                shown += more
    os.close(master)
    assert process.returncode == 0 and b"%|" in shown


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--target", "z"], "'z'"),
        (["--features", "0"], "features must be"),
        (["--height", "30"], "from 1 to 8"),
        (["--population", "1"], "population must be"),
        (["--search", "anneal", "--population", "1000000", "--islands", "99"], "the limit is"),
        (["--evaluations", "3", "--islands", "4"], "cannot share"),
        (["--migrants", "100", "--population", "100"], "must be fewer"),
        (["--folds", "1"], "folds must be"),
        (["--folds", "91"], "Too few rows"),
        (["--folds", "80", "--test-size", "0.2"], "Too few rows"),
        (["--test-size", "1"], "below 1"),
        (["--test-size", "nan"], "below 1"),
        (["--seed", "-1"], "seed must be"),
        (["--jobs", "0"], "jobs must be"),
        (["--time-limit", "0"], "positive"),
        (["--search", "gomea"], "Did you mean 'gomea-"),
        (["--learner", "nb"], "no two rows share a class"),
        (["--learner", "nb", "--task", "regression"], "cannot do regression"),
        (["--learner", "svn"], "Did you mean 'svm'"),
        (["--learner", "svm", "--learner-option", "c=1"], "Did you mean 'C'"),
        (["--learner", "svm", "--learner-option", "C=-1"], "must be a number"),
        (["--learner-option", "C"], "NAME=NUMBER"),
        (["--scoring", "r3"], "Unknown scoring"),
        (["--resume"], "needs --out"),
        (["--out", "nowhere/run.h5"], "no folder"),
        (["--out", "table.csv", "--overwrite"], "an input of this command"),
        (["--colour"], "unrecognized"),
    ],
)
def test_an_impossible_request_gets_one_line(table, capsys, arguments, expected):
    assert expected in refusal(capsys, table, *arguments)


def test_an_impossible_table_gets_one_line(table, capsys):
    assert "absent.csv" in refusal(capsys, "absent.csv")
    np.savetxt(
        "flat.csv", [[row, 1] for row in range(30)], delimiter=",", header="a,y", comments=""
    )
    assert "constant" in refusal(capsys, "flat.csv")


def test_a_result_is_replaced_only_on_request(table, capsys):
    flags = [table, *QUICK, "--out", "run.h5", "--json"]
    assert main(["run", *flags]) == 0
    first, content = capsys.readouterr().out, read_run_bytes()
    assert sorted(os.listdir()) == ["run.h5", "table.csv"]
    assert "exists already" in refusal(capsys, *flags)
    assert "seed was 0 and is now 1" in refusal(capsys, *flags, "--resume", "--seed", "1")
    assert "the data differ" in refusal(capsys, *flags, "--resume", "--drop", "x3")
    assert main(["run", *flags, "--resume"]) == 0
    assert capsys.readouterr().out == first and read_run_bytes() == content
    assert main(["run", *flags, "--overwrite", "--seed", "1"]) == 0
    assert read_run_bytes() != content


def read_run_bytes():
    with open("run.h5", "rb") as file:
        return file.read()


@contextmanager
def locked_by_another_process(lock):
    code = "import sys, pathlib; from fcs_hpc.store.files import exclusive\n"
    code += "with exclusive(pathlib.Path(sys.argv[1]), ''): print(flush=True); sys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, lock], **pipes) as holder:
        holder.stdout.readline()
        yield


def test_two_runs_cannot_write_one_file(table, capsys, tmp_path):
    with locked_by_another_process(tmp_path / ".run.h5.lock"):
        assert "Another run" in refusal(capsys, table, *QUICK, "--out", "run.h5")
    (tmp_path / "late").write_text("mine")
    with pytest.raises(FileExistsError):
        write_whole(tmp_path / "late", b"theirs", replace=False)
    assert (tmp_path / "late").read_text() == "mine"


def test_repeats_equal_the_single_runs(table, capsys):
    main(["run", table, *QUICK, "--json", "--seed", "3", "--repeats", "3", "--out", "run.h5"])
    repeats = json.loads(capsys.readouterr().out)["repeats"]
    main(["run", table, *QUICK, "--json", "--seed", "5"])
    assert repeats["test_scores"][2] == json.loads(capsys.readouterr().out)["test_scores"]
    uses = {f"x{j}": sum(f"x{j}" in " ".join(fs) for fs in repeats["formulas"]) for j in range(4)}
    assert repeats["column_use"] == {name: count for name, count in uses.items() if count}
    main(["run", table, *QUICK, "--seed", "3", "--repeats", "3", "--out", "run.h5", "--resume"])
    median = np.median([scores[1] for scores in repeats["test_scores"]])
    assert f"{median:.3f}" in capsys.readouterr().out.split("3 splits")[1]


@pytest.fixture
def stored(tmp_path):
    result = run(made_table("classification"), preset="paper", evaluations=300)
    write_run(tmp_path / "run.h5", result)
    return result, tmp_path / "run.h5"


def test_a_result_reads_back_whole_and_h5dump_reads_it(stored):
    result, path = stored
    again = read_run(path)
    assert again.summary() == result.summary() and again.settings == result.settings
    assert again.features == result.features and again.labels == ("low", "mid", "top")
    for name in ("values", "inputs", "target", "train_rows", "test_rows"):
        np.testing.assert_array_equal(getattr(again, name), getattr(result, name))
    if not shutil.which("h5dump"):
        unavailable("needs h5dump")
    assert "format_version" in subprocess.check_output(["h5dump", "-A", path], text=True)


def replace_array(name, value):
    def edit(file):
        del file[name]
        file[name] = value

    return edit


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda file: file.attrs.modify("format_version", 99), "Upgrade"),
        (lambda file: file.attrs.pop("format"), "not a file that fcs-hpc wrote"),
        (lambda file: file.pop("cv_errors"), "damaged"),
        (replace_array("programs/1/symbols", [b"add"]), "damaged"),
        (lambda file: file["programs/1/values"].__setitem__(..., 99), "damaged"),
        (replace_array("split/train", [10**6]), "damaged"),
        (replace_array("data/features", h5py.ExternalLink("other.h5", "/")), "damaged"),
    ],
)
def test_an_edited_result_gets_a_message(stored, edit, expected):
    with h5py.File(stored[1], "r+") as file:
        edit(file)
    with pytest.raises(InputError, match=expected):
        read_run(stored[1])


def test_a_truncated_result_gets_a_message(stored):
    content = stored[1].read_bytes()
    for length in (0, 5, 600, len(content) // 2, len(content) - 100):
        stored[1].write_bytes(content[:length])
        with pytest.raises(InputError, match="damaged"):
            read_run(stored[1])


def test_no_changed_byte_of_a_result_goes_unnoticed(stored):
    content = stored[1].read_bytes()
    for place in np.random.default_rng(0).integers(len(content) - 50, size=50):
        stored[1].write_bytes(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
        with pytest.raises(InputError, match="checksum is wrong"):
            read_run(stored[1])


def test_a_result_that_another_program_wrote_to_is_read_with_a_warning(stored, capsys):
    with h5py.File(stored[1], "r+") as file:
        file.attrs["note"] = "mine"
    with h5py.File(stored[1]):  # as in a notebook
        assert main(["show", str(stored[1])]) == 0
    assert re.fullmatch("Warning: .* was changed by another program.*\n", capsys.readouterr().err)


def test_a_worker_rank_loads_no_heavy_library():
    modules = "fcs_hpc.cli.main, fcs_hpc.pools.mpi, fcs_hpc.construction.job"
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"pandas", "sklearn", "h5py", "scipy", "xgboost", "matplotlib", "dask"}
