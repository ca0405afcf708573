"""The CPU time of the first `make run` in a fresh clone, and of the `make` that follows it.

python -m benchmarks.build [--released CHECKOUT]
"""

import os
import subprocess
from pathlib import Path

from benchmarks.beside import run_parts
from benchmarks.common import print_table


def build(folder: Path, checkouts: dict[str, Path]) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def seconds(clone: Path, target: str) -> str:
        before = sum(os.times()[2:4])
        subprocess.run(
            ["make", target], cwd=clone, env=environment, check=True, capture_output=True
        )
        return f"{sum(os.times()[2:4]) - before:.0f}"

    def row(name: str) -> list[str]:
        subprocess.run(["git", "clone", "--quiet", checkouts[name], folder / name], check=True)
        return [name, *(seconds(folder / name, target) for target in ("run", "build"))]

    print_table(["CPU (s)", "`make run`", "Then `make`"], map(row, checkouts))


if __name__ == "__main__":
    run_parts({"build": build})
