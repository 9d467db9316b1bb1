"""HMMs that train side by side, in groups of restarts."""

from abc import abstractmethod
from typing import TypeVar

from inferlab.core import em, parallel
from inferlab.core.experiments.run import Run
from inferlab.core.sequences.baum_welch import BaumWelch
from inferlab.core.sequences.hmm import HMM

Settings = TypeVar("Settings")
Race = tuple[tuple[em.Step[HMM], ...], ...]  # by group, then by restart


class Racing(Run[Settings, Race]):
    """One step is one EM iteration of every restart that has not stopped."""

    problems: list[BaumWelch]

    @property
    @abstractmethod
    def stopping(self) -> em.Stopping: ...

    @abstractmethod
    def starts(self) -> list[list[HMM]]:
        """Set `problems`, with an entry for each group, and return each group's starting models."""

    def further(self, problem: BaumWelch, step: em.Step[HMM], iterations: int) -> em.Step[HMM]:
        return em.advance(problem, step, self.stopping, iterations)

    def start(self) -> Race:
        groups = []
        for place, models in enumerate(self.starts()):
            self.progress(f"Starting model {place + 1} of {len(self.problems)}")
            groups.append(tuple(em.begin(self.problems[place], one, self.stopping, n) for n, one in enumerate(models)))
        return tuple(groups)

    def advance(self, state: Race, steps: int) -> Race:
        runs = [(problem, step) for problem, group in zip(self.problems, state, strict=True) for step in group]
        # The last groups are the largest, so they go first.
        done = parallel.run_all(lambda run: self.further(run[0], run[1], steps), runs[::-1], jobs=self.jobs)
        return tuple(tuple(done.pop() for _ in group) for group in state)

    def position(self, state: Race) -> int:
        return max(step.iteration for group in state for step in group)

    def finished(self, state: Race) -> bool:
        return all(step.stop_reason for group in state for step in group)

    def fits(self, state: Race) -> list[em.Fit[HMM]]:
        """The leading restart of each group, with its states left where they are."""
        return [problem.summarise(group, sort=False) for problem, group in zip(self.problems, state, strict=True)]
