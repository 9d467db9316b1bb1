"""Whether a Markov chain suits a set of sequences: which of them it finds strange, and what it forgets."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from inferlab.core import seeds
from inferlab.core.arrays import Bools, Floats, Ints, log
from inferlab.core.sequences import markov
from inferlab.core.sequences.batch import gather
from inferlab.core.sequences.markov import MarkovChain
from inferlab.core.trellis import boundaries

SIMULATIONS = 2000
_SIMULATED_STEPS = 2_000_000


@dataclass(frozen=True)
class Outliers:
    """For each sequence: its surprise in nats a step, and how many simulated ones of its length had as much."""

    surprise: Floats
    steps: Ints
    as_surprising: Ints
    simulations: int

    @property
    def p_values(self) -> Floats:
        return np.asarray((self.as_surprising + 1) / (self.simulations + 1))


@dataclass(frozen=True)
class Memory:
    """The likelihood-ratio test of a first-order chain against a second-order one."""

    first_order: float  # log-likelihoods of the steps that have two observed steps before them
    second_order: float
    degrees: int

    @property
    def statistic(self) -> float:
        return 2 * (self.second_order - self.first_order)

    @property
    def p_value(self) -> float:
        """From the chi-square distribution, which needs several counts in each cell."""
        from scipy.special import chdtrc

        return float(chdtrc(self.degrees, max(self.statistic, 0.0))) if self.degrees else 1.0


def _repeats(*keys: Ints) -> Floats:
    """For each step, how many steps share all its keys."""
    group = np.zeros(len(keys[0]), dtype=np.int64)
    for key in keys:
        group = np.unique(group * (int(key.max(initial=0)) + 1) + key, return_inverse=True)[1]
    return np.bincount(group)[group].astype(np.float64)


def outliers(chain: MarkovChain, x: Any, seed: int = 0) -> Outliers:
    """Score each of the sequences that `chain` was fitted to under the counts of all the others.

    A step after a missing one is left out. The simulated sequences come from `chain` itself.
    """
    batch = gather(x, False, chain.alphabet)
    codes, first = chain.alphabet.encode(batch.joined), boundaries(batch.lengths)
    owner = np.repeat(np.arange(len(batch.lengths)), batch.lengths)
    moved = markov.moves(codes, first, chain.alphabet.missing)
    opened = np.flatnonzero(first[:-1] & (codes != chain.alphabet.missing))
    sources, targets = codes[moved - 1], codes[moved]
    pairs = chain.count(sources, targets) - _repeats(owner[moved], sources, targets)
    rows = chain.departures[sources] - _repeats(owner[moved], sources)
    costs, scored = np.zeros(len(codes)), np.zeros(len(codes))
    costs[moved] = -log(chain.estimate(pairs, rows, targets))
    others = np.full(len(opened), chain.starts.sum() - 1)
    costs[opened] = -log(chain.estimate(chain.starts[codes[opened]] - 1, others, codes[opened]))
    scored[moved] = scored[opened] = 1
    totals, steps = batch.totals(costs), batch.totals(scored).astype(np.intp)

    longest = max(int(steps.max()), 1)
    count = min(max(_SIMULATED_STEPS // longest, 20), SIMULATIONS)
    paths = chain.walk(seeds.generator(seed).random((count, longest)))
    chances = np.column_stack(
        [np.ones(count), chain.first[paths[:, 0]], chain.probability(paths[:, :-1], paths[:, 1:])]
    )
    simulated, beaten = np.cumsum(-log(chances), axis=1), np.empty(len(steps), dtype=np.intp)
    for length in np.unique(steps):
        here = steps == length
        beaten[here] = count - np.searchsorted(np.sort(simulated[:, length]), totals[here] - 1e-9)
    return Outliers(totals / np.maximum(steps, 1), steps, beaten, count)


def memory(codes: Ints, first: Bools, missing: int) -> Memory:
    """Does the symbol two steps back still matter, once the last one is known?"""
    moved = markov.moves(codes, first, missing)
    steps = moved[np.isin(moved - 1, moved)]
    earlier, last, now = codes[steps - 2], codes[steps - 1], codes[steps]
    short = np.log(_repeats(last, now) / _repeats(last)).sum()
    long = np.log(_repeats(earlier, last, now) / _repeats(earlier, last)).sum()
    before, after = (np.bincount(np.unique([last, other], axis=1)[0]) for other in (earlier, now))
    return Memory(float(short), float(long), int(np.maximum(before - 1, 0) @ np.maximum(after - 1, 0)))


def persistence(codes: Ints, first: Bools, missing: int, longest: int) -> tuple[Ints, Ints]:
    """After a run of 1, 2, ... `longest` or more equal symbols: how often the run went on, and how often it could.

    For any one symbol, a first-order chain gives the same chance at every length.
    """
    moved, places = markov.moves(codes, first, missing), np.arange(len(codes))
    same = codes[moved] == codes[moved - 1]
    opening = places.copy()
    opening[moved[same]] = 0
    so_far = np.minimum((places - np.maximum.accumulate(opening))[moved - 1], longest - 1)
    return np.bincount(so_far[same], minlength=longest), np.bincount(so_far, minlength=longest)
