"""Leaves to a table what it can say by itself: `log(x) + 0.3 * k[g]` becomes `log(x) + k[g]`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from fcs_hpc.construction.levels.tables import Levels, rounded
from fcs_hpc.formula import Formula
from fcs_hpc.formula.tree import Node, subtree_ends
from fcs_hpc.formula.trimming import agree
from fcs_hpc.formula.values import evaluate
from fcs_hpc.types import Floats

ARITHMETIC = ("add", "sub", "mul", "div")
CUT_COST, ROUNDING_COST = 2.0, 1.0
"""By which the loss may rise, in variances of a row."""
FEWEST_DIGITS, MOST_DIGITS = 2, 8
PROBED_ROWS = 500


def collapsed(
    levels: Levels, kept: Sequence[Formula], formulas: Sequence[Formula]
) -> tuple[list[Formula], dict[int, Floats]]:
    """With each function of one level alone moved into its table, and the tables.

    The learner gets the `kept` formulas too, which stay as they are.
    """
    formulas, tables = (
        list(formulas),
        {j: levels.tables[j] for j in levels.used_in([*kept, *formulas])},
    )
    uses = Counter(n for one in (*kept, *formulas) for n in one.nodes if isinstance(n, int))
    for k in range(len(formulas)):
        for j in levels.used_in(formulas[k : k + 1]):
            if uses[j] == 1:
                ranked = levels.factors[j].item.ranked
                formulas[k], tables[j] = _collapsed(formulas[k], j, tables[j], ranked)
    return formulas, tables


def shortest(
    levels: Levels,
    kept: Sequence[Formula],
    formulas: Sequence[Formula],
    tables: dict[int, Floats],
    *,
    rounds: bool = False,
) -> tuple[list[Formula], dict[int, Floats]]:
    """Without the constants that the tables can replace, and with those fitted on all rows.

    With `rounds`, the other constants lose the digits that the tables can make up for.
    """
    formulas = list(formulas)
    best = levels.backfit([*kept, *formulas], {j: table[0] for j, table in tables.items()}).fit()
    with_levels = [k for k, one in enumerate(formulas) if levels.used_in([one])]
    for shorter, k in product([_cuts, _roundings] if rounds else [_cuts], with_levels):
        forms = shorter(formulas[k])
        while short := next(forms, None):
            trial = [*formulas[:k], short, *formulas[k + 1 :]]
            fitted = levels.backfit([*kept, *trial], best.tables).fit()
            if fitted.loss <= best.loss + CUT_COST * best.noise:
                formulas, best, forms = trial, fitted, shorter(short)
    return formulas, best.tables


def _collapsed(formula: Formula, j: int, table: Floats, ranked: int) -> tuple[Formula, Floats]:
    """The largest part that has only this level in it becomes the level, and is added."""
    nodes, ends = formula.nodes, subtree_ends(formula.nodes)
    at = next(at for at, end in enumerate(ends) if Formula(nodes[at:end]).columns == [j])
    function = Formula(nodes[at : ends[at]]).renumber({j: 0})
    values = evaluate([function], table.reshape(-1, 1)).reshape(table.shape)
    steps = np.diff(values[0, :ranked])
    if not np.isfinite(values).all() or ((steps > 0).any() and (steps < 0).any()):
        return formula, table
    short: list[Node] = [*nodes[:at], j, *nodes[ends[at] :]]
    for parent in range(at):
        if nodes[parent] == "sub" and ends[parent + 1] == at:
            short[parent], values = "add", -values
    return replace(formula, nodes=tuple(short)), values


def _cuts(formula: Formula) -> Iterator[Formula]:
    """Without one constant term or factor."""
    nodes, ends = formula.nodes, subtree_ends(formula.nodes)
    for at in (at for at, node in enumerate(nodes) if node in ARITHMETIC):
        first, second = nodes[at + 1 : ends[at + 1]], nodes[ends[at + 1] : ends[at]]
        for constant, other in ((first, second), (second, first)):
            if isinstance(constant[0], float):
                yield replace(formula, nodes=(*nodes[:at], *other, *nodes[ends[at] :]))


def _roundings(formula: Formula) -> Iterator[Formula]:
    """With one constant of three or four digits a digit shorter."""
    for at, node in enumerate(nodes := formula.nodes):
        if isinstance(node, float):
            three, two = (float(f"{node:.{digits}g}") for digits in (3, 2))
            if float(f"{node:.4g}") == node != two:
                short = two if node == three else three
                yield replace(formula, nodes=(*nodes[:at], short, *nodes[at + 1 :]))


def standardised(
    levels: Levels, formulas: Sequence[Formula], tables: dict[int, Floats], inputs: Floats
) -> dict[int, Floats]:
    """With a mean of 0 over the rows where the equation takes up a shift, or 1 where a scale."""
    inputs, tables = inputs[:: -(-len(inputs) // PROBED_ROWS)], dict(tables)
    for j, table in tables.items():
        mean = table[0, levels.factors[j].slots[levels.rows.positions]].mean()
        own = [one for one in formulas if j in one.columns]
        if all(_is_free(one, j, "add", inputs) for one in own):
            tables[j] = table - mean
        elif abs(mean) > table[0].std() / 2 and all(_is_free(one, j, "mul", inputs) for one in own):
            tables[j] = table / mean
    return tables


def _is_free(formula: Formula, j: int, operator: str, inputs: Floats) -> bool:
    changed = ((operator, 1.5, j) if type(n) is int and n == j else (n,) for n in formula.nodes)
    return agree(formula, Formula(sum(changed, ())), inputs, affine=True)


def with_few_digits(
    levels: Levels, formulas: Sequence[Formula], tables: dict[int, Floats]
) -> Levels:
    """With these tables, and of their values the digits that the rows support."""
    fitted = levels.backfit(formulas, {j: table[0] for j, table in tables.items()})
    most = fitted.loss + ROUNDING_COST * fitted.noise
    for j, table in tables.items():
        enough = (
            digits
            for digits in range(FEWEST_DIGITS, MOST_DIGITS)
            if fitted.loss_with(j, rounded(table[0], digits)) <= most
        )
        levels = levels.with_tables({j: table}, next(enough, MOST_DIGITS))
    return levels
