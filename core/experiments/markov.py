"""A Markov chain writes a speech. Then a chain and an HMM meet many short sequences with a hidden cause."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from inferlab.core import em
from inferlab.core.alphabet import Alphabet
from inferlab.core.arrays import Bools, Floats, Ints
from inferlab.core.emissions import Categorical
from inferlab.core.errors import InputError
from inferlab.core.experiments.corpus import first_steps, read_corpus
from inferlab.core.experiments.run import Recording, Run
from inferlab.core.experiments.settings import setting
from inferlab.core.io import bundled, symbols
from inferlab.core.io.reading import Reading
from inferlab.core.sequences import baum_welch, chain_checks, hmm, markov
from inferlab.core.sequences.batch import gather
from inferlab.core.sequences.hmm import HMM
from inferlab.core.sequences.markov import MarkovChain
from inferlab.core.trellis import boundaries

LONGEST_SPEECH = 2000
PSEUDOCOUNTS = 10.0 ** np.arange(-6, 1.1, 0.5)
LONGEST_RUN = 8
MOST_SYMBOLS = 40
MOST_STEPS = 50_000  # of the short sequences together, so that the HMMs train in seconds
GENERATOR = HMM([0.9, 0.1], [[0.9, 0.1], [0.04, 0.96]], Categorical([[0.85, 0.15], [0.12, 0.88]], "12"))
_TESTS = 30
_SIMULATED_STEPS, _SIMULATED_SEQUENCES = 80_000, 3200  # at most, for the runs that a model would make
_NEGLIGIBLE = 1e-4  # a learned transition below this is as good as forbidden


@dataclass(frozen=True)
class Settings:
    pseudocount: float = setting(1e-5, "Added to the count of every pair of words", live=True, low=0, high=1000)
    back_off: bool = setting(True, "After a word that nothing ever followed, favour common words")
    sequences: int = setting(200, "How many sequences are simulated", low=5, high=2000)
    length: int = setting(25, "The length of each", low=3, high=200)
    states: int = setting(2, "The states of the HMM that is trained on screen", low=1, high=12)
    orders: tuple[int, ...] = setting((1, 2, 3, 4), "The numbers of states to compare", low=1, high=12)
    restarts: int = setting(baum_welch.RESTARTS, "Random starts for each HMM; the best is kept", low=1, high=20)
    smoothing: float = setting(baum_welch.PSEUDOCOUNT, "The pseudocount for the short sequences", low=0, high=1000)
    test: int = setting(
        0, "The test sequence shown; 0 picks one where the decoders differ", live=True, low=0, high=10**6
    )
    seed: int = setting(0, "Seeds the speech, the sequences and the starts", low=0, high=2**32)

    def __post_init__(self) -> None:
        if not 1 <= len(self.orders) <= 8:
            raise InputError("orders must list from 1 to 8 numbers of states")
        if self.sequences * self.length > MOST_STEPS:
            raise InputError(f"sequences × length may be at most {MOST_STEPS:,}; lower one of them")


def _own(run: Run[Settings, Any]) -> symbols.Symbols | None:
    return symbols.read(run.inputs.file[0], run.inputs.reading, prose="words") if run.inputs.file else None


def _address(year: int) -> Sequence[str]:
    return symbols.read(bundled.path(f"text/state-of-the-union-{year}.txt"), Reading("words")).sequences[0]


class Speech(Run[Settings, tuple[int, ...]]):
    """The state is the codes of the words so far. Word t has its own draw, so a new pseudocount acts from there on."""

    def start(self) -> tuple[int, ...]:
        inputs, settings = self.inputs, self.settings
        read = _own(self) or symbols.Symbols("words", [_address(2015)])
        self.layout = read.layout
        if inputs.file:
            # The hmm lab's split, so that a file with no test gives up its last fifth.
            corpus = read_corpus(inputs.file, inputs.test, dataclasses.replace(inputs.reading, layout=read.layout))
            self.notes.append(f"{inputs.file[0].name}: {read.describe()}.")
            self._train, self._test = corpus.train, corpus.test
        else:
            held = symbols.read(inputs.test[0], inputs.reading, "words").sequences if inputs.test else [_address(2016)]
            self._train, self._test = read.sequences, held
        self.chain = _counted(read.sequences, settings.pseudocount, settings.back_off)
        gap = [self.chain.alphabet.missing]
        self.source = np.concatenate([np.append(self.chain.alphabet.encode(one), gap) for one in read.sequences])
        self._draws = np.random.default_rng(settings.seed).random((1, LONGEST_SPEECH))
        return tuple(self.chain.walk(self._draws[:, :1])[0].tolist())

    def advance(self, state: tuple[int, ...], steps: int) -> tuple[int, ...]:
        return state + tuple(self.chain.walk(self._draws[:, len(state) : len(state) + steps], state[-1])[0].tolist())

    def position(self, state: tuple[int, ...]) -> int:
        return len(state)

    def finished(self, state: tuple[int, ...]) -> bool:
        return len(state) >= LONGEST_SPEECH

    def retuned(self, settings: Settings, state: tuple[int, ...]) -> tuple[Self, tuple[int, ...]]:
        run, _ = super().retuned(settings, state)
        run.chain = self.chain.smoothed(settings.pseudocount)
        return run, state

    def places(self, word: int, follower: int) -> Ints:
        """Where in `source` the word comes just before the follower."""
        found = np.flatnonzero(self.source[:-1] == word)
        return np.asarray(found[self.source[found + 1] == follower])

    def invented(self, pseudocount: float) -> float:
        """The chance of a pair that the text never had, after a word drawn from the text."""
        chain = self.chain
        unseen = chain.states - np.bincount(chain.cells // chain.states, minlength=chain.states)
        live = chain.departures > 0
        shares = unseen[live] * pseudocount / (chain.departures[live] + chain.states * pseudocount)
        return float(chain.departures[live] @ shares / max(chain.departures.sum(), 1))

    def held_out(self, pseudocount: float) -> tuple[float, int]:
        """The log-likelihood of the test text's pairs of known words, and their number."""
        chain, sources, targets = self._judged
        with np.errstate(divide="ignore"):
            return float(np.log(chain.smoothed(pseudocount).probability(sources, targets)).sum()), len(targets)

    @cached_property
    def curves(self) -> tuple[Floats, Floats]:
        """At each of PSEUDOCOUNTS: `invented`, and the surprise of the test text in nats a word."""
        surprise = [-total / max(count, 1) for total, count in map(self.held_out, PSEUDOCOUNTS)]
        return np.array([self.invented(pseudocount) for pseudocount in PSEUDOCOUNTS]), np.array(surprise)

    @cached_property
    def _judged(self) -> tuple[MarkovChain, Ints, Ints]:
        chain = _counted(self._train, 0.0, self.settings.back_off)
        batch = gather([list(symbols.conform(sequence, chain.alphabet)[0]) for sequence in self._test], False)
        codes = chain.alphabet.encode(batch.joined)
        steps = markov.moves(codes, boundaries(batch.lengths), chain.alphabet.missing)
        return chain, codes[steps - 1], codes[steps]


