"""Files of symbols, in one of four layouts.

text        prose, as one sequence over a to z and _
words       prose, as one sequence of lower-case words
characters  each line is a sequence and each character a symbol, as in DNA or coin tosses
sequences   each line is a sequence of symbols with spaces, commas or semicolons between them

Where every line holds one symbol, the lines together are one sequence.
"""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from inferlab.core.alphabet import Alphabet
from inferlab.core.errors import InputError
from inferlab.core.io import files, text
from inferlab.core.io.files import Source
from inferlab.core.io.reading import Reading

MISSING = ("", "*", "?", "NA", "NaN", "nan", "N/A", "#N/A", "null")
_SAMPLE = 50_000
_LONGEST_SYMBOL = 10_000
_SEPARATOR = re.compile(r" *[,;\t] *|\s+")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")

Piece = tuple[int, Sequence[Any]]  # the number of a sequence, and some more of its symbols (None where missing)


@dataclass(frozen=True)
class Symbols:
    layout: str
    sequences: list[Sequence[Any]]

    @property
    def alphabet(self) -> Alphabet | None:
        """Fixed for text, so that a letter absent from one chapter can still be scored in another."""
        return text.LETTERS if self.layout == "text" else None

    def describe(self) -> str:
        count, steps = len(self.sequences), sum(map(len, self.sequences))
        gaps = sum(sequence.count(None) for sequence in self.sequences if not isinstance(sequence, str))
        return (
            f"{steps:,} symbols in {count:,} sequence{'s' * (count != 1)}"
            f"{f', {gaps:,} of them missing' if gaps else ''} (--as {self.layout})"
        )


def _tokens(line: str) -> list[str]:
    """Separators at the end of a line are a spreadsheet's padding. 1.0000e+00, as MATLAB saves it, is the symbol 1."""
    tokens = _SEPARATOR.split(line.strip(" ").rstrip(" ,;\t\r")) if line.strip(" ,;\t\r") else []
    spelling = {token: _plain(token.strip('"').strip()) for token in set(tokens)}
    return [spelling[token] for token in tokens]


def _plain(token: str) -> str:
    whole = not token.isdigit() and _NUMBER.fullmatch(token) and float(token).is_integer()
    return str(int(float(token))) if whole else token


def guess_layout(sample: str, suffix: str = "") -> str:
    """Tell the layout from the start of a file. "table" means a header row, or measurements."""
    rows = [tokens for line in sample.splitlines() if (tokens := _tokens(line))]
    tokens = [token for row in rows for token in row if token not in MISSING]
    distinct, joined = set(tokens), "".join(tokens)
    if not tokens:
        return "text"
    if all(len(row) == 1 for row in rows) and max(map(len, tokens)) > 11 and "_" not in joined and "." not in joined:
        return "characters"
    if all(_NUMBER.fullmatch(token) for token in distinct):
        return "sequences" if all(token.lstrip("-").isdigit() for token in distinct) else "table"
    later = {token for row in rows[1:] for token in row}
    repetitive = len(distinct) <= 40 and len(tokens) >= 2.5 * len(distinct) and not re.search("[.!]", joined)
    headed = len(rows) > 3 and later.isdisjoint(rows[0])
    if suffix in (".csv", ".tsv", ".dat") or repetitive or max(map(len, tokens)) == 1:
        return "table" if headed or not (repetitive or later.issuperset(rows[0]) or len(rows) < 4) else "sequences"
    if sum(map(str.isdigit, joined)) > sum(map(str.isalpha, joined)):
        return "table"
    latin = len(text.letters(joined).replace(text.SPACE, ""))
    return "text" if 2 * latin >= sum(map(str.isalpha, joined)) else "characters"


