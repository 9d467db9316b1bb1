"""The views of classification: what each class's mixture learned, its mistakes, and the floor."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.errors import InputError
from inferlab.core.experiments.mixture_digits import SIZES, Digits
from inferlab.core.io.digits import SIDE
from inferlab.core.latent.mixture import Mixture
from inferlab.tui.figures import (
    Cell,
    Chart,
    Column,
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
    Text,
    joined,
    number,
)
from inferlab.tui.lab import Change, Scene
from inferlab.tui.labs import gaussians
from inferlab.tui.widgets.images import strip

At = Scene[Digits, int]
_LISTED, _PICTURED = 60, 5  # mistakes


def _counted(size: int) -> str:
    return f"{size} component{'s' * (size > 1)}"


def _gallery(at: At, rows: Sequence[Floats], labels: Sequence[str], key: Callable[[int, int], Key]) -> Figure:
    """Rows of 64 numbers as 8x8 images, and any others as a table."""
    data = at.run.data
    if len(data.names) == SIDE**2:
        low = min(np.nanmin(data.train), 0)
        high = np.nanmax(data.train) - low or 1.0
        return strip([np.clip(np.nan_to_num(row - low), 0, high) for row in rows], labels, high, key)

    def line(place: int) -> Lazy:
        def cell(column: int) -> Cell:
            return Cell(rows[place][column - 1], key=key(place, column - 1)) if column else Cell(labels[place])

        return Lazy(len(data.names) + 1, cell)

    return Grid(["", *data.names], Lazy(len(rows), line))


def _errors_table(at: At) -> Pane:
    data, found = at.run.data, at.run.classifiers()
    rows = [
        [
            _counted(size),
            Cell(len(one.wrong), role="bold", key=("errors", place, at.run.floor)),
            *np.bincount(data.test_labels[one.wrong], minlength=len(data.classes)).tolist(),
            f"{np.mean([model.emission.on_floor().mean() for model in one.models]):.0%}",
        ]
        for place, (size, one) in enumerate(zip(SIZES, found, strict=True))
    ]
    header = ["each class has", "errors", *(f"on {name}" for name in data.classes), "variances on the floor"]
    title = f"Errors in {len(data.test):,} test rows, with c = {at.run.floor:g}"
    return Pane("errors", title, Grid(header, rows), size=len(rows) + 1)


def means(at: At) -> Layout:
    found, classes = at.run.classifiers(), at.run.data.classes
    places = [(n, c, k) for c in range(len(classes)) for n, size in enumerate(SIZES) for k in range(size)]

    def pane(name: str, title: str, chosen: list[tuple[int, int, int]]) -> Pane:
        images = [found[n].models[c].means[k] for n, c, k in chosen]
        labels = [classes[c] + "ab"[k] * bool(n) for n, c, k in chosen]
        return Pane(name, title, _gallery(at, images, labels, lambda image, pixel: ("pixel", *chosen[image], pixel)))

    if at.height < 26:
        return Column(
            pane("means", "Each class's mean, then those of its two components, a and b", places), _errors_table(at)
        )
    rows = [
        pane(f"means{size}", f"Means, with {_counted(size)} a class", [p for p in places if p[0] == n])
        for n, size in enumerate(SIZES)
    ]
    return Column(*rows, _errors_table(at))


def means_caption(at: At) -> str:
    one, two = (len(found.wrong) for found in at.run.classifiers())
    return (
        "Each class gets its own mixture, with the columns independent inside a component. One component makes "
        f"{one} error{'s' * (one != 1)}, and two make {two}."
    )


def _mistaken(at: At) -> list[int]:
    """The test rows that either size gets wrong; first those that the larger does."""
    return list(dict.fromkeys(np.concatenate([found.wrong for found in at.run.classifiers()[::-1]]).tolist()))[:_LISTED]


def _rival(at: At, place: int, row: int) -> int:
    """The likeliest class other than the true one."""
    scores, true = at.run.classifiers()[place].scores[row], at.run.data.test_labels[row]
    return int(np.where(np.arange(len(scores)) == true, -np.inf, scores).argmax())


def _margin(at: At, place: int, row: int) -> float:
    scores = at.run.classifiers()[place].scores[row]
    return float(scores[at.run.data.test_labels[row]] - scores[_rival(at, place, row)])


def mistakes(at: At) -> Layout:
    data, wrong = at.run.data, _mistaken(at)
    if not wrong:
        return Pane("mistakes", "Mistakes", Text(["No test row is misclassified. Press , or . to change the floor."]))

    def verdict(place: int, row: int) -> list[Cell]:
        margin, read = _margin(at, place, row), int(at.run.classifiers()[place].scores[row].argmax())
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
    header = ["row", "true", *(text for size in SIZES for text in (_counted(size), "margin"))]
    first = min(at.cursor("list")[0], len(wrong) - 1) // _PICTURED * _PICTURED
    page = wrong[first : first + _PICTURED]
    pictures = _gallery(
        at, list(data.test[page]), [str(row + 1) for row in page], lambda n, pixel: ("ink", page[n], pixel)
    )
    return Column(
        Pane("list", "Misclassified test rows; a margin below 0 is an error", Grid(header, rows)),
        Pane("pictures", "Those near the cursor", pictures, size=SIDE),
    )


def mistakes_caption(at: At) -> str:
    one, two = (set(found.wrong.tolist()) for found in at.run.classifiers())
    return (
        f"A second component mends {len(one - two)} of the errors, keeps {len(one & two)} and adds {len(two - one)}. "
        "A margin is the true class's log-likelihood less its rival's; Enter shows why."
    )


def floors(at: Scene[Any, int]) -> Layout:
    run, errors = at.run, at.run.errors(at.state)
    tried = run.floors[: len(errors)]
    curves = [Series(tried, errors[:, n], _counted(size)) for n, size in enumerate(SIZES)]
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
    rows = [
        [
            f"{floor:g}",
            *(
                Cell(count, role="good bold" * bool(count == errors[:, n].min()), key=("errors", n, floor))
                for n, count in enumerate(counts)
            ),
        ]
        for floor, counts in zip(tried, errors, strict=True)
    ]
    return Row(
        Pane("chart", f"Errors in {len(run.data.test):,} test rows, against the floor", chart),
        Pane("table", "By components", Grid(["c", *map(str, SIZES)], rows), size=16),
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


def _costs(model: Mixture, row: Floats) -> Floats:
    """(D,) each column's log-density under the component that best explains the row; 0 for a gap."""
    k = int(model.predict(row[None])[0])
    variances = model.emission.variances[k]
    return np.asarray(np.nan_to_num(-(np.log(2 * np.pi * variances) + (row - model.means[k]) ** 2 / variances) / 2))


def _explain_margin(at: At, place: int, row: int) -> Explanation:
    data, found = at.run.data, at.run.classifiers()[place]
    true, rival = int(data.test_labels[row]), _rival(at, place, row)
    votes = _costs(found.models[true], data.test[row]) - _costs(found.models[rival], data.test[row])
    worst = int(votes.argmin())
    own, other = (Term(f"log p(x | {data.classes[c]})", found.scores[row, c]) for c in (true, rival))
    meaning = (
        f"The most damaging column is {data.names[worst]}, at {number(data.test[row, worst])}: it is worth "
        f"{votes[worst]:+.1f}."
    )
    return Explanation(
        "margin", _margin(at, place, row), meaning, "log p(x | true) - log p(x | rival)", [own, " - ", other]
    )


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
    return _explain_pixel(at, *key[1:])


def _explain_pixel(at: At, *where: Any) -> Explanation:
    place, label, k, pixel = where
    found, data = at.run.classifiers()[place], at.run.data
    rows = data.train[data.train_labels == label]
    shares = found.sources[label].responsibilities(rows)
    return gaussians.explain_moment(("mean", k, pixel), found.models[label].emission, rows, shares, "q", "component")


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
