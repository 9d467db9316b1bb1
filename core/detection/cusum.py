"""Page's CUSUM for a shift in the mean of standardised data, and its run lengths.

    up[t] = max(0, up[t-1] + x[t] - reference)       down[t] = max(0, down[t-1] - x[t] - reference)

An alarm is raised when a sum reaches the threshold, and both then start again from 0. For a shift of d standard
deviations, reference = d / 2 makes d × up the log-likelihood ratio of "it has shifted" against "it has not".
This is the textbook test, for independent data of known mean and variance. `monitor` assumes neither.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from inferlab.core.arrays import Floats, Ints, numbers
from inferlab.core.compiled import inlined, kernel
from inferlab.core.errors import InputError, require_whole

MAX_THRESHOLD = 200.0  # for run lengths
MAX_LATEST = 10**6  # for an outlook, which goes sample by sample


@inlined
def accumulate(total: float, evidence: float) -> float:
    """One step of any CUSUM: evidence for a change is added, and a debt is forgiven."""
    return max(0.0, total + evidence)


@kernel
def _scan(x: Floats, reference: float, threshold: float, both: bool, up: float, down: float, sums: Floats) -> None:
    for t in range(len(x)):
        if not math.isnan(x[t]):
            up = accumulate(up, x[t] - reference)
            down = accumulate(down, -x[t] - reference) if both else 0.0
        sums[0, t], sums[1, t] = up, down
        if up >= threshold or down >= threshold:
            up = down = 0.0


@kernel
def _alarms(sums: Floats, threshold: float, seen: int, starts: Ints, found: Ints) -> int:
    """Fill rows of (index, direction, start) while there is room, update `starts`, and return the number of alarms."""
    count, rise, fall = 0, starts[0], starts[1]
    for t in range(sums.shape[1]):
        rise = seen + t + 1 if sums[0, t] == 0 else rise
        fall = seen + t + 1 if sums[1, t] == 0 else fall
        if sums[0, t] >= threshold or sums[1, t] >= threshold:
            rose = sums[0, t] >= threshold
            found[count, 0], found[count, 1], found[count, 2] = seen + t, 1 if rose else -1, rise if rose else fall
            count += 1
            rise = fall = seen + t + 1
    starts[0], starts[1] = rise, fall
    return count


@dataclass(frozen=True)
class Scan:
    """What a stretch of samples did. Indices count from 0 at the first sample that the detector ever saw."""

    detector: "Cusum"  # ready for the next sample
    up: Floats  # after each sample, before any restart
    down: Floats
    alarms: Ints  # the samples at which a sum reached the threshold
    directions: Ints  # 1 or -1
    starts: Ints  # the estimated first changed sample: the one after that sum was last 0


@dataclass(frozen=True)
class Cusum:
    """The test and its state. It never changes: `update` and `scan` return its successor. NaN is a gap."""

    reference: float = 0.5
    threshold: float = 5.0
    sides: int = 1
    up: float = 0.0
    down: float = 0.0
    seen: int = 0
    starts: tuple[int, int] = (0, 0)

    def __post_init__(self) -> None:
        _check(self.reference, self.threshold, self.sides)

    def scan(self, samples: ArrayLike) -> Scan:
        x = np.atleast_1d(numbers(samples, "CUSUM takes one series of numbers, with NaN for a gap", "C"))
        if x.ndim != 1:
            raise InputError(f"CUSUM takes one series, but the data has shape {x.shape}; choose a column")
        sums, starts, found = np.empty((2, len(x))), np.array(self.starts), np.empty((len(x), 3), dtype=np.int64)
        _scan(x, float(self.reference), float(self.threshold), self.sides == 2, self.up, self.down, sums)
        found = found[: _alarms(sums, float(self.threshold), self.seen, starts, found)].copy()
        up, down = sums[:, -1].tolist() if len(x) else (self.up, self.down)
        if len(x) and max(up, down) >= self.threshold:
            up = down = 0.0
        after = replace(self, up=up, down=down, seen=self.seen + len(x), starts=(int(starts[0]), int(starts[1])))
        return Scan(after, sums[0], sums[1], found[:, 0], found[:, 1], found[:, 2])

    def update(self, sample: float) -> Scan:
        return self.scan([sample])


def _check(reference: float, threshold: float, sides: int) -> None:
    if not (0 <= reference < math.inf and 0 < threshold < math.inf):
        raise InputError(f"CUSUM needs a reference from 0 and a threshold above 0, not {reference} and {threshold}")
    if sides not in (1, 2):
        raise InputError(f"sides must be 1 or 2, not {sides}")


def _below(values: Floats) -> Floats:
    """The standard normal distribution function."""
    return np.array([math.erfc(-value / math.sqrt(2)) / 2 for value in values])


@lru_cache(maxsize=16)
def _quadrature(count: int) -> tuple[Floats, Floats]:
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (nodes + 1) / 2, weights / 2


def _moves(reference: float, threshold: float, shift: float) -> tuple[Floats, Floats]:
    """One step of the upper sum, among 0 and Gauss-Legendre nodes in (0, threshold), and the chance of an alarm."""
    if threshold > MAX_THRESHOLD or not math.isfinite(shift):
        raise InputError(f"run lengths need a finite shift and a threshold up to {MAX_THRESHOLD:g}")
    nodes, weights = (threshold * part for part in _quadrature(16 * math.ceil(1 + threshold / 6)))
    centres = np.concatenate([[0.0], nodes]) + shift - reference
    density = np.exp(-((nodes - centres[:, None]) ** 2) / 2) / math.sqrt(2 * math.pi)
    return np.column_stack([_below(-centres), density * weights]), _below(centres - threshold)


def _lengths(reference: float, threshold: float, shift: float) -> Floats:
    """The mean number of samples to an alarm, from each state of `_moves`.

    The integral equation L(s) = 1 + L(0) Φ(k - s) + ∫ L(y) φ(y + k - s) dy is nearly singular when alarms are rare.
    So it is solved for one excursion from 0, with mean length N and chance P of ending in an alarm: L(0) = N / P.
    """
    moves, alarm = _moves(reference, threshold, shift)
    moves[:, 0] = 0
    length, chance = np.linalg.solve(np.eye(len(alarm)) - moves, np.column_stack([np.ones_like(alarm), alarm])).T
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        from_zero = length[0] / max(chance[0], 0.0)
        return np.concatenate([[from_zero], (length + (1 - chance) * from_zero)[1:]])


def run_length(reference: float = 0.5, threshold: float = 5.0, shift: float = 0.0, sides: int = 1) -> float:
    """The mean number of N(shift, 1) samples up to and including the first alarm, starting from 0."""
    _check(reference, threshold, sides)
    rate = sum(1 / float(_lengths(reference, threshold, mean)[0]) for mean in (shift, -shift)[:sides])
    return 1 / rate if rate else math.inf


@lru_cache(maxsize=64)
def threshold_for(length: float, reference: float = 0.5, sides: int = 1) -> float:
    """The threshold at which a false alarm comes every `length` samples on average."""
    low, high = 1e-9, 1.0
    shortest = run_length(reference, low, 0, sides)
    if not shortest < length < math.inf:
        raise InputError(f"with reference {reference:g}, ask for a finite run length above {shortest:.3g}")
    while run_length(reference, high, 0, sides) < length:
        if high == MAX_THRESHOLD:
            raise InputError(f"a run length of {length:g} needs a threshold above {high:g}; raise the reference")
        low, high = high, min(2 * high, MAX_THRESHOLD)
    while high - low > 1e-9 * high:
        middle = (low + high) / 2
        low, high = (middle, high) if run_length(reference, middle, 0, sides) < length else (low, middle)
    return high


@dataclass(frozen=True)
class Outlook:
    """What a one-sided test should do on a series that shifts at a random time."""

    false_alarm: float  # the chance of an alarm before the change
    lead: float  # given one, the mean number of samples from the first to the change
    delay: float  # the mean number of changed samples up to and including the next alarm


def outlook(reference: float, threshold: float, shift: float, earliest: int, latest: int) -> Outlook:
    """The first changed sample is uniform on earliest..latest, counted from 1. Each alarm restarts the sum."""
    _check(reference, threshold, 1)
    require_whole("latest", latest, 1, MAX_LATEST)
    require_whole("earliest", earliest, 1, latest)
    moves, alarm = _moves(reference, threshold, 0.0)
    states = np.zeros((2, len(alarm)))  # of a sum that has never alarmed, and of one that restarts
    states[:, 0] = 1
    first, at_change = np.zeros(latest), np.zeros(len(alarm))
    for sample in range(1, latest + 1):
        if sample >= earliest:
            at_change += states[1]
        first[sample - 1], restarted = states @ alarm
        states = states @ moves
        states[1, 0] += restarted
    before = np.concatenate([[0.0], np.cumsum(first)])[:latest]  # P(the first alarm comes before sample i + 1)
    chance, lead = before[earliest - 1 :].mean(), np.cumsum(before)[earliest - 1 :].mean()
    delay = at_change @ _lengths(reference, threshold, shift) / at_change.sum()
    return Outlook(min(float(chance), 1.0), float(lead / chance) if chance else math.nan, float(delay))
