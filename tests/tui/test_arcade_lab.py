import pytest
from support import Bench, check_explanation, running

from inferlab.core.control.learners import ALGORITHMS


async def test_a_parameter_changes_during_the_run():
    async with running("arcade", values={"world": "cliff"}, step=30, paused=True) as app:
        await app.press("E", "ctrl+u")
        await app.type("0.7")
        shown = await app.press("enter", "n")
        assert "ε 0.7" in shown and "move 31" in shown and app.control.session.track.state.method.exploration == 0.7


@pytest.mark.parametrize(
    ("world", "sight", "rule"),
    [
        ("mouse", "=^.^=", "cheese"),
        ("blackjack", "Dealer", "natural"),
        ("robot", "|10", "elbow"),
        ("cliff", "~~~", "-100"),
    ],
)
def test_each_game_is_drawn_described_and_learned(world, sight, rule):
    bench = Bench("arcade", values={"world": world})
    assert sight in bench.text and "best possible" in bench.text
    assert all(word in bench.press("2") for word in ("States.", "Actions.", "Rewards.", rule))
    shown, values = bench.press("1", *"fffff"), bench.session.values()
    assert f"Its policy earns {values['greedy']:.3g}" in shown
    weights = bench.session.track.state.memory.weights.copy()
    bench.press(*"n" * 12)
    assert (bench.session.finish().state.memory.weights == weights).all()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_last_update_opens_into_its_formula(algorithm):
    session = Bench("arcade", values={"algorithm": algorithm, "trace_decay": 0.5}, step=500).session
    tally = session.track.state.tally
    assert len(check_explanation(session, ("Q", int(tally["feature"]), int(tally["action"]))).terms) == 6


def test_methods_are_compared_with_the_optimum():
    bench = Bench("arcade", values={"world": "cliff"}, view="compare")
    bench.session.finish()
    assert "While exploring, SARSA leads. With exploring off, Q-learning leads." in bench.text
    assert any("Dynamic programming" in line and "-13" in line for line in bench.text.splitlines())
    bench.control.set({"exploration": 0})
    assert bench.session.track.position == 0


def test_the_sweep_reaches_the_extremes():
    bench = Bench("arcade", values={"world": "robot", "sweep_seeds": 1}, view="sweep")
    bench.session.finish()
    values = bench.session.values()
    assert "Best: α" in bench.text and "Exploration ε" in bench.text and "decaying" in bench.text
    assert max(values["step_size_fixed"][0], values["discount_fixed"][0]) < values["discount_fixed"][3] / 3


def test_the_curve_shows_the_first_episodes_and_then_averages():
    bench = Bench("arcade", step=100)
    assert len(bench.figure("curve").series[0].y) == bench.session.values()["episode"] > 3
    bench.press(*"fffff")
    curve, returns = bench.figure("curve").series[0], bench.session.track.state.curve[1]
    assert len(curve.y) == 50 and curve.x[-1] == 10_000 and curve.y[-1] == pytest.approx(returns[-200:].mean())


def test_the_chances_of_each_move_are_epsilon_greedy():
    bench = Bench("arcade", size=(120, 36), values={"world": "cliff"})
    assert bench.text.count("25.0%") == 4
    bench.press(*"fffff")
    bench.session.seek(bench.session.track.position + 2)
    assert sorted(row[2].value for row in bench.figure("choice").rows) == [0, 0, 0, 1]


def test_the_rules_list_what_the_agent_saw_and_what_could_follow():
    bench = Bench("arcade", size=(120, 36), values={"world": "cliff"}, view="rules")
    assert [(row[1], row[3]) for row in bench.figure("model").rows] == [
        ("up", -1), ("right", -100), ("down", -1), ("left", -1)
    ]  # fmt: skip
    bench.press(*"nnn")
    assert [row[2] for row in bench.figure("experience").rows] == [*bench.session.values()["rewards"], None]
    assert "V = max Q[action]" in bench.press("enter")
    bench.press("escape")
    bench.control.set({"world": "blackjack"})
    assert sum(row[2].value for row in bench.figure("model").rows) == pytest.approx(2)


def test_the_first_hands_of_blackjack_stay_on_the_chart():
    bench = Bench("arcade", values={"world": "blackjack"}, step=100)
    chart, learner = bench.figure("curve"), bench.session.track.state
    assert learner.curve[1].min() < learner.world.aimless
    assert list(chart.series[0].y) == pytest.approx(learner.curve[1])
