"""The default fit as tables grow, beside gradient boosting.

Each figure has its own process, with one thread.

python -m benchmarks.scale [rows | columns]
"""

import json
import resource
import subprocess
import sys
import warnings
from collections.abc import Iterator

import numpy as np
import psutil
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from benchmarks.common import cpu_seconds, print_table
from fcs_hpc import FormulaClassifier, FormulaRegressor

SHAPES = {
    "rows": [(100_000, 20), (1_000_000, 20)],
    "columns": [(200, 2_000), (200, 20_000), (200, 200_000)],
}
BOOSTING = HistGradientBoostingRegressor, HistGradientBoostingClassifier
MEGABYTE = 1e6


def made_table(rows: int, columns: int, classes: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Six terms of seven columns. It takes some 100,000 rows to see the last."""
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 5, (rows, columns))
    a, b, c, d, e, f, g = X.T[np.arange(7) % columns]
    y = a * b / 3 + 2 * np.log(c) + np.maximum(d, 3) + 0.5 * e - 0.3 * f + 0.01 * g
    if classes:
        return X, y - y.mean() + rng.logistic(size=rows) > 0
    return X, y + rng.normal(size=rows)


def one_size(classes: bool, is_ours: bool, rows: int, columns: int) -> tuple[float, float, int]:
    """Return a default fit's seconds, the memory that it adds in tables, and our terms."""
    kinds = (FormulaRegressor, FormulaClassifier) if is_ours else BOOSTING
    kinds[classes]().fit(*made_table(100, 7, classes))  # loads the libraries
    (X, y), model = made_table(rows, columns, classes), kinds[classes](random_state=0)
    before, seconds = resident(), cpu_seconds(lambda: model.fit(X, y))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / MEGABYTE
    return seconds, (peak - before) * MEGABYTE / X.nbytes, len(getattr(model, "formulas_", ()))


def resident() -> float:
    return psutil.Process().memory_info().rss / MEGABYTE


def apart(function, *arguments):
    command = [sys.executable, "-m", "benchmarks.scale", "--one", function.__name__]
    return json.loads(subprocess.check_output([*command, json.dumps(arguments)]))


def sizes(shapes: list[tuple[int, int]]) -> None:
    """Boosting is left out of wide tables, where it takes hours."""

    def lines() -> Iterator[list[str]]:
        for classes in (False, True) if shapes is SHAPES["rows"] else (False,):
            before = None
            for rows, columns in shapes:
                seconds, tables, terms = apart(one_size, classes, True, rows, columns)
                boosting = rows > columns and apart(one_size, classes, False, rows, columns)[0]
                ratios = (f"{seconds / one:.1f}x" if one else "" for one in (boosting, before))
                name = f"{rows:,} × {columns:,}{', two classes' * classes}"  # noqa: RUF001
                yield [name, f"{seconds:.1f} s", *ratios, f"{tables:.1f}", terms]
                before = seconds

    header = ["Rows × columns", "CPU time", "Over boosting's", "Over the line above"]  # noqa: RUF001
    print_table([*header, "Memory, in tables", "Terms"], lines())


def main() -> None:
    if sys.argv[1:2] == ["--one"]:
        warnings.simplefilter("ignore")
        return print(json.dumps(globals()[sys.argv[2]](*json.loads(sys.argv[3]))))
    for name in sys.argv[1:] or SHAPES:
        sizes(SHAPES[name])
    return None


if __name__ == "__main__":
    main()
