"""What stating knowledge costs and gains: each figure beside the same search without it.

python -m benchmarks.knowledge [--seeds 0,1,2,3,4] [--formulas] [monotone] [units] [define]
"""

import argparse
import csv
import time
import warnings

import numpy as np
import pandas as pd
import sympy
from sklearn.metrics import r2_score

from benchmarks.common import SHARED_DATA, paper_table, print_table
from fcs_hpc import FormulaRegressor
from fcs_hpc.construction import construct
from fcs_hpc.settings import resolve_settings

BASE_UNITS = {"m": "m", "s": "s", "kg": "kg", "T": "K", "V": "V"}
LAW_ROWS, LAW_NOISE, LAW_EVALUATIONS, EVERY = 300, 0.01, 100_000, 3
CLOSE = 0.003
"""The error on the law's own values, as a share of their root mean square."""


def monotone(seeds: list[int], show: bool) -> None:
    dataset, curing = paper_table("concrete"), pd.read_csv(SHARED_DATA / "user" / "curing.csv")
    rows = []
    for stated in (None, "age=+", "age=+,cement=+,water=-"):
        scores, baselines, weakened, began = [], [], 0, time.process_time()
        for seed in seeds:
            result = construct(dataset, resolve_settings("regression", seed=seed, monotone=stated))
            assert result.model is not None
            strengths = result.model.predict(result.features.transform(curing.sort_values("age")))
            weakened += bool((np.diff(strengths) < 0).any())
            scores.append(result.rounds[-1].test_score)
            baselines.append(result.baseline_test_score)
            if show:
                print(stated, seed, f"{scores[-1]:.3f}", *result.model.lines(), sep="  ")
        seconds = (time.process_time() - began) / len(seeds)
        figures = f"{np.mean(scores):.3f}", f"{min(scores):.3f}", f"{weakened} of {len(seeds)}"
        rows.append(
            [f"`--monotone {stated}`" if stated else "Nothing stated", *figures, f"{seconds:.1f}"]
        )
    rows.append(
        ["`ols` on all columns", f"{np.mean(baselines):.3f}", f"{min(baselines):.3f}", "", ""]
    )
    print_table(["Concrete", "Test R²", "Worst", "Weakens as it cures", "CPU-seconds"], rows)


def units(seeds: list[int], show: bool) -> None:
    """Feynman's laws that the default functions can say, of which every third."""
    known = pd.read_csv(SHARED_DATA / "laws" / "units.csv", keep_default_na=False, index_col=0)
    with (SHARED_DATA / "laws" / "laws.csv").open() as file:
        laws = [row for row in csv.DictReader(file) if row["dataset"].startswith("feynman")]
    laws = [law for law in laws if not any(f in law["formula"] for f in ("sin", "cos", "tan"))]

    def unit_of(name: str) -> str:
        powers = {symbol: float(known.loc[name, base]) for base, symbol in BASE_UNITS.items()}
        return "*".join(f"{symbol}**{p:g}" for symbol, p in powers.items() if p) or "1"

    found, seconds, runs = {False: 0, True: 0}, {False: 0.0, True: 0.0}, 0
    for law in laws[::EVERY]:
        target, text = map(str.strip, law["formula"].split("="))
        ranges = {
            n: (float(a), float(b)) for n, a, b in (r.split(":") for r in law["ranges"].split(";"))
        }
        symbols = {name: sympy.Symbol(name) for name in ranges}
        function = sympy.lambdify([*symbols.values()], sympy.sympify(text, symbols))
        stated = {name: unit_of(name) for name in ranges} | {"target": unit_of(target)}
        for seed in seeds:
            rng, runs = np.random.default_rng(seed), runs + 1
            X = pd.DataFrame(
                {name: rng.uniform(*ends, 2 * LAW_ROWS) for name, ends in ranges.items()}
            )
            y = function(*X.to_numpy().T)
            size = np.sqrt(np.mean(y**2))
            noisy = y[:LAW_ROWS] + LAW_NOISE * size * rng.normal(size=LAW_ROWS)
            for told in found:
                model = FormulaRegressor(
                    1, max_nodes=25, evaluations=LAW_EVALUATIONS, random_state=seed
                )
                began = time.process_time()
                model.set_params(units=stated if told else None).fit(X[:LAW_ROWS], noisy)
                seconds[told] += time.process_time() - began
                error = np.sqrt(np.mean((model.predict(X[LAW_ROWS:]) - y[LAW_ROWS:]) ** 2)) / size
                found[told] += error < CLOSE
                if show:
                    print(f"{told:d} {error:.4f}  {text}  ->  {model.formulas_[0]}")
    print_table(
        [f"{runs} runs on {len(laws[::EVERY])} laws", "Within 0.3% of the law", "CPU-seconds"],
        (
            [
                "`--units`" if told else "Nothing stated",
                f"{count / runs:.0%}",
                f"{seconds[told] / runs:.1f}",
            ]
            for told, count in found.items()
        ),
    )


def define(seeds: list[int], show: bool) -> None:
    """A product of two Hill curves, on 2,000 rows."""
    rows = []
    for stated in (None, "hill(x, k) = x / (x + k)"):
        scores, sizes, began = [], [], time.process_time()
        for seed in seeds:
            rng = np.random.default_rng(seed)
            X = pd.DataFrame(rng.uniform(0.1, 10, (4000, 5)), columns=list("abcde"))
            y = X.c * X.a / (X.a + 2) * X.b / (X.b + 0.5)
            model = FormulaRegressor(1, evaluations=200_000, define=stated, random_state=seed)
            model.fit(X[:2000], y[:2000] + 0.1 * rng.normal(size=2000))
            scores.append(r2_score(y[2000:], model.predict(X[2000:])))
            sizes.append(model.sizes_[0])
            if show:
                print(seed, model.formulas_[0])
        seconds = (time.process_time() - began) / len(seeds)
        name = f"`--define '{stated}'`" if stated else "Nothing stated"
        rows.append([name, f"{min(scores):.5f}", f"{np.mean(sizes):.0f}", f"{seconds:.2f}"])
    print_table(["", "Worst R² on the law", "Nodes", "CPU-seconds"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (monotone, units, define)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seeds", default="0,1,2,3,4")
    parser.add_argument("--formulas", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in arguments.parts:
        parts[name]([*map(int, arguments.seeds.split(","))], arguments.formulas)


if __name__ == "__main__":
    main()
