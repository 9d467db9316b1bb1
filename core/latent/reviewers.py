"""Scores corrected for each reviewer's bias, by EM.

Reviewer r gives item p the score x = y + z + ε, where, afresh for each review,

    y ~ N(μ[p], σ²[p])   the item as read      z ~ N(ν[r], τ²[r])   the reviewer's slant      ε ~ N(0, noise)

Adding a constant to every μ and taking it from every ν changes nothing, so the biases of each connected group are made
to average 0. Nor does moving a constant from every τ² to every σ², so only their sum for a review means anything.
"""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from inferlab.core import em
from inferlab.core.arrays import Floats, Ints
from inferlab.core.errors import InputError, unknown
from inferlab.core.io.wording import listed
from inferlab.core.latent.panel import FLOOR, Panel, Side, Spreads, refit
from inferlab.core.latent.standard_errors import score_variances

__all__ = [
    "METHODS",
    "Calibration",
    "Fit",
    "Model",
    "Panel",
    "Reviews",
    "Update",
    "cautions",
    "fit",
    "fit_steps",
    "ranks",
]

METHODS = ("shrunk", "plain")
PRIOR_REVIEWS = 2.0  # the weight of the prior on each σ² and τ²
TOLERANCE, MAX_ITERATIONS = 1e-10, 5000
_FEW_SPARE = 10


@dataclass(frozen=True)
class Model:
    scores: Floats  # μ
    biases: Floats  # ν
    item_variances: Floats  # σ²: how much reviewers disagree about an item, not how unsure its score is
    reviewer_variances: Floats  # τ²


@dataclass(frozen=True)
class Reviews:
    """An E step: for each review, the posterior of y and z given x."""

    residual: Floats  # e = x - μ - ν
    variance: Floats  # s = σ² + τ² + noise
    y_mean: Floats  # μ + σ² e / s
    y_variance: Floats  # σ² - σ⁴ / s
    z_mean: Floats  # ν + τ² e / s
    z_variance: Floats  # τ² - τ⁴ / s


@dataclass(frozen=True)
class Update:
    """An M step: its result, and the scores and biases before the biases were centred."""

    model: Model
    scores: Floats
    biases: Floats


@dataclass(frozen=True)
class Fit:
    """Arrays follow `panel.items.names` and `panel.reviewers.names`."""

    panel: Panel
    model: Model
    errors: Floats  # the standard error of each score, including the doubt about its reviewers' biases
    spreads: Spreads
    history: tuple[float, ...]
    stop_reason: em.StopReason | None
    log_likelihood: float
    notes: tuple[str, ...]


class Calibration:
    """The EM problem.

    `plain` maximises the likelihood. `shrunk` maximises the posterior, under priors whose widths are the panel's own
    spreads: scores are pulled towards their group's mean, biases towards 0, and each variance towards a third of a
    review's. Its M step sets μ and ν by weighted least squares, in far fewer iterations than averaging y and z.
    """

    def __init__(self, panel: Panel, method: str = "shrunk", noise: float | None = None) -> None:
        if method not in METHODS:
            raise unknown("method", method, METHODS)
        if noise is not None and not 0 < noise < math.inf:
            raise InputError(f"the noise variance must be above 0, not {noise}; at 0 the likelihood has no maximum")
        self.panel, self.shrunk, self.spreads = panel, method == "shrunk", panel.spreads
        self.usual = self.spreads.noise / 3
        self.noise = self.usual if noise is None else noise
        self.prior_reviews = PRIOR_REVIEWS * self.shrunk
        self.floor = FLOOR * self.usual

    @property
    def observations(self) -> int:
        return len(self.panel)

    def start(self) -> Model:
        """The raw means, and no bias."""
        items, reviewers = len(self.panel.items), len(self.panel.reviewers)
        variances = np.full(items, self.usual), np.full(reviewers, self.usual)
        return Model(self.panel.raw_means, np.zeros(reviewers), *variances)

    def level(self, scores: Floats) -> Floats:
        """For each item, the mean score of its group."""
        groups = self.panel.groups[0]
        return groups.mean(scores)[groups.index]

    def variances(self, item_variances: Floats, reviewer_variances: Floats) -> Floats:
        """s for each review."""
        return item_variances[self.panel.items.index] + reviewer_variances[self.panel.reviewers.index] + self.noise

    def expect(self, model: Model) -> em.Expectation:
        item, reviewer = self.panel.items.index, self.panel.reviewers.index
        sigma2, tau2 = model.item_variances[item], model.reviewer_variances[reviewer]
        e = self.panel.residuals(model.scores, model.biases)
        s = self.variances(model.item_variances, model.reviewer_variances)
        y = model.scores[item] + sigma2 * e / s, sigma2 - sigma2**2 / s
        z = model.biases[reviewer] + tau2 * e / s, tau2 - tau2**2 / s
        log_likelihood = -float((e**2 / s + np.log(2 * math.pi * s)).sum()) / 2
        return em.Expectation(log_likelihood, Reviews(e, s, *y, *z), self._log_prior(model) if self.shrunk else 0.0)

    def update(self, model: Model, reviews: Reviews) -> Update:
        panel, scores, biases = self.panel, model.scores, model.biases
        if not self.shrunk:
            scores, biases = panel.items.mean(reviews.y_mean), panel.reviewers.mean(reviews.z_mean)
        variances = (
            self._variance(panel.items, scores, reviews.y_mean, reviews.y_variance),
            self._variance(panel.reviewers, biases, reviews.z_mean, reviews.z_variance),
        )
        if self.shrunk:
            scores, biases = refit(panel, biases, 1 / self.variances(*variances), self.level(scores), self.spreads)
        of_items, of_reviewers = panel.groups
        shift = of_reviewers.mean(biases)
        centred = Model(scores + shift[of_items.index], biases - shift[of_reviewers.index], *variances)
        return Update(centred, scores, biases)

    def maximise(self, model: Model, statistics: Reviews) -> Model:
        return self.update(model, statistics).model

    def error_weights(self, reviews: Reviews) -> Floats:
        """1 / s, rescaled to the panel's estimate of the noise: residuals about fitted means understate it."""
        return np.asarray(reviews.variance.mean() / self.spreads.noise / reviews.variance)

    def errors(self, reviews: Reviews) -> Floats:
        precisions = self.shrunk / self.spreads.items, self.shrunk / self.spreads.biases
        return np.sqrt(score_variances(self.panel, self.error_weights(reviews), *precisions))

    def summarise(self, step: em.Step[Model]) -> Fit:
        errors, notes = self.errors(step.expectation.statistics), tuple(cautions(self.panel))
        return Fit(
            self.panel, step.model, errors, self.spreads, step.history, step.stop_reason, step.log_likelihood, notes
        )

    def _variance(self, side: Side, centres: Floats, means: Floats, variances: Floats) -> Floats:
        squares = side.sum((means - centres[side.index]) ** 2 + variances)
        return np.maximum((squares + self.prior_reviews * self.usual) / (side.counts + self.prior_reviews), self.floor)

    def _log_prior(self, model: Model) -> float:
        """Less a constant: Gaussian for μ and ν, and inverse gamma for σ² and τ²."""
        ratios = np.concatenate([model.item_variances, model.reviewer_variances]) / self.usual
        scores = ((model.scores - self.level(model.scores)) ** 2).sum() / self.spreads.items
        biases = (model.biases**2).sum() / self.spreads.biases
        return -float(scores + biases + self.prior_reviews * (np.log(ratios) + 1 / ratios - 1).sum()) / 2


