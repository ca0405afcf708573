from fcs_hpc._core.space import Space
from fcs_hpc.types import Arrays

def stream_key(*parts: int) -> int:
    """Return the key of the random stream with this name."""

class Search:
    pause_at: int
    """The generation before which it stops, for a migration."""
    time_spent: float
    """The share of a time limit that has passed, for a search that follows a schedule."""
    def __init__(
        self, space: Space, size: int, budget: int, key: int, state: Arrays | None = None
    ) -> None:
        """Raises ValueError for a state that no such search could have had."""

    def start_racing(self) -> None:
        """Give candidates a rival. Call it on a new search, and again after each restore."""

    def state(self) -> Arrays:
        """Return a copy. Restored from it, a search asks again for what awaits an answer."""

    def answer(self, lane: int, error: float) -> None: ...
    @property
    def spent(self) -> int: ...
    @property
    def error(self) -> float:
        """The least so far."""

    @property
    def idle(self) -> bool:
        """Whether it has paused or spent its budget."""
