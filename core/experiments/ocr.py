"""Four models read the same handwritten words: two count and two are optimised; two use context and two do not."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np

from inferlab.core import parallel
from inferlab.core.arrays import Bools, Floats, Ints, log
from inferlab.core.errors import InputError
from inferlab.core.experiments.run import Recording, Run
from inferlab.core.experiments.settings import setting
from inferlab.core.io import handwriting
from inferlab.core.io.handwriting import LETTERS, Words
from inferlab.core.sequences import crf, hmm, naive_bayes
from inferlab.core.sequences.batch import pair_counts
from inferlab.core.sequences.hmm import HMM
from inferlab.core.sequences.naive_bayes import NaiveBayes

BAYES, CHAIN, LOGISTIC, FIELD = MODELS = ("naive Bayes", "HMM", "logistic", "CRF")
COUNTED, OPTIMISED = MODELS[:2], MODELS[2:]  # each pair is a model without context, then its twin with it
VALIDATION_EVERY = 9
_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Settings:
    pseudocount: float = setting(1.0, "Added to each count of naive Bayes and the HMM", low=0, high=1e6)
    penalty: float = setting(1e-4, "The L2 penalty of logistic regression and the CRF", low=1e-6, high=100)
    pseudocounts: tuple[float, ...] = setting((0.0, 1.0, 2.0, 4.0, 8.0), "Those to compare", low=0, high=1e6)
    penalties: tuple[float, ...] = setting((1e-4, 1e-3, 1e-2, 0.1), "Those to compare", low=1e-6, high=100)
    validate: bool = setting(True, "Choose among them on held-out training words, not on the test")
    prune: int = setting(0, "Drop a weight whose pixel is lit fewer times for its letter", low=0, high=100_000)
    bias: bool = setting(False, "Give logistic regression and the CRF a weight for each letter")
    model: str = setting(FIELD, "Whose beliefs and mistakes are shown", live=True, choices=MODELS)
    letter: str = setting("a", "Whose pixels are shown", live=True, choices=tuple(LETTERS))
    word: int = setting(25, "The test word that is shown", live=True, low=1, high=10**7)
    level: int = setting(1, "Which of the compared settings is shown, weakest first", live=True, low=1, high=8)

    def __post_init__(self) -> None:
        if not (1 <= len(self.pseudocounts) <= 8 and 1 <= len(self.penalties) <= 8):
            raise InputError("pseudocounts and penalties must each list from 1 to 8 values")


@dataclass(frozen=True, eq=False)
class Reader:
    """A model facing some words. It reads each letter as the likeliest one; what it finds impossible is wrong."""

    model: Any
    words: Words
    fit: crf.Fit | None = None

    @cached_property
    def guess(self) -> Ints:
        """(T,) the letter read, or -1 where the model gives the letter or its word probability zero."""
        beliefs = self.beliefs(self.words)
        return np.where(beliefs.any(axis=1), beliefs.argmax(axis=1), -1)

    @parallel.single_blas()
    def beliefs(self, words: Words) -> Floats:
        """(T, 26) P(letter), with zeros for what is impossible."""
        if isinstance(self.model, NaiveBayes):
            return self.model.marginals(words.pixels)
        if isinstance(self.model, crf.CRF):
            return self.model.trellis(words.batch).smooth()
        possible = np.isfinite(self.model.sequence_log_likelihoods(words.batch))
        beliefs = np.zeros((len(words.letters), len(LETTERS)))
        beliefs[np.repeat(possible, words.lengths)] = self.model.trellis(words.only(possible).batch).smooth()
        return beliefs

    def ingredients(self, word: int, t: int) -> tuple[Floats, Floats, Floats, float]:
        """In logs, for each letter at place t: what the left says, the pixels say and the right says; and the total."""
        pixels = self.words.pixels[self.words.span(word)]
        if isinstance(self.model, NaiveBayes):  # it can read a letter even if another of the word is impossible
            alone = self.model.trellis(pixels[t : t + 1])
            return log(alone.start), alone.evidence[0], np.zeros(len(LETTERS)), alone.log_total()
        trellis = self.model.trellis(pixels)
        messages = trellis.messages()
        left = log(np.exp(messages.filtered[t - 1]) @ trellis.transition if t else trellis.start)
        return left, trellis.evidence[t], messages.backward[t], float(messages.steps[t])

    @property
    def letters_right(self) -> Bools:
        return np.asarray(self.guess == self.words.letters)

    @cached_property
    def errors(self) -> Ints:
        """(N,) the wrong letters of each word."""
        return self.words.batch.totals(~self.letters_right).astype(np.intp)

    def right(self, unit: str) -> Bools:
        """For "letters" or "words", whether each was read rightly."""
        return self.letters_right if unit == "letters" else np.asarray(self.errors == 0)

    def accuracy(self, unit: str = "letters") -> float:
        return float(self.right(unit).mean())

    @cached_property
    def confusions(self) -> Ints:
        """(26, 26) how often each true letter (row) was read as each other letter."""
        wrong, size = ~self.letters_right & (self.guess >= 0), len(LETTERS)
        return np.bincount((self.words.letters * size + self.guess)[wrong], minlength=size**2).reshape(size, size)


@dataclass(frozen=True, eq=False)
class Study:
    """Training words and the words to be judged on. It keeps what it has trained, since the views share models."""

    train: Words
    held: Words
    _expected: dict[crf.CRF, Floats] = field(default_factory=dict)
    _counted: dict[float, dict[str, Reader]] = field(default_factory=dict)
    _optimised: dict[tuple[str, float, bool, int], list[Reader]] = field(default_factory=dict)

    @cached_property
    def validation(self) -> "Study":
        """Every ninth training word is held out from the rest."""
        if len(self.train) < VALIDATION_EVERY:
            raise InputError(f"validation needs {VALIDATION_EVERY} training words; set validate to no")
        held = np.arange(len(self.train)) % VALIDATION_EVERY == VALIDATION_EVERY - 1
        return Study(self.train.only(~held), self.train.only(held))

    @cached_property
    def letter_counts(self) -> Floats:
        return np.bincount(self.train.letters, minlength=len(LETTERS)).astype(np.float64)

    @cached_property
    def pixel_counts(self) -> Floats:
        """(26, 64) how often each pixel is lit for each letter."""
        return np.array([self.train.pixels[self.train.letters == k].sum(axis=0) for k in range(len(LETTERS))])

    @cached_property
    def pair_counts(self) -> Floats:
        return pair_counts(self.train.letters, self.train.first, len(LETTERS))

    @cached_property
    def familiar(self) -> float:
        """The share of the held-out words whose spelling also occurs in training."""
        seen = set(self.train.spellings)
        return float(np.mean([spelling in seen for spelling in self.held.spellings]))

    def expected_pairs(self, model: crf.CRF) -> Floats:
        """(26, 26) the pair counts that a CRF expects, given the training pixels."""
        if model not in self._expected:
            self._expected[model] = model.trellis(self.train.batch).expectations().pairs
        return self._expected[model]

    @parallel.single_blas()
    def counted(self, pseudocount: float) -> dict[str, Reader]:
        if pseudocount not in self._counted:
            model: HMM = hmm.fit_labelled(
                self.train.batch, self.train.labels, states=len(LETTERS), emission="bernoulli", pseudocount=pseudocount
            )
            bayes = naive_bayes.from_hmm(model, self.letter_counts, pseudocount)
            self._counted[pseudocount] = {BAYES: Reader(bayes, self.held), CHAIN: Reader(model, self.held)}
        return self._counted[pseudocount]

    def optimised(
        self, name: str, penalty: float, settings: Settings, jobs: int | None, initial: crf.CRF | None = None
    ) -> Iterator[Reader]:
        """The model at each iteration."""
        key = name, penalty, settings.bias, settings.prune
        if key in self._optimised:
            yield from self._optimised[key]
            return
        options: dict[str, Any] = {"bias": settings.bias, "prune": settings.prune, "edges": name == FIELD}
        options |= {"alphabet": range(len(LETTERS)), "initial": initial, "tolerance": _TOLERANCE, "jobs": jobs}
        readers = []
        for fit in crf.fit_steps(self.train.batch, self.train.labels, penalty, **options):
            readers.append(Reader(fit.model, self.held, fit))
            yield readers[-1]
        self._optimised[key] = readers


@cache
def _bundled() -> Study:
    return Study(*handwriting.load())


def _study(run: Run[Settings, int]) -> Study:
    if not run.inputs.file:
        return _bundled()
    study = Study(*handwriting.read(run.inputs.file[0]))
    run.notes.append(f"{run.inputs.file[0].name}: {len(study.train):,} training and {len(study.held):,} test words.")
    return study


class Training(Recording[Settings, dict[str, Reader]]):
    """One step is one L-BFGS iteration of logistic regression and of the CRF. The other two are counted at once."""

    def generate(self) -> Iterator[dict[str, Reader]]:
        self.progress("Counting pixels and pairs of letters")
        self.study, settings = _study(self), self.settings
        readers = self.study.counted(settings.pseudocount)
        runs = [self.study.optimised(name, settings.penalty, settings, self.jobs) for name in OPTIMISED]
        for latest in itertools.zip_longest(*runs):
            readers = readers | {name: reader for name, reader in zip(OPTIMISED, latest, strict=True) if reader}
            yield readers

    @property
    def word(self) -> int:
        """The place of the word on show."""
        return (self.settings.word - 1) % len(self.study.held)


@dataclass(frozen=True)
class Trial:
    """One model at one setting. `check` is the same setting trained without the validation words, and facing them."""

    reader: Reader
    check: Reader | None = None


Trials = dict[tuple[str, float], Trial]


class Smoothing(Recording[Settings, Trials]):
    """Every model at every setting. One step is one count, or one iteration of the fit in hand."""

    def levels(self, name: str) -> list[float]:
        return sorted(set(self.settings.pseudocounts if name in COUNTED else self.settings.penalties))

    def level(self, name: str) -> float:
        """The setting on show."""
        return self.levels(name)[: self.settings.level][-1]

    def generate(self) -> Iterator[Trials]:
        self.study, settings = _study(self), self.settings
        validation = self.study.validation if settings.validate else None
        trials: Trials = {}
        for pseudocount in self.levels(CHAIN):
            readers, checks = self.study.counted(pseudocount), validation.counted(pseudocount) if validation else {}
            trials = trials | {(name, pseudocount): Trial(readers[name], checks.get(name)) for name in COUNTED}
            yield trials
        for penalty, name in itertools.product(reversed(self.levels(FIELD)), OPTIMISED):
            self.progress(f"Training {name} at penalty {penalty:g}")
            for reader in self.study.optimised(name, penalty, settings, self.jobs):
                trials = trials | {(name, penalty): Trial(reader)}
                yield trials
            # The optimum is unique, so starting near it saves time and leaks nothing.
            for check in validation.optimised(name, penalty, settings, self.jobs, reader.model) if validation else ():
                if check.fit and check.fit.stop_reason:
                    trials = trials | {(name, penalty): Trial(reader, check)}
                yield trials

    def chosen(self, trials: Trials, name: str) -> float | None:
        """The setting with the best letter accuracy, on the validation words or else on the test, once all are in."""
        found = [trials.get((name, level)) for level in self.levels(name)]
        judges = [trial and (trial.check if self.settings.validate else trial.reader) for trial in found]
        scores = [judge.accuracy() for judge in judges if judge and (judge.fit is None or judge.fit.stop_reason)]
        return self.levels(name)[int(np.argmax(scores))] if len(scores) == len(found) else None
