"""Text in any encoding, as UTF-8."""

import codecs
import re

from fcs_hpc.errors import InputError
from fcs_hpc.wording import Remarks, quoted

SAMPLE_BYTES = 2**16
WESTERN = "cp1252"
USUAL_ENCODINGS = [
    *(f"cp{page}" for page in (874, 932, 949, 950, *range(1250, 1259))),
    *("gb18030", "euc_jp", "koi8_r", "cp850"),
]
"""Rarer ones are so like these that short text would often be taken for them."""
# The mark of UTF-32 begins as that of UTF-16 does.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x19]")
_FOREIGN_WORD = re.compile(rb"[\x80-\xff]{4}|[\x81\x8d\x8f\x90\x9d]")
_OLD_END_OF_FILE = b"\x1a"


def as_utf8(data: bytes, encoding: str | None, remarks: Remarks) -> bytes:
    if (encoding is None and not data.isascii()) or b"\0" in data[:SAMPLE_BYTES]:
        encoding = encoding or _detect(data, remarks)
    if encoding is not None:
        try:
            data = data.decode(encoding).encode()
        except LookupError:
            raise InputError(f"--encoding: {quoted(encoding)} is unknown. Try cp1252.") from None
        except ValueError:
            raise InputError(f"It is not text in {encoding}. Give its --encoding.") from None
    if b"\0" in data:
        raise _not_text()
    return data.replace(codecs.BOM_UTF8, b"").removesuffix(_OLD_END_OF_FILE)


def _detect(data: bytes, remarks: Remarks) -> str | None:
    """None stands for UTF-8."""
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return encoding
    head = data[:SAMPLE_BYTES]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 > 4 * min(even, odd):
        return "utf-16-be" if even > odd else "utf-16-le"
    if len(_CONTROL.findall(head)) > len(head) / 100:
        raise _not_text()
    try:
        data.decode()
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
    return None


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
        "It is neither text nor an Excel, Parquet or HDF5 file. "
        "Save it as CSV, or give its --encoding."
    )
