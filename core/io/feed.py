"""A live stream, read by a thread of its own, for a lab to take rows from without ever waiting."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.errors import InputError
from inferlab.core.io.streams import Block, Stream

KEPT_CELLS = 200_000


class Feed:
    """Rows are counted from 0 in order of arrival. Those from `first` up to `arrived` can be taken, again and again.

    Memory is bounded: old rows are forgotten, and reading pauses while the lab is far behind. `each` is called on
    the reading thread with every block.
    """

    def __init__(
        self, stream: Stream, names: Sequence[str], each: Callable[[Block], object] = lambda block: None
    ) -> None:
        self.stream, self.names = stream, tuple(names)
        self.first = self.arrived = 0
        self.ended = False
        self.failure: Exception | None = None  # what ended the stream early
        self._blocks: deque[tuple[int, Block]] = deque()
        self._taken, self._kept = 0, max(KEPT_CELLS // len(names), 5_000)
        self._changed = threading.Condition()
        self._thread = threading.Thread(
            target=self._read, args=(stream.blocks(names), each), name="inferlab-feed", daemon=True
        )
        self._thread.start()

    def values(self, start: int, stop: int) -> Floats:
        """(rows, columns) from `start` up to `stop`, or to the last that has arrived."""
        with self._changed:
            if start < self.first:
                raise InputError("those rows of the stream are no longer kept; r restarts from the oldest that is")
            self._taken = max(self._taken, min(stop, self.arrived))
            self._changed.notify_all()
            parts = []
            for begins, block in reversed(self._blocks):
                if begins + len(block) <= start:
                    break
                if begins < stop:
                    parts.append(block.values[max(start - begins, 0) : stop - begins])
        return np.concatenate([np.empty((0, len(self.names))), *reversed(parts)])

    def place(self, index: int) -> tuple[int, str | None]:
        """A row's number in the file, from 1, and its label, if it is still kept."""
        with self._changed:
            for begins, block in reversed(self._blocks):
                if begins <= index < begins + len(block):
                    return int(block.rows[index - begins]), block.label(index - begins)
        return index + 1, None

    def waiting(self, index: int) -> bool:
        """Whether this row has yet to come."""
        return not self.ended and index >= self.arrived

    def finished(self, index: int) -> bool:
        """Whether this row never will."""
        return self.ended and index >= self.arrived

    def wait(self, rows: int, seconds: float) -> bool:
        """Wait until so many rows have arrived or the stream has ended, and say whether that happened in time."""
        with self._changed:
            self._taken = max(self._taken, rows - self._kept)
            self._changed.notify_all()
            return self._changed.wait_for(lambda: self.ended or self.arrived >= rows, seconds)

    def _read(self, blocks: Iterable[Block], each: Callable[[Block], object]) -> None:
        try:
            for block in blocks:
                each(block)
                self._keep(block)
        except Exception as error:
            self.failure = error
        with self._changed:
            self.ended = True
            self._changed.notify_all()

    def _keep(self, block: Block) -> None:
        with self._changed:
            self._blocks.append((self.arrived, block))
            self.arrived += len(block)
            while len(self._blocks) > 1 and self._blocks[1][0] < self._taken - self._kept:
                self._blocks.popleft()
                self.first = self._blocks[0][0]
            self._changed.notify_all()
            self._changed.wait_for(lambda: self.arrived - self._taken < self._kept)
