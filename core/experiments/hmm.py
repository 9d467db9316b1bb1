"""HMMs of several sizes learn one text side by side, and are judged on another."""

import dataclasses
import itertools
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

import platformdirs

from inferlab.core import em, parallel
from inferlab.core.alphabet import Alphabet
from inferlab.core.errors import InputError
from inferlab.core.experiments.run import Run
from inferlab.core.experiments.settings import setting
from inferlab.core.io import bundled, files, symbols, text
from inferlab.core.io.reading import Reading
from inferlab.core.sequences import baum_welch, hmm
from inferlab.core.sequences.hmm import HMM

MOST_SYMBOLS = 200_000  # of a user's file, so that an iteration of every model takes about a second
MOST_WORK = 2e9  # multiplications in one pass of every run over the data

Fits = Sequence[em.Fit[HMM]]
Race = tuple[tuple[em.Step[HMM], ...], ...]  # by order, then by restart


@dataclass(frozen=True)
class Settings:
    orders: tuple[int, ...] = setting((1, 3, 5, 10, 15, 20, 30), "The numbers of states to train", low=1, high=100)
    restarts: int = setting(baum_welch.RESTARTS, "Random starts for each order; the best is kept", low=1, high=20)
    pseudocount: float = setting(baum_welch.PSEUDOCOUNT, "Added to every expected count", low=0, high=1000)
    tolerance: float = setting(1e-6, "Stop when an iteration gains less than this a symbol", low=0, high=1)
    max_iterations: int = setting(1000, "Stop here even if still improving", low=1, high=10_000)
    start: str = setting("random", "A symmetric start makes all states alike", choices=("random", "symmetric"))
    seed: int = setting(0, "Seeds the starts and the samples", low=0, high=2**32)
    shown: int = setting(10, "The order whose tables are shown; the nearest is used", live=True, low=1, high=100)

    def __post_init__(self) -> None:
        if not 1 <= len(self.orders) <= 16:
            raise InputError("orders must list from 1 to 16 numbers of states")


@dataclass(frozen=True)
class Corpus:
    """Sequences to learn from and to test on."""

    train: list[Sequence[Any]]
    test: list[Sequence[Any]]
    alphabet: Alphabet
    notes: tuple[str, ...] = ()


def chapter(number: int) -> str:
    return text.letters(bundled.alice_chapters()[number - 1])


