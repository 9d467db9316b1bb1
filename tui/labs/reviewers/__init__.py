"""The `reviewers` lab: EM separates how good a paper is from how generous its reviewers are."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from inferlab.core.errors import InputError
from inferlab.core.experiments.conference import distance
from inferlab.core.experiments.reviewers import Calibrating, Settings, drawn
from inferlab.tui.figures import Grid, Pane, Section
from inferlab.tui.lab import Action, Change, Lab, Timeline, View
from inferlab.tui.labs.reviewers import trials, views
from inferlab.tui.labs.reviewers.explain import POSTERIOR, At, explain
from inferlab.tui.session import Session


def _values(at: At) -> dict[str, Any]:
    """Lists such as `x` and `nu` run over the reviews of the paper on show; `drawn_` figures simulate the first."""
    run, panel, step = at.run, at.run.panel, at.run.records[at.state]
    model, posterior, paper = step.model, step.expectation.statistics, at.run.paper
    reviews = np.flatnonzero(panel.items.index == paper)
    people, update = panel.reviewers.index[reviews], run.problem.update(model, posterior)
    theirs, draws = panel.reviewers.index == people[0], drawn(run.problem, model, int(reviews[0]))
    values = {
        "objective": step.objective,
        "next_objective": run.records[min(at.state + 1, len(run.records) - 1)].objective,
        "score_count": len(panel),
        "bias_spread": np.sqrt(panel.spreads.biases),
        "x": panel.scores[reviews],
        "mu": model.scores[paper],
        "sigma2": model.item_variances[paper],
        "nu": model.biases[people],
        "tau2": model.reviewer_variances[people],
        "epsilon2": run.problem.noise,
        **{name: getattr(posterior, field)[reviews] for name, (_, field) in POSTERIOR.items()},
        "next_mu": update.scores[paper],
        "next_sigma2": update.model.item_variances[paper],
        "next_nu": update.biases[people[0]],
        "next_tau2": update.model.reviewer_variances[people[0]],
        "their_z": posterior.z_mean[theirs],
        "their_var_z": posterior.z_variance[theirs],
        "drawn_mean": draws.mean(axis=1),
        "drawn_covariance": np.cov(draws),
        **views.tally(at),
    }
    if run.truth:
        values["raw_error"] = distance(panel.raw_means, run.truth.scores)
        values["error"] = distance(model.scores, run.truth.scores)
    return values


def _joint(at: At) -> Pane:
    """The mean and covariance of (y, z, x) for the first review on show."""
    v = _values(at)
    mu, sigma2, nu, tau2, s = v["mu"], v["sigma2"], v["nu"][0], v["tau2"][0], v["s"][0]
    rows = [["y", mu, sigma2, 0.0, sigma2], ["z", nu, 0.0, tau2, tau2], ["x", mu + nu, sigma2, tau2, s]]
    return Pane("joint", "Mean and covariance for the first review", Grid(["", "mean", "y", "z", "x"], rows))


def _report(session: Session) -> Iterator[Section]:
    at = session.finish("converge")
    run, step = at.run, at.run.records[at.state]
    ending = "converged after" if step.stop_reason == "converged" else "reached its cap of"
    yield session.section(
        "converge",
        f"{' '.join(run.notes)} EM ({run.settings.method}) {ending} {step.iteration} iterations. ".lstrip()
        + session.caption("converge").partition(" Press")[0],
    )
    ranking = session.section("ranking")
    yield dataclasses.replace(ranking, panes=[*ranking.panes, views.reviewer_table(at)])
    first = dataclasses.replace(at, state=0)
    yield Section(
        "The E step",
        "A score is x = y + z + ε, with y ~ N(μ, σ²) for the paper, z ~ N(ν, τ²) for the reviewer, and independent "
        "noise ε. So (y, z, x) is Gaussian with mean (μ, ν, μ + ν) and covariance rows (σ², 0, σ²), (0, τ², τ²) and "
        "(σ², τ², s), where s = σ² + τ² + Var ε.\n\nGiven x, with e = x - μ - ν, the pair (y, z) is Gaussian with "
        "means μ + σ² e/s and ν + τ² e/s, variances σ² - σ⁴/s and τ² - τ⁴/s, and covariance -σ² τ²/s. The figures "
        "are from the first iteration.",
        [_joint(first), views.e_step(first)],
    )
    yield Section(
        "The M step",
        "The plain M step sets μ to the mean of E[y] over a paper's reviews, and σ² to the mean of (E[y] - μ)² + "
        "Var[y]; ν and τ² come from z in the same way, over a reviewer's. The biases are then centred, since a "
        "constant can move between all the μ and all the ν unseen.\n\nThe syllabus preset does just that, with "
        "everyone reviewing everything. The default, shrunk, adds priors whose widths are estimated from the scores, "
        "and sets μ and ν by weighted least squares. With few reviews a paper, plain EM takes noise for bias, as the "
        f"next section measures. The figures are from the first iteration of {run.settings.method} EM.",
        views.m_step(first),
    )
    yield session.section("trials")


def _turn(at: At, direction: int) -> Change:
    if not 0 <= at.run.paper + direction < len(at.run.panel.items):
        raise InputError(f"this is the {'last' if direction > 0 else 'first'} paper")
    return Change(settings={"paper": at.run.paper + 1 + direction})


def _admit(at: At, direction: int) -> Change:
    share = round(at.run.settings.accept + 0.05 * direction, 6)
    if not 0 < share < 1:
        raise InputError(f"no {'more' if direction > 0 else 'fewer'} can be accepted")
    return Change(settings={"accept": share})


def _other_method(at: At) -> Change:
    if at.run.problem.shrunk:
        return Change(settings={"method": "plain"}, message="Now plain EM, without priors.")
    return Change(settings={"method": "shrunk"}, message="Now shrunk EM, with priors.")


EM = Timeline(
    Calibrating,
    "iteration",
    speed=3,
    values=_values,
    explain=explain,
    actions=(
        Action("previous", ",", "", "Show the previous paper", lambda at: _turn(at, -1), views=["updates"]),
        Action("next", ".", "next paper", "Show the next paper", lambda at: _turn(at, 1), views=["updates"]),
        Action("fewer", ",", "fewer", "Accept fewer papers", lambda at: _admit(at, -1), views=["ranking"]),
        Action("more", ".", "more", "Accept more papers", lambda at: _admit(at, 1), views=["ranking"]),
        Action("method", "m", "method", "Switch between EM with priors and without", _other_method),
        Action("bias", "v", "bias", "Set the spread of the simulated biases", edits="bias"),
        Action("reviews", "c", "", "Set the reviews of each simulated paper; 0 for all", edits="reviews"),
    ),
)

LAB = Lab(
    "reviewers",
    Settings(),
    (
        View("converge", "Biases and scores", EM, views.converging, views.converging_caption),
        View("ranking", "Ranking and decisions", EM, views.ranking, views.ranking_caption),
        View("scores", "The scores given", EM, views.scores, views.scores_caption),
        View("updates", "The E and M steps", EM, views.updates, views.updates_caption),
        trials.VIEW,
    ),
    "Some reviewers are generous and some harsh, so a paper's average depends on who read it. The model says that a "
    "score is x = y + z + ε: the paper as read, y ~ N(μ, σ²), the reviewer's slant, z ~ N(ν, τ²), and noise. EM finds "
    "each paper's μ and each reviewer's ν. The conference is simulated, so the truth is known, unless you open a file.",
    inputs={"file": "Scores: rows of item, reviewer, score, or an item-by-reviewer grid"},
    presets={"syllabus": {"method": "plain", "reviews": 0}, "complete": {"reviews": 0}, "unbiased": {"bias": 0}},
    report=_report,
)
