"""CSV cells that a spreadsheet or a terminal shows and does not run."""

import math
import re
from typing import Any

from inferlab.tui.glyphs import safe

_HARMLESS = re.compile(r"[-+]?[\d.,]*([eE][-+]?\d+)?")


def cell(value: Any) -> Any:
    """Text that would be a formula gets a leading apostrophe, and NaN is an empty cell."""
    if isinstance(value, str):
        formula = value.lstrip().startswith(("=", "+", "-", "@")) and not _HARMLESS.fullmatch(value)
        return f"'{safe(value)}" if formula else safe(value)
    return "" if isinstance(value, float) and math.isnan(value) else value
