"""The reviewer model's numbers, opened into their formulas. A key is (what, index of a review, paper or reviewer)."""

import math

import numpy as np

from inferlab.core import em
from inferlab.core.experiments.conference import distance
from inferlab.core.experiments.reviewers import Calibrating
from inferlab.core.latent.reviewers import Model
from inferlab.tui.figures import Explanation, Key, Term, joined
from inferlab.tui.lab import Scene

At = Scene[Calibrating, int]
Parts = list[str | Term]

# key: symbol, and the field of `Model` or `Reviews`
PARAMETERS = {
    "mu": ("μ", "scores"),
    "sigma2": ("σ²", "item_variances"),
    "nu": ("ν", "biases"),
    "tau2": ("τ²", "reviewer_variances"),
}
POSTERIOR = {
    "e": ("e", "residual"),
    "s": ("s", "variance"),
    "y": ("E[y]", "y_mean"),
    "var_y": ("Var[y]", "y_variance"),
    "z": ("E[z]", "z_mean"),
    "var_z": ("Var[z]", "z_variance"),
}
_OF_PAPERS = ("mu", "sigma2")


class Formulas:
    """The E step held by one record and the M step that follows it. Only the record on screen has keys."""

    def __init__(self, run: Calibrating, step: em.Step[Model], on_screen: bool = True) -> None:
        self.problem, self.panel, self.step, self.on_screen = run.problem, run.panel, step, on_screen
        self.update = run.problem.update(step.model, step.expectation.statistics)

    def parameter(self, what: str, index: int, following: bool = False) -> Term:
        symbol, field = PARAMETERS[what]
        name = (self.panel.items if what in _OF_PAPERS else self.panel.reviewers).names[index]
        value = getattr(self.update.model if following else self.step.model, field)[index]
        before, after = ("", "next ") if self.on_screen else ("earlier ", "")
        if following:
            return self._term(f"{after}{symbol}[{name}]", value, (f"next_{what}", index))
        return self._term(f"{before}{symbol}[{name}]", value, (what, index))

    def review(self, what: str, review: int) -> Term:
        paper, reviewer = self._pair(review)
        pair = f"{self.panel.items.names[paper]}, {self.panel.reviewers.names[reviewer]}"
        if what == "x":
            return Term(f"x of {pair}", self.panel.scores[review], ("x", review))
        symbol, field = POSTERIOR[what]
        return self._term(
            f"{symbol} of {pair}", getattr(self.step.expectation.statistics, field)[review], (what, review)
        )

    def expectation(self, what: str, review: int) -> Explanation:
        paper, reviewer = self._pair(review)
        mu, sigma2 = self.parameter("mu", paper), self.parameter("sigma2", paper)
        nu, tau2 = self.parameter("nu", reviewer), self.parameter("tau2", reviewer)
        x, e, s = (self.review(name, review) for name in "xes")
        formulas: dict[str, tuple[str, str, Parts]] = {
            "x": ("The score that this reviewer gave this paper.", "", []),
            "e": (
                "The surprise: the score, less what the model expected.",
                "e = x - μ - ν",
                joined(" - ", [x, mu, nu]),
            ),
            "s": (
                "The variance of this score. Its three causes are independent, so they add.",
                "s = σ² + τ² + noise",
                joined(" + ", [sigma2, tau2, Term("the known variance of the noise", self.problem.noise)]),
            ),
            "y": (
                "The paper as this reviewer probably read it. It takes its share, σ²/s, of the surprise.",
                "E[y] = μ + σ² × e / s",
                [mu, " + ", sigma2, " × ", e, " / ", s],
            ),
            "z": (
                "The reviewer's probable slant on this paper. It takes its share, τ²/s, of the surprise.",
                "E[z] = ν + τ² × e / s",
                [nu, " + ", tau2, " × ", e, " / ", s],
            ),
            "var_y": (
                "The doubt left about y once x is seen.",
                "Var[y] = σ² - σ²^2 / s",
                [sigma2, " - ", sigma2, "^2 / ", s],
            ),
            "var_z": (
                "The doubt left about z once x is seen.",
                "Var[z] = τ² - τ²^2 / s",
                [tau2, " - ", tau2, "^2 / ", s],
            ),
        }
        term = self.review(what, review)
        return Explanation(term.name, term.value, *formulas[what])

    def maximisation(self, what: str, index: int) -> Explanation:
        side = self.panel.items if what in _OF_PAPERS else self.panel.reviewers
        reviews = np.flatnonzero(side.index == index).tolist()
        work = self._variance if what in ("sigma2", "tau2") else self._shrunk if self.problem.shrunk else self._mean
        term = self.parameter(what, index, following=True)
        return Explanation(term.name, term.value, *work(what, index, reviews))

    def _mean(self, what: str, index: int, reviews: list[int]) -> tuple[str, str, Parts]:
        latent, sign = ("y", "+") if what == "mu" else ("z", "-")
        parts: Parts = ["(", *joined(" + ", [self.review(latent, review) for review in reviews]), ") / "]
        parts += [Term("reviews n", len(reviews)), f" {sign} ", self._shift(reviews[0])]
        meaning = f"The average of {latent} over the reviews. The shift c keeps the biases averaging 0."
        return meaning, f"{PARAMETERS[what][0]} = Σ E[{latent}] / n {sign} c", parts

    def _shrunk(self, what: str, index: int, reviews: list[int]) -> tuple[str, str, Parts]:
        new, spreads = self.update.model, self.problem.spreads
        variances = self.problem.variances(new.item_variances, new.reviewer_variances)
        above: list[Parts] = []
        below: list[Parts] = []
        for review in reviews:
            (paper, reviewer), s = self._pair(review), Term("s, with the new σ² and τ²", variances[review])
            fresh = Term(f"the new μ[{self.panel.items.names[paper]}], before the shift", self.update.scores[paper])
            other = self.parameter("nu", reviewer) if what == "mu" else fresh
            above.append(["(", self.review("x", review), " - ", other, ")/", s])
            below.append(["1/", s])
        if what == "mu":
            prior = Term("a, the variance of the papers' true scores", spreads.items)
            above.append([Term("m, the mean paper", self.problem.level(self.step.model.scores)[index]), "/", prior])
            meaning = "Its scores less their reviewers' biases, averaged, and pulled a little towards the mean paper."
            formula, sign = "μ = (Σ (x - ν)/s + m/a) / (Σ 1/s + 1/a) + c", "+"
        else:
            prior = Term("b, the variance of the true biases", spreads.biases)
            meaning = "How far this reviewer scores above each paper's worth, averaged, and pulled towards 0."
            formula, sign = "ν = (Σ (x - μ)/s) / (Σ 1/s + 1/b) - c", "-"
        parts: Parts = ["(", *joined(" + ", above), ") / (", *joined(" + ", [*below, ["1/", prior]])]
        return meaning, formula, [*parts, f") {sign} ", self._shift(reviews[0])]

    def _variance(self, what: str, index: int, reviews: list[int]) -> tuple[str, str, Parts]:
        latent, mean, means = ("y", "mu", self.update.scores) if what == "sigma2" else ("z", "nu", self.update.biases)
        symbol, shrunk = PARAMETERS[mean][0], self.problem.shrunk
        centre = self.parameter(mean, index) if shrunk else Term(f"the new {symbol}, before the shift", means[index])
        squares: list[Parts] = [
            ["(", self.review(latent, review), " - ", centre, ")^2 + ", self.review(f"var_{latent}", review)]
            for review in reviews
        ]
        count: Parts = [Term("reviews n", len(reviews))]
        if shrunk:
            weight = Term("k, the prior's weight in reviews", self.problem.prior_reviews)
            squares.append([weight, " × ", Term("u, a third of the usual variance of a review", self.problem.usual)])
            count = ["(", *count, " + ", weight, ")"]
        parts: Parts = ["(", *joined(" + ", squares), ") / ", *count]
        if self.parameter(what, index, following=True).value <= self.problem.floor:
            parts = ["max(", *parts, ", ", Term("the floor", self.problem.floor), ")"]
        total = f"Σ ((E[{latent}] - {symbol})^2 + Var[{latent}])"
        formula = f"{PARAMETERS[what][0]} = " + (f"({total} + k × u) / (n + k)" if shrunk else f"{total} / n")
        return f"The mean square of {latent} about {symbol}. The doubt about each {latent} counts too.", formula, parts

    def _shift(self, review: int) -> Term:
        reviewer = self._pair(review)[1]
        return Term("c, the mean of the new biases", self.update.biases[reviewer] - self.update.model.biases[reviewer])

    def _pair(self, review: int) -> tuple[int, int]:
        return int(self.panel.items.index[review]), int(self.panel.reviewers.index[review])

    def _term(self, name: str, value: float, key: Key) -> Term:
        return Term(name, float(value), key if self.on_screen else None)


