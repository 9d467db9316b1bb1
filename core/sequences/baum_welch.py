"""Training hidden Markov models: by EM, or by counting when the states are known."""

import math
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from inferlab.core import em, emissions
from inferlab.core.alphabet import Alphabet
from inferlab.core.arrays import Array, Bools, unchecked
from inferlab.core.emissions import Categorical, Emission
from inferlab.core.errors import InputError, require_memory, require_whole, unknown
from inferlab.core.estimates import log_dirichlet, reestimate
from inferlab.core.sequences.batch import Batch, gather, holds_numbers, pair_counts
from inferlab.core.sequences.hidden import HMM
from inferlab.core.trellis import Expectations, boundaries

PARTS = ("start", "transition", "emission")
PSEUDOCOUNT = 0.01
RESTARTS = 4
MAX_STATES = 4096
HEAT, FINALISTS = 60, 2  # of a `contest`


@dataclass(frozen=True)
class BaumWelch:
    """The EM problem for encoded sequences. `pooled` is the emission that random starts are made from."""

    data: Array
    first: Bools
    pooled: Emission
    observations: int
    pseudocount: float
    fixed: frozenset[str]

    def expect(self, model: HMM) -> em.Expectation:
        counts = model.trellis_of_encoded(self.data, self.first).expectations()
        prior = sum(log_dirichlet(getattr(model, part), self.pseudocount) for part in PARTS[:2] if self._free(part))
        if self._free("emission"):
            prior += model.emission.log_prior(self.pseudocount)
        return em.Expectation(counts.log_total, counts, prior)

    def maximise(self, model: HMM, statistics: Expectations) -> HMM:
        start, transition, emission = model.start, model.transition, model.emission
        if self._free("start"):
            start = reestimate(statistics.starts, start, self.pseudocount)
        if self._free("transition"):
            transition = reestimate(statistics.pairs, transition, self.pseudocount)
        if self._free("emission"):
            emission = emission.refit(self.data, statistics.weights, self.pseudocount)
        return unchecked(HMM, start=start, transition=transition, emission=emission, state_names=model.state_names)

    def memory(self, states: int) -> float:
        require_whole("states", states, 1, MAX_STATES)
        return 48.0 * states * (2 * states + self.pooled.cells)

    def starts(self, states: int, restarts: int, seed: int) -> list[HMM]:
        """Random models to start from. One state has one optimum, and needs no restarts."""
        require_memory(restarts * self.memory(states), f"fitting {states} states", "use fewer states or restarts")
        starts = []
        for generator in em.generators(seed, restarts, states)[: 1 if states == 1 else None]:
            transition = generator.dirichlet(np.full(states, 2.0), size=states)
            emission = self.pooled.scattered(self.data, states, generator)
            starts.append(HMM(np.full(states, 1 / states), transition, emission))
        return starts

    def symmetric(self, states: int, names: Iterable[Any] | None = None) -> HMM:
        """Every state alike, which is a fixed point of EM."""
        emission = self.pooled.select(np.zeros(states, dtype=np.intp))
        return HMM(np.full(states, 1 / states), np.full((states, states), 1 / states), emission, names)

    def summarise(self, restarts: Sequence[em.Step[HMM]], initial: HMM | None = None, sort: bool = True) -> em.Fit[HMM]:
        """The best restart. Unless the user's `initial` numbered the states, they go from most visited to least."""
        best = em.best(restarts)
        model, visits = best.model, best.expectation.statistics.weights.sum(axis=0)
        if initial is None and sort:
            order = np.argsort(-visits, kind="stable")
            model, visits = model.reordered(order), visits[order]
        notes = [f"state {model.names[k]} is never visited; try fewer states" for k in np.flatnonzero(visits < 1e-3)]
        parameters = model.parameter_count if initial is None else self._free_parameters(initial)
        return em.summarise(self, restarts, model, parameters, notes + model.emission.notes())

    def _free(self, part: str) -> bool:
        return part not in self.fixed

    def _free_parameters(self, initial: HMM) -> int:
        """Fixed parts and structural zeros are not estimated, so AIC and BIC do not charge for them."""
        emission = initial.emission
        zeros = np.count_nonzero(emission.table == 0) if isinstance(emission, Categorical) else 0
        counts = (
            np.count_nonzero(initial.start) - 1,
            np.count_nonzero(initial.transition) - initial.states,
            emission.parameter_count - zeros,
        )
        return int(sum(count for part, count in zip(PARTS, counts, strict=True) if self._free(part)))


