"""A small run loads no library that it can do without."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn import datasets

from fcs_hpc.reading.bundled import BUNDLED, read_bundled


def loaded_by(code):
    command = [sys.executable, "-c", f"import sys\n{code}\nprint(*sys.modules)"]
    return set(subprocess.check_output(command, text=True).splitlines()[-1].split())


def test_a_small_run():
    runs = (f"main('run {name} --max-terms 2 --folds 2 --quiet'.split())" for name in BUNDLED)
    loaded = loaded_by("from fcs_hpc.cli.main import main\n" + "\n".join(runs))
    assert "fcs_hpc.assessment.linear" in loaded
    assert not loaded & {"matplotlib", "sympy"}


def test_a_worker_rank():
    modules = ("cli.main", "pools.mpi", "construction.job", "terms.islands")
    loaded = loaded_by("\n".join(f"import fcs_hpc.{name}" for name in modules))
    unused = {"pandas", "scipy", "h5py", "fcs_hpc.reading.files", "fcs_hpc.construction.pipeline"}
    assert not loaded & unused


@pytest.mark.parametrize("name", BUNDLED)
def test_bundled_tables_are_those_of_scikit_learn(name):
    unscaled = {"scaled": False} if name == "diabetes" else {}
    bunch, frame = getattr(datasets, f"load_{name}")(**unscaled), read_bundled(name)
    assert list(frame.columns) == [*bunch.feature_names, "target"]
    assert np.array_equal(frame.iloc[:, :-1], bunch.data)
    target = bunch.target if unscaled else bunch.target_names[bunch.target]
    assert frame["target"].tolist() == target.tolist()
