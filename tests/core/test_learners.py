"""Each update against a plain version of it, and each learner's returns against random play and the optimum."""

import dataclasses
import math
import sys

import gymnasium
import numpy as np
import pytest

from inferlab.core.control import learners, model_based, tiles
from inferlab.core.control.learners import ALGORITHMS, Learner, Method
from inferlab.core.control.worlds import cartpole, pendulum
from inferlab.core.control.worlds.finite import FiniteWorld, Outcome
from inferlab.core.errors import InputError
from inferlab.core.experiments import arcade
from inferlab.core.experiments import cartpole as balancing
from inferlab.core.experiments import pendulum as swinging


@pytest.mark.parametrize("trace_decay", [0, 0.9])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_updates_match_the_textbook(algorithm, trace_decay):
    world = arcade.world_named("mouse")
    learner = Learner(world, Method(algorithm, 0.4, 0.8, 0.3, trace_decay, 10), 60, initial=1)
    q = np.ones_like(learner.memory.weights)
    for episode in range(60):
        steps, step_size = learner.run(until=episode + 1).tally["t"], 0.4 / (1 + episode / 10)
        states, actions = learner.memory.features[:, 0], learner.memory.actions
        rewards, trace = world.table.rewards[learner.outcomes[1:]], np.zeros_like(q)
        future = 0 if world.table.ends[states[steps]] else q[states[steps], actions[steps]]
        for t in reversed(range(steps * (algorithm == "monte-carlo"))):
            future = rewards[t] + 0.8 * future
            q[states[t], actions[t]] += step_size * (future - q[states[t], actions[t]])
        for t in range(steps * (algorithm != "monte-carlo")):
            chosen, best = q[states[t + 1], actions[t + 1]], q[states[t + 1]].max()
            ahead = 0 if world.table.ends[states[t + 1]] else chosen if algorithm == "sarsa" else best
            trace[states[t], actions[t]] = 1
            q += step_size * (rewards[t] + 0.8 * ahead - q[states[t], actions[t]]) * trace * (trace >= 0.01)
            trace *= 0.8 * trace_decay * (algorithm == "sarsa" or chosen == best)
    assert np.ptp(q) > 1
    np.testing.assert_allclose(learner.memory.weights, q, atol=1e-12)


class Treadmill(FiniteWorld):
    actions, cap = ("walk",), 3

    def openings(self):
        return [Outcome(1.0, "belt")]

    def outcomes(self, state, action):
        return [Outcome(1.0, "belt", 1)]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_running_out_of_time_is_not_an_end(algorithm):
    learner = learners.train(Treadmill(), Method(algorithm, 0.5, 0.9), 500)
    assert learner.action_values(0) == pytest.approx([10]) and set(learner.curve[1]) == {3}


@pytest.mark.parametrize("name", ["mouse", "pendulum"])
def test_the_compiled_loop_is_the_same_as_reset_and_step(name):
    def learner(plain):
        if name == "pendulum":
            world = (type("Plain", (pendulum.Pendulum,), {}) if plain else pendulum.Pendulum)(shaping=5)
            return Learner(world, Method("sarsa", trace_decay=0.5), 3, tiles=pendulum.coding(8, 4))
        world = arcade.WORLDS[name][0]()  # tiles send it down the plain loop, and these are a table
        count = len(world.states)
        return Learner(world, None, 30, tiles=tiles.covering(-0.5, count - 0.5, count, 1) if plain else None)

    compiled, plain = learner(False), learner(True)
    reset = plain.world.reset
    plain.world.np_random, plain.world.reset = plain.rng, lambda seed: reset()
    np.testing.assert_allclose(plain.run().memory.weights, compiled.run(7).copy().run().memory.weights, atol=1e-12)
    assert plain.memory.weights.any()


@pytest.mark.parametrize(("name", "share"), [("mouse", 0.9), ("blackjack", 0.93), ("robot", 0.85), ("cliff", 1)])
def test_the_default_learner_closes_the_gap_from_random_to_optimal(name, share):
    world = arcade.world_named(name)
    for seed in range(5):
        earned = arcade.learner_of(arcade.Settings(world=name, seed=seed)).run().greedy_return()
        assert world.aimless + share * (world.optimum - world.aimless) - 1e-9 <= earned <= world.optimum + 1e-9


def test_sarsa_keeps_away_from_the_cliff_and_q_learning_does_not():
    for seed in range(5):
        settings = arcade.Settings(world="cliff", seed=seed)
        sarsa, bold = (arcade.learner_of(dataclasses.replace(settings, algorithm=a)).run() for a in ALGORITHMS[:2])
        assert sarsa.greedy_return() in (-15, -17) and bold.greedy_return() == -13
        assert sarsa.curve[1][25:].mean() > bold.curve[1][25:].mean() + 10


def test_the_pendulum_is_learned_sooner_with_tiles_and_shaping():
    for seed in range(5):
        settings = swinging.Settings(seed=seed)
        tiled, table, sparse, aimless = (
            swinging.learner_of(dataclasses.replace(settings, **change)).run()
            for change in ({}, {"coding": "table"}, {"reward": "sparse"}, {"step_size": 0})
        )
        assert tiled.greedy_return() > 140 and aimless.curve[1].mean() < 5
        assert tiled.curve[1].mean() > table.curve[1].mean() > sparse.curve[1].mean()


