"""Where a command writes: checks before the work, and one text for a file or standard output."""

import argparse
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from fcs_hpc.errors import InputError
from fcs_hpc.store.files import write_pieces


def add_output_arguments(parser: argparse.ArgumentParser, metavar: str) -> None:
    parser.add_argument("--out", type=Path, metavar=metavar, help="default: standard output")
    parser.add_argument("--overwrite", action="store_true", help="replace --out")


def check_output(path: Path | None, *inputs: Path, overwrite: bool) -> None:
    """Refuse now what would fail, or destroy something, after the work."""
    if path is None:
        return
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is not a file. Choose another name.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: its folder is read-only. Choose another.")
    if any(same_file(path, Path(os.path.expanduser(other))) for other in inputs):
        raise InputError(f"{path} is an input of this command. Write to another file.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists already. Choose another name, or add --overwrite.")


def same_file(a: Path, b: Path) -> bool:
    return a.resolve() == b.resolve() or (a.exists() and b.exists() and a.samefile(b))


def emit(arguments: argparse.Namespace, text: str | bytes) -> None:
    """In UTF-8, whatever the locale."""
    emit_pieces(arguments, [text])


def emit_pieces(arguments: argparse.Namespace, texts: Iterable[str | bytes]) -> None:
    pieces = (text.encode(errors="replace") if isinstance(text, str) else text for text in texts)
    if arguments.out:
        write_pieces(arguments.out, pieces, replace=arguments.overwrite)
    else:
        sys.stdout.buffer.writelines(pieces)
