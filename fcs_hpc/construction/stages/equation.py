"""The stages for a law that the user has written down, and for one with constants by group."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fcs_hpc._core.terms import MOST_BINS
from fcs_hpc.construction.stages.draft import Draft, Found
from fcs_hpc.construction.stages.law import RowsJob, drop_gaps, gaps_of, law_rows, searched
from fcs_hpc.errors import InputError
from fcs_hpc.formula import Formula, formula_text
from fcs_hpc.formula.values import by_kernel
from fcs_hpc.laws.choice import agrees, candidates
from fcs_hpc.laws.constants import Estimate, estimate, named_constants
from fcs_hpc.laws.equation import check_unknowns, form_text, read_equation, sides, usual_names
from fcs_hpc.laws.given import NAME
from fcs_hpc.laws.grouped import Form, Forms
from fcs_hpc.laws.noise import NoiseTests
from fcs_hpc.laws.rivals import MOST_RIVALS, parting
from fcs_hpc.laws.rows import Rows
from fcs_hpc.laws.sharing import by_group, lacks_fit, with_shared
from fcs_hpc.laws.verdict import Rival, Verdict
from fcs_hpc.laws.writing import law_template
from fcs_hpc.table import Input
from fcs_hpc.table.spellings import value_of
from fcs_hpc.terms.curves import STARTS, Curve, Curves
from fcs_hpc.types import Integers
from fcs_hpc.wording import counted, flag, listed, quoted

SEARCHED_GROUPS, BUDGET_PARTS = 3, 6
"""So many groups are searched on their own. Each search may spend one part of the budget."""
MOST_CONSTANTS = 5
"""A form with more, each free in every group, fits about anything."""


class _Groups:
    """The groups of `per`, or else one of all rows. Rows that lack a needed column are left out."""

    def __init__(self, draft: Draft, needed: Sequence[int]) -> None:
        self._draft, column, encoding = draft, draft.split.dataset.per, draft.split.encoding
        own = [j for j, item in enumerate(encoding.inputs) if item.column == column]
        drop_gaps(draft, [*needed, *own[:1]])
        self.item, trained = Input(column or "", "level"), draft.problem.training.rows
        self._slots: Integers = np.zeros(len(draft.split.inputs), np.intp)
        if column:
            ((codes, seen),) = encoding.codes(draft.split.dataset.features, [self.item])
            present = {seen[code] for code in codes[trained].tolist()}
            names = sorted(present, key=lambda name: (value_of(name) or 0, name))
            if not own or not 1 < len(names) <= MOST_BINS:
                raise InputError(
                    f"{flag('per')} needs from 2 to {MOST_BINS} groups of several rows, and "
                    f"{quoted(column)} has {len(names):,} in {len(trained):,} rows."
                )
            self.item = replace(self.item, categories=tuple(names))
            slots = [names.index(name) if name in present else -1 for name in seen]
            self._slots = np.array([*slots, -1])[codes]
        self.codes = self._slots[trained]

    def written(self, found: Estimate, names: Sequence[str]) -> tuple[Formula, list[Input]]:
        """Return its formula, and the inputs with a table for each constant that differs."""
        inputs, columns = [*self._draft.problem.inputs], {}
        for k in sorted(found.per):
            values = found.rounded[k].tolist()
            typical, columns[k] = float(f"{np.median(values):.12g}"), len(inputs)
            own = replace(self.item, name=names[k], values=tuple(values))
            inputs.append(replace(own, other=typical, fill=typical))
        return found.template._replace(formula=found.formula).with_columns(columns), inputs

    def settle(self, found: Estimate, names: Sequence[str], verdict: Verdict) -> None:
        """Make it the draft's result."""
        draft, split = self._draft, self._draft.split
        formula, inputs = self.written(found, names)
        tables = inputs[len(draft.problem.inputs) :]
        columns = (np.array([*item.values, item.other])[self._slots] for item in tables)
        encoding = replace(split.encoding, inputs=tuple(inputs))
        whole = np.column_stack([split.inputs, *columns])
        draft.split = replace(split, encoding=encoding, inputs=whole)
        draft.problem = replace(draft.problem, inputs=encoding.inputs)
        constants = named_constants(found, names, self.item.categories)
        draft.verdict = replace(verdict, constants=constants)
        draft.found = [Found.unsearched(formula, verdict.error**2)]
        if open_ := [one.name for one in constants if math.isnan(one.standard_error)]:
            draft.runner.engine.watcher.warn(
                f"The rows do not determine {listed(open_)}: other values fit as well. Write "
                "numbers for some constants, or measure over a wider range."
            )


