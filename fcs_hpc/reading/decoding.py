"""Text in any encoding, as UTF-8. chardet names the encoding, unless the user does."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from fcs_hpc.errors import InputError
from fcs_hpc.wording import Remarks, listed, quoted

ENCODINGS = [
    *("utf-8", "utf-8-sig", "iso8859-2", "mac-roman", "koi8-r", "euc-jp", "gb18030"),
    *(f"cp{page}" for page in (850, 874, 932, 949, 950, *range(1250, 1259))),
    *(f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")),
]
PRIOR = {"cp1252": 0.03}
"""A table may have only one or two accents, on which the Latin code pages all but tie."""
BLOCK, SAMPLE_BYTES = 2**12, 2**16
_WORD = re.compile(rb"[^\t\n\r -9;]+")


def utf8_pieces(chunks: Iterable[bytes], encoding: str | None, remarks: Remarks) -> Iterator[bytes]:
    """Yield each chunk as UTF-8. The first that is not ASCII settles the encoding."""
    decoder = None
    for chunk in chain(chunks, [b""]):
        encoding = encoding or _detected(chunk, remarks)
        try:
            if encoding:
                "".encode(encoding)  # refuses a codec that is not for text, such as zip
                decoder = decoder or codecs.getincrementaldecoder(encoding)()
                chunk = decoder.decode(chunk, not chunk).replace("\ufeff", "").encode()
        except LookupError:
            raise InputError(f"--encoding: {quoted(encoding)} is unknown. Try cp1252.") from None
        except ValueError:
            raise InputError(f"It is not text in {encoding}. Give its --encoding.") from None
        if b"\0" in chunk:
            raise InputError("It holds NUL bytes, unlike text. Remove them, or give --encoding.")
        yield chunk.removesuffix(b"\x1a")  # how DOS ended a file


def _detected(data: bytes, remarks: Remarks) -> str | None:
    """Return None for ASCII, which tells nothing."""
    if data.isascii() and b"\0" not in data:
        return None
    import chardet

    telling = (at for at in range(0, len(data), BLOCK) if not data[at : at + BLOCK].isascii())
    data = data[next(telling, 0) :][:SAMPLE_BYTES]
    if b"\0" not in data:  # chardet is made for prose, and takes a leading MZ for a signature
        data = b" ".join([b"", *dict.fromkeys(_WORD.findall(data))])
    guesses = chardet.detect_all(data, True, include_encodings=ENCODINGS, compat_names=False)
    best = max(guesses, key=lambda one: one["confidence"] + PRIOR.get(one["encoding"] or "", 0))
    if (encoding := best["encoding"]) is None:
        raise InputError(
            "It is neither text nor of a known format. Save it as CSV, or give its --encoding."
        )
    if not encoding.startswith("utf"):
        # One word can look right in the wrong code page, so each strange letter shows once.
        words = data.decode(encoding, errors="replace").split(" ")
        examples = {sign: word for word in words for sign in word if not sign.isascii()}
        remarks.warnings.append(
            f"The file is not UTF-8, and was read as {encoding}. If a word looks wrong, give "
            f"--encoding: {listed([*dict.fromkeys(examples.values())])}."
        )
    return encoding
