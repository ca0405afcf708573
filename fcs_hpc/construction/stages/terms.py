"""The first stage: it fits the user's own formulas, and searches for terms.

For a linear learner the terms are the result. A search over trees starts from them.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from fcs_hpc.construction.problem import Problem
from fcs_hpc.construction.referee import check_given
from fcs_hpc.construction.sampling import on_sample
from fcs_hpc.construction.settling import settle, with_learner
from fcs_hpc.construction.stages.draft import Draft, Effort
from fcs_hpc.construction.term_job import term_job
from fcs_hpc.construction.term_search import TermSearch
from fcs_hpc.errors import InputError
from fcs_hpc.formula.tree import join_programs
from fcs_hpc.search.kinds import FIRST_ROWS, TERMS
from fcs_hpc.terms.calls import with_calls
from fcs_hpc.terms.choices import final_ridge, log_link_loss
from fcs_hpc.terms.finishing import Finished, finished
from fcs_hpc.terms.fitting import Family, Fit, Model, Rows
from fcs_hpc.terms.form import compiled, formula_of, line, replaced
from fcs_hpc.terms.given import UnfittableError, converged, with_given
from fcs_hpc.terms.islands import NODE_PRICES, Island, TermsJob, refitted, scaling
from fcs_hpc.terms.limits import Limits
from fcs_hpc.terms.outcome import Entry, Outcome
from fcs_hpc.terms.packing import packed
from fcs_hpc.terms.priors import Prior

MOST_FREE = 12
SEEDING_SHARE = 0.2
"""The share of a time limit that the terms get, if a search over trees follows."""
SAMPLE_SHARE = 0.5
"""The share that a sample gets, if the search then goes on with all rows."""


class _Searched(NamedTuple):
    island: Island
    rows: Rows
    sets: list[Finished]
    continuation: TermsJob


def find_terms(draft: Draft) -> None:
    problem, fixed = draft.problem, draft.problem.fixed_templates
    if sum(len(one.free) for one in problem.templates) > MOST_FREE:
        raise InputError(f"The formulas can have at most {MOST_FREE} ? in all.")
    has_work = _searches(problem) or problem.settings.chooses_link
    if has_work or not all(map(problem.is_complete, fixed)):
        draft.runner.engine.watcher.phase("fitting the terms")
        _search(draft)
    else:
        settle(draft, None, [])
        draft.problem = replace(draft.problem, fixed=[one.formula for one in fixed])
    draft.runner.share(draft.problem)
    for formula in draft.problem.fixed:
        check_given(draft.problem, formula)


def _searches(problem: Problem) -> bool:
    """Whether there are terms to find, beside the user's own to fit."""
    settings = problem.settings
    return settings.search_kind.joint and len(settings.fix) != settings.features


def _search(draft: Draft) -> None:
    problem, runner, engine = draft.problem, draft.runner, draft.runner.engine
    settings, is_final = problem.settings, problem.settings.search == TERMS
    job, arrays_of = engine.call(
        lambda: term_job(problem, draft.split, draft.tables, engine.watcher)
    )
    kept, given, evaluations = job.limits.kept, job.limits.given, 0

    def texts(model: Model) -> list[str]:
        return [problem.text(formula_of(term)) for term in model.terms[kept:]]

    def searched(
        job: TermsJob, own: Problem, families: list[Family], share: float, **more: int
    ) -> _Searched:
        nonlocal evaluations
        arrays = engine.call(lambda: arrays_of(own.training, bool(more)))
        seconds = problem.seconds_left(runner.seconds) * share * (1 if is_final else SEEDING_SHARE)
        search = TermSearch(job, arrays, runner, texts, seconds=seconds, **more)
        island = search.first_round(families, settings.chooses_link)
        best, chosen = search.second_round(island)
        runner.seconds += search.seconds
        evaluations += search.evaluations
        rows = engine.call(lambda: job.rows(search.shared, island))
        engine.watcher.phase("rounding the numbers")
        unit = 1.0 if rows.family.has_log_link else scaling(island, own.training.target)[1]
        sets = engine.call(lambda: _finished_sets(draft, job, rows, unit, best, chosen))
        return _Searched(island, rows, sets, _continuation(job, best, chosen))

    folds, restarts = _folds_and_restarts(problem, job.limits)
    if is_final and _searches(problem):
        runner.advise_on_terms(settings, folds + restarts)
    sample = engine.call(lambda: on_sample(problem, FIRST_ROWS)) if is_final else problem
    share = 1.0 if sample is problem else SAMPLE_SHARE
    island, rows, sets, job = searched(
        job, sample, _families(problem), share, folds=folds, restarts=restarts
    )
    if sample is not problem:
        island, rows, (result, *_), _ = searched(job, problem, [island.family], 1.0)
        sets = [result, *(one for one in sets if len(one.formulas) < len(result.formulas))]
    formulas = engine.call(lambda: settle(draft, rows, sets))
    draft.problem = replace(draft.problem, fixed=formulas[0][kept:given])
    if not is_final:
        draft.seeds = tuple(join_programs(one[given:]) for one in formulas if one[given:])
        return
    draft.formulas, draft.shorter = formulas[0][given:], [one[kept:] for one in formulas]
    draft.effort = Effort(evaluations)
    draft.unexplained = sets[0].model.solution.loss / (rows.null.solution.loss or math.inf)
    if settings.chooses_link:
        with_learner(draft, island, 0.0 if settings.fix else final_ridge(rows, sets[0].model))
    if _searches(problem):
        engine.watcher.note(f"Tested {evaluations:,} moves in {runner.seconds:.2f} s.")


