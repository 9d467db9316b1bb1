"""The row-by-row loop of a `Monitor`: score a row against the baseline, and add it to four CUSUMs."""

import math

from inferlab.core.arrays import Floats
from inferlab.core.compiled import inlined, kernel
from inferlab.core.detection.baseline import CLIP, MEMORY, remember
from inferlab.core.detection.cusum import accumulate

REFERENCE = 0.5
HELD = 3  # far rows in a row, on one side, that make a shift
ECHO = 10  # rows after a spike within which another is part of the same event

# What stops a scan. The first four are also the places of the sums in the state, and the first five those of limits.
UP, DOWN, WIDER, NARROWER, SPIKE, JUMP, STEP, NOTHING = 0, 1, 2, 3, 4, 5, 6, -1
# The rest of the state: rows since each sum was 0; the running mean of the scores, the rows in it and the most that
# it may hold; the value of it that is in use; far rows in a row, signed; rows since one was far.
AGES, MEAN, WEIGHT, LONGEST, CENTRE, STREAK, CALM, STATE_SIZE = 4, 8, 9, 10, 11, 12, 13, 14

_LOG_2 = math.log(2)
_CLIMBING, _SETTLED = 2.0, 100


@inlined
def _evidence(score: float) -> tuple[float, float, float, float]:
    """Log-likelihood ratios against N(0, 1), for N(1, 1), N(-1, 1), N(0, 4) and N(0, 1/4)."""
    return score - REFERENCE, -score - REFERENCE, 0.375 * score * score - _LOG_2, _LOG_2 - 1.5 * score * score


@kernel
def second_peaks(scores: Floats, peaks: Floats) -> None:
    """How high each sum gets on these scores, in its second-highest excursion from 0."""
    for which in range(4):
        total = peak = highest = second = 0.0
        for t in range(len(scores)):
            total = accumulate(total, _evidence(scores[t])[which])
            peak = max(peak, total)
            if total == 0 or t == len(scores) - 1:
                peak, highest, second = 0.0, max(highest, peak), max(second, min(highest, peak))
        peaks[which] = second


@kernel
def watch(
    values: Floats,
    means: Floats,
    weights: Floats,
    knots: Floats,
    scores: Floats,
    scale: float,
    limits: Floats,
    memory: Floats,
    state: Floats,
    trace: Floats,
) -> tuple[int, int]:
    """Take rows until one raises an alarm. Returns how many were taken, and what stopped it.

    Row 0 of `means`, `weights` and `memory` forecasts the values, and row 1 their normal scores.
    """
    of_values, of_scores, remembers = memory[0], memory[1], False
    for place in range(MEMORY):
        remembers |= weights[0, place] != 0 or weights[1, place] != 0
    for t in range(len(values)):
        forecast = expected = 0.0
        if remembers:
            for place in range(MEMORY):
                forecast += weights[0, place] * of_values[place]
                expected += weights[1, place] * of_scores[place]
        deviation = values[t] - means[0] - forecast
        far = abs(deviation) > limits[SPIKE]
        lone = far and state[CALM] >= ECHO

        knot = 0
        for place in range(1, len(knots) - 1):
            knot += deviation >= knots[place]
        slope = (scores[knot + 1] - scores[knot]) / (knots[knot + 1] - knots[knot])
        error = 0.0 if lone else scores[knot] + slope * (deviation - knots[knot]) - means[1] - expected
        if remembers:
            # A far row is not believed: if it begins a shift, the next is then far as well.
            remember(of_values, forecast if far else forecast + deviation)
            remember(of_scores, expected + min(max(error, -2 * CLIP * scale), 2 * CLIP * scale))
        score = min(max(error / scale - state[CENTRE], -CLIP), CLIP)

        evidence, event = _evidence(score), NOTHING
        for which in range(NARROWER, -1, -1):
            state[which] = accumulate(state[which], evidence[which])
            state[AGES + which] = state[AGES + which] + 1 if state[which] > 0 else 0
            event = which if state[which] >= limits[which] else event
        trace[t, 0], trace[t, 1], trace[t, 2], trace[t, 3] = score, state[UP], state[DOWN], deviation

        # Scores are centred on their running mean, so that an error in the baseline's level, or a drift too faint
        # to have shown in it, does not add up. The centre waits while a sum climbs, lest it swallow a real shift.
        state[WEIGHT] = min(state[WEIGHT] + 1, state[LONGEST])
        state[MEAN] += (score + state[CENTRE] - state[MEAN]) / state[WEIGHT]
        if max(state[UP], state[DOWN]) < _CLIMBING or state[WEIGHT] < _SETTLED:
            state[CENTRE] = state[MEAN]

        side = math.copysign(1.0, deviation) if far else 0.0
        state[STREAK] = state[STREAK] + side if state[STREAK] * side > 0 else side
        state[CALM] = 0 if far else state[CALM] + 1
        event = JUMP if abs(state[STREAK]) >= HELD else SPIKE if lone else event
        if event != NOTHING:
            return t + 1, event
    return len(values), NOTHING
