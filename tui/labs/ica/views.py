"""What the `ica` lab shows of one separation."""

from collections.abc import Sequence

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.experiments.ica import SEPARATED
from inferlab.core.latent import ica, infomax
from inferlab.tui.figures import Cell, Chart, Column, Grid, Layout, Pane, Range, Row, Rule, Series, number, series_role
from inferlab.tui.labs import histograms
from inferlab.tui.labs.ica.explain import At, product, purity
from inferlab.tui.widgets.canvas import window
from inferlab.tui.widgets.chart import round_up

_POINTS = 300  # across a waveform
_DOTS = 1500
_DENSITIES = {"peaked": "s1", "flat": "s3"}  # and their roles


def distance(at: At) -> float:
    return ica.amari_distance(product(at))


def shapes(at: At) -> list[str]:
    return [ica.shape(value) for value in at.run.mixtures.peakedness(at.run.records[at.state].unmixing)]


def _simulated(at: At) -> bool:
    return at.run.truth is not None and at.run.settings.sources != "recordings"


def _labelled(at: At, noun: str) -> str:
    return f"simulated {noun}" if _simulated(at) else noun


def _waves(at: At, signals: Floats, names: Sequence[str], roles: Sequence[str], rows: range) -> Chart:
    """One strip for each signal, scaled to fill it. A long one is drawn as the band between its extremes."""
    rate, span = at.run.signals.rate, at.run.span
    length, unit = (
        (span, "sample") if not rate else (span / rate, "seconds") if span > rate else (1e3 * span / rate, "ms")
    )
    starts = np.unique(np.linspace(0, signals.shape[1], _POINTS, endpoint=False).astype(int))
    series = []
    for strip, row in enumerate(rows):
        band = np.column_stack([extreme.reduceat(signals[row], starts) for extreme in (np.minimum, np.maximum)]).ravel()
        heights = 0.47 * band / (np.abs(band).max() or 1.0) - strip
        series.append(Series(np.repeat(starts, 2) * length / signals.shape[1], heights, role=roles[row]))
    ticks = [(-strip, names[row]) for strip, row in enumerate(rows)]
    return Chart(series, unit, x_range=(0, length), y_range=(0.5 - len(rows), 0.5), y_ticks=ticks)


