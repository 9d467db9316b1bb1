"""The hidden Markov model and its inference. `hmm` is the public face of this module and of `baum_welch`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from inferlab.core import emissions, recursions, seeds
from inferlab.core.arrays import Array, Bools, Floats, Ints, cumulative, distributions
from inferlab.core.emissions import Categorical, Emission
from inferlab.core.errors import InputError, require_memory, require_whole
from inferlab.core.sequences.batch import Batch, gather
from inferlab.core.stored import Stored
from inferlab.core.trellis import Impossible, Trellis, boundaries

_CHUNK = 2**16


class Sample(NamedTuple):
    observations: Array
    states: Ints


@dataclass(frozen=True, eq=False, init=False)
class HMM(Stored):
    """P(x, y) = start[x1] × Π transition[x(t-1), x(t)] × Π emission(y[t] | x[t]). Immutable.

    Methods take one sequence or a list of them. Per-step results come back in the same form.
    """

    kind = "hmm"

    start: Floats
    transition: Floats
    emission: Any  # an Emission; untyped so that its own parameters (table, means) can be read without a cast
    state_names: tuple[str, ...] | None

    def __init__(
        self, start: ArrayLike, transition: ArrayLike, emission: Emission, state_names: Iterable[str] | None = None
    ) -> None:
        object.__setattr__(self, "start", distributions("start", start, 1))
        object.__setattr__(self, "transition", distributions("transition", transition, 2))
        object.__setattr__(self, "emission", emission)
        object.__setattr__(self, "state_names", None if state_names is None else tuple(map(str, state_names)))
        states = self.states
        if not isinstance(emission, Emission):
            raise InputError("emission must be an emission such as Categorical(table)")
        if self.transition.shape != (states, states):
            raise InputError(f"start has {states} states, so transition must be {states} x {states}")
        if emission.states != states:
            raise InputError(f"start has {states} states but the emission has {emission.states}")
        if self.state_names is not None and not len(set(self.state_names)) == len(self.state_names) == states:
            raise InputError(f"the model has {states} states, so it needs {states} different state names")

    @property
    def states(self) -> int:
        return len(self.start)

    @property
    def names(self) -> tuple[str, ...]:
        """The states' names; by default their indices."""
        return self.state_names or tuple(map(str, range(self.states)))

    @property
    def parameter_count(self) -> int:
        """(K - 1) + K(K - 1) + the emission's: for M symbols, K² + KM - K - 1."""
        return self.states**2 - 1 + int(self.emission.parameter_count)

    def log_likelihood(self, x: Any) -> float:
        """log P(x), summed over sequences; -inf if x is impossible. Takes constant memory beyond x."""
        batch = self._gather(x)
        if batch.many:
            return self._trellis(batch).log_total()
        total, before = 0.0, None
        for begin in range(0, len(batch.joined), _CHUNK):
            trellis = self.trellis_of_encoded(self.emission.encode(batch.joined[begin : begin + _CHUNK]), before=before)
            total, before = total + trellis.log_total(), trellis.after
        return total

    def sequence_log_likelihoods(self, x: Any) -> Floats:
        """(N,) log P of each sequence."""
        batch = self._gather(x)
        return batch.totals(self._trellis(batch).scores())

    def step_log_likelihoods(self, x: Any) -> Any:
        """(T,) log P(y[t] | y[1..t-1]); 0 at a missing step."""
        batch = self._gather(x)
        return batch.split(self._trellis(batch).scores())

    def filter(self, x: Any) -> Any:
        """(T, K) P(state at t | observations up to t). Later data never changes it."""
        batch = self._gather(x)
        return batch.split(self._trellis(batch).filter()[0])

    def smooth(self, x: Any) -> Any:
        """(T, K) P(state at t | the whole sequence)."""
        batch = self._gather(x)
        return batch.split(self._trellis(batch).smooth())

    def pair_marginals(self, x: Any, steps: ArrayLike | None = None) -> Floats:
        """(T - 1, K, K) P(state i at t, state j at t + 1 | x) for one sequence, or only at the given `steps`."""
        trellis = self._trellis(self._one(x))
        wanted = np.arange(trellis.length - 1) if steps is None else np.atleast_1d(np.asarray(steps, dtype=np.intp))
        if len(wanted) and not 0 <= wanted.min() <= wanted.max() < trellis.length - 1:
            raise InputError(f"steps must lie between 0 and {trellis.length - 2}")
        return trellis.pair_marginals(wanted)

    def expected_transitions(self, x: Any) -> Floats:
        """(K, K) pair marginals summed over steps and sequences, without building them."""
        return self.trellis(x).expectations().pairs

    def viterbi(self, x: Any) -> tuple[Any, float]:
        """The most probable state path, and log P(path, x). Ties go to the lowest state, from the last step back."""
        batch = self._gather(x)
        best = self._trellis(batch).viterbi()
        return batch.split(best.path), float(best.totals.sum())

    def forecast(self, x: Any, steps: int = 1) -> Floats:
        """(steps, K) P(state at T + h | x) for h = 1 to `steps`, from the whole filtered belief."""
        require_whole("steps", steps, 0)
        require_memory(8.0 * steps * self.states, f"a forecast of {steps:,} steps", "use stationary() for the long run")
        trellis = self._trellis(self._one(x))
        if trellis.log_total() == -np.inf:
            raise Impossible(int(np.isneginf(trellis.scores()).argmax()))
        ahead = np.empty((steps, self.states))
        belief = self.start if trellis.after is None else np.exp(trellis.after) @ self.transition
        for h in range(steps):
            ahead[h], belief = belief, belief @ self.transition
        return ahead

    def sample(self, length: int, seed: seeds.Seed = 0) -> Sample:
        """`length` observations, and the states behind them."""
        require_whole("length", length, 0)
        require_memory(48.0 * length, f"a sample of {length:,} steps", "ask for fewer")
        generator, path = seeds.generator(seed), np.empty(length, dtype=np.int64)
        recursions.walk(cumulative(self.start), cumulative(self.transition), generator.random(length), path)
        return Sample(self.emission.sample(path, generator), path)

    def stationary(self) -> Floats:
        """(K,) the long-run share of time in each state, from `start`."""
        lazy = (self.transition + np.eye(self.states)) / 2  # the same long run, and never periodic
        for _ in range(64):
            lazy = lazy @ lazy
            lazy /= lazy.sum(axis=1, keepdims=True)
        return np.asarray(self.start @ lazy)

    def with_start(self, start: ArrayLike) -> Self:
        return type(self)(start, self.transition, self.emission, self.state_names)

    def reordered(self, order: Ints) -> Self:
        """The same model, with state order[k] renumbered k."""
        names = self.state_names and [self.state_names[state] for state in order]
        return type(self)(self.start[order], self.transition[np.ix_(order, order)], self.emission.select(order), names)

    def trellis(self, x: Any) -> Trellis:
        """The trellis of x, for its messages, back-pointers and expected counts."""
        return self._trellis(self._gather(x))

    def trellis_of_encoded(self, data: Array, first: Bools | None = None, before: Floats | None = None) -> Trellis:
        evidence, rows = self.emission.evidence(data)
        return Trellis(self.start, self.transition, evidence, rows, first, before)

    def to_json(self) -> dict[str, Any]:
        names = {"states": list(self.state_names)} if self.state_names else {}
        chain = {"start": self.start.tolist(), "transition": self.transition.tolist()}
        return {**names, **chain, "emission": emissions.to_json(self.emission)}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        return cls(fields["start"], fields["transition"], emissions.from_json(fields["emission"]), fields.get("states"))

    def _gather(self, x: Any) -> Batch:
        alphabet = self.emission.alphabet if isinstance(self.emission, Categorical) else None
        return gather(x, self.emission.vectors, alphabet)

    def _one(self, x: Any) -> Batch:
        batch = self._gather(x)
        if len(batch.lengths) > 1:
            raise InputError(f"this takes one sequence, not {len(batch.lengths)}; call it on each")
        return batch

    def _trellis(self, batch: Batch) -> Trellis:
        return self.trellis_of_encoded(self.emission.encode(batch.joined), boundaries(batch.lengths))


