"""A forward and a backward HMM compete for each word: was it written forwards, or reversed?"""

import weakref
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from inferlab.core.arrays import Floats, Ints
from inferlab.core.detection import roc
from inferlab.core.errors import InputError
from inferlab.core.experiments import hmm as sweeps
from inferlab.core.experiments.corpus import chapter
from inferlab.core.experiments.run import Run, Slides
from inferlab.core.experiments.settings import setting
from inferlab.core.io import files, text
from inferlab.core.io.text import LETTERS, SPACE
from inferlab.core.sequences import baum_welch, hmm
from inferlab.core.sequences.hmm import HMM

MODELS = ("one-state", "BIC", "AIC")
MOST_WORDS = 20_000
MOST_TYPED = 40
_TRAINING = 30_000  # letters of a user's training text, so that the sweep takes seconds

# The backward twin trained for a forward model, by (restarts, seed). It lasts as long as that model does.
_trained: weakref.WeakKeyDictionary[HMM, dict[tuple[int, int], HMM]] = weakref.WeakKeyDictionary()


@dataclass(frozen=True)
class Settings:
    backward: str = setting(
        "reversed", "Reverse the forward model exactly, or train one on reversed text", choices=("reversed", "trained")
    )
    start: str = setting(
        "space",
        "A word lies between two spaces, which are scored; or it starts anywhere; or as the chapter did",
        choices=("space", "stationary", "learned"),
    )
    restarts: int = setting(baum_welch.RESTARTS, "Random starts for a trained backward model", low=1, high=20)
    model: str = setting("AIC", "Whose verdicts are shown", live=True, choices=MODELS)
    threshold: float = setting(0.0, "Call a word forward above this log ratio", live=True, low=-1000, high=1000)
    typed: str = setting("thinking", "A word to judge", live=True)
    seed: int = setting(0, "Seeds a trained backward model", low=0, high=2**32)


def reverse(model: HMM) -> HMM:
    """The model of the same process run backwards: A'[i, j] = π[j] A[j, i] / π[i], with π the stationary shares.

    Started from π, it gives each reversed sequence exactly the probability that `model` gives the original.
    """
    shares = model.stationary()
    flows = model.transition.T * shares
    totals = flows.sum(axis=1, keepdims=True)
    return HMM(shares, np.divide(flows, totals, out=np.eye(model.states), where=totals > 0), model.emission)


def for_words(model: HMM, start: str) -> HMM:
    """The model with the start that a lone word gets. What one long text teaches says only how that text began."""
    if start == "learned":
        return model
    shares = model.stationary()
    if start == "space":
        at_space = shares * model.emission.table[:, LETTERS.encode(SPACE)[0]]
        shares = at_space / at_space.sum() @ model.transition
    return model.with_start(shares)


@dataclass(frozen=True, eq=False)
class Judge:
    """`ending` is the space that is scored after each word, or nothing."""

    forward: HMM
    backward: HMM
    ending: str

    def scores(self, words: list[str]) -> Floats:
        """(2, N) log P of each word under the forward model, and under the backward one."""
        distinct = [list(word + self.ending) for word in dict.fromkeys(words)]
        place = {word: count for count, word in enumerate(dict.fromkeys(words))}
        both = np.array([model.sequence_log_likelihoods(distinct) for model in (self.forward, self.backward)])
        return both[:, [place[word] for word in words]]

    def steps(self, word: str) -> Floats:
        """(2, T) the same, letter by letter."""
        return np.array([model.step_log_likelihoods(word + self.ending) for model in (self.forward, self.backward)])


def ratio(scores: Floats) -> Floats:
    """Forward less backward. Rounding noise becomes an exact tie, and what neither model allows is NaN."""
    with np.errstate(invalid="ignore"):
        difference = scores[0] - scores[1]
    return np.where(np.abs(difference) <= roc.TOLERANCE, 0.0, difference)


