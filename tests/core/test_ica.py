import itertools

import numpy as np
import pytest
from scipy.special import expit
from sklearn.decomposition import FastICA

from inferlab.core.errors import InputError
from inferlab.core.experiments.ica import mixed
from inferlab.core.latent import bell_sejnowski, ica, infomax


def mixture(kinds, samples=6000, seed=0):
    """x and A, for sources of unit variance: Laplace, uniform, sine, square, Gaussian or exponential."""
    random, time = np.random.default_rng(seed), np.arange(samples)
    draw = {
        "l": lambda: random.laplace(size=samples),
        "u": lambda: random.uniform(size=samples),
        "s": lambda: np.sin(time * random.uniform(0.05, 0.5)),
        "q": lambda: np.sign(np.sin(time * random.uniform(0.05, 0.5))),
        "g": lambda: random.normal(size=samples),
        "e": lambda: random.exponential(size=samples),
    }
    sources = np.column_stack([draw[kind]() for kind in kinds])
    mixing = np.eye(len(kinds)) + random.uniform(0.1, 0.8, (len(kinds), len(kinds)))
    return sources / sources.std(axis=0) @ mixing.T, mixing


def test_amari_distance_ignores_order_sign_and_scale():
    assert ica.amari_distance([[0, -3, 0], [0, 0, 0.1], [7, 0, 0]]) == 0
    assert ica.amari_distance([[1, 1], [5, -5]]) == 1
    assert ica.amari_distance([[1, 0.1], [0, 20]]) == pytest.approx(0.2 / 4)


@pytest.mark.parametrize("kinds", ["ll", "uu", "sq", "lus", "eeu", "lluug", "llllluuuuu"])
@pytest.mark.parametrize("seed", range(3))
def test_the_default_separates_peaked_and_flat_sources(kinds, seed):
    x, mixing = mixture(kinds, seed=seed)
    fit = ica.fit(x, seed=seed)
    assert ica.amari_distance(fit.model.unmixing @ mixing) < 0.04
    assert fit.stop_reason == "converged" and len(fit.history) < 40 and not fit.notes


@pytest.mark.parametrize("samples", [5000, 20000])
@pytest.mark.parametrize("seed", range(3))
def test_lopsided_sources_do_not_trap_it(samples, seed):
    random = np.random.default_rng(seed)
    pulses, ramps = random.random((samples, 3)) < 0.25, random.beta(1, 3, (samples, 2))
    mixing = random.normal(size=(6, 6))
    x = np.column_stack([pulses, ramps, random.laplace(size=samples)]) @ mixing.T
    assert ica.amari_distance(ica.fit(x).model.unmixing @ mixing * [0.43, 0.43, 0.43, 0.19, 0.19, 1.41]) < 0.05


def test_it_agrees_with_fastica():
    x, _ = mixture("llus", 20_000)
    peer = FastICA(random_state=0).fit(x)
    assert ica.amari_distance(ica.fit(x).model.unmixing @ peer.mixing_) < 0.01


def test_likelihood_gradient_and_curvature_match_the_densities():
    random, flat = np.random.default_rng(0), np.array([True, False, True])
    signals, unmixing = random.laplace(size=(3, 1040)), np.eye(3) + 0.3 * random.normal(size=(3, 3))

    def direct(w):
        logs = [np.log(infomax.density(y, kind)).mean() for y, kind in zip(w @ signals, flat, strict=True)]
        return np.log(abs(np.linalg.det(w))) + sum(logs)

    point = infomax.evaluate(unmixing, flat, signals, signals @ signals.T / 1040)
    assert point.log_likelihood == pytest.approx(direct(unmixing), rel=1e-9)
    for i, j in np.ndindex(3, 3):
        nudge = 1e-4 * np.outer(np.eye(3)[i], np.eye(3)[j]) @ unmixing
        up, down = direct(unmixing + nudge), direct(unmixing - nudge)
        assert point.gradient[i, j] == pytest.approx((up - down) / 2e-4, abs=1e-6)
        assert point.curvature[i, j] + (i == j) == pytest.approx((2 * direct(unmixing) - up - down) / 1e-8, rel=1e-4)
    grid = np.linspace(-30, 30, 6001)
    assert [np.trapezoid(infomax.density(grid, kind), grid) for kind in (True, False)] == pytest.approx([1, 1])


def test_peakedness_is_in_standard_errors_of_a_gaussian():
    noise = np.random.default_rng(0).normal(size=(400, 1000))
    noise = (noise - noise.mean(axis=1, keepdims=True)) / noise.std(axis=1, keepdims=True)
    values = infomax.peakedness(np.eye(400), noise)
    assert abs(values.mean()) < 0.2 and values.std() == pytest.approx(1, abs=0.1)


def test_only_a_change_of_density_can_lower_the_likelihood():
    steps = list(ica.Mixtures(mixture("llus")[0]).steps())
    pairs = [(a, b) for a, b in itertools.pairwise(steps) if (a.flat == b.flat).all()]
    assert len(pairs) > 5 and all(b.log_likelihood > a.log_likelihood for a, b in pairs)


def test_bell_sejnowski_is_the_rule_as_written():
    random = np.random.default_rng(0)
    samples, order, start = random.normal(size=(50, 4)), random.permutation(50), np.eye(4)[::-1].copy()
    w = start
    for x in samples[order]:
        w = w + 0.05 * (np.outer(1 - 2 * expit(w @ x), x) + np.linalg.inv(w.T))
    assert bell_sejnowski.visit(start, samples, order, 0.05) == pytest.approx(w, rel=1e-10)