def corpus(train: Sequence[Path], test: Sequence[Path], reading: Reading) -> Corpus:
    """By default, chapters 1 and 2 of Alice. A user's training file with no test file gives up its last fifth."""
    read = symbols.read(train[0], reading) if train else symbols.Symbols("text", [chapter(1)])
    learn, notes = read.sequences, [f"{train[0].name}: {read.describe()}."] if train else []
    alphabet = read.alphabet or Alphabet.of([symbol for sequence in learn for symbol in sequence])
    if test:
        held = symbols.read(test[0], reading, read.layout, alphabet=alphabet)
        conformed = [symbols.conform(sequence, alphabet) for sequence in held.sequences]
        judge, unseen = [sequence for sequence, _ in conformed], sum(count for _, count in conformed)
        notes.append(f"{test[0].name}: {held.describe()}{f'; {unseen:,} new ones count as missing' * bool(unseen)}.")
    elif not train:
        judge = [chapter(2)]
    else:
        cut = max(len(learn) * 4 // 5, 1)
        halves = [(one[: len(one) * 4 // 5], one[len(one) * 4 // 5 :]) for one in learn]
        learn, judge = (learn[:cut], learn[cut:]) if len(learn) >= 5 else map(list, zip(*halves, strict=True))
        notes.append("The last fifth is held out as the test.")
    if not all(any(symbol is not None for sequence in part for symbol in sequence) for part in (learn, judge)):
        raise InputError("there are too few known symbols to train and test on; give a longer file")
    return Corpus(learn, judge, alphabet, tuple(notes))


def first_steps(sequences: Sequence[Sequence[Any]], count: int) -> list[Sequence[Any]]:
    """The sequences as far as their first `count` steps."""
    before = itertools.accumulate(map(len, sequences), initial=0)
    return [one[: count - used] for one, used in zip(sequences, before, strict=False) if used < count]


def champions(fits: Fits) -> dict[str, em.Fit[HMM]]:
    """The three models that the later experiments compare."""
    smallest = min(fits, key=lambda fit: fit.model.states)
    return {"smallest": smallest, "BIC": max(fits, key=lambda f: f.bic), "AIC": max(fits, key=lambda f: f.aic)}


latest: dict[str, Fits] = {}  # the sweep that the lab last finished, under its training text


def sweep_of(letters: str, progress: Callable[[str], None], jobs: int | None = None) -> Fits:
    """The sweep that the `hmm` lab last finished on this text, or else one with that lab's default settings."""

    def report(runs: Sequence[em.Step[Any] | None]) -> None:
        progress(f"Training HMMs: {sum(bool(run and run.stop_reason) for run in runs)} of {len(runs)} runs done")

    def train() -> Fits:
        return hmm.sweep(letters, Settings.orders, alphabet=text.LETTERS, jobs=jobs, progress=report)

    fits = latest.get(letters) or (_cached(train) if letters == chapter(1) else train())
    if champions(fits)["smallest"].model.states > 1:
        return [hmm.fit(letters, 1, alphabet=text.LETTERS), *fits]
    return fits


def _cached(train: Callable[[], Fits]) -> Fits:
    """The default sweep takes seconds and never changes, so it is kept. A user's own text leaves no trace."""
    path = platformdirs.user_cache_path("inferlab") / f"alice-sweep-{metadata.version('inferlab')}.json"
    with suppress(OSError, ValueError, LookupError, TypeError):
        return [em.Fit(**fit | {"model": HMM.from_json(fit["model"])}) for fit in json.loads(path.read_bytes())]
    fits = train()
    with suppress(InputError):
        stored = json.dumps([vars(fit) | {"model": fit.model.to_json()} for fit in fits])
        files.write_folder(path.parent, {path.name: stored}, overwrite=True)
    return fits


class Sweep(Run[Settings, Race]):
    """One step is one EM iteration of every run that has not stopped."""

    def start(self) -> Race:
        settings, inputs = self.settings, self.inputs
        self.corpus = corpus(inputs.file, inputs.test, inputs.reading)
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
        self.stopping = em.Stopping(settings.max_iterations, settings.tolerance)
        self.problem = self._prepare(self.corpus.train)
        return tuple(
            tuple(self._begin(model, restart) for restart, model in enumerate(self._starts(order)))
            for order in self.orders
        )

    def advance(self, state: Race, steps: int) -> Race:
        def further(step: em.Step[HMM]) -> em.Step[HMM]:
            return em.advance(self.problem, step, self.stopping, steps)

        largest_first = [step for restarts in state for step in restarts][::-1]
        done = parallel.run_all(further, largest_first, jobs=self.jobs)
        race = tuple(tuple(done.pop() for _ in restarts) for restarts in state)
        if self.finished(race) and self.corpus.alphabet == text.LETTERS and isinstance(self.corpus.train[0], str):
            latest.clear()
            latest[self.corpus.train[0]] = [self.problem.summarise(restarts) for restarts in race]
        return race

    def position(self, state: Race) -> int:
        return max(step.iteration for restarts in state for step in restarts)

    def finished(self, state: Race) -> bool:
        return all(step.stop_reason for restarts in state for step in restarts)

    def fits(self, state: Race) -> Fits:
        """The leading restart of each order, with its states left where they are."""
        return [self.problem.summarise(restarts, sort=False) for restarts in state]

    @cached_property
    def test(self) -> baum_welch.BaumWelch:
        return self._prepare(self.corpus.test)

    def test_log_likelihood(self, model: HMM) -> float:
        return model.trellis_of_encoded(self.test.data, self.test.first).log_total()

    @property
    def shown(self) -> int:
        """The place in `orders` of the one whose tables are shown."""
        return min(range(len(self.orders)), key=lambda place: abs(self.orders[place] - self.settings.shown))

    def _prepare(self, sequences: list[Sequence[Any]]) -> baum_welch.BaumWelch:
        x = sequences[0] if len(sequences) == 1 else sequences
        return baum_welch.prepare(x, alphabet=self.corpus.alphabet, pseudocount=self.settings.pseudocount)

    def _starts(self, order: int) -> list[HMM]:
        if self.settings.start == "random":
            return self.problem.starts(order, self.settings.restarts, self.settings.seed)
        return [self.problem.symmetric(order)]

    def _begin(self, model: HMM, restart: int) -> em.Step[HMM]:
        self.progress(f"Starting the models with {model.states} states")
        return em.begin(self.problem, model, self.stopping, restart)
