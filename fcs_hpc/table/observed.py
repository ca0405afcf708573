"""What was observed of new rows: the response on which a stored model is scored."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fcs_hpc.errors import InputError
from fcs_hpc.reading.frames import as_text, take_apart
from fcs_hpc.reading.options import TableOptions
from fcs_hpc.table.encoding import Encoding
from fcs_hpc.table.gap_codes import blank_gap_codes
from fcs_hpc.table.inputs import Input
from fcs_hpc.table.layout import Layout
from fcs_hpc.table.parts import PARTS, Given
from fcs_hpc.table.response import Label, Response
from fcs_hpc.table.weights import checked_sizes
from fcs_hpc.types import Floats, Integers
from fcs_hpc.wording import Remarks, counted, listed, quoted


def read_observed(
    frame: pd.DataFrame,
    names: dict[str, str],
    labels: tuple[Label, ...],
    layout: Layout,
    options: TableOptions,
    remarks: Remarks,
) -> tuple[Integers, Response]:
    """Return the rows that can be scored, and their response. `names` has each role's column."""
    target = _target(frame, names["target"], labels, layout)
    if not labels:
        nothing = take_apart(frame.iloc[:, :0])
        target = blank_gap_codes(nothing, target, options, remarks, only_warn=False)[1]
    usable = ~np.isnan(target)
    cells = {role: frame[name].to_numpy() for role, name in names.items() if role != "target"}
    for role, values in cells.items():
        if role != "event":
            values = cells[role] = checked_sizes(values, role, names[role])
            usable &= (values != 0) | ((target != 0) & (role in PARTS))
        usable &= ~pd.isna(values)
    if not usable.any():
        raise InputError(f"No row has a value of {listed([*names.values()])}. Use 'apply'.")
    if lost := int(np.sum(~usable)):
        remarks.warnings.append(f"Left out {counted(lost, 'row')} with no outcome to score.")
    rows = np.flatnonzero(usable)
    rows = rows.repeat(cells["frequency"][rows].astype(int)) if "frequency" in cells else rows
    weights = cells["weight"][rows] if "weight" in cells else None
    response = Response(target[rows].astype(int if labels else float), labels, weights)
    for role in cells.keys() & PARTS:
        given = Given(cells[role][rows], names[role], names["target"], rows, remarks)
        response = PARTS[role].joined(response, given)
    return rows, response


def _target(frame: pd.DataFrame, name: str, labels: tuple[Label, ...], layout: Layout) -> Floats:
    """It is read as an input would be, so a class is found in any spelling. A gap is NaN."""
    known = tuple(map(as_text, labels))
    item = Input(name, "code", categories=known, fill=-1) if labels else Input(name)
    values = Encoding((item,), layout=replace(layout, gap_codes=())).with_gaps(frame)[:, 0]
    for row in np.flatnonzero(values == -1)[:1] if labels else ():
        raise InputError(
            f"The model knows the classes {listed(labels)}, and data row {row + 1} has "
            f"{quoted(as_text(frame[name].iloc[row]))}. Correct it, or mark a gap by --missing."
        )
    return values
