"""Files of symbols, in one of four layouts.

text        prose, as one sequence over a to z and _
words       prose, as one sequence of lower-case words
characters  each line is a sequence and each character a symbol, as in DNA or coin tosses
sequences   each line is a sequence of symbols with spaces, commas or semicolons between them

Where every line holds one symbol, the lines together are one sequence. `layouts` tells which a file has.
`read` also takes a table with a column of symbols.
"""

import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from inferlab.core.alphabet import Alphabet
from inferlab.core.arrays import Bools
from inferlab.core.errors import InputError, require_memory
from inferlab.core.io import files, layouts, matrices, observations, records, spellings, tables, text
from inferlab.core.io.files import Source
from inferlab.core.io.layouts import Form
from inferlab.core.io.ordering import Steps
from inferlab.core.io.reading import Reading
from inferlab.core.io.tables import Table
from inferlab.core.io.wording import counted

_LONGEST_SYMBOL = 10_000
_PIECE = 2**18
_OPEN_QUOTE = re.compile(r'(?<![^,;|\t\n])"(?!\s)[^"]*\Z')


@dataclass(frozen=True)
class Chunk:
    """Some more symbols, None where missing, with a flag on each that starts a sequence."""

    symbols: Sequence[Any]
    begins: Bools


@dataclass(frozen=True)
class Symbols:
    layout: str
    sequences: list[Sequence[Any]]
    remarks: tuple[str, ...] = ()  # on what was skipped or corrected

    @property
    def alphabet(self) -> Alphabet | None:
        """Fixed for text, so that a letter absent from one chapter can still be scored in another."""
        return text.LETTERS if self.layout == "text" else None

    def describe(self) -> str:
        count, steps = len(self.sequences), sum(map(len, self.sequences))
        gaps = sum(sequence.count(None) for sequence in self.sequences if not isinstance(sequence, str))
        different = len(set().union(*self.sequences) - {None})
        missing = f", {gaps:,} missing" if gaps else ""
        size = f"{counted(steps, 'symbol')} in {counted(count, 'sequence')}, {different:,} different{missing}"
        return "; ".join([f"{size} (--as {self.layout})", *self.remarks])


def layout_of(head: str, source: Source, delimiter: str | None = None) -> str:
    """The layout of a file that begins with `head`."""
    return layouts.guess(layouts.sample_of(head), files.suffix_of(source), delimiter)


def _whole_tokens(pieces: Iterable[str], source: Source, separator: str | None = " ") -> Iterator[str]:
    """Recut text so that no piece ends inside a symbol or a separator."""
    held = ""
    for piece in pieces:
        held += piece
        cut = held.rfind("\n") + 1
        if len(held) - cut > _LONGEST_SYMBOL:
            tail = held[-_LONGEST_SYMBOL:]
            marks = re.escape(separator or layouts.SEPARATORS)
            gap = rf"[{marks}] *" if separator != " " and re.search(f"[{marks}]", tail) else r"\s"
            starts = [found.end() for found in re.finditer(rf"{gap}(?=[^\s{marks}])", tail)]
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


def _without_heading(pieces: Iterable[str], lines: int) -> Iterator[str]:
    """A heading lies within the first piece, where it was found."""
    for place, piece in enumerate(pieces):
        yield piece if place else piece.split("\n", lines)[-1]


def _trimmed(pieces: Iterable[str]) -> Iterator[str]:
    """Without the white space at the ends of lines."""
    held = ""
    for piece in pieces:
        whole = held + piece
        kept = whole.rstrip(" \t")
        held = whole[len(kept) :][:_LONGEST_SYMBOL]
        yield "\n".join(line.rstrip(" \t") for line in kept.split("\n"))


def _records(pieces: Iterable[str]) -> Iterator[str]:
    """FASTA as one line for each record, without its name."""
    held = ""
    for piece in pieces:
        whole = held + piece
        held = ">" if whole.rfind(">") > whole.rfind("\n") else ""
        yield "\n".join("".join(part.split()) for part in re.split(">.*", whole))


