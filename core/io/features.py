"""The columns of a table as the features of a CRF."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.errors import InputError, require_memory
from inferlab.core.io import models, observations, tables
from inferlab.core.io.files import Source
from inferlab.core.io.monitored import Columns
from inferlab.core.io.observations import Selection
from inferlab.core.io.ordering import Steps
from inferlab.core.io.reading import Reading
from inferlab.core.io.tables import Table

LABEL = "label"


@dataclass(frozen=True)
class Feature:
    """A column of numbers gives its values, with `centre` for a gap. One of text gives a 0 or 1 for each of `levels`.

    Training takes (value - centre) / scale, so that units do not matter. The model then absorbs both.
    """

    centre: float = 0.0
    scale: float = 1.0
    levels: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: Table, name: str) -> Self:
        """Numbers are to get mean 0 and variance 1, unless they are all 0 or 1 already."""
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
            values = table.numbers([name])
            return np.where(np.isnan(values), self.centre, values)
        places = {level: place for place, level in enumerate(self.levels)}
        codes = np.array([places.get(cell, -1) for cell in observations.symbols_in(table, name).tolist()])
        return np.asarray(codes[:, None] == np.arange(self.width), dtype=np.float64)

    def to_json(self) -> dict[str, Any]:
        return {"levels": list(self.levels)} if self.levels else {"gap": self.centre}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        try:
            feature = cls(float(fields.get("gap", 0)), levels=tuple(fields.get("levels", ())))
            texts = all(isinstance(level, str) for level in feature.levels)
            if texts and math.isfinite(feature.centre) and set(fields) <= {"gap", "levels"}:
                return feature
        except (AttributeError, TypeError, ValueError, OverflowError):
            pass
        raise InputError("each of the model's features takes levels, or the number that fills a gap; fit it again")


@dataclass(frozen=True)
class Recipe:
    """How a table becomes features and labels."""

    selection: Selection
    features: Sequence[Feature]
    labels: str

    @classmethod
    def of(cls, saved: models.Saved) -> Self:
        """A model that was saved from Python has no recipe, and takes the numbers as they are."""
        fields, width = saved.input, saved.model.node.shape[1]
        listed = fields.get("features", [{}] * width)
        made = [Feature.from_json(one) for one in listed] if isinstance(listed, list) else []
        if sum(feature.width for feature in made) != width:
            raise InputError(f"the model's input must describe its {width} features; fit it again")
        return cls(Selection.saved(fields, len(made)), made, str(fields.get("labels", LABEL)))

    def to_json(self) -> dict[str, Any]:
        return self.selection.to_json() | {"labels": self.labels, "features": [one.to_json() for one in self.features]}

    @property
    def units(self) -> tuple[Floats, Floats]:
        """The (D,) centres and scales that standardise the features."""
        widths = [feature.width for feature in self.features]
        centres, scales = np.repeat([(one.centre, one.scale) for one in self.features], widths, axis=0).T
        return centres, scales

    def steps(self, table: Table) -> Steps:
        """The table's (rows, D) features."""
        found = self.selection
        if not found.columns.named and set(found.columns.used) == set(found.columns.header):
            plain = [name for name in table.numeric if name not in (self.labels, observations.SEQUENCE)]
            if table.named and len(plain) == len(self.features):
                found = replace(found, columns=Columns(tuple(plain), table.names, True))
        found = found.within(table)
        used, width = found.columns.used, sum(feature.width for feature in self.features)
        remedy = "leave out columns with many different texts, by naming the others in --columns"
        require_memory(40 * len(table) * width, f"a table of {width:,} features", remedy)
        values = np.hstack([feature.values(table, name) for name, feature in zip(used, self.features, strict=True)])
        return Steps(table, used, values, found.sequence)


def read(model: Source, source: Source, reading: Reading | None = None) -> Steps:
    """The features that the commands would make from a table, for the CRF saved in the file `model`."""
    return Recipe.of(models.load(model, kind="crf")).steps(tables.read(source, reading))
