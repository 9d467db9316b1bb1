"""The sequential probability ratio test: one walk, and then thousands under each hypothesis."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.detection import sprt
from inferlab.core.errors import InputError
from inferlab.core.experiments import columns
from inferlab.core.experiments.run import Slides
from inferlab.core.experiments.settings import setting
from inferlab.core.io import ordering, tables


@dataclass(frozen=True)
class Settings:
    family: str = setting("gaussian", "What the samples are", choices=("gaussian", "bernoulli"))
    mean0: float = setting(0.0, "Gaussian: the mean under H0", low=-1e12, high=1e12)
    mean1: float = setting(0.5, "Gaussian: the mean under H1", low=-1e12, high=1e12)
    deviation: float = setting(1.0, "Gaussian: the standard deviation", low=1e-12, high=1e12)
    chance0: float = setting(0.4, "Bernoulli: the chance of a 1 under H0", low=1e-6, high=1 - 1e-6)
    chance1: float = setting(0.6, "Bernoulli: the chance of a 1 under H1", low=1e-6, high=1 - 1e-6)
    false_alarm_rate: float = setting(0.05, "α: the chance of accepting H1 when H0 is true", low=1e-9, high=0.9)
    miss_rate: float = setting(0.05, "β: the chance of accepting H0 when H1 is true", low=1e-9, high=0.9)
    rule: str = setting(
        "wald", "Wald's thresholds, or strict ones that guarantee both rates", choices=("wald", "strict")
    )
    truth: int = setting(1, "The hypothesis that is true of the single walk", low=0, high=1)
    trials: int = setting(5000, "Walks under each hypothesis", low=1, high=100_000)
    cap: int = setting(2000, "Samples after which a simulated walk is left undecided", low=1, high=100_000)
    column: str = setting("", "The column of your file, if it has several")
    seed: int = setting(0, "Seed for the samples", low=0)


class Testing(Slides[Settings]):
    @cached_property
    def hypotheses(self) -> sprt.Hypotheses:
        settings = self.settings
        if settings.family == "bernoulli":
            return sprt.Bernoulli(settings.chance0, settings.chance1)
        return sprt.Gaussian(settings.mean0, settings.mean1, settings.deviation)

    @cached_property
    def test(self) -> sprt.Test:
        rule = sprt.Test.wald if self.settings.rule == "wald" else sprt.Test.strict
        return rule(self.settings.false_alarm_rate, self.settings.miss_rate)

    def path(self, samples: Floats) -> Floats:
        """The total after 0, 1, 2, ... samples, up to the decision."""
        paths, taken, _ = self.test.walk(self.hypotheses.log_ratio(samples)[None], np.zeros(1))
        return np.concatenate([[0.0], paths[0, : taken[0]]])


class Walk(Testing):
    """A step is a sample: from the user's file, or drawn under the true hypothesis."""

    @cached_property
    def samples(self) -> Floats:
        settings = self.settings
        if not self.inputs.file:
            return self.hypotheses.sample(settings.truth, settings.cap, np.random.default_rng(settings.seed))
        table, notes = ordering.oldest_first(tables.read(self.inputs.file[0], self.inputs.reading))
        self.notes += notes
        name = columns.shown(table, settings.column, self.notes.append)
        self.notes.append(f"{table.describe([name])}.")
        values = table.numbers([name])[:, 0]
        if np.isnan(values).all():
            raise InputError(f"column {name} is empty; choose another with the setting column")
        return values[~np.isnan(values)]

    @cached_property
    def totals(self) -> Floats:
        return self.path(self.samples)

    @property
    def last(self) -> int:
        return len(self.totals) - 1

    def outcome(self, state: int) -> sprt.Test:
        return self.test.scan(self.hypotheses.log_ratio(self.samples[:state]))


@dataclass(frozen=True)
class Tally:
    """The walks so far under one hypothesis."""

    walks: int
    wrong: int
    undecided: int
    samples: int  # in all
    overshoots: float  # the sum of how far each decided walk ended beyond its threshold

    @property
    def error_rate(self) -> float:
        return self.wrong / self.walks

    @property
    def mean_samples(self) -> float:
        return self.samples / self.walks

    @property
    def overshoot(self) -> float:
        return self.overshoots / (self.walks - self.undecided) if self.walks > self.undecided else math.nan


class Walks(Testing):
    """A step is one more walk under each hypothesis."""

    first = 1
    EXAMPLES = 3  # drawn apart from those that are counted, under each hypothesis

    @cached_property
    def trials(self) -> list[sprt.Trials]:
        settings, random, found = self.settings, np.random.default_rng(self.settings.seed), []
        typical = min(settings.cap, max(self.test.mean_samples(self.hypotheses, truth) for truth in (0, 1)))
        if typical * settings.trials > 5e7:
            raise InputError(f"that would take some {typical * settings.trials:,.0f} samples; lower trials or cap")
        for truth in (0, 1):
            self.progress(f"walks under H{truth}")
            found.append(sprt.simulate(self.test, self.hypotheses, truth, settings.trials, settings.cap, random))
        return found

    @cached_property
    def examples(self) -> list[list[Floats]]:
        random, shape = np.random.default_rng([self.settings.seed, 1]), (self.EXAMPLES, self.settings.cap)
        return [[self.path(row) for row in self.hypotheses.sample(truth, shape, random)] for truth in (0, 1)]

    @cached_property
    def fixed_size(self) -> int:
        """Of the fixed-size test with the error rates asked for."""
        return self.hypotheses.fixed_size(self.settings.false_alarm_rate, self.settings.miss_rate)

    @cached_property
    def matched_size(self) -> int | None:
        """Of the fixed-size test with the rates that all the walks measure, if both were seen to err."""
        rates = [tally.error_rate for tally in self.tallies(self.last)]
        return self.hypotheses.fixed_size(*rates) if min(rates) > 0 and sum(rates) < 1 else None

    @property
    def last(self) -> int:
        return len(self.trials[0].samples) - 1

    def tallies(self, state: int) -> list[Tally]:
        tallies = []
        for truth, trials in enumerate(self.trials):
            decisions, totals = trials.decisions[: state + 1], trials.totals[: state + 1]
            beyond = np.where(decisions == 1, totals - self.test.upper, self.test.lower - totals)[decisions >= 0]
            wrong, undecided = int(np.sum(decisions == 1 - truth)), int(np.sum(decisions < 0))
            overshoots = float(beyond[beyond > 1e-9].sum())  # less than that is rounding
            tallies.append(Tally(state + 1, wrong, undecided, int(trials.samples[: state + 1].sum()), overshoots))
        return tallies
