"""Columns that say whom a row is about, and nothing else.

Only names and the layout of the columns decide. How well one predicts has no say, since the test
rows are yet to be set aside.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.reading.frames import Parts
from fcs_hpc.table.spellings import subject_codes
from fcs_hpc.types import Integers

FEWEST_SUBJECTS = 10
"""Fewer cannot fill a test set and five folds."""
FEWEST_IF_VAGUE = 20
"""So many it takes where the name could also be that of a few sites, or of school subjects."""
LARGEST_SHARE = 0.25
"""No one subject has more of the rows."""
DENSE = 0.9
"""Serial numbers fill this share of their range."""
LEAST_CODE = 100
MOST_JUDGED = 30
"""Only so many columns from the left are searched for a panel."""
TARGET = -1
"""Its position among the columns."""
# fmt: off
SUBJECTS = frozenset({
    "subject", "subj", "patient", "participant", "person", "individual", "respondent", "volunteer",
    "donor", "customer", "client", "user", "employee", "student", "pupil", "child", "player",
    "household", "animal", "mouse", "rat", "specimen", "mrn",
})
IDS = frozenset({"id", "uid", "uuid", "guid", "identifier", "pid", "eid", "usubjid", "email"})
NUMBERS = frozenset({"no", "nr", "num", "number", "code", "key", "name"})
COUNTERS = NUMBERS | {"row", "rownames", "index", "idx", "obs", "record", "case", "serial"}
PREDICTORS = frozenset({
    "postcode", "postal", "post", "zip", "zipcode", "plz", "fips", "country", "state", "county",
    "province", "region", "district", "area", "zone", "city", "town", "location", "type", "kind",
    "class", "category", "group", "brand", "make", "model", "product", "species", "treatment",
    "condition", "level", "grade", "year", "yr", "quarter", "month", "week", "day", "date", "hour",
    "minute", "time", "t", "period", "wave", "visit", "step", "cycle", "age", "dose", "size",
    "count", "n", "x",
})
"""Places, kinds and amounts: new rows will have the same values again."""
# fmt: on
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_GLUED = re.compile(rf"^({'|'.join(sorted(SUBJECTS))}|pat|pt|case|row)(id|no|nr)$")
_SERIAL = re.compile(r"\D*(\d{1,15})")
Coded = tuple[Integers, list[Any]]


class Subjects(NamedTuple):
    columns: list[int]
    """Their positions. The first one groups the rows."""
    groups: Integers | None
    """None if no two rows share a subject. A row with a gap is a subject of its own."""


def find_subjects(features: Parts, target: NDArray[Any], keeps: Callable[[str], bool]) -> Subjects:
    """Find the identifiers among the columns that the user does not keep."""

    @cache
    def coded(at: int) -> Coded:
        return _coded(target if at == TARGET else features.texts.get(at, features.numbers[:, at]))

    found: list[tuple[bool, int, int]] = []
    fractional = (features.numbers[:FEWEST_SUBJECTS] % 1 > 0).any(axis=0)
    for position in np.flatnonzero(~fractional).tolist():
        name = features.names[position]
        words = _words(name)
        # As in patient, patient_no or id_patient, but not in patient_age or num_patient.
        named = len(rest := [w for w in words if w not in IDS]) in (1, 2) and rest[0] in SUBJECTS
        named = named and set(rest[1:]) <= NUMBERS
        has_id, predicts = len(rest) < len(words), not PREDICTORS.isdisjoint(words)
        if not (named or has_id or (position < MOST_JUDGED and not predicts)):
            continue
        codes, values = coded(position)
        count, numeric = len(values), position not in features.texts
        if count < FEWEST_SUBJECTS or (numeric and np.any(np.mod(values, 1))):
            continue
        if np.bincount(codes + 1)[1:].max() > LARGEST_SHARE * len(codes):
            continue
        serials = values if numeric else _serials(values)
        dense = bool(serials) and count >= DENSE * (serials[-1] - serials[0] + 1)
        if named and not has_id and numeric:  # it could be an amount
            is_id = dense or values[0] >= LEAST_CODE
        elif named or (has_id and not rest):
            is_id = bool(serials) or count >= FEWEST_IF_VAGUE
        elif has_id:
            is_id = not predicts and (count >= FEWEST_IF_VAGUE or count == len(codes))
        elif words and COUNTERS.issuperset(words) and count == len(codes):
            is_id = dense
        else:
            is_id = dense and serials[0] in (0, 1) and _is_panel(features, position, coded)
        if is_id and not keeps(name):
            found.append((not named or count == len(codes), count, position))
    if not found or len(found) == len(features.names):
        return Subjects([], None)
    positions = [position for *_, position in sorted(found)]
    codes = coded(positions[0])[0]
    codes = np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)
    return Subjects(positions, codes if codes.max() + 1 < len(codes) else None)


def _words(name: str) -> list[str]:
    """Split a name such as PatientID, patient_id or patientid."""
    return " ".join(_GLUED.sub(r"\1 \2", word.lower()) for word in _WORD.findall(name)).split()


def _serials(texts: list[str]) -> list[int]:
    """The sorted numbers of labels such as P07, or none if some label has none."""
    matches = [*map(_SERIAL.fullmatch, texts)]
    return sorted(int(match[1]) for match in matches if match) if all(matches) else []


def _coded(cells: NDArray[Any]) -> Coded:
    """As `subject_codes`, with -1 for a gap among numbers too."""
    codes, values = subject_codes(cells)
    if cells.dtype.kind == "f" and np.isnan(values[-1]):
        return np.where(np.isnan(cells), -1, codes), values[:-1]
    return codes, values


def _is_panel(features: Parts, position: int, coded: Callable[[int], Coded]) -> bool:
    """Whether a column's values are units that were measured again and again.

    That takes a column of occasions, which the units share and none has twice, and a trait that
    never changes within a unit, which may be the target. A grid of two settings has the first, but
    not the second.
    """
    units, values = coded(position)
    if units.min() < 0 or len(units) < 2 * len(values):
        return False
    most, occasion, trait = np.bincount(units).max(), False, False
    for other in {*range(min(len(features.names), MOST_JUDGED)), TARGET} - {position}:
        codes, own = coded(other)
        of_unit = np.empty(len(values), np.int64)
        of_unit[units] = codes
        trait |= 1 < len(own) < len(values) and np.array_equal(of_unit[units], codes)
        ordered = other not in features.texts or all(text[-1:].isdigit() for text in own)
        if other != TARGET and ordered and most <= len(own) <= 2 * most:
            occasion |= len(np.unique(units * (len(own) + 1) + codes)) == len(units)
    return occasion and trait
