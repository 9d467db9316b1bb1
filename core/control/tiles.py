"""Tile coding: several coarse grids, each shifted a little, so that nearby points share most of their weights."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from inferlab.core.arrays import Bools, Floats, Ints
from inferlab.core.compiled import borrowing
from inferlab.core.errors import InputError


class Tiles(NamedTuple):
    """Made by `covering`. Each field has one entry a dimension, and `offsets` has one such row a tiling."""

    low: Floats
    density: Floats  # tiles to a unit
    counts: Ints
    wraps: Bools
    offsets: Floats  # in tiles

    @property
    def tilings(self) -> int:
        return len(self.offsets)

    @property
    def size(self) -> int:
        return self.tilings * int(self.counts.prod())

    def active(self, point: ArrayLike) -> Ints:
        """The tile that holds the point in each tiling."""
        place, out = np.array(point, dtype=float, ndmin=1), np.empty((1, self.tilings), dtype=np.int64)
        if place.shape != self.low.shape or not np.isfinite(place).all():
            raise InputError(f"an observation must be {len(self.low)} finite numbers, not {place}")
        encode(self, place, out, 0)
        return np.asarray(out[0])


def covering(low: ArrayLike, high: ArrayLike, bins: ArrayLike, tilings: int = 8, wrap: Sequence[int] = ()) -> Tiles:
    """Tiles over a box, `bins` to a side; one tiling is a plain table. The dimensions in `wrap` are angles.

    Tiling k is shifted by k × (1, 3, 5, ...) / tilings of a tile, since equal shifts generalise along diagonals only.
    A point outside the box counts as in the nearest tile.
    """
    low, high = np.array(low, dtype=float, ndmin=1), np.array(high, dtype=float, ndmin=1)
    if low.shape != high.shape or low.ndim != 1 or not (np.isfinite([low, high]).all() and (low < high).all()):
        raise InputError("tiles need a finite low below a finite high in each dimension; clip an unbounded one")
    counts = np.array(bins, dtype=np.int64)
    if counts.shape not in ((), low.shape) or counts.min() < 1 or tilings < 1:
        raise InputError(f"bins must be one number or {len(low)}, and bins and tilings must be at least 1")
    if not set(wrap) <= set(range(len(low))):
        raise InputError(f"wrap must list dimensions from 0 to {len(low) - 1}, not {list(wrap)}")
    wraps = np.isin(np.arange(len(low)), wrap)
    offsets = np.outer(np.arange(tilings), 2 * np.arange(len(low)) + 1) % tilings / tilings
    overhang = ~wraps & (tilings > 1)  # a shifted grid needs one more tile to reach the end
    return Tiles(low, counts / (high - low), counts + overhang, wraps, offsets)


@borrowing
def encode(tiles: Tiles, point: Floats, out: Ints, row: int) -> None:
    """Write the point's tiles into out[row]."""
    for tiling in range(len(tiles.offsets)):
        out[row, tiling] = tiling
    for axis in range(len(point)):
        count, place = tiles.counts[axis], (point[axis] - tiles.low[axis]) * tiles.density[axis]
        if tiles.wraps[axis]:
            place -= count * math.floor(place / count)
        for tiling in range(len(tiles.offsets)):
            tile = int(min(max(place + tiles.offsets[tiling, axis], 0.0), count))
            if tile == count:
                tile = 0 if tiles.wraps[axis] else count - 1
            out[row, tiling] = out[row, tiling] * count + tile
