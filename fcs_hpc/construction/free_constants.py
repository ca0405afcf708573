"""Fits the ? in given formulas, by the cross-validated loss of a linear learner.

Random values on the scale of the columns give starts, and Nelder and Mead's simplex goes on from
the best. It needs no slope, so it fits a threshold too.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from fcs_hpc._core.search import stream_key
from fcs_hpc.construction.penalty import nat, penalty
from fcs_hpc.construction.problem import CONSTANTS, Problem
from fcs_hpc.engine.schedulers import Batch
from fcs_hpc.formula import Formula
from fcs_hpc.formula.parse import Template
from fcs_hpc.formula.rounding import rounded
from fcs_hpc.formula.tree import join_programs, subtree_ends
from fcs_hpc.formula.values import evaluate
from fcs_hpc.presets import DEFAULT, Screening
from fcs_hpc.types import Arrays, Floats

STARTS, FOLLOWED, PROBE_ROWS = 200, 6, 64
"""For each constant; of those that the simplex follows."""
FIRST_STEPS, STEPS, RESTARTS = 40, 150, 3
"""The steps are for each constant."""
MOST_FREE = 12
EXACT = 1e-18
"""Of a loss's floor: the error that is only rounding."""
ALIKE = 1e-9
LEVELS = ("add", "sub", "min", "max", "threshold")

Values = list[tuple[float, ...]]
"""For each template, its constants."""