def _by_line(pieces: Iterable[str], form: Form, missing: set[str]) -> Iterator[Chunk]:
    inside = False  # whether the next symbol continues a sequence
    name = form.named  # whether the next cell is the name of its line
    split = lru_cache(maxsize=4096)(form.split) if form.column else form.split
    for piece in pieces:
        tokens: list[str] = []
        starts = []
        for place, line in enumerate(piece.split("\n")):
            if place:
                inside, name = inside and form.column, form.named
            more = split(line)
            if more and name:
                more, name = more[1:] or ([""] if form.column else []), False
            if more:
                if not inside:
                    starts.append(len(tokens))
                tokens += more
                inside = True
        if tokens:
            begins = np.zeros(len(tokens), dtype=np.bool_)
            begins[starts] = True
            yield Chunk(tokens if missing.isdisjoint(tokens) else [None if t in missing else t for t in tokens], begins)


def _form(head: str, source: Source, reading: Reading, layout: str | None, prose: str, known: Collection[str]) -> Form:
    sample = layouts.sample_of(head)
    if not (layout := reading.layout or layout):
        layout = layout_of(head, source, reading.delimiter)
        spaced = layout == "characters" and prose == "words" and sample.count(" ") > 2 * sample.count(">")
        if layout == "text" or (spaced and not sample.isascii()):  # prose, perhaps in another script
            layout = prose
    if (
        known
        and layout == "sequences"
        and not reading.layout
        and layouts.other_columns(sample, reading.delimiter, known)
    ):
        raise InputError(
            f"{files.name_of(source)} looks like a table, and the model takes symbols alone; keep just their column, "
            "or see --as"
        )
    if layout == "table":
        raise InputError(f"{files.name_of(source)} looks like a table, not symbols; say --as text or --as sequences")
    return layouts.form_of(sample, layout, reading.delimiter, known)


def _tidied(pieces: Iterable[str]) -> Iterator[str]:
    """`layouts.tidied`, holding back a quoted cell that may go on in the next piece."""
    held = ""
    for piece in pieces:
        whole = held + piece
        opened = _OPEN_QUOTE.search(whole, max(len(whole) - 200, 0))
        cut = opened.start() if opened else len(whole)
        yield layouts.tidied(whole[:cut])
        held = whole[cut:]
    yield held


def parse(
    pieces: Iterable[str],
    source: Source,
    reading: Reading,
    layout: str | None,
    prose: str = "text",
    alphabet: Alphabet | None = None,
) -> tuple[Form, Iterator[Chunk]]:
    """The form, and the symbols of text that arrives in pieces.

    `layout` is the default for `reading.layout`. With neither it is guessed, and prose gets the layout `prose`.
    A symbol of a model's `alphabet` is always a symbol, even if it is spelled like a gap or stands like a heading.
    """
    pieces = map(spellings.visible, map(records.unix_lines, pieces))
    head, known = next(pieces, ""), set(map(str, alphabet or ()))
    form, pieces = _form(head, source, reading, layout, prose, known), itertools.chain([head], pieces)
    if form.layout == "text":
        return form, _one_sequence(text.stream_letters(pieces))
    if form.layout == "words":
        return form, _one_sequence(map(text.words, _whole_tokens(pieces, source)))
    pieces = _tidied(pieces)
    if form.bracketed:
        pieces = (piece.translate(layouts.BRACKETS) for piece in pieces)
    pieces = _without_heading(pieces, form.heading)
    if form.layout == "characters":
        pieces, gaps = _records(pieces) if form.fasta else _trimmed(pieces), {"*"}
    else:
        pieces, gaps = _whole_tokens(pieces, source, form.separator), set(layouts.MISSING)
    return form, _by_line(pieces, form, (gaps - known).union(reading.missing))


def stream(
    source: Source, reading: Reading, layout: str | None = None, alphabet: Alphabet | None = None
) -> tuple[Form, Iterator[Chunk]]:
    """`parse` for a file or pipe, in constant memory."""
    return parse(files.stream_text(source, reading.encoding), source, reading, layout, alphabet=alphabet)


def _is_table(head: str, source: Source, delimiter: str | None, layout: str | None, alphabet: Alphabet | None) -> bool:
    if layout == "sequences" and alphabet:
        return layouts.other_columns(layouts.sample_of(head), delimiter, set(map(str, alphabet)))
    return layout in (None, "table") and layout_of(head, source, delimiter) == "table"


def load(
    source: Source,
    reading: Reading,
    layout: str | None = None,
    prose: str = "text",
    alphabet: Alphabet | None = None,
) -> Symbols | Table:
    """A whole file, as symbols or as the table that it is. `layout` is that of an earlier file of the same symbols."""
    content, name = files.read_bytes(source), files.name_of(source)
    if reading.layout == "table" or reading.transpose or matrices.is_binary(content):
        return tables.from_bytes(content, name, reading)
    decoded = files.decode(content, source, reading.encoding)
    if not reading.layout and _is_table(decoded, source, reading.delimiter, layout, alphabet):
        return tables.from_text(decoded, name, reading)
    layout = "sequences" if layout == "table" else layout
    return from_text(decoded, source, reading, layout, prose, alphabet)