class Stream:
    """Observations that arrive in pieces, in constant memory. The results equal those for the whole.

    `begins` flags the steps of a piece that start a new sequence; without it, the sequence goes on.
    """

    def __init__(self, model: HMM) -> None:
        self.model = model
        self.log_likelihood = 0.0
        self.steps = 0
        self._before: Floats | None = None

    def score(self, piece: Any, begins: Bools | None = None) -> Floats:
        """Take in more observations, and return their (T,) step log-likelihoods."""
        trellis = self._trellis(piece, begins)
        scores = trellis.scores()
        self._record(trellis, scores)
        return scores

    def filter(self, piece: Any, begins: Bools | None = None) -> Floats:
        """Take in more observations, and return their (T, K) filtered beliefs."""
        trellis = self._trellis(piece, begins)
        try:
            filtered, scores = trellis.filter()
        except Impossible as error:
            raise Impossible(self.steps + error.step) from None
        self._record(trellis, scores)
        return filtered

    def _trellis(self, piece: Any, begins: Bools | None) -> Trellis:
        data = self.model.emission.encode(piece)
        if begins is None or not len(data):
            return self.model.trellis_of_encoded(data, before=self._before)
        first = np.concatenate([[True], begins[1:], [True]])
        return self.model.trellis_of_encoded(data, first, None if begins[0] else self._before)

    def _record(self, trellis: Trellis, scores: Floats) -> None:
        self.log_likelihood += float(scores.sum())
        self.steps += len(scores)
        self._before = trellis.after
