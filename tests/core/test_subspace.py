import json

import numpy as np
import pytest
from scipy import signal, stats
from support import validation

from inferlab.core.detection import limits, traffic
from inferlab.core.detection.subspace import Detector
from inferlab.core.detection.subspace_fit import fit, ordinary
from inferlab.core.errors import InputError
from inferlab.core.io import plant
from inferlab.core.latent import pca

UNEVEN = [10] + [1] * 36
TEXTBOOK = {"scaling": "none", "robust": False, "inside": False}


def rows(kind="gaussian", count=3500, columns=10, seed=0):
    """Three common factors, and noise of some kind."""
    random = np.random.default_rng(seed)
    factors = random.normal(size=(count, 3))
    noise = random.standard_t(3, (count, columns)) if kind == "student" else random.normal(size=(count, columns))
    if kind == "autoregressive":
        factors, noise = (signal.lfilter([0.436], [1, -0.9], part, axis=0) for part in (factors, noise))
    x = factors @ random.normal(size=(3, columns)) + 0.5 * noise
    if kind == "rare counts":
        x[:, 0] = random.poisson(0.02, count)
    if kind == "gaps":
        x[:500][random.random((500, columns)) < 0.1] = np.nan
    return np.exp(x / 2) if kind == "log-normal" else x


def test_known_limits():
    assert limits.gaussian(UNEVEN, 0.01) == pytest.approx(104.613, abs=1e-3)
    assert limits.jackson_mudholkar(UNEVEN, 0.01) == pytest.approx(127.677, abs=1e-3)
    assert limits.jackson_mudholkar(UNEVEN, 0.01, signed=False) == pytest.approx(22.367, abs=1e-3)
    assert limits.mean_plus_sigma(10, 2, 0.025) == pytest.approx(10 + 2 * 1.959964)


@pytest.mark.parametrize("count", [1, 3, 500])
@pytest.mark.parametrize("rate", [0.5, 0.01, 1e-12])
def test_equal_variances_give_chi_square(count, rate):
    assert limits.gaussian([1e20] * count, rate) == pytest.approx(1e20 * stats.chi2.isf(rate, count), rel=1e-8)


def test_jackson_mudholkar_where_it_breaks_down():
    level = [4] + [1] * 8  # 2 φ1 φ3 = 3 φ2²
    assert limits.exponent(level) == pytest.approx(0, abs=1e-15)
    expected = 12 * np.exp(2.326348 * np.sqrt(48) / 12 - 24 / 144)
    assert limits.jackson_mudholkar(level, 0.01) == pytest.approx(expected)
    assert limits.jackson_mudholkar([10] + [0.1] * 2000, 1e-9) == np.inf
    with pytest.raises(InputError, match="fewer components"):
        limits.jackson_mudholkar([0, 0], 0.01)


def test_a_tail_inverts_and_extends_a_power_law():
    tail = limits.Tail.of((np.arange(1, 1001) / 1001) ** -0.5)
    assert [tail.limit(0.3), tail.limit(0.01)] == pytest.approx([0.3**-0.5, 10])
    assert np.log10(tail.limit(1e-6) / tail.limit(1e-5)) == pytest.approx(0.5, rel=0.1)
    for rate in (0.3, 0.01, 1e-5):
        assert tail.surprise(tail.limit(rate)) == pytest.approx(-np.log(rate))


def test_scores_match_their_definitions_by_row_and_by_array():
    x = rows(count=600)
    detector = fit(x[:500], 3, **TEXTBOOK)
    variances, vectors = np.linalg.eigh(np.cov(x[:500].T))
    turned = (x[500:] - x[:500].mean(axis=0)) @ vectors
    scores = detector.score(x[500:])
    assert scores.residual == pytest.approx((turned[:, :-3] ** 2).sum(axis=1))
    assert scores.inside == pytest.approx((turned[:, -3:] ** 2 / variances[-3:]).sum(axis=1))
    x[500::3, 2] = np.nan
    singly = [detector.score(row) for row in x[500:]]
    for one, whole in zip(zip(*singly, strict=True), detector.score(x[500:]), strict=True):
        np.testing.assert_allclose(np.array(one, dtype=float), whole.astype(float), rtol=1e-12)