@dataclass(frozen=True, eq=False)
class Verdicts:
    """One judge on the test words so far. Each array is (2, N), as `Judge.scores` gives."""

    written: Floats
    flipped: Floats

    @cached_property
    def ratios(self) -> Floats:
        """(2, N) for the words as written, and for their reversals."""
        return np.array([ratio(self.written), ratio(self.flipped)])

    @property
    def impossible(self) -> int:
        return int(np.isnan(self.ratios).sum())

    @cached_property
    def curve(self) -> roc.Curve | None:
        known = ~np.isnan(self.ratios)
        return roc.curve(self.ratios[known], np.nonzero(known)[0] == 0) if known.any(axis=1).all() else None

    def calls(self, threshold: float) -> tuple[int, int]:
        """How many cases are called rightly, and how many cannot be called: ties, and the impossible."""
        right = np.count_nonzero(self.ratios[0] > threshold) + np.count_nonzero(self.ratios[1] < threshold)
        return int(right), int(np.count_nonzero(self.ratios == threshold)) + self.impossible

    def accuracy(self, threshold: float) -> float:
        """A case that cannot be called counts a half."""
        right, ties = self.calls(threshold)
        return (right + ties / 2) / self.ratios.size

    def misjudged(self, threshold: float) -> Ints:
        """The words as written that are called backward, worst first."""
        order = np.argsort(self.ratios[0], kind="stable")
        return np.asarray(order[self.ratios[0][order] < threshold])


class Judging(Slides[Settings]):
    """One step is one test word, judged as written and reversed. The first is there from the start."""

    first = 1

    def start(self) -> int:
        inputs, settings = self.inputs, self.settings
        self.letters = self._read(inputs.train, 1)[:_TRAINING]
        self.words = self._read(inputs.file, 2).split(SPACE)[:MOST_WORDS]
        if SPACE not in self.letters:
            raise InputError("the training text is one word; give a longer one, with spaces between its words")
        self.notes += [f"{path.name}: training on {len(self.letters):,} letters and spaces." for path in inputs.train]
        self.notes += [f"{path.name}: judging {len(self.words):,} words." for path in inputs.file]
        chosen = sweeps.champions(sweeps.sweep_of(self.letters, self.progress, self.jobs))
        self.models = {
            name: (fit.model, self._backward(fit.model)) for name, fit in zip(MODELS, chosen.values(), strict=True)
        }
        ending = SPACE if settings.start == "space" else ""
        self.judges = {
            name: Judge(for_words(forward, settings.start), for_words(backward, settings.start), ending)
            for name, (forward, backward) in self.models.items()
        }
        reversals = [word[::-1] for word in self.words]
        self._scores = {name: (one.scores(self.words), one.scores(reversals)) for name, one in self.judges.items()}
        return 0

    @property
    def last(self) -> int:
        return len(self.words) - 1

    @property
    def typed(self) -> str:
        return text.letters(self.settings.typed)[:MOST_TYPED]

    @cached_property
    def training_scores(self) -> dict[str, tuple[float, float]]:
        """Nats a letter: each forward model on the training text, and its backward twin on that text reversed."""
        size = len(self.letters)
        return {
            name: (forward.log_likelihood(self.letters) / size, backward.log_likelihood(self.letters[::-1]) / size)
            for name, (forward, backward) in self.models.items()
        }

    def verdicts(self, name: str, state: int) -> Verdicts:
        return Verdicts(*(scores[:, : state + 1] for scores in self._scores[name]))

    def retuned(self, settings: Settings, state: int) -> tuple[Self, int]:
        return Run.retuned(self, settings, state)

    def _read(self, paths: tuple[files.Source, ...], number: int) -> str:
        if not paths:
            return chapter(number)
        raw = files.read_text(paths[0], self.inputs.reading.encoding)
        letters = text.letters(raw)
        if len(letters) < max(1, sum(map(str.isalpha, raw)) / 2):
            raise InputError(f"{files.name_of(paths[0])} needs words in the letters a to z; give another file")
        return letters

    def _backward(self, forward: HMM) -> HMM:
        if self.settings.backward == "reversed":
            return reverse(forward)
        restarts, seed = key = self.settings.restarts, self.settings.seed
        twins = _trained.setdefault(forward, {})
        if key not in twins:
            twins[key] = hmm.fit(
                self.letters[::-1],
                forward.states,
                alphabet=LETTERS,
                restarts=restarts,
                seed=seed,
                jobs=self.jobs,
                progress=lambda _: self.progress(f"Training {forward.states} states on the reversed text"),
            ).model
        return twins[key]
