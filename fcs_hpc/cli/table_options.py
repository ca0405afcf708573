"""The flags that say which table to read, and how."""

import argparse
from dataclasses import fields
from typing import get_args

from fcs_hpc.reading import BUNDLED, TableOptions
from fcs_hpc.reading.bundled import DEFAULT_TABLE
from fcs_hpc.reading.options import SEPARATORS
from fcs_hpc.types import Task


def add_table_arguments(parser: argparse.ArgumentParser, *, weights: bool = False) -> None:
    parser.add_argument(
        "data",
        nargs="?",
        metavar="DATA",
        help="a text table, or a file of Excel, Stata, SPSS, MATLAB, NumPy and more; or one of "
        f"{', '.join(BUNDLED)} (default: {DEFAULT_TABLE})",
    )
    add = parser.add_argument_group("columns, each by its name or its number from 1").add_argument
    add("--target", metavar="COLUMN", help="what to predict (default: the last column)")
    add("--target-file", metavar="FILE", help="take the target from here, by sample name")
    add("--task", choices=get_args(Task), help="default: guessed from the target")
    add("--drop", metavar="COLUMN", action="append", help="leave out; repeat it, or write A,B")
    add("--groups", metavar="COLUMN", help="never split rows that share a value of this column")
    if weights:
        add("--weights", metavar="COLUMN", help="how much each row counts, in fits and scores")
        add("--frequency", metavar="COLUMN", help="how many equal rows each row stands for")
        add("--event", metavar="COLUMN", help="1 if the target is an event's time, 0 if censored")
        add("--exposure", metavar="COLUMN", help="the target is this column times a rate")
        add("--trials", metavar="COLUMN", help="the target counts successes among so many")
        add("--ordered", metavar="COLUMN=A,B,C", action="append", help="its categories' order")
    add("--not-missing", metavar="N", type=float, action="append", help="a value, though like -999")
    add("--time", metavar="COLUMN", help="always validate and test on later rows")
    add_format_arguments(parser)


def add_format_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the file's layout, detected unless given").add_argument
    add("--missing", metavar="CODE", action="append", help="one more mark of a gap; repeatable")
    add("--categorical", metavar="COLUMN", action="append", help="read as text; repeatable")
    add("--sheet", help="a workbook's sheet, an archive's member, or a path in an HDF5 file")
    add("--separator", metavar="CHARACTER", help=f"or one of {', '.join(SEPARATORS)}")
    add("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    add("--time-format", metavar="FORMAT", help="how dates are written: %%d/%%m/%%Y")
    add("--quote", metavar="MARK", help="what encloses text: \" or ' or none")
    add("--header", metavar="LINE", type=int, help="the line of column names; 0 if there is none")
    add("--data-line", metavar="LINE", type=int, help="where the data begin, below a preamble")
    add("--skip", metavar="LINE", type=int, action="append", help="ignore a line; repeatable")
    add("--transpose", action="store_true", help="each row is a variable, each column a sample")
    add("--encoding", metavar="NAME", help="such as utf-8, cp1252 or shift_jis")


def table_options(arguments: argparse.Namespace) -> TableOptions:
    given = {field.name: getattr(arguments, field.name, None) for field in fields(TableOptions)}
    return TableOptions(**{name: value for name, value in given.items() if value is not None})
