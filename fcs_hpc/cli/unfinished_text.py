"""A run that is under way or was stopped, and what any run took, for a person at a terminal."""

import time
from collections.abc import Sequence
from pathlib import Path

from fcs_hpc.construction.so_far import numbered, so_far_in
from fcs_hpc.store.attempts import Attempt, attempts_in
from fcs_hpc.store.checkpoint import read_checkpoint
from fcs_hpc.timing import duration
from fcs_hpc.wording import counted

CUT_SHORT = "This run was cut short by --finish, before its search had spent its budget."


def unfinished_text(checkpoint: Path) -> str:
    age = duration(max(0.0, time.time() - checkpoint.stat().st_mtime))
    identity, arrays = read_checkpoint(checkpoint)
    formulas, status = so_far_in(arrays)
    blocks = [f"An unfinished run, saved {age} ago" + (f": {status}." if status else ".")]
    if formulas:
        blocks.append("\n".join(["The best so far, on the training rows:", *numbered(formulas)]))
    blocks.append(attempts_text(attempts_in(arrays)))
    advice = "If it has stopped, the same command with --resume carries on"
    if identity.get("method") == "construction":
        advice += ", and with --resume --finish makes a result of what it has"
    return "\n\n".join(filter(None, [*blocks, f"{advice}."]))


def attempts_text(attempts: Sequence[Attempt]) -> str:
    if not attempts:
        return ""
    last, spent = attempts[-1], sum(one.cpu_seconds for one in attempts)
    where = f"{last.host}, in job {last.job}," if last.job else last.host
    return (
        f"{last.command}\nran on {where} with {counted(last.ranks, 'rank')} and "
        f"{counted(len(attempts) - 1, 'resume')}: {duration(spent)} of CPU time, and at most "
        f"{max(one.peak_megabytes for one in attempts):,.0f} MB in one process."
    )
