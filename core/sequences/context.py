"""A letter-context model: an interpolated, modified Kneser-Ney n-gram, with inference through any noisy channel.

The model is compiled to an automaton whose states are the contexts seen in training. Of its many thousand states
only a few are possible at any one step, so forward-backward runs on that short list and not on the dense trellis.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from inferlab.core.alphabet import Alphabet
from inferlab.core.arrays import Floats, Ints
from inferlab.core.compiled import kernel
from inferlab.core.errors import InputError, require_memory

ORDER = 7
BEAM = 1e-6  # a context this much less probable than the best is dropped
WIDTH = 600  # and only this many of the best are kept

# Long text is done in windows. What lies further away than the margin has no measurable effect.
_WINDOW, _MARGIN = 4096, 48


@dataclass(frozen=True, eq=False)
class ContextModel:
    """probability[c, m] = P(symbol m | context c), which leads to following[c, m]. Context 0 is the empty one."""

    alphabet: Alphabet
    order: int
    probability: NDArray[np.float32]
    following: NDArray[np.int32]

    def infer(
        self,
        channel: Floats,
        received: Ints,
        beam: float = BEAM,
        width: int = WIDTH,
        progress: Callable[[int], object] = lambda done: None,
    ) -> tuple[Floats, Floats]:
        """(T, M) filtered and smoothed posteriors over the true symbols. channel[z, m] = P(received z | true m).

        With beam 0 and a width as large as the model, nothing is pruned.
        """
        received, channel = np.array(received, dtype=np.int32), np.array(channel, dtype=np.float64, order="C")
        require_memory(16 * len(received) * len(self.alphabet), "those posteriors", "work on the text in parts")
        filtered, smoothed = np.empty((2, len(received), len(self.alphabet)))
        for begin in range(0, len(received), _WINDOW):
            progress(begin)
            end, left = min(begin + _WINDOW, len(received)), min(begin, _MARGIN)
            part = received[begin - left : end + _MARGIN]
            both = np.zeros((2, len(part), len(self.alphabet)))
            _forward_backward(self.probability, self.following, channel, part, beam, width, both[0], both[1])
            filtered[begin:end], smoothed[begin:end] = both[:, left : left + end - begin]
        if not np.isfinite(smoothed).all():
            raise InputError("the channel cannot have produced this text; check its table")
        return filtered, smoothed


def _discounts(counts: Ints) -> Floats:
    """What is taken from a count of 0, 1, 2 and 3 or more, by Chen and Goodman's estimate."""
    n = np.bincount(np.minimum(counts, 5), minlength=6).astype(float)
    if not n[1:5].all():
        return np.array([0.0, 0.75, 0.75, 0.75])
    k = np.arange(1, 4)
    return np.append(0.0, np.clip(k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[2:5] / n[1:4], 0.1, k))


