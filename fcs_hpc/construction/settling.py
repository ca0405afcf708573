"""Takes what the search for terms has decided into the draft: its tables, its link and its rows."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fcs_hpc._core.domain import Domain
from fcs_hpc.construction.knowing import constraints_of
from fcs_hpc.construction.stages.draft import Draft
from fcs_hpc.formula import Formula
from fcs_hpc.formula.domain import Bounds, widened_ranges
from fcs_hpc.formula.values import evaluate
from fcs_hpc.settings import Settings
from fcs_hpc.table import Input
from fcs_hpc.terms.choices import SKEWED, skewness
from fcs_hpc.terms.finishing import Finished, out_of_fold
from fcs_hpc.terms.fitting import Rows
from fcs_hpc.terms.form import compiled, outline
from fcs_hpc.terms.islands import IGNORED, Island
from fcs_hpc.types import Folds, Integers
from fcs_hpc.wording import counted

MARGIN = -1e-9
"""A prediction that is negative by this share of the target's size is only rounding."""
LEAST_RIDGE = 1e-3
MOST_LISTED = 10
MOST_FOLDS = 10
"""Tables are fitted again for at most so many folds. More are joined."""


def settle(draft: Draft, rows: Rows | None, sets: Sequence[Finished]) -> list[list[Formula]]:
    """Make inputs of the tables that these sets use, and return their formulas over all inputs.

    Sets in which a table stands in the same term share its values. A cross-validation gets, in each
    row, the value that was fitted without that row's fold.
    """
    split, problem = draft.split, draft.problem
    first, training, renumbered = len(split.encoding.inputs), problem.training, []
    places: dict[object, int] = {}
    items: list[Input] = []
    columns, searched = [], []
    for done in sets:
        assert rows is not None
        keys = {
            j: (j, *(outline(term) for term in done.model.terms if j in compiled(term).columns))
            for j in done.tables
        }
        new = [j for j, key in keys.items() if key not in places]
        by_row = out_of_fold(rows, done, _joined(training.folds)) if new else {}
        for j in new:
            places[keys[j]], table = first + len(items), draft.tables[j - first]
            items.append(table.input(done.tables[j]))
            columns.append(done.tables[j][table.slots])
            searched.append(by_row[j])
        moved = {j: places[keys[j]] if j in keys else j for f in done.formulas for j in f.columns}
        renumbered.append([formula.renumber(moved) for formula in done.formulas])
    if items:
        encoding = replace(split.encoding, inputs=(*split.encoding.inputs, *items))
        split = replace(split, encoding=encoding, inputs=np.column_stack([split.inputs, *columns]))
        both = np.vstack([np.column_stack(searched), np.column_stack(columns)[split.train_rows]])
        training = replace(training, inputs=np.column_stack([training.inputs, *searched]))
        if training.ranges is not None:
            training = replace(training, ranges=np.vstack([training.ranges, widened_ranges(both)]))
    problem = replace(problem, training=training, inputs=split.encoding.inputs)
    if problem.constraints and draft.tables:
        whole = replace(problem, training=split.training())
        problem = replace(problem, constraints=constraints_of(whole, split.dataset))
    draft.split, draft.problem = split, problem
    return renumbered


def _joined(folds: Folds) -> Folds:
    joined = []
    for group in np.array_split(np.arange(len(folds)), min(len(folds), MOST_FOLDS)):
        validation = np.concatenate([folds[k][1] for k in group])
        train = np.setdiff1d(folds[group[0]][0], validation)
        # Folds that validate on their own training rows have asked for that.
        joined.append((train if len(train) else folds[group[0]][0], validation))
    return joined


def with_learner(draft: Draft, island: Island, ridge: float) -> None:
    """Name the learner of the link that was chosen, and take the weight off any gross errors.

    Only the final model gets the ridge, since a kernel's cross-validation has none.
    """
    if island.gross:
        _ignore(draft, draft.problem.training.rows[list(island.gross)])
    kernel = island.family.kernel
    plain = replace(draft.split.settings.as_asked, learner="ols" if kernel == "squared" else kernel)
    draft.problem = replace(
        draft.problem, settings=plain, config=plain.learner_config("regression")
    )
    ridge *= ridge > LEAST_RIDGE or kernel != "squared"  # a log link's own would bias an exact fit
    _set_final_model(draft, replace(plain, ridge=float(f"{ridge:.2g}")))


def with_floor(draft: Draft) -> None:
    """The stage that keeps the default's predictions of a skewed, positive target from below 0."""
    settings, formulas = draft.split.settings, [*draft.problem.kept, *draft.problem.fixed]
    is_open = settings.chooses_link and settings.learner == "ols"
    if is_open and _needs_floor(draft, formulas + draft.formulas):
        _set_final_model(draft, replace(settings, nonnegative=True))


def _set_final_model(draft: Draft, settings: Settings) -> None:
    config = settings.learner_config("regression")
    draft.split = replace(draft.split, settings=settings, config=config)


def _ignore(draft: Draft, gross: Integers) -> None:
    split, training = draft.split, draft.problem.training
    weights = split.response.unit_weights.copy()
    weights[gross] *= IGNORED
    response = replace(split.response, class_weighted=weights)
    training = replace(training, response=response.take(training.rows))
    draft.split = replace(split, response=response)
    draft.problem = replace(draft.problem, training=training)
    numbers = [str(row + 1) for row in np.sort(split.dataset.source_rows[gross]).tolist()]
    draft.runner.engine.watcher.warn(
        f"The fit ignores {counted(len(gross), 'row')} whose target is grossly off: data "
        f"row{'s' * (len(gross) > 1)} {', '.join(numbers[:MOST_LISTED])}"
        f"{', ...' * (len(gross) > MOST_LISTED)}. Correct any that are mistyped, or name a "
        "learner to fit them all."
    )


def _needs_floor(draft: Draft, formulas: Sequence[Formula]) -> bool:
    """Whether the target is skewed and never negative, and some row's prediction could be."""
    split, training = draft.split, draft.problem.training
    weights = training.response.unit_weights
    usual = training.target[weights > math.sqrt(IGNORED) * weights.max()]
    if not formulas or split.target[split.train_rows].min() < 0 or skewness(usual) < SKEWED:
        return False
    low, high = Bounds.of(split.trained(split.inputs))
    domain = Domain(np.column_stack([low, high, low >= 0]))
    bounds = np.array([domain.bounds(one.program()) or (np.nan, np.nan) for one in formulas]).T
    model = split.fit(np.nan_to_num(evaluate(formulas, split.inputs)))
    corner = np.where(model.estimator.coef_ > 0, *bounds)
    return bool(np.isnan(corner).any() or model.predict(corner[None])[0] <= MARGIN * usual.max())
