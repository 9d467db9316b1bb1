"""Forward-backward on an automaton with many thousand states, of which only a few are possible at any one step.

Indices are unsigned, which spares the compiled loops a check at each look-up.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from inferlab.core.arrays import Floats, Ints
from inferlab.core.compiled import inlined, kernel
from inferlab.core.errors import InputError, require_memory, require_whole

Chances = NDArray[np.float32]
Indices = NDArray[np.uint32]

# Long text is done in windows. What lies further away than the margin has no measurable effect.
_WINDOW, _MARGIN = 4096, 48


class _Model(NamedTuple):
    probability: Chances  # [c, m] of symbol m in state c
    following: Indices  # [c, m] the state that it leads to
    channel: Floats  # [z, m] the likelihood of symbol m when z is received
    symbols: Indices  # [z, : choices[z]] those for which that is not zero
    choices: Ints


class _Work(NamedTuple):
    """The states that are alive before step t are entries bounds[t] to bounds[t + 1] of `states` and `weights`."""

    states: Indices
    weights: Floats
    bounds: Ints
    dense: Floats  # a number for every state; all zero between passes
    masses: Floats  # a number for each of one step's states
    reached: Indices  # and which those are


def posteriors(
    probability: Chances,
    following: Indices,
    channel: Floats,
    received: Ints,
    steps: Ints,
    beam: float,
    width: int,
    progress: Callable[[int], object],
) -> tuple[Floats, Floats]:
    """(len(steps), M) filtered and smoothed posteriors of the symbols at these steps, which are in ascending order.

    A state `beam` times as probable as the best is dropped, and at most `width` are kept.
    """
    channel, size = np.array(channel, dtype=np.float64, order="C"), probability.shape[1]
    if channel.shape[1:] != (size,) or not 0 <= received.min(initial=0) <= received.max(initial=0) < len(channel):
        raise InputError(f"the channel needs a column for each of {size} symbols, and a row for each received code")
    require_whole("width", width, 1)
    width = min(width, len(probability))
    channel /= np.maximum(channel.max(axis=1, keepdims=True), 1e-300)  # cancels, and keeps the masses in range
    require_memory(16 * len(steps) * size, "those posteriors", "work on the text in parts")
    symbols = np.argsort(channel == 0, axis=1, kind="stable").astype(np.uint32)
    model = _Model(probability, following, channel, symbols, np.count_nonzero(channel, axis=1))
    longest = min(len(received), _WINDOW + 2 * _MARGIN)
    work = _Work(
        states=np.empty((longest + 1) * width, np.uint32),
        weights=np.empty((longest + 1) * width),
        bounds=np.empty(longest + 2, np.uint64),
        dense=np.zeros(len(probability)),
        masses=np.empty(width * size),
        reached=np.empty(width * size + 1, np.uint32),
    )
    filtered, smoothed = np.empty((len(steps), size)), np.empty((len(steps), size))
    for window in np.unique(steps // _WINDOW).tolist():
        progress(window * _WINDOW)
        wanted = slice(*steps.searchsorted([window * _WINDOW, (window + 1) * _WINDOW]))
        begin = max(window * _WINDOW - _MARGIN, 0)
        part = received[begin : (window + 1) * _WINDOW + _MARGIN].astype(np.uint32)
        both = np.zeros((2, len(part), size))
        _forward(model, work, part, float(beam), int(width), both[0])
        _backward(model, work, part, both[1])
        both = both[:, steps[wanted] - begin]
        totals = both.sum(axis=2, keepdims=True)
        if not (totals > 0).all():
            raise InputError("the channel cannot have produced this text; check its table")
        filtered[wanted], smoothed[wanted] = both / totals
    return filtered, smoothed


@inlined
def _floor(masses: Floats, count: int, top: float, beam: float, width: int) -> float:
    """The least mass that keeps a state alive."""
    floor, alive = top * beam, count
    while alive > width:
        alive = 0
        for k in range(count):
            alive += masses[k] >= floor
        if alive > width:
            floor = 1.5 * floor if floor > top * 1e-12 else top * 2e-12
    return floor if floor < top else top


@kernel
def _forward(model: _Model, work: _Work, received: Indices, beam: float, width: int, filtered: Floats) -> None:
    """List the states that are alive, starting from state 0, and fill `filtered` up to a factor in each row."""
    probability, following, channel, symbols, choices = model
    states, weights, bounds, dense, masses, reached = work
    states[0], weights[0], bounds[0], bounds[1] = 0, 1.0, 0, 1
    for t in range(len(received)):
        z, count, top = received[t], 0, 0.0
        for entry in range(bounds[t], bounds[t + 1]):
            state, weight = states[entry], weights[entry]
            for choice in range(choices[z]):
                m = symbols[z, choice]
                mass, target = weight * probability[state, m] * channel[z, m], following[state, m]
                reached[np.uintp(count)] = target
                count += (dense[target] == 0.0) & (mass > 0.0)
                dense[target] += mass
                filtered[t, m] += mass
        for k in range(count):
            masses[k], dense[reached[k]] = dense[reached[k]], 0.0
            top = masses[k] if masses[k] > top else top
        floor, scale, alive = _floor(masses, count, top, beam, width), 1 / top, 0
        for k in range(count):
            if masses[k] >= floor and alive < width:
                entry = bounds[t + 1] + np.uintp(alive)
                states[entry], weights[entry] = reached[k], masses[k] * scale
                alive += 1
        bounds[t + 2] = bounds[t + 1] + np.uintp(alive)


@kernel
def _backward(model: _Model, work: _Work, received: Indices, smoothed: Floats) -> None:
    """Fill `smoothed` up to a factor in each row. `dense` holds the next step's messages."""
    probability, following, channel, symbols, choices = model
    states, weights, bounds, dense, messages, _ = work
    for entry in range(bounds[len(received)], bounds[len(received) + 1]):
        dense[states[entry]] = 1.0
    for t in range(len(received) - 1, -1, -1):
        z, total = received[t], 0.0
        for entry in range(bounds[t], bounds[t + 1]):
            state, weight, message = states[entry], weights[entry], 0.0
            for choice in range(choices[z]):
                m = symbols[z, choice]
                onward = dense[following[state, m]] * probability[state, m] * channel[z, m]
                smoothed[t, m] += weight * onward
                message += onward
            messages[entry - bounds[t]] = message
            total += weight * message
        for entry in range(bounds[t + 1], bounds[t + 2]):
            dense[states[entry]] = 0.0
        scale = 1 / total
        for entry in range(bounds[t], bounds[t + 1]):
            dense[states[entry]] = messages[entry - bounds[t]] * scale
    dense[0] = 0.0
