"""MDP solvers, against known answers and against trying every policy."""

import itertools

import numpy as np
import pytest
from scipy import sparse

from inferlab.core.control import mdp
from inferlab.core.control.worlds.grid import GridWorld
from inferlab.core.errors import InputError


def random_mdp(seed, states=5, actions=3):
    rng = np.random.default_rng(seed)
    return rng.dirichlet(np.full(states, 0.4), (actions, states)), rng.normal(size=(states, actions))


def by_enumeration(transition, reward, discount):
    states = np.arange(len(reward))
    policies = map(list, itertools.product(range(len(transition)), repeat=len(states)))
    solved = [
        np.linalg.solve(np.eye(len(states)) - discount * transition[p, states], reward[states, p]) for p in policies
    ]
    return np.max(solved, axis=0)


@pytest.mark.parametrize("discount", [0, 0.5, 0.995])
@pytest.mark.parametrize("solve", [mdp.value_iteration, mdp.policy_iteration])
def test_solvers_match_the_best_of_all_policies(solve, discount):
    transition, reward = random_mdp(1)
    best = by_enumeration(transition, reward, discount)
    for form in (transition, transition.tolist(), [sparse.csr_matrix(part) for part in transition]):
        solution = solve(form, reward, discount)
        assert solution.stop_reason == "converged"
        assert solution.values == pytest.approx(best, abs=1e-8)
        assert mdp.MDP(form, reward).evaluate(solution.policy, discount) == pytest.approx(best)


def test_the_textbook_grid():
    values = GridWorld().mdp.value_iteration(0.9).values
    assert values[:3] == pytest.approx([0.509416, 0.649586, 0.795362], abs=1e-6)
    assert values[8:12] == pytest.approx([0.296467, 0.253961, 0.344788, 0.129942], abs=1e-6)


def test_sparse_evaluation_agrees_with_value_iteration():
    model = GridWorld("/".join(["." * 19 + "+", *["." * 20] * 19])).mdp
    *_, last = model.policy_steps(0.95)
    assert last.values == pytest.approx(model.value_iteration(0.95).values, abs=1e-8)


def test_a_reward_by_state_is_collected_before_moving():
    assert mdp.value_iteration([[[0, 1], [0, 1]]], [3, 1], 0.5).values == pytest.approx([4, 2])


@pytest.mark.parametrize("sweeps", [1, 5, 40])
def test_the_error_bound_holds_when_stopped_early(sweeps):
    transition, reward = random_mdp(2)
    early = mdp.value_iteration(transition, reward, 0.95, max_iterations=sweeps)
    assert (early.stop_reason, early.iterations) == ("max_iterations", sweeps)
    assert np.abs(early.values - by_enumeration(transition, reward, 0.95)).max() <= early.error_bound * (1 + 1e-9)


def test_the_backup_contracts_and_policies_only_improve():
    model, rng = mdp.MDP(*random_mdp(3, states=12)), np.random.default_rng(0)
    for first, second in rng.normal(size=(20, 2, 12)):
        gap = np.abs(model.backup(first, 0.8).values - model.backup(second, 0.8).values).max()
        assert gap <= 0.8 * np.abs(first - second).max()
    steps = [step.values for step in model.policy_steps(0.9)]
    assert len(steps) > 1 and np.diff(steps, axis=0).min() >= -1e-12


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_units_do_not_matter(unit):
    transition, reward = random_mdp(4)
    for solve in (mdp.value_iteration, mdp.policy_iteration):
        plain, scaled = solve(transition, reward, 0.9), solve(transition, reward * unit, 0.9)
        assert scaled.values / unit == pytest.approx(plain.values) and scaled.iterations == plain.iterations


@pytest.mark.parametrize(
    ("transition", "reward", "discount", "message"),
    [
        ([[[1.0]]], [1], 1, "below 1"),
        ([[[0.5, 0.4], [0, 1]]], [0, 0], 0.9, r"transition\[0\]\[0\] sums to 0.9"),
        ([[[1.5, -0.5], [0, 1]]], [0, 0], 0.9, "between 0 and 1"),
        ([[[np.nan]]], [0], 0.9, "between 0 and 1"),
        ([[0.5, 0.5], [0, 1]], [0, 0], 0.9, "square matrix"),
        ([], [], 0.9, "square matrix"),
        ([[[1.0]]], [1, 2], 0.9, "reward must have shape"),
        ([[[1.0]]], [np.inf], 0.9, "finite"),
    ],
)
def test_bad_input(transition, reward, discount, message):
    with pytest.raises(InputError, match=message):
        mdp.value_iteration(transition, reward, discount)
