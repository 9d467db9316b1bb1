"""Lines of text into columns of cells. Whole files and live streams both pass through here."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from inferlab.core.arrays import Ints
from inferlab.core.errors import InputError
from inferlab.core.io.cells import Slices
from inferlab.core.io.wording import counted

SPACES = " "  # as a delimiter: any run of white space
Complain = Callable[[int, str], None]  # takes a line number, and what is wrong with that line

_WORD = re.compile(r'"([^"]*)"|(\S+)')
_QUOTED_CELL = re.compile(r'(?<![^,;|\t\n])(?!"\s)(?:"[^"]*")+(?![^,;|\t\n])')
_BEFORE_AM = re.compile(r"(?<=\d:\d\d) (?=[AP]M\b)")
_NAMED = {"tab": "\t", "\\t": "\t", "space": SPACES, "comma": ",", "semicolon": ";"}
_END = "\0"  # stands for a line end among the cells


@dataclass(frozen=True)
class Records:
    columns: list[Sequence[str]]
    lines: Ints  # the line on which each row starts, from 1
    empty: Sequence[int] = ()  # the lines of only delimiters, which are not among the rows


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def unbroken(text: str, mark: str = "\n") -> str:
    """With a space for each line end, or other `mark`, inside a quoted cell."""
    return _QUOTED_CELL.sub(lambda cell: cell[0].replace(mark, " "), text) if '"' in text else text


def named_delimiter(given: str | None) -> str | None:
    """The character that --delimiter means."""
    delimiter = _NAMED.get(given or "", given)
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n\0'):
        raise InputError(f"--delimiter takes one character, tab or space, not {delimiter!r}")
    return delimiter


def is_comment(line: str) -> bool:
    """A rule such as ---+--- counts as one."""
    rule = "---" in line and "+" in line and not line.strip("+-| ")
    return rule or line.startswith(("# ", "##", "#\t", "% ", "// ", "```")) or line == "#"


def _whole_clocks(text: str) -> str:
    """With 09:30 AM as one word."""
    return _BEFORE_AM.sub("", text) if "M" in text else text


def rows_of(lines: Sequence[str], delimiter: str) -> Iterator[tuple[int, list[str] | None]]:
    """(index of its first line, cells) for each row. The cells are None where a quotation mark is never closed."""
    index = 0
    while index < len(lines):
        line, used = lines[index], 1
        cells: list[str] | None
        if '"' not in line or is_comment(line):
            cells = _whole_clocks(line).split() if delimiter == SPACES else line.split(delimiter)
        elif delimiter == SPACES:
            cells = [quoted or bare for quoted, bare in _WORD.findall(_whole_clocks(line))]
        else:
            cells, used = _quoted(lines, index, delimiter)
        yield index, cells
        index += used


def _quoted(lines: Sequence[str], index: int, delimiter: str) -> tuple[list[str] | None, int]:
    """The row that starts at a line with quotation marks, and how many lines it takes."""
    odd = lines[index].count('"') % 2 == 1
    following = (f"{lines[at]}\n" for at in range(index, min(len(lines), index + 200)))
    reader = csv.reader(following, delimiter=delimiter, skipinitialspace=True, strict=odd)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return None, 1


class Delimited:
    """Splits rows at a delimiter. A header that comes again, as in joined or rotated files, may reorder the columns.

    The `titles` and units around it may come again too.
    """

    def __init__(
        self, delimiter: str, width: int, header: Sequence[str] = (), titles: Sequence[list[str]] = ()
    ) -> None:
        self.delimiter, self._width, self._header, self._titles = delimiter, width, list(header), titles
        self._fixed = self._header[1:] if delimiter == SPACES and width > 2 else self._header  # sar stamps each header
        self._order = list(range(width))

    def split(self, text: str, first_line: int, complain: Complain) -> Records:
        """`text` is whole lines, each ending in a line feed."""
        return self._regular(text, first_line) or self._row_by_row(text, first_line, complain)

    def _regular(self, text: str, first_line: int) -> Records | None:
        """The quick ways, if every line is a row of the right width and none is blank."""

        def holds(part: str) -> bool:
            return part[:1] in text and part in text  # one character is found far faster

        if any(map(holds, ("#", "% ", "// ", "`", _END))) or (self._fixed and all(map(holds, self._fixed))):
            return None
        if '"' in text:
            found = self._quoted_columns(text)
        else:
            found = (
                self._spaced_columns(_whole_clocks(text)) if self.delimiter == SPACES else self._sliced_columns(text)
            )
        if found is None:
            return None
        return Records([found[position] for position in self._order], first_line + np.arange(len(found[0])))

    def _sliced_columns(self, text: str) -> Sequence[Sequence[str]] | None:
        if not self.delimiter.isascii():
            return None
        content, width = text.encode(), self._width
        data = np.frombuffer(content, np.uint8)
        line_ends = data == ord("\n")
        ends = np.flatnonzero(line_ends | (data == ord(self.delimiter)))
        if (
            not len(ends)
            or len(ends) != width * np.count_nonzero(line_ends)
            or not line_ends[ends[width - 1 :: width]].all()
        ):
            return None
        starts = np.concatenate([[0], ends[:-1] + 1])
        if not ((starts < ends) & (data[ends - 1] > ord(" "))).reshape(-1, width).T.copy().any(axis=0).all():
            return None
        return [Slices(content, starts[column::width], ends[column::width]) for column in range(width)]

    def _spaced_columns(self, text: str) -> Sequence[Sequence[str]] | None:
        """One split of the whole text, with a mark between the rows to show that each has its width."""
        cells, count, stride = text.replace("\n", f" {_END} ").split(), text.count("\n"), self._width + 1
        if len(cells) != count * stride or cells[self._width :: stride].count(_END) != count:
            return None
        return [cells[column::stride] for column in range(self._width)]

    def _quoted_columns(self, text: str) -> Sequence[Sequence[str]] | None:
        try:
            rows = list(csv.reader(text.split("\n")[:-1], delimiter=self.delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            return None
        if self.delimiter == SPACES or len(rows) != text.count("\n") or set(map(len, rows)) != {self._width}:
            return None
        columns = list(zip(*rows, strict=True))
        return columns if any(all(map(str.strip, column)) for column in columns) else None

    def _row_by_row(self, text: str, first_line: int, complain: Complain) -> Records:
        lines = text.split("\n")
        rows, numbers, empty = [], [], []
        for index, cells in rows_of(lines, self.delimiter):
            if cells is None:
                complain(first_line + index, "a quotation mark is never closed; close it")
            elif not "".join(cells).strip():
                if len(cells) >= self._width and lines[index].strip(" "):
                    empty.append(first_line + index)
            elif is_comment(lines[index]) or self._adopt_header(cells) or cells in self._titles:
                continue
            elif len(cells) < self._width or "".join(cells[self._width :]).strip():
                found = f"{counted(len(cells), 'cell')} where the rest have {self._width}"
                complain(first_line + index, f"{found}; correct it, or see --delimiter")
            else:
                rows.append([cells[position] for position in self._order])
                numbers.append(first_line + index)
        columns: list[Sequence[str]] = list(zip(*rows, strict=True)) or [() for _ in self._order]
        return Records(columns, np.array(numbers, dtype=np.int64), empty)

    def _adopt_header(self, cells: list[str]) -> bool:
        if not self._header or self._header[-1] not in "".join(cells):
            return False
        names = [cell.strip().lstrip("\ufeff") for cell in cells]
        if len(names) == len(self._header) and names[-len(self._fixed) :] == self._fixed:
            self._order, self._width = list(range(len(names))), len(names)
        elif len(set(self._header)) == len(self._header) and set(names) >= set(self._header):
            self._order, self._width = [names.index(name) for name in self._header], len(names)
        else:
            return False
        return True


_JSON = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def _flat(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _flat(item, f"{path}.{key}" if path else str(key))
    else:
        yield path, value if isinstance(value, str) else "" if value is None else str(value).lower()


def json_cells(line: str) -> dict[str, str] | None:
    """The cells of one JSON object or array, with nested names joined by dots. None if it is neither."""
    try:
        value = _JSON.decode(line)
        return dict(_flat(value)) if isinstance(value, dict | list) else None
    except (ValueError, RecursionError):
        return None


def json_keys(lines: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(key for line in lines for key in json_cells(line) or ()))


class JsonLines:
    """One JSON object a line. A key that a line lacks is a gap."""

    delimiter = None

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names

    def split(self, text: str, first_line: int, complain: Complain) -> Records:
        rows, numbers = [], []
        for number, line in enumerate(text.split("\n"), first_line):
            if (cells := json_cells(line)) is not None:
                rows.append(cells)
                numbers.append(number)
            elif line.strip():
                complain(number, "this is not a JSON object; correct it")
        return Records([[row.get(name, "") for row in rows] for name in self._names], np.array(numbers, dtype=np.int64))
