"""The one EM loop: steps, stopping and restarts. A model joins by stating its `Problem`."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, wait
from dataclasses import dataclass
from typing import Any, Generic, Literal, Protocol, TypeVar

import numpy as np

from inferlab.core import parallel
from inferlab.core.errors import InputError, require_memory, require_whole

M = TypeVar("M")
StopReason = Literal["converged", "max_iterations"]
Progress = Callable[[Sequence["Step[Any] | None"]], None]

MAX_RESTARTS = 1000

# Work returns to the caller this often, so that progress shows and Ctrl+C acts whatever the executor.
_SLICE_SECONDS = 0.25


@dataclass(frozen=True)
class Expectation:
    """An E step. `log_prior` is what the objective adds to the likelihood."""

    log_likelihood: float
    statistics: Any
    log_prior: float = 0.0


class Problem(Protocol[M]):
    """Data and options, ready to be fitted. It must pickle if it is to run on other processes."""

    @property
    def observations(self) -> int: ...

    def expect(self, model: M) -> Expectation: ...

    def maximise(self, model: M, statistics: Any) -> M: ...


class Sized(Protocol[M]):
    """A problem whose models have any number of states or components."""

    def memory(self, size: int, /) -> float:
        """The bytes that one run holds. A size that cannot be fitted is refused."""

    def starts(self, size: int, restarts: int, seed: int, /) -> list[M]: ...


@dataclass(frozen=True)
class Stopping:
    """Stop once an iteration gains less than `tolerance` nats an observation (None: never), or at the cap."""

    max_iterations: int = 1000
    tolerance: float | None = 1e-6

    def __post_init__(self) -> None:
        require_whole("max_iterations", self.max_iterations, 0)
        if self.tolerance is not None and not self.tolerance >= 0:
            raise InputError(f"tolerance must be at least 0, not {self.tolerance}")


@dataclass(frozen=True)
class Step(Generic[M]):
    """The model after `iteration` M steps, with its E step done. `history` has the objective after each of them."""

    model: M
    expectation: Expectation
    history: tuple[float, ...]
    stop_reason: StopReason | None
    restart: int = 0

    @property
    def iteration(self) -> int:
        return len(self.history)

    @property
    def log_likelihood(self) -> float:
        return self.expectation.log_likelihood

    @property
    def objective(self) -> float:
        return self.expectation.log_likelihood + self.expectation.log_prior


@dataclass(frozen=True)
class Fit(Generic[M]):
    """The best of the restarts. AIC and BIC are log-likelihood minus a penalty, so larger is better."""

    model: M
    history: tuple[float, ...]
    stop_reason: StopReason | None  # None only while a lab is still training it
    log_likelihood: float
    observations: int
    parameters: int
    restart_objectives: tuple[float, ...]
    notes: tuple[str, ...] = ()  # what the user should know, such as a state that nothing visits

    @property
    def aic(self) -> float:
        return self.log_likelihood - self.parameters

    @property
    def bic(self) -> float:
        return self.log_likelihood - self.parameters * math.log(self.observations) / 2


def generators(seed: int, restarts: int, *context: int) -> list[np.random.Generator]:
    """One generator a restart. Each depends on the seed, its own number and `context` alone."""
    require_whole("restarts", restarts, 1, MAX_RESTARTS)
    require_whole("seed", seed, 0)
    return [np.random.default_rng([seed, restart, *context]) for restart in range(restarts)]


def random_starts(problem: Sized[M], name: str, sizes: Iterable[int | None], restarts: int, seed: int) -> list[list[M]]:
    """A group of starts for each size, once all the sizes are known to be good. `name` is what they count."""
    require_whole("restarts", restarts, 1, MAX_RESTARTS)
    checked, held = [], 0.0
    for size in sizes:
        if size is None:
            raise InputError(f"say how many {name} to fit with {name}=, or give a model as initial=")
        held += restarts * problem.memory(size)
        checked.append(size)
    require_memory(held, f"fitting {max(checked, default=0):,} {name}", f"use fewer {name} or restarts")
    return [problem.starts(size, restarts, seed) for size in checked]


def require_size(name: str, sizes: Iterable[int | None], initial: int) -> None:
    """Refuse any size but that of the model that the caller gave to start from."""
    for size in sizes:
        if size not in (None, initial):
            raise InputError(f"{name}={size}, but the initial model has {initial}; leave {name}= out")


def begin(problem: Problem[M], model: M, stopping: Stopping, restart: int = 0) -> Step[M]:
    """Iteration 0."""
    return Step(model, problem.expect(model), (), None if stopping.max_iterations else "max_iterations", restart)


def advance(
    problem: Problem[M], step: Step[M], stopping: Stopping, iterations: int = 1, seconds: float = math.inf
) -> Step[M]:
    """Go on by `iterations`, or until the run stops or `seconds` have passed."""
    deadline = time.monotonic() + seconds
    for _ in range(iterations):
        if step.stop_reason or time.monotonic() > deadline:
            break
        model = problem.maximise(step.model, step.expectation.statistics)
        expectation = problem.expect(model)
        objective = expectation.log_likelihood + expectation.log_prior
        if not math.isfinite(objective):
            raise InputError(f"EM reached an objective of {objective}; check the data for extreme values")
        reason: StopReason | None = None
        if stopping.tolerance is not None and objective - step.objective <= stopping.tolerance * problem.observations:
            reason = "converged"
        elif step.iteration + 1 >= stopping.max_iterations:
            reason = "max_iterations"
        step = Step(model, expectation, (*step.history, objective), reason, step.restart)
    return step


def steps(problem: Problem[M], models: Sequence[M], stopping: Stopping) -> Iterator[Step[M]]:
    """Every iteration from each starting model in turn."""
    for restart, model in enumerate(models):
        step = begin(problem, model, stopping, restart)
        while not step.stop_reason:
            with parallel.single_blas():
                step = advance(problem, step, stopping)
            yield step


def _slice(problem: Problem[M], at: Step[M] | M, stopping: Stopping, restart: int) -> Step[M]:
    step = at if isinstance(at, Step) else begin(problem, at, stopping, restart)
    return advance(problem, step, stopping, stopping.max_iterations, _SLICE_SECONDS)


def climb(
    problem: Problem[M],
    groups: Sequence[Sequence[Step[M] | M]],
    stopping: Stopping,
    executor: Executor | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> list[list[Step[M]]]:
    """Run every starting model or step of every group to its end, in parallel. Returns the last steps, grouped alike.

    `progress` is called now and then with the latest step of each run, or None for one that has not reported.
    """
    places = [(group, restart) for group, models in enumerate(groups) for restart in range(len(models))]
    latest: dict[tuple[int, int], Step[M]] = {}
    with parallel.pool(executor, jobs) as workers:
        running = {workers.submit(_slice, problem, groups[g][r], stopping, r): (g, r) for g, r in reversed(places)}
        try:
            while running:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    place = running.pop(future)
                    latest[place] = step = future.result()
                    if not step.stop_reason:
                        running[workers.submit(_slice, problem, step, stopping, step.restart)] = place
                if progress:
                    progress([latest.get(place) for place in places])
        finally:
            for future in running:
                future.cancel()
    return [[latest[group, restart] for restart in range(len(models))] for group, models in enumerate(groups)]


def best(restarts: Sequence[Step[M]]) -> Step[M]:
    """The restart with the highest objective; the earliest wins a tie."""
    return max(restarts, key=lambda step: step.objective)


def summarise(
    problem: Problem[M], restarts: Sequence[Step[M]], model: M, parameters: int, notes: Sequence[str] = ()
) -> Fit[M]:
    """The `Fit` of the best restart, whose model the caller has put into its final form."""
    step, objectives = best(restarts), tuple(step.objective for step in restarts)
    size = problem.observations
    return Fit(model, step.history, step.stop_reason, step.log_likelihood, size, parameters, objectives, tuple(notes))
