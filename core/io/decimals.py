"""Plain decimals straight from bytes, for long columns. Making a string of each cell would take most of the time."""

import numpy as np
from numpy.typing import NDArray

from inferlab.core.arrays import Floats, Ints
from inferlab.core.compiled import kernel

_POWERS = np.array([float(10**power) for power in range(16)])
_ZERO, _NINE, _MINUS = b"09-"


@kernel
def parse(data: NDArray[np.uint8], starts: Ints, ends: Ints, mark: int, values: Floats) -> None:
    """Cells such as -12.5, of up to 15 digits; NaN for all others.

    The digits and the power of ten are then both exact, so one division rounds just as `float` does.
    """
    for cell in range(len(starts)):
        negative = data[starts[cell]] == _MINUS
        whole, digits, point = 0, 0, -1
        for at in range(starts[cell] + negative, ends[cell]):
            if _ZERO <= data[at] <= _NINE and digits < 15:
                whole, digits = 10 * whole + (data[at] - _ZERO), digits + 1
            elif data[at] == mark and point < 0:
                point = digits
            else:
                digits = 0
                break
        size = whole / _POWERS[digits - point if 0 <= point <= digits else 0] if digits else np.nan
        values[cell] = -size if negative else size