def _whole_tokens(pieces: Iterable[str], source: Source) -> Iterator[str]:
    """Recut text so that no piece ends inside a symbol or a separator."""
    held = ""
    for piece in pieces:
        held += piece
        cut = held.rfind("\n") + 1
        if len(held) - cut > _LONGEST_SYMBOL:
            starts = [found.end() for found in re.finditer(r"[\s,;](?=[^\s,;])", held[-_LONGEST_SYMBOL:])]
            if not starts:
                raise InputError(f"{files.name_of(source)} has a symbol of over {_LONGEST_SYMBOL:,} characters; see --as")
            cut = len(held) - _LONGEST_SYMBOL + starts[-1]
        yield held[:cut]
        held = held[cut:]
    yield held


def _by_line(pieces: Iterable[str], layout: str, missing: set[str], column: bool) -> Iterator[Piece]:
    number, open_line = 0, False
    for piece in pieces:
        if column:
            tokens = [token for line in piece.split("\n") for token in _split(line, layout)]
            yield 0, [None if token in missing else token for token in tokens]
            continue
        for place, line in enumerate(piece.split("\n")):
            if place and open_line:
                number, open_line = number + 1, False
            if tokens := _split(line, layout):
                open_line = True
                yield number, [None if token in missing else token for token in tokens]


def _split(line: str, layout: str) -> list[str]:
    return list(line) if layout == "characters" else _tokens(line)


def parse(pieces: Iterable[str], source: Source, reading: Reading, layout: str | None) -> tuple[str, Iterator[Piece]]:
    """The layout, and the symbols of text that arrives in pieces. `layout` is the default for `reading.layout`."""
    pieces = (piece.replace("\r\n", "\n").replace("\r", "\n") for piece in pieces)
    head = next(pieces, "")
    pieces = itertools.chain([head], pieces)
    sample = head if len(head) <= _SAMPLE else head[: max(head.rfind("\n", 0, _SAMPLE), _SAMPLE // 2)]
    layout = reading.layout or layout or guess_layout(sample, files.suffix_of(source))
    if layout == "table":
        raise InputError(f"{files.name_of(source)} looks like a table, not symbols; say --as text or --as sequences")
    if layout == "text":
        return layout, ((0, letters) for letters in text.stream_letters(pieces))
    if layout == "words":
        return layout, ((0, text.words(piece)) for piece in _whole_tokens(pieces, source))
    column = "\n" in sample and all(len(_split(line, layout)) <= 1 for line in sample.split("\n"))
    if layout == "characters":
        return layout, _by_line(pieces, layout, {"*", *reading.missing}, column)
    return layout, _by_line(_whole_tokens(pieces, source), layout, {*MISSING, *reading.missing}, column)


def stream(source: Source, reading: Reading, layout: str | None = None) -> tuple[str, Iterator[Piece]]:
    """`parse` for a file or pipe, in constant memory."""
    return parse(files.stream_text(source, reading.encoding), source, reading, layout)


def read(source: Source, reading: Reading, layout: str | None = None) -> Symbols:
    layout, pieces = parse([files.read_text(source, reading.encoding)], source, reading, layout)
    sequences: list[Sequence[Any]] = []
    for _, group in itertools.groupby(pieces, key=lambda piece: piece[0]):
        parts = [symbols for _, symbols in group]
        sequences.append(parts[0] if len(parts) == 1 else list(itertools.chain.from_iterable(parts)))
    if not any(map(len, sequences)):
        raise InputError(f"{files.name_of(source)} has no symbols when read as {layout}; check the file, or see --as")
    return Symbols(layout, sequences)


def layout_for(alphabet: Alphabet) -> str | None:
    """The layout that a model's alphabet implies, for a model that does not record one."""
    return "text" if set(alphabet) == set(text.LETTERS) else None


def conform(symbols: Sequence[Any], alphabet: Alphabet) -> tuple[Sequence[Any], int]:
    """Symbols read from a file as the alphabet spells them, and how many it lacks. Those become missing steps."""
    if isinstance(symbols, str) and alphabet == text.LETTERS:
        return symbols, 0
    known = {str(symbol): symbol for symbol in alphabet}
    conformed = [None if symbol is None else known.get(str(symbol)) for symbol in symbols]
    return conformed, conformed.count(None) - (0 if isinstance(symbols, str) else symbols.count(None))
