from collections.abc import Sequence

MAX_HEIGHT: int

class Space:
    def __init__(
        self,
        columns: int,
        operators: Sequence[int],
        height: int,
        least: float,
        greatest: float,
        draws: Sequence[int] = (),
    ) -> None:
        """Constants lie between `least` and `greatest`; new trees have at most `height`.

        `draws` has the weights with which annealing takes the columns, if they differ.
        """