def read(
    source: Source, reading: Reading, layout: str | None = None, prose: str = "text", alphabet: Alphabet | None = None
) -> Symbols:
    """`load`, taking a table's column of symbols: the one that suits the `alphabet`, or else the only one."""
    if isinstance(found := load(source, reading, layout, prose, alphabet), Symbols):
        return found
    found.require_values()
    suited = [name for name in found.names if alphabet and _suits(found, name, alphabet)]
    try:
        rows = observations.symbol_column(found, suited if len(suited) == 1 else None, None).rows(found)
    except InputError as error:  # a lab has no --columns
        raise InputError(re.sub(r";[^;]*--columns.*", "; keep just the column of symbols", str(error))) from None
    steps = Steps.of(rows)
    remarks = (f"from {rows.titles[0]}", *(note.removesuffix(".") for note in steps.notes))
    read = Symbols("table", [part.tolist() for part in steps.sequences], remarks)
    return read if alphabet else _one_spelling(read)


def _suits(table: Table, name: str, alphabet: Alphabet) -> bool:
    known, unseen = conform(observations.symbols_in(table, name).tolist(), alphabet)
    return len(known) - known.count(None) > unseen


def _one_spelling(read: Symbols) -> Symbols:
    if not (slips := spellings.symbol_slips(itertools.chain.from_iterable(read.sequences))):
        return read
    sequences: list[Sequence[Any]] = [[slips.get(symbol, symbol) for symbol in one] for one in read.sequences]
    return Symbols(read.layout, sequences, (*read.remarks, f"read {spellings.describe(slips)}"))


def from_text(
    content: str,
    source: Source,
    reading: Reading,
    layout: str | None = None,
    prose: str = "text",
    alphabet: Alphabet | None = None,
) -> Symbols:
    require_memory(40.0 * len(content), f"reading {files.name_of(source)}", "split it")
    pieces = (content[at : at + _PIECE] for at in range(0, len(content), _PIECE))
    form, found = parse(pieces, source, reading, layout, prose, alphabet)
    if not (chunks := list(found)):
        name = files.name_of(source)
        raise InputError(f"{name} has no symbols when read as {form.layout}; check the file, or see --as")
    parts: list[Any] = [chunk.symbols for chunk in chunks]
    joined = "".join(parts) if form.layout == "text" else list(itertools.chain.from_iterable(parts))
    starts = np.flatnonzero(np.concatenate([chunk.begins for chunk in chunks])).tolist()
    sequences: list[Sequence[Any]] = [joined[begin:end] for begin, end in itertools.pairwise([*starts, len(joined)])]
    read = Symbols(form.layout, sequences, (f"skipped {form.skipped}",) if form.skipped else ())
    return _one_spelling(read) if form.layout == "sequences" and not alphabet else read


def layout_for(alphabet: Alphabet) -> str | None:
    """The layout that a model's alphabet implies, for a model that does not record one."""
    if set(alphabet) == set(text.LETTERS):
        return "text"
    return None if all(len(str(symbol)) == 1 for symbol in alphabet) else "sequences"


@lru_cache(maxsize=4)
def _spellings(alphabet: Alphabet) -> dict[str, Any]:
    return {spell(str(symbol)): symbol for spell in (spellings.plain, str) for symbol in alphabet}


def conform(symbols: Sequence[Any], alphabet: Alphabet) -> tuple[Sequence[Any], int]:
    """Symbols read from a file as the alphabet spells them, and how many it lacks. Those become missing steps."""
    if isinstance(symbols, str) and alphabet == text.LETTERS:
        return symbols, 0
    spelled = _spellings(alphabet)
    if len(alphabet) <= spellings.FEW and (strange := set(symbols).difference(spelled, [None])):
        keyed = {spellings.symbol_key(spelling): symbol for spelling, symbol in spelled.items()}
        spelled = spelled | {slip: keyed.get(spellings.symbol_key(slip)) for slip in strange}
    conformed = list(map(spelled.get, symbols))
    return conformed, conformed.count(None) - (0 if isinstance(symbols, str) else symbols.count(None))
