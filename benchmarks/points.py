"""What a card of points loses of the equation's AUC, on the ten everyday yes/no tables.

    python -m benchmarks.points [SEED]

The docs report seeds 0 and 2, and the card was tuned on seed 1. Runs are kept in build/points/.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.beside import ROOT, python
from benchmarks.common import SHARED_DATA, print_table
from fcs_hpc.assessment.card import Card
from fcs_hpc.assessment.cutoffs import Outcome
from fcs_hpc.store.run_file import read_run

FIELD, KEPT = SHARED_DATA / "field", ROOT / "build" / "points"


def measures(name: str, seed: int) -> list[float]:
    """Return the AUC of the equation and of the card on the test rows, and the card's cases."""
    table, path = FIELD / f"{name}.csv.gz", KEPT / f"{name}-{seed}.h5"
    if not path.exists():
        flags = ["--target", "target", "--seed", str(seed), "--jobs", "1", "--quiet"]
        python(ROOT, "-m", "fcs_hpc", "run", table, *flags, "--out", path)
    result = read_run(path)
    card, outcome, rows = Card(result), Outcome.of(result), result.test_rows
    assert outcome is not None
    risks = outcome.risks(result.model, result.outputs[rows], result.response.take(rows))
    totals = card.totals(card.encoding.transform(pd.read_csv(table).iloc[result.source_rows[rows]]))
    full, own = (roc_auc_score(risks.happened, one) for one in (risks.probabilities, totals))
    return [full, own, full - own, sum(map(len, card.items))]


def main(seed: int = 0) -> None:
    KEPT.mkdir(parents=True, exist_ok=True)
    tables = pd.read_csv(FIELD / "tables.csv").query("task == 'classification'")
    found = {name: measures(name, seed) for name in tables["name"]}
    found["mean"] = np.mean([*found.values()], axis=0).tolist()
    rows = ([n, *(f"{a:.4f}" for a in areas), f"{k:.0f}"] for n, (*areas, k) in found.items())
    print_table(["table", "AUC of the equation", "of the card", "loss", "cases"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