@pytest.mark.parametrize("kind", ["gaussian", "autoregressive", "student", "log-normal", "rare counts", "gaps"])
def test_the_false_alarm_rate_is_about_as_asked(kind):
    samples = (rows(kind, seed=seed) for seed in range(12))
    measured = np.mean([fit(x[:500]).score(x[500:]).alarm.mean() for x in samples])
    assert 0.002 < measured < 0.02


@pytest.fixture(scope="module")
def chemical():
    return fit(plant.load("d00"))


def test_tennessee_eastman(chemical):
    assert chemical.score(plant.load("d00_te")).alarm.mean() <= 0.03
    for fault in ("d01_te", "d04_te"):
        assert chemical.score(plant.load(fault)[160:]).alarm.mean() >= 0.95
    assert plant.SENSORS[chemical.blame(plant.load("d04_te")[200]).leaders[0]] == "XMV10"  # the cooling-water valve


@pytest.mark.parametrize(("size", "in_sample"), [(9, 0.08), (31, 0.23)])
def test_a_limit_from_the_training_rows_alarms_too_often_on_the_plant(size, in_sample):
    detector = fit(plant.load("d00"), size, scaling="standard", inside=False, robust=False)
    seen, unseen = detector.score(plant.load("d00")), detector.score(plant.load("d00_te"))
    assert (unseen.residual > np.quantile(seen.residual, 0.99)).mean() == pytest.approx(in_sample, abs=0.005)
    assert unseen.alarm.mean() <= 0.024


def test_units_and_offsets_do_not_matter(chemical):
    units, test = np.logspace(-8, 8, 52), plant.load("d04_te")
    scores = fit((plant.load("d00") + 7) * units).score((test + 7) * units)
    assert scores.residual == pytest.approx(chemical.score(test).residual, rel=1e-6)
    assert (scores.alarm == chemical.score(test).alarm).all()


def test_known_counts_on_the_real_abilene_week():
    x = np.loadtxt(validation("abilene/links.dat"))

    def alarms(size, limit):
        return fit(x, size, false_alarm_rate=0.001, limit=limit, **TEXTBOOK).score(x).alarm.sum()

    assert [alarms(size, "printed") for size in (1, 2, 3, 4)] == [1008, 1007, 1005, 14]
    assert [alarms(size, "jackson-mudholkar") for size in (1, 2, 3)] == [0, 5, 10]


def test_t_squared_finds_what_lies_inside_the_subspace():
    detector = fit(rows()[:500], 3)
    far = detector.pca.restore([8 * np.sqrt(detector.pca.variances[0]), 0, 0])
    assert detector.score(far).alarm and detector.blame(far).cause == "inside"
    assert not detector.retuned(inside=False).score(far).alarm


def test_blame_names_the_column_and_its_usual_value():
    x = rows()
    detector, row = fit(x[:500]), x[600].copy()
    row[4] += 15
    row[7] = np.nan
    blame = detector.blame(row)
    assert blame.leaders[0] == 4 and blame.shares[7] == 0 and blame.shares.sum() == pytest.approx(1)
    assert blame.expected[4] == pytest.approx(x[600, 4], abs=2)


def test_constant_and_copied_columns():
    x = rows()
    wider = np.column_stack([x, np.full(len(x), 0.1), 3 * x[:, 0]])
    detector = fit(wider[:500])
    assert detector.score(wider[500:]).alarm.mean() < 0.03
    row = wider[:500].mean(axis=0) + 1e-3 * (np.arange(12) == 10)
    assert detector.score(row).alarm and detector.blame(row)[::2] == ("constant", [10])


@pytest.mark.parametrize("kind", ["rare counts", "spikes"])
def test_erratic_columns_do_not_hide_faults_in_the_others(kind):
    random = np.random.default_rng(0)
    erratic = random.random((4000, 3)) < 0.003 if kind == "rare counts" else random.standard_t(2, (4000, 3))
    x = np.column_stack([rows(count=4000, columns=17), erratic])
    detector, later = fit(x[:1000]), x[1000:]
    assert detector.score(later).alarm.mean() < 0.02
    later[np.arange(3000), np.arange(3000) % 17] += 5  # ten deviations of the noise
    assert detector.score(later).alarm.mean() > 0.75


