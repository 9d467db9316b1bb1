"""Forward, backward, Viterbi and pair counts over a T x K table of evidence. Knows no model.

A path x through one sequence weighs start[x1] × Π transition[x(t-1), x(t)] × Π exp(evidence[t, x(t)]). The weights in
`start` and `transition` lie in [0, 1] and need not sum to 1, so a CRF uses the trellis as an HMM does.

Work goes block by block, so that memory does not grow with T unless the result does. A block runs on scaled
probabilities where that provably loses nothing, and in logs otherwise:

- If no transition is below SAFE, every state is predicted with at least that probability at each step, which dwarfs
  whatever underflowed the step before.
- If some are (the chain is `sparse`), scaling is used only while every non-zero factor stays above SAFE. Then
  nothing underflows, and every zero is a true zero.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inferlab.core import recursions
from inferlab.core.arrays import Array, Bools, Floats, Ints, log
from inferlab.core.compiled import LANES, aligned, padded, scratch
from inferlab.core.errors import InputError, require_memory
from inferlab.core.recursions import SAFE

BLOCK_CELLS = 2**21
_LOG_SAFE = math.log(SAFE)


class Impossible(InputError):
    """No path explains the observations. `step` counts from 0 over all sequences."""

    def __init__(self, step: int) -> None:
        super().__init__(step)
        self.step = step

    def __str__(self) -> str:
        return f"the model gives observation {self.step + 1} probability zero; fit it with a pseudocount above 0"


@dataclass(frozen=True)
class Messages:
    """Both passes in logs. log α[t] = filtered[t] + Σ steps[:t+1], and log β[t] = backward[t] + Σ steps[t+1:]."""

    filtered: Floats
    backward: Floats
    steps: Floats


@dataclass(frozen=True)
class Expectations:
    """What an M step or a gradient needs, summed over sequences."""

    log_total: float
    starts: Floats  # (K,) posterior of each first step
    pairs: Floats  # (K, K) expected transitions
    weights: Floats  # (U, K) posterior, summed over the steps that share each row of the evidence


@dataclass(frozen=True)
class BestPaths:
    """Viterbi's result. `scores` is (T, K) if they were asked for."""

    path: Ints
    totals: Floats
    pointers: Ints
    scores: Floats


@dataclass(frozen=True)
class _Block:
    """A forward pass. `filtered` may be scratch memory, good until this thread runs another block."""

    begin: int
    end: int
    in_logs: bool
    filtered: Floats  # padded probabilities, or unpadded logs
    normalisers: Floats  # of the scaled evidence, or logs of the true ones
    log_total: float


def boundaries(lengths: Ints) -> Bools:
    """(T + 1,) flags that mark the first step of each sequence, and the end."""
    first = np.zeros(int(lengths.sum()) + 1, dtype=np.bool_)
    first[0] = first[np.cumsum(lengths)] = True
    return first


def _plain(array: Array, kind: type) -> Array:
    """In the one layout that the kernels are compiled for."""
    return np.array(array, kind, order="C", copy=None if array.flags.writeable else True)


