"""Where a workflow's tables lie, and how to read them."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from fcs_hpc.datasets import CATALOGUE, locate
from fcs_hpc.errors import InputError
from fcs_hpc.grid.documents import checked_keys
from fcs_hpc.reading import BUNDLED, TableOptions
from fcs_hpc.reading.files import table_name
from fcs_hpc.table import Dataset, load_dataset
from fcs_hpc.table.meanings import Reading

OPTIONS = [item.name for item in fields(TableOptions)]


@dataclass(frozen=True)
class Source:
    name: str
    location: str
    """An absolute path, or the name of a bundled table."""
    options: TableOptions

    def load(self, reading: Reading) -> Dataset:
        dataset = load_dataset(self.location, self.options, **reading._asdict())
        if reading.drop_gaps and self.location in CATALOGUE:  # as the paper preset reads it
            other = (
                "This is scikit-learn's copy, and not the published study's. "
                f"'fcs-hpc datasets fetch {self.location}' gets that one."
            )
            return replace(dataset, warnings=(*dataset.warnings, other))
        return dataset


def find_source(entry: Any, beside: Path, data_dir: Path | None) -> Source:
    """`entry` is a name, a file, or a table with one of these and the options of `fcs-hpc run`."""
    if isinstance(entry, str):
        entry = {"file" if "/" in entry or "." in entry else "name": entry}
    options = checked_keys(entry, ["name", "file", *OPTIONS], "a dataset")
    name, file = options.pop("name", None), options.pop("file", None)
    if not (name or file) or not all(isinstance(text, str | None) for text in (name, file)):
        raise InputError(f"A dataset needs a name or a file, as text: {entry!r}.")
    if file:
        folders = [beside, *filter(None, [data_dir]), Path()]
        if isinstance(options.get("target_file"), str):
            options["target_file"] = _find_file(options["target_file"], folders)
        return Source(name or table_name(file), _find_file(file, folders), TableOptions(**options))
    if name in CATALOGUE:
        options.setdefault("task", CATALOGUE[name].task)
    try:
        location = str(locate(name, data_dir).absolute())
    except InputError:
        if name not in BUNDLED:
            raise
        location = name
    return Source(name, location, TableOptions(**options))


def _find_file(file: str, folders: list[Path]) -> str:
    paths = dict.fromkeys((folder / Path(file).expanduser()).absolute() for folder in folders)
    for path in paths:
        if path.is_file():
            return str(path)
    raise InputError(f"There is no file {' or '.join(map(str, paths))}.")
