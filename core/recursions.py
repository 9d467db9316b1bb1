"""The compiled loops behind `trellis`, each over one block of steps.

Shapes: K states, padded with zeros to P columns; T steps; `table` has a row for each distinct observation and
`rows[t]` says which is step t's. `first[t]` marks the first step of a sequence. `entry` has two rows: the start
distribution, and the prediction for step 0 that the previous block left. `work` is two rows of scratch space.

With c[t] the forward normaliser and b[t] the backward message divided by all later c, the backward loops fill
`onward[t] = table[rows[t]] × b[t] / c[t]`, which is zero where a sequence starts. `onward[T]` is the next block's.
"""

import math

import numpy as np

from inferlab.core.arrays import Bools, Floats, Ints
from inferlab.core.compiled import (
    LANES,
    Vector,
    add,
    exp,
    if_greater,
    inlined,
    kernel,
    lane,
    load,
    multiply,
    splat,
    store,
    total,
)

# Three factors of size SAFE, on a message that has shrunk to RESCALE, multiply without underflow.
SAFE = 1e-80
RESCALE = 1e-60


@inlined
def _narrow_product(vector: Vector, matrix: Floats, states: int) -> Vector:
    """vector @ matrix for up to LANES states, without leaving the registers."""
    even, odd = multiply(lane(vector, 0), load(matrix, 0, 0)), splat(0.0)
    for i in range(1, LANES):
        if i < states:
            even, odd = add(odd, multiply(lane(vector, i), load(matrix, i, 0))), even
    return add(even, odd)


@inlined
def _product(vectors: Floats, row: int, matrix: Floats, out: Floats) -> None:
    """out[0] = vectors[row] @ matrix, with the sums held in registers, up to four vectors at a time."""
    states, width = matrix.shape
    j = 0
    while j < width:
        a = b = c = d = splat(0.0)
        if width - j > 2 * LANES:
            last = min(j + 3 * LANES, width - LANES)  # with three vectors left, the third is done twice
            for i in range(states):
                x = splat(vectors[row, np.uintp(i)])
                a = add(a, multiply(x, load(matrix, i, j)))
                b = add(b, multiply(x, load(matrix, i, j + LANES)))
                c = add(c, multiply(x, load(matrix, i, j + 2 * LANES)))
                d = add(d, multiply(x, load(matrix, i, last)))
            store(out, 0, j, a)
            store(out, 0, j + LANES, b)
            store(out, 0, j + 2 * LANES, c)
            store(out, 0, last, d)
        else:
            last = width - LANES
            for i in range(states):
                x = splat(vectors[row, np.uintp(i)])
                a = add(a, multiply(x, load(matrix, i, j)))
                b = add(b, multiply(x, load(matrix, i, last)))
            store(out, 0, j, a)
            store(out, 0, last, b)
        j += 4 * LANES


@kernel
def scale(evidence: Floats, table: Floats, offsets: Floats) -> float:
    """table[u] = exp(evidence[u] - offsets[u]), where the offset is the row's largest, or 0 if all are -inf.

    Returns the lowest finite exponent.
    """
    states, faintest = evidence.shape[1], 0.0
    for u in range(len(evidence)):
        top = -math.inf
        for j in range(states):
            value = evidence[u, j]
            top = value if value > top else top
        offsets[u] = top = 0.0 if top == -math.inf else top
        store(table, u, table.shape[1] - LANES, splat(-math.inf))
        for j in range(states):
            table[u, j] = gap = evidence[u, j] - top
            if gap < faintest and gap != -math.inf:
                faintest = gap
    for u in range(len(table)):
        for j in range(0, table.shape[1], LANES):
            store(table, u, j, exp(load(table, u, j), -708.0))
    return faintest


