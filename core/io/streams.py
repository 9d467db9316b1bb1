"""Tables whose rows are wanted as soon as they arrive, in constant memory: long files, pipes and growing logs.

stream = Stream("-", reading, report=print)
names = stream.head.select(["latency"])     # `head` is a Table of the first rows; it waits for one
for block in stream.blocks(names):          # block.values, block.rows, block.label(i)
    ...
stream.describe()
"""

import io
import itertools
import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from inferlab.core.arrays import Floats, Ints
from inferlab.core.errors import InputError
from inferlab.core.io import files, footers, marks, matrices, sniffing, tables
from inferlab.core.io.cells import Spelling
from inferlab.core.io.empties import EmptyRows
from inferlab.core.io.files import Source
from inferlab.core.io.reading import Reading
from inferlab.core.io.tables import Table
from inferlab.core.io.wording import counted, listed

PIECE = 2**19  # bytes
_POLL = 0.05  # seconds between looks at a followed file
_NEW_FILE = b""
_TOO_LONG = "\0"  # stands for a line that is not kept; any other text ends in a line feed
_BURST = 4096  # bytes; a piece so long was cut by a buffer, and not where its writer paused
_RECALLED = 50  # cells of each column, kept until the decimal mark is settled

Piece = tuple[Table, dict[int, str], Sequence[int]]  # rows, what is wrong on the lines left out, and the empty lines


@dataclass(frozen=True)
class Block:
    values: Floats  # (rows, columns), NaN for gaps
    rows: Ints  # the number of each among the data rows, from 1; a malformed row keeps its number
    labels: tables.Column | None  # the cells of the date or id column

    def __len__(self) -> int:
        return len(self.rows)

    def label(self, index: int) -> str | None:
        return None if self.labels is None else tables.written(self.labels[index])


