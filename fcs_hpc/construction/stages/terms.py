"""The first stage: it fits the user's own formulas, and searches for terms.

For a linear learner the terms are the result. A search over trees starts from them.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from fcs_hpc._core.domain import Domain
from fcs_hpc._core.evaluator import pack_table
from fcs_hpc._core.search import stream_key
from fcs_hpc.construction.problem import RESTARTS, Problem
from fcs_hpc.construction.settling import settle, with_learner
from fcs_hpc.construction.stages.abide import referee_of
from fcs_hpc.construction.stages.draft import Draft, Effort
from fcs_hpc.construction.term_search import TermSearch
from fcs_hpc.errors import InputError
from fcs_hpc.formula.domain import Bounds
from fcs_hpc.formula.parse import Template
from fcs_hpc.formula.tree import join_programs
from fcs_hpc.search.kinds import TERMS
from fcs_hpc.table.splits import packed_folds
from fcs_hpc.terms.choices import log_link_loss
from fcs_hpc.terms.columns import Columns
from fcs_hpc.terms.finishing import Finished, finished
from fcs_hpc.terms.fitting import Family, Fit, Model, Rows
from fcs_hpc.terms.form import formula_of
from fcs_hpc.terms.given import UnfittableError, converged, with_given
from fcs_hpc.terms.islands import BLOCKS, NODE_PRICES, Island, TermsJob, refitted, scaling
from fcs_hpc.terms.limits import Limits
from fcs_hpc.terms.outcome import Entry, Outcome
from fcs_hpc.terms.packing import packed
from fcs_hpc.terms.priors import Prior
from fcs_hpc.types import Arrays
from fcs_hpc.wording import quoted

MOST_FREE = 12
SEEDING_SHARE = 0.2
"""Of a time limit, if a search over trees follows."""
MOST_PACKED_TERMS = 40


def find_terms(draft: Draft) -> None:
    problem, engine = draft.problem, draft.runner.engine
    settings, fixed = problem.settings, problem.templates[: len(problem.settings.fix)]
    if sum(len(one.free) for one in problem.templates) > MOST_FREE:
        raise InputError(f"The formulas can have at most {MOST_FREE} ? in all.")
    searches = settings.search_kind.joint and len(fixed) != settings.features
    if not (searches or settings.chooses_link) and all(map(problem.is_complete, fixed)):
        settle(draft, None, [])
        draft.problem = replace(draft.problem, fixed=[one.formula for one in fixed])
    else:
        engine.watcher.phase("fitting the terms")
        _search(draft, *engine.call(lambda: _prepared(draft)), searches)
    draft.runner.share(draft.problem)
    if referee := referee_of(draft):
        for formula in draft.problem.fixed:
            referee.check_given(formula)


def _search(draft: Draft, job: TermsJob, arrays: Arrays, searches: bool) -> None:
    problem, runner = draft.problem, draft.runner
    settings, is_final = problem.settings, problem.settings.search == TERMS
    families = _families(problem)
    job = replace(
        job, starts=runner.engine.call(lambda: _checked_starts(draft, job, arrays, families[0]))
    )

    def texts(model: Model) -> list[str]:
        return [problem.text(formula_of(term)) for term in model.terms[job.limits.kept :]]

    seconds = problem.seconds_left(runner.seconds) * (1 if is_final else SEEDING_SHARE)
    search = TermSearch(job, arrays, runner, seconds, texts)
    island = search.first_round(families, settings.chooses_link)
    # Several classes share a formula's weights, so the terms alone do not tell how well it does.
    by_folds = is_final and searches and (island.family.outputs == 1 or not job.limits.formulas)
    is_crowded = job.limits.formulas is not None or job.limits.room is not None
    islands = max(settings.islands, len(NODE_PRICES) * is_crowded) if is_final and searches else 1
    best, chosen = search.second_round(island, len(problem.training.folds) * by_folds, islands - 1)
    runner.seconds += search.seconds
    draft.effort = Effort(search.evaluations if is_final else 0)
    rows = job.rows(search.shared, island)
    runner.engine.watcher.phase("rounding the numbers")
    sets = runner.engine.call(lambda: _finished_sets(draft, job, rows, island, best, chosen))
    count = job.limits.given
    formulas = runner.engine.call(lambda: settle(draft, rows, sets))
    draft.problem = replace(draft.problem, fixed=formulas[0][job.limits.kept : count])
    if is_final:
        draft.formulas, draft.shorter = (
            formulas[0][count:],
            [one[job.limits.kept :] for one in formulas],
        )
        if settings.chooses_link:
            with_learner(draft, island, formulas[0])
        if searches:
            runner.engine.watcher.note(
                f"Tested {search.evaluations:,} moves in {runner.seconds:.2f} s."
            )
    else:
        draft.seeds = tuple(join_programs(one[count:]) for one in formulas if one[count:])


def _families(problem: Problem) -> list[Family]:
    """The problem's own, and where the link is open perhaps one with a log link."""
    settings = problem.settings
    if not settings.chooses_link:
        return [problem.family]
    # Fixed formulas and units were written for the target as it is.
    other = None if settings.fix or settings.units else log_link_loss(problem.training.target)
    return [Family(name) for name in ("squared", other) if name]


