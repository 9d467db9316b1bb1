import numpy as np
import pytest
from support import validation

from inferlab.core.detection.monitor import Monitor
from inferlab.core.detection.simulated import NOISES, autoregressive
from inferlab.core.errors import InputError

rng = np.random.default_rng


def kinds(alarms):
    return [(alarm.kind, alarm.direction) for alarm in alarms]


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(("every", "rows", "runs"), [(1_000, 2_000, 15), (10_000, 10_000, 25)])
def test_false_alarms_are_at_most_twice_as_common_as_asked(noise, every, rows, runs):
    alarms = sum(len(Monitor(every).scan(NOISES[noise](rng(seed), 500 + rows))) for seed in range(runs))
    assert alarms <= 2 * runs * rows / every


def test_a_one_sigma_shift_is_found_within_25_rows_on_average():
    delays = []
    for seed in range(300):
        alarms = Monitor(10_000).scan(rng(seed).normal(np.repeat([0, 1], [500, 240])))
        delays.append(alarms[0].row - 500 if alarms else 240)
    assert np.mean(delays) <= 25


@pytest.mark.parametrize("coefficient", [0, 0.9, 0.995])
def test_a_ten_sigma_shift_is_found_at_once(coefficient):
    x = 50 + autoregressive(rng(0), 1000, coefficient) - 10 * (np.arange(1000) >= 700)
    first, shift = Monitor().scan(x)
    assert (first.row, shift.row, shift.start, shift.kind, shift.direction) == (701, 703, 701, "shift", "down")
    assert shift.size == pytest.approx(-10, abs=1.5)


def test_clean_steps_in_a_slow_series_with_bursts_are_found():
    x = autoregressive(rng(0), 1600, 0.8) + np.repeat([0, 10, 0, 9], [800, 200, 300, 300])
    for burst in (20, 250):
        x[burst : burst + 12] -= 15 * np.hanning(12)
    alarms = Monitor().scan(x)
    assert [alarm.start for alarm in alarms if alarm.kind == "shift"] == pytest.approx([801, 1001, 1301], abs=1)
    watcher = Monitor()
    assert [alarm for part in np.array_split(x, 230) for alarm in watcher.scan(part)] == alarms


def test_the_steps_of_a_real_well_log_are_found():
    starts = np.array([alarm.start for alarm in Monitor().scan(np.loadtxt(validation("well_log.txt")))])
    assert all(np.abs(starts - step).min() <= 2 for step in (1071, 1685, 1867, 2048, 2409, 2470, 2532, 2592))
    assert len(starts) <= 14


def test_steps_that_the_baseline_had_are_no_news():
    assert "shift" not in [alarm.kind for alarm in Monitor().scan(rng(0).normal(np.arange(3000) // 150 % 2 * 10))]


@pytest.mark.parametrize(("coefficient", "deviation"), [(0.99, 7), (0.99, 1.8), (0.9, 2.3), (0.9, 0.9)])
def test_a_slow_series_rounded_to_whole_numbers_keeps_the_rate(coefficient, deviation):
    series = [(deviation * autoregressive(rng(seed), 10_500, coefficient)).round() for seed in range(8)]
    assert sum(len(Monitor(10_000).scan(x)) for x in series) <= 2 * 8


def test_it_watches_again_within_50_rows():
    alarms = Monitor().scan(rng(1).normal(np.repeat([0, 3, 0, 3], [600, 55, 55, 500])))
    assert kinds(alarms) == [("shift", "up"), ("shift", "down"), ("shift", "up")]
    assert [alarm.start for alarm in alarms] == pytest.approx([601, 656, 711], abs=2)


@pytest.mark.parametrize("noise", NOISES)
def test_a_lone_spike_is_not_a_shift_and_does_not_hide_the_next(noise):
    x = NOISES[noise](rng(3), 1200)
    x[[200, 700, 1000]] += 1e4
    assert [(alarm.row, alarm.kind) for alarm in Monitor(1e5).scan(x)] == [(701, "spike"), (1001, "spike")]


@pytest.mark.parametrize(("factor", "direction"), [(2.5, "up"), (0.3, "down"), (0, "down")])
def test_a_change_of_spread_is_its_own_kind(factor, direction):
    runs = [Monitor(1e5).scan(rng(seed).normal(20, np.repeat([1, factor], [800, 200]))) for seed in range(20)]
    firsts = [next(alarm for alarm in alarms if alarm.kind != "spike") for alarms in runs]
    assert kinds(firsts).count(("spread", direction)) >= 17
    assert 800 < np.median([alarm.row for alarm in firsts]) < 840
    assert np.median([alarm.after for alarm in firsts]) == pytest.approx(factor, rel=0.2, abs=0.1)


def test_counts_that_rise_alarm_once():
    assert kinds(Monitor().scan(rng(0).poisson(np.repeat([0.05, 1], 1000)))) == [("shift", "up")]


@pytest.mark.parametrize("x", [np.zeros(9000), np.full(9000, 0.1), np.arange(9000), np.arange(9000) % 2])
def test_a_series_with_no_noise_never_alarms(x):
    assert Monitor(1000).scan(x) == []


def test_a_constant_that_moves():
    assert kinds(Monitor().scan(np.repeat([0, 1], 1000))) == [("shift", "up")]


@pytest.mark.parametrize("shape", [np.sin, lambda angle: np.sign(np.sin(angle + 0.01))])
def test_a_cycle_is_removed(shape):
    t = np.arange(4000)
    x = 6 * shape(2 * np.pi * t / 288) + rng(4).normal(size=4000) + 1.5 * (t >= 3000)
    x[::50] = np.nan
    watcher = Monitor(1e5, period=288)
    (alarm,) = watcher.scan(x)
    assert watcher.baseline == 864 and alarm.kind == "shift" and 3000 < alarm.row < 3030


def test_noise_that_grows_with_the_level_is_steadied():
    assert sum(len(Monitor(1000).scan(np.exp(autoregressive(rng(seed), 2500, 0.9)))) for seed in range(10)) <= 20


@pytest.mark.parametrize("noise", ["gaussian", "drifting"])
def test_results_do_not_depend_on_units_or_on_how_rows_are_batched(noise):
    x = NOISES[noise](rng(5), 1500) + np.repeat([0, 4, -9], 500)
    x[::31] = np.nan
    whole, watcher = Monitor(1000, 300).scan(x), Monitor(1000, 300)
    assert len(whole) >= 2 and [alarm for value in x if (alarm := watcher.update(value))] == whole
    for other in (x * 1e-30, x * 1e30, x + 1e6):
        assert [alarm.row for alarm in Monitor(1000, 300).scan(other)] == [alarm.row for alarm in whole]


def test_memory_is_constant():
    watcher = Monitor()
    watcher.scan(rng(6).normal(size=100_000))
    assert sum(np.size(part) for part in vars(watcher).values() if isinstance(part, np.ndarray)) < 25_000


@pytest.mark.parametrize("arguments", [(1,), (1000, 5), (1000, 100, 288), (1000, None, 1), (1000, None, 10**14)])
def test_bad_arguments(arguments):
    with pytest.raises(InputError):
        Monitor(*arguments)
