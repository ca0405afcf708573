"""Writes released/, with the code of commit 2ed517a: python -m tests.stored.make_released FOLDER

It holds unfinished work of that commit's default search, and what varied runs of it printed.
"""

import json
import shutil
import sys
from contextlib import chdir, redirect_stdout
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd

from fcs_hpc import load_results
from fcs_hpc.cli.main import main
from tests.grid.common import compute
from tests.stored.make import stop_early

PILOTED = "run diabetes --evaluations 24000 --max-nodes 7"
PROXIED = "run iris --learner svm --evaluations 150 --max-nodes 5"
UNFINISHED = {  # the command, and the share of it that is done
    "in-pilot": (PILOTED, 0.05),
    "after-pilot": (PILOTED, 0.5),
    "in-proxy": (PROXIED, 0.1),
    "after-proxy": (PROXIED, 0.6),
    "sequential": ("run wine --search gomea-rt --features 3 --evaluations 400 --fix hue", 0.8),
}
RESULTS = {
    "amounts": "run mixed.csv --target amount --drop grade --evaluations 3000",
    "grades": "run mixed.csv --target grade --drop amount --evaluations 3000",
}
RECORDED = [
    "run",
    "run diabetes --evaluations 30000 --seed 3",
    "run wine --features 4 --evaluations 6000 --islands 3",
    "run diabetes --keep-original --evaluations 3000",
    "run diabetes --fix log(bmi-25) --start sqrt(bp)*abs(s5) --features 3 --evaluations 3000",
    "run diabetes --functions add,mul,aq,log,sqrt --search-rows 100 --evaluations 3000",
    "run diabetes --search exhaustive --functions mul,div --height 1",
    "run iris --search sgp-bounded --evaluations 800",
    "run diabetes --learner svm --evaluations 60",
    "run iris --learner rf --evaluations 20 --learner-option n_estimators=10",
    "run diabetes --learner xgb --evaluations 20 --learner-option n_estimators=10",
    "run iris --backend library --evaluations 40",
    "run diabetes --scoring neg_mean_absolute_error --evaluations 40",
    "run wine --scoring accuracy --evaluations 40",
    "run mixed.csv --target amount --groups site --drop grade --folds 3 --evaluations 3000",
    "run mixed.csv --target grade --time day --drop amount --evaluations 3000",
    "run mixed.csv --target amount --drop grade --preset paper --evaluations 1000",
    "run wine --preset paper --search anneal --evaluations 2000",
]
WORKFLOW = """runs = 2
datasets = ["wine", "diabetes"]
searches = ["anneal", "pca"]
settings = { evaluations = 1000 }
"""


def mixed_table():
    """Numbers, text and gaps."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "day": rng.permutation(80) * 3,
            "dose": rng.uniform(1, 5, 80).round(2),
            "body mass": rng.uniform(40, 90, 80).round(1),
            "site": rng.choice(["north", "south", "east", "west", "centre"], 80),
            "smoker": rng.choice(["yes", "no"], 80),
        }
    )
    amount = 100 * table["dose"] / table["body mass"] + 3 * (table["smoker"] == "yes")
    table["amount"] = (amount + rng.normal(0, 0.3, 80)).round(2)
    table["grade"] = np.array(["low", "mid", "top"])[np.digitize(table["amount"], [4.5, 7.5])]
    table.loc[::9, "dose"] = table.loc[4::11, "smoker"] = np.nan
    return table


def printed(command):
    with redirect_stdout(text := StringIO()):
        assert main([*command.split(), "--json"]) == 0
    return json.loads(text.getvalue())


def write_all():
    mixed_table().to_csv("mixed.csv", index=False)
    record = {"unfinished": {}, "results": RESULTS, "printed": {}}
    for name, (command, share) in UNFINISHED.items():
        stop_early(command, f"{name}.h5", share)
        record["unfinished"][name] = command
    for name, command in RESULTS.items():
        printed(f"{command} --out {name}.h5")
        assert main(["apply", f"{name}.h5", "mixed.csv", "--out", f"{name}.csv"]) == 0
        for kind in ("latex", "python", "sql"):
            assert main(["export", f"{name}.h5", "--format", kind, "--out", f"{name}.{kind}"]) == 0
    for command in dict.fromkeys([*record["unfinished"].values(), *RESULTS.values(), *RECORDED]):
        record["printed"][command] = printed(command)
    Path("record.json").write_text(json.dumps(record, indent=1))
    Path("study.toml").write_text(WORKFLOW)
    compute(Path("study.toml"), Path("half-study"), most=7, finish=False)
    compute(Path("study.toml"), Path("study"))
    load_results("study").to_csv("study.csv", index=False)
    shutil.rmtree("study")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    with chdir(sys.argv[1]):
        write_all()
