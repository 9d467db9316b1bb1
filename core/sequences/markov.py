"""First-order Markov chains over any symbols or words. They keep only the pairs that were seen."""

import dataclasses
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from inferlab.core import seeds
from inferlab.core.alphabet import Alphabet
from inferlab.core.arrays import Array, Bools, Floats, Ints, cumulative, frozen, log
from inferlab.core.compiled import kernel
from inferlab.core.errors import InputError, require_memory, require_whole
from inferlab.core.sequences.batch import Batch, gather
from inferlab.core.stored import Stored
from inferlab.core.trellis import boundaries

ROW_PSEUDOCOUNT = 0.1  # by default this much is spread over each row, so a large vocabulary cannot swamp the counts
BEGIN = -1  # the code before a sequence's first step


@kernel
def _walk(
    offsets: Ints, targets: Ints, running: Floats, pseudocount: float, tables: Floats, after: int, draws: Floats
) -> Ints:
    """A path for each row of draws. `running` sums the counts; `tables` has the cumulative first and dead-end rows."""
    states, paths = len(offsets) - 1, np.empty(draws.shape, dtype=np.int32)
    for sequence in range(draws.shape[0]):
        state = after
        for t in range(draws.shape[1]):
            if state == BEGIN or offsets[state] == offsets[state + 1]:
                state = np.searchsorted(tables[0 if state == BEGIN else 1], draws[sequence, t], side="right")
            else:
                low, high = offsets[state], offsets[state + 1]
                seen = running[high] - running[low]
                place = draws[sequence, t] * (seen + states * pseudocount)
                if place < seen or pseudocount == 0:
                    state = targets[low + np.searchsorted(running[low + 1 : high], running[low] + place, side="right")]
                else:
                    state = min(int((place - seen) / pseudocount), states - 1)
            paths[sequence, t] = state
    return paths


