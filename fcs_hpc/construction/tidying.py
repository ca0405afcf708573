"""Gives a found formula the form that a person would write, without changing what it says."""

from dataclasses import replace

from fcs_hpc._core.domain import Domain
from fcs_hpc.construction.problem import Problem
from fcs_hpc.formula import Formula
from fcs_hpc.formula.simplify import simplified
from fcs_hpc.formula.trimming import agree, trimmed


def tidied(problem: Problem, formula: Formula, *, guarded: bool = True) -> Formula:
    """Return it simplified, and without the nodes that do nothing on the training rows.

    If it is `guarded`, those that keep it defined on other rows stay.
    """
    if not problem.settings.protocol.neat:
        return formula
    inputs, ranges = problem.training.inputs, problem.training.ranges
    assert ranges is not None
    # A user's own estimator may mind a feature's scale and shift.
    affine = problem.config.learner.affine or problem.config.scaling != "none"
    domain, rules = Domain(ranges), problem.constraints.rules() if problem.constraints else None

    def is_sound(new: Formula, old: Formula) -> bool:
        brought = {node for node in new.nodes if isinstance(node, str)} - {*old.nodes}
        return bool(
            new.columns
            and (new.size, -len(new.calls())) <= (old.size, -len(old.calls()))
            and brought <= {*problem.operators}
            and (not guarded or domain.bounds(new.program()) or not domain.bounds(old.program()))
            and (rules is None or rules.allows(new.program()))
            and agree(old, new, inputs, affine=affine)
        )

    formula = problem.written(formula)
    short = replace(formula, nodes=trimmed(formula, inputs, affine=affine).nodes)
    formula = short if is_sound(short, formula) else formula
    simple = simplified(formula, affine=affine)
    return simple if is_sound(simple, formula) else formula
