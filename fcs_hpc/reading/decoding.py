"""Text in any encoding, as UTF-8."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from fcs_hpc.errors import InputError
from fcs_hpc.wording import Remarks, quoted

SAMPLE_BYTES = 2**16
WESTERN = "cp1252"
USUAL_ENCODINGS = [
    *(f"cp{page}" for page in (874, 932, 949, 950, *range(1250, 1259))),
    *("gb18030", "euc_jp", "koi8_r", "cp850"),
]
"""Rarer ones are so like these that short text would often be taken for them."""
WIDE_ENCODINGS = [f"utf_{bits}{order}" for bits in (16, 32) for order in ("", "_le", "_be")]
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x19]")
_FOREIGN_WORD = re.compile(rb"[\x80-\xff]{4}|[\x81\x8d\x8f\x90\x9d]")
_OLD_END_OF_FILE = b"\x1a"


def as_utf8(data: bytes, encoding: str | None, remarks: Remarks) -> bytes:
    return b"".join(utf8_pieces([data], encoding, remarks))


def utf8_pieces(chunks: Iterable[bytes], encoding: str | None, remarks: Remarks) -> Iterator[bytes]:
    """Whole lines. The encoding is judged by the first chunk that is not ASCII."""
    decoder, left = None, b""
    for chunk, following in pairwise(chain(chunks, [b""])):
        if decoder is None and (encoding or not chunk.isascii() or b"\0" in chunk[:SAMPLE_BYTES]):
            encoding = encoding or _detect(chunk, not following, remarks)
            decoder = _decoder(encoding)
        try:
            data = left + (decoder.decode(chunk, not following).encode() if decoder else chunk)
        except ValueError:
            raise InputError(f"It is not text in {encoding}. Give its --encoding.") from None
        if b"\0" in data:
            raise _not_text()
        data = data.replace(codecs.BOM_UTF8, b"") if decoder else data
        if following:
            end = (data.rfind(b"\n") + 1) or (data.rfind(b"\r", 0, -1) + 1)
            data, left = data[:end], data[end:]
        yield data if following else data.removesuffix(_OLD_END_OF_FILE)


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)  # refuses a codec that is not for text, such as zip
        return codecs.getincrementaldecoder(encoding)()
    except (LookupError, ValueError):
        raise InputError(f"--encoding: {quoted(encoding)} is unknown. Try cp1252.") from None


def _detect(data: bytes, is_last: bool, remarks: Remarks) -> str:
    head = data[:SAMPLE_BYTES]
    if b"\0" in head:
        from charset_normalizer import from_bytes

        # Numbers and separators are a mess by the library's measure, which is made for prose.
        if (best := from_bytes(data, cp_isolation=WIDE_ENCODINGS, threshold=1).best()) is None:
            raise _not_text()
        return best.encoding
    if len(_CONTROL.findall(head)) > len(head) / 100:
        raise _not_text()
    try:
        codecs.utf_8_decode(data, "strict", is_last)
    except UnicodeDecodeError as error:
        start = max(data.rfind(b"\n", 0, error.start) + 1, error.start - SAMPLE_BYTES // 2)
        lines = data[start : start + SAMPLE_BYTES].splitlines()
        sample = b"\n".join(line for line in lines if not line.isascii())
        encoding = _legacy_encoding(sample)
        words = re.findall(r"[^\s,;\"]+", sample.decode(encoding, errors="replace"))
        example = next((word for word in words if not word.isascii()), "")
        remarks.warnings.append(
            f"The file is not UTF-8, and was read as {encoding}. "
            f"If {quoted(example)} looks wrong, give --encoding."
        )
        return encoding
    return "utf-8"


def _legacy_encoding(sample: bytes) -> str:
    # A few accents or unit signs are too little for statistics, and most likely Western.
    if not _FOREIGN_WORD.search(sample):
        return WESTERN
    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=USUAL_ENCODINGS).best()
    if best is None:
        raise InputError("It is not UTF-8, and its encoding is unclear. Give --encoding.")
    return best.encoding


def _not_text() -> InputError:
    return InputError(
        "It is neither text nor of a known format. Save it as CSV, or give its --encoding."
    )
