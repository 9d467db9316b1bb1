import math

import numpy as np
import pytest

from inferlab.core.detection import cusum
from inferlab.core.errors import InputError


@pytest.mark.parametrize(
    ("threshold", "shift", "length"),
    [(3, 0, 117.5957), (3, 0.5, 17.3505), (4, 0, 335.3676), (5, 0, 930.8870), (5, 1, 10.3760)],
)
def test_known_run_lengths(threshold, shift, length):
    assert cusum.run_length(reference=0.5, threshold=threshold, shift=shift, sides=1) == pytest.approx(length, abs=1e-4)


def test_a_huge_run_length_agrees_with_siegmund():
    reach = 50 + 1.166
    assert cusum.run_length(0.5, 50) == pytest.approx(2 * (math.exp(reach) - reach - 1), rel=0.02)


@pytest.mark.parametrize(("sides", "shift"), [(1, 0), (2, 0), (2, -0.5)])
def test_run_lengths_are_what_the_detector_does(sides, shift):
    x = np.random.default_rng(0).normal(shift, 1, 1_000_000)
    alarms = cusum.Cusum(0.5, 3, sides).scan(x).alarms
    assert len(x) / len(alarms) == pytest.approx(cusum.run_length(0.5, 3, shift, sides), rel=0.03)


def test_threshold_for_inverts_run_length():
    assert cusum.threshold_for(930.8870) == pytest.approx(5, abs=1e-5)
    assert cusum.run_length(0.25, cusum.threshold_for(1e7, 0.25, 2), 0, 2) == pytest.approx(1e7)


def test_known_chances_of_a_false_alarm_before_the_change():
    chances = [cusum.outlook(0.5, threshold, 1, 501, 1500).false_alarm for threshold in (3, 4, 5, 8, 10)]
    assert chances == pytest.approx([0.9985, 0.9297, 0.6417, 0.0507, 0.0070], abs=5e-5)


def test_the_sum_is_the_best_log_likelihood_ratio_over_all_starts():
    x = np.random.default_rng(1).normal(np.repeat([0, 1], 30))
    scan = cusum.Cusum(0.5, 8).scan(x)
    alarm = scan.alarms[0]
    for t in range(alarm + 1):
        ratios = [np.sum(x[start : t + 1] ** 2 - (x[start : t + 1] - 1) ** 2) / 2 for start in range(t + 2)]
        assert scan.up[t] == pytest.approx(max(ratios))
    assert scan.starts[0] == np.argmax(ratios)


def test_one_sample_at_a_time_is_identical():
    x = np.random.default_rng(2).normal(np.repeat([0, 1, -1], 200))
    x[::17] = np.nan
    detector = cusum.Cusum(0.5, 4, sides=2)
    whole, steps = detector.scan(x), []
    for sample in x:
        steps.append(detector.update(sample))
        detector = steps[-1].detector
    assert detector == whole.detector and set(whole.directions) == {1, -1}
    for name in ("up", "down", "alarms", "directions", "starts"):
        np.testing.assert_array_equal(np.concatenate([getattr(step, name) for step in steps]), getattr(whole, name))


@pytest.mark.parametrize(
    "call",
    [
        lambda: cusum.run_length(threshold=0),
        lambda: cusum.run_length(sides=3),
        lambda: cusum.run_length(reference=math.nan),
        lambda: cusum.threshold_for(1),
        lambda: cusum.Cusum().scan(np.zeros((3, 2))),
    ],
)
def test_bad_arguments(call):
    with pytest.raises(InputError):
        call()
