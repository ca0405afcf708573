"""The order of `--help`."""

import argparse
from collections.abc import Sequence


def put_first(parser: argparse.ArgumentParser, flags: Sequence[str]) -> None:
    """Take these flags out of their topics' groups, and list them before all of those."""
    actions = [parser._option_string_actions[flag] for flag in flags]
    for group in parser._action_groups:
        group._group_actions[:] = [one for one in group._group_actions if one not in actions]
    parser.add_argument_group("what most runs need")._group_actions += actions
    parser._action_groups.insert(1, parser._action_groups.pop())
    parser.usage = "%(prog)s [DATA] [FLAG ...]"