def _continuation(job: TermsJob, best: Outcome, chosen: Entry) -> TermsJob:
    """Return the job that goes on with all rows. It keeps to a size that the folds have cut."""
    limits = job.limits
    if chosen is not best.leader(limits.sizes):
        limits = replace(limits, most_terms=chosen.size - limits.kept)
    return replace(job, limits=limits, begun=chosen.model, glimpses={})


def _families(problem: Problem) -> list[Family]:
    """Return the problem's own, and where the link is open perhaps one with a log link."""
    settings = problem.settings
    if not settings.chooses_link:
        return [problem.family]
    other = log_link_loss(problem.training.target) if settings.tries_log_link else None
    return [Family(name) for name in ("squared", other) if name]


def _folds_and_restarts(problem: Problem, limits: Limits) -> tuple[int, int]:
    """Return how many folds are searched for the sake of the size, and how often it restarts."""
    if not (problem.settings.search == TERMS and _searches(problem)):
        return 0, 0
    # Several classes share a formula's weights, so the terms alone do not tell how well it does.
    by_folds = problem.family.outputs == 1 or not limits.formulas
    islands = max(problem.settings.islands, len(NODE_PRICES) if limits.is_crowded else 1)
    return len(problem.training.folds) if by_folds else 0, islands - 1


def _finished_sets(
    draft: Draft, job: TermsJob, rows: Rows, unit: float, best: Outcome, chosen: Entry
) -> list[Finished]:
    """Return the chosen model, and then others for the front or for a search to start from.

    `unit` is that of the linear predictor.
    """
    limits = job.limits
    if job.begun and not limits.formulas:  # the sample has given the others
        best = best._replace(entries=(chosen,))
    fits = _packed_by_size(rows, limits, best, chosen)
    if limits.formulas and rows.family.outputs > 1:
        chosen = _cheapest_when_packed(rows, limits, best, fits) or chosen
    result = fits.pop(chosen.size, None) or job.base(rows)
    if draft.problem.settings.search == TERMS:
        others = [*reversed(fits.values()), *_parts(rows, limits, best)]
    else:
        alike = [one for one in fits.values() if len(one.terms) == len(result.terms)]
        others = _started(rows, job) + alike[-1:]
        if called := _with_calls(draft.problem, rows, limits, best, chosen):
            result, others = called, [*others[: len(job.starts)], result]
    ranks = [table.item.ranked for table in draft.tables]
    exact = converged(rows, result, result)
    if exact and limits.keeps_directions(exact.terms, rows.slopes(exact)):
        result = exact
    return [finished(rows, limits, fit, unit, ranks, fit is result) for fit in (result, *others)]


def _packed_by_size(rows: Rows, limits: Limits, best: Outcome, chosen: Entry) -> dict[int, Fit]:
    """Fit the model of each number of terms again, as the formulas that were asked for."""
    fits, near = {}, None
    for entry in best.entries:
        if entry is chosen or entry.size > limits.kept:
            near = refitted(rows, entry.model, near)
            fit = near and packed(rows, limits, near)
            if fit and limits.keeps_directions(fit.terms, rows.slopes(fit)):
                fits[entry.size] = fit
    return fits


def _parts(rows: Rows, limits: Limits, best: Outcome) -> Iterator[Fit]:
    """The front begins below the best single term, with its columns and its shorter products."""
    for model in (one.model for one in best.entries if one.size == limits.given + 1):
        *given, term = model.terms
        columns = sorted(j for j in compiled(term).columns if j < rows.columns.inputs)
        parts = [(line(j),) for j in columns] + [replaced(term, at) for at in range(len(term))]
        for part in dict.fromkeys(parts):
            terms = (*given, part)
            if part and part != term and limits.allows_term(part) and limits.allows(terms):
                fit = refitted(rows, replace(model, terms=terms))
                if fit and limits.keeps_directions(fit.terms, rows.slopes(fit)):
                    yield fit


def _cheapest_when_packed(
    rows: Rows, limits: Limits, best: Outcome, fits: dict[int, Fit]
) -> Entry | None:
    prior = Prior(rows, limits)

    def cost(entry: Entry) -> float:
        price = prior.of_terms(entry.model.terms, best.per_number)
        return price + rows.nats(fits[entry.size].solution.left_out_loss)

    whole = (one for one in best.entries if one.size in limits.sizes and one.size in fits)
    return min(whole, key=cost, default=None)


def _with_calls(
    problem: Problem, rows: Rows, limits: Limits, best: Outcome, chosen: Entry
) -> Fit | None:
    """Return a model with calls of the functions that terms lack, if it is the better one."""
    if not (problem.calls and not problem.hurried and (plain := refitted(rows, chosen.model))):
        return None
    cost = partial(Prior(rows, limits).cost, per_number=best.per_number)
    fit = with_calls(rows, limits, plain, problem.calls, cost)
    return None if fit is plain else packed(rows, limits, fit)


def _started(rows: Rows, job: TermsJob) -> list[Fit]:
    """Return the sets to start from, with their tables and free constants fitted."""
    fits, base = [], job.base(rows)
    for templates in job.starts:
        with suppress(UnfittableError):
            fits.append(with_given(rows, base, templates))
    return fits
