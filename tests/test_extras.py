"""The base install works alone, and names what it lacks."""

import re
import subprocess
import sys
import tomllib

import pytest

from fcs_hpc.errors import EXTRAS
from tests.support import ROOT

OPTIONAL = (
    "xgboost mpi4py cryptography dask dask_jobqueue distributed jinja2 matplotlib pyarrow "
    "openpyxl pyreadstat python_calamine sympy"
)
BASE_INSTALL = f"""
import sys
class Absent:  # scikit-learn takes a None in sys.modules for the module
    def find_spec(self, name, *_):
        if name in {OPTIONAL!r}.split():
            raise ModuleNotFoundError(name, name=name)
sys.meta_path.insert(0, Absent())
from fcs_hpc.cli.main import main
for command in sys.argv[1:]:
    print("status", main(command.split()), file=sys.stderr)
"""


@pytest.mark.parametrize("extra", EXTRAS)
def test_the_advice_names_packages_of_the_extra(extra):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    listed = {re.match(r"[\w-]+", line)[0] for line in project["optional-dependencies"][extra]}
    assert set(EXTRAS[extra].split()) - listed == set()
    assert extra == "xgboost" or listed == set(EXTRAS[extra].split())


def test_without_any_extra(tmp_path):
    (tmp_path / "table.xlsx").write_bytes(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600))
    needs = {
        "run iris --evaluations 100 --quiet --out run.h5": None,
        "export run.h5": None,
        "export run.h5 --model --format excel --out model.xlsx": "formats",
        "init": None,
        "run iris --quiet --learner xgb": "xgboost",
        "run table.xlsx": "formats",
        "report run.h5": "report",
        "grid workflows/smoke.toml": "cluster",
    }
    command = [sys.executable, "-c", BASE_INSTALL, *needs]
    said = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path).stderr
    expected = (
        rf"fcs-hpc: .*'{extra}'.* pip install {EXTRAS[extra]}\nstatus 2\n"
        if extra
        else "status 0\n"
        for extra in needs.values()
    )
    assert re.fullmatch("".join(expected), said), said
