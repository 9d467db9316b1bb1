"""A diagonal mixture for each class of digit, and how its errors depend on the variance floor."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from inferlab.core.arrays import Array, Floats, Ints
from inferlab.core.errors import InputError, unknown
from inferlab.core.experiments.mixture import Settings
from inferlab.core.experiments.run import Run, Slides
from inferlab.core.io import digits, observations, tables
from inferlab.core.io.monitored import Columns
from inferlab.core.latent import mixture
from inferlab.core.latent.mixture import Mixture

SIZES = (1, 2)
MAX_CLASSES = 12


@dataclass(frozen=True)
class Labelled:
    """Rows to train on and to test on, each with its place in `classes`."""

    classes: tuple[str, ...]
    names: tuple[str, ...]
    train: Floats
    train_labels: Ints
    test: Floats
    test_labels: Ints


@dataclass(frozen=True)
class Classifier:
    """A mixture for each class. A row goes to the class that finds it likeliest, as if all were equally common."""

    models: tuple[Mixture, ...]
    sources: tuple[Mixture, ...]  # each model is one M step from its source, so its numbers open into those shares
    scores: Floats  # (N, classes) log-densities of the test rows
    truth: Ints  # their classes

    @cached_property
    def wrong(self) -> Ints:
        """The test rows that it gets wrong."""
        return np.flatnonzero(self.scores.argmax(axis=1) != self.truth)

    @cached_property
    def rivals(self) -> Ints:
        """For each test row, the likeliest class other than the true one."""
        others = np.where(np.arange(len(self.models)) == self.truth[:, None], -np.inf, self.scores)
        return np.asarray(others.argmax(axis=1))

    @cached_property
    def margins(self) -> Floats:
        """The true class's score less its rival's."""
        rows = np.arange(len(self.truth))
        return np.asarray(self.scores[rows, self.truth] - self.scores[rows, self.rivals])


def _with_labels(
    run: Run[Settings, int], path: Path, labels: Path | None, like: Columns | None
) -> tuple[Columns, Floats, Array]:
    table, label = tables.read(path, run.inputs.reading), None
    if labels:
        listed = tables.read(labels)
        one_line = len(listed) == 1 < len(table)
        names = listed.names if one_line else listed.names[-1:]
        classes = np.concatenate([observations.complete(listed, name, "class") for name in names])
        if len(classes) != len(table):
            raise InputError(
                f"{labels.name} has {len(classes):,} labels for the {len(table):,} rows of {path.name}; check it"
            )
    else:
        label = table.find(run.settings.label) if run.settings.label else table.names[-1]
        classes = observations.complete(table, label, "class")
    used = like.find(table) if like else observations.choose(table, None, known=label, emission="gaussian").columns.used
    run.notes.append(f"{table.describe(used)}; classes from {labels.name if labels else f'column {label}'}.")
    return Columns(used, table.names, table.named), table.numbers(used), classes


def _load(run: Run[Settings, int]) -> Labelled:
    """The later half of the bundled digits is the test. A user's table with no test gives up every second row."""
    inputs, wanted = run.inputs, run.settings.classes
    paths = [*inputs.train, *inputs.test]
    if (inputs.test and not inputs.train) or len(inputs.labels) not in (0, len(paths)):
        raise InputError("give --train, then perhaps --test, and either no --labels or one for each in that order")
    if inputs.train:
        columns, x, y = _with_labels(run, paths[0], next(iter(inputs.labels), None), None)
        names = columns.used
    else:
        x, y, wanted = digits.load().pixels, digits.load().labels.astype(str), wanted or ("3", "5")
        names = tuple(f"pixel {pixel + 1}" for pixel in range(x.shape[1]))
    held = np.arange(len(x)) >= len(x) // 2
    if inputs.test:
        _, other_x, other_y = _with_labels(run, paths[1], inputs.labels[1] if inputs.labels else None, columns)
        held, x, y = np.arange(len(x) + len(other_x)) >= len(x), np.vstack([x, other_x]), np.concatenate([y, other_y])
    elif inputs.train:
        held[np.argsort(y, kind="stable")] = np.arange(len(x)) % 2
        run.notes.append("Every second row of each class is held out as the test.")
    present = sorted(set(y[~held].tolist()))
    for name in set(wanted).difference(present):
        raise unknown("class", name, present)
    classes = tuple(dict.fromkeys(wanted or present))
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(
            f"that gives {len(classes):,} classes, and 2 to {MAX_CLASSES} are needed; set label or classes"
        )
    codes = np.array([classes.index(name) if name in classes else -1 for name in y.tolist()])
    train, test = ~held & (codes >= 0), held & (codes >= 0)
    if np.bincount(codes[train]).min() < max(SIZES) or not test.any():
        raise InputError(f"each class needs {max(SIZES)} training rows, and the test a row of one of them; give more")
    if strange := int((held & ~np.isin(y, present)).sum()):
        run.notes.append(f"{strange:,} test rows are of classes that training lacks, and are left out.")
    return Labelled(classes, names, x[train], codes[train], x[test], codes[test])


class Digits(Slides[Settings]):
    """The classifiers at the floor that the settings give. It has no steps."""

    @cached_property
    def data(self) -> Labelled:
        return _load(self)

    @cached_property
    def _trained(self) -> dict[float, list[Classifier]]:
        return {}

    @property
    def last(self) -> int:
        return min(0, len(self.classifiers()))

    def retuned(self, settings: Settings, state: int) -> tuple[Self, int]:
        """Keeps what has been read and trained, since that goes by floor."""
        return Run.retuned(self, settings, state)

    @cached_property
    def _variance(self) -> float:
        """Of a column, on average."""
        return float(np.ma.masked_invalid(self.data.train).var(axis=0).mean()) or 1.0

    @property
    def floor(self) -> float:
        return self.settings.min_variance or float(f"{self._variance / 5:.1g}")

    @cached_property
    def floors(self) -> list[float]:
        """Steps of about √10 around the data's own variance."""
        power = int(np.floor(np.log10(self._variance)))
        return [float(f"{factor}e{exponent}") for exponent in range(power - 4, power + 2) for factor in (1, 3)]

    def classifiers(self, floor: float | None = None) -> list[Classifier]:
        """One for each of SIZES."""
        floor = floor or self.floor
        if floor not in self._trained:
            self._trained[floor] = [self._train(size, floor) for size in SIZES]
        return self._trained[floor]

    def _train(self, size: int, floor: float) -> Classifier:
        data, settings, models, sources = self.data, self.settings, [], []
        for place, name in enumerate(data.classes):
            self.progress(f"Fitting {size} to class {name}")
            rows = data.train[data.train_labels == place]
            fit = mixture.fit(
                rows,
                size,
                covariance="diagonal",
                min_variance=floor,
                columns=data.names,
                restarts=settings.restarts,
                seed=settings.seed,
                jobs=self.jobs,
            )
            sources.append(fit.model)
            models.append(mixture.fit(rows, initial=fit.model, max_iterations=1).model)
        scores = np.column_stack([model.log_density(data.test) for model in models])
        return Classifier(tuple(models), tuple(sources), scores, data.test_labels)


class Floors(Digits):
    """One step trains at one more of the floors."""

    first = 1

    @property
    def last(self) -> int:
        return len(self.floors) - 1

    def advance(self, state: int, steps: int) -> int:
        self.errors(reached := super().advance(state, steps))
        return reached

    def errors(self, state: int) -> Ints:
        """(floors so far, SIZES) how many test rows are wrong."""
        return np.array([[len(one.wrong) for one in self.classifiers(floor)] for floor in self.floors[: state + 1]])
