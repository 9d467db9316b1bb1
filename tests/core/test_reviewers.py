import numpy as np
import pytest
from scipy import linalg, optimize, stats

from inferlab.core import em
from inferlab.core.errors import InputError
from inferlab.core.experiments.conference import distance, simulate
from inferlab.core.latent import reviewers
from inferlab.core.latent.panel import Spreading
from inferlab.core.latent.reviewers import Calibration, Panel
from inferlab.core.latent.standard_errors import score_variances

NAN = np.nan


def design(panel):
    """Which item, and which reviewer, each review has, as columns of 0 and 1."""
    return np.eye(len(panel.items))[panel.items.index], np.eye(len(panel.reviewers))[panel.reviewers.index]


def stepped(problem, iterations):
    return list(em.steps(problem, [problem.start()], em.Stopping(iterations, None)))


def two_groups():
    grid = np.full((9, 9), NAN)
    random = np.random.default_rng(0)
    grid[:2, :6] = random.normal(8, 1, (2, 6)) + np.arange(6)
    grid[2:, 6:] = random.normal(3, 2, (7, 1)) + random.normal(0, 0.5, (7, 3)) + [-1, 0, 2]
    grid[0, 0] = grid[4, 7] = NAN
    return Panel.of_grid(grid)


def test_the_e_step_is_gaussian_conditioning():
    problem = Calibration(simulate(8, 4, 3, 1, 0.7, 0).panel, "plain", noise=0.3)
    step, panel, total = stepped(problem, 5)[-1], problem.panel, 0
    model, found = step.model, step.expectation.statistics
    for n, (p, r, x) in enumerate(zip(panel.items.index, panel.reviewers.index, panel.scores, strict=True)):
        loading = np.array([[1, 0, 0], [0, 1, 0], [1, 1, 1]])
        mean = loading @ [model.scores[p], model.biases[r], 0]
        joint = loading @ np.diag([model.item_variances[p], model.reviewer_variances[r], 0.3]) @ loading.T
        covariance = np.linalg.inv(np.linalg.inv(joint)[:2, :2])
        centre = mean[:2] - covariance @ np.linalg.inv(joint)[:2, 2] * (x - mean[2])
        assert [found.y_mean[n], found.z_mean[n]] == pytest.approx(centre)
        assert [found.y_variance[n], found.z_variance[n]] == pytest.approx(np.diag(covariance))
        total += stats.norm.logpdf(x, mean[2], np.sqrt(joint[2, 2]))
    assert step.log_likelihood == pytest.approx(total)


@pytest.mark.parametrize("method", reviewers.METHODS)
@pytest.mark.parametrize("noise", [None, 1e-4, 50])
def test_no_step_lowers_the_objective(method, noise):
    panels = [simulate(20, 8, reviews, bias, 0.7, 1).panel for reviews, bias in [(2, 1), (3, 0), (0, 2)]]
    for panel in [*panels, two_groups()]:
        problem = Calibration(panel, method, noise)
        last = stepped(problem, 60)[-1]
        start = em.begin(problem, problem.start(), em.Stopping())
        assert np.diff([start.objective, *last.history]).min() > -1e-9
        assert panel.groups[1].mean(last.model.biases) == pytest.approx(0, abs=1e-12)


def test_no_step_lowers_the_bound_that_estimates_the_spreads():
    random = np.random.default_rng(0)
    panels = [simulate(20, 8, reviews, bias, 0.7, 1).panel for reviews, bias in [(2, 1), (3, 0), (0, 2), (2, 9)]]
    exact = Panel.of_grid(np.add.outer([3.0, 5, 6], [-2, 0, 1]))
    scraps = [Panel(*random.integers(0, size, (2, 30)).tolist(), random.standard_cauchy(30)) for size in range(2, 20)]
    for panel in [*panels, two_groups(), exact, Panel("aa", "xy", [1, 2]), *scraps]:
        problem = Spreading(panel)
        start = em.begin(problem, problem.start(), em.Stopping())
        assert np.diff([start.objective, *stepped(problem, 100)[-1].history]).min() > -1e-9


@pytest.mark.parametrize("method", reviewers.METHODS)
def test_an_optimiser_finds_nothing_better_than_em(method):
    panel = simulate(5, 4, 0, 1, 0.7, 2).panel
    problem, model = Calibration(panel, method), reviewers.fit(panel, method).model

    def loss(values):
        expectation = problem.expect(reviewers.Model(*np.split(values, [5, 9, 14])))
        return -expectation.log_likelihood - expectation.log_prior

    start = np.concatenate(list(vars(model).values()))
    best = optimize.minimize(loss, start, bounds=[(None, None)] * 9 + [(1e-9, None)] * 9)
    assert loss(start) - best.fun < (1e-6 if method == "shrunk" else 0.01)
    assert best.x[:9] == pytest.approx(start[:9], abs=1e-3)


@pytest.mark.parametrize("precisions", [(0.7, 1.3), (0, 0)])
def test_standard_errors_are_those_of_the_whole_posterior(precisions):
    panel = two_groups()
    (items, people), weights = design(panel), np.random.default_rng(0).uniform(0.5, 2, len(panel))
    of_items, of_people = (np.eye(2)[side.index] for side in panel.groups)
    columns = np.hstack([items, people, items @ of_items])
    prior = np.diag([precisions[0]] * 9 + [precisions[1]] * 9 + [0, 0])
    covariance = np.linalg.pinv(columns.T * weights @ columns + prior, rcond=1e-10)
    levels = np.hstack([np.eye(9), of_items @ (of_people / of_people.sum(axis=0)).T, of_items])
    assert score_variances(panel, weights, *precisions) == pytest.approx(np.diag(levels @ covariance @ levels.T))