@inlined
def _forward(
    width: int,
    entry: Floats,
    transition: Floats,
    table: Floats,
    offsets: Floats,
    rows: Ints,
    first: Bools,
    sparse: bool,
    filtered: Floats,
    normalisers: Floats,
    work: Floats,
) -> float:
    zero, safe = splat(0.0), splat(SAFE)
    faint, joint, inverse = zero, zero, 1.0
    logs, mass = 0.0, 1.0  # the mass is the product of the normalisers that are not yet in `logs`
    for step in range(len(rows)):
        t = np.uintp(step)
        logs += offsets[np.uintp(rows[t])]
        if step == 0 or first[t]:
            logs, inverse = logs + math.log(mass), 1.0
            for j in range(0, width, LANES):
                joint = load(entry, 0 if first[t] else 1, j)
                store(work, 0, j, joint)
        elif width == LANES:
            joint = _narrow_product(joint, transition, len(transition))
        else:
            _product(work, 1, transition, work)
        sums = zero
        for j in range(0, width, LANES):
            joint = multiply(joint if width == LANES else load(work, 0, j), load(table, rows[t], j))
            store(work, 1, j, joint)
            sums = add(sums, joint)
        mass = total(sums)
        normalisers[t] = normaliser = mass * inverse
        if not normaliser >= SAFE:
            return math.nan
        inverse = 1.0 / mass
        for j in range(0, width, LANES):
            belief = multiply(load(work, 1, j), splat(inverse))
            store(filtered, t, j, belief)
            if sparse:
                faint = add(faint, if_greater(safe, belief, belief, zero))
        if not RESCALE < mass < 1 / RESCALE:
            logs, mass, inverse = logs + math.log(mass), 1.0, 1.0
            for j in range(0, width, LANES):
                joint = load(filtered, t, j)
                store(work, 1, j, joint)
    return logs + math.log(mass) if total(faint) == 0.0 else math.nan


@kernel
def forward(
    entry: Floats,
    transition: Floats,
    table: Floats,
    offsets: Floats,
    rows: Ints,
    first: Bools,
    sparse: bool,
    filtered: Floats,
    normalisers: Floats,
    work: Floats,
) -> float:
    """filtered[t] = (filtered[t-1] @ transition) × table[rows[t]] / c[t].

    Returns Σ log c[t] + offsets[rows[t]], or NaN if precision could have been lost.
    The running message is rescaled only when it nears the end of its range, so that no step waits for a division.
    The constant width in the first call lets the compiler make a copy without inner loops.
    """
    width = transition.shape[1]
    if width == LANES:
        return _forward(LANES, entry, transition, table, offsets, rows, first, sparse, filtered, normalisers, work)
    return _forward(width, entry, transition, table, offsets, rows, first, sparse, filtered, normalisers, work)


@inlined
def _backward(
    width: int,
    reverse: Floats,
    table: Floats,
    rows: Ints,
    first: Bools,
    filtered: Floats,
    normalisers: Floats,
    onward: Floats,
    slots: Ints,
    weights: Floats,
    pairs: Floats,
    work: Floats,
) -> None:
    zero = splat(0.0)
    message = load(onward, len(rows), 0)
    for step in range(len(rows) - 1, -1, -1):
        t = np.uintp(step)
        if first[np.uintp(step + 1)]:
            message = splat(1.0)
            for j in range(0, width, LANES):
                store(work, 0, j, message)
        elif width == LANES:
            for i in range(len(pairs)):
                store(pairs, i, 0, add(load(pairs, i, 0), multiply(splat(filtered[t, np.uintp(i)]), message)))
            message = _narrow_product(message, reverse, len(reverse))
        else:
            _product(onward, step + 1, reverse, work)
        scale = splat(0.0 if first[t] else 1.0 / normalisers[t])
        for j in range(0, width, LANES):
            belief, message = load(filtered, t, j), message if width == LANES else load(work, 0, j)
            posterior = multiply(belief, message)
            store(weights, slots[t], j, add(load(weights, slots[t], j), posterior))
            if first[t]:
                store(work, 1, j, add(load(work, 1, j), posterior))
            # An unreachable state's message matters to nothing, and could grow until it overflows.
            message = multiply(message, if_greater(belief, zero, multiply(load(table, rows[t], j), scale), zero))
            store(onward, t, j, message)


@kernel
def backward(
    reverse: Floats,
    table: Floats,
    rows: Ints,
    first: Bools,
    filtered: Floats,
    normalisers: Floats,
    onward: Floats,
    slots: Ints,
    weights: Floats,
    pairs: Floats,
    work: Floats,
) -> None:
    """b[t] = onward[t+1] @ reverse, the transposed transition.

    Adds each posterior to weights[slots[t]], and leaves the sum of those of the sequences' first steps in work[1].
    With up to LANES states, too few for BLAS to do it well, also adds filtered[t, i] × onward[t+1] to each pairs[i].
    """
    width = reverse.shape[1]
    for j in range(0, width, LANES):
        store(work, 1, j, splat(0.0))
    if width == LANES:
        _backward(LANES, reverse, table, rows, first, filtered, normalisers, onward, slots, weights, pairs, work)
    else:
        _backward(width, reverse, table, rows, first, filtered, normalisers, onward, slots, weights, pairs, work)


