"""A still picture from a lab, for the home screen. tests/previews.py draws them in advance, since labs load slowly."""

import gzip
import json
from functools import cache
from importlib import resources
from typing import Any

from inferlab.tui.spans import Span
from inferlab.tui.widgets.canvas import Canvas

SIZES = ((90, 26), (60, 18), (40, 11))  # width and height, from the largest


@cache
def pictures(glyphs: str) -> Any:
    """By lab, a picture for each of SIZES: rows of (text, role)."""
    path = resources.files("inferlab.assets") / "previews" / f"{glyphs}.json.gz"
    return json.loads(gzip.decompress(path.read_bytes()))


def paint(canvas: Canvas, lab: str) -> int:
    """The largest picture that fits, if any does. Returns its height."""
    for place, (width, height) in enumerate(SIZES):
        if width <= canvas.width and height <= canvas.height:
            canvas.write_rows([Span(*run) for run in row] for row in pictures(canvas.glyphs)[lab][place])
            return height
    return 0