def sounds(at: At) -> Layout:
    run, truth, step = at.run, at.run.truth, at.run.records[at.state]
    heard, count = run.heard(run.span), len(step.unmixing)
    numbers, strips = [str(n + 1) for n in range(run.mixtures.channels)], max((at.height - 9) // 2, 5)
    if truth:
        main, shares = np.abs(product(at)).argmax(axis=1), purity(at)
        roles = [series_role(source) if share > 0.9 else "" for source, share in zip(main, shares, strict=True)]
        cells = [Cell(share, f"{share:.1%}", roles[i], ("purity", i, 0)) for i, share in enumerate(shares)]
        rows = [["mostly", *(Cell(truth.names[j], truth.names[j].rjust(10)) for j in main)], ["purity", *cells]]
    else:
        roles, values = [series_role(i) for i in range(count)], run.mixtures.peakedness(step.unmixing)
        cells = [Cell(value, f"{value:.1f}", key=("peakedness", i, 0)) for i, value in enumerate(values)]
        rows = [["shape", *map(ica.shape, values)], ["peakedness", *cells]]
    mixed = _waves(at, heard, numbers, [""] * len(heard), window(run.output, len(heard), strips))
    outputs = _waves(at, step.unmixing @ heard, numbers, roles, window(run.output, count, strips))
    charts = [
        Pane("mixed", "Microphones, x = A s" if truth else "Your channels, x", mixed),
        Pane("outputs", "Outputs, y = W x", outputs),
    ]
    if truth and at.width >= 110:
        colours = [series_role(j) for j in range(count)]
        sources = _waves(at, truth.sources[: run.span].T, truth.names, colours, range(count))
        charts.insert(
            0, Pane("sources", "Simulated sources, s" if _simulated(at) else "Recordings, s", sources, weight=1.2)
        )
    table = Grid(["output", *numbers[:count]], rows, cell_width=10)
    return Column(Row(*charts), Pane("content", "What each output holds", table, size=3))


def sounds_caption(at: At) -> str:
    run, step = at.run, at.run.records[at.state]
    if not at.state and run.truth:
        what = "simulated sources" if _simulated(at) else "real recordings"
        return (
            f"{len(run.truth.names)} {what} are mixed by a random matrix A, so each microphone hears them all. ICA "
            "must find W from the microphones alone."
        )
    if run.finished(at.state):
        return verdict(at) + " Press e to save the outputs as WAV files."
    if not step.iteration:
        return "Whitening makes the outputs uncorrelated, which is not yet independent. What is left is to turn them."
    if step.update:
        return (
            f"Pass {step.iteration} of {len(run.settings.rates)}, at rate {run.settings.rates[step.iteration - 1]:g}: "
            "every sample, in shuffled order, nudges W. The falling rate lets the jitter die down."
        )
    return f"Each step makes the {_labelled(at, 'outputs')} less like Gaussian noise. Watch each settle on one source."


def verdict(at: At) -> str:
    found, step = shapes(at), at.run.records[at.state]
    far = at.run.truth is None or distance(at) >= SEPARATED
    if far and step.update and "flat" in found:
        return f"Failed: the logistic rule assumes peaked sources, and these {_labelled(at, 'ones')} are flat."
    if far and found.count("Gaussian") > 1:
        return f"Some {_labelled(at, 'outputs')} look Gaussian, and Gaussian sources cannot be told apart."
    if at.run.truth:
        outcome = "still mixed" if far else "separated"
        return f"The {_labelled(at, 'sources')} are {outcome}: the Amari distance is {distance(at):.3f}."
    endings = {"converged": "W has converged.", "annealed": "The last pass is done."}
    return endings.get(str(step.stop_reason), "W stopped short of converging.")


def scatter(at: At) -> Layout:
    run, heard = at.run, at.run.heard()
    heard = heard[:, np.random.default_rng(0).permutation(heard.shape[1])[:_DOTS]]
    outputs = run.mixtures.standardised(run.records[at.state].unmixing) @ heard
    i, j = run.output, (run.output + 1) % len(outputs)
    limits = (-3, 3) if np.abs(outputs).max() < 4.5 and _simulated(at) else (-5, 5)

    def cloud(points: Floats, names: Sequence[str], role: str) -> Chart:
        series = Series(points[i], points[j], kind="points", role=role)
        return Chart([series], names[i], names[j], x_range=limits, y_range=limits)

    return Row(
        Pane(
            "mixed",
            "Two channels, in standard deviations",
            cloud(heard / run.mixtures.scale[:, None], run.signals.names, "s1"),
        ),
        Pane("outputs", "Two outputs", cloud(outputs, [f"output {n + 1}" for n in range(len(outputs))], "s0")),
    )


def scatter_caption(at: At) -> str:
    return (
        f"Each dot is one {_labelled(at, 'instant')}. Mixing slants the cloud. Independent outputs line up "
        "with the axes: a cross if they are peaked, a square if flat."
    )


def _matrix(what: str, values: Floats, columns: Sequence[str], form: str = "", starred: bool = False) -> Grid:
    def cell(i: int, j: int) -> Cell:
        role = "" if not starred else "good bold" if j == np.abs(values[i]).argmax() else "dim"
        return Cell(values[i, j], format(values[i, j], form) if form else number(values[i, j], 3), role, (what, i, j))

    return Grid(["", *columns], [[i + 1, *(cell(i, j) for j in range(len(columns)))] for i in range(len(values))])


def distance_chart(series: Sequence[Series], x_range: Range | None = None) -> Chart:
    least = min([1e-3, *(np.min(one.y) for one in series)])
    return Chart(
        series,
        "step",
        x_range=x_range,
        y_range=(10 ** np.floor(np.log10(least)), 1),
        log_y=True,
        rules=[Rule("y", SEPARATED, "separated")],
    )


def matrices(at: At) -> Layout:
    run, truth, step = at.run, at.run.truth, at.run.records[at.state]
    count, steps = len(step.unmixing), np.arange(at.state + 1)
    numbers, largest = [str(n + 1) for n in range(run.mixtures.channels)], np.abs(step.unmixing).max()
    weights = _matrix(
        "W", step.unmixing, numbers, "z.1f" if 10 <= largest < 1000 else "z.2f" if 0.5 < largest < 10 else ""
    )
    gradient = Pane("gradient", "Gradient: 0 at a maximum", _matrix("gradient", step.gradient, numbers[:count], "z.2f"))
    steepest = np.abs(step.gradient).max()
    figures = {
        "log-likelihood": Cell(step.log_likelihood, f"{step.log_likelihood:.4f}", key=("likelihood", 0, 0)),
        "gradient": Cell(steepest, number(steepest, 2)),
    }
    x_range = (0, round_up(max(at.state, 20)))
    tables, wide = [Pane("W", "W: output by channel", weights)], at.width >= 110
    heights = [one.log_likelihood for one in run.records[: at.state + 1]]
    climb = Pane("climb", "Log-likelihood, nats a sample", Chart([Series(steps, heights)], "step", x_range=x_range))
    curves = [climb]
    if truth:
        tables.append(Pane("WA", "W A: output by source", _matrix("WA", product(at), numbers, "z.2f", starred=True)))
        figures = {"Amari distance": Cell(distance(at), f"{distance(at):.4f}", "bold", ("amari", 0, 0))} | figures
        series = [Series(steps, [truth.distance(one.unmixing) for one in run.records[: at.state + 1]], role="s0")]
        if at.previous and (earlier := at.previous[0].truth):
            path = [earlier.distance(one.unmixing) for one in at.previous[0].records[: at.previous[1] + 1]]
            series.insert(0, Series(np.arange(len(path)), path, role="dim"))
        curves.insert(0, Pane("curve", "Amari distance: 0 is perfect", distance_chart(series, x_range)))
    if wide or not truth:
        tables.append(gradient)
    now = Grid(["", ""], [[name, cell] for name, cell in figures.items()])
    if at.height < 24:
        below: list[Layout] = [Row(curves[0], Pane("figures", "Now", now, size=24))]
    else:
        below = [Row(*curves), Pane("figures", "Now", Grid(list(figures), [list(figures.values())]), size=2)]
    return Column(Row(*tables, size=min(count + 1, max(at.height // 2, 6))), *below)


def matrices_caption(at: At) -> str:
    if not at.run.truth:
        return (
            "W turns your channels, less their means, into the outputs. At the top of the likelihood, the gradient "
            "is 0."
        )
    return (
        f"W A says how much of each {_labelled(at, 'source')} reaches each output. The goal is one entry "
        "in each row and column; order, sign and size cannot be known."
    )


def densities(at: At) -> Layout:
    run, step = at.run, at.run.records[at.state]
    i, edges = run.output, np.linspace(-6, 6, 61)
    output = step.unmixing[i] @ run.heard()
    middles, percents = histograms.percents(output, edges)
    shares = percents / 100 / (edges[1] - edges[0])
    assumed = ["flat" if flat else "peaked" for flat in step.flat]
    series = [
        Series(middles, shares, "the output", kind="bars", role="s0"),
        Series(middles, infomax.density(middles, step.flat[i]), f"assumed: {assumed[i]}", role=_DENSITIES[assumed[i]]),
    ]
    top = np.ceil(max(shares.max(), 0.3) * 5) / 5
    chart = Chart(series, "y", "density", x_range=(-6, 6), y_range=(0, top))
    rows = []
    for k, value in enumerate(run.mixtures.peakedness(step.unmixing)):
        wrong = ica.shape(value) not in (assumed[k], "Gaussian")
        rows.append(
            [
                Cell(k + 1, f"{k + 1}{'◀' if k == i else ' '}"),
                Cell(value, f"{value:.0f}", key=("peakedness", k, 0)),
                ica.shape(value),
                Cell(f"{assumed[k]} ✗", role="bad bold") if wrong else Cell(assumed[k]),
            ]
        )
    table = Grid(["", "peak", "is", "assumed"], rows)
    title = _labelled(at, f"output {i + 1}").capitalize()
    both = [
        Series(middles, infomax.density(middles, name == "flat"), name, role=role) for name, role in _DENSITIES.items()
    ]
    side = Column(
        Pane("shapes", "Every output", table, size=len(rows) + 1),
        Pane("choices", "Peaked has heavier tails", Chart(both, "y", x_range=(-6, 6), y_range=(1e-3, 1), log_y=True)),
        size=max(at.width // 3 - 4, 26),
    )
    return Row(Pane("density", title, chart), side)


def densities_caption(at: At) -> str:
    if at.run.settings.method == "extended":
        return (
            "Each output is fitted to a peaked density or a flat one, by the sign of its peakedness. The fit "
            "need not be close: only that sign matters."
        )
    return (
        "Bell-Sejnowski fits every output to the peaked logistic density. A mix of flat sources fits that better than "
        "one alone, so it keeps them mixed."
    )
