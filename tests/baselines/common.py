"""Seeded censored times and grades."""

import numpy as np
import pandas as pd

from fcs_hpc.cli.main import main

GRADES = ["low", "it's so-so", "high", "best"]


def patients(rows=400, seed=0, strength=1.0):
    """The times are whole months, and so many are tied."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": random.uniform(30, 80, rows).round(),
            "dose": random.lognormal(0, 1, rows).round(3),
            "noise": random.normal(size=rows).round(3),
            "site": random.choice(["a", "b", "c", "d"], rows),
        }
    )
    sites = frame["site"].map({"a": 0, "b": 0.8, "c": -0.6, "d": 1.5})
    score = strength * (0.04 * (frame["age"] - 55) - 0.8 * np.log(frame["dose"]) + sites)
    times, ends = random.exponential(30, rows) / np.exp(score), random.uniform(0, 90, rows)
    frame["months"], frame["died"] = np.ceil(np.minimum(times, ends)), (times <= ends).astype(int)
    codes = np.digitize(score + random.logistic(size=rows), [-1, 0.5, 2])
    frame["grade"] = pd.Categorical.from_codes(codes, GRADES, ordered=True)
    return frame


def columns(frame):
    return frame[["age", "dose", "noise", "site"]]


def outcome(frame):
    return frame[["died", "months"]].astype({"died": bool}).to_records(index=False)


def command(capsys, *arguments, status=0):
    """Return what it prints, and its messages."""
    capsys.readouterr()
    code = main([*map(str, arguments)])
    printed = capsys.readouterr()
    assert (code != 0) == bool(status), printed.err
    return printed.out, printed.err
