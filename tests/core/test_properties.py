"""What must hold of every model, on seeded random data. PROPERTY_SEEDS=200 makes a longer search."""

import itertools
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from inferlab.core.alphabet import Alphabet
from inferlab.core.detection import cusum, sprt, subspace, subspace_fit
from inferlab.core.detection.monitor import Monitor
from inferlab.core.emissions.gaussian import COVARIANCES
from inferlab.core.errors import InputError
from inferlab.core.experiments.conference import simulate
from inferlab.core.io import bif, bundled
from inferlab.core.latent import ica, mixture, pca, reviewers
from inferlab.core.networks.junction_tree import JunctionTree
from inferlab.core.networks.network import Network, Table
from inferlab.core.sequences import context, crf, denoise, hmm, markov, naive_bayes
from inferlab.core.sequences.restore import restore

SHORT = {"restarts": 1, "max_iterations": 8, "tolerance": None}
EMISSIONS = ("categorical", "gaussian", "bernoulli")
NAMES = ["", "nan", "None", "é 日本", '"],\n[', "0"]  # in no sorted order, and each a trap for some reader
OFFSET = 1e9


@pytest.fixture(params=range(int(os.environ.get("PROPERTY_SEEDS", "3"))))
def random(request):
    return np.random.default_rng(request.param)


def table(random, rows=150, columns=3, gaps=0.0):
    """Three clusters, in runs, on a grid that adding OFFSET leaves exact."""
    centres = random.normal(0, 4, (3, columns))[np.repeat(random.integers(3, size=rows), 5)[:rows]]
    x = np.round((centres + random.normal(size=(rows, columns))) * 2**20) / 2**20
    return np.where(random.random(x.shape) < gaps, np.nan, x)


def awkward_table(random):
    """Columns of the kinds that break a covariance, in any units."""
    x = table(random, random.integers(12, 120), 4)
    spoilt = [
        x[:, 0],
        x[:, 1].round(),
        np.maximum(x[:, 2], 0),
        x[:, 0] + x[:, 3],
        x[:, 3],
        np.ones(len(x)),
        x[:, 1] ** 5,
    ]
    x = np.column_stack(spoilt)[:, random.permutation(7)[: random.integers(1, 6)]]
    x[1:][random.random(x[1:].shape) < random.choice([0, 0.15])] = np.nan
    return x * 10.0 ** random.integers(-8, 9, x.shape[1])


def mixed(random, rows=2000):
    sources = np.column_stack([random.laplace(size=rows), random.uniform(-2, 2, rows), random.laplace(size=rows)])
    return np.round(sources @ (random.normal(size=(3, 3)) / 3 + np.eye(3)) * 2**20) / 2**20


def pieces(random, x, count=5):
    """Cut anywhere, so that some pieces may be empty."""
    cuts = np.sort(random.integers(len(x) + 1, size=count - 1))
    return [x[begin:end] for begin, end in itertools.pairwise([0, *cuts, len(x)])]


