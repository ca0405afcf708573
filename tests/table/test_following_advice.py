"""What the reader's messages advise works when it is followed."""

import re
import shlex

import numpy as np
import pytest

from fcs_hpc.cli.main import Parser
from fcs_hpc.cli.table_options import add_table_arguments, table_options
from fcs_hpc.errors import InputError
from fcs_hpc.table import load_dataset
from tests.table.sample import cells, text
from tests.table.test_formats import hdf5, workbook, zipped

RNG = np.random.default_rng(0)
NAMES = ["a", "b", "y"]
ROWS = (RNG.integers(1, 999, (30, 3)) / 100 + 0.001).round(3).tolist()
CLEAN = text(ROWS, NAMES)
BODY = text(ROWS, None)


def with_line(number, line, content=CLEAN):
    lines = content.splitlines()
    return "\n".join([*lines[: number - 1], line, *lines[number - 1 :]]) + "\n"


def with_cell(cell, row=9):
    return text([[cell, *one[1:]] if at == row else one for at, one in enumerate(ROWS)], NAMES)


def with_open_quotes():
    rows = (['"big' if row % 9 == 4 else "small", *one] for row, one in enumerate(ROWS))
    return text(rows, ["note", *NAMES], quoting=3, quotechar=None)


# Each: the file, the flags that it was first read with, and the message's advice.
CASES = {
    "a short line": (with_line(9, "1,2"), "", "--skip 9"),
    "a long line": (with_line(9, "1,2,3,4"), "", "--skip 9"),
    "a title of many cells": (with_line(1, "Trial,of,May,2024", BODY), "", "--skip 1"),
    "too few names": ("a,b\n" + BODY, "", "--header 0 --skip 1"),
    "two headers, the second": (with_line(1, "p,q,r"), "", "--header 2"),
    "two headers, the first": (with_line(2, "p,q,r"), "", "--header 1 --skip 2"),
    "settings above the header": ("gain,1,2\nrate,3,4\n\n" + CLEAN, "", "--header 4"),
    "more settings than rows": (
        "".join(f"gain {n},{n},1\n" for n in range(69)) + CLEAN,
        "",
        "--header 70",
    ),
    "a long preamble": (
        "".join(f"gain {n},{n}\n" for n in range(400)) + CLEAN,
        "",
        "--data-line 402",
    ),
    "a preamble of prose": (
        "Run 7 of 9\nBy: A B\n\nOn a b\nTo a c\nData: a b y\n" + BODY.replace(",", " "),
        "",
        "--data-line 7",
    ),
    "words among the rows": (with_line(8, "p,q,r", BODY), "", "--skip 8"),
    "names that are years": ("2019,2020,2021\n" + BODY, "", "--header 1"),
    "an open quote": (with_open_quotes(), "--drop note", "--quote none"),
    "a mark of gaps": (with_cell("<0.1"), "", "--missing='<0.1'"),
    "a negative mark of gaps": (with_cell("-n.d."), "", "--missing='-n.d.'"),
    "a mark with an apostrophe": (with_cell("can't"), "", '--missing="can\'t"'),
    "infinity": (with_cell("inf"), "", "--missing=inf"),
    "minus infinity": (with_cell("-Infinity"), "", "--missing=-inf"),
    "an unclear point": (text(ROWS, NAMES, ";", lambda v: f"{v + 1:.3f}"), "", "--decimal ."),
    "an unclear comma": (
        text(ROWS, NAMES, "\t", lambda v: f"{v + 1:.3f}".replace(".", ",")),
        "",
        "--decimal ,",
    ),
    "a sheet of a text": (CLEAN, "--sheet 1", "Leave out --sheet"),
    "an unknown encoding": (CLEAN, "--encoding ansii", "Try cp1252"),
}
# These name a flag, whose value the user knows.
OPEN_CASES = {
    "another separator": (text(ROWS, NAMES, ":"), "", "--separator", ":"),
    "a name like JSON": (text(ROWS, ["[[a]]", "b", "y"]), "", "--separator", "comma"),
    "the wrong encoding": (
        text(ROWS, ["ä", "b", "y"]).encode("cp850"),
        "--encoding utf-8",
        "--encoding",
        "cp850",
    ),
    "settings beyond the sample": (
        "".join(f"gain {n},{n},1\n" for n in range(400)) + CLEAN,
        "",
        "--header",
        "401",
    ),
    "an archive": (zipped(README="hello", table=CLEAN), "", "--sheet", "table"),
    "a misspelt sheet": (
        workbook(results=[NAMES, *ROWS]),
        "--sheet result",
        "Did you mean 'results'",
        None,
    ),
    "several arrays": (
        hdf5(lambda f: f.update({"p/t": ROWS, "q/t": np.eye(4)})),
        "",
        "--sheet",
        "/p/t",
    ),
}


