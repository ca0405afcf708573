"""A source file's bytes, checked against its pinned SHA-256."""

import hashlib
import http.client
import urllib.error
import urllib.request
from pathlib import Path, PurePosixPath

from fcs_hpc.datasets.catalogue import Source
from fcs_hpc.errors import InputError
from fcs_hpc.wording import cause_of

ORIGIN = "https://raw.githubusercontent.com"
MOST_BYTES = 2**24
"""The largest source has 2.2 MB."""
TIMEOUT_SECONDS = 30


class UnreachableError(InputError):
    """The host does not answer, so no other file is worth a try."""


def download(source: Source, mirror: str | None) -> bytes:
    """A mirror is an address or a folder, laid out as the origin or with all files side by side."""
    base = (mirror or ORIGIN).rstrip("/")
    places = [f"{base}/{source.repository}/{source.commit}/{source.path}"]
    if mirror:
        places.append(f"{base}/{PurePosixPath(source.path).name}")
    for place in places:
        data = _get(place) if base.startswith(("http://", "https://")) else _read(Path(place))
        if data is None:
            continue
        if hashlib.sha256(data).hexdigest() != source.sha256:
            raise InputError(f"{place} fails its SHA-256 check. Try again, or another --mirror.")
        return data
    raise InputError(f"{places[-1]} was not found. Give a --mirror that has the file.")


def _get(address: str) -> bytes | None:
    try:
        with urllib.request.urlopen(address, timeout=TIMEOUT_SECONDS) as response:
            return response.read(MOST_BYTES)
    except urllib.error.HTTPError as error:
        error.close()
        if error.code == http.HTTPStatus.NOT_FOUND:
            return None
        raise InputError(f"{address} answered {error.code}. Try later, or a --mirror.") from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise UnreachableError(
            f"{address} cannot be reached ({cause_of(error)}). Fetch on a machine that is online, "
            "such as a login node, or give --mirror."
        ) from None


def _read(path: Path) -> bytes | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return file.read(MOST_BYTES)
