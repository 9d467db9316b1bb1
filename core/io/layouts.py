"""Telling, from the start of a file, what kind of symbols it holds and how its lines are written."""

import csv
import dataclasses
import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from inferlab.core.io import records, text
from inferlab.core.io.cells import Spelling
from inferlab.core.io.spellings import FEW, plain, visible

MISSING = frozenset({"", "*", "?", "NA", "NaN", "nan", "N/A", "n/a", "#N/A", "null", "NULL"})
SEPARATORS = "\t;|,"
BRACKETS = str.maketrans({"[": "\n", "]": "", "\n": " "})  # makes a line of each list
_SAMPLE = 50_000
_FENCE = re.compile(r"^```\w*$", re.MULTILINE)
_NUMBER = re.compile(r"[-+]?[$€£¥]?(\d+(?:,\d{3})*(?:[.,]\d*)?|\.\d+)([eE][-+]?\d+)? ?[%$€£¥]?")
_REMARK = re.compile(r"# [^\W\d][a-z]{2}")
_RECORD = re.compile(r'\s*\{\s*".*\}\s*|\|.*\|\s*')  # a line of JSON Lines, or of a Markdown table
_ENGLISH = frozenset({"the", "and", "of", "to", "in", "is", "it", "was", "that", "on", "be", "you", "we", "with"})

Rows = Sequence[Sequence[str]]


def tidied(lines: str) -> str:
    """Without the code fence that comes with pasted text, and with each quoted cell on one line."""
    return records.unbroken(_FENCE.sub("", lines) if "```" in lines else lines)


@dataclass(frozen=True)
class Form:
    """A layout, and the details that its lines leave open."""

    layout: str
    separator: str | None = None  # " " is any white space and "\n" none; with None, each line shows its own
    column: bool = False  # a line holds one symbol, so the lines are one sequence
    heading: int = 0  # lines above the data
    named: bool = False  # a line starts with its name or number
    bracketed: bool = False  # lists, as Python and JSON write them
    fasta: bool = False
    remarks: bool = False  # a line such as "# second day" is a comment, since # is no symbol

    def split(self, line: str) -> list[str]:
        """Separators at the end of a line are a spreadsheet's padding."""
        if self.layout == "characters":
            return list(line)
        if self.remarks and _REMARK.match(line):
            return []
        separator = self.separator or next((mark for mark in SEPARATORS if mark in line), " ")
        line = line.strip(" ").rstrip(f" \t{separator}")
        quoted = '"' in line and line.count('"') % 2 == 0 and ' " ' not in line and separator not in '"\n'
        if quoted and len(separator) == 1 and len(line) < csv.field_size_limit():
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        else:
            cells = line.split(None if separator == " " else separator) if line else []
        return list(map(plain, cells))

    @property
    def skipped(self) -> str:
        """What is not read as symbols, in words."""
        lines = "the first line" if self.heading == 1 else f"the first {self.heading} lines"
        parts = {f"{lines} as a heading": self.heading, "the first column as names": self.named}
        return " and ".join(part for part, skipped in parts.items() if skipped)