def test_divergence_is_reported():
    with pytest.raises(InputError, match="diverged in episode"):
        learners.train(pendulum.Pendulum(shaping=10), Method(step_size=5), 300, tiles=pendulum.coding(8, 8))


def test_a_policy_on_the_brink_of_diverging_can_be_judged():
    learner = swinging.learner_of(swinging.Settings(episodes=40)).run()
    expected = learner.greedy_return()
    learner.memory.weights[:] *= 2.0**340
    assert learner.greedy_return() == expected > 100


def test_gymnasium_environments():
    assert learners.train(gymnasium.make("CliffWalking-v1"), Method(step_size=0.9), 150).greedy_return(1) == -13
    cards = learners.train(gymnasium.make("Blackjack-v1"), Method("monte-carlo", 0.05, 1, 0.3), 1500)
    assert sum(cards.act((20, dealer, 0)) == 0 for dealer in range(1, 11)) >= 8
    limits = np.array([2.4, 3, 0.21, 3.5])
    coding = tiles.covering(-limits, limits, [2, 2, 6, 6])
    pole = learners.train(
        gymnasium.make("CartPole-v1"), Method("sarsa", 0.3, 0.95, 0.05, 0.7), 30, tiles=coding, initial=20
    )
    assert pole.greedy_return(3) > 100  # random pushes last about 22 steps


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Method("sarza"), "did you mean sarsa"),
        (lambda: Method(exploration=2), "from 0 to 1"),
        (lambda: Learner(pendulum.Pendulum()), "pass tiles"),
        (lambda: Learner(gymnasium.make("Pendulum-v1")), "discrete set of actions"),
        (lambda: Learner(Treadmill(), episodes=0), "at least 1"),
        (lambda: Learner(Treadmill()).act(7), "not one of the 1 states"),
    ],
)
def test_bad_input(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()


def test_boxes_solves_the_model_that_its_counts_give():
    trials = balancing.trials(balancing.Settings(tolerance=1e-9), "boxes", 0).run(trials=15)
    agent = trials.agent
    counts = agent.counts.reshape(163, 2, 163)
    assert counts.sum() == trials.steps == sum(trials.lengths) and not counts[162].any()
    totals = counts.sum(axis=2, keepdims=True)
    chances = np.where(totals, counts / np.maximum(totals, 1), 1 / 163)
    backed_up = -1.0 * (np.arange(163) == 162)[:, None] + 0.995 * chances @ agent.solved.values
    assert agent.action_values == pytest.approx(backed_up)
    assert agent.solved.values == pytest.approx(backed_up.max(axis=1), abs=1e-8)


def test_a_cut_trial_is_neither_a_failure_nor_a_transition():
    trials = balancing.trials(balancing.Settings(cap=3), "boxes", 0).run(trials=4)
    assert trials.lengths == [3] * 4 and not any(trials.fell)
    assert trials.agent.counts.sum() == 12 and not trials.agent.reward.any()


def test_boxes_converges_and_outlasts_random_pushes():
    runs = [balancing.trials(balancing.Settings(), "boxes", seed) for seed in range(20)]
    aimless = np.mean([run.examined(20).run().lengths for run in runs])
    assert sum(run.run().stop_reason == "converged" for run in runs) >= 18
    assert 110 <= np.median([sum(run.fell) for run in runs]) <= 300
    assert min(np.mean(run.lengths[-20:]) for run in runs) > 4 * aimless


@pytest.mark.parametrize("physics", cartpole.PHYSICS)
def test_linear_lasts_100_000_steps_within_5_failures(physics):
    runs = [balancing.trials(balancing.Settings(physics=physics), "linear", seed).run() for seed in range(20)]
    assert sum(run.lengths[-1] == 100_000 and not run.fell[-1] and sum(run.fell) <= 5 for run in runs) >= 19
    response = cartpole.pushed(cartpole.PHYSICS[physics], (0.0, 0.0, 0.0, 0.0), 1)
    assert runs[0].agent.model[:, 4] == pytest.approx(response, abs=1e-3)


@pytest.mark.parametrize("learner", balancing.LEARNERS)
def test_trials_in_pieces_equal_trials_at_once(learner):
    whole, pieces = (balancing.trials(balancing.Settings(), learner, 3) for _ in range(2))
    for _ in range(20):
        pieces = pieces.copy().run(37)
    assert (whole.run(740).state, whole.lengths) == (pieces.state, pieces.lengths) and whole.lengths


def test_boxes_needs_a_discount_below_one():
    with pytest.raises(InputError, match="below 1"):
        model_based.Boxes(np.random.default_rng(0), discount=math.nan)


@pytest.mark.parametrize("world", ["finite", "pendulum", "gymnasium"])
def test_training_keeps_no_hold_on_the_generator(world):
    learner = {
        "finite": lambda: arcade.learner_of(arcade.Settings(world="cliff")),
        "pendulum": lambda: swinging.learner_of(swinging.Settings()),
        "gymnasium": lambda: Learner(gymnasium.make("CliffWalking-v1"), cap=3),
    }[world]()
    holds = sys.getrefcount(learner.run(20).rng)
    holds_after = sys.getrefcount(learner.run(20).rng)
    assert holds_after == holds


def test_stepping_a_world_keeps_no_hold_on_its_generator():
    world = arcade.world_named("cliff")
    world.reset(seed=0)
    holds = sys.getrefcount(world.np_random)
    world.reset()
    world.step(0)
    holds_after = sys.getrefcount(world.np_random)
    assert holds_after == holds
