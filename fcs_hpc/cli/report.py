"""`fcs-hpc report`: write the page of a run, of a synergy analysis or of a study."""

import argparse
import os
from pathlib import Path

from fcs_hpc.cli.output import check_output
from fcs_hpc.cli.size import add_size_argument, read_sized
from fcs_hpc.errors import InputError
from fcs_hpc.store.hdf5 import kind_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("result", type=Path, metavar="PATH", help="what --out of run, synergy or grid wrote")
    add(
        "--out",
        type=Path,
        metavar="FILE.html|FOLDER",
        help="a page for a run (default: beside it), a folder for a study (default: PATH/report)",
    )
    add_size_argument(parser)
    add("--overwrite", action="store_true", help="replace an earlier report")


def execute(arguments: argparse.Namespace) -> int:
    path = arguments.result
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    kind = "study" if path.is_dir() else kind_of(path)
    if arguments.size is not None and kind != "run":
        raise InputError(f"--size is for a run, and {path} holds a {kind}.")
    if kind == "study":
        from fcs_hpc.report.study.folder import write_study_report

        folder = _folder_path(path, arguments.out)
        page = write_study_report(path, folder, overwrite=arguments.overwrite)
    elif kind == "run":
        from fcs_hpc.report.run import write_run_report

        page = _page_path(path, arguments.out, arguments.overwrite)
        write_run_report(read_sized(path, arguments.size), page)
    elif kind == "synergy analysis":
        from fcs_hpc.report.synergy import write_synergy_report
        from fcs_hpc.synergy import read_synergy

        page = _page_path(path, arguments.out, arguments.overwrite)
        write_synergy_report(read_synergy(path), page)
    else:
        raise InputError(f"{path} holds a {kind}, not a finished result. Give what --out named.")
    print(f"Wrote {page}.")
    return 0


def _folder_path(study: Path, out: Path | None) -> Path:
    folder = out or (study if study.is_dir() else study.parent) / "report"
    if folder.suffix == ".html" and not folder.is_dir():
        raise InputError(f"A study's report is a folder. Write --out {folder.with_suffix('')}")
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write into {nearest}: it is a file, or read-only. Change --out.")
    return folder


def _page_path(result: Path, out: Path | None, overwrite: bool) -> Path:
    page = out or result.with_suffix(".html")
    if page.is_dir():
        page /= result.with_suffix(".html").name
    check_output(page, result, overwrite=overwrite)
    return page
