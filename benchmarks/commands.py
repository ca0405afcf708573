"""Whole commands: their CPU time, and how well they foretell it.

python -m benchmarks.commands [costs | estimates] [--released CHECKOUT]
"""

import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.beside import ROOT, python, run_parts
from benchmarks.common import SHARED_DATA, paper_path, print_table

RUN = ("-m", "fcs_hpc", "run")
APPLIED_ROWS = 200_000
COPY = "import sys, pandas as pd; pd.read_csv(sys.argv[1]).to_csv(sys.argv[2], index=False)"
TIMED = """
import sys, time
from fcs_hpc.cli.main import main
main(sys.argv[1:])
print(time.process_time(), file=sys.stderr)
"""
FORETOLD = (
    "",
    "--evaluations 500000",
    "--assess 10",
    "--learner svm",
    "--preset paper --learner svm --race",
    "--preset law --evaluations 2000000",
)


def costs(folder: Path, checkouts: dict[str, Path]) -> None:
    def assessed(table: Path) -> list[float]:
        run = [*RUN, table, "--jobs", 1, "--quiet"]
        usages = [python(one, *run) for one in checkouts.values()]
        return [one.seconds for one in (*usages, python(ROOT, *run, "--assess", 10))]

    each = [*map(assessed, sorted((SHARED_DATA / "field").glob("*.csv.gz")))]
    summaries = {"Median": np.median, "Mean": np.mean, "Longest": np.max}
    print_table(
        ["CPU (s) of `run`", *checkouts, "Now, `--assess 10`"],
        ([name, *(f"{one:.1f}" for one in of(each, axis=0))] for name, of in summaries.items()),
    )
    rows, run, out = folder / "rows.csv", folder / "run.h5", folder / "out.csv"
    table = pd.read_csv(paper_path("concrete"))
    table.sample(APPLIED_ROWS, replace=True, random_state=0).to_csv(rows, index=False)
    python(ROOT, *RUN, paper_path("concrete"), "--out", run, "--quiet")
    applied = python(ROOT, "-m", "fcs_hpc", "apply", run, rows, "--out", out, "--quiet")
    seconds = [f"{one.seconds:.1f}" for one in (applied, python(ROOT, "-c", COPY, rows, out))]
    print_table([f"`apply` on {APPLIED_ROWS:,} rows (s)", "pandas reads and writes"], [seconds])


def estimates(folder: Path, checkouts: dict[str, Path]) -> None:
    def row(flags: str) -> list[str]:
        run = [*RUN, str(paper_path("concrete")), "--jobs", "1", *flags.split()]
        foretold = re.search(
            r"Time: +(.*?) on one", python(ROOT, *run, "--dry-run", "--quiet").output
        )
        command = [sys.executable, "-c", TIMED, *run[2:]]
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, cwd=ROOT, text=True, **pipes) as process:
            lines = [(time.monotonic(), line) for line in process.stderr]
        ratios = [
            float(left[1]) * {"s": 1, "m": 60, "h": 3600}[left[2]] / (lines[-1][0] - at)
            for at, line in lines
            if (left := re.search(r"about (\d+) (.).* left", line))
        ]
        spread = "{:.1f} to {:.1f}".format(*np.percentile(ratios, [0, 100])) if ratios else ""
        return [f"`{flags}`", foretold[1], f"{float(lines[-1][1]):.1f} s", spread]

    header = ["Flags", "`--dry-run`", "CPU time", "Time left, shown over true"]
    print_table(header, map(row, FORETOLD))


if __name__ == "__main__":
    run_parts({"costs": costs, "estimates": estimates})