def _raw_mean(formulas: Formulas, paper: int, name: str, meaning: str) -> Explanation:
    scores = [formulas.review("x", int(review)) for review in np.flatnonzero(formulas.panel.items.index == paper)]
    parts: Parts = ["(", *joined(" + ", scores), ") / ", Term("reviews n", len(scores))]
    return Explanation(name, formulas.panel.raw_means[paper], meaning, "Σ x / n", parts)


def _standard_error(run: Calibrating, paper: int) -> Explanation:
    problem = run.problem
    weight = run.panel.items.sum(problem.error_weights(run.records[-1].expectation.statistics))[paper]
    own = Term("w: Σ 1/s over its reviews, plus the prior's 1/a", weight + problem.shrunk / problem.spreads.items)
    shared = Term("d, the doubt about its reviewers' biases", run.errors[paper] ** 2 - 1 / own.value)
    meaning = "How far the score may be from the truth: its own reviews' noise, and its reviewers' unsure biases."
    parts: Parts = ["sqrt(1/", own, " + ", shared, ")"]
    return Explanation(f"error of {run.panel.items.names[paper]}", run.errors[paper], meaning, "sqrt(1/w + d)", parts)


def _objective(at: At) -> Explanation:
    step = at.run.records[at.state]
    reviews, count = step.expectation.statistics, Term("reviews N", len(at.run.panel))
    parts: Parts = ["-(", Term("Σ e²/s", (reviews.residual**2 / reviews.variance).sum()), " + "]
    parts += [Term("Σ log s", np.log(reviews.variance).sum()), " + ", count, " × ", Term("log 2π", math.log(math.tau))]
    parts += [") / 2 + ", Term("log prior, less a constant", step.expectation.log_prior)]
    meaning = "What EM climbs: the log probability of all the scores, plus that of the parameters under the priors."
    return Explanation("objective", step.objective, meaning, "-Σ (e²/s + log s + log 2π) / 2 + log prior", parts)


