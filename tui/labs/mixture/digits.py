"""The views of classification: what each class's mixture learned, its mistakes, and the floor."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.errors import InputError
from inferlab.core.experiments.mixture_digits import SIZES, Digits
from inferlab.core.io.digits import SIDE
from inferlab.core.io.wording import counted
from inferlab.core.latent.mixture import Mixture
from inferlab.tui.figures import (
    Bars,
    Cell,
    Chart,
    Column,
    Explanation,
    Figure,
    Grid,
    HeatMap,
    Key,
    Layout,
    Lazy,
    Pane,
    Row,
    Rule,
    Series,
    Term,
    Text,
    joined,
    number,
    series_role,
)
from inferlab.tui.lab import Change, Scene
from inferlab.tui.labs import gaussians, histograms
from inferlab.tui.widgets.chart import round_up
from inferlab.tui.widgets.images import strip

At = Scene[Digits, int]
_SIZE_NAMES = [counted(size, "component") for size in SIZES]
_LISTED, _PICTURED = 60, 5  # mistakes


def _are_images(at: At) -> bool:
    return len(at.run.data.names) == SIDE**2


def _gallery(
    at: At, rows: Sequence[Floats], labels: Sequence[str], key: Callable[[int, int], Key], spreads: bool = False
) -> Figure:
    """Rows of 64 numbers as 8x8 images, and any others as a table. `spreads` are shaded up to half of the range."""
    data = at.run.data
    if _are_images(at):
        low = min(np.nanmin(data.train), 0)
        high = np.nanmax(data.train) - low or 1.0
        low, high = (0, high / 2) if spreads else (low, high)
        return strip([np.clip(np.nan_to_num(row - low), 0, high) for row in rows], labels, high, key)

    def line(place: int) -> Lazy:
        def cell(column: int) -> Cell:
            return Cell(rows[place][column - 1], key=key(place, column - 1)) if column else Cell(labels[place])

        return Lazy(len(data.names) + 1, cell)

    return Grid(["", *data.names], Lazy(len(rows), line))


def _errors_table(at: At) -> Pane:
    data, found = at.run.data, at.run.classifiers()
    by_class = np.array([np.bincount(data.test_labels[one.wrong], minlength=len(data.classes)) for one in found])
    floored = [np.mean([model.emission.on_floor().mean() for model in one.models]) for one in found]
    totals = [Cell(len(one.wrong), role="bold", key=("errors", place, at.run.floor)) for place, one in enumerate(found)]
    rows: list[list[Any]] = [
        [f"errors in {len(data.test):,}", *totals],
        *([f"  on class {name}", *counts] for name, counts in zip(data.classes, by_class.T.tolist(), strict=True)),
        ["variances at c", *(Cell(share, f"{share:.0%}") for share in floored)],
    ]
    return Pane(
        "errors", f"Test rows, with c = {at.run.floor:g}", Grid(["components", *map(str, SIZES)], rows), size=28
    )


def _margins(at: At) -> Pane:
    """A histogram whose ends take in the outliers."""
    margins = at.run.classifiers()[-1].margins
    reach = round_up(float(np.quantile(np.abs(margins), 0.9)))
    below = np.clip(np.ceil(-20 * margins.min() / reach), 2, 20)  # bins; there are 20 above 0
    edges = np.arange(-below, 21) * reach / 20
    middles, shares = histograms.percents(np.clip(margins, edges[0], edges[-1]), edges)
    series = [
        Series(middles[half], shares[half], label, kind="bars", role=role)
        for half, label, role in ((middles < 0, "wrong", "bad"), (middles > 0, "right", "good"))
    ]
    chart = Chart(
        series, "log p(x | true) - log p(x | rival)", "%", x_range=(edges[0], edges[-1]), rules=[Rule("x", 0)]
    )
    return Pane("margins", f"Test rows' margins, with {_SIZE_NAMES[-1]}", chart)


def means(at: At) -> Layout:
    found, classes = at.run.classifiers(), at.run.data.classes

    def pane(name: str, title: str, sizes: Sequence[int], what: str = "mean") -> Pane:
        chosen = [(n, c, k) for c in range(len(classes)) for n in sizes for k in range(SIZES[n])]
        emissions = [(found[n].models[c].emission, k) for n, c, k in chosen]
        images = [one.means[k] if what == "mean" else np.sqrt(one.variances[k]) for one, k in emissions]
        labels = [classes[c] + "ab"[k] if n else classes[c] for n, c, k in chosen]
        figure = _gallery(at, images, labels, lambda image, pixel: (what, *chosen[image], pixel), what != "mean")
        return Pane(name, title, figure, cursor=(0, 3) if _are_images(at) else None)  # a corner pixel is blank

    if at.height < 22:
        top = pane("means", "Each class's mean, then those of its two components, a and b", (0, 1))
        return Column(Row(top, size=SIDE), Row(_errors_table(at), _margins(at)))
    spreads = pane("spreads", "Their standard deviations, at least √c", (0,), "deviation")
    return Column(
        Row(pane("means", "Means, with 1 component a class", (0,)), spreads, size=SIDE),
        Row(pane("means2", "Means, with 2 components a class", (1,)), _errors_table(at), size=SIDE),
        _margins(at),
    )


def means_caption(at: At) -> str:
    one, two = (len(found.wrong) for found in at.run.classifiers())
    return (
        "Each class gets its own mixture, with the columns independent inside a component. One component makes "
        f"{counted(one, 'error')}, and two make {two}."
    )


def _mistaken(at: At) -> list[int]:
    """The test rows that either size gets wrong; first those that the larger does."""
    return list(dict.fromkeys(np.concatenate([found.wrong for found in at.run.classifiers()[::-1]]).tolist()))[:_LISTED]


def _costs(model: Mixture, row: Floats) -> Floats:
    """(D,) each column's log-density under the component that best explains the row; 0 for a gap."""
    k = int(model.predict(row[None])[0])
    variances = model.emission.variances[k]
    return np.asarray(np.nan_to_num(-(np.log(2 * np.pi * variances) + (row - model.means[k]) ** 2 / variances) / 2))