def _widen(pipe: io.BufferedIOBase) -> None:
    """Let a pipe hold whole pieces. At the usual 64 kB, the cost of each piece would be much of the work."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # it is not a pipe, or may not grow
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 2 * PIECE)


class Stream:
    """One pass over a table. A malformed row is given to `report` as a one-line message, and skipped.

    With `follow`, the end of the file is not the end: it is read as it grows, and from the top when it is replaced
    or truncated. `opened` is read in place of `source`, which then only gives the name. Rows of words alone could be
    titles, so they are held back, unless they come under a header that has the `expected` name.
    """

    def __init__(
        self,
        source: Source,
        reading: Reading | None = None,
        *,
        follow: bool = False,
        report: Callable[[str], None] = lambda message: None,
        opened: io.BufferedIOBase | None = None,
        expected: str | None = None,
    ) -> None:
        self.name, self.report = files.name_of(source), report
        self.rows = self.gaps = self.malformed = 0
        self._source, self._reading, self._opened = source, reading or Reading(), opened
        self._follow = follow and Path(source).is_file()
        self._expected = expected
        self._used: Sequence[str] = ()
        self._notes: Sequence[str] = ()
        self._tables = self._read()
        self._ahead: list[Piece] = []

    @cached_property
    def head(self) -> Table:
        """The rows that came first, for choosing columns."""
        return self.first(1)

    def first(self, rows: int) -> Table:
        """Like `head`, but waiting for so many rows if there are to be that many. Ask before `blocks`."""
        while sum(len(table) for table, *_ in self._ahead) < rows and (part := next(self._tables, None)):
            self._ahead.append(part)
        parts = [table for table, *_ in self._ahead]
        if len(parts) == 1:
            return parts[0]
        columns = [list(itertools.chain(*cells)) for cells in zip(*(part.columns for part in parts), strict=True)]
        return replace(parts[-1], columns=columns, lines=np.concatenate([part.lines for part in parts]))

    def blocks(self, names: Sequence[str] | str | None = None) -> Iterator[Block]:
        """The columns `head.select(names)`, from the first row on."""
        self._used = used = self.head.select(names)
        labels = self.head.label_columns
        for table, rows in self.parts(used):
            yield Block(table.numbers(used), rows, table.joined(labels) if labels else None)

    def parts(self, numbers: Sequence[str]) -> Iterator[tuple[Table, Ints]]:
        """Every column of the rows as they arrive, with their numbers. A row must be readable in `numbers`."""
        footer, empties = footers.Footer(self.head, numbers), EmptyRows(self.head)
        for table, problems, empty in itertools.chain(self._ahead, self._tables):
            table = empties.restored(footer.cut(table), empty)
            self._notes = footer.notes + empties.notes
            for line in footer.lines:
                self.report(f"{self.name}, line {line} skipped: it is a summary or a note")
            rows = self.rows + 1 + np.arange(len(table)) + np.searchsorted(sorted(problems), table.lines)
            self.rows += len(table) + len(problems)
            bad = {row: self._complaint(table, name, row) for name in numbers for row in table.parse(name)[1]}
            problems |= {int(table.lines[row]): problem for row, problem in bad.items()}
            for line in sorted(problems):
                self.malformed += 1
                self.report(f"{self.name}, line {line} skipped: {problems[line]}")
            if bad:
                good = ~np.isin(np.arange(len(table)), list(bad))
                table, rows = table.only(good), rows[good]
            self.gaps += sum(int(np.isnan(table.parse(name)[0]).sum()) for name in numbers)
            if len(table):
                yield table, rows
        if self.rows == self.malformed:
            raise InputError(f"no row of {self.name} could be read; correct the lines named above")
        if numbers and self.gaps == len(numbers) * (self.rows - self.malformed):
            raise InputError(f"{self.name} has only missing values in {listed(numbers, 6)}; check the file")

    def describe(self) -> str:
        """One line on what has been read so far."""
        skipped = f", {counted(self.malformed, 'malformed row')} skipped" if self.malformed else ""
        return ", ".join([self.head.summary(self._used, self.rows, self.gaps), *self._notes]) + skipped

    @staticmethod
    def _complaint(table: Table, name: str, row: int) -> str:
        """A doubt about the decimal mark is one about the whole file, and ends the stream."""
        if table.spelling.doubts(table.cell(name, row)):
            raise InputError(f"{table.where(row)}, {table.complaint(name, row)}")
        return table.complaint(name, row)

    def _read(self) -> Iterator[Piece]:
        pieces = self._pieces()
        first = next(pieces, b"")
        if matrices.is_binary(first) or self._reading.transpose:
            if self._follow:
                raise InputError(f"{self.name} can only be read whole; leave out --follow")
            content = files.gathered(itertools.chain([first], pieces), self._source)
            yield tables.from_bytes(content, self.name, self._reading), {}, ()
            return
        texts = self._whole_lines(itertools.chain([first], pieces))
        found, text = self._settle(texts)
        line, spelling = found.start + 1, None
        recalled: list[list[str]] = [[] for _ in found.names]
        for piece in itertools.chain([text.split("\n", found.start)[-1]], texts):
            if not piece:
                line = 1
                continue
            problems: dict[int, str] = {}
            if piece == _TOO_LONG:
                problems[line] = f"it has over {sniffing.LONGEST_LINE:,} characters"
                rows = found.splitter.split("\n", line, problems.__setitem__)
            else:
                rows = found.splitter.split(piece, line, problems.__setitem__)
            line += piece.count("\n") or 1
            delimiter = found.splitter.delimiter
            if spelling is None or (spelling.decimal is None and marks.may_show(rows.columns, delimiter)):
                columns = [[*old, *new] if old else new for old, new in zip(recalled, rows.columns, strict=True)]
                spelling = marks.spelling(columns, delimiter, self._reading)
            if spelling.decimal is None:
                recalled = [
                    [*old, *new[-_RECALLED:]][-_RECALLED:] for old, new in zip(recalled, rows.columns, strict=True)
                ]
            table = Table(self.name, found.names, rows.columns, rows.lines, found.named, spelling, found.ignored)
            yield table, problems, rows.empty

    def _settle(self, texts: Iterator[str]) -> tuple[sniffing.Format, str]:
        """Read until there is a row with a number or date, and no longer. Returns the format, and all that was read."""
        text, found, has_rows = "", None, False
        for piece in texts:
            if piece == _TOO_LONG:
                raise sniffing.too_long(self.name)
            text += piece
            lines, enough = sniffing.sample(text)
            if (found := sniffing.sniff(lines, self.name, self._reading)) is None:
                if enough:
                    break
                continue
            sample = "".join(f"{line}\n" for line in lines[found.start :])
            rows = found.splitter.split(sample, 1, lambda line, problem: None)
            has_rows = len(rows.lines) > 0
            kinds = set(map(Spelling(missing=self._reading.missing).column_kind, rows.columns))
            # Without three rows, a title with a number in it, or a malformed first row, could pass for the shape.
            sure = len(rows.lines) >= 3 or (not found.ignored and (found.named or "text" not in kinds))
            awaited = has_rows and found.named and self._expected in found.names
            if awaited or (sure and kinds & {"number", "date"}) or enough or len(text) > 4 * sniffing.LONGEST_LINE:
                break
        if found is None or not has_rows:
            raise InputError(f"{self.name} has no rows; check the file, or the command that writes it")
        return sniffing.sniff(lines, self.name, self._reading) or found, text  # with a splitter that has seen no rows

    def _whole_lines(self, pieces: Iterator[bytes]) -> Iterator[str]:
        """Text that ends at a line end. An empty text marks the start of a new file."""
        decode: Callable[[bytes, bool], str] | None = None
        newlines, rest = io.IncrementalNewlineDecoder(None, translate=True), ""
        skipping = False  # to the end of a line that is too long
        for piece in itertools.chain(pieces, [_NEW_FILE]):
            if piece == _NEW_FILE:
                if rest.strip("\x1a"):
                    yield f"{rest}\n"
                newlines.reset()
                decode, rest, skipping = None, "", False
                yield ""
                continue
            decode = decode or self._decoder(piece)
            text = rest + newlines.decode(decode(piece, False))
            if skipping:
                skipping, text = "\n" not in text, text.partition("\n")[2]
            end = text.rfind("\n") + 1
            # A quoted cell may go on in the next piece.
            if len(piece) >= _BURST and '"' in text and text.count('"', 0, end) % 2:
                opening = text.rfind("\n", 0, text.rfind('"', 0, end)) + 1
                end = opening if end - opening < PIECE // 16 else end
            rest = text[end:]
            if end:
                yield text[:end]
            if len(rest) > sniffing.LONGEST_LINE:
                rest, skipping = "", True
                yield _TOO_LONG

    def _decoder(self, piece: bytes) -> Callable[[bytes, bool], str]:
        """A stray byte must spoil one row at most, so under a plain first line it does not raise."""
        try:
            return files.decoder(files.whole_characters(piece), self._source, self._reading.encoding, "replace")
        except InputError:
            if self._reading.encoding or not re.match(rb"[\t\r -~]*\n", piece):
                raise
            return files.decoder(piece, self._source, "utf-8", "replace")

    def _pieces(self) -> Iterator[bytes]:
        while True:
            with nullcontext(self._opened) if self._opened else files.open_bytes(self._source) as file:
                _widen(file)
                read = files.arriving(file)
                growing = self._follow and isinstance(file, io.BufferedReader)
                while True:
                    replaced = growing and self._replaced(file)  # asked first, so that its last rows are not lost
                    if piece := read(PIECE):
                        yield piece
                    elif not growing:
                        return
                    elif replaced:
                        break
                    else:
                        time.sleep(_POLL)
            self.report(f"{self.name} was replaced or truncated; reading the new one from the top")
            yield _NEW_FILE

    def _replaced(self, file: io.BufferedIOBase) -> bool:
        """Whether the name now means another file that has begun to fill, or this one has been cut short."""
        try:
            now = Path(self._source).stat()
        except OSError:
            return False
        return now.st_size < file.tell() if os.path.samestat(now, os.fstat(file.fileno())) else now.st_size > 0
