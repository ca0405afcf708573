"""Text in any encoding, as UTF-8. chardet names the encoding, unless the user does."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from fcs_hpc.errors import InputError
from fcs_hpc.wording import Remarks, quoted

SAMPLE_BYTES = 2**16
ENCODINGS = [
    *("utf-8", "utf-8-sig", "cp1252", "cp1251", "koi8-r", "cp1253", "cp1255", "cp1256"),
    *("cp874", "cp932", "euc-jp", "cp949", "gb18030"),
    *(f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")),
]
"""With cp1250 or Big5 among them, a few Western accents are often taken for those."""
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]")
_WORD = re.compile(rb"[^\t\n\r -/;]+")


def utf8_pieces(chunks: Iterable[bytes], encoding: str | None, remarks: Remarks) -> Iterator[bytes]:
    """Yield whole lines. The first chunk that is not ASCII settles the encoding."""
    decoder, left = None, b""
    for chunk, following in pairwise(chain(chunks, [b""])):
        encoding = encoding or _detected(chunk, remarks)
        try:
            if encoding and decoder is None:
                "".encode(encoding)  # refuses a codec that is not for text, such as zip
                decoder = codecs.getincrementaldecoder(encoding)()
            if decoder:
                chunk = decoder.decode(chunk, not following).replace("\ufeff", "").encode()
        except LookupError:
            raise InputError(f"--encoding: {quoted(encoding)} is unknown. Try cp1252.") from None
        except ValueError:
            raise InputError(f"It is not text in {encoding}. Give its --encoding.") from None
        if b"\0" in (data := left + chunk):
            raise InputError(
                "It holds NUL bytes, as no text does. Remove them, or give --encoding."
            )
        if following:
            end = (data.rfind(b"\n") + 1) or (data.rfind(b"\r", 0, -1) + 1)
            data, left = data[:end], data[end:]
        yield data if following else data.removesuffix(b"\x1a")  # how DOS ended a file


def _detected(data: bytes, remarks: Remarks) -> str | None:
    """Return None for ASCII. chardet is made for prose, so it sees only the telling words."""
    sample = data[:SAMPLE_BYTES]
    if b"\0" not in sample:
        if data.isascii() or not (first := _BEYOND_ASCII.search(data)):
            return None
        words = _WORD.findall(data, max(first.start() - 100, 0), first.start() + SAMPLE_BYTES)
        sample = b" ".join(word for word in dict.fromkeys(words) if not word.isascii())
    import chardet

    encoding = chardet.detect(sample, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(
            "It is neither text nor of a known format. Save it as CSV, or give its --encoding."
        )
    if not encoding.lower().startswith("utf"):
        example = sample.decode(encoding, errors="replace").partition(" ")[0]
        remarks.warnings.append(
            f"The file is not UTF-8, and was read as {encoding}. "
            f"If {quoted(example)} looks wrong, give --encoding."
        )
    return encoding
