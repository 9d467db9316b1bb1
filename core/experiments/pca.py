"""A line turns through a cloud of points; then a table is rebuilt from more and more of its components."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from inferlab.core.arrays import Array, Floats
from inferlab.core.errors import InputError
from inferlab.core.experiments.run import Run, Slides
from inferlab.core.experiments.settings import setting
from inferlab.core.io import digits, observations, tables
from inferlab.core.latent import pca

_MOST_GROUPS = 10


@dataclass(frozen=True)
class Settings:
    standardise: bool = setting(False, "Give each column variance 1 first; do so if their units differ")
    points: int = setting(40, "How many points the simulated cloud has", low=3, high=5000)
    tilt: float = setting(25.0, "The direction of the cloud's long axis, in degrees", low=0, high=180)
    thickness: float = setting(0.4, "The cloud's spread across that axis, over its spread along it", low=0, high=1)
    stretch: float = setting(
        1.0, "Multiplies the cloud's second column, as a change of units would", low=0.01, high=100
    )
    columns: tuple[str, ...] = setting((), "The columns of your file to use; the first two make the cloud")
    row: int = setting(4, "The row that is rebuilt", live=True, low=1)
    axes: tuple[int, ...] = setting((1, 2), "The two components to project onto", live=True, low=1)
    seed: int = setting(0, "Seeds the cloud, and the filling of gaps", low=0, high=2**32)

    def __post_init__(self) -> None:
        if len(self.axes) != 2:
            raise InputError("axes must name two components, as in 1,2")


@dataclass(frozen=True)
class Data:
    title: str
    names: tuple[str, ...]
    values: Floats  # with no gaps
    groups: Array | None = None  # a class for each row, to mark it with
    images: bool = False


def _users(run: Run[Settings, Any]) -> Data:
    table = tables.read(run.inputs.file[0], run.inputs.reading)
    names = observations.choose(table, run.settings.columns, emission="gaussian", note=run.notes.append).columns.used
    run.notes.append(table.describe(names))
    if len(names) < 2:
        raise InputError(f"PCA needs at least two columns of numbers, and {table.source} has one; check the file")
    given = pca.checked(table.numbers(names))
    if np.isnan(given).any():
        run.notes.append("Each gap is filled with a draw given the rest of its row.")
    spreads = pca.deviations(given)[~pca.constant(given)]
    if not run.settings.standardise and spreads.max() > 10 * spreads.min():
        run.notes.append("The columns differ widely in size. If their units differ, turn on standardise with s.")
    texts = (table.text(name) for name, kind in table.kinds.items() if kind == "text")
    groups = next((np.array(text) for text in texts if 2 <= len(set(text)) <= _MOST_GROUPS), None)
    shown = names if table.named else tuple(f"column {name}" for name in names)
    return Data(run.inputs.file[0].name, shown, pca.completed(given, run.settings.seed), groups)


def direction(degrees: float) -> Floats:
    return np.array([math.cos(math.radians(degrees)), math.sin(math.radians(degrees))])


class Pose(NamedTuple):
    step: int
    angle: float  # degrees from the first axis, from 0 up to 180


class Turning(Run[Settings, Pose]):
    """Each step turns the line by a degree, until it lies along the first component."""

    def start(self) -> Pose:
        data = _users(self) if self.inputs.file else self._cloud()
        pair = np.sort(np.argsort(pca.constant(data.values), kind="stable")[:2])
        self.title, self.names = data.title, [data.names[column] for column in pair]
        self.model = pca.fit(data.values[:, pair], standardise=self.settings.standardise)
        self.points = self.model.centred(data.values[:, pair])
        self.covariance = self.points.T @ self.points / (len(self.points) - 1)
        self.best = math.degrees(math.atan2(*self.model.components[0, ::-1])) % 180
        return Pose(0, (round(self.best / 5) * 5 + 50) % 180)

    def _cloud(self) -> Data:
        settings = self.settings
        draws = np.random.default_rng(settings.seed).standard_normal((settings.points, 2)) * [1, settings.thickness]
        points = draws @ np.array([direction(settings.tilt), direction(settings.tilt + 90)])
        return Data("Simulated points", ("x1", "x2"), points * [1, settings.stretch])

    def advance(self, state: Pose, steps: int) -> Pose:
        needed = math.ceil((self.best - state.angle) % 180)
        if steps >= needed:
            return Pose(state.step + needed, self.best)
        return Pose(state.step + steps, (state.angle + steps) % 180)

    def position(self, state: Pose) -> int:
        return state.step

    def finished(self, state: Pose) -> bool:
        return state.angle == self.best

    def feet(self, angle: float) -> Floats:
        """The nearest point of the line to each point of the cloud."""
        return np.outer(self.points @ direction(angle), direction(angle))

    def split(self, angle: float) -> tuple[float, float]:
        """The variance along the line and the squared error across it, each measured on the points."""
        feet, count = self.feet(angle), len(self.points) - 1
        return float((feet**2).sum() / count), float(((self.points - feet) ** 2).sum() / count)

    @cached_property
    def profile(self) -> Floats:
        """(3, 61): every third degree, with `split` there."""
        return np.array([(angle, *self.split(angle)) for angle in range(0, 181, 3)]).T


class Compressing(Slides[Settings]):
    """The step is k, the number of components kept."""

    def start(self) -> int:
        if self.inputs.file:
            self.data = _users(self)
        else:
            names = tuple(f"pixel {r + 1},{c + 1}" for r in range(digits.SIDE) for c in range(digits.SIDE))
            self.data = Data("Handwritten digits", names, *digits.load(), images=True)
        self.model = pca.fit(self.data.values, standardise=self.settings.standardise)
        return 1

    @property
    def last(self) -> int:
        return self.model.rank

    def retuned(self, settings: Settings, state: int) -> tuple[Self, int]:
        return Run.retuned(self, settings, state)

    @property
    def row(self) -> int:
        """The one that is rebuilt, from 0."""
        return min(self.settings.row, len(self.data.values)) - 1

    @property
    def axes(self) -> list[int]:
        """The two components to project onto, from 0."""
        return [min(axis, self.model.size) - 1 for axis in self.settings.axes]

    @cached_property
    def coordinates(self) -> Floats:
        return self.model.project(self.data.values)

    def error(self, size: int) -> float:
        """Σ |row - rebuilt row|² / (n - 1), measured in the units in which the components were found."""
        misses = (self.data.values - self.model.truncated(size).restore(self.coordinates[:, :size])) / self.model.scale
        return float((misses**2).sum() / (len(misses) - 1))


class Projecting(Compressing):
    """The same table, with no steps."""

    def finished(self, state: int) -> bool:
        return True