def fit_equation(draft: Draft) -> None:
    dataset, inputs = draft.split.dataset, draft.problem.inputs
    is_log, text = sides(str(draft.problem.settings.equation), dataset.target_name)
    template, names = read_equation(text, inputs)
    used = {inputs[j].column for j in template.formula.columns}
    written = [name for name in names if name in text]  # and not a ?
    check_unknowns(written, [*map(str, dataset.features)], used, dataset.target_name)
    groups = _Groups(draft, template.formula.columns)
    rows = law_rows(draft)
    if len(names) >= len(rows.target):
        raise InputError(
            f"The equation has {counted(len(names), 'unknown')}, and so needs more than "
            f"{counted(len(rows.target), 'row')}. Write numbers for some."
        )
    if is_log and rows.target.min() <= 0:
        raise InputError("The target is not always positive, so it has no logarithm.")
    target = by_kernel("ln", rows.target) if is_log else rows.target
    curves = Curves(rows.inputs, target, rows.weights**2, groups.codes)

    def fitted() -> Curve | None:
        if not dataset.per:
            return curves.fit(template)
        return (curve := by_group(curves, template, STARTS)) and with_shared(curves, curve)

    draft.runner.engine.watcher.phase("fitting the equation")
    if not (curve := draft.runner.engine.call(fitted)):
        raise InputError(
            "The equation has no finite value on some rows, for any constants that were tried. "
            "Look for a logarithm or a root of a negative number, or a division by 0."
        )
    found = estimate(curves, curve, keeps_squares=True)
    text = form_text(template, names, inputs) if "?" in text else text
    if is_log:
        found, text = found._replace(template=template.within("exp")), f"exp({text})"
    groups.settle(found, names, replace(_verdict(rows, curves, curve, is_log, text), is_given=True))


def find_law_by_group(draft: Draft) -> None:
    """Search all rows with each group on one scale, and then the groups that are fitted worst."""
    settings, engine, began = draft.problem.settings, draft.runner.engine, time.monotonic()
    sparse = {j for j, gaps in gaps_of(draft).items() if gaps.mean() > 0.5}
    columns = [j for j in range(len(draft.problem.inputs)) if j not in sparse]
    groups = _Groups(draft, columns)
    rows, codes = law_rows(draft), groups.codes
    forms, spent, done = Forms(rows, codes), 0, list[int]()
    part: Rows | None = forms.pooled(columns)
    while part:
        shares = max(settings.evaluations // BUDGET_PARTS, 1), 1 / (SEARCHED_GROUPS + 1)
        search, _ = searched(draft, f"{NAME}{len(done)}", RowsJob(part), *shares)
        engine.call(lambda search=search: forms.add(candidates(search)))  # type: ignore[misc]
        spent += search.spent
        left = [group for group in forms.misfits() if group not in done]
        part = forms.alone(left[0], columns) if left and len(done) < SEARCHED_GROUPS else None
        done += left[:1]
    engine.watcher.phase("fitting the forms to all groups")
    if not (ranked := engine.call(forms.ranked)):
        raise InputError(f"No formula is finite in all groups. Give one with {flag('equation')}.")
    best, *behind = ranked

    def finished(form: Form) -> tuple[Estimate, list[str]]:
        found = estimate(form.curves, form.curve)._replace(template=law_template(form.law))
        return found, usual_names(len(found.values), draft.split.dataset.features)

    found, names = finished(best)
    text = form_text(found.template, names, draft.problem.inputs)
    verdict = _verdict(rows, best.curves, best.curve, best.law.relative, text)
    has_units, first = not agrees(rows, found.formula), rows.take(np.flatnonzero(codes == 0))
    verdict = replace(verdict, is_weak=best.is_weak, has_unit_constants=has_units)
    is_short = len(names) <= MOST_CONSTANTS or verdict.left == "nothing"
    is_law = verdict.found and is_short and not verdict.is_weak

    def rival(form: Form) -> Rival:
        other, its_names = finished(form)
        place, gap = parting(first, best.law, found.formula, other.formula)
        return Rival(
            formula=formula_text(*groups.written(other, its_names)),
            constants=len(form.curve.information),
            error=_verdict(rows, form.curves, form.curve, form.law.relative, "").error,
            behind=round(form.cost - best.cost, 1),
            is_tied=is_law and form.ties_with(best),
            parts_at={draft.problem.text(Formula((j,))): value for j, value in place.items()},
            gap=gap,
        )

    rivals = [*map(rival, behind[:MOST_RIVALS])]
    stands_out = is_law and not any(one.is_tied for one in rivals)
    groups.settle(found, names, replace(verdict, found=stands_out, rivals=rivals))
    draft.found = [replace(draft.found[0], evaluations=spent, seconds=time.monotonic() - began)]


def _verdict(rows: Rows, curves: Curves, curve: Curve, is_log: bool, form: str) -> Verdict:
    """It goes by the residuals alone."""
    values = by_kernel("exp", curve.fitted) if is_log else curve.fitted
    residuals = (curves.target - curve.fitted) * rows.weights
    left = NoiseTests(rows).remainder(values, residuals, curve.template.formula.columns, is_log)
    is_noise = left.is_rounding or (left.is_noise and not lacks_fit(curves, curve))
    return Verdict(
        found=is_noise,
        left="nothing" if left.is_rounding else "noise" if is_noise else "pattern",
        error=math.sqrt(np.square((rows.target - values) * rows.weights).mean()),
        share=left.share,
        relative=is_log,
        form=form,
    )
