"""A PostgreSQL server of the tests' own, and R, each used as its own users would."""

import csv
import io
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from fcs_hpc.formula.export.sql import sql_identifier
from tests.outputs.common import program
from tests.support import unavailable


class ProgramError(Exception):
    pass


def run(*command, **options):
    environment = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8"}
    done = subprocess.run(
        command, capture_output=True, encoding="utf-8", env=environment, timeout=300, **options
    )
    if done.returncode:
        raise ProgramError(done.stderr)
    return done.stdout


def table_of(text):
    return pd.read_csv(io.StringIO(text), dtype=object, na_filter=False, skip_blank_lines=False)


@contextmanager
def postgresql():
    """Give a function of a query and a frame. The server listens on a socket in its own folder."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
    tools = (found[-1] if found else unavailable("PostgreSQL is not installed")).parent
    with tempfile.TemporaryDirectory() as folder:
        owner = {"cwd": folder}
        if os.geteuid() == 0:  # which the server refuses
            shutil.chown(folder, "postgres")
            owner |= {"user": "postgres", "group": "postgres", "extra_groups": []}
        run(tools / "initdb", "-D", "db", "-U", "tests", "-A", "trust", "--no-sync", **owner)
        control = [tools / "pg_ctl", "-D", "db", "-l", "log"]
        run(*control, "-o", f"-h '' -k {folder} -F", "start", **owner)

        def query(text, frame, types=None, table="data"):
            """A column is text, unless `types` names it."""
            columns = (f"{sql_identifier(one)} {(types or {}).get(one, 'text')}" for one in frame)
            rows = frame.to_csv(index=False, header=False, quoting=csv.QUOTE_MINIMAL)
            script = f"BEGIN; CREATE TABLE {table} ({', '.join(columns)});\n"
            script += f"COPY {table} FROM STDIN CSV;\n{rows}\\.\n{text}ROLLBACK;\n"
            client = [tools / "psql", "-Xq", "--csv", "-v", "ON_ERROR_STOP=1", "-h", folder]
            return table_of(run(*client, "-U", "tests", "postgres", input=script))

        try:
            yield query
        finally:
            run(*control, "-m", "immediate", "stop", **owner)


def by_r(source, frame, folder, results="model$transform(rows)", reading=""):
    """`results` are the arguments of a data frame. Any warning is an error."""
    (folder / "model.R").write_text(source)
    frame.to_csv(folder / "rows.csv", index=False)
    (folder / "use.R").write_text(
        'options(warn = 2); model <- new.env(); source("model.R", local = model)\n'
        f'rows <- read.csv("rows.csv"{reading})\n'
        f'write.csv(data.frame({results}, check.names = FALSE), row.names = FALSE, na = "")\n'
    )
    return table_of(run(program("Rscript"), "--vanilla", "use.R", cwd=folder))


def numbers(table):
    return table.replace("", "nan").to_numpy(float)
