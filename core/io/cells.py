"""What a cell of a table holds: a number as people write it, a date, a gap or text."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats, Ints

MISSING = frozenset(
    {"", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "nil", "?", "-", "--", "–", "—", ".", "\\n"}
)

_SPACES = " \u00a0\u202f\u2009'’"  # all used between thousands
_TYPOGRAPHIC = str.maketrans("−－．，０１２３４５６７８９", "--.,0123456789")
_DECORATION = re.compile(r"^([-+]?)\s*[$€£¥]\s*|\s*[$€£¥%]$")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"\d{4}[-/]\d\d?(?:$|[-/]\d)|\d{4}\.\d\d?\.\d|\d\d?([-/.])\d\d?\1\d\d|\d\d?:\d\d|\d{8}T\d|\d{4}-?[QW]\d"
    rf"|(?:[a-z]{{3,9}},? )?(?:\d\d?(?:st|nd|rd|th)?[-. /]+{_MONTH}[-, /]+\d|{_MONTH}[- ]+\d)",
    re.IGNORECASE,
)


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{thousands}{_SPACES}]\d{{3}})+|[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}|\d+"
    return re.compile(rf"[-+]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eEdD][-+]?\d+)?")


_PLAINEST = re.compile(r"-?\d{1,99}(?:\.\d+)?")  # most cells, told without the cost of `number`
_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_PLAIN = {
    ".": str.maketrans("dD", "ee", f",{_SPACES}"),
    ",": str.maketrans(",dD", ".ee", f".{_SPACES}"),
}


def number(cell: str, decimal: str) -> float | None:
    """The finite value of a cell such as -1.5e3, 1,234.5, $12, 40% or (7), given the decimal mark."""
    text = cell.strip().translate(_TYPOGRAPHIC)
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    elif text.endswith("-") and decimal in text:  # as ledgers write it; a whole 2- is a school grade
        text = f"-{text[:-1]}"
    text = _DECORATION.sub(r"\1", text)
    if not _NUMBER[decimal].fullmatch(text):
        return None
    value = float(text.translate(_PLAIN[decimal]))
    return value if math.isfinite(value) else None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most of the cells demand. 1,234 and 1.234 demand neither."""
    votes = Counter(
        (number(cell, ".") is not None, number(cell, ",") is not None) for cell in cells if "," in cell or "." in cell
    )
    points, commas = votes[True, False], votes[False, True]
    return None if not (points or commas) else "." if points >= commas else ","


class Slices(Sequence[str]):
    """A column as places in the UTF-8 text of its table. A cell becomes a string only when it is read."""

    def __init__(self, content: bytes, starts: Ints, ends: Ints) -> None:
        self.content, self.starts, self.ends = content, starts, ends

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice | np.ndarray):
            return Slices(self.content, self.starts[index], self.ends[index])
        return self.content[self.starts[index] : self.ends[index]].decode()

    def holds(self, characters: bytes) -> bool:
        """Whether one of these is among the first 40 bytes of any cell."""
        data, sizes = np.frombuffer(self.content, np.uint8), self.ends - self.starts
        offsets = range(min(sizes.max(initial=0), 40))
        found = (data[self.starts[sizes > offset] + offset].tobytes() for offset in offsets)
        return any(character in column for column in found for character in characters)

    def __iter__(self) -> Iterator[str]:
        places = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return iter([self.content[start:end].decode() for start, end in places])


