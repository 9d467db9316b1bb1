"""HMMs of several sizes learn one text side by side, and are judged on another."""

import dataclasses
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from typing import Any

import platformdirs

from inferlab.core import em
from inferlab.core.errors import InputError
from inferlab.core.experiments.corpus import chapter, first_steps, read_corpus
from inferlab.core.experiments.race import Race, Racing
from inferlab.core.experiments.settings import setting
from inferlab.core.io import files, text
from inferlab.core.sequences import baum_welch, hmm
from inferlab.core.sequences.baum_welch import BaumWelch
from inferlab.core.sequences.hmm import HMM
from inferlab.core.trellis import Expectations

MOST_SYMBOLS = 200_000  # of a user's file, so that an iteration of every model takes about a second
MOST_WORK = 2e9  # multiplications in one pass of every run over the data

Fits = Sequence[em.Fit[HMM]]


@dataclass(frozen=True)
class Settings:
    orders: tuple[int, ...] = setting((1, 3, 5, 10, 15, 20, 30), "The numbers of states to train", low=1, high=100)
    restarts: int = setting(baum_welch.RESTARTS, "Random starts for each order; the best is kept", low=1, high=20)
    pseudocount: float = setting(baum_welch.PSEUDOCOUNT, "Added to every expected count", low=0, high=1000)
    tolerance: float = setting(1e-6, "Stop when an iteration gains less than this a symbol", low=0, high=1)
    max_iterations: int = setting(1000, "Stop here even if still improving", low=1, high=10_000)
    start: str = setting("random", "A symmetric start makes all states alike", choices=("random", "symmetric"))
    seed: int = setting(0, "Seeds the starts and the samples", low=0, high=2**32)
    shown: int = setting(10, "The number of states on show; the nearest is used", live=True, low=1, high=100)

    def __post_init__(self) -> None:
        if not 1 <= len(self.orders) <= 16:
            raise InputError("orders must list from 1 to 16 numbers of states")


def champions(fits: Fits) -> dict[str, em.Fit[HMM]]:
    """The three models that the later experiments compare."""
    smallest = min(fits, key=lambda fit: fit.model.states)
    return {"smallest": smallest, "BIC": max(fits, key=lambda f: f.bic), "AIC": max(fits, key=lambda f: f.aic)}


latest: dict[str, Fits] = {}  # the sweep that the lab last finished, under its training text


def sweep_of(letters: str, progress: Callable[[str], None], jobs: int | None = None) -> Fits:
    """The sweep that the `hmm` lab last finished on this text, or else a quick one over its default orders."""

    def report(runs: Sequence[em.Step[Any] | None]) -> None:
        progress(f"Training HMMs: {sum(bool(run and run.stop_reason) for run in runs)} of {len(runs)} runs done")

    def train() -> Fits:
        return hmm.contest(letters, Settings.orders, alphabet=text.LETTERS, jobs=jobs, progress=report)

    fits = latest.get(letters) or (_cached(train) if letters == chapter(1) else train())
    if champions(fits)["smallest"].model.states > 1:
        return [hmm.fit(letters, 1, alphabet=text.LETTERS), *fits]
    return fits


def _cached(train: Callable[[], Fits]) -> Fits:
    """The default sweep takes seconds and never changes, so it is kept. A user's own text leaves no trace."""
    path = platformdirs.user_cache_path("inferlab") / f"alice-models-{metadata.version('inferlab')}.json"
    with suppress(OSError, ValueError, LookupError, TypeError):
        return [em.Fit(**fit | {"model": HMM.from_json(fit["model"])}) for fit in json.loads(path.read_bytes())]
    fits = train()
    with suppress(InputError):
        stored = json.dumps([vars(fit) | {"model": fit.model.to_json()} for fit in fits])
        files.write_folder(path.parent, {path.name: stored}, overwrite=True)
    return fits


@dataclass(frozen=True, kw_only=True)
class Counted(em.Step[HMM]):
    """A step that keeps the expected counts that its model was estimated from."""

    counts: Expectations


class Sweep(Racing[Settings]):
    """A group of restarts for each order, all on one text."""

    @property
    def stopping(self) -> em.Stopping:
        return em.Stopping(self.settings.max_iterations, self.settings.tolerance)

    def starts(self) -> list[list[HMM]]:
        settings, inputs = self.settings, self.inputs
        self.corpus = read_corpus(inputs.file, inputs.test, inputs.reading)
        self.notes += self.corpus.notes
        if sum(map(len, self.corpus.train)) > MOST_SYMBOLS or sum(map(len, self.corpus.test)) > MOST_SYMBOLS:
            train, test = (first_steps(part, MOST_SYMBOLS) for part in (self.corpus.train, self.corpus.test))
            self.corpus = dataclasses.replace(self.corpus, train=train, test=test)
            self.notes.append(f"Each part is cut to {MOST_SYMBOLS:,} symbols; inferlab fit hmm takes them all.")
        self.orders = sorted(set(settings.orders))
        work = sum(map(len, self.corpus.train)) * settings.restarts * sum(order**2 for order in self.orders)
        if work > MOST_WORK:
            raise InputError(
                f"that is {work / MOST_WORK:.1f} times too much to train live; use smaller orders or fewer restarts, "
                "or inferlab fit hmm"
            )
        self.problem = self._prepare(self.corpus.train)
        self.problems = [self.problem] * len(self.orders)
        if settings.start == "symmetric":
            return [[self.problem.symmetric(order)] for order in self.orders]
        return [self.problem.starts(order, settings.restarts, settings.seed) for order in self.orders]

    def further(self, problem: BaumWelch, step: em.Step[HMM], iterations: int) -> em.Step[HMM]:
        for _ in range(iterations):
            if step.stop_reason:
                break
            step = Counted(**vars(em.advance(problem, step, self.stopping)), counts=step.expectation.statistics)
        return step

    def advance(self, state: Race, steps: int) -> Race:
        race = super().advance(state, steps)
        if self.finished(race) and self.corpus.alphabet == text.LETTERS and isinstance(self.corpus.train[0], str):
            latest.clear()
            latest[self.corpus.train[0]] = [self.problem.summarise(restarts) for restarts in race]
        return race

    @cached_property
    def test(self) -> BaumWelch:
        return self._prepare(self.corpus.test)

    def test_log_likelihood(self, model: HMM) -> float:
        return model.trellis_of_encoded(self.test.data, self.test.first).log_total()

    @property
    def shown(self) -> int:
        """The place in `orders` of the one whose tables are shown."""
        return min(range(len(self.orders)), key=lambda place: abs(self.orders[place] - self.settings.shown))

    def _prepare(self, sequences: list[Sequence[Any]]) -> BaumWelch:
        x = sequences[0] if len(sequences) == 1 else sequences
        return baum_welch.prepare(x, alphabet=self.corpus.alphabet, pseudocount=self.settings.pseudocount)