def _counted(sequences: Sequence[Sequence[Any]], pseudocount: float, back_off: bool) -> MarkovChain:
    return markov.fit([list(sequence) for sequence in sequences], pseudocount, back_off=back_off)


@dataclass(frozen=True)
class Decoding:
    """One test sequence under one HMM."""

    symbols: Sequence[Any]
    posterior: Floats
    viterbi: Ints
    joints: tuple[float, float]  # log P(path, symbols) of the step-by-step best states, and of Viterbi's path
    forbidden: int  # moves of the step-by-step path that the model all but rules out
    truth: Ints | None

    @property
    def differ(self) -> Bools:
        return np.asarray(self.posterior.argmax(axis=1) != self.viterbi)


class Hidden(Recording[Settings, em.Step[HMM]]):
    """One step is one EM iteration, of the restart that ends best. A file of prose leaves the simulated data here."""

    def generate(self) -> Iterator[em.Step[HMM]]:
        settings = self.settings
        self._load()
        self.chain = markov.fit(self.data, settings.smoothing, alphabet=self.alphabet)
        self.problem = baum_welch.prepare(self.data, alphabet=self.alphabet, pseudocount=settings.smoothing)
        starts, stopping = self.problem.starts(settings.states, settings.restarts, settings.seed), em.Stopping()
        [ends] = em.climb(self.problem, [starts], stopping, jobs=self.jobs, progress=self._training)
        leader = em.best(ends)
        # Number the states as the best run ends with them: the likeliest first state comes first.
        order = np.argsort(-leader.model.start, kind="stable")
        start, self.final = starts[leader.restart].reordered(order), leader.model.reordered(order)
        self.rivals = [end.history for end in ends if end is not leader]
        yield em.begin(self.problem, start, stopping)
        yield from em.steps(self.problem, [start], stopping)

    @cached_property
    def outliers(self) -> chain_checks.Outliers:
        return chain_checks.outliers(self.chain, self.data, self.settings.seed)

    @cached_property
    def memory(self) -> chain_checks.Memory:
        return chain_checks.memory(self.problem.data, self.problem.first, self.alphabet.missing)

    @cached_property
    def triples(self) -> Ints:
        """(M, M, M) how often each three symbols come in a row."""
        codes, size = self.problem.data.astype(np.intp), len(self.alphabet)
        steps = markov.moves(self.problem.data, self.problem.first, self.alphabet.missing)
        steps = steps[np.isin(steps - 1, steps)]
        cells = (codes[steps - 2] * size + codes[steps - 1]) * size + codes[steps]
        return np.bincount(cells, minlength=size**3).reshape(size, size, size)

    @cached_property
    def chain_log_likelihood(self) -> float:
        return self.chain.log_likelihood(self.data)

    @cached_property
    def fits(self) -> list[em.Fit[HMM]]:
        settings = self.settings
        options: dict[str, Any] = {"restarts": settings.restarts, "seed": settings.seed, "jobs": self.jobs}
        options |= {"alphabet": self.alphabet, "pseudocount": settings.smoothing, "progress": self._training}
        return hmm.sweep(self.data, sorted(set(settings.orders)), **options)

    @cached_property
    def persistence(self) -> dict[str, tuple[Ints, Ints]]:
        """`chain_checks.persistence` of the data, and of sequences as long drawn from the chain and the trained HMM."""
        lengths, generator = np.array([len(one) for one in self.data]), np.random.default_rng(self.settings.seed)
        lengths = np.tile(lengths, max(_SIMULATED_STEPS // lengths.sum(), 1))[:_SIMULATED_SEQUENCES]
        chain = [self.chain.walk(generator.random((1, length)))[0] for length in lengths]
        hidden = [self.alphabet.encode(self.final.sample(length, generator).observations) for length in lengths]
        sources = {
            "data": (self.problem.data, self.problem.first),
            "chain": (np.concatenate(chain), boundaries(lengths)),
            "HMM": (np.concatenate(hidden), boundaries(lengths)),
        }
        return {
            name: chain_checks.persistence(*one, self.alphabet.missing, LONGEST_RUN) for name, one in sources.items()
        }

    def decode(self, model: HMM, place: int) -> Decoding:
        seen = self.tests[place]
        posterior, (path, joint) = model.smooth(seen), model.viterbi(seen)
        stepwise, trellis = posterior.argmax(axis=1), model.trellis(seen)
        moves = np.append(model.start[stepwise[0]], model.transition[stepwise[:-1], stepwise[1:]])
        with np.errstate(divide="ignore"):
            own = float(np.log(moves).sum() + trellis.evidence[trellis.rows, stepwise].sum())
        truth = self.truths[place] if self.truths else None
        return Decoding(seen, posterior, path, (own, joint), int(np.count_nonzero(moves < _NEGLIGIBLE)), truth)

    @property
    def shown(self) -> int:
        """The place of the test sequence on show."""
        return (self.settings.test - 1) % len(self.tests) if self.settings.test else self._most_disputed

    @cached_property
    def _most_disputed(self) -> int:
        return max(range(min(len(self.tests), _TESTS)), key=lambda place: self.decode(self.final, place).differ.sum())

    def _training(self, runs: object) -> None:
        self.progress("Training HMMs on the sequences")

    def _load(self) -> None:
        inputs, settings, read = self.inputs, self.settings, _own(self)
        self.simulated = read is None or read.layout in ("words", "text")
        self.truths: list[Ints] = []
        if read is None or self.simulated:
            generator = np.random.default_rng(settings.seed)
            drawn = [GENERATOR.sample(settings.length, generator) for _ in range(_TESTS + settings.sequences)]
            seen = [one.observations.tolist() for one in drawn]
            self.data: list[list[Any]] = seen[_TESTS:]
            self.tests: list[list[Any]] = seen[:_TESTS]
            self.truths, self.alphabet = [one.states for one in drawn[:_TESTS]], GENERATOR.emission.alphabet
            return
        self.notes.append(f"{inputs.file[0].name}: {read.describe()}.")
        self.tests = self.data = [list(one) for one in first_steps(read.sequences, MOST_STEPS)]
        if sum(map(len, read.sequences)) > MOST_STEPS:
            self.notes.append(f"These views use the first {MOST_STEPS:,}; inferlab fit takes them all.")
        self.alphabet = Alphabet.of([symbol for sequence in self.data for symbol in sequence])
        if len(self.alphabet) > MOST_SYMBOLS:
            raise InputError(
                f"these views take up to {MOST_SYMBOLS} different symbols, and {inputs.file[0].name} has "
                f"{len(self.alphabet):,}; use inferlab fit markov and inferlab fit hmm"
            )
        if inputs.test:
            held = symbols.read(inputs.test[0], inputs.reading, read.layout, alphabet=self.alphabet)
            self.tests = [list(symbols.conform(sequence, self.alphabet)[0]) for sequence in held.sequences]
            self.notes.append(f"{inputs.test[0].name}: {held.describe()}.")
