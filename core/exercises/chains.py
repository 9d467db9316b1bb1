"""Exercises on Markov chains, HMMs and the CRF. The right answers come from the trellis."""

from typing import Any

import numpy as np

from inferlab.core.arrays import Array, log
from inferlab.core.emissions import Categorical
from inferlab.core.exercises.judge import Case, Exercise, Mistake, Solutions, shown, summed
from inferlab.core.sequences.hmm import HMM
from inferlab.core.trellis import Trellis

Index = tuple[int, ...]

_RESCALE = "The numbers have become too small for a float. Divide each row by its sum as you go, or work in logs."
_ROWS = "transition[i, j] is the chance of going from i to j: a row is the state that you leave."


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


def _normalised(rows: Array) -> Array:
    return np.asarray(rows / rows.sum(axis=-1, keepdims=True))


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
    beta = _normalised(np.exp(_trellis(c).messages().backward))
    return {"each row scaled to sum to 1": [beta], "log": [beta]}


def _scaled_rows(beta: Array, convention: str) -> Array:
    return _normalised(np.exp(beta - beta.max(axis=1, keepdims=True)) if convention == "log" else beta)


def _with_own_emission(c: Case) -> Array:
    return _normalised(_backward(c)["log"][0] * c.emission.T[c.observations])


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


def _chain_cases() -> dict[str, Case]:
    long = np.random.default_rng(0).choice(6, 5000, p=[0.4, 0.3, 0.15, 0.1, 0.04, 0.01])
    return {
        "3 states, 7 steps": Case(states=np.array([0, 0, 1, 0, 1, 1, 2]), count=3, pseudocount=1.0),
        "a state that is never seen": Case(states=np.array([3, 0, 0, 1, 3, 1, 0, 0, 1]), count=4, pseudocount=0.5),
        "6 states, 5,000 steps": Case(states=long, count=6, pseudocount=0.1),
    }


def _tally(rows: Array, columns: Array, shape: tuple[int, int]) -> Array:
    return np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1]).reshape(shape).astype(float)


def _moves(c: Case) -> Array:
    return _tally(c.states[:-1], c.states[1:], (c.count, c.count))


def _share_working(counts: Array, pseudocount: float, index: Index, event: str) -> str:
    row = counts[index[:-1]]
    return (
        f"({event} + pseudocount) / (the row's total + {len(row)} × pseudocount)\n"
        f"= ({counts[index]:g} + {pseudocount:g}) / ({row.sum():g} + {len(row)} × {pseudocount:g})"
    )


def _labelled_cases() -> dict[str, Case]:
    cases = {}
    for lengths, count, symbols in (([3, 4], 2, 3), ([5, 1, 8, 2], 3, 4), ([10] * 300, 5, 6)):
        random, steps = np.random.default_rng(count), sum(lengths)
        states, seen = random.integers(count, size=steps), random.integers(symbols, size=steps)
        cases[f"{len(lengths)} sequences, {count} states"] = Case(
            states=states, observations=seen, lengths=np.array(lengths), count=count, symbols=symbols, pseudocount=0.5
        )
    return cases


def _labelled_counts(c: Case) -> list[Array]:
    starts = np.cumsum(c.lengths) - c.lengths
    inside = np.setdiff1d(np.arange(len(c.states)), starts)
    return [
        np.bincount(c.states[starts], minlength=c.count).astype(float),
        _tally(c.states[inside - 1], c.states[inside], (c.count, c.count)),
        _tally(c.states, c.observations, (c.count, c.symbols)),
    ]


def _labelled(c: Case, **swapped: Array) -> Solutions:
    counts = dict(zip(("start", "transition", "emission"), _labelled_counts(c), strict=True)) | swapped
    return {"": [_normalised(table + c.pseudocount) for table in counts.values()]}


def _labelled_working(c: Case, convention: str, output: str, index: Index) -> str:
    place = ("start", "transition", "emission").index(output)
    event = ("sequences that start in {}", "moves from {} to {} inside a sequence", "steps where state {} shows {}")[
        place
    ]
    return _share_working(_labelled_counts(c)[place], c.pseudocount, index, event.format(*index))


def _crf_cases() -> dict[str, Case]:
    cases = {}
    for labels, width, steps in ((2, 3, 3), (4, 5, 12), (5, 8, 1500)):
        random = np.random.default_rng(steps)
        node, edge = (np.round(random.normal(size=(labels, size)), 1) for size in (width, labels))
        x, y = (
            (random.random((steps, width)) < 0.6).astype(float),
            np.append([0, 1], random.integers(labels, size=steps - 2)),
        )
        cases[f"{labels} labels, {steps:,} steps"] = Case(node=node, edge=edge, x=x, labels=y)
    return cases


def _crf_counts(c: Case) -> tuple[Any, ...]:
    """Marginals; expected and observed node features; expected and observed edge features."""
    size = len(c.edge)
    expected = Trellis(np.ones(size), np.exp(c.edge - c.edge.max()), c.x @ c.node.T).expectations()
    seen = _tally(c.labels[:-1], c.labels[1:], (size, size))
    return expected.weights, expected.weights.T @ c.x, np.eye(size)[c.labels].T @ c.x, expected.pairs, seen


