"""The study's way to build features: one search for each, with the earlier ones fixed."""

import math

from fcs_hpc.construction.problem import SEARCH
from fcs_hpc.construction.runner import Display, error_name
from fcs_hpc.construction.sampling import evaluation_seconds
from fcs_hpc.construction.stages.draft import Draft, Found
from fcs_hpc.construction.tidying import tidied
from fcs_hpc.errors import InputError
from fcs_hpc.formula import Formula
from fcs_hpc.presets import LENIENT
from fcs_hpc.timing import duration
from fcs_hpc.wording import flag

PROGRAMS_PER_ISLAND = 200_000
MOST_ISLANDS = 256


def one_by_one(draft: Draft) -> None:
    problem, runner, settings = draft.problem, draft.runner, draft.problem.settings
    draft.found = found = draft.in_order([*problem.fixed])
    if len(found) == settings.most_features:
        return
    sizes = _whole_space(draft) if settings.search_kind.enumerates else {}
    runner.advise(problem.job(0, [], plan=problem.plan(SEARCH, 0, **sizes)))
    for k in range(len(found) + 1, settings.most_features + 1):
        earlier = [one.formula for one in found]
        job = problem.job(k, earlier, plan=problem.plan(SEARCH, k, **sizes))
        shares = (k - 1) / settings.most_features, k / settings.most_features
        seconds = problem.seconds_left(runner.seconds) / (settings.most_features + 1 - k)
        display = Display(
            f"feature {k} of {settings.most_features}",
            *shares,
            problem.unit,
            error_name(problem.config),
        )
        result = runner.run(f"feature-{k}", job, display, seconds)
        if result.winners:
            winner, error = Formula.from_program(result.winners[0]), result.error
            if (formula := tidied(problem, winner)) != winner:
                lenient = problem.job(k, earlier, screening=LENIENT)
                (error,) = runner.errors(lenient, [formula.program()], "scoring a shorter form")
        elif runner.engine.cut_short and found:
            break
        elif column := draft.first_usable_column(earlier):
            formula = column
            (error,) = runner.errors(job, [column.program()], "scoring a column")
        else:
            break
        if not math.isfinite(error):
            break
        convergence = result.convergence * [1, problem.unit]
        found.append(
            Found(formula, error * problem.unit, result.evaluations, convergence, result.seconds)
        )
        runner.engine.watcher.note(
            f"Feature {k}: {problem.text(formula)}  ({display.error_text(error)}; "
            f"{result.evaluations:,} evaluations in {result.seconds:.2f} s)"
        )


def _whole_space(draft: Draft) -> dict[str, int]:
    """The sizes of a search that tries every formula. `evaluations` is the most that it may."""
    problem, plan = draft.problem, draft.problem.plan(SEARCH)
    count = plan.count_programs()
    if count > plan.evaluations:
        each = draft.runner.engine.call(lambda: evaluation_seconds(problem))
        more = f"pass {flag('evaluations', count)} to go ahead, or " if count <= 10**15 else ""
        raise InputError(
            f"An exhaustive search of {plan.columns:,} columns at height {plan.height} takes "
            f"{count:.3g} evaluations for each feature, about "
            f"{duration(count * each * problem.settings.most_features)} on one core, and the "
            f"limit is {plan.evaluations:,}. You can {more}drop columns, choose fewer "
            f"{flag('functions')} or lower {flag('height')}."
        )
    islands = max(plan.islands, min(count // PROGRAMS_PER_ISLAND, MOST_ISLANDS))
    return {"evaluations": count, "islands": min(islands, count)}
