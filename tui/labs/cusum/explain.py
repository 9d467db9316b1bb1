"""The numbers of one stream, and their formulas."""

import math

import numpy as np

from inferlab.core.detection import cusum, sums
from inferlab.core.detection.cusum import Cusum
from inferlab.core.detection.monitor import Monitor
from inferlab.core.experiments.cusum import DOWN, SCORE, UP, VALUE, Moment, Stream
from inferlab.tui.figures import Explanation, Key, Term
from inferlab.tui.lab import Scene

At = Scene[Stream, Moment]
SUMS = {"up": UP, "down": DOWN}


def threshold(at: At) -> float:
    detector = at.state.detector
    return detector.threshold if isinstance(detector, Cusum) else float(detector.limits[sums.UP])


def reference(at: At) -> float:
    return sums.REFERENCE if at.run.robust else at.run.settings.reference


def latest(at: At, column: int) -> float:
    return float(at.state.trace[-1, column]) if at.state.row else 0.0 if column in (UP, DOWN) else math.nan


def _earlier(at: At, column: int) -> float:
    """The sum that the latest row was added to."""
    trace = at.state.trace[:-1, column]
    known = np.flatnonzero(~np.isnan(trace))
    if not len(known):
        return 0.0
    row = at.state.row - len(trace) + known[-1]
    restarted = any(alarm.row == row and alarm.kind != "spike" for alarm in at.state.alarms[-2:])
    return 0.0 if restarted else float(trace[known[-1]])


def run_length(at: At) -> float:
    detector = at.state.detector
    if isinstance(detector, Monitor):
        return detector.false_alarm_every
    return cusum.run_length(detector.reference, detector.threshold, 0, detector.sides)


def _of_alarm(at: At, what: str, place: int) -> Explanation:
    alarm, (_, delay) = at.state.alarms[place], at.run.verdicts(at.state)[place]
    row = Term("alarm row", at.run.numbered(alarm.row))
    if what == "delay" and delay:
        parts: list[str | Term] = [row, " - ", Term("first changed row", row.value - delay + 1), " + 1"]
        meaning = "The changed rows that it took, counting the one that raised the alarm."
        return Explanation("delay", delay, meaning, "alarm row - first changed row + 1", parts)
    meaning = (
        "The first row that looks changed, going back from the alarm."
        if at.run.robust
        else "The row after the sum was last 0. No other start makes the evidence as strong."
    )
    return Explanation("estimated start", at.run.numbered(alarm.start), meaning)


def explain(at: At, key: Key) -> Explanation:
    run, what = at.run, str(key[0])
    if isinstance(key[-1], int):
        return _of_alarm(at, what, key[-1])
    value, score = Term("value x", latest(at, VALUE), ("value",)), Term("score z", latest(at, SCORE), ("score",))
    if what == "value":
        return Explanation("x", value.value, f"Row {at.state.row:,} of {run.name}.")
    if what == "score" and run.robust:
        meaning = (
            "The value's rank among the usual ones, as a normal score, less what the rows before it foretold. It is "
            "held within ±3, so that no one row can raise a shift alarm."
        )
        return Explanation("z", score.value, meaning)
    if what == "score":
        origin = "known" if run.is_simulated else f"those of the first {run.baseline} rows"
        parts: list[str | Term] = ["(", value, " - ", Term("mean", run.mean), ") / ", Term("sd", run.deviation)]
        meaning = f"The value in standard deviations from the mean, which are {origin}."
        return Explanation("z", score.value, meaning, "z = (x - mean) / sd", parts)
    if what in SUMS:
        sign, total = "+" if what == "up" else "-", latest(at, SUMS[what])
        parts = [
            "max(0, ",
            Term("S before", _earlier(at, SUMS[what])),
            f" {sign} ",
            score,
            " - ",
            Term("reference k", reference(at)),
            ")",
        ]
        meaning = f"The evidence that the mean has gone {what}, from the start that makes it strongest."
        return Explanation(
            "S", total, meaning, f"S = max(0, S before {sign} z - k)", [] if math.isnan(score.value) else parts
        )
    if what == "threshold":
        meaning = (
            "Solved for the false-alarm rate asked for, then raised while the baseline is short, or if the series has "
            "twice climbed higher. The keys , and . change the rate."
            if run.robust
            else "The sum that raises an alarm. The keys , and . move it."
        )
        return Explanation("h", threshold(at), meaning)
    if run.robust:
        return Explanation("run length", run_length(at), "The mean rows between false alarms that you asked for.")
    meaning = (
        "The mean rows from a sum of 0 to a false alarm on independent Gaussian noise. L(s) is that from a sum of s: "
        "one row, and then L of wherever the sum lands."
    )
    return Explanation("L(0)", run_length(at), meaning, "L(s) = 1 + L(0) P(s + z - k <= 0) + Σ_y L(y) P(s + z - k = y)")
