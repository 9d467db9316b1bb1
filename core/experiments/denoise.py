"""A text goes through a noisy channel, and four models say what was sent."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from inferlab.core.arrays import Bools, Floats, Ints
from inferlab.core.errors import InputError
from inferlab.core.experiments import hmm as sweeps
from inferlab.core.experiments.run import Run, Slides
from inferlab.core.experiments.settings import setting
from inferlab.core.io import bundled, files, text
from inferlab.core.io.text import LETTERS
from inferlab.core.sequences import context, denoise, restore
from inferlab.core.sequences.hmm import HMM

MODELS = ("one-state", "BIC", "AIC", "context")
MOST_LETTERS = 50_000
_HMM_TRAINING = 30_000  # of a user's training text, so that the sweep takes seconds


@dataclass(frozen=True)
class Settings:
    rate: float = setting(0.2, "The share of letters that the channel spoils", live=True, low=0, high=0.95)
    channel: str = setting(
        "erase", "Erase letters, or swap them for others", live=True, choices=("erase", "substitute")
    )
    model: str = setting("context", "Whose restoration is shown", live=True, choices=MODELS)
    typed: str = setting("It w*s the b*st of t*mes, it was t*e wor*t of tim*s.", "Text to restore", live=True)
    order: int = setting(context.ORDER, "The context model looks at this many letters at once", low=1, high=10)
    context_text: str = setting(
        "all", "The context model learns all the other chapters, or the HMMs' one", choices=("all", "one")
    )
    seed: int = setting(0, "Seeds the noise", low=0, high=2**32)


@dataclass(frozen=True)
class Reading:
    """One model's view of the received text. `support` is the HMM's (T, K) posterior, or the filtered letters."""

    posterior: Floats
    support: Floats
    guess: Ints


@dataclass(frozen=True)
class Trial:
    """`scored` marks the letters that count: the erased ones or, when substitutions hide, all of them."""

    channel: Floats
    received: Ints
    scored: Bools
    readings: dict[str, Reading]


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
        raw = files.read_text(source[0], inputs.reading.encoding) if source else sweeps.chapter(2)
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
        small = sweeps.chapter(1) if own is None else text.letters(own)[:_HMM_TRAINING]
        chosen = sweeps.champions(sweeps.sweep_of(small, self.progress, self.jobs))
        self.hmms: dict[str, HMM] = {name: fit.model for name, fit in zip(MODELS, chosen.values(), strict=False)}
        self.commonest = int(np.bincount(LETTERS.encode(small)).argmax())
        others = " ".join(chapter for number, chapter in enumerate(bundled.alice_chapters(), 1) if number != 2)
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

    def hits(self, model: str) -> Bools:
        """For each scored letter, whether a model got it right. "commonest" and "unchanged" are baselines."""
        baselines = {"commonest": self.commonest, "unchanged": self.trial.received}
        guess = baselines[model] if model in baselines else self.trial.readings[model].guess
        return np.asarray((self.truth == guess)[self.trial.scored])

    def _trial(self) -> Trial:
        rate = self.settings.rate if self.known else 0.5
        table = denoise.channel(len(LETTERS), *((0, rate) if self.substituting else (rate, 0)))
        received = denoise.transmit(self.truth, table, self.settings.seed) if self.known else self.truth
        self.progress("Restoring the text")
        pairs = {name: denoise.infer(model, table, received) for name, model in self.hmms.items()}
        pairs["context"] = self.context.infer(
            table, received, progress=lambda done: self.progress(f"Restoring the text: {done / len(received):.0%}")
        )
        readings = {
            name: Reading(letters, support, letters.argmax(axis=1)) for name, (support, letters) in pairs.items()
        }
        scored = ((received == LETTERS.missing) | self.substituting) & self.known
        return Trial(table, received, scored, readings)


class Typing(Slides[Settings]):
    """What the user types, restored as the `denoise` command would."""

    @property
    def last(self) -> int:
        return 0 if self.restored else 1

    @cached_property
    def restored(self) -> restore.Restored:
        return restore.restore(self.settings.typed, training=_training(self), adapt=False)