def observations(random, emission, length=120):
    """One sequence, with gaps."""
    if emission == "categorical":
        return [None if code == 6 else NAMES[code] for code in np.repeat(random.integers(7, size=length // 2), 2)]
    x = table(random, length, gaps=0.1)
    return x if emission == "gaussian" else np.where(np.isnan(x), np.nan, x > 0)


def labelled(random):
    x = table(random, 80)
    return x, (x @ random.normal(size=(3, 4)) + 3 * random.gumbel(size=(80, 4))).argmax(axis=1)


def tree(random):
    sizes = random.integers(2, 5, 6)
    parents = [random.permutation(node)[:2] for node in range(6)]
    return sizes, parents, [random.dirichlet(np.ones(n), sizes[p]) for n, p in zip(sizes, parents, strict=True)]


def assert_distributions(*tables):
    for values in tables:
        assert np.min(values, initial=0) >= 0
        assert_allclose(np.sum(values, axis=-1), 1, atol=1e-9)


def assert_never_falls(history):
    assert np.diff(history).min(initial=0) >= -1e-8 * max(np.abs(history).max(), 1)


# Distributions sum to one


@pytest.mark.parametrize("emission", EMISSIONS)
def test_an_hmm_gives_distributions_that_agree(random, emission):
    x, states = observations(random, emission), random.choice([1, 2, 8, 9, 17, 33])
    model = hmm.fit(x, states, emission=emission, pseudocount=random.choice([0, 0.01]), **SHORT).model
    smoothed, pairs = model.smooth(x), model.pair_marginals(x)
    assert_distributions(model.start, model.transition, model.stationary(), model.forecast(x, 3))
    assert_distributions(model.filter(x), smoothed)
    assert_allclose(pairs.sum(axis=2), smoothed[:-1], atol=1e-9)
    assert_allclose(pairs.sum(axis=1), smoothed[1:], atol=1e-9)
    assert model.viterbi(x)[1] <= model.log_likelihood(x) + 1e-7


def test_all_sequences_together_have_probability_one(random):
    x, every = pieces(random, random.integers(3, size=12)), np.array(list(itertools.product(range(3), repeat=4)))
    for model in (
        hmm.fit(x, 2, alphabet=range(4), pseudocount=0, **SHORT).model,
        markov.fit(x, random.choice([0, 0.5]), alphabet=range(3), back_off=random.random() < 0.5),
    ):
        assert_distributions(np.exp(model.sequence_log_likelihoods(every)))
    field = crf.CRF(random.normal(size=(3, 2)), random.normal(0, 20, (3, 3)), random.normal(size=3))
    features = [random.normal(0, 30, (4, 2))] * len(every)
    assert_distributions(np.exp(field.sequence_log_likelihoods(features, every)), *field.marginals(features))


def test_a_context_model_gives_distributions_however_little_it_saw(random):
    size = random.integers(2, 9)
    text = np.append(0, random.integers(size + 1, size=random.choice([0, 3, 400])))
    model = context.fit(text, Alphabet(range(size)), random.integers(1, 9))
    assert_allclose(model.probability.sum(axis=1), 1, atol=1e-5)
    channel = denoise.channel(size, 0.3, random.choice([0, 0.3]))
    received = denoise.transmit(random.integers(size, size=200), channel)
    assert_distributions(*model.infer(channel, received, width=random.choice([1, 5, 600])))


def test_far_rows_and_blank_rows_get_distributions(random):
    x = table(random, gaps=0.1)
    rows = np.array([[np.nan] * 3, [1e30, 0, np.nan], [-1e8, 1e8, 1e8], *x[:5]])
    model = mixture.fit(x, 3, covariance=random.choice(COVARIANCES), **SHORT).model
    assert_distributions(model.weights, model.responsibilities(rows))
    assert_allclose(model.responsibilities(rows)[0], model.weights)
    classes = naive_bayes.fit(x, model.predict(x), emission="gaussian")
    assert_distributions(classes.prior, classes.marginals(rows), hmm.fit(x, 3, **SHORT).model.smooth(rows))
    assert_distributions(pca.fit(x).shares, subspace_fit.fit(x).blame(rows[1]).shares)


def test_a_mixture_density_integrates_to_one(random):
    model = mixture.fit(table(random, columns=1), 3, **SHORT).model
    grid = np.unique(model.means + np.sqrt(model.emission.variances) * np.linspace(-8, 8, 4001))
    assert np.trapezoid(np.exp(model.log_density(grid)), grid) == pytest.approx(1, abs=1e-4)


# EM never falls


@pytest.mark.parametrize("covariance", COVARIANCES)
@pytest.mark.parametrize("family", [hmm, mixture], ids=["hmm", "mixture"])
def test_em_never_falls_on_awkward_tables(random, family, covariance):
    x, how = awkward_table(random), {"covariance": covariance, "prior": random.choice([0, 0, 2])}
    assert_never_falls(family.fit(x, random.integers(1, 6), **how, **SHORT | {"max_iterations": 15}).history)


@pytest.mark.parametrize("emission", EMISSIONS)
def test_em_never_falls_on_ragged_sequences_whatever_is_held_fixed(random, emission):
    x = pieces(random, observations(random, emission), 12)
    start = hmm.fit(x, 3, emission=emission, restarts=1, max_iterations=0)
    for fixed in (), ("start",), ("transition",), ("emission",):
        fit = hmm.fit(x, initial=start.model, fixed=fixed, pseudocount=0, **SHORT)
        assert_never_falls([start.log_likelihood, *fit.history])
        assert fit.log_likelihood == pytest.approx(fit.model.log_likelihood(x))


@pytest.mark.parametrize("method", reviewers.METHODS)
def test_em_never_falls_on_sparse_panels_with_whole_scores(random, method):
    panel = reviewers.Panel(*random.integers(20, size=(2, 40)).tolist(), random.integers(1, 4, 40))
    fit = reviewers.fit(panel, method, max_iterations=40, tolerance=None)
    assert_never_falls(fit.history)
    assert (fit.errors > 0).all() and np.isfinite(fit.errors).all()


def test_fit_steps_are_the_steps_of_fit(random):
    x, panel = table(random), simulate(12, 6, 3, 1.0, 0.7, 0).panel
    for family, arguments, how in (hmm, (x, 2), SHORT), (mixture, (x, 2), SHORT), (reviewers, (panel,), {}):
        steps = family.fit_steps(*arguments, **how)
        assert tuple(step.objective for step in steps) == family.fit(*arguments, **how).history
    signals = mixed(random)
    assert tuple(step.log_likelihood for step in ica.fit_steps(signals)) == ica.fit(signals).history


# Units, offsets, names and threads do not matter


@pytest.fixture(params=["units", "offset"])
def moved(request, random):
    """A change of the units of three columns, and those units."""
    units = 10.0 ** random.uniform(-12, 12, 3) if request.param == "units" else np.ones(3)
    offsets = OFFSET * np.array([1, -1, 0]) if request.param == "offset" else 0
    return lambda x: x * units + offsets, units


@pytest.mark.parametrize("covariance", ["full", "diagonal", "tied"])
def test_gaussian_models_with_gaps_and_a_prior_ignore_units(random, moved, covariance):
    (move, units), x = moved, table(random, gaps=0.05)
    how = {"covariance": covariance, "prior": random.choice([0, 1]), **SHORT}
    stretch = (~np.isnan(x) * np.log(units)).sum()
    for family, posterior in (hmm, hmm.HMM.smooth), (mixture, mixture.Mixture.responsibilities):
        fit, other = family.fit(x, 3, **how), family.fit(move(x), 3, **how)
        assert other.log_likelihood + stretch == pytest.approx(fit.log_likelihood, abs=1e-3)
        assert_allclose(posterior(other.model, move(x)), posterior(fit.model, x), atol=1e-4)


def test_components_and_alarms_ignore_units(random, moved):
    move, x = moved[0], mixed(random)
    assert_allclose(ica.fit(move(x)).model.separate(move(x)), ica.fit(x).model.separate(x), atol=1e-3)
    x, later = table(random, gaps=0.03), table(random, gaps=0.03)
    model, other = pca.fit(x, standardise=True), pca.fit(move(x), standardise=True)
    assert_allclose(other.project(move(later)), model.project(later), atol=1e-4)
    detector, other = subspace_fit.fit(x), subspace_fit.fit(move(x))
    assert_allclose(other.surprise(other.score(move(later))), detector.surprise(detector.score(later)), atol=1e-3)


@pytest.mark.parametrize("correlations", [True, False])
def test_an_unpenalised_crf_ignores_units(random, moved, correlations, monkeypatch):
    """The labels are noisy enough for a finite optimum, and one feature is a second constant beside the bias."""
    monkeypatch.setattr("inferlab.core.sequences.curvature.FULL", 300 if correlations else 0)
    move, x = moved[0], table(random, 300)
    y = (x - x.mean(axis=0) + 15 * random.gumbel(size=x.shape)).argmax(axis=1)
    fit, other = (crf.fit(one, y, 0, bias=True) for one in (x, np.column_stack([move(x), np.full(300, 5.3)])))
    assert fit.stop_reason == "converged"
    assert other.log_likelihood == pytest.approx(fit.log_likelihood, abs=0.01)


@pytest.mark.parametrize("kind", ["level", "slow", "counts"])
def test_a_monitor_ignores_an_offset(random, kind):
    x = np.round(random.normal(size=2500) * 2**20) / 2**20
    x = {"level": x, "slow": np.convolve(x, np.ones(16), "same"), "counts": random.poisson(4, 2500)}[kind]
    x = x + np.repeat([0, 12], [1500, 1000])
    alarms, others = ([(a.row, a.kind, a.start) for a in Monitor().scan(x + offset)] for offset in (0, OFFSET))
    assert alarms and others == alarms


def test_sequence_models_ignore_what_symbols_are_called(random):
    codes = pieces(random, random.permutation(np.arange(90) % 6))
    words = [[NAMES[code] for code in part] for part in codes]
    assert markov.fit(words).log_likelihood(words) == pytest.approx(markov.fit(codes).log_likelihood(codes))
    fit, other = hmm.fit(codes, 3, **SHORT), hmm.fit(words, 3, **SHORT)
    assert other.history == pytest.approx(fit.history)
    x, y = labelled(random)
    fit, other = crf.fit(x, y), crf.fit(x, [NAMES[label] for label in y])
    assert other.model.viterbi(x)[0].tolist() == [NAMES[label] for label in fit.model.viterbi(x)[0]]


def test_a_context_model_ignores_the_order_of_its_alphabet(random):
    text, order, channel = random.integers(4, size=300), np.append(random.permutation(4), 4), denoise.channel(4, 0.4)
    received = denoise.transmit(text, channel)
    plain, other = (
        context.fit(to[text], Alphabet("abcd")).infer(channel, to[received]) for to in (np.arange(5), order)
    )
    assert_allclose(other[1][:, order[:4]], plain[1], atol=1e-6)


def test_calibration_ignores_names_the_order_of_reviews_and_an_offset(random):
    panel = simulate(20, 8, 3, 1.0, 0.7, random.integers(1000)).panel
    order = random.permutation(len(panel))
    items, people = (side.index[order].astype(str).tolist() for side in (panel.items, panel.reviewers))
    fit, other = reviewers.fit(panel), reviewers.fit(reviewers.Panel(items, people, panel.scores[order] + OFFSET))
    places = np.array(other.panel.items.names, dtype=int)
    assert_allclose(other.model.scores - OFFSET, fit.model.scores[places], atol=1e-3)
    assert_allclose(other.errors, fit.errors[places], rtol=1e-3)


def test_a_network_ignores_names_and_the_order_of_its_nodes(random):
    sizes, parents, tables = tree(random)
    found = []
    for names, order in (list("abcdef"), range(6)), ([f"v {name}" for name in NAMES], random.permutation(6)):
        nodes = [Table(names[n], names[: sizes[n]], tables[n], [names[p] for p in parents[n]]) for n in order]
        beliefs = JunctionTree(Network(nodes)).query({names[5]: names[1], names[2]: names[0]})
        marginals = [list(beliefs.marginals[name].values()) for name in names]
        assert_distributions(*marginals)
        found.append([beliefs.log_evidence, *itertools.chain(*marginals)])
    assert_allclose(*found, atol=1e-12)


def test_threads_that_share_models_do_not_disturb_one_another():
    random = np.random.default_rng(0)
    x, (features, labels), signals = table(random, 3000, gaps=0.01), labelled(random), mixed(random)
    junction, chain = JunctionTree(bif.read(bundled.path("networks/asia.bif"))), hmm.fit(x, 9, **SHORT).model
    work = [
        lambda jobs: hmm.fit(x, 3, **SHORT | {"restarts": 3, "max_iterations": 3}, jobs=jobs).restart_objectives,
        lambda jobs: mixture.fit(x, 4, **SHORT | {"restarts": 3, "max_iterations": 3}, jobs=jobs).restart_objectives,
        lambda jobs: crf.fit([features] * 60, [labels] * 60, max_iterations=5, jobs=jobs).history,
        lambda jobs: chain.smooth(x).tolist(),
        lambda jobs: ica.fit(signals).history,
        lambda jobs: subspace_fit.fit(x[:300]).residual_limit,
        lambda jobs: junction.query({"dysp": "yes"}).marginals,
    ]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda one: one(3), [one for one in work for _ in range(2)]))
    assert together[::2] == together[1::2] == [one(1) for one in work]


# Streaming equals batch


@pytest.mark.parametrize("emission", EMISSIONS)
def test_a_stream_cut_anywhere_equals_its_sequences(random, emission):
    x = observations(random, emission)
    model = hmm.fit(x, random.choice([2, 11]), emission=emission, pseudocount=random.choice([0, 1]), **SHORT).model
    sequences = [part for part in pieces(random, x) if len(part)]
    model = model.with_start(np.full(model.states, 1 / model.states))
    begins, stream = np.concatenate([np.arange(len(part)) == 0 for part in sequences]), hmm.Stream(model)
    cuts = [0, *np.sort(random.integers(len(x), size=30)), len(x)]
    filtered = [stream.filter(x[begin:end], begins[begin:end]) for begin, end in itertools.pairwise(cuts)]
    assert_allclose(np.concatenate(filtered), np.concatenate(model.filter(sequences)), atol=1e-9)
    assert stream.log_likelihood == pytest.approx(model.log_likelihood(sequences))


def test_detectors_cut_anywhere_equal_the_whole_despite_gaps(random):
    x = random.normal(np.repeat([0, 5, *random.normal(0, 2, 4)], 400)) + 3 * np.sin(np.arange(2400) * np.pi / 12)
    x[random.random(2400) < 0.05] = np.nan
    parts, monitor = pieces(random, x, 40), Monitor(period=24, baseline=200)
    whole = monitor.copy().scan(x)
    assert whole and [alarm for part in parts for alarm in monitor.scan(part)] == whole
    detector, alarms = cusum.Cusum(sides=2), []
    whole = detector.scan(x)
    for part in parts:
        scan = detector.scan(part)
        detector, alarms = scan.detector, [*alarms, *scan.alarms]
    assert alarms == whole.alarms.tolist() and detector == whole.detector


def test_restoring_in_windows_equals_restoring_at_once(random, monkeypatch):
    text = bundled.alice_chapters()[random.integers(12)][:3000]
    noisy = "".join("*" if draw < 0.2 else c for c, draw in zip(text[:700], random.random(700), strict=True))
    whole = restore(noisy, training=text)
    monkeypatch.setattr("inferlab.core.sequences.beam._WINDOW", 37)
    monkeypatch.setattr("inferlab.core.sequences.restore._PART", 211)
    assert_allclose(restore(noisy, training=text).posterior, whole.posterior, atol=1e-6)


# A saved model scores identically


@pytest.mark.parametrize("covariance", COVARIANCES)
@pytest.mark.parametrize("family", [hmm, mixture], ids=["hmm", "mixture"])
def test_a_saved_gaussian_model_scores_identically(random, family, covariance):
    x = awkward_table(random)
    model = family.fit(x, 3, covariance=covariance, **SHORT).model
    model.save("model.json")
    again = family.load("model.json")
    assert again.log_likelihood(x) == model.log_likelihood(x)
    assert_array_equal(again.sample(5).observations, model.sample(5).observations)


def test_other_saved_models_score_identically(random):
    words, bits, rows = observations(random, "categorical"), observations(random, "bernoulli"), table(random, gaps=0.05)
    x, y = labelled(random)
    y = [NAMES[label] for label in y]
    for family, model, score in [
        (hmm, hmm.fit(words, 3, pseudocount=0, **SHORT).model, lambda model: model.step_log_likelihoods(words)),
        (hmm, hmm.fit(bits, 3, emission="bernoulli", **SHORT).model, lambda model: model.step_log_likelihoods(bits)),
        (markov, markov.fit(words, back_off=False), lambda model: model.step_log_likelihoods(words[::-1])),
        (crf, crf.fit(x, y, bias=True).model, lambda model: model.log_likelihood(x, y)),
        (subspace, subspace_fit.fit(rows * 1e-7 + 1), lambda model: model.surprise(model.score(rows * 2e-7 + 1))),
    ]:
        model.save("model.json", overwrite=True)
        assert_array_equal(score(family.load("model.json")), score(model))


# Every way to write a gap means the same


def test_none_nan_and_a_mask_are_the_same_gap():
    x = table(np.random.default_rng(0), 600, gaps=0.05)
    masked = np.ma.masked_array(np.nan_to_num(x, nan=999.0), np.isnan(x))
    model, detector = pca.fit(x), subspace_fit.fit(x)
    for result in [
        lambda x: hmm.fit(x, 2, **SHORT).history,
        lambda x: mixture.fit(x, 2, **SHORT).history,
        lambda x: pca.fit(x).components,
        lambda x: model.project(x),
        lambda x: ica.fit(x, max_iterations=2).model.separate(x),
        lambda x: subspace_fit.fit(x).residual_limit,
        lambda x: detector.score(x).residual,
        lambda x: reviewers.fit(reviewers.Panel.of_grid(x), max_iterations=3).errors,
    ]:
        assert_allclose(result(masked), result(x))
        assert_allclose(result(masked.tolist()), result(x))
    for result in (lambda x: cusum.Cusum().scan(x).up.tolist(), lambda x: Monitor(baseline=20).scan(x)):
        assert result(masked[:, 0]) == result(masked[:, 0].tolist()) == result(x[:, 0])


def test_a_masked_sample_is_not_taken_for_evidence():
    with pytest.raises(InputError, match="missing"):
        sprt.Test.wald(0.05, 0.05).scan(sprt.Gaussian().log_ratio(np.ma.masked_array([99.0], [True])))
