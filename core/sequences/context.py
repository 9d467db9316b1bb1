"""A letter-context model: an interpolated, modified Kneser-Ney n-gram, with inference through any noisy channel.

The model is compiled to an automaton whose states are the contexts seen in training. Of its many thousand states
only a few are possible at any one step, so inference runs on that short list, in `beam`, and not on the trellis.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from inferlab.core.alphabet import Alphabet
from inferlab.core.arrays import Floats, Ints
from inferlab.core.errors import InputError, require_memory, require_whole
from inferlab.core.sequences.beam import Chances, Indices, posteriors

ORDER = 7
BEAM = 1e-6  # a context this much less probable than the best is dropped
WIDTH = 600  # and only this many of the best are kept


@dataclass(frozen=True, eq=False)
class ContextModel:
    """probability[c, m] = P(symbol m | context c), which leads to following[c, m]. Context 0 is the empty one."""

    alphabet: Alphabet
    order: int
    probability: Chances
    following: Indices

    def infer(
        self,
        channel: Floats,
        received: Ints,
        steps: Ints | None = None,
        beam: float = BEAM,
        width: int = WIDTH,
        progress: Callable[[int], object] = lambda done: None,
    ) -> tuple[Floats, Floats]:
        """(T, M) filtered and smoothed posteriors over the true symbols, or only those at the ascending `steps`.

        channel[z, m] = P(received z | true m). With beam 0 and a width as large as the model, nothing is pruned.
        """
        steps = np.arange(len(received)) if steps is None else steps
        return posteriors(self.probability, self.following, channel, np.asarray(received), steps, beam, width, progress)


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
    require_whole(f"the order for {size} symbols", order, 1, int(62 / np.log2(base)))
    if not 0 <= np.min(codes, initial=0) <= np.max(codes, initial=0) <= alphabet.missing:
        raise InputError(f"codes must be from 0 to {size - 1}, or {size} for a missing step; use the alphabet's encode")
    text = np.concatenate([np.full(order - 1, alphabet.missing), codes]).astype(np.int32)
    grams = np.zeros(len(codes), dtype=np.int64)  # each is a number in `base`, with the oldest symbol first
    for offset in range(order):
        grams *= base
        grams += text[offset : offset + len(codes)]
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
    probability, following = np.empty((offsets[-1], size), np.float32), np.zeros((offsets[-1], size), np.uint32)
    for length, (contexts, rows, symbols, counts) in enumerate(levels):
        here = slice(offsets[length], offsets[length + 1])
        taken, totals = _discounts(counts)[np.minimum(counts, 3)], np.bincount(rows, counts)
        probability[here] = 1 / size
        if length:
            previous = levels[length - 1][0]
            parent = offsets[length - 1] + previous.searchsorted(contexts // base)
            following[parent, contexts % base] = np.arange(here.start, here.stop)
            shorter = offsets[length - 1] + previous.searchsorted(contexts % base ** (length - 1))
            for table in (probability, following):  # "clip" writes straight to `out`, with no buffer
                table[: here.start].take(shorter, axis=0, out=table[here], mode="clip")
        probability[here] *= (np.bincount(rows, taken) / totals).astype(np.float32)[:, None]
        probability[here.start + rows, symbols] += (counts - taken) / totals[rows]
    return ContextModel(alphabet, order, probability, following)
