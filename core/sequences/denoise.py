"""Noisy channels, and what an HMM believes was sent through one.

A channel is a table: channel[z, y] = P(received z | true y). For M symbols it has M + 1 rows, the last for an erasure.
"""

import numpy as np

from inferlab.core import seeds
from inferlab.core.arrays import Floats, Ints, cumulative, log
from inferlab.core.errors import InputError
from inferlab.core.sequences.hidden import HMM
from inferlab.core.trellis import Trellis


def channel(symbols: int, erased: float = 0.0, substituted: float = 0.0) -> Floats:
    """Each symbol is erased, or replaced by any one of the others, with the given probabilities."""
    if not (erased >= 0 and substituted >= 0 and erased + substituted <= 1):
        raise InputError(f"rates must be at least 0 and sum to at most 1, not {erased} and {substituted}")
    table = np.full((symbols + 1, symbols), substituted / max(symbols - 1, 1))
    table[-1] = erased
    np.fill_diagonal(table, 1 - erased - substituted)
    return table


def transmit(codes: Ints, table: Floats, seed: int = 0) -> Ints:
    """Send symbols through a channel. With one seed, a noisier channel spoils the same places and more."""
    spoil, choose = seeds.generator(seed).random((2, len(codes)))
    received = np.array(codes, dtype=np.int32)
    for symbol, column in enumerate(table.T):
        errors = np.where(np.arange(len(column)) == symbol, 0.0, column)
        if (here := (codes == symbol) & (spoil < errors.sum())).any():
            received[here] = cumulative(errors).searchsorted(choose[here], side="right")
    return received


def infer(model: HMM, table: Floats, received: Ints) -> tuple[Floats, Floats]:
    """(T, K) P(x[t] | z) and (T, M) P(y[t] | z) = P(z[t] | y) Σ_x P(y | x) P(x | z) / P(z[t] | x).

    The best letter is the largest of the second, which need not be a likely letter of the Viterbi state.
    """
    emission = model.emission.table
    evidence = table @ emission.T
    states = Trellis(model.start, model.transition, log(evidence), received).smooth()
    ratio = np.divide(states, evidence[received], out=np.zeros_like(states), where=states > 0)
    return states, table[received] * (ratio @ emission)
