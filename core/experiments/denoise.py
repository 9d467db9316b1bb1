"""A text goes through a noisy channel, and four models say what was sent."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from inferlab.core import parallel
from inferlab.core.arrays import Bools, Floats, Ints
from inferlab.core.errors import InputError
from inferlab.core.experiments import hmm as sweeps
from inferlab.core.experiments.corpus import chapter
from inferlab.core.experiments.run import Run, Slides
from inferlab.core.experiments.settings import setting
from inferlab.core.io import bundled, files, text
from inferlab.core.io.text import LETTERS
from inferlab.core.sequences import context, denoise, restore
from inferlab.core.sequences.hmm import HMM

MODELS = ("one-state", "BIC", "AIC", "context")
MOST_LETTERS = 50_000
_HMM_TRAINING = 30_000  # of a user's training text, so that the sweep takes seconds
_BLOCK, _MARGIN = 1024, 48  # the context model reads a block at a time, with this much of the text on each side
_TYPED = "It w*s the b*st of t*mes, it was t*e wor*t of tim*s, it was the ag* of w**dom, the age of f**lishness."


@dataclass(frozen=True)
class Settings:
    rate: float = setting(0.2, "The share of letters that the channel spoils", live=True, low=0, high=0.95)
    channel: str = setting(
        "erase", "Erase letters, or swap them for others", live=True, choices=("erase", "substitute")
    )
    model: str = setting("context", "Whose restoration is shown", live=True, choices=MODELS)
    typed: str = setting(_TYPED, "Text to restore", live=True)
    order: int = setting(context.ORDER, "The context model looks at this many letters at once", low=1, high=10)
    context_text: str = setting(
        "all", "The context model learns all the other chapters, or the HMMs' one", choices=("all", "one")
    )
    seed: int = setting(0, "Seeds the noise", low=0, high=2**32)


class Beliefs:
    """One model's view of the received text, worked out a block at a time as it is asked for.

    `infer` gives the support (an HMM's state posterior, or the filtered letters) and the posterior of the letters.
    """

    def __init__(
        self, infer: Callable[[Ints], tuple[Floats, Floats]], received: Ints, block: int, run: Run[Settings, int]
    ) -> None:
        self._infer, self._received, self._block = infer, received, block
        self._jobs, self._progress = parallel.threads(run.jobs), run.progress
        self._blocks: dict[int, tuple[Floats, Floats]] = {}

    def support(self, t: int) -> Floats:
        return self._at(t)[0]

    def posterior(self, t: int) -> Floats:
        return self._at(t)[1]

    def guesses(self, stop: int) -> Ints:
        """The likeliest letter at each of the first `stop` places."""
        return np.concatenate([block.argmax(axis=1) for block in self._before(stop)])

    def confidences(self, stop: int) -> Floats:
        """The posterior of each of those."""
        return np.concatenate([block.max(axis=1) for block in self._before(stop)])

    def _before(self, stop: int) -> list[Floats]:
        begins = range(0, max(stop, 1), self._block)
        while batch := [begin for begin in begins if begin not in self._blocks][: self._jobs]:
            self._progress(f"Restoring the text: {batch[0] / len(self._received):.0%}")
            self._blocks |= zip(batch, parallel.run_all(self._work, batch, jobs=self._jobs), strict=True)
        return [self._blocks[begin][1][: stop - begin] for begin in begins]

    def _at(self, t: int) -> tuple[Floats, Floats]:
        begin = t - t % self._block
        if begin not in self._blocks:
            self._blocks[begin] = self._work(begin)
        support, letters = self._blocks[begin]
        return support[t - begin], letters[t - begin]

    def _work(self, begin: int) -> tuple[Floats, Floats]:
        left = min(begin, _MARGIN)
        support, letters = self._infer(self._received[begin - left : begin + self._block + _MARGIN])
        return support[left : left + self._block], letters[left : left + self._block]


@dataclass(frozen=True)
class Trial:
    """`scored` marks the letters that count: the erased ones or, when substitutions hide, all of them."""

    channel: Floats
    received: Ints
    scored: Bools
    beliefs: dict[str, Beliefs]


def _with_gaps(raw: str) -> Ints:
    """Letters as codes, with each * as an erasure."""
    parts = [part.translate(text.FOLDING) for part in raw.split("*")]
    symbols = "*".join(parts).strip(text.SPACE)
    kept = [s for s, before in zip(symbols, f" {symbols}", strict=False) if s != text.SPACE or before != text.SPACE]
    return LETTERS.encode([None if symbol == "*" else symbol for symbol in kept[:MOST_LETTERS]])


def _training(run: Run[Settings, int]) -> str | None:
    return files.read_text(run.inputs.train[0], run.inputs.reading.encoding) if run.inputs.train else None


class Restoration(Slides[Settings]):
    """One step is one letter. A user's file that already has gaps is restored as it is, with nothing to score."""

    def start(self) -> int:
        inputs, own = self.inputs, _training(self)
        source = inputs.file
        raw = files.read_text(source[0], inputs.reading.encoding) if source else chapter(2)
        self.truth = _with_gaps(raw)
        gaps = int(np.count_nonzero(self.truth == LETTERS.missing))
        self.known = gaps < 0.01 * len(self.truth)  # a stray asterisk is punctuation
        if self.known and gaps:
            self.truth = _with_gaps(raw.replace("*", " "))
        if len(self.truth) < max(2, min(sum(map(str.isalpha, raw)), MOST_LETTERS) / 2) or own == "":
            raise InputError("this lab needs text in the letters a to z; for other scripts, use inferlab denoise")
        if source:
            use = "noise is added to them" if self.known else f"{gaps:,} are already erased"
            self.notes.append(f"{source[0].name}: using {len(self.truth):,} letters and spaces; {use}.")
        small = chapter(1) if own is None else text.letters(own)[:_HMM_TRAINING]
        chosen = sweeps.champions(sweeps.sweep_of(small, self.progress, self.jobs))
        self.hmms: dict[str, HMM] = {name: fit.model for name, fit in zip(MODELS, chosen.values(), strict=False)}
        self.commonest = int(np.bincount(LETTERS.encode(small)).argmax())
        others = " ".join(one for number, one in enumerate(bundled.alice_chapters(), 1) if number != 2)
        large = text.letters(own or (restore.english() if source else others))
        self.context_letters = small if self.settings.context_text == "one" else large
        self.progress("Counting letter contexts")
        self.context = context.fit(LETTERS.encode(self.context_letters), LETTERS, self.settings.order)
        self.trial = self._trial()
        return 0

    @property
    def last(self) -> int:
        return len(self.truth)

    @property
    def substituting(self) -> bool:
        return self.known and self.settings.channel == "substitute"

    def retuned(self, settings: Settings, state: int) -> tuple[Self, int]:
        run, _ = Run.retuned(self, settings, state)
        if (settings.rate, settings.channel) != (self.settings.rate, self.settings.channel):
            run.trial = run._trial()
        return run, state

    def guesses(self, model: str, stop: int) -> Ints:
        """The first `stop` letters as a model restores them. "commonest" and "unchanged" are baselines."""
        if model == "commonest":
            return np.full(stop, self.commonest)
        if model == "unchanged":
            return self.trial.received[:stop]
        return self.trial.beliefs[model].guesses(stop)

    def hits(self, model: str, stop: int) -> Bools:
        """For each scored letter before `stop`, whether a model got it right."""
        return np.asarray((self.truth[:stop] == self.guesses(model, stop))[self.trial.scored[:stop]])

    def _trial(self) -> Trial:
        rate = self.settings.rate if self.known else 0.5
        table = denoise.channel(len(LETTERS), *((0, rate) if self.substituting else (rate, 0)))
        received = denoise.transmit(self.truth, table, self.settings.seed) if self.known else self.truth
        beliefs = {
            name: Beliefs(partial(denoise.infer, model, table), received, len(received), self)
            for name, model in self.hmms.items()
        }
        beliefs["context"] = Beliefs(partial(self.context.infer, table), received, _BLOCK, self)
        scored = ((received == LETTERS.missing) | self.substituting) & self.known
        return Trial(table, received, scored, beliefs)


class Typing(Slides[Settings]):
    """What the user types, restored as the `denoise` command would."""

    @property
    def last(self) -> int:
        return 0 if self.restored else 1

    @cached_property
    def restored(self) -> restore.Restored:
        return restore.restore(self.settings.typed, training=_training(self), adapt=False)
