"""pandas parses a clean text, and gives just what reading it row by row would."""

import random

import numpy as np
import pytest

from fcs_hpc.errors import InputError
from fcs_hpc.reading import TableOptions, clean
from fcs_hpc.reading.files import whole
from fcs_hpc.wording import Remarks
from tests.table.sample import cells, text

ODD_CELLS = [
    *["", "NA", "?", "-", " 7 ", "-0", "1_000", "True", "inf", "-nan", "1e3", "1d3", "0x10", "5%"],
    *["1.234", "1,234", "1,5", "-999", "#3", "# note", "Total", "a", "0", "---", '"a,b;c"', "\xa0"],
    *['"a\nb"', '5"', '"8"', '"', "12345678901234567890123", "0.1000000000000000055511", "\r"],
]
ODD_ROWS = ["", "# note", "Source: us", "1{0}2", "1{0}2{0}3{0}4", "{0}{0}", "Total{0}1{0}2", "{1}"]


def odd_table(rng):
    separator, mark = rng.choice([",.", "\t.", ";,", ";."])
    kinds = [rng.choice(["whole", "real", "real", "text"]) for _ in range(3)]
    names = separator.join(rng.choice([["a", "b", "c"], ["0", "1", "2"], ["", "b", "c"]]))
    makers = {
        "whole": lambda: str(rng.randrange(-50, 2000)),
        "real": lambda: repr(rng.gauss(0, 10)).replace(".", mark),
        "text": lambda: rng.choice(["north", "south", "St. Gallen"]),
    }
    rows = [[makers[kind]() for kind in kinds] for _ in range(30)]
    for _ in range(rng.randrange(3)):
        rows[rng.choice([0, 20, -1])][rng.randrange(3)] = rng.choice(ODD_CELLS)
    lines = [names, *map(separator.join, rows)]
    if rng.random() < 0.3:
        lines.insert(rng.choice([20, 31]), rng.choice(ODD_ROWS).format(separator, names))
    options = rng.choice([{}, {"missing": ("-999", "-")}, {"categorical": (1,)}, {"header": 1}])
    return rng.choice(["\n", "\r\n"]).join(lines) + rng.choice(["", "\n", "\n\n"]), options


def outcome(read, content, options):
    try:
        frame = read(content, **options)
    except InputError as error:
        return str(error)
    return list(frame.columns), repr(cells(frame)), frame.attrs


@pytest.mark.parametrize("few", [0, 10])
def test_odd_tables_read_as_they_do_row_by_row(read, monkeypatch, few):
    monkeypatch.setattr(clean, "FEW_COLUMNS", few)
    rng = random.Random(few)
    tables = [odd_table(rng) for _ in range(200)]
    monkeypatch.setattr("fcs_hpc.reading.cells.CELLS_SAMPLED", 30)
    quick = [outcome(read, *table) for table in tables]
    monkeypatch.setattr(clean.CleanRows, "of", lambda *_: None)
    for table, found in zip(tables, quick, strict=True):
        assert found == outcome(read, *table), table


@pytest.mark.parametrize(
    "content",
    [
        text(),
        text(separator="\t", gap="NA", lineterminator="\r\n"),
        text(separator=";", number=lambda value: str(value).replace(".", ",")),
        "A title\n\n" + text(quoting=2),
    ],
)
def test_usual_files_are_clean(write, content):
    assert whole(write(content), TableOptions(), Remarks()).clean


def test_numbers_are_the_nearest_doubles_across_blocks(read, monkeypatch):
    monkeypatch.setattr(clean, "BLOCK_BYTES", 1000)
    rng = np.random.default_rng(0)
    values = rng.normal(size=(2000, 3)) * 10.0 ** rng.integers(-300, 300, (2000, 3))
    assert np.array_equal(read(text(values.tolist(), ["a", "b", "c"])), values)
