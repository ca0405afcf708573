"""How often columns, pairs and terms come back in the searches on resamples."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from fcs_hpc.assessment.tallies import Rounds, Tallier
from fcs_hpc.assessment.terms import Shape, shapes_of
from fcs_hpc.assessment.trials import Finding
from fcs_hpc.formula import FeatureSet
from fcs_hpc.store.assessment import Column, Pair, StandIn, Term
from fcs_hpc.types import Floats

STABLE_SHARE = 0.7
MOST_LISTED = 100
"""Of the pairs, and of the terms."""
STAND_IN_SHARE, STAND_IN_CORRELATION, MOST_TOGETHER = 0.1, 0.7, 0.5
MOST_CORRELATED_ROWS = 5000


class Stability:
    def __init__(self, findings: Sequence[Finding], rounds: Rounds, features: FeatureSet) -> None:
        self._findings, self._rounds, self._features = findings, rounds, features
        self._column_counts = Counter(name for one in findings for name in one.reliance)
        self._term_counts = Counter(key for one in findings for key in {t.key for t in one.terms})
        self._stable = set(filter(self._is_stable, self._column_counts))

    def columns(self) -> list[Column]:
        """Those of any resample or of the run itself, commonest first."""
        counts = dict.fromkeys(self._features.used_columns, 0) | self._column_counts
        names = sorted(counts, key=lambda name: (-counts[name], name))
        return [Column(name, self._share(counts[name]), name in self._stable) for name in names]

    def pairs(self) -> list[Pair]:
        """Of columns that stand in one term."""
        counts = Counter(
            pair
            for one in self._findings
            for pair in {pair for term in one.terms for pair in combinations(term.columns, 2)}
        )
        pairs = sorted(counts, key=lambda pair: (-counts[pair], pair))
        return [Pair(pair, self._share(counts[pair])) for pair in pairs[:MOST_LISTED]]

    def terms(self) -> list[Term]:
        first: dict[str, Shape] = {}
        for shape in (shape for one in self._findings for shape in one.terms):
            first.setdefault(shape.key, shape)
        return sorted(map(self._term, first.values()), key=lambda term: -term.share)[:MOST_LISTED]

    def parts(self) -> list[list[Term]]:
        encoding = self._features.encoding
        return [[*map(self._term, shapes_of(one, encoding))] for one in self._features.formulas]

    def stand_ins(self, inputs: Floats) -> list[StandIn]:
        """Correlated columns that are seldom used together. `inputs` has the training rows."""
        inputs = inputs[:: -(-len(inputs) // MOST_CORRELATED_ROWS)]
        names = np.array([item.column for item in self._features.encoding.inputs])
        common = [one.name for one in self.columns() if one.share >= STAND_IN_SHARE]
        ranks = {name: _unit_ranks(inputs[:, names == name]) for name in common}
        found = []
        for pair in combinations(common, 2):
            counts = [self._column_counts[name] for name in pair]
            both = sum(set(pair) <= one.reliance.keys() for one in self._findings)
            correlation = float(np.abs(ranks[pair[0]].T @ ranks[pair[1]]).max(initial=0))
            if both <= MOST_TOGETHER * min(counts) and correlation >= STAND_IN_CORRELATION:
                found.append(StandIn(pair, self._share(sum(counts) - both), min(correlation, 1.0)))
        return sorted(found, key=lambda one: -one.share)

    def _is_stable(self, column: str) -> bool:
        """Resamples share most rows, and so share flukes: it also has to matter on unseen ones."""
        if self._share(self._column_counts[column]) < STABLE_SHARE:
            return False
        tallies = [[1.0, one.reliance.get(column, 0.0)] for one in self._findings]
        columns = len({item.column for item in self._features.encoding.inputs})
        return self._rounds.estimate(Tallier.loss, tallies).is_positive(among=columns)

    def _term(self, shape: Shape) -> Term:
        share = self._share(self._term_counts[shape.key])
        return Term(shape.text, share, share >= STABLE_SHARE and self._stable >= set(shape.columns))

    def _share(self, count: int) -> float:
        return count / len(self._findings)


def _unit_ranks(columns: Floats) -> Floats:
    """The product of two such columns is Spearman's correlation."""
    ranks = np.empty(columns.shape)
    for place, column in enumerate(columns.T):
        ordered = np.sort(column)
        ranks[:, place] = sum(np.searchsorted(ordered, column, side) for side in ("left", "right"))
    ranks -= ranks.mean(axis=0)
    return np.asarray(ranks / np.maximum(np.linalg.norm(ranks, axis=0), 1e-300))
