"""The bundled Tennessee Eastman runs: a simulated chemical plant with 41 measurements and 11 valves."""

from functools import cache

import numpy as np

from inferlab.core.arrays import Floats, frozen
from inferlab.core.io import bundled

SENSORS = (*(f"XMEAS{n}" for n in range(1, 42)), *(f"XMV{n}" for n in range(1, 12)))
FAULTS = (1, 4, 5, 11)
NORMAL_ROWS = 160  # of each faulty run, before its fault begins


@cache
def load(name: str) -> Floats:
    """(rows, 52), for "d00" and "d00_te", which are normal, or a fault such as "d04_te"."""
    table = np.loadtxt(bundled.path(f"plant/{name}.dat.gz"))
    return frozen(table.T if name == "d00" else table)
