"""The three glyph sets, and text that is safe to send to a terminal."""

import os
import re
import sys
import unicodedata

SETS = ("braille", "block", "ascii")

_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_PLAIN = {
    "─━═╌┄–—−": "-", "│┃║": "|", "╎┆": ":", "╭╮╰╯┌┐└┘┏┓┗┛╔╗╚╝├┤┬┴┼±": "+", "·…": ".", "░": ":", "▒": "+", "▓": "%",
    "█▉▊▋■◆": "#", "▌▍▐": "|", "▎▏": "|", "▀▔": '"', "▄▁▂▃": "_", "▅▆▇": "#", "×•●★": "*", "○◯□◇°": "o",
    "→▶►›≥⇒↗↘": ">", "←◀◄‹≤↖↙": "<", "↑▲": "^", "↓▼✓": "v", "✗": "x", "≈∝": "~", "≠": "#", "‖": "|", "╱": "/",
    "╲": "\\", "‘’′": "'", "“”": '"', "√": "V", "∞": "8", "α": "a", "β": "b", "γ": "g", "δ∂": "d", "ε": "e",
    "η": "n", "θ": "t", "λ": "l", "μ": "m", "ν": "v", "ξ": "x", "π": "p", "ρ": "r", "σ": "s", "τ": "t", "φ": "f",
    "χ": "X", "ψ": "y", "ω": "w", "Σ": "S", "Π": "P", "Δ": "D", "Φ": "F", "²": "2", "³": "3",
}  # fmt: skip


class _Folding(dict[int, str]):
    """For `str.translate`: any other character becomes its base letter or a question mark, at the same width."""

    def __missing__(self, point: int) -> str:
        from rich.cells import cell_len

        base = unicodedata.normalize("NFKD", chr(point))[0]
        self[point] = chr(point) if point < 128 else (base if base.isascii() else "?") * cell_len(chr(point))
        return self[point]


_SYMBOLS = {ord(symbol): plain for symbols, plain in _PLAIN.items() for symbol in symbols}
_EVERYTHING = _Folding(_SYMBOLS)


def utf8_terminal() -> bool:
    """Whether the user's locale is UTF-8. LC_CTYPE=C.UTF-8 does not count: Python sets that itself in the C locale."""
    own = os.environ.get("LC_CTYPE", "").replace("C.UTF-8", "")
    return sys.platform == "win32" or "utf" in (os.environ.get("LC_ALL") or own or os.environ.get("LANG", "")).lower()


def to_ascii(text: str, everything: bool = True) -> str:
    """Drawing characters and mathematical symbols in ASCII, cell for cell; other letters too if `everything`."""
    return text if text.isascii() else text.translate(_EVERYTHING if everything else _SYMBOLS)


def without_controls(text: str) -> str:
    """For text that is already laid out, where a control character was given no width."""
    return _UNSAFE.sub("", text)


def safe(text: str) -> str:
    """Text with each control character replaced, so that a terminal shows it and never acts on it."""
    return _UNSAFE.sub(lambda found: " " if found[0] in "\t\n" else "\ufffd", text)
