"""The view of underflow on a long sequence, and of the trellis against brute force."""

import math

import numpy as np

from inferlab.core.experiments.messages import Underflow, Worked
from inferlab.tui.figures import (
    Cell,
    Chart,
    Column,
    Grid,
    Layout,
    Pane,
    Row,
    Rule,
    Series,
    number,
)
from inferlab.tui.lab import Scene
from inferlab.tui.labs.messages.grids import (
    snug,
)

_SMALLEST_FLOAT = math.log10(5e-324)


def _enumeration(worked: Worked) -> Pane:
    brute = worked.enumeration
    trellis = brute.by_trellis
    t, i = np.unravel_index(np.abs(brute.posterior - trellis.posterior).argmax(), brute.posterior.shape)
    compared = [
        ("log P(y)", trellis.log_likelihood, brute.log_likelihood),
        ("log P(best path)", float(trellis.best.totals[0]), brute.best_path),
        (f"γ[{t + 1},{worked.model.names[i]}], the furthest apart", trellis.posterior[t, i], brute.posterior[t, i]),
    ]
    rows = [
        [label, Cell(a, number(a, 12)), Cell(b, number(b, 12)), Cell(abs(a - b), number(abs(a - b), 1))]
        for label, a, b in compared
    ]
    title = f"Against all {brute.paths:,} paths through the first {trellis.length} steps"
    return snug("enumeration", title, Grid(["", "trellis", "every path", "gap"], rows))


def _shrinking(long: Worked, t: int) -> Chart:
    sizes = np.logaddexp.reduce(long.alpha["log"][: t + 1], axis=1) / math.log(10)
    floor = min(long.log_likelihood / math.log(10), _SMALLEST_FLOAT * 1.2)
    rules = [Rule("y", _SMALLEST_FLOAT, "smallest float", "bad")]
    series = [Series(np.arange(1, t + 2), sizes)]
    return Chart(series, "step t", "log10 Σα", x_range=(0, long.length), y_range=(floor, 0), rules=rules)


def _ways(long: Worked, t: int) -> Grid:
    from_raw = long.posterior_from("raw", t)[0]
    safe = {
        "γ, β over its sum": long.posterior_from("normalised", t)[0],
        "γ, β over α's c": long.by_forward_normalisers[t, 0],
        "γ from the engine": long.posterior[t, 0],
    }
    rows = [
        ["raw α", long.alpha["raw"][t, 0]],
        ["raw β", long.beta["raw"][t, 0]],
        [
            "γ from raw α, β",
            Cell(from_raw, "0/0", "bad") if math.isnan(from_raw) else Cell(from_raw, f"{from_raw:.9f}"),
        ],
        *([label, Cell(value, f"{value:.9f}", "good")] for label, value in safe.items()),
    ]
    return Grid(["", ""], rows)


def _samples(long: Worked, t: int, count: int) -> Grid:
    """The first state's α, raw and normalised, at evenly spaced steps up to t."""
    steps = np.unique(np.linspace(0, long.length - 1, max(count, 2)).round().astype(int))
    raw, shares = long.alpha["raw"][:, 0], long.alpha["normalised"][:, 0]
    rows = [
        [
            step + 1,
            Cell(raw[step], number(raw[step], 2), "" if raw[step] else "bad"),
            Cell(shares[step], f"{shares[step]:.3f}"),
        ]
        for step in steps[steps <= t].tolist()
    ]
    return Grid(["t", "raw α", "normalised"], rows)


def checks(at: Scene[Underflow, int]) -> Layout:
    long, t, name = at.run.long, at.state - 1, at.run.model.names[0]
    side = [Pane("ways", f"State {name} at t={t + 1}", _ways(long, t), size=6)]
    if at.height >= 20:
        side.append(Pane("samples", "On the way there", _samples(long, t, min(at.height - 17, 21))))
    return Column(
        Row(Pane("chart", f"{long.length:,} simulated steps", _shrinking(long, t)), Column(*side, size=31)),
        _enumeration(at.run.worked),
    )


def checks_caption(at: Scene[Underflow, int]) -> str:
    dead = np.flatnonzero(~at.run.long.alpha["raw"].any(axis=1))
    if not len(dead):
        return (
            "Raw α shrinks at every step, but this sequence ends before it reaches zero. Press s and raise long to "
            "see it underflow."
        )
    verb = "has been zero since" if at.state > dead[0] else "shrinks at every step, and becomes zero at"
    return (
        f"Raw α {verb} step {dead[0] + 1:,}, so raw α β gives 0/0. Normalise β either way, and the posterior is the "
        "same."
    )
