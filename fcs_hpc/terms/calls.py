"""Tries functions that no shape has, such as sin or a user's own, in place of a model's factors.

Annealing fits no number, and so seldom finds a call whose constants have to be right.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from fcs_hpc.formula.parse import Template
from fcs_hpc.formula.tree import Definition, Formula, Node
from fcs_hpc.terms.fitting import Fit, Rows
from fcs_hpc.terms.form import Term, compiled, formula_of, replaced
from fcs_hpc.terms.given import UnfittableError, with_given
from fcs_hpc.terms.limits import Limits
from fcs_hpc.terms.shapes import is_curved

MOST_PLACES = 6
"""So many factors are replaced in turn, those of the strongest terms first."""


def with_calls(
    rows: Rows,
    limits: Limits,
    fit: Fit,
    functions: Sequence[Definition],
    cost: Callable[[Fit], float],
) -> Fit:
    """A call takes the place of all terms that have no other columns, if that costs less."""
    for term, at in [*_places(rows, fit, limits.given)][:MOST_PLACES]:
        columns = compiled(term).columns
        others = tuple(
            one
            for j, one in enumerate(fit.terms)
            if j < limits.given or not compiled(one).columns <= columns
        )
        if not (base := rows.fit(replace(fit, terms=others), fit)):
            continue
        for function in functions:
            with suppress(UnfittableError):
                new = with_given(rows, base, [_called(function, term, at)])
                if _is_allowed(rows, limits, new) and cost(new) < cost(fit):
                    fit = new
    return fit


def _places(rows: Rows, fit: Fit, first: int) -> Iterator[tuple[Term, int]]:
    strengths = abs(fit.solution.coefficients[:, 1:]).sum(axis=0)
    seen, spreads = set(), rows.columns.spreads
    for j in sorted(range(first, len(fit.terms)), key=lambda j: -strengths[j]):
        columns = compiled(term := fit.terms[j]).columns
        for at, factor in enumerate(term):
            key = columns, factor.columns[0]
            if max(columns) < len(spreads) and is_curved(spreads[key[1]]) and key not in seen:
                seen.add(key)
                yield term, at


def _called(function: Definition, term: Term, at: int) -> Template:
    """The column is the first argument, and the others are free. A lone one gets a free factor."""
    column, rest = term[at].columns[0], replaced(term, at)
    before: tuple[Node, ...] = ("mul", *formula_of(rest).nodes) if rest else ()

    def nodes(numbers: Sequence[float]) -> tuple[Node, ...]:
        if len(function.parameters) == 1:
            return before + function.of([("mul", numbers[0], column)])
        return before + function.of([(column,), *((one,) for one in numbers)])

    count = max(1, len(function.parameters) - 1)
    usual = nodes([1.0] * count)
    changed = (nodes([1.0 + (k == j) for k in range(count)]) for j in range(count))
    free = (tuple(i for i, node in enumerate(one) if node != usual[i]) for one in changed)
    return Template(Formula(usual), tuple(free))


def _is_allowed(rows: Rows, limits: Limits, fit: Fit) -> bool:
    """The rules count a call of a definition as one node."""
    term, has_definitions = fit.terms[-1], limits.constraints and limits.constraints.definitions
    is_short = has_definitions or compiled(term).size <= limits.most_nodes
    return bool(
        is_short
        and limits.allows_term(term)
        and limits.allows(fit.terms)
        and limits.keeps_directions(fit.terms, rows.slopes(fit))
    )
