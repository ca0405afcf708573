"""The scores on rows that no search saw: of the run, of each size, and against the rivals."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fcs_hpc.assessment.intervals import EXACT, Estimate
from fcs_hpc.assessment.tallies import Rounds, Tallier, Tally
from fcs_hpc.assessment.trials import Finding, RivalFinding
from fcs_hpc.store.assessment import Rival, Size
from fcs_hpc.store.metrics import Interval

UNKNOWN = Estimate(math.nan, math.nan, 1)


class Scores:
    def __init__(
        self,
        findings: Sequence[Finding],
        rivals: Sequence[RivalFinding],
        rounds: Rounds,
        tallier: Tallier,
        rows: float,
    ) -> None:
        """`rivals` has one for each finding, or none. `rows` counts those that were held out."""
        self._findings, self._rounds, self._tallier, self._rows = findings, rounds, tallier, rows
        self._own = [one.tally for one in findings]
        self._linear, self._forest = [one.linear for one in rivals], [one.forest for one in rivals]
        self._linear_name = rivals[0].name if rivals else ""

    def own(self) -> tuple[float, Interval]:
        return self._score(self._own)

    def each(self) -> list[float]:
        return [self._tallier.score(np.array([tally])) for tally in self._own]

    def linear(self) -> Rival | None:
        return self._rival(self._linear_name, self._linear) if self._linear else None

    def forest(self) -> Rival | None:
        return self._rival("a random forest", self._forest) if self._forest else None

    def sizes(self, nodes: Sequence[int]) -> list[Size]:
        sizes = []
        for most in nodes:
            tallies = self._within(most)
            linear, forest = (self._lead(tallies, rival) for rival in (self._linear, self._forest))
            loss = self._rounds.estimate(Tallier.loss, tallies).value
            gaps = linear.value, linear.interval, forest.value, forest.interval
            sizes.append(Size(most, *self._score(tallies), loss, *gaps))
        return sizes

    def suggested(self, sizes: Sequence[Size]) -> int:
        """The smallest size whose loss is within one standard error of the least."""
        best = min(sizes, key=lambda size: np.nan_to_num(size.loss, nan=math.inf)).nodes
        for size in sizes:
            excess = self._excess(self._within(size.nodes), self._within(best))
            # A size that is sometimes wild has a large error, which is no reason to choose it.
            if excess.value <= min(excess.error, self._error_of_loss(best)):
                return size.nodes
        return best

    def _within(self, nodes: int) -> list[Tally]:
        """Of each resample's best set of at most this size, or else of its smallest."""
        return [
            next((tally for size, tally in one.sizes[::-1] if size <= nodes), one.sizes[0][1])
            for one in self._findings
        ]

    def _error_of_loss(self, nodes: int) -> float:
        return self._rounds.estimate(Tallier.loss, self._within(nodes)).error

    def _score(self, tallies: Sequence[Tally]) -> tuple[float, Interval]:
        # The next stretch of time may differ as much as those before it: this predicts its score.
        rounds = replace(self._rounds, held_to_trained=1) if self._tallier.drifts else self._rounds
        estimate = rounds.estimate(self._tallier.score, tallies)
        return estimate.value, estimate.score_interval(self._tallier.metric, self._rows)

    def _lead(self, ours: Sequence[Tally], theirs: Sequence[Tally]) -> Estimate:
        if not theirs:
            return UNKNOWN
        score = self._tallier.score
        return self._rounds.estimate(lambda a, b: score(a) - score(b), ours, theirs)

    def _excess(self, ours: Sequence[Tally], theirs: Sequence[Tally]) -> Estimate:
        return self._rounds.estimate(lambda a, b: Tallier.loss(a) - Tallier.loss(b), ours, theirs)

    def _rival(self, name: str, theirs: Sequence[Tally]) -> Rival:
        """Its verdict goes by the loss that was searched."""
        score, lead = self._score(theirs)[0], self._lead(self._own, theirs)
        size = self._rounds.estimate(Tallier.loss, theirs).value
        verdict = self._excess(self._own, theirs).outcome(size)
        if self._tallier.metric == "R2" and min(score, self.own()[0]) > EXACT:
            verdict = "no clear difference"
        return Rival(name, score, lead.value, lead.interval, verdict)