@inlined
def _log_dot(a: Floats, i: int, b: Floats, j: int) -> float:
    """log Σ exp(a[i] + b[j])."""
    top = -math.inf
    for k in range(a.shape[1]):
        top = max(top, a[i, k] + b[j, k])
    if top == -math.inf:
        return top
    sums = 0.0
    for k in range(a.shape[1]):
        gap = a[i, k] + b[j, k] - top
        if gap > -50.0:
            sums += math.exp(gap)
    return top + math.log(sums)


@kernel
def log_forward(
    entry: Floats, reverse: Floats, table: Floats, rows: Ints, first: Bools, filtered: Floats, normalisers: Floats
) -> None:
    """`forward` with every array in logs and unpadded. An impossible step, and the rest of its sequence, is -inf."""
    states = len(reverse)
    joint = np.empty((1, states))
    for t in range(len(rows)):
        for j in range(states):
            if t == 0 or first[t]:
                joint[0, j] = entry[0 if first[t] else 1, j]
            else:
                joint[0, j] = _log_dot(filtered, t - 1, reverse, j)
        normalisers[t] = _log_dot(joint, 0, table, rows[t])
        for j in range(states):
            value = joint[0, j] + table[rows[t], j]
            filtered[t, j] = value if value == -math.inf else value - normalisers[t]


@kernel
def log_backward(
    transition: Floats,
    table: Floats,
    rows: Ints,
    first: Bools,
    filtered: Floats,
    normalisers: Floats,
    onward: Floats,
    messages: Floats,
    pairs: Floats,
) -> None:
    """`backward` in logs. Fills `messages` with log b, and adds the pair marginals to `pairs`."""
    states = len(transition)
    for t in range(len(rows) - 1, -1, -1):
        for i in range(states):
            messages[t, i] = 0.0 if first[t + 1] else _log_dot(transition, i, onward, t + 1)
            onward[t, i] = -math.inf if first[t] else table[rows[t], i] + messages[t, i] - normalisers[t]
            for j in range(states):
                value = filtered[t, i] + transition[i, j] + onward[t + 1, j]
                if value > -700.0:
                    pairs[i, j] += math.exp(value)


@kernel
def viterbi(
    start: Floats,
    transition: Floats,
    table: Floats,
    rows: Ints,
    first: Bools,
    scores: Floats,
    pointers: Ints,
    path: Ints,
    totals: Floats,
    work: Floats,
) -> None:
    """score[t,j] = max_i (score[t-1,i] + transition[i,j]) + table[rows[t],j], in logs; ties go to the lowest i.

    `scores` has a row for every step, or two that take turns. `totals` gets each sequence's best score.
    """
    states, width = transition.shape
    mask = -1 if len(scores) >= len(rows) else 1
    sequence = 0
    for t in range(len(rows)):
        now, before = t & mask, (t - 1) & mask
        for j in range(0, width, LANES):
            best, source = load(start, 0, j), splat(0.0)
            if not first[t]:
                best = add(splat(scores[before, 0]), load(transition, 0, j))
                for i in range(1, states):
                    score = add(splat(scores[before, np.uintp(i)]), load(transition, i, j))
                    source = if_greater(score, best, splat(float(i)), source)
                    best = if_greater(score, best, score, best)
            store(scores, now, j, add(best, load(table, rows[t], j)))
            store(work, 0, j, source)
        for j in range(states):
            pointers[t, j] = int(work[0, j])
        if first[t + 1]:
            state = 0
            for j in range(states):
                if scores[now, j] > scores[now, state]:
                    state = j
            path[t], totals[sequence] = state, scores[now, state]
            sequence += 1
    for t in range(len(rows) - 2, -1, -1):
        if not first[t + 1]:
            path[t] = pointers[t + 1, path[t + 1]]


@kernel
def walk(start: Floats, transition: Floats, draws: Floats, path: Ints) -> None:
    """Follow a Markov chain given as cumulative probabilities, with one uniform draw a step."""
    for t in range(len(draws)):
        state = 0
        while draws[t] >= (start[state] if t == 0 else transition[path[t - 1], state]):
            state += 1
        path[t] = state