def fit(codes: Ints, alphabet: Alphabet, order: int = ORDER) -> ContextModel:
    """Each symbol is predicted from the `order` - 1 before it. No n-gram is counted across a missing step."""
    size, base = len(alphabet), len(alphabet) + 1
    if not 1 <= order <= 62 / np.log2(base):
        raise InputError(f"order must be from 1 to {int(62 / np.log2(base))} for {size} symbols, not {order}")
    text = np.concatenate([np.full(order - 1, alphabet.missing), codes]).astype(np.int64)
    grams = np.zeros(len(codes), dtype=np.int64)  # each is a number in `base`, with the oldest symbol first
    for offset in range(order):
        grams = grams * base + text[offset : offset + len(codes)]
    levels = []
    for length in range(order, 0, -1):
        # The longest n-grams count occurrences; shorter ones count the distinct n-grams that they end.
        grams, counts = np.unique(grams % base**length, return_counts=True)
        whole = np.logical_and.reduce([grams // base**place % base != alphabet.missing for place in range(length)])
        contexts, rows = np.unique(grams[whole] // base, return_inverse=True)
        levels.append((contexts, rows, grams[whole] % base, counts[whole]))
    levels.reverse()
    if not len(levels[0][0]):
        raise InputError("there is no text to learn from; give some with letters in it")
    offsets = np.cumsum([0, *(len(level[0]) for level in levels)])
    require_memory(12 * offsets[-1] * size, "a context model of that text", "train on less, or lower the order")
    probability, following = np.empty((offsets[-1], size), np.float32), np.zeros((offsets[-1], size), np.int32)
    for length, (contexts, rows, symbols, counts) in enumerate(levels):
        here = slice(offsets[length], offsets[length + 1])
        taken, totals = _discounts(counts)[np.minimum(counts, 3)], np.bincount(rows, counts)
        probability[here] = 1 / size
        if length:
            previous = levels[length - 1][0]
            parent = offsets[length - 1] + previous.searchsorted(contexts // base)
            following[parent, contexts % base] = np.arange(here.start, here.stop)
            shorter = offsets[length - 1] + previous.searchsorted(contexts % base ** (length - 1))
            probability[here], following[here] = probability[shorter], following[shorter]
        probability[here] *= (np.bincount(rows, taken) / totals).astype(np.float32)[:, None]
        probability[here.start + rows, symbols] += (counts - taken) / totals[rows]
    return ContextModel(alphabet, order, probability, following)


@kernel
def _forward_backward(
    probability: NDArray[np.float32],
    following: NDArray[np.int32],
    channel: Floats,
    received: Ints,
    beam: float,
    width: int,
    filtered: Floats,
    smoothed: Floats,
) -> None:
    """The contexts alive before step t, with their weights, are entries bounds[t] to bounds[t + 1] of two lists."""
    steps, size = filtered.shape
    contexts, weights = np.empty((steps + 1) * width, np.int32), np.empty((steps + 1) * width)
    bounds, normalisers = np.zeros(steps + 2, np.int64), np.empty(steps)
    dense, reached, masses = np.zeros(len(probability)), np.empty(width * size, np.int32), np.empty(width * size)
    contexts[0], weights[0], bounds[1] = 0, 1.0, 1
    for t in range(steps):
        count, total, top = 0, 0.0, 0.0
        for entry in range(bounds[t], bounds[t + 1]):
            for m in range(size):
                if channel[received[t], m] > 0.0:
                    mass = weights[entry] * probability[contexts[entry], m] * channel[received[t], m]
                    target = following[contexts[entry], m]
                    if dense[target] == 0.0 and mass > 0.0:
                        reached[count] = target
                        count += 1
                    dense[target] += mass
                    filtered[t, m] += mass
                    total += mass
        for m in range(size):
            filtered[t, m] /= total
        for k in range(count):
            masses[k] = dense[reached[k]]
            dense[reached[k]] = 0.0
            top = max(top, masses[k])
        floor, alive = top * beam, width + 1
        while alive > width:
            alive = 0
            for k in range(count):
                alive += masses[k] >= floor
            if alive > width:
                floor = max(1.5 * floor, top * 1e-12)
        end = bounds[t + 1]
        for k in range(count):
            if masses[k] >= min(floor, top) and end - bounds[t + 1] < width:
                contexts[end], weights[end] = reached[k], masses[k] / total
                end += 1
        bounds[t + 2], normalisers[t] = end, total
    for entry in range(bounds[steps], bounds[steps + 1]):
        dense[contexts[entry]] = 1.0
    for t in range(steps - 1, -1, -1):
        total = 0.0
        for entry in range(bounds[t], bounds[t + 1]):
            message = 0.0
            for m in range(size):
                if channel[received[t], m] > 0.0:
                    onward = dense[following[contexts[entry], m]]
                    onward *= probability[contexts[entry], m] * channel[received[t], m] / normalisers[t]
                    smoothed[t, m] += weights[entry] * onward
                    message += onward
            masses[entry - bounds[t]] = message
            total += weights[entry] * message
        for entry in range(bounds[t + 1], bounds[t + 2]):
            dense[contexts[entry]] = 0.0
        for entry in range(bounds[t], bounds[t + 1]):
            dense[contexts[entry]] = masses[entry - bounds[t]] / total
        for m in range(size):
            smoothed[t, m] /= total