def _pool(
    x: Any, emission: str | None, alphabet: Iterable[Hashable] | None, options: dict[str, Any]
) -> tuple[Batch, Emission]:
    symbols = None if alphabet is None else Alphabet(alphabet)
    kind = emissions.named(emission or ("gaussian" if symbols is None and holds_numbers(x) else "categorical"))
    batch = gather(x, kind.vectors, symbols)
    return batch, kind.pooled(batch.joined, **options, **({} if symbols is None else {"alphabet": symbols}))


def prepare(
    x: Any,
    *,
    initial: HMM | None = None,
    emission: str | None = None,
    alphabet: Iterable[Hashable] | None = None,
    pseudocount: float = PSEUDOCOUNT,
    fixed: Collection[str] = (),
    **options: Any,
) -> BaumWelch:
    """Check and encode the data once, for any number of fits. `options` go to the emission's `pooled`."""
    if not 0 <= pseudocount < math.inf:
        raise InputError(f"pseudocount must be at least 0, not {pseudocount}")
    fixed = frozenset([fixed] if isinstance(fixed, str) else fixed)
    if strange := fixed.difference(PARTS):
        raise unknown("part to fix", min(strange), PARTS)
    if initial is None:
        if fixed:
            raise InputError("fixed= holds parts of a model as they are; give that model as initial=")
        batch, pooled = _pool(x, emission, alphabet, options)
    else:
        pooled, own = initial.emission, getattr(initial.emission, "alphabet", None)
        if options or emission not in (None, pooled.kind) or (alphabet is not None and Alphabet(alphabet) != own):
            raise InputError("initial= already settles the emission and its alphabet; leave those options out")
        batch = gather(x, pooled.vectors, own)
    data = pooled.encode(batch.joined)
    if not (observations := pooled.observed(data)):
        raise InputError("there is nothing to fit: give at least one observed step")
    return BaumWelch(data, boundaries(batch.lengths), pooled, observations, pseudocount, fixed)


def _plan(
    x: Any,
    sizes: Iterable[int | None],
    initial: HMM | None = None,
    restarts: int = RESTARTS,
    seed: int = 0,
    max_iterations: int = em.Stopping.max_iterations,
    tolerance: float | None = em.Stopping.tolerance,
    **options: Any,
) -> tuple[BaumWelch, list[list[HMM]], em.Stopping]:
    problem, stopping = prepare(x, initial=initial, **options), em.Stopping(max_iterations, tolerance)
    if initial is None:
        return problem, em.random_starts(problem, "states", sizes, restarts, seed), stopping
    em.require_size("states", sizes, initial.states)
    return problem, [[initial]], stopping


def fit(x: Any, states: int | None = None, **options: Any) -> em.Fit[HMM]:
    """Baum-Welch from several random starts in parallel, or from the model `initial`, whose zeros stay zero.

    emission, alphabet           "categorical", "gaussian" or "bernoulli", with that kind's own options; the symbols
    pseudocount                  the objective is the log-likelihood plus this × Σ log p over the free probabilities
    fixed                        any of "start", "transition" and "emission", to be kept as they are in `initial`
    restarts, seed, initial      where it starts
    max_iterations, tolerance    when it stops, as in `em.Stopping`
    jobs, executor, progress     how it runs, as in `em.climb`
    """
    return sweep(x, [states], **options)[0]


