from collections.abc import Sequence
from typing import Any

from fcs_hpc._core.edits import Editor
from fcs_hpc._core.search import Search
from fcs_hpc._core.space import Space
from fcs_hpc.types import Arrays, Program

class Anneal(Search):
    def __init__(
        self,
        space: Space,
        size: int,
        budget: int,
        key: int,
        state: Arrays | None = None,
        *,
        editor: Editor,
        annealing: Any,
        seeds: Sequence[Program] = (),
    ) -> None:
        """`annealing` is an Annealing of fcs_hpc.search. The first chains start from `seeds`."""
