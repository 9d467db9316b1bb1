"""Exercises on estimating a Markov chain, and an HMM with labels, by counting."""

import numpy as np

from inferlab.core.arrays import Array
from inferlab.core.exercises.judge import Case, Exercise, Index, Mistake, Solutions

ROWS = "transition[i, j] is the chance of going from i to j: a row is the state that you leave."
_PSEUDOCOUNT = "Add the pseudocount to every count before you normalise."


def normalised(rows: Array) -> Array:
    return np.asarray(rows / rows.sum(axis=-1, keepdims=True))


def tally(rows: Array, columns: Array, shape: tuple[int, int]) -> Array:
    return np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1]).reshape(shape).astype(float)


def _chain_cases() -> dict[str, Case]:
    long = np.random.default_rng(0).choice(6, 5000, p=[0.4, 0.3, 0.15, 0.1, 0.04, 0.01])
    return {
        "3 states, 7 steps": Case(states=np.array([0, 0, 1, 0, 1, 1, 2]), count=3, pseudocount=1.0),
        "a state that is never seen": Case(states=np.array([3, 0, 0, 1, 3, 1, 0, 0, 1]), count=4, pseudocount=0.5),
        "6 states, 5,000 steps": Case(states=long, count=6, pseudocount=0.1),
    }


def _moves(c: Case) -> Array:
    return tally(c.states[:-1], c.states[1:], (c.count, c.count))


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
        tally(c.states[inside - 1], c.states[inside], (c.count, c.count)),
        tally(c.states, c.observations, (c.count, c.symbols)),
    ]


def _labelled(c: Case, **swapped: Array) -> Solutions:
    counts = dict(zip(("start", "transition", "emission"), _labelled_counts(c), strict=True)) | swapped
    return {"": [normalised(table + c.pseudocount) for table in counts.values()]}


def _labelled_working(c: Case, convention: str, output: str, index: Index) -> str:
    place = ("start", "transition", "emission").index(output)
    event = ("sequences that start in {}", "moves from {} to {} inside a sequence", "steps where state {} shows {}")[
        place
    ]
    return _share_working(_labelled_counts(c)[place], c.pseudocount, index, event.format(*index))


EXERCISES = (
    Exercise(
        "markov-counts",
        "Estimate a Markov chain by counting",
        ["transition"],
        _chain_cases,
        lambda c: {"": [normalised(_moves(c) + c.pseudocount)]},
        lambda c, convention, output, index: _share_working(
            _moves(c), c.pseudocount, index, "moves from {} to {}".format(*index)
        ),
        [
            Mistake(
                "a transposed matrix",
                ROWS,
                lambda c: {
                    "": [normalised(_moves(c).T + c.pseudocount)],
                    "columns": [normalised(_moves(c) + c.pseudocount).T],
                },
            ),
            Mistake(
                "a missing normalisation", "Divide each row by its sum.", lambda c: {"": [_moves(c) + c.pseudocount]}
            ),
            Mistake("a dropped pseudocount", _PSEUDOCOUNT, lambda c: {"": [normalised(_moves(c))]}),
            Mistake(
                "one pseudocount in the denominator",
                "Every entry of a row gets a pseudocount, so the row's total grows by count × pseudocount.",
                lambda c: {"": [(_moves(c) + c.pseudocount) / (_moves(c).sum(axis=1, keepdims=True) + c.pseudocount)]},
            ),
        ],
        indices=["states"],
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
            Mistake("a transposed matrix", ROWS, lambda c: _labelled(c, transition=_labelled_counts(c)[1].T)),
        ],
        indices=["states", "observations"],
    ),
)
