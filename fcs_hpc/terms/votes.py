"""Prices that favour the terms on which searches of reweighted rows agree (stability selection)."""

from collections.abc import Iterable

from fcs_hpc._core.terms import log
from fcs_hpc.terms.fitting import Rows
from fcs_hpc.terms.form import Term, outline
from fcs_hpc.terms.limits import Limits
from fcs_hpc.terms.priors import Price, Prior

Votes = tuple[tuple[str, int], ...]
"""How many searches have found each term, by its outline. All of them have found `ANY`."""
ANY = ""
EVEN_SHARE = 0.15
"""A term with this share of the votes keeps its usual price."""


def ballot(terms: Iterable[Term]) -> Votes:
    return tuple(dict.fromkeys([ANY, *(outline(term).hex() for term in terms)], 1).items())


class VotedPrior(Prior):
    """A term's price falls by the log odds of its votes."""

    def __init__(self, rows: Rows, limits: Limits, votes: Votes) -> None:
        super().__init__(rows, limits)
        self._votes = dict(votes)

    def _of_term(self, term: Term) -> Price:
        price, ayes = super()._of_term(term), self._votes.get(outline(term).hex(), 0)
        odds = (ayes + 0.5) / (self._votes[ANY] - ayes + 0.5)
        return price._replace(nats=price.nats - log(odds * (1 - EVEN_SHARE) / EVEN_SHARE))

    def fragility(self, term: Term, inflation: float, kurtosis: float) -> float:
        return max(super().fragility(term, inflation, kurtosis), 0.0)
