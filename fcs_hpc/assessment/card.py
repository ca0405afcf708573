"""A yes/no or survival model as a card of whole points, which a person can add up.

A term is one item with those that read only its columns. A small regression tree on these cuts
the item into cases, so no case asks for arithmetic, even where the term is a product.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from typing import Any, NamedTuple

import numpy as np

from fcs_hpc.assessment.cutoffs import Outcome, judged_rows
from fcs_hpc.assessment.exhibits import Exhibit
from fcs_hpc.errors import InputError
from fcs_hpc.formula.legend import GAP, OTHER, input_notes
from fcs_hpc.formula.text import category_text, name_text, subject_text
from fcs_hpc.losses.cox import concordance
from fcs_hpc.losses.links import Fraction
from fcs_hpc.losses.metrics import auc
from fcs_hpc.model.baselines import risk_names, usual_time
from fcs_hpc.model.expanding import to_step
from fcs_hpc.model.parameters import Linear
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.table import Input
from fcs_hpc.types import Floats, Integers
from fcs_hpc.wording import quoted

POINTS_PER_DEVIATION = 10
"""So many points are one standard deviation of the training rows' scores."""
LEAST_GAIN = 0.2
"""A further case has to lower the mean squared error of the points by this."""
MOST_CASES, MOST_EDGES = 16, 100


class Case(NamedTuple):
    ranges: dict[int, tuple[float, float]]
    """For some inputs, the least value and the first that is too large."""
    points: int


class Card:
    def __init__(self, result: RunResult) -> None:
        model: Any = result.model
        if not (model and (model.hazard or (model.link and len(model.classes) == 2))):
            raise InputError(
                "Points are for a logistic model of two classes, or for one of survival. This is "
                "neither."
            )
        self._result, self._outcome = result, Outcome.of(result)
        # The class whose log-odds are the equation's score, less any threshold between two grades.
        (cut,), (_, high) = astuple(model.thresholds) if model.thresholds else ([0.0], [0, 1])
        self._sign = -1 if self._outcome and self._outcome.place != high else 1
        self._features = features = model.features.trimmed()
        self.encoding, linear = features.encoding, model.parameters
        assert isinstance(linear, Linear)
        inputs = self._inputs(result.train_rows)[1]
        self._is_flag = np.isin(inputs, (0, 1)).all(axis=0)
        parts = self._sign * (features.outputs(inputs) - linear.origins) * linear.slopes[0]
        self._unit = float(parts.sum(axis=1).std()) / POINTS_PER_DEVIATION or 1.0
        reads = [[j] for j in range(len(features.kept))] + [f.columns for f in features.formulas]
        terms: dict[frozenset[str], list[int]] = {}
        columns = [frozenset(self.encoding.inputs[j].column for j in own) for own in reads]
        for k, own in enumerate(columns):
            terms.setdefault(max(filter(own.issubset, columns), key=len), []).append(k)
        items = (
            self._cases(inputs, sorted({j for k in own for j in reads[k]}), parts[:, own].sum(1))
            for own in terms.values()
        )
        self.items = [cases for cases in items if any(case.points for case in cases)]
        rest = parts.sum(axis=1) - self._unit * self.totals(inputs)
        self._level = self._sign * float(linear.levels[0] - cut) + float(rest.mean())

    def _inputs(self, rows: Integers) -> tuple[Integers, Floats]:
        """Return those of the rows that the result holds, with the inputs that the model uses."""
        result, is_wanted = self._result, np.isin(self._result.input_rows, rows)
        used = [*map(result.features.encoding.inputs.index, result.features.used_inputs)]
        return result.input_rows[is_wanted], result.inputs[:, used][is_wanted]

    def _cases(self, inputs: Floats, positions: list[int], values: Floats) -> list[Case]:
        from sklearn.tree import DecisionTreeRegressor

        edges = [_edges(self.encoding.inputs[j], inputs[:, j]) for j in positions]
        codes = [
            e.searchsorted(inputs[:, j], "right") for e, j in zip(edges, positions, strict=True)
        ]
        limits = {"max_leaf_nodes": MOST_CASES, "min_impurity_decrease": LEAST_GAIN}
        fitted = DecisionTreeRegressor(random_state=0, **limits)
        tree = fitted.fit(np.column_stack(codes), values / self._unit).tree_
        means = tree.value.ravel()
        points = np.round(means - means[tree.children_left < 0].min()).astype(int)

        def below(node: int, ranges: dict[int, tuple[float, float]]) -> list[Case]:
            if (k := tree.feature[node]) < 0:
                return [Case(ranges, int(points[node]))]
            j, edge = positions[k], float(edges[k][int(tree.threshold[node])])
            low, high = ranges.get(j, (-math.inf, math.inf))
            cases = below(tree.children_left[node], ranges | {j: (low, edge)})
            cases += below(tree.children_right[node], ranges | {j: (edge, high)})
            return cases if len({c.points for c in cases}) > 1 else [Case(ranges, cases[0].points)]

        return below(0, {})

    def totals(self, inputs: Floats) -> Integers:
        """`inputs` are rows in the card's `encoding`."""
        totals = np.zeros(len(inputs), np.int64)
        for ranges, points in (case for cases in self.items for case in cases):
            holds = [
                (low <= inputs[:, j]) & (inputs[:, j] < high) for j, (low, high) in ranges.items()
            ]
            totals += points * np.all(holds, axis=0)
        return totals

    def loss_text(self) -> str:
        """Say how much worse than the equation it ranks the run's rows."""
        part, rows = judged_rows(self._result)
        rows, inputs = self._inputs(rows)
        model: Any = self._result.model
        response, scores = (
            self._result.response.take(rows),
            model.scores(self._features.outputs(inputs)),
        )

        def ranking(values: Any) -> float:
            if not self._outcome:
                return concordance(response, values)
            return auc(response.labelled == self._outcome.label, values, response.weights)

        both = self.totals(inputs), self._sign * scores[:, 0]
        own, full = (round(ranking(one), 3) for one in both)
        return (
            f"On {len(rows):,} {part} the card's {'AUC' if self._outcome else 'C'} is {own:.3f} "
            f"and the equation's {full:.3f}, so it loses {max(full - own, 0):.3f}."
        )

    def exhibits(self, model: Any, cutoff: float | None) -> list[Exhibit]:
        """`model` is the run's, with any times."""
        inputs, result = self.encoding.inputs, self._result
        rows = [
            [
                f"{number}." * (case is cases[0]),
                " and ".join(_texts(case, inputs, self._is_flag)),
                str(case.points),
            ]
            for number, cases in enumerate(self.items, 1)
            for case in cases
        ]
        subject = name_text(result.target_name)
        subject += f" is {quoted(self._outcome.label)}" if self._outcome else " ends in an event"
        said = f"The risk that {subject}. Add the points of one case from each item."
        totals = np.arange(sum(max(case.points for case in cases) for cases in self.items) + 1)
        scores = self._level + self._unit * totals
        if model.hazard:
            times = model.horizons or [usual_time(result.target[result.train_rows])]
            names, risks = risk_names(times), 1 - model.hazard.survival(scores, times)
        else:
            names, risks = ["risk"], Fraction().inverse(scores)[:, None]
        table = [[str(total), *(f"{one:.3g}" for one in own)] for total, own in enumerate(risks)]
        caption = self.loss_text()
        if cutoff is not None:
            least = next((f"a total of {t}" for t in totals if risks[t, 0] >= cutoff), "no total")
            caption += f" The cutoff is reached at {least}."
        return [
            Exhibit(" ".join([said, *input_notes(inputs)]), ["item", "case", "points"], rows, 2),
            Exhibit(caption, ["total", *names], table, 0),
        ]


