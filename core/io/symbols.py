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
from functools import lru_cache
from typing import Any

import numpy as np

from inferlab.core.alphabet import Alphabet
from inferlab.core.arrays import Bools
from inferlab.core.errors import InputError
from inferlab.core.io import files, text
from inferlab.core.io.files import Source
from inferlab.core.io.reading import Reading

MISSING = ("", "*", "?", "NA", "NaN", "nan", "N/A", "#N/A", "null")
_SAMPLE = 50_000
_LONGEST_SYMBOL = 10_000
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Chunk:
    """Some more symbols, None where missing, with a flag on each that starts a sequence."""

    symbols: Sequence[Any]
    begins: Bools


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
    separator = next((mark for mark in ",;\t" if mark in line), None)
    line = line.strip(" ").rstrip(" ,;\t\r")
    return list(map(_plain, line.split(separator))) if line else []


@lru_cache(maxsize=4096)
def _plain(token: str) -> str:
    token = token.strip().strip('"').strip()
    whole = not token.isdigit() and _NUMBER.fullmatch(token) and float(token).is_integer()
    return str(int(float(token))) if whole else token


def guess_layout(sample: str, suffix: str = "") -> str:
    """Tell the layout from the start of a file. "table" means a header row, or measurements."""
    rows = [tokens for line in sample.splitlines() if (tokens := " ".join(_tokens(line)).split())]
    tokens = [token for row in rows for token in row if token not in MISSING]
    distinct, joined = set(tokens), "".join(tokens)
    if not tokens:
        return "text"
    if all(len(row) == 1 for row in rows) and max(map(len, tokens)) > 11 and joined.isalnum():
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


def _sample(head: str) -> str:
    return head if len(head) <= _SAMPLE else head[: max(head.rfind("\n", 0, _SAMPLE), _SAMPLE // 2)]


def layout_of(head: str, source: Source) -> str:
    """`guess_layout` for a file that begins with `head`."""
    return guess_layout(_sample(head), files.suffix_of(source))


def _whole_tokens(pieces: Iterable[str], source: Source) -> Iterator[str]:
    """Recut text so that no piece ends inside a symbol or a separator."""
    held = ""
    for piece in pieces:
        held += piece
        cut = held.rfind("\n") + 1
        if len(held) - cut > _LONGEST_SYMBOL:
            tail = held[-_LONGEST_SYMBOL:]
            separator = r"[,;\t] *" if re.search(r"[,;\t]", tail) else r"\s"
            starts = [found.end() for found in re.finditer(rf"{separator}(?=[^\s,;])", tail)]
            if not starts:
                raise InputError(
                    f"{files.name_of(source)} has a symbol of over {_LONGEST_SYMBOL:,} characters; see --as"
                )
            cut = len(held) - _LONGEST_SYMBOL + starts[-1]
        yield held[:cut]
        held = held[cut:]
    yield held


def _one_sequence(pieces: Iterable[Sequence[Any]]) -> Iterator[Chunk]:
    for count, symbols in enumerate(filter(None, pieces)):
        begins = np.zeros(len(symbols), dtype=np.bool_)
        begins[0] = count == 0
        yield Chunk(symbols, begins)


def _by_line(pieces: Iterable[str], layout: str, missing: set[str], column: bool) -> Iterator[Chunk]:
    inside = False  # whether the next symbol continues a sequence
    for piece in pieces:
        tokens: list[str] = []
        starts = []
        for place, line in enumerate(piece.split("\n")):
            inside = inside and (column or not place)
            if more := _split(line, layout):
                starts += [len(tokens)] * (not inside)
                tokens += more
                inside = True
        if tokens:
            begins = np.zeros(len(tokens), dtype=np.bool_)
            begins[starts] = True
            yield Chunk(tokens if missing.isdisjoint(tokens) else [None if t in missing else t for t in tokens], begins)


def _split(line: str, layout: str) -> list[str]:
    return list(line) if layout == "characters" else _tokens(line)


def parse(
    pieces: Iterable[str], source: Source, reading: Reading, layout: str | None, prose: str = "text"
) -> tuple[str, Iterator[Chunk]]:
    """The layout, and the symbols of text that arrives in pieces.

    `layout` is the default for `reading.layout`. With neither it is guessed, and prose gets the layout `prose`.
    """
    pieces = (piece.replace("\r\n", "\n").replace("\r", "\n") for piece in pieces)
    head = next(pieces, "")
    pieces = itertools.chain([head], pieces)
    sample = _sample(head)
    if not (layout := reading.layout or layout):
        layout = layout_of(head, source)
        spaced = layout == "characters" and prose == "words" and " " in sample.strip()  # prose in another script
        layout = prose if layout == "text" or spaced else layout
    if layout == "table":
        raise InputError(f"{files.name_of(source)} looks like a table, not symbols; say --as text or --as sequences")
    if layout == "text":
        return layout, _one_sequence(text.stream_letters(pieces))
    if layout == "words":
        return layout, _one_sequence(map(text.words, _whole_tokens(pieces, source)))
    column = "\n" in sample and all(len(_split(line, layout)) <= 1 for line in sample.split("\n"))
    if layout == "characters":
        return layout, _by_line(pieces, layout, {"*", *reading.missing}, column)
    return layout, _by_line(_whole_tokens(pieces, source), layout, {*MISSING, *reading.missing}, column)


def stream(source: Source, reading: Reading, layout: str | None = None) -> tuple[str, Iterator[Chunk]]:
    """`parse` for a file or pipe, in constant memory."""
    return parse(files.stream_text(source, reading.encoding), source, reading, layout)


def read(source: Source, reading: Reading, layout: str | None = None, prose: str = "text") -> Symbols:
    return from_text(files.read_text(source, reading.encoding), source, reading, layout, prose)


def from_text(
    content: str, source: Source, reading: Reading, layout: str | None = None, prose: str = "text"
) -> Symbols:
    layout, pieces = parse([content], source, reading, layout, prose)
    chunks = list(pieces)
    if not chunks:
        raise InputError(f"{files.name_of(source)} has no symbols when read as {layout}; check the file, or see --as")
    joined = chunks[0].symbols if len(chunks) == 1 else [symbol for chunk in chunks for symbol in chunk.symbols]
    starts = np.flatnonzero(np.concatenate([chunk.begins for chunk in chunks])).tolist()
    return Symbols(layout, [joined[begin:end] for begin, end in itertools.pairwise([*starts, len(joined)])])


def layout_for(alphabet: Alphabet) -> str | None:
    """The layout that a model's alphabet implies, for a model that does not record one."""
    if set(alphabet) == set(text.LETTERS):
        return "text"
    return None if all(len(str(symbol)) == 1 for symbol in alphabet) else "sequences"


def conform(symbols: Sequence[Any], alphabet: Alphabet) -> tuple[Sequence[Any], int]:
    """Symbols read from a file as the alphabet spells them, and how many it lacks. Those become missing steps."""
    if isinstance(symbols, str) and alphabet == text.LETTERS:
        return symbols, 0
    conformed = list(map({str(symbol): symbol for symbol in alphabet}.get, symbols))
    return conformed, conformed.count(None) - (0 if isinstance(symbols, str) else symbols.count(None))