@pytest.fixture
def run(write):
    def run(content, flags):
        add_table_arguments(parser := Parser())
        arguments = parser.parse_args([str(write(content)), *shlex.split(flags)])
        return load_dataset(arguments.data, table_options(arguments), drop_gaps=False)

    return run


def assert_is_table(dataset):
    """But for one gap, and a shift of all values."""
    found = np.column_stack([np.array(cells(dataset.features), float), dataset.target])
    assert found.shape == np.shape(ROWS)
    assert np.isclose(found - found[0, 0], np.array(ROWS) - ROWS[0][0]).sum() >= found.size - 1


@pytest.mark.parametrize(("content", "flags", "advice"), CASES.values(), ids=CASES)
def test_advice_that_can_be_pasted(run, content, flags, advice):
    with pytest.raises(InputError, match=re.escape(advice)):
        run(content, flags)
    instead = {"Leave out --sheet": "", "Try cp1252": "--encoding cp1252"}
    assert_is_table(run(content, instead.get(advice, f"{flags} {advice}")))


@pytest.mark.parametrize(("content", "flags", "flag", "value"), OPEN_CASES.values(), ids=OPEN_CASES)
def test_advice_that_names_a_flag(run, content, flags, flag, value):
    with pytest.raises(InputError, match=re.escape(flag)):
        run(content, flags)
    assert_is_table(run(content, f"{flag} {value}" if value else "--sheet results"))


def test_both_ways_out_of_an_unclear_first_line(run):
    content = with_line(1, "1,2,3", BODY)
    with pytest.raises(InputError, match="--header 1 for names, or --header 0 for data"):
        run(content, "")
    assert_is_table(run(content, "--header 1"))
    assert len(run(content, "--header 0").target) == len(ROWS) + 1


def test_a_first_row_of_marks_of_gaps(run):
    content = with_line(2, "nd,nd,nd")
    with pytest.raises(InputError, match="or --missing, if line 2 is data"):
        run(content, "")
    assert_is_table(run(content, "--missing nd"))


def test_the_other_ways_out_of_stray_text(run):
    with pytest.raises(InputError, match="--categorical or --drop"):
        run(with_cell("<0.1"), "")
    assert "<0.1" in run(with_cell("<0.1"), "--categorical a").features["a"].tolist()
    assert list(run(with_cell("<0.1"), "--drop a").features) == ["b"]


def test_the_advice_of_warnings(run):
    polish = text(ROWS, ["łąka", "b", "y"]).encode("cp852")
    assert "--encoding" in run(polish, "").warnings[0]
    assert next(iter(run(polish, "--encoding cp852").features)) == "łąka"
    book = workbook(old=[NAMES, *ROWS[:9]], new=[NAMES, *ROWS])
    assert "--sheet" in run(book, "").warnings[0]
    assert_is_table(run(book, "--sheet new"))
    pairs = text(
        [[f"{row % 2},{row % 3 + 1}", *one] for row, one in enumerate(ROWS)], ["p", *NAMES]
    )
    assert "give --decimal ." in run(pairs, "").warnings[0]
    assert run(pairs, "--decimal .").features["p"][1] == "1,2"
