"""uv run python tests/previews.py: draw the home screen's pictures again, from the labs themselves."""

import gzip
import itertools
import json

from support import ROOT, Bench

from inferlab.tui import labs
from inferlab.tui.figures import panes
from inferlab.tui.glyphs import SETS
from inferlab.tui.widgets import painting
from inferlab.tui.widgets.canvas import Canvas
from inferlab.tui.widgets.preview import SIZES

# lab: (view, pane, step). By default, the largest pane of the first view at the end of its run.
CHOSEN = {
    "markov": (None, "text", None),
    "cusum": (None, "sums", 1400),
    "elimination": (None, "graph", 0),
    "cartpole": (None, None, 3000),
}


def chosen_pane(lab):
    view, name, step = CHOSEN.get(lab, (None, None, None))
    bench = Bench(lab, (120, 36), view=view, step=step or 0)
    if step is None:
        bench.session.finish()
    bench.press("home")
    boxes = bench.control.boxes
    name = name or max(boxes, key=lambda name: boxes[name][2] * boxes[name][3])
    return next(pane for pane in panes(bench.session.layout()) if pane.name == name)


def picture(pane, width, height, glyphs):
    canvas = Canvas(width, height, glyphs)
    canvas.box(pane.title)
    painting.paint(canvas.region(2, 1, width - 4, height - 2), pane.figure)
    return [
        [
            ("".join(character for character, _ in run), role)
            for role, run in itertools.groupby(zip(*row, strict=True), key=lambda cell: cell[1])
        ]
        for row in zip(canvas.characters, canvas.roles, strict=True)
    ]


if __name__ == "__main__":
    shown = {entry.name: chosen_pane(entry.name) for entry in labs.REGISTRY}
    for glyphs in SETS:
        pictures = {lab: [picture(pane, *size, glyphs) for size in SIZES] for lab, pane in shown.items()}
        text = json.dumps(pictures, ensure_ascii=False, separators=(",", ":"))
        (ROOT / "assets" / "previews" / f"{glyphs}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
