"""Exercises on inference in an HMM. The right answers come from the trellis."""

from typing import Any

import numpy as np

from inferlab.core.arrays import Array, log
from inferlab.core.emissions import Categorical
from inferlab.core.exercises.counting import ROWS, normalised
from inferlab.core.exercises.judge import Case, Exercise, Index, Mistake, Solutions, shown, summed
from inferlab.core.sequences.hmm import HMM
from inferlab.core.trellis import Trellis

_RESCALE = "The numbers have become too small for a float. Divide each row by its sum as you go, or work in logs."


def _hmm_cases() -> dict[str, Case]:
    toy = Case(
        start=np.array([0.6, 0.4]),
        transition=np.array([[0.7, 0.3], [0.4, 0.6]]),
        emission=np.array([[0.1, 0.4, 0.5], [0.6, 0.3, 0.1]]),
        observations=np.array([0, 1, 2]),
    )
    cases = {"2 states, 3 steps": toy}
    for states, steps in ((3, 40), (5, 2000)):
        random = np.random.default_rng(steps)
        start, transition, emission = (
            random.dirichlet(np.full(n, 2.0), rows) for n, rows in ((states, None), (states, states), (4, states))
        )
        seen = HMM(start, transition, Categorical(emission)).sample(steps, random).observations
        cases[f"{states} states, {steps:,} steps"] = Case(
            start=start, transition=transition, emission=emission, observations=seen
        )
    return cases


def _trellis(c: Case) -> Trellis:
    return Trellis(c.start, c.transition, log(c.emission).T, c.observations)


def _late(c: Case) -> Case:
    """Each step after the first uses the observation of the step before."""
    return c.but(observations=np.append(c.observations[0], c.observations[:-1]))


def _turned(c: Case) -> Case:
    return c.but(transition=c.transition.T)


def _forward(c: Case) -> Solutions:
    messages = _trellis(c).messages()
    logs = messages.filtered + np.cumsum(messages.steps)[:, None]
    return {
        "raw": [np.exp(logs)],
        "normalised": [np.exp(messages.filtered)],
        "log": [logs],
        "log, normalised": [messages.filtered],
    }


def _forward_working(c: Case, convention: str, output: str, index: Index) -> str:
    (t, i), alpha = index, _forward(c)["raw" if convention == "raw" else "normalised"][0]
    seen = shown(c.emission[i, c.observations[t]])
    after = {"raw": "", "log": ", in logs and before rescaling"}.get(convention, ", then divided by the row's sum")
    if t == 0:
        return f"start[{i}] × emission[{i}, observations[0]]{after}\n= {shown(c.start[i])} × {seen}"
    ways = summed(f"{shown(a)} × {shown(p)}" for a, p in zip(alpha[t - 1], c.transition[:, i], strict=True))
    return (
        f"(Σ_j alpha[{t - 1}, j] × transition[j, {i}]) × emission[{i}, observations[{t}]]{after}\n= ({ways}) × {seen}"
    )


def _backward(c: Case) -> Solutions:
    beta = normalised(np.exp(_trellis(c).messages().backward))
    return {"each row scaled to sum to 1": [beta], "log": [beta]}


def _scaled_rows(beta: Array, convention: str) -> Array:
    return normalised(np.exp(beta - beta.max(axis=1, keepdims=True)) if convention == "log" else beta)


def _with_own_emission(c: Case) -> Array:
    return normalised(_backward(c)["log"][0] * c.emission.T[c.observations])


def _backward_working(c: Case, convention: str, output: str, index: Index) -> str:
    (t, i), beta = index, _backward(c)["log"][0]
    if t == len(beta) - 1:
        return (
            "nothing follows the last step, so its row is the same for every state (here each row is scaled to sum "
            "to 1)"
        )
    factors = zip(c.transition[i], c.emission[:, c.observations[t + 1]], beta[t + 1], strict=True)
    ways = summed(" × ".join(map(shown, three)) for three in factors)
    return (
        f"Σ_j transition[{i}, j] × emission[j, observations[{t + 1}]] × beta[{t + 1}, j], then divided by the row's "
        f"sum\n∝ {ways}"
    )


def _posterior(c: Case) -> Solutions:
    return {"": [_trellis(c).smooth()]}


def _products(c: Case) -> Solutions:
    """α β left as it is, from raw messages or from rescaled ones."""
    posterior, rescaled = _trellis(c).smooth(), _forward(c)["normalised"][0] * _backward(c)["log"][0]
    return {"": [posterior * np.exp(_trellis(c).log_total())], "rescaled": [rescaled]}


