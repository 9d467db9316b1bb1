"""From the first lines of a table: its delimiter, its header, where its rows start, and its decimal mark."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from inferlab.core.errors import InputError
from inferlab.core.io import cells, records
from inferlab.core.io.cells import Spelling
from inferlab.core.io.reading import Reading
from inferlab.core.io.records import SPACES, Delimited, JsonLines

SAMPLE = 200  # lines from which the format is told
PREAMBLE = 10_000  # comments and blank lines that may come before them
LONGEST_LINE = 2**24  # characters
MOST_COLUMNS = 100_000
_ONE_COLUMN = "\x1f"  # a delimiter that text does not contain
_SPOILT = re.compile(r"\d[.,．]\d|^\W*\d|^#\S+[!?]$|^[-+]?inf(inity)?$", re.IGNORECASE)
_FAILED = re.compile(r"#\S+[!?]|[-+]?inf(inity)?|err(or)?|[<>~≈]?\s*[-+]?[\d.,]+\W*", re.IGNORECASE)
_DATES = re.compile(r"^\s*(date|day|time|timestamp)\s*$", re.IGNORECASE)
_UNIT = re.compile(r"[(\[].*[)\]]|units?:?|text|string", re.IGNORECASE)
_FRACTION = re.compile(r"-0,\d+|-?\d+,0\d+")  # nobody writes two whole numbers so
_PAIR = re.compile(r"(?<!\S)[^\W\d][\w.]*=\S")
_QUOTED = re.compile(r'"[^"]*"')

Row = tuple[int, list[str]]  # index of the line, and its cells


@dataclass(frozen=True)
class Format:
    splitter: Delimited | JsonLines
    names: tuple[str, ...]
    named: bool  # whether the names come from the file
    start: int  # lines before the first row
    ignored: int = 0  # of those, the titles and units


def column_names(header: Sequence[str]) -> tuple[str, ...]:
    """Distinct names. A column without one is called by its number, from 1."""
    names: dict[str, None] = {}
    if len(header) > 1 and not header[0] and all(header[1:]):  # as pandas and R write row labels
        header = ["index", *header[1:]]
    for position, cell in enumerate(header, 1):
        name = " ".join(cell.split()) or str(position)
        while name in names:
            name = f"{name} ({position})"
        names[name] = None
    return tuple(names)


def too_long(name: str) -> InputError:
    return InputError(f"{name} has a line of over {LONGEST_LINE:,} characters; check that it is a table")


def sample(text: str) -> tuple[list[str], bool]:
    """The lines to tell the format from, and whether they are all that will be looked at."""
    lines = text.split("\n", PREAMBLE + SAMPLE)
    filled = (at for at, line in enumerate(lines[:PREAMBLE]) if line.strip() and not records.is_comment(line))
    wanted = next(filled, PREAMBLE) + SAMPLE
    return lines[:wanted], len(lines) > wanted


def sniff(lines: Sequence[str], name: str, reading: Reading) -> Format | None:
    """The format of a table that starts with these lines, or None if they hold nothing."""
    if max(map(len, lines)) > LONGEST_LINE:
        raise too_long(name)
    filled = [line.strip() for line in lines if line.strip()]
    if re.match(r'\[\s*\{\s*"', "".join(line[:200] for line in filled[:3])):
        raise InputError(f"{name} is one JSON array; put each object on a line of its own, as jq -c '.[]' does")
    objects = sum(line[0] in "{[" and records.json_cells(line) is not None for line in filled)
    if objects and 2 * objects >= len(filled):
        keys = records.json_keys(lines)
        check_width(len(keys), name)
        return Format(JsonLines(keys), keys, any(line[0] == "{" for line in filled), 0)
    check_width(max(line.count(mark) + 1 for line in lines for mark in ",;|\t"), name)
    check_width(max(len(line.split(None, MOST_COLUMNS)) for line in lines), name)
    hint = re.fullmatch(r'"?sep=(.)"?', lines[0]) if lines else None  # Excel's
    delimiter = records.named_delimiter(reading.delimiter) or (hint[1] if hint else _delimiter(lines))
    lower = filled[len(filled) // 2 :]
    paired = 2 * sum(len(_PAIR.findall(line)) > 1 and not records.is_comment(line) for line in lower) > len(lower)
    if paired and delimiter in (SPACES, _ONE_COLUMN) and not reading.delimiter:
        raise InputError(
            f"{name} has lines of key=value, and is not a table; pick out one key, as "
            "sed -un 's/.*KEY=\\([^ ]*\\).*/\\1/p' does"
        )
    rows = [
        (index, row)
        for index, row in records.rows_of(lines, delimiter)
        if row and "".join(row).strip() and not records.is_comment(lines[index]) and not (hint and index == 0)
    ]
    return _arrange(lines, rows, delimiter, Spelling(None, reading.missing)) if rows else None


def check_width(columns: int, name: str) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"{name} has over {MOST_COLUMNS:,} columns; if each line is one variable, give --transpose")


def transposed(text: str, name: str, reading: Reading) -> tuple[str, Reading]:
    """The text with rows and columns swapped, and how to read that."""
    lines = [line for line in text.split("\n") if line.strip() and not records.is_comment(line)]
    delimiter = records.named_delimiter(reading.delimiter) or _delimiter([line[:2000] for line in lines[:SAMPLE]])
    rows = [row or [] for _, row in records.rows_of(lines, delimiter)]
    rows = list(itertools.dropwhile(lambda row: _filled(row) == 1 < _filled(rows[-1]), rows))  # titles
    for position, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise InputError(
                f"{name}: row {position} has {len(row)} cells and the first has {len(rows[0])}; correct it"
            )
    swapped, delimiter = io.StringIO(), ";" if delimiter == ";" else "\t"
    csv.writer(swapped, delimiter=delimiter, lineterminator="\n").writerows(zip(*rows, strict=True))
    return swapped.getvalue(), replace(reading, transpose=False, delimiter=delimiter)


def _delimiter(lines: Sequence[str]) -> str:
    rows = records.unbroken("\n".join(lines)).split("\n")
    filled = [line for line in rows if line.strip() and not records.is_comment(line)]
    body = filled[len(filled) // 2 :][:30]  # well below any title
    bare = [_QUOTED.sub("q", line).strip(" ") for line in body]
    candidates = [mark for mark in "\t;|," if 2 * sum(mark in line for line in bare) > len(bare)]
    words = [line.split() for line in bare]
    all_numbers = all(cells.number(word, ",") is not None for row in words for word in row)
    if candidates == [","] and all_numbers:  # 1,5 may be one number or two
        if min(map(len, words)) > 1:
            return SPACES
        above = [line for line in filled if cells.number(line, ",") is None]
        fractions = any(_FRACTION.fullmatch(line.strip()) or "," not in line for line in filled)
        if not any("," in line for line in above) and (above or fractions):
            return _ONE_COLUMN
    if len(candidates) > 1:
        import clevercsv

        dialect = clevercsv.Detector().detect("\n".join(body).replace("\0", ""), delimiters=candidates)
        found = dialect.delimiter if dialect else None
        # Commas inside numbers can look as regular as those between cells.
        if found == "," and Spelling().column_kind([line.split(candidates[0])[-1] for line in bare]) == "number":
            return candidates[0]
        return found or candidates[0]
    if candidates:
        return candidates[0]
    kind = Spelling().kind
    several = sum(
        len(row) > 1 and ("number" in map(kind, row) or (kind(row[0]), kind(row[-1])) == ("date", "text"))
        for row in words
    )
    grouped = all(kind(line) == "number" for line in bare) and len(filled[0].split() if filled else ()) == 1
    return SPACES if 2 * several > len(words) and not grouped else _ONE_COLUMN


def _arrange(lines: Sequence[str], rows: list[Row], delimiter: str, spelled: Spelling) -> Format:
    """Tell titles, the header and a row of units from the data below them."""
    lower = [row for _, row in rows[len(rows) // 2 :]]
    width = Counter(map(len, lower)).most_common(1)[0][0]
    body = [row for row in lower if len(row) == width][-20:]
    kinds = [spelled.column_kind(column) for column in zip(*body, strict=True)]
    typed = [position for position, kind in enumerate(kinds) if kind in ("number", "date")]

    def is_data(row: list[str]) -> bool:
        if not typed:
            return len(row) >= width and 2 * _filled(row) > min(width, 2)
        found = [spelled.kind(row[position]) for position in typed if position < len(row)]
        matching = sum(kind == kinds[position] for kind, position in zip(found, typed, strict=False))
        lone = len(row) < width and _filled(row) < 3 and "text" in map(spelled.kind, row)
        dated = len(row) == width and kinds[0] == "date" == spelled.kind(row[0])
        return (matching > found.count("text") and not lone) or (dated and _filled(row) > 1) or is_gaps(row)

    def is_gaps(row: list[str]) -> bool:
        """Whether it has NA or the like for every number. Dashes may be a rule, and Na is sodium."""
        numbers = [row[position].strip(" -:") for position in typed if len(row) == width]
        return any(numbers) and all(map(spelled.is_gap, numbers)) and "Na" not in numbers

    titles = 0 if typed else _titles(rows)
    first = next((at for at, (_, row) in enumerate(rows) if at >= titles and is_data(row)), len(rows))
    apart = first == 0 or (first < len(rows) and rows[first][0] > rows[first - 1][0] + 1)
    if delimiter == SPACES and apart and first < len(rows) and _is_stamped_header(rows[first][1], kinds, spelled):
        header, start = ["time", *rows[first][1][1:]], rows[first][0] + 1
        return Format(Delimited(delimiter, width, header), column_names(header), True, start, first)
    if (first < len(rows) - 1 and _heads(rows[first][1], [row for _, row in rows[first + 1 :]], kinds, spelled)) or (
        first == len(rows) - 1 and not typed
    ):
        first += 1
    above = [at for at in range(titles, first) if _filled(rows[at][1]) and len(rows[at][1]) >= width - 1]
    above = [at for at in above if width == 1 or len(rows[at][1]) > 1]
    if not above:
        return _headless(lines, rows[first][0] if first < len(rows) else len(lines), first, delimiter, width, spelled)

    def worth(at: int) -> tuple[int, ...]:
        row = rows[at][1]
        if width == 1:  # the line just above the numbers, unless it is a number gone wrong
            return not (spelled.is_gap(row[0]) or _SPOILT.search(row[0])), at
        # Of two full rows, the upper is the header over units, unless only the lower calls the dates dates.
        dated = any(kind == "date" and _DATES.search(cell) for kind, cell in zip(kinds, row, strict=False))
        return min(width, sum(not spelled.is_gap(cell) for cell in row)), dated, -at

    at = max(above, key=worth)
    header = [cell.strip() for cell in rows[at][1]]
    if len(header) < width:  # R leaves out the name of the row labels; other programs end each row with a delimiter
        header, width = (header, width - 1) if kinds[-1] == "gap" else (["", *header], width)
    while len(header) > 1 and not header[-1] and (len(header) > width or kinds[len(header) - 1] == "gap"):
        header.pop()
    width = len(header)
    after = at + 1
    while (
        after < first and width > 1 and _is_units(rows[after][1], [row for _, row in rows[after + 1 :]], kinds, spelled)
    ):
        after += 1
    start = rows[after][0] if after < len(rows) else rows[after - 1][0] + 1
    around = [row for _, row in rows[:after] if "number" not in map(spelled.kind, row)]
    return Format(Delimited(delimiter, width, header, around), column_names(header), True, start, after - 1)


def _is_stamped_header(row: list[str], kinds: Sequence[str], spelled: Spelling) -> bool:
    """Whether a row has a time, as sar writes it, and then a different word over each column of numbers."""
    words = [cell for cell, kind in zip(row, kinds, strict=False) if kind == "number"]
    names = {word for word in words if spelled.kind(word) == "text" and not _FAILED.fullmatch(word)}
    return len(row) == len(kinds) and spelled.kind(row[0]) == "date" and len(names) == len(words) > 1


def _titles(rows: list[Row]) -> int:
    """How many rows stand above a blank line at the top of a table of words, and above its header."""
    for count in range(min(4, len(rows) - 3), 0, -1):
        below = [row for _, row in rows[count + 1 :]]
        if rows[count][0] > rows[count - 1][0] + 1 and not any(row in below for _, row in rows[: count + 1]):
            return count
    return 0


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_units(row: list[str], below: list[list[str]], kinds: Sequence[str], spelled: Spelling) -> bool:
    """Whether words under the header are units, and not a first row whose numbers went wrong."""
    if not "".join(row).strip(" -:"):  # a rule under the header, or dashes for no units
        return True
    if not set(map(spelled.kind, row)) <= {"text", "gap"} or all(map(spelled.is_gap, row[1:])):
        return False
    words = {at: cell.strip() for at, cell in enumerate(row[: len(kinds)]) if not spelled.is_gap(cell)}
    names = [at for at, word in words.items() if kinds[at] == "text" and not _UNIT.fullmatch(word)]
    if names and (kinds.count("number") == 1 or any(_recurs(row, at, below) for at in names)):
        return False
    return not any(_FAILED.fullmatch(word) for word in words.values())


def _recurs(row: list[str], at: int, below: list[list[str]]) -> bool:
    return any(other[at : at + 1] == [row[at]] for other in below)


def _heads(row: list[str], below: list[list[str]], kinds: Sequence[str], spelled: Spelling) -> bool:
    """Whether a row that could be data is a header: words that never recur, or labels such as 0, 1, 2 or years."""
    if "number" not in kinds and "date" not in kinds:
        return not all(_recurs(row, at, below) for at in range(len(row)))
    if len(row) > 1 and kinds[0] in ("number", "date") and spelled.kind(row[0]) == "text":
        return True

    def counts_up(labels: Sequence[str]) -> bool:
        whole = [int(label) for label in labels if re.fullmatch(r"\d{1,4}", label.strip())]
        return len(whole) == len(labels) > 0 and whole == list(range(whole[0], whole[0] + len(whole)))

    labels = row[1:] if spelled.kind(row[0]) != "number" else row
    if not counts_up(labels):
        return False
    first = int(labels[0])
    if len(labels) > 2 and 1800 < first < 2200:
        return not any(counts_up(other[-len(labels) :]) for other in below)
    decimals = all(not cell.strip().isdigit() for other in below for cell in other[-len(labels) :])
    return first == 0 and (not row[0].strip() or (decimals and len(labels) > 1))


def _headless(lines: Sequence[str], start: int, titles: int, delimiter: str, width: int, spelled: Spelling) -> Format:
    """A table with no header row, though a comment just above may name its columns, as NumPy writes them."""
    comment = lines[start - 1] if start and records.is_comment(lines[start - 1]) else ""
    header = next(records.rows_of([comment.lstrip("#%/ \t")], delimiter))[1] or []
    named = len(header) == width and all(spelled.kind(name) == "text" for name in header)
    return Format(Delimited(delimiter, width), column_names(header if named else [""] * width), named, start, titles)
