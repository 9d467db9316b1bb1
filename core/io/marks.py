"""Whether a file's points and commas mark decimals or thousands."""

import itertools
import re
import statistics
from collections.abc import Sequence

from inferlab.core.io import cells
from inferlab.core.io.cells import Slices, Spelling
from inferlab.core.io.reading import Reading

_WHOLE = re.compile(r"\s*[$€£¥]?\s*([1-9]\d*)\s*[$€£¥]?\s*")
_OTHER = {".": ",", ",": "."}


def may_show(columns: Sequence[Sequence[str]], delimiter: str | None) -> bool:
    """Whether any column of numbers has a point or a comma. It is quick, for asking of each piece of a stream."""
    return any(_has_mark(column, delimiter) for column in columns)


def spelling(columns: Sequence[Sequence[str]], delimiter: str | None, reading: Reading) -> Spelling:
    """With the decimal mark that the cells show, or none if they leave it in doubt."""
    spread = [cell for column in columns for cell in column[:: len(column) * len(columns) // 4000 + 1]]
    mark = reading.decimal or cells.decimal_mark(spread) or _from_columns(columns, delimiter)
    return Spelling(mark, reading.missing, ",." if delimiter == ";" else ",")


def _from_columns(columns: Sequence[Sequence[str]], delimiter: str | None) -> str | None:
    """The mark, where a first look found only cells like 1,234 and 1.234, or none with a mark."""
    columns = [column for column in columns if _has_mark(column, delimiter)]
    found = [(column, marked) for column in columns if (marked := _marked(column, 5_000 // len(columns) + 1))]
    if demanded := cells.decimal_mark(cell for _, marked in found for cell in marked):
        return demanded
    seen, mixed = set(), False
    for column, marked in found:
        mark = "," if "," in marked[0] else "."
        seen.add(mark)
        whole = {int(match[1]) for match in map(_WHOLE.fullmatch, column[:: len(column) // 4000 + 1]) if match}
        if len(whole) > 1 and (mark == "," or delimiter not in (",", None)):
            mixed = True
            small = min(abs(cells.number(cell, mark) or 0) for cell in marked)
            # Beside 971, the cell 1.128 is nearer to 1128 than to 1.
            if max(whole) < 1000 and statistics.median(whole) ** 2 > 1000 * small**2:
                return _OTHER[mark]
    if delimiter == ";":
        return "," if "," in seen and not mixed else None
    return "." if seen == {"."} else None


def _has_mark(column: Sequence[str], delimiter: str | None) -> bool:
    if isinstance(column, Slices) and delimiter == ",":  # a plain split at commas leaves nothing in doubt
        return False
    if Spelling().column_kind(column) != "number":
        return False
    if isinstance(column, Slices):
        return column.holds(b",.")
    text = "".join(column)
    return "," in text or "." in text


def _marked(column: Sequence[str], most: int) -> list[str]:
    """The first of a column's numbers that have a point or a comma."""
    marked = itertools.islice((cell for cell in column if "," in cell or "." in cell), most)
    return [cell for cell in marked if Spelling().kind(cell) == "number"]
