from collections.abc import Callable
from typing import Any

from fcs_hpc._core.memo import Memo
from fcs_hpc._core.scoring import Scorer
from fcs_hpc._core.search import Search

def advance(
    search: Search,
    scorer: Scorer,
    memo: Memo,
    by_values: bool,
    seconds: float,
    race: Callable[[bytes, bytes, float, float], float] | None = None,
) -> int:
    """Run the search until it is idle or the time is up. Return the cross-validations done.

    With `by_values`, the memo also knows a candidate by its values, as suits a costly learner.
    """

def ask(
    search: Search, scorer: Scorer | None, memo: Memo, seconds: float
) -> tuple[list[tuple[int, int, Any]], bool]:
    """Return the lane, memo key and program of candidates that need a cross-validation.

    Where a candidate has a rival, the arguments of a `race` take its program's place.
    The others are answered on the spot. With a scorer, that includes the screened ones and those
    whose values the memo knows. The flag is False if time ran out before the candidates did.
    """