def _votes(at: At, place: int, row: int) -> Floats:
    """(D,) what each column says for a test row's true class, against its rival."""
    data, found = at.run.data, at.run.classifiers()[place]
    own, other = (_costs(found.models[c], data.test[row]) for c in (data.test_labels[row], found.rivals[row]))
    return own - other


def _vote_pane(at: At, place: int, row: int) -> Pane:
    data, votes = at.run.data, _votes(at, place, row)
    figure: Figure
    if _are_images(at):
        figure = HeatMap(votes.reshape(SIDE, SIDE), root=True)
    else:
        worst = np.argsort(votes)[:30]
        cells = [Cell(vote, f"{vote:+.1f}", "bad" if vote < 0 else "good") for vote in votes[worst]]
        figure = Bars([data.names[column] for column in worst], cells)
    true, rival = (data.classes[c] for c in (data.test_labels[row], at.run.classifiers()[place].rivals[row]))
    return Pane("votes", f"Votes in row {row + 1}, {_SIZE_NAMES[place]}: + for {true}, - for {rival}", figure, size=50)


def mistakes(at: At) -> Layout:
    data, wrong = at.run.data, _mistaken(at)
    if not wrong:
        return Pane("mistakes", "Mistakes", Text(["No test row is misclassified. Press , or . to change the floor."]))

    def verdict(place: int, row: int) -> list[Cell]:
        found = at.run.classifiers()[place]
        margin, read = found.margins[row], int(found.scores[row].argmax())
        right = read == data.test_labels[row]
        role = "good" if right else "bad"
        return [
            Cell(f"{'✓' if right else '✗'} {data.classes[read]}", role=role),
            Cell(margin, f"{margin:+.1f}", role, ("margin", place, row)),
        ]

    rows = [
        [row + 1, data.classes[data.test_labels[row]], *(cell for n in range(len(SIZES)) for cell in verdict(n, row))]
        for row in wrong
    ]
    header = ["row", "true", *(text for name in _SIZE_NAMES for text in (name, "margin"))]
    line, column = at.cursor("list")
    line = min(line, len(wrong) - 1)
    first = line // _PICTURED * _PICTURED
    page = wrong[first : first + _PICTURED]
    pictures = _gallery(
        at, list(data.test[page]), [str(row + 1) for row in page], lambda n, pixel: ("ink", page[n], pixel)
    )
    top = [Pane("list", "Misclassified test rows; a margin below 0 is an error", Grid(header, rows))]
    if at.width >= 116:
        top.append(_vote_pane(at, int(column >= 4), wrong[line]))
    return Column(Row(*top), Pane("pictures", "Those near the cursor", pictures, size=SIDE))


def mistakes_caption(at: At) -> str:
    one, two = (set(found.wrong.tolist()) for found in at.run.classifiers())
    return (
        f"A second component mends {len(one - two)} of the errors, keeps {len(one & two)} and adds {len(two - one)}. "
        "A margin is the true class's log-likelihood less its rival's; Enter shows why."
    )