def _listed(names: Sequence[Hashable], members: Ints) -> str:
    return listed([str(names[member]) for member in members[:6]], 5)


def cautions(panel: Panel) -> Iterator[str]:
    """What the user should know about this panel before trusting its ranking."""
    of_items, of_reviewers = panel.groups
    if len(of_items) > 1:
        yield (
            f"The items form {len(of_items):,} groups that share no reviewer, so they cannot be ranked together. "
            "Compare scores only within a group."
        )
        for group in range(min(len(of_items), 10)):
            items = _listed(panel.items.names, np.flatnonzero(of_items.index == group))
            reviewers = _listed(panel.reviewers.names, np.flatnonzero(of_reviewers.index == group))
            yield f"Group {group + 1}: {items}; scored by {reviewers}."
    if panel.repeats:
        yield f"Scores that repeat an item and reviewer ({panel.repeats:,}) count as further reviews."
    if panel.spare < _FEW_SPARE:
        yield "There is too little overlap to tell bias from noise well, so the standard errors are rough."


def ranks(scores: Floats, groups: Side) -> Ints:
    """Each item's place in its group, from 1 for the best. Ties share the higher place."""
    keys = np.round((scores - scores.mean()) / (np.ptp(scores) or 1.0), 9)
    keys = 4.0 * groups.index - keys  # groups in turn, each from best to worst
    ahead = np.searchsorted(np.sort(keys), keys)
    return np.asarray(ahead - (np.cumsum(groups.counts) - groups.counts)[groups.index] + 1)


def fit(
    panel: Panel,
    method: str = "shrunk",
    *,
    noise: float | None = None,
    max_iterations: int = MAX_ITERATIONS,
    tolerance: float | None = TOLERANCE,
    progress: Callable[[em.Step[Model]], None] = lambda step: None,
) -> Fit:
    """Calibrate a panel's scores. `noise` is the variance of ε, by default a third of a review's."""
    problem, stopping = Calibration(panel, method, noise), em.Stopping(max_iterations, tolerance)
    step = em.begin(problem, problem.start(), stopping)
    while not step.stop_reason:
        progress(step := em.advance(problem, step, stopping, max_iterations, seconds=0.25))
    return problem.summarise(step)


def fit_steps(
    panel: Panel,
    method: str = "shrunk",
    *,
    noise: float | None = None,
    max_iterations: int = MAX_ITERATIONS,
    tolerance: float | None = TOLERANCE,
) -> Iterator[em.Step[Model]]:
    """Every iteration that `fit` would make."""
    problem = Calibration(panel, method, noise)
    return em.steps(problem, [problem.start()], em.Stopping(max_iterations, tolerance))