@dataclass(frozen=True)
class Spelling:
    """How one file writes its numbers and its gaps."""

    decimal: str | None = None  # None: nothing has settled it, so a number with a `doubted` mark is ambiguous
    missing: tuple[str, ...] = ()
    doubted: str = ","

    def doubts(self, cell: str) -> bool:
        """Whether a cell is a number that could be read in two ways."""
        return self.decimal is None and any(mark in cell for mark in self.doubted) and self.kind(cell) == "number"

    def is_gap(self, cell: str) -> bool:
        return cell.strip().lower() in MISSING or cell.strip() in self.missing

    def word_gaps(self, cells: Collection[str]) -> set[str]:
        """The gaps among words, where "none" is a word as in none, light, heavy, and so is - beside +."""
        words = ("none", "nil", "-") if "+" in cells else ("none", "nil")
        return {cell for cell in cells if cell in self.missing or (self.is_gap(cell) and cell.lower() not in words)}

    def kind(self, cell: str) -> str:
        """One of "gap", "number", "date" and "text"."""
        if self.is_gap(cell):
            return "gap"
        if _PLAINEST.fullmatch(cell) or number(cell, ".") is not None or number(cell, ",") is not None:
            return "number"
        return "date" if _DATE.match(cell.strip()) else "text"

    def column_kind(self, cells: Sequence[str]) -> str:
        """The commonest kind among cells spread over the column; "gap" only if it has nothing else."""
        for whole in (False, True):
            sample = set(cells) if whole else cells[:: len(cells) // 40 + 1]
            kinds = Counter(kind for kind in map(self.kind, sample) if kind != "gap")
            if kinds:
                return max(("number", "date", "text"), key=kinds.__getitem__)
        return "gap"

    def numbers(self, cells: Sequence[str] | Floats) -> tuple[Floats, list[int]]:
        """The values, with NaN for gaps, and the positions of the cells that are neither numbers nor gaps."""
        values = cells.copy() if isinstance(cells, np.ndarray) else self._values(cells)
        codes = [code for text in self.missing if (code := number(text, self.decimal or ".")) is not None]
        values[np.isin(values, codes)] = np.nan
        unreadable = np.flatnonzero(np.isinf(values))
        values[unreadable] = np.nan
        return values, unreadable.tolist()

    def complaint(self, cell: str) -> str:
        """Why a cell was not read as a number, and what to do."""
        shown = repr(cell.strip()[:40])
        if self.kind(cell) != "number":
            return f"{shown} is not a number; correct it, or name it with --missing"
        if self.decimal is None:
            mark = "comma" if "," in cell else "point"
            return f"the {mark} in {shown} may mark decimals or thousands; give --decimal , or --decimal ."
        return f"{shown} does not use the decimal mark {self.decimal!r} as the rest do; correct it, or give --decimal"

    @property
    def _point(self) -> bool:
        """Whether a point marks decimals."""
        return self.decimal == "." or (self.decimal is None and "." not in self.doubted)

    def _values(self, cells: Sequence[str]) -> Floats:
        if not isinstance(cells, Slices) or len(cells) < 2_000:
            return self._from_strings(list(cells))
        from inferlab.core.io import decimals

        values, data = np.empty(len(cells)), np.frombuffer(cells.content, np.uint8)
        starts, ends = np.ascontiguousarray(cells.starts), np.ascontiguousarray(cells.ends)
        decimals.parse(data, starts, ends, ord(self.decimal or ".") if self._point or self.decimal else -1, values)
        others = np.flatnonzero(np.isnan(values) & (starts < ends))
        values[others] = self._from_strings(list(cells[others]))
        return values

    def _from_strings(self, cells: list[str]) -> Floats:
        joined = "".join(cells)
        if "_" not in joined and (self._point or "." not in joined):  # then `float` reads as we would
            plain = [cell.replace(",", ".") for cell in cells] if self.decimal == "," else cells
            with suppress(ValueError):
                return np.fromiter(map(float, plain), np.float64, len(cells))
            with suppress(ValueError):
                return np.array([math.nan if cell.lower() in MISSING else float(cell) for cell in plain])
        known = {cell: self._value(cell) for cell in set(cells)}
        return np.fromiter(map(known.__getitem__, cells), np.float64, len(cells))

    def _value(self, cell: str) -> float:
        """NaN for a gap, and infinity for what cannot be read."""
        if self.is_gap(cell):
            return math.nan
        value = None if self.doubts(cell) else number(cell, self.decimal or ".")
        return math.inf if value is None else value