def test_both_methods_reach_the_same_maximum_on_the_recordings():
    truth = mixed("recordings", 5, 0)
    quick, plain = (ica.fit(truth.heard, method=method) for method in ica.METHODS)
    assert truth.distance(quick.model.unmixing) < 0.01 and truth.distance(plain.model.unmixing) < 0.015
    assert 0 <= quick.history[-1] - plain.history[-1] < 0.005
    assert (plain.stop_reason, len(plain.history), plain.notes) == ("annealed", 16, ())


def test_bell_sejnowski_fails_on_flat_sources_and_says_so():
    x, mixing = mixture("uu")
    fit = ica.fit(x, method="bell-sejnowski")
    assert ica.amari_distance(fit.model.unmixing @ mixing) > 0.5
    assert "cannot separate flat sources" in fit.notes[0]
    assert "may have run out" in ica.fit(mixture("ll", 500)[0], method="bell-sejnowski").notes[-1]


def test_gaussian_sources_are_named():
    fit = ica.fit(mixture("ggl")[0])
    assert sorted(fit.shapes) == ["Gaussian", "Gaussian", "peaked"]
    assert "cannot be told from Gaussian noise" in fit.notes[0]


def test_the_result_is_the_same_for_any_seed_and_units():
    x, _ = mixture("lus", 20_000)
    model, moved = ica.fit(x).model, x * [1e-9, 1, 1e9] + [0, 1e3, 0]
    sources = model.separate(x)
    assert ica.fit(moved, seed=5).model.separate(moved) == pytest.approx(sources, abs=2e-3)
    assert sources.std(axis=0) == pytest.approx(1) and model.mix(sources) == pytest.approx(x)


def test_a_source_that_is_seldom_heard_is_found_in_a_long_signal():
    sources = np.random.default_rng(0).laplace(size=(100_000, 3))
    sources[3:, 0] = 0
    mixing = np.eye(3) + 0.5
    assert ica.amari_distance(ica.fit(sources @ mixing.T).model.unmixing @ mixing * sources.std(axis=0)) < 0.02


def test_gaps_and_spare_channels():
    x, mixing = mixture("lu")
    wide = np.column_stack([x, x @ [1, -2], np.full(len(x), 0.1)])
    wide[:7, 1] = np.nan
    before, fit = wide.copy(), ica.fit(wide)
    assert ica.amari_distance(fit.model.unmixing @ np.vstack([mixing, [1, -2] @ mixing, [0, 0]])) < 0.03
    assert "7 of 6,000" in fit.notes[0] and "4 hold 2 sources" in fit.notes[1]
    assert np.isnan(fit.model.separate(wide)).any(axis=1).sum() == 7
    assert np.array_equal(wide, before, equal_nan=True)
    assert ica.fit(mixture("lul")[0], 2).model.unmixing.shape == (2, 3)


def test_the_stop_reason_is_true():
    x, _ = mixture("lus")
    capped = ica.fit(x, max_iterations=2)
    assert (capped.stop_reason, len(capped.history)) == ("max_iterations", 2) and "still changing" in capped.notes[-1]
    assert ica.fit(x, tolerance=None).stop_reason == "stalled"


X = mixture("lu", 100)[0]


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (X[:, 0], {}, "at least 2 channels"),
        (X.T, {}, "transpose"),
        (X[:, [0, 0]], {}, "copies of one signal"),
        (X * 0, {}, "constant"),
        (X * [1, np.inf], {}, "sample 1 of channel 2"),
        ([["a", "b"]], {}, "table of numbers"),
        (X, {"sources": 3}, "from 2 to 2"),
        (X, {"method": "fast"}, "no method"),
        (X, {"method": "bell-sejnowski", "rates": []}, "learning rate"),
        (X, {"method": "bell-sejnowski", "rates": [1e200]}, "blew up"),
        (X[:, [0, 1, 1]], {"method": "bell-sejnowski"}, "one source a channel"),
    ],
)
def test_bad_input(x, options, message):
    with pytest.raises(InputError, match=message):
        ica.fit(x, **options)


@pytest.mark.parametrize("count, size", [(1, 1e4), (5, 50), (5, 1000), (40, 100)])
def test_a_few_wild_samples_do_not_spoil_the_separation(count, size):
    random = np.random.default_rng(0)
    mixing = random.normal(size=(3, 3))
    x = random.laplace(size=(20_000, 3)) @ mixing.T
    x[:count] += random.normal(size=(count, 3)) * size
    fit = ica.fit(x)
    assert ica.amari_distance(fit.model.unmixing @ mixing) < 0.02 and "Wild samples" in fit.notes[0]


def test_the_spikes_of_a_source_are_not_taken_for_glitches():
    random = np.random.default_rng(0)
    sources, mixing = random.laplace(size=(20_000, 3)), random.normal(size=(3, 3))
    sources[:, 0] = 100.0 * (np.arange(20_000) % 2000 == 0)
    fit = ica.fit(sources @ mixing.T)
    assert ica.amari_distance(fit.model.unmixing @ mixing) < 0.02 and not any("Wild" in note for note in fit.notes)
