"""Sources are mixed and then separated, step by step; and both algorithms meet every kind of source."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.experiments.run import Recording
from inferlab.core.experiments.settings import setting
from inferlab.core.io import audio, bundled
from inferlab.core.latent import ica

KINDS = ("recordings", "peaked", "flat", "tones", "assorted", "gaussian")
RATE = 11_025
SEPARATED = 0.05  # the Amari distance below which the sources count as found
_RECORDINGS = {
    "novel": "speech_austen",
    "tabla": "tabla",
    "numbers": "speech_numbers",
    "safari": "safari",
    "compus": "compus",
}
_TONES = ("sine", "square", "saw", "triangle", "whistle")
_MOST_SHOWN = 100_000  # samples that a picture is drawn from


@dataclass(frozen=True)
class Settings:
    sources: str = setting("recordings", "What to mix; all but the recordings are simulated", choices=KINDS)
    count: int = setting(5, "How many sources, and as many microphones", low=2, high=5)
    method: str = setting("extended", "bell-sejnowski is the plain annealed rule", choices=ica.METHODS)
    rates: tuple[float, ...] = setting(ica.RATES, "Bell-Sejnowski makes one pass at each rate", low=1e-9, high=100)
    max_iterations: int = setting(200, "The extended method stops here", low=1, high=2000)
    seed: int = setting(0, "Seeds the mixing, the start and the shuffles", low=0, high=2**32)
    columns: str = setting("", "Your table's channels; by default, all its measurements")
    rate: int = setting(RATE, "Samples a second in WAVs made from your table", live=True, low=1, high=10**7)
    output: int = setting(1, "The output on show; the scatter adds the next", live=True, low=1)
    span: int = setting(0, "Samples in the waveforms; 0 chooses", live=True, low=0)


@dataclass(frozen=True)
class Mix:
    names: tuple[str, ...]
    sources: Floats  # (samples, count), of unit variance
    mixing: Floats  # A

    @property
    def heard(self) -> Floats:
        return self.sources @ self.mixing.T

    def distance(self, unmixing: Floats) -> float:
        return ica.amari_distance(unmixing @ self.mixing)


def _sources(kind: str, random: np.random.Generator) -> dict[str, Floats]:
    """Five of a kind: four seconds of the recordings, or one second of anything else."""
    if kind == "recordings":
        read = [audio.read(bundled.path(f"audio/{file}.wav")) for file in _RECORDINGS.values()]
        return dict(zip(_RECORDINGS, audio.together(read).samples.T, strict=True))
    phase = np.outer([211, 139, 97, 173, 607], np.arange(RATE) / RATE) % 1
    waves = np.sin(2 * np.pi * phase[0]), np.sign(phase[1] - 0.5), phase[2], np.abs(phase[3] - 0.5)
    tones = dict(zip(_TONES, [*waves, np.sin(2 * np.pi * phase[4])], strict=True))
    draw: dict[str, Callable[..., Floats]] = {
        "peaked": random.laplace,
        "flat": random.uniform,
        "gaussian": random.normal,
    }
    if kind == "assorted":
        noises = {name: sample(size=RATE) for name, sample in draw.items()}
        return {"sine": tones["sine"], **noises, "saw": tones["saw"]}
    return tones if kind == "tones" else {f"{kind} {n + 1}": draw[kind](size=RATE) for n in range(5)}


def mixed(kind: str, count: int, seed: int) -> Mix:
    """Every microphone hears every source, at full scale, and no two are nearly alike."""
    random = np.random.default_rng(seed)
    names, columns = zip(*list(_sources(kind, random).items())[:count], strict=True)
    sources = np.column_stack([(column - column.mean()) / column.std() for column in columns])
    while np.linalg.cond(mixing := random.uniform(0.2, 1, (count, count))) > 2.5 * count:
        pass
    return Mix(names, sources, mixing / np.abs(sources @ mixing.T).max())


def _steps(mixtures: ica.Mixtures, method: str, settings: Settings, warm_start: bool = False) -> Iterator[ica.Step]:
    """From the microphones as they are. The extended method's first step is to whiten them.

    A cold start leaves more to watch, and a warm one is safer on sources of unknown shape.
    """
    if method == "extended" and mixtures.sources == mixtures.channels:
        yield mixtures.measure(np.diag(1 / mixtures.scale))
    yield from mixtures.steps(
        method, settings.seed, settings.max_iterations, rates=settings.rates, warm_start=warm_start
    )


class Unmixing(Recording[Settings, ica.Step]):
    """One step is a quasi-Newton step, or a pass through the samples."""

    truth: Mix | None

    def generate(self) -> Iterator[ica.Step]:
        settings, inputs = self.settings, self.inputs
        if inputs.file:
            self.truth, self.signals = None, audio.read_signals(inputs.file, inputs.reading, settings.columns)
        else:
            self.truth = mixed(settings.sources, settings.count, settings.seed)
            self.signals = audio.Signals(self.truth.heard, RATE, tuple(f"mic {n + 1}" for n in range(settings.count)))
        self.mixtures = ica.Mixtures(self.signals.samples)
        if inputs.file:
            self.notes += [*self.signals.notes, *self.mixtures.notes]
        if settings.method != "extended":
            self.progress("Starting Bell-Sejnowski; the very first run compiles it")
        return _steps(self.mixtures, settings.method, settings, warm_start=bool(inputs.file))

    @property
    def output(self) -> int:
        return min(self.settings.output, self.mixtures.sources) - 1

    @property
    def span(self) -> int:
        """How many samples the waveforms show. Steady simulated sounds make sense only close up."""
        usual = 200 if self.truth and self.settings.sources != "recordings" else self.mixtures.samples
        return max(min(self.settings.span or usual, self.mixtures.samples), 2)

    def heard(self, samples: int | None = None) -> Floats:
        """The centred channels, channels by samples, thinned if they are very long."""
        signals = self.mixtures.signals[:, :samples]
        return signals[:, :: signals.shape[1] // _MOST_SHOWN + 1]

    def wavs(self, state: int) -> dict[str, bytes]:
        """Each output as it is now, and each microphone."""
        rate, centred = self.signals.rate or self.settings.rate, self.signals.samples - self.mixtures.mean
        outputs = centred @ self.records[state].unmixing.T
        return audio.encode_each("output", outputs, rate) | audio.encode_each("mixed", centred, rate)


@dataclass(frozen=True)
class Result:
    kind: str
    method: str
    distances: tuple[float, ...]  # the Amari distance at each step
    product: Floats  # the final W A


class Comparison(Recording[Settings, Result]):
    """One step is one whole run."""

    first = 1

    def generate(self) -> Iterator[Result]:
        for kind in KINDS:
            truth = mixed(kind, self.settings.count, self.settings.seed)
            mixtures = ica.Mixtures(truth.heard)
            for method in ica.METHODS:
                self.progress(f"Separating {kind} by {method}")
                path = [step.unmixing for step in _steps(mixtures, method, self.settings)]
                yield Result(kind, method, tuple(map(truth.distance, path)), path[-1] @ truth.mixing)

    def results(self, state: int) -> dict[tuple[str, str], Result]:
        return {(result.kind, result.method): result for result in self.records[: state + 1]}
