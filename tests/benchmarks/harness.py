"""What the benchmark modules share. Each bench_*.py has `rows()`, which yields `Row`s."""

import time
from dataclasses import dataclass


@dataclass
class Row:
    """Times for the same work. With no peer, `ours` is in `unit` and `target` is its limit."""

    work: str
    peer: str
    ours: float
    theirs: float | None
    target: float | None
    unit: str = "s"

    @property
    def met(self):
        if self.target is None:
            return True
        return self.ours <= self.target if self.theirs is None else self.theirs / self.ours >= self.target


def race(ours, theirs, repeats=5, seconds=3.0):
    """The best time of each, taking turns. `ours` runs once beforehand, to compile."""
    ours()
    times, deadline = ([], []), time.perf_counter() + seconds
    for _ in range(repeats):
        for function, record in zip((ours, theirs), times, strict=True):
            began = time.perf_counter()
            function()
            record.append(time.perf_counter() - began)
        if time.perf_counter() > deadline:
            break
    return min(times[0]), min(times[1])