def _distance(at: At, raw: bool) -> Explanation:
    assert at.run.truth
    estimate, truth = at.run.panel.raw_means if raw else at.run.records[at.state].model.scores, at.run.truth.scores
    parts: Parts = ["sqrt(", Term("Σ (estimate - truth)²", ((estimate - truth) ** 2).sum()), " / "]
    return Explanation(
        "raw error" if raw else "calibrated error",
        distance(estimate, truth),
        "The typical distance from a paper's true score, which only a simulation knows.",
        "sqrt(Σ (estimate - truth)^2 / papers)",
        [*parts, Term("papers", len(truth)), ")"],
    )


def explain(at: At, key: Key) -> Explanation:
    what, index = key
    assert isinstance(what, str) and isinstance(index, int)
    formulas = Formulas(at.run, at.run.records[at.state])
    if what == "x" or what in POSTERIOR:
        return formulas.expectation(what, index)
    if what.startswith("next_"):
        return formulas.maximisation(what.removeprefix("next_"), index)
    if what in PARAMETERS and at.state:
        return Formulas(at.run, at.run.records[at.state - 1], on_screen=False).maximisation(what, index)
    match what:
        case "objective":
            return _objective(at)
        case "distance":
            return _distance(at, raw=bool(index))
        case "error":
            return _standard_error(at.run, index)
        case "raw":
            return _raw_mean(formulas, index, "raw mean", "The plain average, as if no reviewer had a bias.")
        case "mu":
            return _raw_mean(formulas, index, formulas.parameter(what, index).name, "EM starts from the raw mean.")
    term = formulas.parameter(what, index)
    start = "with no bias" if what == "nu" else "each variance at a third of a review's"
    return Explanation(term.name, term.value, f"EM starts {start}. Press n to take a step.")
