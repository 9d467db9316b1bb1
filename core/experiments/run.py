"""A computation that can be played: a state, and a way to advance it by any number of steps."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Generic, Self, TypeVar

from inferlab.core.io.reading import Reading

if TYPE_CHECKING:
    from inferlab.core.io.feed import Feed

Settings = TypeVar("Settings")
State = TypeVar("State")
Record = TypeVar("Record")


@dataclass(frozen=True)
class Inputs:
    """The user's files. A lab uses its bundled data for whatever is not given."""

    file: tuple[Path, ...] = ()
    train: tuple[Path, ...] = ()
    test: tuple[Path, ...] = ()
    labels: tuple[Path, ...] = ()
    model: tuple[Path, ...] = ()
    reading: Reading = field(default_factory=Reading)
    live: "Feed | None" = None  # rows that are still arriving, in place of a file


ROLES = ("file", "train", "test", "labels", "model")


def _quiet(message: str) -> None:
    pass


class Run(ABC, Generic[Settings, State]):
    """States are never changed, and hold their own random state: going back replays from an earlier one.

    So `advance(advance(s, a), b)` must equal `advance(s, a + b)`. Keep one step short, since keys wait for it. Longer
    work, in `start` or elsewhere, calls `progress` every fraction of a second; that call raises if the user has left.
    """

    def __init__(
        self,
        settings: Settings,
        inputs: Inputs | None = None,
        progress: Callable[[str], None] = _quiet,
        jobs: int | None = None,
    ) -> None:
        self.settings, self.inputs, self.progress, self.jobs = settings, inputs or Inputs(), progress, jobs
        self.notes: list[str] = []  # what was read from the user's files

    @abstractmethod
    def start(self) -> State:
        """Load what is needed, and return the first state."""

    @abstractmethod
    def advance(self, state: State, steps: int) -> State:
        """The state `steps` later, or the last one if that comes first."""

    @abstractmethod
    def position(self, state: State) -> int:
        """How many steps led to this state."""

    @abstractmethod
    def finished(self, state: State) -> bool: ...

    def waiting(self, state: State) -> bool:
        """Whether the next step needs live data that has not come yet."""
        return False

    def retuned(self, settings: Settings, state: State) -> tuple[Self, State]:
        """Carry on under settings that differ only in live fields. Override it if anything cached depends on them."""
        run = copy.copy(self)
        run.settings = settings
        return run, state


class Slides(Run[Settings, int]):
    """A run whose results exist from the start, revealed step by step. The state is the step."""

    first = 0  # the position shown for state 0: 1 where that already shows one result

    @property
    @abstractmethod
    def last(self) -> int: ...

    def start(self) -> int:
        return min(0, self.last)  # reading `last` loads the input, so that its faults show now

    def advance(self, state: int, steps: int) -> int:
        return min(state + steps, self.last)

    def position(self, state: int) -> int:
        return self.first + state

    def finished(self, state: int) -> bool:
        return state >= self.last

    def retuned(self, settings: Settings, state: int) -> tuple[Self, int]:
        run = type(self)(settings, self.inputs, self.progress, self.jobs)
        return run, run.last if self.finished(state) else min(state, run.last)


class Recording(Run[Settings, int], Generic[Settings, Record]):
    """A run that plays a generator of step records, keeping them. The state is an index into `records`."""

    records: list[Record]
    first = 0  # the position shown for the first record

    @abstractmethod
    def generate(self) -> Iterator[Record]:
        """At least one record."""

    def start(self) -> int:
        self.records, self._source = [], self.generate()
        return self.advance(0, 0)

    def advance(self, state: int, steps: int) -> int:
        # Stay one record ahead, to know whether this one is the last.
        while len(self.records) < state + steps + 2 and (record := next(self._source, None)) is not None:
            self.records.append(record)
        return min(state + steps, len(self.records) - 1)

    def position(self, state: int) -> int:
        return self.first + state

    def finished(self, state: int) -> bool:
        return state == len(self.records) - 1