@pytest.mark.parametrize("precisions", [(0.0, 0.0), (0.7, 1.9)])
def test_standard_errors_do_not_depend_on_how_groups_are_batched(precisions, monkeypatch):
    random = np.random.default_rng(0)
    grids = [random.normal(size=shape) for shape in [(40, 3), (2, 30), *random.integers(1, 6, (30, 2))]]
    panel = Panel.of_grid(np.where((joined := linalg.block_diag(*grids)) == 0, NAN, joined))
    weights, found = random.uniform(0.5, 2, len(panel)), []
    for batch, block in (1, 2**19), (20, 64), (10**6, 500):
        monkeypatch.setattr("inferlab.core.latent.standard_errors._BATCH", batch)
        monkeypatch.setattr("inferlab.core.latent.standard_errors._BLOCK", block)
        found.append(score_variances(panel, weights, *precisions))
    assert found[1] == pytest.approx(found[0]) and found[2] == pytest.approx(found[0])


def test_the_spreads_are_near_those_of_exact_restricted_likelihood():
    panel = simulate(60, 15, 3, 1, 0.7, 0).panel
    items, people = design(panel)

    def loss(logs):
        a, b, noise = np.exp(logs)
        covariance = a * items @ items.T + b * people @ people.T + noise * np.eye(len(panel)) + 1e4
        return np.linalg.slogdet(covariance)[1] + panel.scores @ np.linalg.solve(covariance, panel.scores)

    exact = np.exp(optimize.minimize(loss, np.zeros(3), method="Powell", tol=1e-3).x)
    assert np.sqrt(list(vars(panel.spreads).values())) == pytest.approx(np.sqrt(exact), rel=0.08)


@pytest.mark.parametrize(("bias", "most"), [(0, 1.0), (1, 0.75), (2, 0.5)])
def test_three_reviews_a_paper_gain_from_calibration_and_errors_are_honest(bias, most):
    conferences = [simulate(60, 18, 3, bias, 0.7, seed) for seed in range(10)]
    pairs = [(truth, reviewers.fit(truth.panel)) for truth in conferences]
    raw = np.mean([distance(truth.panel.raw_means, truth.scores) for truth in conferences])
    assert np.mean([distance(fit.model.scores, truth.scores) for truth, fit in pairs]) < most * raw
    covered = np.mean([np.abs(fit.model.scores - truth.scores) < 1.96 * fit.errors for truth, fit in pairs])
    assert 0.92 < covered < 0.98
    assert {fit.stop_reason for _, fit in pairs} == {"converged"}


def test_scores_without_noise_are_recovered():
    grid = np.add.outer([3.0, 5, 6, 8, 4], [-2, 0, 0.5, 1.5])
    grid[[0, 1, 2, 3], [3, 2, 1, 0]] = NAN
    model = reviewers.fit(Panel.of_grid(grid)).model
    assert model.scores == pytest.approx([3, 5, 6, 8, 4], abs=1e-3)
    assert model.biases == pytest.approx([-2, 0, 0.5, 1.5], abs=1e-3)


@pytest.mark.parametrize(("unit", "offset"), [(1e-6, 1), (1, 1e9), (1e30, 0)])
def test_units_do_not_matter(unit, offset):
    panel = simulate(20, 8, 3, 1, 0.7, 0).panel
    other = Panel(panel.items.index.tolist(), panel.reviewers.index.tolist(), unit * panel.scores + offset)
    fit, scaled = reviewers.fit(panel), reviewers.fit(other)
    assert (scaled.model.scores - offset) / unit == pytest.approx(fit.model.scores, abs=1e-4)
    assert scaled.errors / unit == pytest.approx(fit.errors, abs=1e-4)


def test_groups_are_named_and_ranked_apart():
    panel = two_groups()
    assert panel.groups[0].index.tolist() == [1, 1] + [0] * 7
    notes = reviewers.fit(panel).notes
    assert "2 groups that share no reviewer" in notes[0] and notes[2].startswith("Group 2: 0, 1; scored by")
    ranks = reviewers.ranks(np.array([9, 20, 1, 5, 5 + 1e-13, 7, 0, 2, 3]), panel.groups[0])
    assert ranks.tolist() == [2, 1, 6, 2, 2, 1, 7, 5, 4]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Panel("ab", "xy", [1, 2]), "no item has scores from two"),
        (lambda: Panel("aa", "xx", [1, 2]), "no item has scores from two"),
        (lambda: Panel("aa", "xy", [NAN, NAN]), "no item has scores from two"),
        (lambda: Panel("aa", "xy", [4, 4]), "every score is 4"),
        (lambda: Panel("aa", "xy", [4, np.inf]), "score of inf"),
        (lambda: Panel("aa", "xy", [4]), "one of each"),
        (lambda: Panel("aa", "xy", "no"), "must be numbers"),
        (lambda: Panel.of_grid([1, 2]), "one row an item"),
        (lambda: reviewers.fit(two_groups(), noise=0), "above 0"),
        (lambda: reviewers.fit(two_groups(), "best"), "no method"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(InputError, match=message):
        build()
