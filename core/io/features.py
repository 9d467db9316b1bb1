"""The columns of a table as the features of a CRF, made so that their units do not matter."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.errors import InputError, require_memory
from inferlab.core.io import observations
from inferlab.core.io.tables import Table


@dataclass(frozen=True)
class Feature:
    """A column of numbers gives (value - centre) / scale, and one of text a 0 or 1 for each of its `levels`.

    A gap, and text that training never had, give 0.
    """

    centre: float = 0.0
    scale: float = 1.0
    levels: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: Table, name: str) -> Self:
        """Numbers get mean 0 and variance 1, unless they are all 0 or 1 already."""
        if table.kinds[name] in ("text", "date"):
            return cls(levels=tuple(sorted(set(observations.symbols_in(table, name).tolist()) - {None})))
        values = table.numbers([name])
        values = values[~np.isnan(values)]
        if np.isin(values, (0, 1)).all():
            return cls()
        if not np.abs(values).max() < 1e150:
            raise InputError(f"column {name} of {table.source} holds an infinite or huge value; correct it")
        return cls(float(values.mean()), float(values.std()) if np.ptp(values) else abs(float(values[0])))

    @property
    def width(self) -> int:
        return len(self.levels) or 1

    def values(self, table: Table, name: str) -> Floats:
        if not self.levels:
            scaled = (table.numbers([name]) - self.centre) / self.scale
            return np.where(np.isnan(scaled), 0.0, scaled)
        places = {level: place for place, level in enumerate(self.levels)}
        codes = np.array([places.get(cell, -1) for cell in observations.symbols_in(table, name).tolist()])
        return np.asarray(codes[:, None] == np.arange(self.width), dtype=np.float64)

    def to_json(self) -> dict[str, Any]:
        return {"levels": list(self.levels)} if self.levels else {"centre": self.centre, "scale": self.scale}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        try:
            feature = cls(
                float(fields.get("centre", 0)), float(fields.get("scale", 1)), tuple(fields.get("levels", ()))
            )
            if (
                math.isfinite(feature.centre)
                and feature.scale > 0
                and all(isinstance(level, str) for level in feature.levels)
            ):
                return feature
        except (AttributeError, TypeError, ValueError, OverflowError):
            pass
        raise InputError("each of the model's features needs levels, or a centre and a scale above 0; fit it again")


def matrix(table: Table, names: Sequence[str], features: Sequence[Feature]) -> Floats:
    """(rows, D) for these columns, side by side."""
    width = sum(feature.width for feature in features)
    remedy = "leave out columns with many different texts, by naming the others in --columns"
    require_memory(32 * len(table) * width, f"a table of {width:,} features", remedy)
    return np.hstack([feature.values(table, name) for name, feature in zip(names, features, strict=True)])