def _posterior_working(c: Case, convention: str, output: str, index: Index) -> str:
    t, i = index
    pairs = [
        f"{shown(a)} × {shown(b)}"
        for a, b in zip(_forward(c)["normalised"][0][t], _backward(c)["log"][0][t], strict=True)
    ]
    return f"alpha[{t}, {i}] × beta[{t}, {i}] / Σ_j alpha[{t}, j] × beta[{t}, j]\n= {pairs[i]} / ({summed(pairs)})"


def _paths(path: Array) -> Solutions:
    return {"states from 0": [path], "states from 1": [path + 1]}


def _viterbi(c: Case) -> Solutions:
    return _paths(_trellis(c).viterbi().path)


def _viterbi_working(c: Case, convention: str, output: str, index: Index) -> str:
    (t,), best = index, _trellis(c).viterbi(keep_scores=True)
    if t == len(best.path) - 1:
        return f"the state with the largest last score\n= argmax({summed(map(shown, best.scores[t]), ', ')}), in logs"
    after = best.path[t + 1]
    ways = summed(
        (f"{shown(s)} + log {shown(p)}" for s, p in zip(best.scores[t], c.transition[:, after], strict=True)), ", "
    )
    return (
        f"argmax_j (log score[{t}, j] + log transition[j, {after}]), since the next state is {after}\n= argmax({ways})"
    )


_HMM: dict[str, Any] = {"indices": ["observations"], "underflow": _RESCALE}

EXERCISES = (
    Exercise(
        "forward",
        "The forward pass of an HMM",
        ["alpha"],
        _hmm_cases,
        _forward,
        _forward_working,
        [
            Mistake("a transposed matrix", ROWS, lambda c: _forward(_turned(c))),
            Mistake("an emission off by one step", "Row t uses observations[t].", lambda c: _forward(_late(c))),
            Mistake(
                "a dropped start", "Row 0 is start × emission.", lambda c: _forward(c.but(start=np.ones_like(c.start)))
            ),
            Mistake(
                "a move before the first step",
                "start is already the distribution of step 0.",
                lambda c: _forward(c.but(start=c.start @ c.transition)),
            ),
        ],
        **_HMM,
    ),
    Exercise(
        "backward",
        "The backward pass of an HMM",
        ["beta"],
        _hmm_cases,
        _backward,
        _backward_working,
        [
            Mistake("a transposed matrix", ROWS, lambda c: _backward(_turned(c))),
            Mistake(
                "an emission off by one step",
                "Row t explains what follows t, so it uses observations[t + 1].",
                lambda c: _backward(_late(c)),
            ),
            Mistake(
                "a step's own emission",
                "Row t leaves out observations[t], which alpha already has.",
                lambda c: dict.fromkeys(_backward(c), (_with_own_emission(c),)),
            ),
        ],
        backwards=True,
        standardise=_scaled_rows,
        **_HMM,
    ),
    Exercise(
        "posterior",
        "Each state's probability, given the whole sequence",
        ["gamma"],
        _hmm_cases,
        _posterior,
        _posterior_working,
        [
            Mistake("a missing normalisation", "Divide each row of alpha × beta by its own sum.", _products),
            Mistake(
                "filtering, not smoothing",
                "This uses the past alone. Multiply by beta.",
                lambda c: {"": _forward(c)["normalised"]},
            ),
            Mistake("a transposed matrix", ROWS, lambda c: _posterior(_turned(c))),
            Mistake(
                "an emission counted twice",
                "alpha[t] already includes observations[t], so beta[t] must not.",
                lambda c: {"": [normalised(_trellis(c).smooth() * c.emission.T[c.observations])]},
            ),
        ],
        **_HMM,
    ),
    Exercise(
        "viterbi",
        "The most probable path of an HMM",
        ["path"],
        _hmm_cases,
        _viterbi,
        _viterbi_working,
        [
            Mistake(
                "no back-pointers",
                "The best cell of each step need not lie on the best path. Start from the last step and follow "
                "the pointers back.",
                lambda c: _paths(_trellis(c).viterbi(keep_scores=True).scores.argmax(axis=1)),
            ),
            Mistake(
                "a path left reversed",
                "You traced it from the end; turn it round.",
                lambda c: _paths(_trellis(c).viterbi().path[::-1]),
            ),
            Mistake("a transposed matrix", ROWS, lambda c: _viterbi(_turned(c))),
        ],
        backwards=True,
        indices=["observations"],
        underflow="Your path ends in a run of first states, as it does when every score has become zero. Work in logs.",
    ),
)
