"""EM calibrates one conference, simulated or the user's; then many simulated ones measure what that gains."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inferlab.core import em
from inferlab.core.arrays import Bools, Floats
from inferlab.core.errors import InputError, require_memory
from inferlab.core.experiments import conference
from inferlab.core.experiments.conference import Conference, distance
from inferlab.core.experiments.run import Recording
from inferlab.core.experiments.settings import setting
from inferlab.core.io import scores
from inferlab.core.latent.reviewers import METHODS, Calibration, Model, Panel, cautions, ranks

BIASES = (0.0, 0.5, 1.0, 2.0)  # the spreads of bias that the trials compare
ESTIMATES = ("raw", *METHODS)
_TOLERANCE = 1e-8


@dataclass(frozen=True)
class Settings:
    papers: int = setting(40, "Papers in the simulated conference", low=4, high=2000)
    reviewers: int = setting(12, "Its reviewers", low=2, high=200)
    reviews: int = setting(3, "Reviews of each paper; 0 has everyone review everything", low=0, high=200)
    bias: float = setting(1.2, "The standard deviation of the true biases", low=0, high=100)
    noise: float = setting(0.7, "The standard deviation of a review, bias aside", low=0.01, high=100)
    method: str = setting("shrunk", "shrunk has priors; plain is maximum likelihood", choices=METHODS)
    known_noise: float = setting(0.0, "The variance of ε; 0 takes a third of a review's", low=0, high=1e12)
    max_iterations: int = setting(300, "Stop here even if still improving", low=1, high=5000)
    trials: int = setting(8, "Conferences for each spread of bias, in the trials view", low=1, high=200)
    layout: str = setting("auto", "Say grid if your file is one and is not taken for one", choices=("auto", "grid"))
    columns: str = setting("", "Your file's ITEM,REVIEWER,SCORE columns, if they are not found")
    seed: int = setting(0, "Seeds the conference", low=0, high=2**32)
    accept: float = setting(0.25, "The share of papers to accept", live=True, low=0, high=1)
    paper: int = setting(1, "The paper whose updates are shown", live=True, low=1)

    def __post_init__(self) -> None:
        if self.reviews == 1 or self.reviews > self.reviewers:
            raise InputError(f"reviews must be from 2 to the {self.reviewers} reviewers, or 0 for all of them")

    def simulate(self, bias: float, seed: int) -> Conference:
        return conference.simulate(self.papers, self.reviewers, self.reviews, bias, self.noise, seed)

    def steps(self, problem: Calibration) -> Iterator[em.Step[Model]]:
        """The start, then every iteration."""
        start, stopping = problem.start(), em.Stopping(self.max_iterations, _TOLERANCE)
        yield em.begin(problem, start, stopping)
        yield from em.steps(problem, [start], stopping)

    def calibrated(self, panel: Panel, method: str) -> em.Step[Model]:
        *_, last = self.steps(Calibration(panel, method, self.known_noise or None))
        return last


def accepted(panel: Panel, values: Floats, share: float) -> Bools:
    """The top share of each group, with all who tie for its last place."""
    groups = panel.groups[0]
    return np.asarray(ranks(values, groups) <= np.floor(share * groups.counts + 0.5)[groups.index])


def deserved(truth: Conference, values: Floats, share: float) -> int:
    """How many of the papers accepted on these values are truly in the top share."""
    return int((accepted(truth.panel, values, share) & accepted(truth.panel, truth.scores, share)).sum())


class Calibrating(Recording[Settings, em.Step[Model]]):
    """One step is one EM iteration."""

    truth: Conference | None

    def generate(self) -> Iterator[em.Step[Model]]:
        settings, inputs = self.settings, self.inputs
        if inputs.file:
            self.panel, notes = scores.read(inputs.file[0], inputs.reading, settings.columns, settings.layout == "grid")
            self.truth = None
            self.notes += [*notes, *cautions(self.panel)]
        else:
            self.truth = settings.simulate(settings.bias, settings.seed)
            self.panel = self.truth.panel
        require_memory(56.0 * len(self.panel) * settings.max_iterations, "keeping each step", "use inferlab calibrate")
        self.problem = Calibration(self.panel, settings.method, settings.known_noise or None)
        return settings.steps(self.problem)

    @property
    def paper(self) -> int:
        return min(self.settings.paper, len(self.panel.items)) - 1

    @cached_property
    def errors(self) -> Floats:
        """The standard errors at the last step. Ask only once the run has finished."""
        self.progress("Working out the standard errors")
        return self.problem.errors(self.records[-1].expectation.statistics)


@dataclass(frozen=True)
class Trial:
    """One conference, with a figure for each of `ESTIMATES`."""

    bias: float
    truth: Conference
    estimates: dict[str, Floats]

    def error(self, estimate: str) -> float:
        return distance(self.estimates[estimate], self.truth.scores)


class Trials(Recording[Settings, Trial]):
    """One step is one more conference. Each spread of bias meets the same papers, assignments and noise."""

    first = 1

    def generate(self) -> Iterator[Trial]:
        for count in range(self.settings.trials):
            for bias in BIASES:
                truth = self.settings.simulate(bias, self.settings.seed + 1 + count)
                fitted = {name: self.settings.calibrated(truth.panel, name).model.scores for name in METHODS}
                yield Trial(bias, truth, {"raw": truth.panel.raw_means, **fitted})

    def at(self, state: int, bias: float) -> list[Trial]:
        return [trial for trial in self.records[: state + 1] if trial.bias == bias]

    def error(self, state: int, bias: float, estimate: str) -> float:
        """The mean error over the conferences so far."""
        errors = [trial.error(estimate) for trial in self.at(state, bias)]
        return float(np.mean(errors)) if errors else math.nan

    def accepted(self, state: int, bias: float, estimate: str) -> tuple[int, int]:
        """How many of the truly best papers were accepted, and how many there were."""
        trials, share = self.at(state, bias), self.settings.accept
        found = sum(deserved(trial.truth, trial.estimates[estimate], share) for trial in trials)
        return found, sum(deserved(trial.truth, trial.truth.scores, share) for trial in trials)

    def right(self, state: int, bias: float, estimate: str) -> float:
        found, places = self.accepted(state, bias, estimate)
        return found / places if places else math.nan


def drawn(problem: Calibration, model: Model, review: int, draws: int = 40_000) -> Floats:
    """Rows y, z and x of one review, simulated many times from the model."""
    item, reviewer = problem.panel.items.index[review], problem.panel.reviewers.index[review]
    spreads = np.sqrt([model.item_variances[item], model.reviewer_variances[reviewer], problem.noise])
    y, z, noise = (
        np.random.default_rng(0).normal([model.scores[item], model.biases[reviewer], 0], spreads, (draws, 3)).T
    )
    return np.array([y, z, y + z + noise])
