"""Every message of one small HMM on one sequence, to be revealed a cell at a time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats, Ints, log
from inferlab.core.emissions import Categorical
from inferlab.core.errors import InputError, unknown
from inferlab.core.experiments.run import Slides
from inferlab.core.experiments.settings import setting
from inferlab.core.io import models, symbols
from inferlab.core.io.wording import counted
from inferlab.core.sequences import baum_welch
from inferlab.core.sequences.hmm import HMM

SCALES = ("raw", "normalised", "log")
MOST_PATHS = 2**16
MOST_STEPS = 200_000
_UPDATES, _UPDATE_WORK = 20, 2e7  # how far `climb` looks ahead, in updates and in multiplications


def _table(name: str, text: str) -> list[list[float]]:
    def number(token: str) -> float:
        above, _, below = token.partition("/")
        return float(above) / float(below or 1)

    try:
        return [[number(token) for token in row.replace(",", " ").split()] for row in text.split(";") if row.strip()]
    except (ValueError, ZeroDivisionError):
        raise InputError(f"{name} must be numbers or fractions, with ; between rows, as in 0.7 0.3; 1/2 1/2") from None


@dataclass(frozen=True)
class Settings:
    observations: str = setting("yes yes no yes yes", "The symbols seen, with ? for a missing one", live=True)
    states: tuple[str, ...] = setting(("rain", "dry"), "The hidden states' names, with commas between", live=True)
    symbols: tuple[str, ...] = setting(("yes", "no"), "What can be seen; here, whether there is an umbrella", live=True)
    start: str = setting("0.5 0.5", "π: the probability of each first state", live=True)
    transition: str = setting("0.7 0.3; 0.3 0.7", "A: a row for each state that you leave, with ; between", live=True)
    emission: str = setting("0.9 0.1; 0.2 0.8", "B: a row for each state, with a number for each symbol", live=True)
    scale: str = setting("raw", "How the messages are written", live=True, choices=SCALES)
    long: int = setting(2000, "Length of the simulated sequence that shows underflow", live=True, low=10, high=100_000)
    seed: int = setting(0, "Seeds simulated sequences", low=0, high=2**32)

    def __post_init__(self) -> None:
        self.model()

    def model(self) -> HMM:
        emission = Categorical(_table("emission", self.emission), self.symbols)
        start = [value for row in _table("start", self.start) for value in row]
        return HMM(start, _table("transition", self.transition), emission, self.states)


def settings_of(start: Floats, transition: Floats, emission: Floats) -> dict[str, str]:
    """Probabilities as the text that the settings hold."""
    tables = {"start": start[None], "transition": transition, "emission": emission}
    return {name: "; ".join(" ".join(f"{p:.7g}" for p in row) for row in table) for name, table in tables.items()}


PRESETS: dict[str, dict[str, Any]] = {
    "umbrella": {},
    "disagreement": {"observations": "yes no yes no yes"},
    "ice-creams": {
        "states": "cold,hot",
        "symbols": "1,2,3",
        "transition": "0.8 0.2; 0.2 0.8",
        "emission": "0.7 0.2 0.1; 0.1 0.2 0.7",
        "observations": "2 3 3 2 3 2 3 2 2 3 1 3 3 1 1 1 2 1 1 1 3 1 2 1 1 1 2 3 3 2 3 2 2",
    },
    "casino": {
        "states": "fair,loaded",
        "symbols": "1,2,3,4,5,6",
        "transition": "0.95 0.05; 0.1 0.9",
        "emission": "1/6 1/6 1/6 1/6 1/6 1/6; 0.1 0.1 0.1 0.1 0.1 0.5",
        "observations": "3 1 5 2 4 4 1 3 5 2 6 6 4 6 6 6 1 6 6 2 3 5 1 4 2 5 3 6 6 3 6 6 1 2 4 5",
    },
}


class Worked:
    """All that the trellis computes for one sequence, in every convention. Arrays are (T, K)."""

    def __init__(self, model: HMM, seen: Sequence[Any]) -> None:
        self.model, self.seen, self.length = model, seen, len(seen)
        self.codes: Ints = model.emission.encode(seen)
        self._trellis = model.trellis_of_encoded(self.codes)
        messages = self._trellis.messages()
        so_far = np.cumsum(messages.steps)
        self.log_likelihood = float(so_far[-1])
        self.normalisers = np.exp(messages.steps)
        self.evidence = np.exp(model.emission.log_density(seen))
        log_alpha, log_beta = messages.filtered + so_far[:, None], messages.backward + (so_far[-1] - so_far)[:, None]
        own_sum = np.logaddexp.reduce(messages.backward, axis=1, keepdims=True)
        self.alpha = {"raw": np.exp(log_alpha), "normalised": np.exp(messages.filtered), "log": log_alpha}
        self.beta = {"raw": np.exp(log_beta), "normalised": np.exp(messages.backward - own_sum), "log": log_beta}
        self.by_forward_normalisers = np.exp(messages.filtered + messages.backward)
        self._messages = messages

    @cached_property
    def posterior(self) -> Floats:
        return self._trellis.smooth()

    def pair(self, t: int) -> Floats:
        """(K, K) for steps t and t + 1."""
        return np.asarray(self._trellis.pair_marginals(np.array([t]), self._messages)[0])

    def posterior_from(self, scale: str, t: int) -> Floats:
        """α β / Σ α β worked from the messages as they are written: NaN once raw ones have underflowed."""
        product = self.alpha[scale][t] * self.beta[scale][t]
        with np.errstate(invalid="ignore"):
            return np.asarray(product / product.sum())

    @cached_property
    def best(self) -> Any:
        return self._trellis.viterbi(keep_scores=True)

    @cached_property
    def counts(self) -> Any:
        return self._trellis.expectations()

    @cached_property
    def updated(self) -> HMM:
        """After one Baum-Welch step with no pseudo-count."""
        return baum_welch.prepare(self.seen, initial=self.model, pseudocount=0).maximise(self.model, self.counts)

    @cached_property
    def updated_log_likelihood(self) -> float:
        return self.updated.trellis_of_encoded(self.codes).log_total()

    @cached_property
    def updated_posterior(self) -> Floats:
        return self.updated.trellis_of_encoded(self.codes).smooth()

    @cached_property
    def climb(self) -> list[float]:
        """log P(y) now, and after each of the next few updates."""
        updates = int(np.clip(_UPDATE_WORK / (self.length * self.model.states**2), 1, _UPDATES))
        steps = baum_welch.fit_steps(
            self.seen, initial=self.model, pseudocount=0, max_iterations=updates, tolerance=None
        )
        return [self.log_likelihood, *(step.log_likelihood for step in steps)]

    @cached_property
    def enumeration(self) -> "Enumeration":
        """The first steps again, by adding up every path."""
        states = self.model.states
        length = min(self.length, max(int(np.log2(MOST_PATHS) / np.log2(max(states, 2))), 1))
        paths = np.indices((states,) * length).reshape(length, -1).T
        logs = log(self.model.start)[paths[:, 0]] + log(self.model.transition)[paths[:, :-1], paths[:, 1:]].sum(axis=1)
        logs += log(self.evidence)[np.arange(length), paths].sum(axis=1)
        total = float(np.logaddexp.reduce(logs))
        posterior = np.array([np.bincount(column, np.exp(logs - total), states) for column in paths.T], dtype=float)
        return Enumeration(len(paths), total, float(logs.max()), posterior, Worked(self.model, self.seen[:length]))


@dataclass(frozen=True)
class Enumeration:
    paths: int
    log_likelihood: float
    best_path: float  # its log probability
    posterior: Floats
    by_trellis: Worked


class Messages(Slides[Settings]):
    """The state is how many cells are filled. Subclasses say how many there are."""

    def start(self) -> int:
        return min(1, self.last)

    @cached_property
    def model(self) -> HMM:
        if not self.inputs.model:
            return self.settings.model()
        model: HMM = models.load(self.inputs.model[0], kind="hmm").model
        if not isinstance(model.emission, Categorical):
            raise InputError("this lab needs a model over symbols; for numbers, use inferlab decode")
        return model

    @cached_property
    def worked(self) -> Worked:
        return Worked(self.model, self._seen())

    @property
    def stride(self) -> int:
        """How many cells make one column."""
        return self.model.states

    @property
    def last(self) -> int:
        return self.worked.length * self.stride

    def _seen(self) -> Sequence[Any]:
        alphabet, inputs = self.model.emission.alphabet, self.inputs
        if inputs.file:
            recorded = models.load(inputs.model[0]).input.get("as") if inputs.model else None
            read = symbols.read(
                inputs.file[0], inputs.reading, recorded or symbols.layout_for(alphabet), alphabet=alphabet
            )
            seen, unseen = symbols.conform(read.sequences[0][:MOST_STEPS], alphabet)
            if unseen == len(seen):
                raise InputError(f"the model knows no symbol of {inputs.file[0].name}; open its model with --model")
            self.notes.append(f"{inputs.file[0].name}: {read.describe()}. Showing the first {len(seen):,} steps.")
            if unseen:
                self.notes.append(f"New to the model, and counted as missing: {counted(unseen, 'symbol')}.")
            return seen
        if inputs.model and self.settings.observations == Settings.observations:
            self.notes.append("These observations are simulated from your model. Press w to type some, or o to open.")
            return list(self.model.sample(12, self.settings.seed).observations.tolist())
        known = {str(symbol): symbol for symbol in alphabet} | {"?": None}
        tokens = re.findall(r"[^\s,]+", self.settings.observations)
        if alphabet.single_characters:
            tokens = list("".join(tokens))
        for token in tokens:
            if token not in known:
                raise unknown("symbol", token, known)
        if all(known[token] is None for token in tokens):
            raise InputError(f"observations must list some of {', '.join(known)}")
        return [known[token] for token in tokens]


class Pairs(Messages):
    @property
    def stride(self) -> int:
        return self.model.states**2

    @property
    def last(self) -> int:
        return (self.worked.length - 1) * self.stride


class Viterbi(Messages):
    """Every cell, and then one step for each pointer followed back."""

    @property
    def last(self) -> int:
        return self.worked.length * (self.stride + 1)


class Update(Messages):
    """Row by row: the start, transitions and emissions of each state."""

    @property
    def stride(self) -> int:
        return 1 + self.worked.model.states + len(self.model.emission.alphabet)

    @property
    def last(self) -> int:
        return self.model.states * self.stride


class Underflow(Messages):
    """One step is one observation of a long simulated sequence."""

    @property
    def stride(self) -> int:
        return 100

    @property
    def last(self) -> int:
        return self.settings.long if self.worked else 0

    @cached_property
    def long(self) -> Worked:
        return Worked(self.model, self.model.sample(self.settings.long, self.settings.seed).observations.tolist())
