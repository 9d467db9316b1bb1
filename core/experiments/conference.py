"""Simulated conferences, in which the truth is known."""

from dataclasses import dataclass

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.latent.panel import Panel

MEAN_SCORE, PAPER_SPREAD = 5.5, 1.2


@dataclass(frozen=True)
class Conference:
    """`scores` and `biases` are the truth, in the panel's order. Biases average 0."""

    panel: Panel
    scores: Floats
    biases: Floats


def simulate(papers: int, reviewers: int, reviews: int, bias: float, noise: float, seed: int) -> Conference:
    """Each paper goes to `reviews` of the least loaded reviewers, or to all of them if that is 0.

    `bias` is the standard deviation of the biases, and `noise` that of a typical review about score + bias. A third of
    its variance is the same for all, and the rest varies with the paper and the reviewer.
    """
    random = np.random.default_rng(seed)
    scores, biases = random.normal(MEAN_SCORE, PAPER_SPREAD, papers), bias * random.standard_normal(reviewers)
    disputed, erratic = random.exponential(size=papers), random.exponential(size=reviewers)
    load, chosen = np.zeros(reviewers), []
    for _ in range(papers):
        chosen.append(np.sort(np.argsort(load + 2 * random.random(reviewers))[: reviews or reviewers]))
        load[chosen[-1]] += 1
    paper, reviewer = np.repeat(np.arange(papers), reviews or reviewers), np.concatenate(chosen)
    biases -= biases[load > 0].mean()
    spread = noise * np.sqrt((disputed[paper] + erratic[reviewer] + 1) / 3)
    given = random.normal(scores[paper] + biases[reviewer], spread)
    appearance = list(dict.fromkeys(reviewer.tolist()))
    names = {one: f"R{count}" for count, one in enumerate(appearance, start=1)}
    panel = Panel([f"P{one + 1}" for one in paper], [names[one] for one in reviewer], given)
    return Conference(panel, scores, biases[appearance])


def distance(estimate: Floats, truth: Floats) -> float:
    """The root mean square error."""
    return float(np.sqrt(np.mean((estimate - truth) ** 2)))
