"""Makes the job of the search for terms from a problem: its rows, its limits and its starts."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from fcs_hpc._core.domain import Domain
from fcs_hpc._core.evaluator import pack_table
from fcs_hpc._core.search import stream_key
from fcs_hpc.construction.problem import RESTARTS, Problem
from fcs_hpc.construction.referee import check_given
from fcs_hpc.construction.split import Split, Training
from fcs_hpc.construction.tables import Table
from fcs_hpc.engine import Watcher
from fcs_hpc.errors import InputError
from fcs_hpc.formula.domain import Bounds
from fcs_hpc.formula.parse import Template
from fcs_hpc.table import Dataset
from fcs_hpc.table.splits import packed_folds
from fcs_hpc.terms.columns import Columns
from fcs_hpc.terms.form import Term, formula_of, unscaled
from fcs_hpc.terms.given import UnfittableError, has_pole, with_given
from fcs_hpc.terms.islands import BLOCKS, Island, TermsJob
from fcs_hpc.terms.limits import JOINING_NODES, Limits
from fcs_hpc.types import Arrays, Integers
from fcs_hpc.wording import quoted

MOST_PACKED_TERMS = 40
MOSTLY_SINGLE = 0.8
CLEAR_NATS = 3.0
"""The numbers of a start are fitted if that gains so much, and else they stay as written."""


def term_job(
    problem: Problem, split: Split, tables: Sequence[Table], watcher: Watcher
) -> tuple[TermsJob, Callable[[Training, bool], Arrays]]:
    """Return the job, and a function from some of the rows to the arrays that its workers share.

    Shapes are chosen for the range of all training rows, though the search may have a sample.
    """
    every = split.train_rows
    names = [(item.column, item.part) for item in problem.inputs]
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    columns, bins = Columns.of(
        split.trained(split.inputs),
        [table.on(every) for table in tables],
        [numbers[name] for name in names],
        [item.kind == "indicator" for item in split.encoding.inputs],
    )
    waves = (item.part.endswith(("_sin", "_cos")) for item in problem.inputs)
    spreads = tuple(
        one._replace(is_wave=is_wave) for one, is_wave in zip(columns.spreads, waves, strict=False)
    )
    place = np.zeros(len(split.inputs), np.intp)
    place[every] = np.arange(len(every))
    marks = [j for j, item in enumerate(split.encoding.inputs) if item.kind == "missing"]

    def arrays_of(training: Training, with_folds: bool = False) -> Arrays:
        is_whole, folds = len(training.rows) == len(every), {}
        if with_folds:
            folds = {"blocks": _blocks(split.dataset, training), **packed_folds(training.folds)}
        return {
            "table": pack_table(training.inputs),
            "bins": bins if is_whole else bins.take(place[training.rows], axis=1),
            "centres": columns.centres,
            "target": problem.config.linear_loss.kernel_target(training.response),
            "weights": training.response.unit_weights,
            "has_gap": np.asarray(training.inputs[:, marks].any(axis=1), np.uint8),
            **_clusters(split.dataset, training),
            **folds,
        }

    job = TermsJob(
        columns=replace(columns, spreads=spreads, centres=columns.centres[:0]),
        limits=_limits(problem),
        fixed=tuple(problem.fixed_templates),
        starts=(),
        key=stream_key(problem.settings.seed, RESTARTS),
    )
    if problem.templates or problem.start_sets:
        job = replace(job, starts=_starts(problem, job, arrays_of(problem.training), watcher))
    return job, arrays_of


def _clusters(dataset: Dataset, training: Training) -> Arrays:
    """Number each row's group or stretch of time, unless the rows are mostly unrelated."""
    if dataset.groups is not None:
        _, clusters = np.unique(dataset.groups[training.rows], return_inverse=True)
        if clusters.max() < MOSTLY_SINGLE * len(clusters):
            return {"clusters": clusters}
    if dataset.time is None:
        return {}
    ranks = np.sort(dataset.time[training.rows]).searchsorted(dataset.time[training.rows])
    return {"clusters": ranks // math.isqrt(len(ranks))}


def _limits(problem: Problem) -> Limits:
    settings, fixed = problem.settings, len(problem.fixed_templates)
    most_nodes = settings.max_nodes or 1
    formulas = settings.features and settings.features - fixed
    if formulas == 0 or not settings.search_kind.joint:
        formulas, most_terms = 0, fixed
    else:
        has_tables = len(problem.inputs) > problem.training.inputs.shape[1]
        joining = 1 if has_tables else JOINING_NODES
        packed = (formulas or 0) * ((most_nodes + joining) // (1 + joining))
        usual = min(fixed + packed, max(MOST_PACKED_TERMS, settings.most_features))
        most_terms = max(fixed, settings.max_terms or usual)
    return Limits(
        most_terms=most_terms,
        most_nodes=most_nodes,
        operators=frozenset(problem.operators),
        kept=len(problem.kept),
        fixed=fixed,
        formulas=formulas,
        room=problem.room,
        constraints=problem.constraints,
    )


def _blocks(dataset: Dataset, training: Training) -> Integers:
    """Return each row's block. Rows of one group, or of one stretch of time, share one."""
    if dataset.groups is not None:
        return dataset.groups[training.rows] % BLOCKS
    order = training.rows if dataset.time is None else dataset.time[training.rows]
    blocks = np.zeros(len(order), np.intp)
    for _, validation in training.folds:
        ranked = validation[np.argsort(order[validation], kind="stable")]
        blocks[ranked] = np.arange(len(ranked)) * BLOCKS // len(ranked)
    return blocks


def _starts(
    problem: Problem, job: TermsJob, arrays: Arrays, watcher: Watcher
) -> tuple[tuple[Template, ...], ...]:
    """Refuse a formula of the user's that cannot be used, and return the sets to start from."""
    rows = job.rows(arrays, Island(problem.family))
    texts = (*problem.settings.fix, *problem.settings.start)
    try:
        fit = with_given(rows, rows.null, problem.templates)
    except UnfittableError as error:
        (k,) = error.args
        cause = "No value of ? was found with which it varies and is finite on the training rows"
        if not problem.templates[k].free:
            cause = "It is constant on the training rows, or has no finite value on some"
        raise InputError(
            f"The formula {quoted(texts[k])} is of no use. {cause}. Change it, or leave it out."
        ) from None
    tables = len(problem.inputs) - job.columns.inputs
    low, high = np.pad(Bounds.of(problem.training.inputs), [(0, 0), (0, tables)], constant_values=1)
    domain, start = Domain(np.column_stack([low, high, low >= 0])), []

    def is_usable(term: Term) -> bool:
        is_defined = domain.bounds(formula_of(unscaled(term)).program())
        return bool(is_defined) and job.limits.allows_term(term)

    for k in range(len(job.fixed), len(texts)):
        formula = formula_of(unscaled(fit.terms[k]))
        if formula.columns[-1] < job.columns.inputs:
            check_given(problem, formula)
        if has_pole(rows, replace(fit, terms=fit.terms[: k + 1])):
            raise InputError(
                f"The search cannot start from {quoted(texts[k])}: a denominator crosses zero on "
                "the training rows. Change it, or pass it to fix."
            )
        if is_usable(fit.terms[k]):
            start.append(problem.templates[k])
        else:
            watcher.warn(
                f"The search does not start from {quoted(texts[k])}, which may be undefined within "
                "its columns' ranges, or goes against what you have stated. Pass it to fix."
            )
    if (loose := [*map(_loosened, start)]) != start:
        with suppress(UnfittableError):
            old, new = (with_given(rows, job.base(rows), one) for one in (start, loose))
            gain = rows.nats(old.solution.left_out_loss) - rows.nats(new.solution.left_out_loss)
            if gain > CLEAR_NATS and all(map(is_usable, new.terms[job.limits.given :])):
                start = loose
    sets = [
        [one for one in own if domain.bounds(one.formula.program())] for own in problem.start_sets
    ]
    if sets:
        usable = sum(map(bool, sets))
        tell = watcher.note if usable == len(sets) else watcher.warn
        tell(f"Starting from {usable} of the earlier run's {len(sets)} sets.")
    return tuple(tuple(one) for one in (start, *sets) if one)


def _loosened(template: Template) -> Template:
    """Return it with a ? in place of each number but 0 and 1, which usually belong to the form."""
    taken = {at for places in template.free for at in places}
    numbers = ((at, n) for at, n in enumerate(template.formula.nodes) if isinstance(n, float))
    more = ((at,) for at, number in numbers if at not in taken and abs(number) not in (0, 1))
    return template._replace(free=(*template.free, *more))
