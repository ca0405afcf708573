"""A short `--help` of the common flags, and `--help-all` for the rest."""

import argparse
import sys
from collections.abc import Sequence
from typing import Any


def shorten_help(parser: argparse.ArgumentParser, common: Sequence[str]) -> None:
    parser.usage = "%(prog)s [DATA] [FLAG ...]"
    whole = parser.format_help()

    class HelpAll(argparse.Action):
        def __call__(self, *_: Any, **__: Any) -> None:
            sys.stdout.write(whole)
            parser.exit()

    for action in parser._actions:
        if action.option_strings and action.option_strings[0] not in common:
            action.help = argparse.SUPPRESS
    parser.add_argument("--help-all", action=HelpAll, nargs=0, help="list every flag")
