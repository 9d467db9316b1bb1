"""The bundled handwritten digits."""

from functools import cache
from typing import NamedTuple

import numpy as np

from inferlab.core.arrays import Floats, Ints, frozen
from inferlab.core.io import bundled

SIDE = 8
DARKEST = 16


class Digits(NamedTuple):
    pixels: Floats  # (1797, 64): 8 rows of 8, each from 0 (blank) to 16
    labels: Ints  # (1797,)


@cache
def load() -> Digits:
    table = np.loadtxt(bundled.path("digits/digits.csv.gz"), delimiter=",", dtype=np.int64)
    table.flags.writeable = False
    return Digits(frozen(table[:, :-1]), table[:, -1])
