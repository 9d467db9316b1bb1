import pytest
from support import Bench, running

from inferlab.core.errors import InputError
from inferlab.core.experiments.cartpole import Holding, Settings
from inferlab.tui.glyphs import to_ascii


async def test_it_plays_and_learns_in_the_real_app():
    async with running("cartpole", values={"learner": "linear"}) as app:
        await app.until("Trial 2")
        assert "it lasted all 100,000 steps" in await app.press("f")


def test_the_learning_view_follows_the_trials():
    bench = Bench("cartpole")
    assert "state  83 of 163" in bench.text and "push   -" in bench.text
    shown = bench.press("f")
    assert "Trial 25" in shown and "fails  25" in shown and "/20" in shown and "mean of 20" in shown
    assert "cart middle, going right" in bench.press("c")
    assert "γ / (1 - γ)" in bench.press("enter")
    bench.session.finish()
    assert f"Converged after {bench.session.values()['failures']} failures" in bench.text and "20/20" in bench.text
    with pytest.raises(InputError, match="this run is over"):
        bench.press(".")


@pytest.mark.parametrize(("key", "pole", "arrow"), [(",", "/", "]<--"), (".", "\\", "-->[")])
def test_by_hand_in_ascii_the_pole_leans_away_from_the_push(key, pole, arrow):
    bench = Bench("cartpole", glyphs="ascii", view="hand")
    bench.press(key)
    assert bench.session.track.playing
    picture = "\n".join(line[2:50] for line in to_ascii(bench.press(*"n" * 9)).splitlines()[4:13])
    assert picture.count(pole) >= 5 and arrow in picture and "[=====]" in picture
    while not bench.session.values()["failures"]:
        bench.press("n")
    assert "It fell" in bench.text and f"best   {bench.session.values()['lengths'][0] / 50:.1f} s" in bench.text


def test_the_trained_agent_recovers_from_a_shove_but_not_from_many():
    bench = Bench("cartpole", values={"preset": "linear"}, view="shove")
    bench.press(".", "n", "n")
    assert bench.session.values()["lean"] > 0.5
    bench.session.seek(500)
    assert "fails  0" in bench.text
    bench.press(*"," * 10)
    bench.session.seek(550)
    assert "fails  1" in bench.text


def test_the_seeds_view_repeats_the_learning_view():
    bench = Bench("cartpole", values={"seeds": 2})
    failures = sum(bench.session.finish().state.fell)
    bench.press("4", "n", "n")
    assert "2 of 2" in bench.text
    assert "Over 2 seeds" in bench.text and bench.session.values()["boxes_failures"][0] == failures


def test_a_slow_training_can_be_left():
    def leave(message):
        if "trial 6" in message:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        Holding(Settings(tolerance=1e-9, patience=1000, max_trials=5000), progress=leave).start()


def test_a_trial_in_progress_is_on_the_curve():
    bench = Bench("cartpole", values={"learner": "linear"}, step=2000)
    chart, held = bench.figure("curve"), 2000 - sum(bench.session.values()["lengths"])
    assert list(chart.series[-1].y) == [held] and chart.y_range[1] == 10_000


def test_the_lesson_survives_a_change_of_learner():
    bench = Bench("cartpole", guided=True)
    bench.press("]", "]", "]")
    assert "Estimate a chance" in bench.press("m") and bench.session.settings.learner == "linear"
    assert "From counts to a plan" in bench.press("]") and bench.session.settings.learner == "boxes"
    assert "From counts to a plan" in bench.press("m", "g", "g", "g")


def test_the_trace_is_the_lean_at_each_step_however_it_was_reached():
    stepped, leans = Bench("cartpole", values={"preset": "linear"}, view="shove", step=500), []
    for step in range(501, 541):
        stepped.session.seek(step)
        leans.append(stepped.session.values()["lean"])
    jumped = Bench("cartpole", values={"preset": "linear"}, view="shove", step=540)
    assert jumped.figure("trace").x_range == (10, 15) and "falls right" in jumped.text
    assert list(jumped.figure("trace").series[0].y) == pytest.approx(leans)


def test_a_large_screen_shows_the_box_and_every_push():
    bench = Bench("cartpole", size=(120, 36))
    assert "It sees only box 83 of 163" in bench.text
    rows = bench.press("f").splitlines()[-8:-2]
    pushes, values = "".join(row[-39:] for row in rows), bench.session.track.state.agent.action_values[:-1]
    assert pushes.count("▶") == (values[:, 1] > values[:, 0]).sum() > 0
    assert pushes.count("◀") == (values[:, 1] < values[:, 0]).sum() > 0