def floors(at: Scene[Any, int]) -> Layout:
    run, errors = at.run, at.run.errors(at.state)
    tried = run.floors[: len(errors)]
    curves = [Series(tried, errors[:, n], name) for n, name in enumerate(_SIZE_NAMES)]
    top = max(-(-int(errors.max()) // 5) * 5, 5)
    rule = Rule("x", run.floor, "your c")
    chart = Chart(
        curves,
        "least variance c",
        "errors",
        log_x=True,
        x_range=(run.floors[0], run.floors[-1]),
        y_range=(0, top),
        rules=[rule],
    )

    def row(place: int) -> list[Any]:
        cells = [
            Cell(count, role="good bold" if count == errors[:, place].min() else "", key=("errors", place, floor))
            for floor, count in zip(tried, errors[:, place], strict=True)
        ]
        return [Cell(_SIZE_NAMES[place], role=series_role(place)), *cells]

    table = Grid(["c", *(f"{floor:g}" for floor in tried)], [row(place) for place in range(len(SIZES))])
    return Column(
        Pane("chart", f"Errors in {len(run.data.test):,} test rows, against the floor", chart),
        Pane("table", "Errors at each floor", table, size=len(SIZES) + 1),
    )


def floors_caption(at: Scene[Any, int]) -> str:
    if not at.run.finished(at.state):
        return (
            "Every variance is held to at least c, and each step trains afresh with a larger c. Fewer errors is better."
        )
    errors = at.run.errors(at.state)
    best = at.run.floors[int(errors.sum(axis=1).argmin())]
    return (
        f"Errors are fewest near c = {best:g}. A tiny c lets one stray mark veto a class; a huge c leaves only the "
        "distance to each mean."
    )


def _explain_margin(at: At, place: int, row: int) -> Explanation:
    data, found = at.run.data, at.run.classifiers()[place]
    true, rival, votes = data.test_labels[row], found.rivals[row], _votes(at, place, row)
    worst = int(votes.argmin())
    own, other = (Term(f"log p(x | {data.classes[c]})", found.scores[row, c]) for c in (true, rival))
    meaning = (
        f"The most damaging column is {data.names[worst]}, at {number(data.test[row, worst])}: it is worth "
        f"{votes[worst]:+.1f}."
    )
    return Explanation("margin", found.margins[row], meaning, "log p(x | true) - log p(x | rival)", [own, " - ", other])


def explain(at: At, key: Key) -> Explanation:
    data = at.run.data
    match key:
        case ("margin", int(place), int(row)):
            return _explain_margin(at, place, row)
        case ("ink", int(row), int(pixel)):
            return Explanation(data.names[pixel], data.test[row, pixel], f"As given in test row {row + 1}.")
        case ("errors", int(place), float(floor)):
            wrong = at.run.classifiers(floor)[place].wrong
            counts = np.bincount(data.test_labels[wrong], minlength=len(data.classes))
            terms = [Term(f"on {name}", count) for name, count in zip(data.classes, counts, strict=True)]
            meaning = "A row goes to the class whose mixture finds it likeliest, as if the classes were equally common."
            return Explanation(
                "errors",
                len(wrong),
                meaning,
                "the test rows of each class that another class wins",
                joined(" + ", terms),
            )
        case (str(what), int(place), int(label), int(k), int(pixel)):
            found, rows = at.run.classifiers()[place], data.train[data.train_labels == label]
            emission, shares = found.models[label].emission, found.sources[label].responsibilities(rows)
            return gaussians.explain_moment((what, k, pixel), emission, rows, shares, "q", "component")
    raise KeyError(key)


def values(at: At) -> dict[str, Any]:
    data, found = at.run.data, at.run.classifiers()
    own = np.nanvar(data.train[data.train_labels == 0], axis=0)
    return {
        "errors": [len(one.wrong) for one in found],
        "tested": len(data.test),
        "c": at.run.floor,
        "blank_pixels": int((own == 0).sum()),
        "raw_variances": own,
        "kept_variances": found[0].models[0].emission.variances[0],
    }


def shift_floor(at: At, direction: int) -> Change:
    current = at.run.floor
    beyond = [floor for floor in at.run.floors[::direction] if (floor - current) * direction > 0]
    if not beyond:
        raise InputError("that is the end of the usual range; s takes any floor")
    return Change(settings={"min_variance": beyond[0]})
