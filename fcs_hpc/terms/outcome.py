"""What an island found, in a form that can be sent, compared and stored."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, Self, get_args

import numpy as np

from fcs_hpc.formula.parse import Template
from fcs_hpc.formula.tree import Formula
from fcs_hpc.terms.fitting import Model
from fcs_hpc.terms.form import Factor, Free, Number, Shape, compiled, formula_of, numbers_in
from fcs_hpc.terms.path import LEAST_GAIN, Path
from fcs_hpc.terms.votes import ANY, Votes


class Entry(NamedTuple):
    model: Model
    cost: float
    """Without the price of its numbers."""
    held_out: tuple[float, ...] = ()
    """On a fold, its loss in each block of the validation rows."""

    @property
    def size(self) -> int:
        return len(self.model.terms)


class Outcome(NamedTuple):
    entries: tuple[Entry, ...] = ()
    """The best model of each size, the smallest first."""
    per_number: float = 0.0
    evaluations: int = 0
    votes: Votes = ()

    @classmethod
    def of(cls, path: Path, held_out: Sequence[Sequence[float]] = ()) -> Self:
        entries = []
        for k, fit in enumerate(path.fits):
            model = Model(fit.terms, fit.levels, fit.table_ridges)
            entries.append(
                Entry(model, path.prior.cost(fit, 0), tuple(held_out[k] if held_out else ()))
            )
        return cls(tuple(entries), path.per_number, path.evaluations)

    def cost(self, entry: Entry) -> float:
        return entry.cost + self.per_number * numbers_in(entry.model.terms)

    def leader(self, sizes: range) -> Entry:
        """The cheapest model of one of these sizes, or else the largest."""
        return min(
            (one for one in self.entries if one.size in sizes),
            key=self.cost,
            default=self.entries[-1],
        )

    def merged(self, other: Self) -> Self:
        best = {one.size: one for one in self.entries}
        for one in other.entries:
            if one.size not in best or self.cost(one) < self.cost(best[one.size]) - LEAST_GAIN:
                best[one.size] = one
        entries = tuple(best[size] for size in sorted(best))
        votes = tuple((Counter(dict(self.votes)) + Counter(dict(other.votes))).items())
        evaluations = self.evaluations + other.evaluations
        return self._replace(entries=entries, evaluations=evaluations, votes=votes)

    def plain(self) -> Any:
        """Return it as JSON values, in which a named tuple is a list."""
        return [[[_plain(model), *rest] for model, *rest in self.entries], *self[1:]]

    @classmethod
    def restored(cls, plain: Any, columns: int, levels: int, tables: int) -> Self:
        """Undo `plain`. Raises ValueError unless the models suit a table of these sizes."""
        stored, per_number, evaluations, counts = plain
        votes = tuple((str(key), int(count)) for key, count in counts)
        entries = [Entry(_model(*a), float(b), tuple(map(float, c))) for a, b, c in stored]
        for model, cost, held_out in entries:
            if not np.isfinite([cost, *held_out, *model.levels, *model.table_ridges]).all():
                raise ValueError("a model is not finite")
            used = [j for term in model.terms for j in compiled(term).columns]
            used += [j for term in model.terms for j in formula_of(term).columns]
            shapes = model.levels.shape, model.table_ridges.shape
            if max(used, default=0) >= columns + tables or shapes != ((levels,), (tables,)):
                raise ValueError("a model does not suit the table")
        are_counts = all(0 < count <= dict(votes).get(ANY, 0) for _, count in votes)
        if not (math.isfinite(per_number) and 0 <= evaluations < 2**53 and are_counts):
            raise ValueError("an island's totals are out of range")
        return cls(tuple(entries), float(per_number), int(evaluations), votes)


def _plain(model: Model) -> list[Any]:
    def plain(factor: Factor) -> list[Any]:
        return [
            *factor[:-1],
            factor.template and [factor.template.formula.nodes, factor.template.free],
        ]

    return [
        [[*map(plain, term)] for term in model.terms],
        model.levels.tolist(),
        model.table_ridges.tolist(),
    ]


def _model(terms: Any, levels: Any, ridges: Any) -> Model:
    def number(value: Any) -> Number:
        return Free(*map(float, value)) if isinstance(value, list) else float(value)

    def factor(shape: Any, columns: Any, own: Any, weights: Any, template: Any) -> Factor:
        is_given = template is not None
        if shape not in get_args(Shape) or is_given != (shape == "given") or not columns:
            raise ValueError("a factor is malformed")
        if is_given:
            template = Template(Formula(tuple(template[0])), tuple(map(tuple, template[1])))
        return Factor(
            shape, tuple(map(int, columns)), number(own), tuple(map(number, weights)), template
        )

    restored = tuple(tuple(factor(*one) for one in term) for term in terms)
    if not all(restored):
        raise ValueError("a term is empty")
    return Model(restored, np.array(levels, float), np.array(ridges, float))