def _edges(item: Input, values: Floats) -> Floats:
    """Return where an input may be cut: at its own values if they are few, or at round numbers."""
    distinct = np.unique(values)
    if item.table:  # an unseen category goes with the nearest value
        return np.asarray(distinct[1:] - np.diff(distinct) / 2)
    if len(distinct) <= MOST_CASES:
        return distinct[1:]
    edges = np.quantile(values, np.linspace(0, 1, MOST_EDGES + 1)[1:], method="lower")
    return np.unique([to_step(edge, values.std() / 3) for edge in edges.tolist()])


def _texts(case: Case, inputs: Sequence[Input], is_flag: Any) -> Iterator[str]:
    """Yield the conditions of a case. Those on one column's categories become one."""
    held: dict[str, list[tuple[Input, float, float]]] = {}
    for j, (low, high) in case.ranges.items():
        item, subject = inputs[j], subject_text(inputs[j])
        if item.kind == "missing":
            yield f"{subject} is {'not ' * math.isinf(low)}missing"
        elif item.table:
            held.setdefault(subject, []).append((item, low, high))
        elif is_flag[j]:
            yield f"{subject} is {math.isinf(high):d}"
        elif math.isinf(high):
            yield f"{subject} >= {low:.12g}"
        else:
            yield f"{low:.12g} <= " * math.isfinite(low) + f"{subject} < {high:.12g}"
    for subject, own in held.items():
        fits = {
            category_text(name): all(
                a <= one.table.get(name, one.otherwise) < b for one, a, b in own
            )
            for name in dict.fromkeys(name for one, _, _ in own for name in one.table)
        }
        fits |= {GAP: all(a <= one.fill < b for one, a, b in own)} if own[0][0].has_gaps else {}
        fits[OTHER] = all(a <= one.otherwise < b for one, a, b in own)
        # A list of what fits is the plainer, if it is the shorter and more than "(other)".
        negated = fits[OTHER] and not 1 < sum(fits.values()) < len(fits) / 2
        names = [name for name, does in fits.items() if does != negated]
        yield f"{subject} is {'not ' * negated}" + (
            f"in {{{', '.join(names)}}}" if names[1:] else "".join(names)
        )