@dataclass(frozen=True, eq=False)
class MarkovChain(Stored):
    """P(j | i) = (count[i, j] + pseudocount) / (count[i, any] + K × pseudocount). Immutable.

    `cells` lists each seen pair as i × K + j, ascending, and `counts` says how often it came. A symbol that nothing
    ever followed is a dead end: its row is the `occupancy`, or uniform as the formula has it if `back_off` is false.
    Methods take one sequence or a list of them. None is a missing step, and is summed over.
    """

    kind = "markov"

    alphabet: Alphabet
    starts: Floats  # (K,) how many sequences began with each symbol
    visits: Floats  # (K,) how many steps had it
    cells: Ints
    counts: Floats
    pseudocount: float
    back_off: bool = True

    def __post_init__(self) -> None:
        if not 0 <= self.pseudocount < 1e100:
            raise InputError(f"pseudocount must be at least 0, not {self.pseudocount}")

    @property
    def states(self) -> int:
        return len(self.alphabet)

    @property
    def parameter_count(self) -> int:
        return self.states**2 - 1

    @cached_property
    def start(self) -> Floats:
        """(K,) the distribution of a sequence's first symbol."""
        return self._smoothed(self.starts) if self.starts.any() else self.occupancy

    @cached_property
    def occupancy(self) -> Floats:
        """(K,) the share of all steps that have each symbol."""
        return self._smoothed(self.visits)

    @property
    def first(self) -> Floats:
        """What scores and samples begin from: `start`, or `occupancy` if one sequence is all there was to go on."""
        return self.start if self.starts.sum() > 1 else self.occupancy

    @cached_property
    def departures(self) -> Floats:
        """(K,) how often anything followed each symbol."""
        return frozen(np.bincount(self.cells // self.states, self.counts, self.states))

    @property
    def transition(self) -> Floats:
        """(K, K) the whole table, with a row for the symbol you leave."""
        require_memory(64 * self.states**2, "the dense transition table", "use following() for one row")
        return self.probability(*np.indices((self.states, self.states)))

    def count(self, source: ArrayLike, target: ArrayLike) -> Floats:
        """How often each pair of codes was seen."""
        wanted = np.asarray(source, dtype=np.int64) * self.states + np.asarray(target)
        if not len(self.cells):
            return np.zeros(wanted.shape)
        places = np.minimum(np.searchsorted(self.cells, wanted), len(self.cells) - 1)
        return np.asarray(self.counts[places] * (self.cells[places] == wanted))

    def probability(self, source: ArrayLike, target: ArrayLike) -> Floats:
        """P(target | source) for codes, pair by pair."""
        return self.estimate(self.count(source, target), self.departures[np.asarray(source)], np.asarray(target))

    def estimate(self, count: Floats, departures: Floats, target: Ints) -> Floats:
        """The probability that these counts give to each target."""
        live = departures > 0
        totals = np.where(live, departures + self.states * self.pseudocount, 1.0)
        return np.where(live, (count + self.pseudocount) / totals, self._dead_end[target])

    def following(self, symbol: Hashable) -> Floats:
        """(K,) the distribution of the symbol after this one."""
        return self.probability(self.alphabet.encode([symbol]), np.arange(self.states))

    def smoothed(self, pseudocount: float) -> Self:
        """The same counts under another pseudocount."""
        return dataclasses.replace(self, pseudocount=pseudocount)

    def step_log_likelihoods(self, x: Any) -> Any:
        """(T,) log P(y[t] | the earlier y of its sequence); 0 at a missing step."""
        batch = gather(x, False, self.alphabet)
        return batch.split(self._scores(batch))

    def sequence_log_likelihoods(self, x: Any) -> Floats:
        """(N,) log P of each sequence."""
        batch = gather(x, False, self.alphabet)
        return batch.totals(self._scores(batch))

    def log_likelihood(self, x: Any) -> float:
        return float(self.sequence_log_likelihoods(x).sum())

    def surprise(self, x: Any) -> Floats:
        """(N,) -log P of each sequence for each of its observed steps, so that lengths can be compared."""
        batch = gather(x, False, self.alphabet)
        observed = batch.totals(self.alphabet.encode(batch.joined) != self.alphabet.missing)
        return -batch.totals(self._scores(batch)) / np.maximum(observed, 1)

    def walk(self, draws: Floats, after: int = BEGIN) -> Ints:
        """(N, T) codes from (N, T) uniform draws, each path going on from the code `after`."""
        offsets, targets, running, tables = self._walking
        return _walk(offsets, targets, running, float(self.pseudocount), tables, int(after), draws)

    def sample(self, length: int, seed: seeds.Seed = 0) -> Array:
        require_whole("length", length, 0)
        require_memory(120.0 * length, f"a sample of {length:,} steps", "ask for fewer")
        return self.alphabet.decode(self.walk(seeds.generator(seed).random((1, length)))[0])

    def to_json(self) -> dict[str, Any]:
        sources, targets = np.divmod(self.cells, self.states)
        return {
            "alphabet": list(self.alphabet),
            "pseudocount": self.pseudocount,
            "back_off": self.back_off,
            "starts": self.starts.tolist(),
            "visits": self.visits.tolist(),
            "pairs": {"from": sources.tolist(), "to": targets.tolist(), "count": self.counts.tolist()},
        }

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        alphabet, pairs = Alphabet(fields["alphabet"]), fields["pairs"]
        starts, visits, counts = frozen(fields["starts"]), frozen(fields["visits"]), frozen(pairs["count"])
        codes, size = np.array([pairs["from"], pairs["to"]], dtype=np.float64), len(alphabet)
        if not starts.shape == visits.shape == (size,) or codes.shape[1:] != counts.shape or counts.ndim != 1:
            raise InputError("starts and visits need a count for each symbol, and pairs three lists of one length")
        if not np.isin(codes, np.arange(size)).all():
            raise InputError(f"pairs must name symbols by their places in the alphabet, from 0 to {size - 1}")
        if not (all(((part >= 0) & (part < 1e100)).all() for part in (starts, visits, counts)) and visits.any()):
            raise InputError("counts must be at least 0, and some symbol must have been visited")
        cells, places = np.unique((codes[0] * size + codes[1]).astype(np.int64)[counts > 0], return_inverse=True)
        merged = frozen(np.bincount(places, counts[counts > 0]))
        back_off = bool(fields.get("back_off", True))
        return cls(alphabet, starts, visits, cells, merged, float(fields["pseudocount"]), back_off)

    def _smoothed(self, counts: Floats) -> Floats:
        return frozen((counts + self.pseudocount) / (counts.sum() + self.states * self.pseudocount))

    @cached_property
    def _dead_end(self) -> Floats:
        return self.occupancy if self.back_off else np.full(self.states, 1 / self.states)

    @cached_property
    def _walking(self) -> tuple[Ints, Ints, Floats, Floats]:
        offsets = np.searchsorted(self.cells, np.arange(self.states + 1) * self.states)
        running = np.append(0.0, np.cumsum(self.counts))
        return offsets, self.cells % self.states, running, cumulative(np.array([self.first, self._dead_end]))

    @cached_property
    def _arrivals(self) -> Any:
        """The counts as a sparse matrix with a row for the symbol you reach."""
        from scipy import sparse

        offsets, targets, _, _ = self._walking
        return sparse.csr_array((self.counts, targets, offsets), shape=(self.states, self.states)).T

    def _ahead(self, belief: Floats) -> Floats:
        """belief @ transition, without building the table."""
        live = self.departures > 0
        share = np.divide(belief, self.departures + self.states * self.pseudocount, out=0 * belief, where=live)
        spread = self.pseudocount * share.sum() + belief[~live].sum() * self._dead_end
        return np.asarray(self._arrivals @ share + spread)

    def _scores(self, batch: Batch) -> Floats:
        codes, first = self.alphabet.encode(batch.joined), boundaries(batch.lengths)[:-1]
        places = np.flatnonzero(codes != self.alphabet.missing)
        opening = np.maximum.accumulate(np.where(first, np.arange(len(codes)), 0))[places]
        before = np.maximum(np.append(-1, places)[:-1], opening - 1)  # the last observed step of the same sequence
        sources, targets, gaps = np.where(before < opening, BEGIN, codes[before]), codes[places], places - before - 1
        chances = np.where(sources == BEGIN, self.first[targets], self.probability(np.maximum(sources, 0), targets))
        late = np.flatnonzero(gaps)
        source, belief, done = None, self.first, 0
        for step in late[np.lexsort((gaps[late], sources[late]))]:  # steps with one source share its beliefs
            if sources[step] != source:
                source, done = sources[step], 0
                belief = self.first if source == BEGIN else self.following(self.alphabet[source])
            for _ in range(done, gaps[step]):
                belief = self._ahead(belief)
            chances[step], done = belief[targets[step]], gaps[step]
        scores = np.zeros(len(codes))
        scores[places] = log(chances)
        return scores


def moves(codes: Ints, first: Bools, missing: int) -> Ints:
    """The steps that are observed and come straight after an observed step of the same sequence."""
    known = codes != missing
    return np.flatnonzero(known[1:] & known[:-1] & ~first[1:-1]) + 1


def fit(
    x: Any, pseudocount: float | None = None, *, alphabet: Iterable[Hashable] | None = None, back_off: bool = True
) -> MarkovChain:
    """Count the pairs in one sequence or a list of them: never across two sequences, nor across a missing step.

    By default the pseudocount is ROW_PSEUDOCOUNT / K.
    """
    symbols = None if alphabet is None else Alphabet(alphabet)
    batch = gather(x, False, symbols)
    symbols = symbols or Alphabet.of(batch.joined)
    codes, first, size = symbols.encode(batch.joined).astype(np.int64), boundaries(batch.lengths), len(symbols)
    starts, visits = (frozen(np.bincount(part, minlength=size + 1)[:size]) for part in (codes[first[:-1]], codes))
    if not visits.any():
        raise InputError("there is nothing to fit: give at least one observed step")
    steps = moves(codes, first, symbols.missing)
    cells, counts = np.unique(codes[steps - 1] * size + codes[steps], return_counts=True)
    pseudocount = ROW_PSEUDOCOUNT / size if pseudocount is None else pseudocount
    return MarkovChain(symbols, starts, visits, cells, frozen(counts), pseudocount, back_off)


load = MarkovChain.load
