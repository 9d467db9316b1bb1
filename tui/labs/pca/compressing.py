"""A whole table: its scree plot, its projection, and rows rebuilt from k components."""

from typing import Any

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.errors import InputError
from inferlab.core.experiments.pca import Compressing
from inferlab.core.io import digits
from inferlab.core.io.wording import counted
from inferlab.tui.figures import (
    Bars,
    Cell,
    Chart,
    Column,
    Drawing,
    Explanation,
    Figure,
    Grid,
    Key,
    Layout,
    Lazy,
    Pane,
    Row,
    Rule,
    Series,
    Term,
    series_role,
)
from inferlab.tui.lab import Change, Scene
from inferlab.tui.labs.sums import long_sum, noting_rest
from inferlab.tui.widgets.canvas import Canvas
from inferlab.tui.widgets.heat_map import LEVELS, shade

At = Scene[Compressing, int]


def _image(pixels: Floats, high: float, key: str = "", signed: bool = False) -> Drawing:
    levels = (
        np.clip(np.round(pixels / high * LEVELS), -LEVELS if signed else 0, LEVELS).astype(int).reshape(digits.SIDE, -1)
    )

    def key_of(row: int, column: int) -> Key:
        return key, row * digits.SIDE + column

    def paint(canvas: Canvas) -> None:
        tall = max(min(canvas.width * 2 // 3, canvas.height) // digits.SIDE, 1)
        wide = max(min(canvas.width // digits.SIDE, 2 * tall), 1)
        left = (canvas.width - wide * digits.SIDE) // 2
        for (row, column), level in np.ndenumerate(levels):
            character, role = shade(int(level), canvas.glyphs)
            x, y = left + column * wide, row * tall
            if key:
                marked = canvas.mark(x, y, wide, (row, column), key_of(row, column), height=tall)
                character, role = ("+", marked) if marked else (character, role)
            for line in range(tall):
                canvas.put(x, y + line, character * wide, role)

    shape = (digits.SIDE, digits.SIDE) if key else (0, 0)
    return Drawing(paint, shape, key_of if key else None, size=(2 * digits.SIDE, digits.SIDE))


def _shades() -> Pane:
    def paint(canvas: Canvas) -> None:
        x = canvas.put(0, 0, "- ", "dim")
        for level in range(-LEVELS, LEVELS + 1):
            x = canvas.put(x, 0, *shade(level, canvas.glyphs))
        canvas.put(x, 0, " +", "dim")

    return Pane("shades", "Shades", Drawing(paint, size=(2 * LEVELS + 5, 1)), size=1)


def _component(at: At, place: int) -> Figure:
    component = at.run.model.components[place]
    if at.run.data.images:
        return _image(component, float(np.abs(component).max()), signed=True)
    order = np.argsort(-np.abs(component))[:30]
    cells = [Cell(value, f"{value:+.2f}", "s0" if value > 0 else "s1") for value in component[order]]
    return Bars([at.run.data.names[column] for column in order], cells, high=1)


def _kept(at: At) -> float:
    return float(at.run.model.shares[: at.state].sum())


def _numbers(at: At) -> Pane:
    k, left = at.state, float(at.run.model.variances[at.state :].sum())
    rows: list[list[str | Cell]] = [
        ["variance kept", Cell(_kept(at), f"{_kept(at):.1%}", key=("kept", k))],
        ["squared error", Cell(at.run.error(k), None if left else "0", key=("error", k))],
        ["Σ unused λ", Cell(left, key=("unused", k))],
        ["numbers a row", f"{k} of {len(at.run.data.names)}"],
    ]
    return Pane("numbers", f"All rows, k = {k}", Grid(["", ""], rows), size=len(rows))


def _progress(at: At) -> Chart:
    model = at.run.model
    kept = 100 * np.append(0, np.cumsum(model.shares[: model.rank]))
    series = [Series(np.arange(len(kept)), kept, role="s0")]
    rule = Rule("x", at.state, f"k = {at.state}", "warn")
    ticks = [(0, "0"), (50, "50%"), (100, "100%")]
    return Chart(series, "components", y_range=(0, 100), x_range=(0, model.rank), y_ticks=ticks, rules=[rule])


def _kept_and_unused(heights: Floats, size: int, label: str) -> Chart:
    """A bar for each component, of which the first `size` are kept."""
    counts = np.arange(len(heights)) + 1
    series = [
        Series(counts[size:], heights[size:], "unused", kind="bars", role="dim"),
        Series(counts[:size], heights[:size], "kept", kind="bars", role="s0"),
    ]
    ticks = [(count, str(count)) for count in counts.tolist()] if len(counts) <= 12 else []
    rule = Rule("x", size + 0.5, f"k = {size}", "warn")
    return Chart(series, "component", label, x_range=(0.5, len(counts) + 0.5), x_ticks=ticks, rules=[rule])


def scree(at: At) -> Layout:
    model, size = at.run.model, at.state
    chart = _kept_and_unused(model.variances[: model.rank], size, "variance λ")
    side = Column(_numbers(at), Pane("kept", "Variance kept", _progress(at)), size=max(at.width // 3 - 4, 24))
    return Row(Pane("scree", f"{at.run.data.title}: scree plot", chart), side)


def scree_caption(at: At) -> str:
    return (
        f"{at.state} of {len(at.run.data.names)} directions hold {_kept(at):.1%} of the variance, and "
        f"{at.run.model.size_for(0.9)} reach 90%. The error of rebuilding the rows is the sum of the unused bars."
    )


def _rebuilt(at: At) -> Floats:
    return at.run.model.truncated(at.state).reconstruct(at.run.data.values[at.run.row])


def _missed(at: At) -> float:
    """The squared error of the row on show, in the units in which the components were found."""
    return float((((at.run.data.values[at.run.row] - _rebuilt(at)) / at.run.model.scale) ** 2).sum())


def rebuild(at: At) -> Layout:
    run, size = at.run, at.state
    seen, rebuilt = run.data.values[run.row], _rebuilt(at)
    newest = Pane("component", f"Component {size}", _component(at, size - 1))
    amounts = _kept_and_unused(np.abs(run.coordinates[run.row, : run.model.rank]), size, "|t|")
    own = Grid(["", ""], [["squared error", Cell(_missed(at), key=("missed", size))]])
    side = [_numbers(at), Pane("own", "This row", own, size=1)]
    if run.data.images and at.height >= 28:
        side.append(_shades())
    below = Row(Column(*side, size=24), Pane("amounts", "This row's amount of each component", amounts))
    if not run.data.images:

        def line(column: int) -> list[Any]:
            return [run.data.names[column], seen[column], Cell(rebuilt[column], key=("rebuilt", column))]

        table = Pane("rebuilt", f"Row {run.row + 1:,}", Grid(["", "seen", "rebuilt"], Lazy(len(seen), line)))
        return Column(Row(table, newest), below)
    images = Row(
        Pane("seen", f"Image {run.row + 1:,}", _image(seen, digits.DARKEST)),
        Pane("rebuilt", f"Rebuilt, k = {size}", _image(rebuilt, digits.DARKEST, "rebuilt"), cursor=(0, 3)),
        Pane("missed", "What is missed", _image(seen - rebuilt, digits.DARKEST, signed=True)),
        newest,
        size=digits.SIDE * (2 if at.width >= 112 and at.height >= 28 else 1),
    )
    return Column(images, below)


def rebuild_caption(at: At) -> str:
    noun = "digit" if at.run.data.images else "row"
    return (
        f"The mean {noun}, plus the right amount of each of {counted(at.state, 'component')}. Each step "
        f"adds the one that cuts the error most, over all {noun}s."
    )


def projection(at: At) -> Layout:
    run, (across, up) = at.run, at.run.axes
    groups, coordinates = run.data.groups, run.coordinates
    if groups is None:
        series = [Series(coordinates[:, across], coordinates[:, up], kind="points")]
    else:
        names, each = np.unique(groups), max(at.width * at.height // 60, 10)
        series = []
        for place, name in enumerate(names):
            rows = np.flatnonzero(groups == name)
            shown = coordinates[rows[:: -(-len(rows) // each)]]
            label, role = "" if run.data.images else str(name) or "blank", series_role(place)
            series.append(Series(shown[:, across], shown[:, up], label, kind="points", role=role, marker=str(place)))
    chart = Chart(series, f"component {across + 1}", f"component {up + 1}")
    images = run.data.images
    sides = [
        Pane(
            name,
            f"{arrow} {place + 1}: {run.model.shares[place]:.1%}",
            _component(at, place),
            size=digits.SIDE if images else None,
        )
        for name, arrow, place in (("across", "→", across), ("up", "↑", up))
    ]
    if images and at.height >= 28:
        sides += [_shades(), _shares(at)]
    title = run.data.title if groups is None else f"{run.data.title}, a sample of each kind"
    return Row(Pane("points", title, chart), Column(*sides, size=18 if images else 26))


def _shares(at: At) -> Pane:
    model, axes = at.run.model, at.run.axes
    places = range(max(min(axes) - 2, 0), model.rank)
    cells = [Cell(model.shares[j], f"{model.shares[j]:.1%}", "s0" if j in axes else "dim") for j in places]
    return Pane("shares", "Variance of each", Bars([str(j + 1) for j in places], cells, model.shares[0]))


def projection_caption(at: At) -> str:
    share, count = at.run.model.shares[sorted(set(at.run.axes))].sum(), len(at.run.data.names)
    labels = "" if at.run.data.groups is None else " PCA never saw the labels."
    return (
        f"Each row's {count} numbers become two, which hold {share:.1%} of the variance.{labels} The components are "
        "on the right."
    )


def other_row(at: At, change: int) -> Change:
    return Change(settings={"row": (at.run.row + change) % len(at.run.data.values) + 1})


def other_axes(at: At, change: int) -> Change:
    axes = [place + 1 + change for place in at.run.axes]
    if min(axes) < 1 or max(axes) > at.run.model.size:
        raise InputError(f"there is no {'earlier' if change < 0 else 'later'} component")
    return Change(settings={"axes": axes})


def explain(at: At, key: Key) -> Explanation:
    (what, place), run, model = key, at.run, at.run.model
    assert isinstance(place, int)
    if what == "rebuilt":
        amounts, entries = run.coordinates[run.row, : at.state], model.components[: at.state, place]
        products: list[list[str | Term]] = [
            [Term(f"t[{j + 1}]", amount), " × ", Term(f"v[{j + 1}]", entry)]
            for j, (amount, entry) in enumerate(zip(amounts, entries, strict=True))
        ]
        parts = long_sum(amounts * entries, products.__getitem__)
        formula = "mean + Σ_j t[j] × v[j]"
        if run.settings.standardise:
            formula = "mean + deviation × Σ_j t[j] × v[j]"
            parts = [Term("deviation", model.scale[place]), " × (", *parts, ")"]
        meaning = (
            f"It was {run.data.values[run.row, place]:.4g}. t[j] is this row's amount of component j, and v[j] is that "
            "component's entry here."
        )
        parts = [Term("mean", model.mean[place]), " + ", *parts]
        return Explanation(run.data.names[place], _rebuilt(at)[place], meaning, noting_rest(formula, parts), parts)
    if what == "missed":
        left = run.coordinates[run.row, place:]
        parts = long_sum(left**2, lambda j: [Term(f"t[{place + j + 1}]", left[j]), "^2"])
        meaning = "The squares of what is missed, added up. The components are at right angles, so Pythagoras applies."
        return Explanation("this row's error", _missed(at), meaning, noting_rest("Σ unused t[j]²", parts), parts)
    unused = Term("Σ unused λ", model.variances[place:].sum(), ("unused", place))
    if what == "kept":
        meaning = "λ[j] is the variance of the rows along component j."
        parts = ["1 - ", unused, " / ", Term("Σ all λ", model.variances.sum())]
        return Explanation("kept", model.shares[:place].sum(), meaning, "kept = 1 - Σ unused λ / Σ all λ", parts)
    if what == "error":
        rows, error = len(run.data.values), run.error(place)
        meaning = "Measured by rebuilding every row, and adding up the squares of what is missed."
        parts = [Term("Σ |missed|²", error * (rows - 1)), " / (", Term("rows n", rows), " - 1)"]
        return Explanation("squared error", error, meaning, "error = Σ |missed|² / (n - 1)", parts)
    variances = model.variances[place:]
    terms: list[list[str | Term]] = [[Term(f"λ[{j}]", value)] for j, value in enumerate(variances, start=place + 1)]
    meaning = "The variance along the components that are left out. It equals the measured error."
    parts = long_sum(variances, terms.__getitem__)
    return Explanation(unused.name, unused.value, meaning, noting_rest("λ[k+1] + λ[k+2] + ...", parts), parts)


def values(at: At) -> dict[str, Any]:
    model = at.run.model
    return {
        "k": at.state,
        "width": len(model.mean),
        "rank": model.rank,
        "variances": model.variances,
        "kept_share": _kept(at),
        "error": at.run.error(at.state),
        "needed_for_90": model.size_for(0.9),
    }