def test_columns_at_the_ends_of_the_float_range():
    x = rows(count=300)
    units = [1e140, 1e-140] + [1] * 8
    detector = fit(x * units)
    assert detector.score(x * units).residual == pytest.approx(fit(x).score(x).residual)
    assert detector.score(np.full(10, 1e300)).alarm
    assert np.isfinite(fit(x * [1e-200, *units[1:]]).residual_limit)
    assert np.isfinite(fit(x * 1e140, scaling="none", limit="mean-sigma").residual_limit)


def test_gross_anomalies_in_training_do_not_hide_later_ones():
    x = rows()
    dirty, test = x[:500].copy(), x[500:] + 6 * (np.arange(10) == 2)
    dirty[100:110, 2] = 9999
    assert fit(dirty).set_aside == tuple(range(100, 110))
    assert fit(dirty).score(test).alarm.mean() > 0.95
    assert fit(dirty, robust=False).score(test).alarm.mean() < 0.05
    assert fit(dirty, robust=False, trim=0.02).set_aside == tuple(range(100, 110))


@pytest.mark.parametrize("shape", [(60, 8), (20, 50)])
def test_noise_is_each_columns_spread_given_the_others(shape):
    x = np.random.default_rng(0).uniform(size=shape).cumsum(axis=1)
    ridge = max(0.01, (shape[1] / shape[0]) ** 3)
    shrunk = (np.corrcoef(x.T) + ridge * np.eye(shape[1])) / (1 + ridge)
    expected = x.std(axis=0, ddof=1) / np.sqrt(np.diag(np.linalg.inv(shrunk)))
    assert ordinary(x, scaling="noise").scale == pytest.approx(expected)


def test_more_columns_than_rows_one_column_and_extreme_rows():
    wide = rows(count=1060, columns=100)
    assert fit(wide[:60]).score(wide[60:]).alarm.mean() < 0.03
    single = fit(wide[:500, :1])
    assert single.score([[np.inf], [-1e300], [np.nan], [0]]).alarm.tolist() == [True, True, False, False]


def test_a_saved_model_gives_the_same_scores(chemical):
    fields, test = json.loads(json.dumps(chemical.to_json(), allow_nan=False)), plant.load("d11_te")
    loaded = Detector.from_json(fields)
    assert (loaded.surprise(loaded.score(test)) == chemical.surprise(chemical.score(test))).all()
    for damage in ({"mean": [1, 2]}, {"scale": [0] * 52}, {"variances": [1]}, {"components": [[1] * 52]}):
        with pytest.raises(InputError, match="fit it again"):
            Detector.from_json(fields | damage)


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"components": 10}, "keep 0 to 9"),
        ({"false_alarm_rate": 1}, "0.01"),
        ({"trim": 0.5}, "trim"),
        ({"limit": "x"}, "no limit"),
    ],
)
def test_bad_choices(how, cause):
    with pytest.raises(InputError, match=cause):
        fit(rows(count=100), **how)


def test_simulated_bursts_are_blamed_on_their_routes():
    made = traffic.simulate()
    assert made.values.shape == (4 * 1008, 41) and made.values.min() > 0
    detector = fit(made.values[:1008][~made.abnormal[:1008]])
    found = [event for event in made.events[:14] if detector.score(made.values[event.rows[0]]).alarm]
    assert len(found) >= 8
    for event in found:
        assert traffic.routing()[detector.blame(made.values[event.rows[0]]).leaders[0], event.flows].any()


def test_simulated_traffic_resembles_the_real_week():
    def character(x):
        z = (x - x.mean(axis=0)) / x.std(axis=0)
        echoes = [np.median((z[lag:] * z[:-lag]).mean(axis=0)) for lag in (1, 6, 144)]
        return [*np.cumsum(pca.fit(x).shares)[[0, 1, 3]], *echoes, np.median(x.std(axis=0) / x.mean(axis=0))]

    real = np.loadtxt(validation("abilene/links.dat"))
    assert list(traffic.LINKS) == validation("abilene/link-names.txt").read_text().split()
    assert character(traffic.simulate().values[:1008]) == pytest.approx(character(real), abs=0.1)
