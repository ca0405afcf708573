import json

import pandas as pd

from fcs_hpc.cli.main import main
from fcs_hpc.grid.backlog import Backlog
from fcs_hpc.grid.bundle import Bundle
from fcs_hpc.grid.plan import make_plan
from fcs_hpc.grid.workflow import read_workflow
from fcs_hpc.store.folder import Folder
from fcs_hpc.store.study import Study

SMALL = """
runs = 2
datasets = ["wine", "diabetes"]
searches = ["gomea-rt", "random"]
[settings]
preset = "paper"
height = 2
evaluations = 300
"""


def written(folder, text, name="study.toml"):
    (folder / name).write_text(text)
    return folder / name


def plan_of(workflow, data_dir=None):
    return make_plan(read_workflow(workflow, data_dir), lambda warning: None)


def never_damaged(path):
    raise AssertionError(f"{path} is damaged")


def compute(workflow, out, *, most=None, finish=True):
    """Do a grid's work in this process, one shard for each cell, without Dask."""
    folder = Folder(out)
    plan = plan_of(workflow)
    with folder.claimed():
        folder.begin(plan.tables)
        backlog = Backlog(plan, folder.read("cells", never_damaged))
        for row in backlog.open.nonzero()[0][:most]:
            Bundle(folder, 30, lambda: 0).run([backlog.cell(row)])
        if finish:
            folder.finish(plan.tables, never_damaged)
    return folder


def assert_same_results(a, b):
    """Everything but the times, to the last bit."""
    first, second = (Study(path, convergence=True) for path in (a, b))
    assert set(first.cells["status"]) == set(second.cells["status"]) == {"done"}
    for name in ("results", "baselines", "convergence"):
        frames = [
            getattr(study, name).drop(columns=["seconds", "cpu_seconds"], errors="ignore")
            for study in (first, second)
        ]
        assert len(frames[0])
        pd.testing.assert_frame_equal(*frames, check_exact=True)


def command(capsys, *arguments):
    """Return the status, standard output and standard error."""
    status = main(list(map(str, arguments)))
    return status, *capsys.readouterr()


def as_json(capsys, *arguments):
    status, printed, said = command(capsys, *arguments, "--json")
    assert status == 0, said
    return json.loads(printed)
