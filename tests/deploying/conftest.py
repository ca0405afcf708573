from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from fcs_hpc.cli.main import main
from tests.outputs.conftest import command  # noqa: F401

FIXED = ["--fix=log(age)", "--fix=k[site]", '--fix=dose * [sex == "f"]', "--features=3"]
KINDS = {
    "yes/no": ("state", []),
    "first is rare": ("grade2", []),
    "forest": ("state", ["--learner", "rf"]),
    "svm": ("state", ["--learner", "svm"]),
    "classes": ("grade", ["--learner", "logistic"]),
    "ordinal": ("grade", ["--ordered", "grade=low,mid,high"]),
    "two grades": ("state", ["--ordered", "state=alive,dead"]),
    "two grades, falling": ("state", ["--ordered", "state=dead,alive"]),
    "ols": ("level", ["--learner", "ols"]),
    "scoring": ("level", ["--learner", "ols", "--scoring", "neg_mean_absolute_error"]),
    "quantile": ("level", ["--learner", "quantile", "--learner-option", "quantile=0.8"]),
    "exposure": ("claims", ["--exposure", "years"]),
    "trials": ("hits", ["--trials", "shots"]),
    "survival": ("days", ["--event", "died"]),
}


def patients(seed, rows):
    """Every kind of response, all of one score."""
    rng = np.random.default_rng(seed)
    age, dose = rng.integers(20, 90, rows), rng.uniform(0, 3, rows).round(2)
    site, sex = rng.choice(["north", "south", "it's"], rows), rng.choice(["f", "m"], rows)
    score = 2 * np.log(age / 50) + (site == "north") - (site == "it's") + 0.5 * dose * (sex == "f")
    noisy, times = score + rng.logistic(size=rows), rng.exponential(100 * np.exp(-score))
    years, shots, ends = rng.uniform(0.5, 3, rows), rng.integers(1, 9, rows), 200 * rng.random(rows)
    cells = {
        "state": np.where(noisy > 2.6, "dead", "alive"),
        "grade2": np.where(noisy > 2.6, "bad", "good"),
        "grade": pd.cut(noisy, [-np.inf, -1, 1, np.inf], labels=["low", "mid", "high"]),
        "level": noisy + 0.5,
        "claims": rng.poisson(years * np.exp(score)),
        "hits": rng.binomial(shots, 1 / (1 + np.exp(-score))),
        "days": np.ceil(np.minimum(times, ends)),
    }
    parts = {"years": years, "shots": shots, "died": 1 * (times < ends)}
    return pd.DataFrame({"age": age, "dose": dose, "site": site, "sex": sex, **cells, **parts})


@pytest.fixture(scope="session")
def clinic(tmp_path_factory):
    """`run(kind)` gives a result's file. `later` are new rows, of older patients, at `path`."""
    folder, train, later = tmp_path_factory.mktemp("clinic"), patients(0, 800), patients(1, 400)
    later = later[later["age"] > 40].reset_index(drop=True)
    later.to_csv(folder / "later.csv", index=False)

    def run(kind):
        target, flags = KINDS[kind]
        if not (path := folder / f"{[*KINDS].index(kind)}.h5").exists():
            columns = ["age", "dose", "site", "sex", *filter(train.__contains__, flags), target]
            train[columns].to_csv(table := folder / "train.csv", index=False)
            assert main(["run", str(table), *FIXED, *flags, "--quiet", "--out", str(path)]) == 0
        return path

    return SimpleNamespace(run=run, train=train, later=later, path=folder / "later.csv")
