"""Self-contained HTML pages. Templates extend base.html and use the macros of parts.html."""

import base64
import hashlib
import json
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from fcs_hpc.report.style import rendered
from fcs_hpc.report.tables import cell_text
from fcs_hpc.store.files import write_whole
from fcs_hpc.version import VERSION

PAGE_DOTS_PER_INCH = 170
"""For the parts of a figure that are pixels: clouds of points, and surfaces."""
HEAD_BYTES = 1000


def write_page(path: str | PathLike[str], template: str, **context: Any) -> None:
    """Fill a template of report/templates. The file appears whole, or stays as it was."""
    page = _environment().get_template(template).render(version=VERSION, **context)
    write_whole(Path(path), page.encode(errors="replace"), replace=True)


def run_key(digest: str, settings: Any) -> str:
    """A hash of a run's table and settings, which its page carries in its head."""
    described = json.dumps(
        [digest, getattr(settings, "as_asked", settings).describe()], sort_keys=True
    )
    return hashlib.sha256(described.encode()).hexdigest()


def is_page_of(path: Path, digest: str, settings: Any) -> bool:
    with path.open("rb") as file:
        return run_key(digest, settings).encode() in file.read(HEAD_BYTES)


def svg_address(svg: bytes) -> str:
    """As an image, an SVG can neither run a script nor clash with another's ids."""
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"


def figure_address(figure: Figure) -> str:
    return svg_address(rendered(figure, "svg", PAGE_DOTS_PER_INCH))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fcs_hpc.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(address=figure_address, text=cell_text)
    environment.globals.update(run_key=run_key)
    return environment