class FreeConstants:
    def __init__(self, problem: Problem, shared: Arrays, screening: Screening) -> None:
        settings, training, task = problem.settings, problem.training, problem.config.task
        if problem.config.learner.link is None:
            settings = replace(settings, learner=DEFAULT.learners[task], learner_options={})
        config = replace(settings, scoring=None, backend="native").learner_config(task)
        self._work = problem.judge(config, screening=screening).worker(
            shared, np.zeros(1, np.int32)
        )
        self.penalty, self._nat = penalty(training, config, None), nat(training, None)
        self._exact = self.penalty
        if config.loss.can_be_exact:
            self._exact = self.penalty._replace(floor=self.penalty.floor * EXACT)
        self._probe = training.inputs[:: -(-len(training.inputs) // PROBE_ROWS)]
        self._random = np.random.RandomState(stream_key(settings.seed, CONSTANTS) % 2**32)

    def errors(self, sets: Sequence[Sequence[Formula]]) -> list[float]:
        return list(self._work(Batch([join_programs(one).tobytes() for one in sets])))

    def found(self, template: Template, beside: list[Formula]) -> tuple[float, ...] | None:
        """None if no values that were tried make it usable."""
        starts = [self._drawn(template) for _ in range(STARTS * len(template.free))]
        errors = self.errors([[*beside, template.filled(one)] for one in starts])
        best = [k for k in np.argsort(errors, kind="stable")[:FOLLOWED] if errors[k] < math.inf]
        followed = [self._simplex([template], [starts[k]], beside, FIRST_STEPS) for k in best]
        return min(followed)[1][0] if followed else None

    def refined(self, templates: list[Template], values: Values, beside: list[Formula]) -> Values:
        for _ in range(RESTARTS):  # a simplex may collapse on its way
            values = self._simplex(templates, values, beside, STEPS)[1]
        return values

    def roughly(
        self, templates: list[Template], values: Values, beside: list[Formula]
    ) -> tuple[float, Values]:
        """With the error."""
        return self._simplex(templates, values, beside, FIRST_STEPS)

    def rounded(self, templates: list[Template], values: Values, beside: list[Formula]) -> Values:
        formulas = filled(templates, values)
        for k, template in enumerate(templates):

            def nats(forms: list[Formula], k: int = k) -> list[float]:
                others = [*beside, *formulas[:k], *formulas[k + 1 :]]
                errors = self.errors([[*others, form] for form in forms])
                return [self._exact.of_error(error) / self._nat for error in errors]

            for places in template.free:  # under a square, say, the sign is arbitrary
                size = abs(float(formulas[k].nodes[places[0]]))
                forms = [formulas[k], formulas[k].with_constant(places, size)]
                others = [*beside, *formulas[:k], *formulas[k + 1 :]]
                signed, positive = self.errors([[*others, form] for form in forms])
                formulas[k] = forms[positive <= signed + ALIKE * (abs(signed) + self.penalty.floor)]
            formulas[k] = rounded(formulas[k], nats, explores=True, constants=template.free)
        return [
            tuple(float(formula.nodes[places[0]]) for places in template.free)
            for formula, template in zip(formulas, templates, strict=True)
        ]

    def _simplex(
        self, templates: list[Template], values: Values, beside: list[Formula], steps: int
    ) -> tuple[float, Values]:
        from scipy.optimize import minimize

        def parted(flat: Floats) -> Values:
            numbers = iter(flat.tolist())
            return [tuple(islice(numbers, len(one.free))) for one in templates]

        def error(flat: Floats) -> float:
            usable = np.isfinite(flat).all()
            return (
                self.errors([[*beside, *filled(templates, parted(flat))]])[0]
                if usable
                else math.inf
            )

        start = np.array([value for own in values for value in own])
        options = {"maxfev": steps * len(start), "xatol": 0, "fatol": 0}
        with np.errstate(all="ignore"):
            best = minimize(error, start, method="Nelder-Mead", options=options)
        return float(best.fun), parted(best.x)

    def _drawn(self, template: Template) -> tuple[float, ...]:
        """Inner constants first, since they set the scale of the outer ones."""
        values = [1.0] * len(template.free)
        joints = [_joint(template.formula, places[0]) for places in template.free]
        for k in sorted(range(len(values)), key=lambda k: -joints[k][0]):
            formula, (at, other) = template.filled(values), joints[k]
            with np.errstate(all="ignore"):
                value = self._on_scale(formula, at, other)
            values[k] = value if math.isfinite(value) else 1.0
        return tuple(values)

    def _on_scale(self, formula: Formula, at: int, other: int) -> float:
        """A constant for the operator at `at`, whose operand at `other` has columns."""
        random, ends = self._random, subtree_ends(formula.nodes)
        anywhere = random.randint(len(ends))
        parts = [
            Formula(("add", *formula.nodes[j : ends[j]], "mul", 0.0, 0)) for j in (other, anywhere)
        ]
        own, elsewhere = evaluate(parts, self._probe).T
        spread, sign = float(np.ptp(own)) / 4 or 1.0, random.choice((-1.0, 1.0))

        def factor(least: int, greatest: int) -> float:
            return math.ldexp(1 + random.rand(), random.randint(least, greatest))

        role = formula.nodes[at] if random.rand() < 0.7 else random.choice(("sub", "mul", "pow"))
        if role in LEVELS:
            beside = (own.max() if sign > 0 else own.min()) + sign * spread * factor(-8, 4)
            level = float(random.choice(own) if random.rand() < 0.6 else beside)
            return -level if role == "add" else level
        if role == "pow":
            return float(sign * factor(-2, 2))
        # The product is near 1, as a function wants it, or near a term that it is added to.
        size = sign * factor(-4, 5) * (np.ptp(elsewhere) / 4 if random.rand() < 0.4 else 1) or 1.0
        if role == "div":
            return float(spread / size if other == at + 1 else size * np.abs(own).mean())
        return float(size / spread)


def filled(templates: Sequence[Template], values: Values) -> list[Formula]:
    return [one.filled(own) for one, own in zip(templates, values, strict=True)]


def _joint(formula: Formula, constant: int) -> tuple[int, int]:
    """Where a constant first meets a column: the operator, and the operand that has the column."""
    nodes, ends = formula.nodes, subtree_ends(formula.nodes)
    for at in reversed(range(constant)):
        if ends[at] > constant and ends[at + 1] < ends[at]:
            other = at + 1 if constant >= ends[at + 1] else ends[at + 1]
            if any(isinstance(node, int) for node in nodes[other : ends[other]]):
                return at, other
    raise ValueError("the formula has no column")
