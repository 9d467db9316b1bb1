"""The worlds' rules, against Gymnasium and known answers."""

import math

import gymnasium
import numpy as np
import pytest

from inferlab.core.control import tiles
from inferlab.core.control.worlds import blackjack, cartpole, cliff, pendulum
from inferlab.core.control.worlds.grid import GridWorld
from inferlab.core.errors import InputError
from inferlab.core.experiments.arcade import WORLDS, world_named


@pytest.mark.parametrize(
    ("name", "velocity", "spin"), [("cs229", 0.186047, -0.199336), ("gymnasium", 0.195122, -0.292683)]
)
def test_one_push_from_rest(name, velocity, spin):
    after = cartpole.pushed(cartpole.PHYSICS[name], (0.0, 0.0, 0.0, 0.0), 1)
    assert after == pytest.approx((0, velocity, 0, spin), abs=1e-6)


def test_the_cart_pole_follows_gymnasium_to_each_failure():
    ours, theirs = cartpole.CartPole(cartpole.PHYSICS["gymnasium"]), gymnasium.make("CartPole-v1").unwrapped
    rng = np.random.default_rng(0)
    for seed in range(20):
        theirs.reset(seed=seed)
        theirs.state, over = np.array(ours.reset(seed=seed)[0]), False
        while not over:
            action = int(rng.integers(2))
            state, reward, over, _, _ = ours.step(action)
            assert over == theirs.step(action)[2] and reward == -over
            assert state == pytest.approx(theirs.state, abs=1e-12)


def test_every_box_is_used_and_failure_is_the_last():
    states = np.random.default_rng(0).uniform(-1, 1, (30_000, 4)) * [2.5, 1, 0.22, 2]
    boxes = np.array([cartpole.box(tuple(state)) for state in states.tolist()])
    bins = [np.digitize(part, edges) for part, edges in zip(states.T, cartpole.EDGES, strict=True)]
    out = (np.abs(states[:, 0]) > 2.4) | (np.abs(states[:, 2]) > math.radians(12))
    assert (boxes == np.where(out, 162, np.ravel_multi_index(bins, cartpole.BOXES))).all()
    assert len(set(boxes)) == 163


def test_the_pendulum_follows_gymnasium():
    ours, theirs = pendulum.Pendulum(), gymnasium.make("Pendulum-v1").unwrapped
    theirs.reset(seed=0)
    state, fastest = ours.reset(seed=0)[0], 0
    for step in range(200):
        theirs.state, action = state.copy(), 1 if step % 9 == 0 else 2 * int(state[1] >= 0)
        state, _, terminated, truncated, _ = ours.step(action)
        theirs.step(np.array([2.0 * (action - 1)]))
        assert state == pytest.approx([math.remainder(theirs.state[0], math.tau), theirs.state[1]], abs=1e-12)
        assert not terminated and truncated == (step == 199)
        fastest = max(fastest, abs(state[1]))
    assert fastest == pendulum.TOP_SPEED


def test_the_motor_cannot_lift_the_pendulum_directly():
    world = pendulum.Pendulum()
    world.reset(seed=0)
    assert min(abs(world.step(2)[0][0]) for _ in range(200)) > math.pi / 2


def test_blackjack_known_value():
    world = world_named("blackjack")
    policy = [int(hand.total < 20) for hand in world.states]
    value = world.mdp.total_reward(world.cap, policy)[world.index[blackjack.Hand(13, True, 2)]]
    assert value == pytest.approx(-0.277204, abs=1e-6)


def test_the_cliff_is_gymnasiums():
    world, theirs = world_named("cliff"), gymnasium.make("CliffWalking-v1").unwrapped
    for square in set(world.states) - {cliff.GOAL}:
        for action in range(4):
            (ours,), ((_, target, reward, over),) = (
                world.outcomes(square, action),
                theirs.P[12 * square[0] + square[1]][action],
            )
            assert (ours.state, ours.reward, world.ended(ours.state)) == (divmod(target, 12), reward, over)
    assert world.optimum == -13


@pytest.mark.parametrize("name", WORLDS)
def test_playing_agrees_with_the_model(name):
    world, rng, returns = WORLDS[name][0](), np.random.default_rng(0), []
    weights = 0.1 + (world.mdp.value_iteration(0.95).policy[:, None] == np.arange(len(world.actions)))
    running = (weights / weights.sum(axis=1, keepdims=True)).cumsum(axis=1)
    for _ in range(3000 if name == "blackjack" else 150):
        state, total, over = world.reset()[0], 0, False
        while not over:
            state, reward, terminated, truncated, _ = world.step(running[state].searchsorted(rng.random()))
            total, over = total + reward, terminated or truncated
        returns.append(total)
    assert abs(np.mean(returns) - world.expected_return(weights)) < 4 * np.std(returns) / math.sqrt(len(returns))


def test_misuse_is_named():
    world = cliff.Cliff()
    with pytest.raises(InputError, match="reset before step"):
        world.step(0)
    world.reset()
    with pytest.raises(InputError, match="from 0 to 3"):
        world.step(4)
    for layout in ("", "../.", "..x"):
        with pytest.raises(InputError, match="a layout"):
            GridWorld(layout)


def test_tiles_share_by_nearness_wrap_and_clip():
    coding = tiles.covering([-math.pi, 0], [math.pi, 1], 10, tilings=8, wrap=[0])

    def shared(a, b):
        return int((coding.active(a) == coding.active(b)).sum())

    assert [shared([0.01, 0.505], [0.01, 0.505 + gap]) for gap in (0.001, 0.05, 0.1)] == [8, 4, 0]
    assert shared([math.pi - 0.001, 0.5], [-math.pi + 0.001, 0.5]) == 7
    assert shared([0.3, 0.5], [0.3 + 2 * math.tau, 0.5]) == shared([0, 5], [0, 1e300]) == 8
    used = np.array([coding.active(point) for point in np.random.default_rng(0).uniform(-9, 9, (300, 2))])
    assert used.min() >= 0 and used.max() < coding.size and (np.diff(used) > 0).all()
    with pytest.raises(InputError, match="finite"):
        tiles.covering([0], [np.inf], 4)
    with pytest.raises(InputError, match="2 finite numbers"):
        coding.active([1, 2, 3])