class Trellis:
    """Any number of sequences laid end to end.

    evidence  (U, K) log weights
    rows      (T,) the row of `evidence` for each step; by default, U = T and step t has row t
    first     from `boundaries`; by default, one sequence
    before    (K,) log filtered belief of the step before these, to continue a stream; a forward pass leaves the
              belief of the last step in `after`
    """

    def __init__(
        self,
        start: Floats,
        transition: Floats,
        evidence: Floats,
        rows: Ints | None = None,
        first: Bools | None = None,
        before: Floats | None = None,
    ) -> None:
        self.start, self.transition, self.states = start, transition, len(start)
        self.evidence = _plain(evidence, np.float64)
        self.rows = np.arange(len(evidence), dtype=np.int32) if rows is None else _plain(rows, np.int32)
        self.length = len(self.rows)
        self.first = boundaries(np.array([self.length])) if first is None else first
        self.before = self.after = before
        if before is not None:
            self.first = np.concatenate([[False], self.first[1:]])
        self._block = max(BLOCK_CELLS // max(self.states, 8), 1)
        self._sparse = bool(transition.min() < SAFE)

    def scores(self) -> Floats:
        """(T,) log weight that each step adds: for an HMM, log P(y[t] | the earlier y of its sequence)."""
        return np.concatenate([np.empty(0), *map(self._steps, self._forward())])

    def log_total(self) -> float:
        """The sum of `scores`."""
        return sum((block.log_total for block in self._forward()), 0.0)

    def filter(self) -> tuple[Floats, Floats]:
        """(T, K) filtered beliefs, and (T,) `scores`."""
        self._require_table("filtering")
        filtered, steps = np.empty((self.length, self.states)), np.empty(self.length)
        for block in self._forward(strict=True):
            part = np.exp(block.filtered) if block.in_logs else block.filtered[:, : self.states]
            filtered[block.begin : block.end], steps[block.begin : block.end] = part, self._steps(block)
        return filtered, steps

    def smooth(self) -> Floats:
        """(T, K) posterior of each step given its whole sequence."""
        self._require_table("smoothing")
        return self._backward(np.arange(self.length, dtype=np.int32), self.length, count_pairs=False).weights

    def expectations(self) -> Expectations:
        return self._backward(self.rows, len(self.evidence), count_pairs=True)

    def messages(self) -> Messages:
        self._require_table("keeping both messages")
        block = self._in_logs(0, self.length, self.before)
        self._check(block)
        messages, _ = self._log_backward(block, None, np.zeros(self.transition.shape))
        return Messages(block.filtered, messages, block.normalisers)

    def pair_marginals(self, steps: Ints, messages: Messages | None = None) -> Floats:
        """(len(steps), K, K) posterior of the states at t and t + 1, for each t in `steps`."""
        require_memory(16 * len(steps) * self.states**2, "that table of pairs", "ask for fewer steps")
        messages, after = messages or self.messages(), steps + 1
        onward = self.evidence[self.rows[after]] + messages.backward[after] - messages.steps[after, None]
        return np.asarray(np.exp(messages.filtered[steps, :, None] + log(self.transition) + onward[:, None, :]))

    def viterbi(self, keep_scores: bool = False) -> BestPaths:
        """The heaviest path of each sequence, and its log weight."""
        require_memory(2 * self.length * (self.states + 4), "Viterbi decoding", "decode the sequence in parts")
        scores = aligned(self.length if keep_scores else 2, self.states)
        pointers = np.empty((self.length, self.states), dtype=np.uint16)
        path, totals = np.empty(self.length, dtype=np.int64), np.empty(np.count_nonzero(self.first) - 1)
        tables = (padded(table) for table in (log(self.start)[None], log(self.transition), self.evidence))
        start, transition, evidence = tables
        recursions.viterbi(
            start, transition, evidence, self.rows, self.first, scores, pointers, path, totals, aligned(1, self.states)
        )
        if np.isneginf(totals).any():
            raise Impossible(int(np.isneginf(self.scores()).argmax()))
        return BestPaths(path, totals, pointers, scores[:, : self.states])

    def _require_table(self, purpose: str) -> None:
        require_memory(8 * self.length * (self.states + 9), purpose, "work on the sequence in parts")

    @cached_property
    def _scaled(self) -> tuple[Floats, Floats, bool]:
        """exp(evidence - offset), padded; the offsets, which are each row's largest; whether scaling may be tried."""
        table, offsets = aligned(len(self.evidence), self.states), np.empty(len(self.evidence))
        faintest = recursions.scale(self.evidence, table, offsets)
        if self._sparse:
            weights = np.append(self.transition, self.start)
            return table, offsets, faintest >= _LOG_SAFE and not ((weights > 0) & (weights < SAFE)).any()
        return table, offsets, True

    def _steps(self, block: _Block) -> Floats:
        if block.in_logs:
            return block.normalisers
        return np.asarray(np.log(block.normalisers) + self._scaled[1][self.rows[block.begin : block.end]])

    def _last(self, block: _Block) -> Floats:
        return block.filtered[-1].copy() if block.in_logs else log(block.filtered[-1, : self.states])

    def _check(self, block: _Block) -> None:
        if block.in_logs and (impossible := np.isneginf(block.normalisers)).any():
            raise Impossible(block.begin + int(impossible.argmax()))

    def _forward(self, strict: bool = False) -> Iterator[_Block]:
        self.after = self.before
        for begin in range(0, self.length, self._block):
            block = self._run(begin, self.after)
            self.after = self._last(block)
            if strict:
                self._check(block)
            yield block

    def _run(self, begin: int, before: Floats | None) -> _Block:
        end = min(begin + self._block, self.length)
        table, offsets, scalable = self._scaled
        if self._sparse and before is not None:
            scalable = scalable and not (np.isfinite(before) & (before < _LOG_SAFE)).any()
        if scalable:
            predicted = self.start if before is None else np.exp(before) @ self.transition
            entry, work = padded(np.array([self.start, predicted]), "entry"), scratch("work", 2, self.states)
            filtered, normalisers = scratch("filtered", end - begin, self.states), np.empty(end - begin)
            data = table, offsets, self.rows[begin:end], self.first[begin : end + 1]
            transition = padded(self.transition, "transition")
            total = recursions.forward(entry, transition, *data, self._sparse, filtered, normalisers, work)
            if not math.isnan(total):
                return _Block(begin, end, False, filtered, normalisers, total)
        return self._in_logs(begin, end, before)

    def _in_logs(self, begin: int, end: int, before: Floats | None) -> _Block:
        reverse, start = np.ascontiguousarray(log(self.transition).T), log(self.start)
        entry = np.array([start, start if before is None else np.logaddexp.reduce(reverse + before, axis=1)])
        filtered, normalisers, rows = np.empty((end - begin, self.states)), np.empty(end - begin), self.rows[begin:end]
        recursions.log_forward(entry, reverse, self.evidence, rows, self.first[begin : end + 1], filtered, normalisers)
        return _Block(begin, end, True, filtered, normalisers, float(normalisers.sum()))

    def _log_backward(self, block: _Block, after: Floats | None, pairs: Floats) -> tuple[Floats, Floats]:
        messages, onward = np.empty_like(block.filtered), np.empty((len(block.filtered) + 1, self.states))
        onward[-1] = -np.inf if after is None else after
        data = self.evidence, self.rows[block.begin : block.end], self.first[block.begin : block.end + 1]
        recursions.log_backward(log(self.transition), *data, block.filtered, block.normalisers, onward, messages, pairs)
        return messages, onward[0]

    def _backward(self, slots: Ints, size: int, count_pairs: bool) -> Expectations:
        """Go forward keeping one belief a block, then back, redoing each block's forward pass from that belief."""
        states, total, checkpoints = self.states, 0.0, [self.before]
        starts, pairs, weights = np.zeros(states), np.zeros((states, states)), aligned(size, states)
        weights.fill(0.0)
        block = None
        for block in self._forward(strict=True):
            total += block.log_total
            checkpoints.append(self.after)
        after, reverse = None, padded(self.transition.T, "reverse")
        while block is not None:
            begin, end = block.begin, block.end
            first = self.first[begin : end + 1]
            if block.in_logs:
                messages, after = self._log_backward(block, after, pairs)
                posterior = np.exp(block.filtered + messages)
                np.add.at(weights[:, :states], slots[begin:end], posterior)
                starts += posterior[first[:-1]].sum(axis=0)
            else:
                onward, work = scratch("onward", end - begin + 1, states), scratch("work", 2, states)
                onward[-1] = 0.0
                if after is not None:  # only an unreachable state passes the cap, and it is multiplied by zero
                    onward[-1, :states] = np.exp(np.minimum(after, -2.5 * _LOG_SAFE))
                data = self._scaled[0], self.rows[begin:end], first, block.filtered, block.normalisers
                narrow = count_pairs and states <= LANES
                products = np.zeros((states if narrow else 0, LANES))
                recursions.backward(reverse, *data, onward, slots[begin:end], weights, products, work)
                starts += work[1, :states]
                if count_pairs:
                    products = products[:, :states] if narrow else block.filtered[:, :states].T @ onward[1:, :states]
                    pairs += products * self.transition
                after = log(onward[0, :states]) if begin else None
            block = self._run(begin - self._block, checkpoints[begin // self._block - 1]) if begin else None
        return Expectations(total, starts, pairs, weights[:, :states])
