"""A small run loads no library that it can do without, and what stands in for them is right."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import stats
from sklearn import datasets
from sklearn.linear_model import LogisticRegression

from fcs_hpc.assessment.student import t_quantile
from fcs_hpc.learners.softmax import NewtonLogistic
from fcs_hpc.reading.bundled import BUNDLED, read_bundled


def loaded_by(code):
    command = [sys.executable, "-c", f"import sys\n{code}\nprint(*sys.modules)"]
    return set(subprocess.check_output(command, text=True).splitlines()[-1].split())


def test_a_small_run():
    runs = (f"main('run {name} --evaluations 100 --quiet'.split())" for name in BUNDLED)
    loaded = loaded_by("from fcs_hpc.cli.main import main\n" + "\n".join(runs))
    assert "fcs_hpc.assessment.linear" in loaded
    assert not loaded & {"sklearn", "scipy", "matplotlib", "sympy"}


def test_a_worker_rank():
    loaded = loaded_by("import fcs_hpc.cli.main, fcs_hpc.pools.mpi, fcs_hpc.construction.job")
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


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 5, 18, 99, 1000])
def test_student_quantiles(freedom):
    for tail in (0.4, 0.05, 1e-3, 1e-6):
        assert t_quantile(tail, freedom) == pytest.approx(stats.t.isf(tail, freedom), rel=1e-8)


@pytest.mark.parametrize("classes", [2, 3, 7])
@pytest.mark.parametrize("noise", [0, 2])
def test_newton_finds_the_logistic_model_of_scikit_learn(classes, noise, monkeypatch):
    monkeypatch.setattr("fcs_hpc.learners.softmax.CELLS_AT_ONCE", 500)
    rng = np.random.default_rng(classes)
    X, weights = rng.normal(size=(150, 4)), rng.uniform(0.1, 3, 150)
    X[:, 3] = X[:, 2]
    y = 2 * (X @ rng.normal(size=(4, classes)) + noise * rng.normal(size=(150, classes))).argmax(1)
    ours = NewtonLogistic()
    for ours.C in (1e-3, 1e4, 10):
        theirs = LogisticRegression(C=ours.C, solver="newton-cg", tol=1e-12, max_iter=1000)
        ours.fit(X, y, weights), theirs.fit(X, y, weights)
        assert np.allclose(ours.coef_, theirs.coef_, rtol=1e-5, atol=1e-6)
        assert np.allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)
        assert np.array_equal(ours.predict(X), theirs.predict(X))
