from typing import Any

from fcs_hpc._core.scoring import Scorer

class Sieve:
    finer: Sieve | None
    tried: int
    """The edits that got as far as this sample."""
    def __init__(
        self, scorer: Scorer, penalty: Any, nats: float, finer: Sieve | None = None
    ) -> None:
        """An edit goes on to `finer` if it loses at most `nats`, by a Penalty of fcs_hpc.search."""