def sample_of(head: str) -> str:
    """The start of a text, ending with a line if its lines are short."""
    cut = head if len(head) <= _SAMPLE else head[: max(head.rfind("\n", 0, _SAMPLE), _SAMPLE // 2)]
    return tidied(visible(records.unix_lines(cut)))


def _separator(lines: Sequence[str]) -> str | None:
    """A mark separates symbols if it leaves no more than a few words to a cell."""
    if _lone_symbols(lines):
        return "\n"
    lines = [records.unbroken(line, "\t") for line in lines]
    body = "\n".join(line.strip(" ") for line in lines)
    for mark in sorted(SEPARATORS, key=lambda mark: 2 * sum(mark in line for line in lines) <= len(lines)):
        marks, words = body.count(mark), len(body.replace(mark, " ").split())
        rare = 4 * sum(mark in line for line in lines) < sum(bool(re.search(rf"\S[ {SEPARATORS}]", x)) for x in lines)
        alone = marks == body.count(f" {mark} ") and 3 * marks < words - len(lines)  # punctuation, as in DT NN , VB
        if marks and not (rare or alone) and 3 * (marks + len(lines)) >= words:
            return mark
    if " " not in body:
        return None
    return "\n" if _phrases([line.strip(' "') for line in lines]) else " "


def _lone_symbols(lines: Sequence[str]) -> bool:
    """Whether nearly every line is one word, and the few others are no sequences of those words."""
    cells = [re.split(f"[ {SEPARATORS}]+", line.strip(f' "{SEPARATORS}')) for line in lines]
    alone, longer = {row[0] for row in cells if len(row) == 1}, [row for row in cells if len(row) > 1]
    padded = any(line.rstrip().endswith(tuple(SEPARATORS)) for line in lines)
    return 0 < 10 * len(longer) <= len(lines) and not (padded or any(map(alone.issuperset, longer)))


def _phrases(lines: Sequence[str]) -> bool:
    """Whether each line is one symbol, such as "light rain": a few lines keep coming, and no others of their words."""
    counts = Counter(lines)
    strays = {line for line, count in counts.items() if count == 1}
    phrases = [line.split() for line in counts.keys() - (strays if 20 * len(strays) <= len(lines) else set())]
    words = {word for phrase in phrases for word in phrase}
    if len(lines) < 6 or not _repetitive(lines) or len(phrases) > len(words) or max(map(len, phrases)) > 4:
        return False
    unique = len(set(map(frozenset, phrases))) == len(phrases) and all(len(set(one)) == len(one) for one in phrases)
    return unique and not any(map(_NUMBER.fullmatch, words)) and max(map(len, words)) > 2


def _observed(rows: Rows) -> list[str]:
    return [cell for row in rows for cell in row if cell not in MISSING]


def _numeric(cells: Collection[str]) -> bool:
    return all(_NUMBER.fullmatch(cell) for cell in set(cells))


def _repetitive(cells: Sequence[str], times: float = 1.5) -> bool:
    """Whether cells come from a closed set. Prose, however long, keeps bringing words that it uses once."""
    counts = Counter(cells)
    closed = len(counts) <= FEW or 5 * sum(count == 1 for count in counts.values()) < len(counts)
    return bool(cells) and closed and len(cells) >= times * len(counts)


def _heading(rows: Rows, places: Sequence[int], known: Collection[str]) -> int:
    """How many rows at the top are a title or a header: none of their cells comes again.

    `places` has the line of each row.
    """
    if len(rows) > 2 and len(rows[0]) > 1 and list(rows[0]) == ["", *map(str, range(len(rows[0]) - 1))]:
        return 1  # as pandas numbers its columns
    for count in range(min(4, len(rows) - 1), 0, -1):
        top, body = _observed(rows[:count]), _observed(rows[count:])
        if not (body and set(body).isdisjoint(top)) or any(cell in known for cell in top):
            continue
        if any(_numeric(_observed([row])) for row in rows[:count]):
            continue
        above = rows[count - 2]
        title = (
            count == 1 or places[count - 1] > places[count - 2] + 1 or " " in above[0] or len(above) != len(rows[count])
        )
        # Names down the side say nothing about what the symbols are.
        inner = _observed([row[1:] or row for row in rows[count:]])
        worded = (
            title and _repetitive(inner) and len(set(inner)) > 1 and len(rows) - count >= 3 and max(map(len, top)) > 1
        )
        alone = all(set(_observed([row[1:] or row])).isdisjoint(inner) for row in rows[:count])
        if alone and (_numeric(inner) or worded) and len(set(rows[count - 1])) >= len(_observed([rows[count - 1]])):
            return count
    return 0


def _named(rows: Rows, known: Collection[str]) -> bool:
    """Whether the first cell of each row is its name, date or number."""
    names, rest = [row[0] for row in rows], _observed([row[1:] for row in rows])
    if len(rows) < 3 or len(set(names)) < len(names) or all(name in known for name in names) or not _repetitive(rest):
        return False
    if all(name.isdecimal() and len(name) < 19 for name in names):
        counting = all(int(b) == int(a) + 1 for a, b in itertools.pairwise(names))
        if counting and len(names) > len(set(rest)) + 1:
            return True
        if _numeric(rest) and min(map(len, names)) <= max(map(len, rest)):
            return False
    return set(rest).isdisjoint(names) and (min(map(len, names)) > 1 or _numeric(names) != _numeric(rest))


def _by_rows(sample: str, delimiter: str | None, known: Collection[str]) -> tuple[Form, Rows, Rows]:
    """The form of a file of separated symbols, its heading, and its rows without their names."""
    bracketed = bool(re.match(r"\s*\[", sample)) and not re.search(r"\](?![\s,\]]*(\[|$))", sample)
    lines = (sample.translate(BRACKETS) if bracketed else sample).split("\n")
    places = [place for place, line in enumerate(lines) if line.strip(f' "{SEPARATORS}')]
    remarks = "#" not in known and not all(lines[place].startswith("#") for place in places)
    leading = itertools.takewhile(lambda place: re.match(r"[#%] \S*\w\w|sep=.$", lines[place]), places[:-1])
    above = max(leading, default=-1) + 1 if remarks else 0
    places = [place for place in places if place >= above and not (remarks and _REMARK.match(lines[place]))]
    delimiter = records.named_delimiter(delimiter)
    form = Form("sequences", delimiter or _separator([lines[place] for place in places]), bracketed=bracketed)
    rows = [form.split(lines[place]) or [""] for place in places]
    count = _heading(rows, places, known)
    top, rows = rows[:count], rows[count:]
    if count and not delimiter and form.separator == " " and all(len(row) == 1 for row in rows):
        top = [[lines[place]] for place in places[:count]]  # one column, with spaces in its name
    named = _named(rows, known)
    rows = [row[named:] for row in rows]
    column = "\n" in sample and all(len(row) <= 1 for row in rows)
    heading = places[count - 1] + 1 if count else above
    return dataclasses.replace(form, column=column, heading=heading, named=named, remarks=remarks), top, rows


def _by_characters(sample: str, known: Collection[str] = ()) -> Form:
    lines = [line.rstrip() for line in sample.split("\n")]
    records = sample.lstrip().startswith(">") and all(re.fullmatch(r">.*|[A-Za-z*-]*", line) for line in lines)
    if records and any(line[:1].isalpha() for line in lines):
        return Form("characters", fasta=True)
    heading = 0
    for count in range(1, min(5, len(lines))):  # a title is mostly of characters that the data does not have
        title, body = set(lines[count - 1]), "".join(lines[count:])
        foreign = title.difference(body, known)
        if len(foreign) > max(2, len(title) / 2) and len(body) > 5 * len(set(body)) > 0 and " " not in body:
            heading = count
    column = len(lines) > 1 and all(len(line) <= 1 for line in lines[heading:])
    return Form("characters", column=column, heading=heading)


def _strings(cells: Sequence[str]) -> bool:
    """Whether lines are strings of symbols, such as HTTH, 00101 or DNA, and not each a symbol."""
    joined = "".join(cells)
    characters, longest = set(joined) - {"*"}, max(map(len, cells))
    if longest == 1 or not re.fullmatch(r"(?:[^\W_]|[*-])+", joined) or (_numeric(cells) and "-" in joined):
        return False
    if len(cells) > 3 and _repetitive(cells) and len(set(cells)) <= FEW and len(characters) > 2:
        return False
    if joined.isdigit():
        return len(joined) > 11 * len(cells) or (len(characters) == 2 and len(joined) >= 4 * len(cells))
    return len(joined) > 11 * len(cells) or (len(characters) <= 5 and len(joined) >= 2 * len(characters) + 2)


def _measurements(rows: Rows) -> bool:
    """Whether numbers are measured. Codes are whole, and few, or else run up from 0 or 1 in ragged or long rows."""
    distinct = set(_observed(rows))
    if not all(re.fullmatch(r"[-+]?\d{1,18}", cell) for cell in distinct):
        return True
    widths, values = set(map(len, rows)), list(map(int, distinct))
    if len(widths) > 1 or len(rows) == 1 or len(values) <= FEW:
        return False
    return not (min(values) in (0, 1) and max(values) < 2 * len(values)) or 1 < max(widths) <= 4


def _prose(sample: str, cells: Sequence[str], form: Form) -> bool:
    if max(map(len, cells)) == 1:
        return False
    if len(cells) <= sample.count("\n") + 1 and sample.count(text.SPACE) > 4 * len(cells):
        return True  # already in the 27 symbols
    words = [word.lower() for cell in cells for word in cell.split()]
    common = [word for word in words if word in _ENGLISH and not sample.isupper()]
    if form.separator in (" ", "\n") and len(set(common)) > 1 and 10 * len(common) > len(words):
        return True
    coded = sum(bool(re.search(r"[\d_/]", cell)) for cell in cells) > 0.8 * len(cells) > 1
    sentences = not form.column and re.search(r"\w\w[.!?](\s|$)", sample)
    tight = form.separator not in (None, " ", "\n") and f"{form.separator} " not in sample
    return not (coded or tight or (_repetitive(cells) and not sentences))


def guess(sample: str, suffix: str = "", delimiter: str | None = None) -> str:
    """The layout of a file that starts with `sample`. "table" means named columns, or measurements."""
    strings = _by_characters(sample)
    lines = [line.rstrip() for line in sample.split("\n")[strings.heading :] if line.strip()]
    if 2 * sum(bool(_RECORD.fullmatch(line)) for line in lines) > len(lines):
        return "table"
    if strings.fasta or (lines and not delimiter and _strings(lines)):
        return "characters"
    form, top, rows = _by_rows(sample, delimiter, ())
    if not (cells := _observed(rows)):
        return "table" if top else "sequences" if rows else "text"
    if len(rows) > 1 and _heads_gaps(rows):
        return "table"
    widths = set(map(len, rows))
    if suffix in (".csv", ".tsv") and len(rows) == 1 and len(set(cells)) == len(cells) and not _numeric(cells):
        return "table"  # a header, with no rows under it
    if not (_numeric(cells) or delimiter or form.bracketed) and _prose(sample, cells, form):
        if suffix in (".csv", ".tsv") and len(rows) > 1 and (len(widths) == 1 or form.separator not in (" ", None)):
            return "table"
        if sum(map(str.isdigit, sample)) > sum(map(str.isalpha, sample)):
            return "table"
        latin = len(text.letters(sample).replace(text.SPACE, ""))
        return "text" if 2 * latin >= sum(map(str.isalpha, sample)) else "characters"
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    if 4 * len(numbers) > len(cells) and _measurements(rows if len(numbers) == len(cells) else [numbers]):
        return "table"
    if top and len(top[-1]) >= max(widths):
        # Columns t1, t2, t3 ... are the steps of a sequence.
        steps = len(top[-1]) > 4 and all(name[-1:].isdigit() for name in top[-1][1:]) and len(set(cells)) <= 10
        return "sequences" if steps else "table"
    return "table" if _columns_differ(rows) else "sequences"


def _heads_gaps(rows: Rows) -> bool:
    """Whether the first row is a header with only missing values under it."""
    names = set(_observed(rows[:1]))
    gaps = all(Spelling().is_gap(cell) for row in rows[1:] for cell in row)
    return gaps and len(names) == len(rows[-1]) and not _numeric(names) and not any(map(Spelling().is_gap, names))


def _columns_differ(rows: Rows) -> bool:
    """Whether rows are records, in which each column has its own values."""
    width = Counter(map(len, rows)).most_common(1)[0][0]
    alike = [row for row in rows if len(row) == width]
    if width < 2 or len(alike) < max(4, 0.9 * len(rows)):
        return False
    columns = [set(column) - MISSING for column in zip(*alike, strict=True)]
    apart = sum(map(len, columns)) < 1.1 * len(set().union(*columns))
    return apart and max(map(len, columns)) > 1


def form_of(sample: str, layout: str, delimiter: str | None = None, known: Collection[str] = ()) -> Form:
    """The details of a file in this layout. A `known` symbol is never taken for a heading or a name."""
    if layout not in ("characters", "sequences"):
        return Form(layout)
    return _by_rows(sample, delimiter, known)[0] if layout == "sequences" else _by_characters(sample, known)


def other_columns(sample: str, delimiter: str | None, known: Collection[str]) -> bool:
    """Whether this is a table with a whole column of something other than the `known` symbols."""
    rows = _by_rows(sample, delimiter, known)[2]
    strange = any(set(column).isdisjoint(known) for column in zip(*rows, strict=False))
    return strange and min(map(len, rows)) > 1 and guess(sample, delimiter=delimiter) == "table"
