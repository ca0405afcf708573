"""Rows of text cells: what text files and sheets have in common."""

from collections import Counter
from collections.abc import Iterable, Sequence

Record = tuple[int, list[str]]
"""The number of the line where a row begins, and its cells."""

SAMPLE_ROWS = 300
SAMPLE_CELLS = 100_000
FEWEST_SAMPLE_ROWS = 8
MOST_COMMENTS_SAMPLED = 10_000
COMMENT_MARKS = ("#", "//")


def sample_of(records: Iterable[Record]) -> list[Record]:
    """The first rows that hold anything, stripped."""
    sample: list[Record] = []
    rows = size = 0
    for line, cells in records:
        if is_blank(cells):
            continue
        sample.append((line, list(map(str.strip, cells))))
        size += len(cells)
        if not is_comment(cells) or len(sample) > MOST_COMMENTS_SAMPLED:
            rows += 1
        if rows >= SAMPLE_ROWS or (rows >= FEWEST_SAMPLE_ROWS and size > SAMPLE_CELLS):
            break
    return sample


def usual_length(rows: Sequence[list[str]]) -> int:
    """That of most cells in the later rows: titles come first, and they and footers are short."""
    counts = Counter(len(cells) for cells in rows[len(rows) // 3 :])
    return max(counts, key=lambda length: ((counts[length] - 1) * length, length))


def is_blank(cells: list[str]) -> bool:
    """Empty, or a rule drawn under a header."""
    text = "".join(cells).strip()
    if text.strip("-=_+:| "):
        return False
    return not text or any("---" in cell or "===" in cell for cell in cells)


def is_comment(cells: list[str]) -> bool:
    """'#' and a space, or '#' before a line that is not split; '#3' may be a cell."""
    first = cells[0].strip()
    if not first.startswith(COMMENT_MARKS):
        return False
    rest = first.lstrip("#/")
    return rest[:1] == " " or (len(cells) == 1 and not rest.isupper()) or first in COMMENT_MARKS
