"""A run made of independent jobs, such as one training for each seed. One step is one job."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from inferlab.core import parallel
from inferlab.core.experiments.run import Run

Settings = TypeVar("Settings")
Result = TypeVar("Result")


class Jobs(Run[Settings, tuple[Result, ...]], Generic[Settings, Result]):
    """The state is the results so far, in the order of `planned`."""

    @property
    @abstractmethod
    def planned(self) -> Sequence[Any]: ...

    @abstractmethod
    def work(self, job: Any) -> Result: ...

    def start(self) -> tuple[Result, ...]:
        return ()

    def advance(self, state: tuple[Result, ...], steps: int) -> tuple[Result, ...]:
        return *state, *parallel.run_all(self.work, self.planned[len(state) : len(state) + steps], jobs=self.jobs)

    def position(self, state: tuple[Result, ...]) -> int:
        return len(state)

    def finished(self, state: tuple[Result, ...]) -> bool:
        return len(state) >= len(self.planned)