def _crf(c: Case, sign: int = 1, independent: bool = False, turned: bool = False) -> Solutions:
    marginals, node, seen_node, edge, seen_edge = _crf_counts(c)
    edge = (marginals[:-1].T @ marginals[1:] if independent else edge) - seen_edge
    return {"": [sign * (node - seen_node), sign * (edge.T if turned else edge)]}


def _crf_working(c: Case, convention: str, output: str, index: Index) -> str:
    marginals, _, seen_node, edge, seen_edge = _crf_counts(c)
    i, j = index
    if output == "edge_gradient":
        return (
            f"Σ_t P(label {i} at t, label {j} at t+1) - the times that {j} follows {i}\n= {shown(edge[index])} - "
            f"{seen_edge[index]:g}"
        )
    expected = summed(f"{shown(p)} × {shown(x)}" for p, x in zip(marginals[:, i], c.x[:, j], strict=True))
    return (
        f"Σ_t P(label {i} at t) × x[t, {j}] - Σ x[t, {j}] over the steps labelled {i}\n= {expected} - "
        f"{seen_node[index]:g}"
    )


_HMM: dict[str, Any] = {"indices": ["observations"], "underflow": _RESCALE}
_PSEUDOCOUNT = "Add the pseudocount to every count before you normalise."

EXERCISES = (
    Exercise(
        "markov-counts",
        "Estimate a Markov chain by counting",
        ["transition"],
        _chain_cases,
        lambda c: {"": [_normalised(_moves(c) + c.pseudocount)]},
        lambda c, convention, output, index: _share_working(
            _moves(c), c.pseudocount, index, "moves from {} to {}".format(*index)
        ),
        [
            Mistake(
                "a transposed matrix",
                _ROWS,
                lambda c: {
                    "": [_normalised(_moves(c).T + c.pseudocount)],
                    "columns": [_normalised(_moves(c) + c.pseudocount).T],
                },
            ),
            Mistake(
                "a missing normalisation", "Divide each row by its sum.", lambda c: {"": [_moves(c) + c.pseudocount]}
            ),
            Mistake("a dropped pseudocount", _PSEUDOCOUNT, lambda c: {"": [_normalised(_moves(c))]}),
            Mistake(
                "one pseudocount in the denominator",
                "Every entry of a row gets a pseudocount, so the row's total grows by count × pseudocount.",
                lambda c: {"": [(_moves(c) + c.pseudocount) / (_moves(c).sum(axis=1, keepdims=True) + c.pseudocount)]},
            ),
        ],
        indices=["states"],
    ),
    Exercise(
        "forward",
        "The forward pass of an HMM",
        ["alpha"],
        _hmm_cases,
        _forward,
        _forward_working,
        [
            Mistake("a transposed matrix", _ROWS, lambda c: _forward(_turned(c))),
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
            Mistake("a transposed matrix", _ROWS, lambda c: _backward(_turned(c))),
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
            Mistake("a transposed matrix", _ROWS, lambda c: _posterior(_turned(c))),
            Mistake(
                "an emission counted twice",
                "alpha[t] already includes observations[t], so beta[t] must not.",
                lambda c: {"": [_normalised(_trellis(c).smooth() * c.emission.T[c.observations])]},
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
            Mistake("a transposed matrix", _ROWS, lambda c: _viterbi(_turned(c))),
        ],
        backwards=True,
        indices=["observations"],
        underflow="Your path ends in a run of first states, as it does when every score has become zero. Work in logs.",
    ),
    Exercise(
        "supervised-hmm",
        "Estimate an HMM from labelled sequences",
        ["start", "transition", "emission"],
        _labelled_cases,
        _labelled,
        _labelled_working,
        [
            Mistake("a dropped pseudocount", _PSEUDOCOUNT, lambda c: _labelled(c.but(pseudocount=0))),
            Mistake(
                "moves across sequences",
                "The end of one sequence does not lead to the start of the next.",
                lambda c: _labelled(c, transition=_moves(c)),
            ),
            Mistake(
                "occupancy as the start",
                "start counts first steps only.",
                lambda c: _labelled(c, start=np.bincount(c.states, minlength=c.count)),
            ),
            Mistake("a transposed matrix", _ROWS, lambda c: _labelled(c, transition=_labelled_counts(c)[1].T)),
        ],
        indices=["states", "observations"],
    ),
    Exercise(
        "crf-gradient",
        "The gradient of a linear-chain CRF",
        ["node_gradient", "edge_gradient"],
        _crf_cases,
        _crf,
        _crf_working,
        [
            Mistake(
                "a sign", "For the negative log-likelihood it is expected minus observed.", lambda c: _crf(c, sign=-1)
            ),
            Mistake(
                "independent neighbours",
                "A pair's marginal is not the product of two single marginals.",
                lambda c: _crf(c, independent=True),
            ),
            Mistake(
                "a transposed matrix", "edge[i, j] scores label i followed by label j.", lambda c: _crf(c, turned=True)
            ),
        ],
        indices=["labels"],
        underflow="The messages have left the range of a float. Rescale them at each step, or work in logs.",
    ),
)
