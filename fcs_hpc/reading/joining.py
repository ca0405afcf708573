"""--target-file: the target comes from a second table, whose rows are matched by sample name."""

import re

import numpy as np

from fcs_hpc.errors import InputError, suggest
from fcs_hpc.reading.cells import settle
from fcs_hpc.reading.options import TableOptions
from fcs_hpc.reading.raw import Raw
from fcs_hpc.wording import Remarks, counted, listed, quoted, tidy

_NO_NAME = re.compile(r"(column_|x)\d+")


def join_targets(raw: Raw, labels: Raw, options: TableOptions, remarks: Remarks) -> None:
    """Append to `raw` the target, and any column of groups, times or weights that it lacks."""
    names, offered = list(map(tidy, raw.names)), list(map(tidy, labels.names))
    if len(offered) < 2:
        raise InputError("The --target-file needs two columns: the samples' names, and the target.")
    if labels.places:
        offered[-1] = "target"
    last = next((name for name in reversed(offered) if name not in names), offered[-1])
    target = last if options.target is None else tidy(str(options.target))
    if target not in offered:
        raise InputError(
            f"--target: the --target-file has no column {quoted(target)}. "
            f"{suggest(target, offered)}"
        )
    if target in names:
        raise InputError(f"It has a column {quoted(target)}, as the --target-file has. Rename one.")
    cells = {name: _texts(labels, position) for position, name in enumerate(offered)}
    own, key = _keys(raw, names, {n: c for n, c in cells.items() if n != target})
    samples, known = _texts(raw, own), cells[key]
    roles = [n for n in options.roles.values() if n not in names]
    taken = [*(name for name in offered if name in roles and name != target), target]

    row_of = {sample: row for row, sample in enumerate(known) if sample}
    for row, sample in enumerate(known):
        if sample and any(cells[name][row] != cells[name][row_of[sample]] for name in taken):
            raise InputError(
                f"The --target-file has {quoted(sample)} twice, with different values. Keep one."
            )
    rows = np.array([row_of.get(sample, -1) for sample in samples])
    if rows.max() < 0:
        raise _no_match(samples, known, names)
    if absent := [sample for sample in samples if sample not in row_of]:
        remarks.warnings.append(
            f"The --target-file lacks {counted(len(absent), 'sample')}: {listed(absent)}."
        )
    remarks.notes.append(
        f"Took {listed(taken)} from the --target-file, whose {quoted(key)} is {quoted(names[own])}."
    )
    settled = settle(
        labels, offered, set(labels.categories), TableOptions(missing=options.missing), Remarks()
    )
    for new, name in enumerate(taken, len(names)):
        old = offered.index(name)
        values = settled.texts.get(old, settled.numbers[:, old].astype(object))
        raw.texts[new] = np.array([*(one if one == one else None for one in values), None])[rows]
        raw.joined[new] = np.array([*cells[name], None])[rows]
        if old in settled.texts and old in labels.typed:
            raw.typed = [*raw.typed, new]
    raw.numbers = np.pad(raw.numbers, [(0, 0), (0, len(taken))], constant_values=np.nan)
    raw.names, raw.sample_names = [*raw.names, *taken], own


def _texts(raw: Raw, position: int) -> list[str]:
    return [tidy(cell or "") for cell in raw.as_written([position])[position].tolist()]


def _keys(raw: Raw, names: list[str], offered: dict[str, list[str]]) -> tuple[int, str]:
    """A column of distinct values that both tables have; or the first, and the one most like it."""
    for name, cells in offered.items():
        if name in names and not _NO_NAME.fullmatch(name) and len(set(cells)) == len(cells):
            return names.index(name), name
    samples = set(_texts(raw, 0))
    return 0, max(offered, key=lambda name: len(samples.intersection(offered[name])))


def _no_match(samples: list[str], known: list[str], names: list[str]) -> InputError:
    if len(set(known).intersection(names)) > 1:
        return InputError("The samples of the --target-file are its columns. Add --transpose.")
    return InputError(
        f"None of its samples ({listed(samples[:2])}, ...) is in the --target-file "
        f"({listed(known[:2])}, ...). Spell them alike, in columns of the same name."
    )
