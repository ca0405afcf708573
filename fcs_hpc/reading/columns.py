"""Finding the columns that the user names."""

from collections.abc import Iterable, Sequence

from fcs_hpc.errors import InputError, suggest
from fcs_hpc.reading.options import Column
from fcs_hpc.wording import listed, quoted, tidy


def find(wanted: Column, names: Sequence[str], flag: str, noun: str = "column") -> int:
    """The position of a name, or of a number counted from 1. A name wins over a number."""
    if isinstance(wanted, str):
        if wanted in names:
            return names.index(wanted)
        # Nobody can see a doubled or trailing space in a header.
        words = tidy(wanted).split()
        alike = [position for position, name in enumerate(names) if name.split() == words]
        if len(alike) == 1:
            return alike[0]
        if not (wanted.isascii() and wanted.isdigit() and len(wanted) < 10):
            raise InputError(
                f"{flag}: there is no {noun} {quoted(wanted)}. {suggest(wanted, names)}"
            )
    if not 1 <= int(wanted) <= len(names):
        raise InputError(
            f"{flag}: there is no {noun} {wanted}. They are numbered from 1 to {len(names):,}."
        )
    return int(wanted) - 1


def find_all(
    wanted: Iterable[Column], names: Sequence[str], flag: str, noun: str = "column"
) -> list[int]:
    """As `find`; an entry that is no column's name may list several, with commas between."""
    positions: list[int] = []
    for entry in wanted:
        several = isinstance(entry, str) and entry.strip() not in names
        positions += [
            find(one, names, flag, noun) for one in (str(entry).split(",") if several else [entry])
        ]
    return list(dict.fromkeys(positions))


def choose(wanted: Column | None, names: Sequence[str], noun: str) -> int:
    """The position of the table that --sheet names, or of the only one."""
    if wanted is None and len(names) > 1:
        raise InputError(f"It holds the {noun}s {listed(names)}. Choose one with --sheet NAME.")
    return 0 if wanted is None else find(wanted, names, "--sheet", noun)
