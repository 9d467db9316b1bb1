"""Finite Markov decision processes, dense or sparse: value iteration, policy iteration and policy evaluation.

The Bellman operator is B(V)[s] = max_a (R[s,a] + γ Σ_t P[a,s,t] V[t]). A reward R[s] is collected before moving.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from inferlab.core.arrays import Array, Bools, Floats, Ints, frozen
from inferlab.core.compiled import kernel
from inferlab.core.errors import InputError

_ROUNDING = 1e-13  # relative differences below this are rounding error


class Rows(NamedTuple):
    """Compressed sparse rows, one for each state s and action a at s × A + a. An empty row is a uniform one."""

    starts: Array  # uint32, as is `targets`: unsigned indices need no check for wrapping round
    targets: Array
    chances: Floats

    @classmethod
    def of(cls, matrix: Any) -> "Rows":
        return cls(matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32), matrix.data)


class Backup(NamedTuple):
    values: Floats  # (S,)
    action_values: Floats  # (S, A): what the last sweep took the maximum of
    sweeps: int
    change: float  # the largest that the last sweep made


@kernel
def iterate(rows: Rows, reward: Floats, discount: float, values: Floats, tolerance: float, most: int) -> Backup:
    """Apply B until no value changes by more than `tolerance`, or `most` times."""
    starts, targets, chances = rows
    states, actions = reward.shape
    values, after, worths, rewards = values.copy(), np.empty(states), np.zeros(reward.size), reward.ravel()
    sweeps, change, gaps, one = 0, math.inf, (starts[1:] == starts[:-1]).any(), np.uint64(1)
    while sweeps < most and change > tolerance:
        uniform, change = values.sum() / states if gaps else 0.0, 0.0
        row = entry = np.uint64(0)
        for state in range(states):
            best = -math.inf
            for _ in range(actions):
                end = starts[row + one]
                expected = uniform if entry == end else 0.0
                while entry < end:
                    expected += chances[entry] * values[targets[entry]]
                    entry += one
                worths[row] = worth = rewards[row] + discount * expected
                best, row = worth if worth > best else best, row + one  # quicker than max, which looks for NaN
            after[state], moved = best, abs(best - values[state])
            change = moved if moved > change else change
        values, after, sweeps = after, values, sweeps + 1
    return Backup(values, worths.reshape(states, actions), sweeps, change)


def error_bound(change: float, discount: float) -> float:
    """How far values can be from the optimum after a sweep that changed them by `change`: γ/(1-γ) × change."""
    return discount / (1 - discount) * change


def best_actions(action_values: Floats) -> Bools:
    """(S, A): which actions are best, to within rounding."""
    margin = _ROUNDING * np.abs(action_values).max()
    return np.asarray(action_values >= action_values.max(axis=1, keepdims=True) - margin)


@dataclass(frozen=True)
class Solution:
    values: Floats  # (S,)
    policy: Ints  # (S,)
    action_values: Floats  # (S, A)
    iterations: int
    error_bound: float  # no value is further than this from the optimum
    stop_reason: Literal["converged", "max_iterations"] | None


class MDP:
    """`transition` is (A, S, S), or A sparse matrices; a row is the state you leave. `reward` is (S,) or (S, A)."""

    def __init__(self, transition: Any, reward: ArrayLike) -> None:
        self.matrix = _stacked(transition)
        self.states: int = self.matrix.shape[1]
        self.actions: int = self.matrix.shape[0] // self.states
        self.rows = Rows.of(self.matrix)
        given = _finite("reward", reward, [(self.states,), (self.states, self.actions)])
        self.reward = np.broadcast_to(given.reshape(self.states, -1), (self.states, self.actions)).copy()

    def successors(self, state: int, action: int) -> list[tuple[int, float]]:
        """Each state that may come next, with its probability."""
        row = slice(*self.rows.starts[state * self.actions + action :][:2])
        return list(zip(self.rows.targets[row].tolist(), self.rows.chances[row].tolist(), strict=True))

    def backup(self, values: ArrayLike, discount: float) -> Backup:
        """One sweep: B(values)."""
        return iterate(self.rows, self.reward, float(discount), _finite("values", values, [(self.states,)]), 0.0, 1)

    def evaluate(self, policy: ArrayLike, discount: float) -> Floats:
        """The discounted values of a policy, given as (S,) actions or (S, A) weights: solves V = R + γ P V."""
        from scipy import sparse
        from scipy.sparse.linalg import spsolve

        check_discount(discount)
        chain, reward = self._following(policy)
        system = sparse.eye_array(self.states, format="csr") - discount * chain
        crowded = chain.nnz > 0.02 * self.states**2
        return frozen(np.linalg.solve(system.toarray(), reward) if crowded else spsolve(system, reward))

    def total_reward(self, horizon: int, policy: ArrayLike | None = None) -> Floats:
        """The expected undiscounted reward of `horizon` steps: under a policy, or else the most possible."""
        rows, reward = self.rows, self.reward
        if policy is not None:
            chain, collected = self._following(policy)
            rows, reward = Rows.of(chain), collected.reshape(-1, 1)
        return iterate(rows, reward, 1.0, np.zeros(self.states), 0.0, horizon).values

    def value_iteration(
        self,
        discount: float,
        *,
        tolerance: float | None = None,
        initial: ArrayLike | None = None,
        max_iterations: int = 1_000_000,
    ) -> Solution:
        """Sweep until the error bound is within `tolerance`: by default, 1e-9 of the largest reward."""
        check_discount(discount)
        if max_iterations < 1 or not (tolerance is None or tolerance >= 0):
            raise InputError("max_iterations must be at least 1, and tolerance at least 0")
        values = np.zeros(self.states) if initial is None else _finite("initial", initial, [(self.states,)])
        scale = float(np.abs(self.reward).max()) or float(np.abs(values).max())
        if scale / (1 - discount) > 1e300:
            raise InputError("the values would overflow; scale the rewards down")
        tolerance = 1e-9 * scale if tolerance is None else tolerance
        enough = tolerance * (1 - discount) / discount if discount else 1e308
        last = iterate(self.rows, self.reward, float(discount), values, float(enough), int(max_iterations))
        return Solution(
            last.values,
            best_actions(last.action_values).argmax(axis=1),
            last.action_values,
            last.sweeps,
            error_bound(last.change, discount),
            "converged" if last.change <= enough else "max_iterations",
        )

    def policy_steps(self, discount: float, initial: ArrayLike | None = None) -> Iterator[Solution]:
        """Each policy of policy iteration with its exact values. A state keeps its action unless another is better."""
        policy = np.zeros(self.states, dtype=np.int64) if initial is None else np.asarray(initial)
        everywhere, rounds, stable = np.arange(self.states), 0, False
        while not stable:
            values = self.evaluate(policy, discount)
            after = self.backup(values, discount)
            gain = after.values - after.action_values[everywhere, policy]
            better = gain > _ROUNDING * np.abs(values).max() / (1 - discount)
            rounds, stable = rounds + 1, not better.any()
            bound = after.change / (1 - discount)
            yield Solution(values, policy, after.action_values, rounds, bound, "converged" if stable else None)
            policy = np.where(better, after.action_values.argmax(axis=1), policy)

    def _following(self, policy: ArrayLike) -> tuple[Any, Floats]:
        """The (S, S) chain and the (S,) rewards that a policy leaves."""
        from scipy import sparse

        weights = _finite("policy", policy, [(self.states,), (self.states, self.actions)])
        if weights.ndim == 1:
            weights = (weights[:, None] == np.arange(self.actions)).astype(float)
        if weights.min() < 0 or not weights.any(axis=1).all():
            raise InputError(f"the policy must give each state an action from 0 to {self.actions - 1}, or weights")
        weights /= weights.sum(axis=1, keepdims=True)
        taken = np.flatnonzero(weights)
        mixer = sparse.csr_array((weights.flat[taken], (taken // self.actions, taken)), (self.states, weights.size))
        return mixer @ self.matrix, (weights * self.reward).sum(axis=1)


def value_iteration(transition: Any, reward: ArrayLike, discount: float, **options: Any) -> Solution:
    """The optimal values and policy. `options` are those of `MDP.value_iteration`."""
    return MDP(transition, reward).value_iteration(discount, **options)


def policy_iteration(transition: Any, reward: ArrayLike, discount: float, initial: ArrayLike | None = None) -> Solution:
    """The optimal values and policy, by exact evaluation and greedy improvement in turn."""
    return next(step for step in MDP(transition, reward).policy_steps(discount, initial) if step.stop_reason)


def check_discount(discount: float) -> None:
    if not 0 <= discount < 1:
        raise InputError(f"discount must be from 0 to below 1, not {discount}; total_reward handles a finite horizon")


def _finite(name: str, values: ArrayLike, shapes: list[tuple[int, ...]]) -> Floats:
    try:
        array = np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers") from None
    if array.shape not in shapes:
        raise InputError(f"{name} must have shape {' or '.join(map(str, shapes))}, not {array.shape}")
    if not np.isfinite(array).all():
        raise InputError(f"{name} must be finite, but holds {array[~np.isfinite(array)][0]}")
    return array


def _stacked(transition: Any) -> Any:
    """One checked (S × A, S) sparse matrix."""
    from scipy import sparse

    expected = "transition must hold one square matrix of probabilities for each action, with shape (A, S, S)"
    try:
        given: list[Any] = [part if sparse.issparse(part) else np.asarray(part, float) for part in transition]
        parts = [sparse.csr_array(part) for part in given]
    except (TypeError, ValueError):
        raise InputError(expected) from None
    states = parts[0].shape[0] if parts else 0
    if not states or any(part.shape != (states, states) for part in parts):
        raise InputError(f"{expected}, but has {len(parts)} of shape {sorted({part.shape for part in parts})}")
    by_state = np.arange(len(parts) * states).reshape(-1, states).T.ravel()
    matrix: Any = sparse.vstack(parts, format="csr", dtype=np.float64)
    matrix = matrix[by_state]
    if not (matrix.data >= 0).all():
        raise InputError(f"transition holds {matrix.data[~(matrix.data >= 0)][0]}; probabilities lie between 0 and 1")
    sums = matrix.sum(axis=1)
    worst = int(np.abs(sums - 1).argmax())
    if abs(sums[worst] - 1) > 1e-5:
        state, action = divmod(worst, len(parts))
        raise InputError(
            f"transition[{action}][{state}] sums to {sums[worst]:.6g}; it must sum to 1, so give an end state a loop"
        )
    matrix.data /= np.repeat(sums, np.diff(matrix.indptr))
    return matrix
