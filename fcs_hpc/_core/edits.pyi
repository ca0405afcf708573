from fcs_hpc._core.evaluator import Evaluator
from fcs_hpc._core.rules import Rules
from fcs_hpc._core.space import Space

class Editor:
    def __init__(
        self, space: Space, probe: Evaluator, max_nodes: int, features: int, rules: Rules | None
    ) -> None:
        """It edits the programs of sets of up to so many `features`, within the `rules`."""