def _prepared(draft: Draft) -> tuple[TermsJob, Arrays]:
    """Shapes are chosen for the range of all training rows, though the search may have a sample."""
    problem, split = draft.problem, draft.split
    settings, training, every = problem.settings, problem.training, split.train_rows
    names = [(item.column, item.part) for item in problem.inputs]
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    categories = [table.on(every) for table in draft.tables]
    is_indicator = [item.kind == "indicator" for item in split.encoding.inputs]
    columns, bins = Columns.of(
        split.inputs[every], categories, [*map(numbers.get, names)], is_indicator
    )
    place = np.zeros(len(split.inputs), np.intp)
    place[every] = np.arange(len(every))
    arrays = {
        "table": pack_table(training.inputs),
        "bins": np.ascontiguousarray(bins[:, place[training.rows]]),
        "centres": columns.centres,
        "target": training.target.astype(np.float64),
        "weights": training.response.unit_weights,
        "blocks": _blocks(draft),
        **packed_folds(training.folds),
    }
    fixed = tuple(problem.templates[: len(settings.fix)])
    formulas = settings.features and settings.features - len(fixed)
    if not settings.search_kind.joint:
        formulas = 0
    most_nodes = settings.max_nodes or 1
    roomy = len(fixed) + (formulas or 0) * (most_nodes + 3) // 4
    limits = Limits(
        most_terms=max(
            len(fixed),
            settings.max_terms or min(roomy, max(MOST_PACKED_TERMS, settings.most_features)),
        )
        if formulas != 0
        else len(fixed),
        most_nodes=most_nodes,
        operators=frozenset(problem.operators),
        kept=len(problem.kept),
        fixed=len(fixed),
        formulas=formulas,
        room=problem.room,
        constraints=problem.constraints,
    )
    light = replace(columns, centres=columns.centres[:0])
    return TermsJob(light, limits, fixed, (), stream_key(settings.seed, RESTARTS)), arrays


def _blocks(draft: Draft) -> np.ndarray:
    """Rows of one group, or of one stretch of time, share a block."""
    dataset, training = draft.split.dataset, draft.problem.training
    if dataset.groups is not None:
        return dataset.groups[training.rows] % BLOCKS
    order = training.rows if dataset.time is None else dataset.time[training.rows]
    blocks = np.zeros(len(order), np.intp)
    for _, validation in training.folds:
        ranked = validation[np.argsort(order[validation], kind="stable")]
        blocks[ranked] = np.arange(len(ranked)) * BLOCKS // len(ranked)
    return blocks


def _checked_starts(
    draft: Draft, job: TermsJob, arrays: Arrays, family: Family
) -> tuple[tuple[Template, ...], ...]:
    """Refuse a formula of the user's that cannot be fitted, and return the sets to start from."""
    problem, watcher = draft.problem, draft.runner.engine.watcher
    if not (problem.templates or problem.start_sets):
        return ()
    rows, texts = job.rows(arrays, Island(family)), (*problem.settings.fix, *problem.settings.start)
    try:
        fit = with_given(rows, rows.null, problem.templates)
    except UnfittableError as error:
        raise InputError(
            f"The formula {quoted(texts[error.args[0]])} is constant on the training rows, or has "
            "no finite value on some, whatever any ? in it stands for. Change it, or leave it out."
        ) from None
    low, high = np.pad(
        Bounds.of(problem.training.inputs), [(0, 0), (0, len(draft.tables))], constant_values=1
    )
    domain, start = Domain(np.column_stack([low, high, low >= 0])), []
    for k in range(len(job.fixed), len(texts)):
        if domain.bounds(formula_of(fit.terms[k]).program()) and job.limits.allows_term(
            fit.terms[k]
        ):
            start.append(problem.templates[k])
        else:
            watcher.warn(
                f"The search does not start from {quoted(texts[k])}, which may be undefined within "
                "its columns' ranges, or goes against what you have stated. Pass it to fix."
            )
    sets = [
        [one for one in own if domain.bounds(one.formula.program())] for own in problem.start_sets
    ]
    if sets:
        usable = sum(map(bool, sets))
        tell = watcher.note if usable == len(sets) else watcher.warn
        tell(f"Starting from {usable} of the earlier run's {len(sets)} sets.")
    return tuple(tuple(one) for one in (start, *sets) if one)


def _finished_sets(
    draft: Draft, job: TermsJob, rows: Rows, island: Island, best: Outcome, chosen: Entry
) -> list[Finished]:
    """Return the chosen model, and then others for the front or for a search to start from."""
    limits, fits, near = job.limits, dict[int, Fit](), None
    for entry in best.entries:
        if (entry is chosen or entry.size > limits.kept) and (
            near := refitted(rows, entry.model, near)
        ):
            fit = packed(rows, limits, near)
            if fit and limits.keeps_directions(fit.terms, rows.slopes(fit)):
                fits[entry.size] = fit
    if limits.formulas and rows.family.outputs > 1:
        prior = Prior(rows, limits)
        whole = [one for one in best.entries if one.size in limits.sizes and one.size in fits]

        def cost(entry: Entry) -> float:
            price = prior.of_terms(entry.model.terms, best.per_number)
            return price + rows.nats(fits[entry.size].solution.left_out_loss)

        chosen = min(whole, key=cost, default=chosen)
    result = fits.pop(chosen.size, None) or job.base(rows)
    others: Sequence[Fit] = [*fits.values()][::-1]
    if draft.problem.settings.search != TERMS:
        others = (
            _started(rows, job) + [one for one in others if len(one.terms) == len(result.terms)][:1]
        )
    unit = 1.0 if rows.family.has_log_link else scaling(island, draft.problem.training.target)[1]
    ranks = [table.item.ranked for table in draft.tables]
    exact = converged(rows, result, result)
    if exact and limits.keeps_directions(exact.terms, rows.slopes(exact)):
        result = exact
    return [finished(rows, limits, fit, unit, ranks, fit is result) for fit in (result, *others)]


def _started(rows: Rows, job: TermsJob) -> list[Fit]:
    """The sets to start from, with their tables and free constants fitted."""
    fits, base = [], job.base(rows)
    for templates in job.starts:
        with suppress(UnfittableError):
            fits.append(with_given(rows, base, templates))
    return fits
