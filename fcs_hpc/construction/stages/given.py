"""The stages that fit the ? in the user's formulas, and check those against the user's rules."""

import math
from dataclasses import replace

from fcs_hpc.construction.free_constants import MOST_FREE, FreeConstants, Values, filled
from fcs_hpc.construction.stages.abide import referee_of
from fcs_hpc.construction.stages.draft import Draft
from fcs_hpc.construction.stages.levels import fit_to_given
from fcs_hpc.errors import InputError
from fcs_hpc.formula.tree import join_programs
from fcs_hpc.presets import LENIENT, Screening
from fcs_hpc.wording import quoted

WITHOUT_POLES = Screening("all")
TURNS = 3


def take_given(draft: Draft) -> None:
    """Fit their ? and the tables of their levels, in turn if they have both."""
    templates, levels = draft.problem.templates, draft.levels
    is_free = any(template.free for template in templates)
    has_both = is_free and levels and levels.used_in([one.formula for one in templates])
    for _ in range(TURNS if has_both else 1):
        if is_free:
            draft.runner.engine.watcher.phase("fitting the free constants")
            constants = draft.runner.engine.call(lambda: _first_fit(draft))
            draft.problem = replace(draft.problem, free_constants=tuple(constants))
        fit_to_given(draft)
    if templates and (referee := referee_of(draft)):
        for formula in (*draft.problem.fixed, *draft.problem.start):
            referee.check_given(formula)


def _first_fit(draft: Draft) -> Values:
    """Each formula beside those before it and those without a ?, and then all together."""
    problem, shared = draft.problem, draft.runner.shared
    templates, texts = problem.templates, (*problem.settings.fix, *problem.settings.start)
    if sum(len(one.free) for one in templates) > MOST_FREE:
        raise InputError(f"The formulas can have at most {MOST_FREE} ? in all.")
    strict = replace(problem.settings.protocol.screening, max_correlation=1)
    values: Values = [() for _ in templates]
    known = [k for k, one in enumerate(templates) if not one.free]
    for k in (k for k, one in enumerate(templates) if one.free):
        earlier = filled([templates[j] for j in known], [values[j] for j in known])
        screenings = [strict] * (k >= len(problem.settings.fix)) + [WITHOUT_POLES, LENIENT]
        for screening in screenings:
            fitter = FreeConstants(problem, shared, screening)
            if found := fitter.found(templates[k], earlier):
                values[k] = found
                break
        else:
            raise InputError(
                f"No value of ? was found with which {quoted(texts[k])} is finite on all training "
                "rows, and neither constant nor a copy of another feature. Change the formula."
            )
        known.append(k)
        own = [templates[j] for j in known]
        together = fitter.rounded(own, fitter.refined(own, [values[j] for j in known], []), [])
        for j, constants in zip(known, together, strict=True):
            values[j] = constants
    return values


def refit_given(draft: Draft) -> None:
    """Fit the fixed formulas' ? again, now beside the features that were found.

    The best set may only make up for a first fit that was off, so shorter ones get their turn.
    """
    problem, job, count = draft.problem, draft.job, len(draft.problem.settings.fix)
    templates, first = problem.templates[:count], list(problem.free_constants[:count])
    if not any(first) or not draft.formulas or problem.config.learner.link is None:
        return
    assert job is not None

    def refit() -> None:
        referee = referee_of(draft)
        fitter, tried = FreeConstants(problem, draft.runner.shared, WITHOUT_POLES), []
        for one in [draft.formulas, *draft.archive()]:
            if len(one) == len(draft.formulas):
                error, values = fitter.roughly(templates, first, one)
                nodes = math.fsum(map(fitter.penalty.of_nodes, map(problem.written, one)))
                tried.append((fitter.penalty.of_error(error) + nodes, values, one))
        for cost, values, one in sorted(tried, key=lambda entry: entry[0]):
            if not math.isfinite(cost):
                return
            values = fitter.rounded(templates, fitter.refined(templates, values, one), one)
            new = replace(problem, free_constants=(*values, *problem.free_constants[count:]))
            new_job = replace(job, others=new.job(0, new.fixed).others)
            passes = new_job.screen(draft.runner.shared).values(join_programs(one)) is not None
            if passes and (referee is None or referee.allows([*new.fixed, *one])):
                draft.problem, draft.job, draft.formulas = new, new_job, one
                return

    draft.runner.engine.call(refit)