def fit_steps(x: Any, states: int | None = None, **options: Any) -> Iterator[em.Step[HMM]]:
    """Every iteration that `fit` would make, one restart after another."""
    problem, [starts], stopping = _plan(x, [states], **options)
    return em.steps(problem, starts, stopping)


def sweep(
    x: Any,
    states: Iterable[int | None],
    *,
    executor: Executor | None = None,
    jobs: int | None = None,
    progress: em.Progress | None = None,
    **options: Any,
) -> list[em.Fit[HMM]]:
    """What `fit` gives for each number of states, with all orders and restarts sharing one pool."""
    problem, groups, stopping = _plan(x, states, **options)
    ends = em.climb(problem, groups, stopping, executor, jobs, progress)
    return [problem.summarise(restarts, options.get("initial")) for restarts in ends]


def contest(
    x: Any,
    states: Iterable[int],
    *,
    executor: Executor | None = None,
    jobs: int | None = None,
    progress: em.Progress | None = None,
    **options: Any,
) -> list[em.Fit[HMM]]:
    """A quicker `sweep`, for when only the sizes that AIC and BIC choose are wanted.

    Every run makes HEAT iterations, and only the FINALISTS that then lead under each criterion go on. Sizes with no
    finished run are left out. A run that would have come from behind is missed.
    """
    problem, groups, stopping = _plan(x, states, **options)
    heat = replace(stopping, max_iterations=min(HEAT, stopping.max_iterations))
    runs = [run for group in em.climb(problem, groups, heat, executor, jobs, progress) for run in group]
    fits = [em.summarise(problem, [run], run.model, run.model.parameter_count) for run in runs]
    leaders = np.argsort([[-fit.aic for fit in fits], [-fit.bic for fit in fits]], kind="stable")[:, :FINALISTS]
    by_size: dict[int, list[em.Step[HMM]]] = {}
    for place, run in enumerate(runs):
        finished = run.stop_reason == "converged" or heat == stopping
        if finished or place in leaders:
            by_size.setdefault(run.model.states, []).append(run if finished else replace(run, stop_reason=None))
    ends = em.climb(problem, list(by_size.values()), stopping, executor, jobs, progress)
    return [problem.summarise(restarts) for restarts in ends]


def fit_labelled(x: Any, labels: Any, *, states: int | Iterable[Hashable] | None = None, **options: Any) -> HMM:
    """Estimate by counting, given the state of every step. `options` are those of `prepare`.

    States are the distinct labels, sorted, unless `states` lists them or says that they are 0 to states - 1.
    A row with nothing to count is uniform for start and transition, and that of all the data for the emission.
    """
    problem = prepare(x, **options)
    if not (states is None or isinstance(states, Iterable)):
        require_whole("states", states, 1, MAX_STATES)
        states = range(states)
    names = None if states is None else Alphabet(states)
    known = gather(labels, vectors=False, alphabet=names)
    names = names or Alphabet.of(known.joined)
    path, count = names.encode(known.joined).astype(np.intp), len(names)
    if not np.array_equal(boundaries(known.lengths), problem.first) or (path == names.missing).any():
        raise InputError("the labels must give one state for each step of each sequence")
    if count > MAX_STATES:
        raise InputError(f"the labels name {count:,} states, and the limit is {MAX_STATES}; check the column")
    flat = problem.symmetric(count, names)
    table, rows = flat.emission.evidence(problem.data)
    cells = (np.arange(len(path)) if rows is None else rows.astype(np.intp)) * count + path
    counts = Expectations(
        log_total=math.nan,
        starts=np.bincount(path[problem.first[:-1]], minlength=count).astype(float),
        pairs=pair_counts(path, problem.first, count),
        weights=np.bincount(cells, minlength=table.size).reshape(table.shape).astype(float),
    )
    return problem.maximise(flat, counts)
