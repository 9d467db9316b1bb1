"""The light and dark themes, and what each role looks like in each, with many colours, 16 or none."""

from functools import cache

from rich.color import Color
from rich.style import Style
from textual.theme import Theme

# role: (256-colour index on dark, on light, 16-colour index on dark, on light)
_COLOURS = {
    "": (252, 235, 7, 0),
    "page": (234, 231, 0, 15),
    "bar": (236, 254, 0, 15),
    "frame": (240, 249, 8, 8),
    "dim": (246, 242, 8, 8),
    "accent": (81, 25, 14, 4),
    "good": (114, 28, 10, 2),
    "bad": (203, 160, 9, 1),
    "warn": (221, 130, 11, 5),
    "s0": (75, 26, 14, 4),
    "s1": (215, 166, 11, 1),
    "s2": (114, 28, 10, 2),
    "s3": (212, 127, 13, 5),
    "s4": (229, 94, 15, 0),
    "s5": (141, 56, 12, 6),
    "s6": (203, 160, 9, 3),
    "s7": (80, 30, 6, 8),
}
_RAMPS = {
    "heat": ((236, 23, 30, 37, 115, 229), (255, 152, 110, 68, 25, 17), 14, 4),
    "cold": ((236, 52, 88, 125, 168, 211), (255, 224, 217, 210, 167, 124), 9, 1),
}


def _colour(role: str, dark: bool, many: bool) -> Color:
    return Color.from_ansi(_COLOURS[role][(0 if many else 2) + (not dark)])


@cache
def style(role: str, dark: bool, many: bool, plain_fills: bool) -> Style:
    """With `many` colours a shade fills its cell, unless `plain_fills` asks that its character stay visible."""
    colour, background, emphasis = _colour("", dark, many), _colour("page", dark, many), Style()
    for word in role.split():
        if word == "bar":
            background = _colour(word, dark, many)
        elif word in _COLOURS:
            colour = _colour(word, dark, many)
        elif word[:4] in _RAMPS:
            on_dark, on_light, *few = _RAMPS[word[:4]]
            level = int(word[4:]) - 1
            if many and not plain_fills:
                colour = background = Color.from_ansi((on_dark if dark else on_light)[level])
            else:
                colour = Color.from_ansi(few[not dark])
        elif word == "cursor":
            colour, background = _colour("", dark, many), _colour("page", dark, many)
            emphasis += Style(reverse=True, bold=True)
        elif word == "lit":
            colour, background = _colour("warn", dark, many), _colour("page", dark, many)
            emphasis += Style(underline=True, bold=True)
        else:
            emphasis += Style.parse(word)
    return Style(color=colour, bgcolor=background) + emphasis


def _theme(name: str, dark: bool) -> Theme:
    def hexadecimal(role: str) -> str:
        return _colour(role, dark, many=True).get_truecolor().hex

    return Theme(
        name=name,
        dark=dark,
        primary=hexadecimal("accent"),
        accent=hexadecimal("accent"),
        success=hexadecimal("good"),
        warning=hexadecimal("warn"),
        error=hexadecimal("bad"),
        foreground=hexadecimal(""),
        background=hexadecimal("page"),
        surface=hexadecimal("page"),
        panel=hexadecimal("bar"),
        variables={"dim": hexadecimal("dim"), "frame": hexadecimal("frame")},
    )


THEMES = {"dark": _theme("dark", True), "light": _theme("light", False)}
