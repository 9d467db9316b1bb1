"""The numbers of the short sequences, opened into their formulas."""

from typing import Any

import numpy as np

from inferlab.core.experiments.markov import LONGEST_RUN
from inferlab.tui.figures import Explanation, Key, Term, joined
from inferlab.tui.labs.formulas import bic, quotient, smoothed_share
from inferlab.tui.labs.markov import hidden, sequences, speech
from inferlab.tui.labs.markov.hidden import STATES
from inferlab.tui.labs.markov.sequences import At


def _start(at: At, symbol: int) -> Explanation:
    chain = at.run.chain
    meaning = (
        f"First symbols only. Over all steps, the share of {chain.alphabet[symbol]} is {chain.occupancy[symbol]:.3f}."
    )
    if not chain.starts.any():
        return Explanation("start", chain.start[symbol], meaning)
    counts = Term("sequences that begin so", chain.starts[symbol]), Term("sequences", chain.starts.sum())
    symbols = Term("different symbols", chain.states)
    return smoothed_share("start", chain.start[symbol], meaning, *counts, symbols, chain.pseudocount)


def _outlier(at: At, what: str, place: int) -> Explanation:
    found = at.run.outliers
    if what == "surprise":
        meaning = (
            "How unlikely this sequence is under the counts of all the others, for each step so that lengths compare."
        )
        total = Term("-log P(sequence)", found.surprise[place] * found.steps[place])
        return quotient("surprise", meaning, total, Term("steps", max(int(found.steps[place]), 1)))
    meaning = "The share of sequences this long, simulated from the chain, that are at least as surprising."
    parts: list[str | Term] = ["(", Term("as surprising", found.as_surprising[place]), " + 1) / ("]
    parts += [Term("simulated", found.simulations), " + 1)"]
    return Explanation("chance", found.p_values[place], meaning, "(as surprising + 1) / (simulated + 1)", parts)


def _parameter(at: At, table: str, row: int, column: int) -> Explanation:
    """As the last M step made it, from the counts that the model before it expected."""
    model, symbol = hidden.model_of(at), table == "emission"
    name = f"P({at.run.alphabet[column] if symbol else STATES[column]} | {STATES[row]})"
    value = (model.emission.table if symbol else model.transition)[row, column]
    if not at.state:
        return Explanation(name, value, "A random starting value. EM has not yet taken a step.")
    counts = at.run.records[at.state - 1].expectation.statistics
    expected = counts.weights[:-1, row] if symbol else counts.pairs[row]
    event = f"shows {at.run.alphabet[column]}" if symbol else f"moves to {STATES[column]}"
    meaning = f"The chain's own formula, but nobody saw the states: it counts how often {STATES[row]} probably {event}."
    terms = Term("expected count", expected[column]), Term("expected count of the row", expected.sum())
    return smoothed_share(name, value, meaning, *terms, Term("entries", len(expected)), at.run.settings.smoothing)


def _posterior(at: At, t: int, state: int) -> Explanation:
    found = hidden.decoding(at)
    t = min(t, len(found.symbols) - 1)
    messages = hidden.model_of(at).trellis(found.symbols).messages()
    terms = [
        Term(f"P({STATES[state]} | the symbols up to here)", float(np.exp(messages.filtered[t, state]))),
        Term("how much likelier the later symbols are, given it", float(np.exp(messages.backward[t, state]))),
    ]
    meaning = f"All the paths that are in {STATES[state]} at step {t + 1} count. Viterbi looks at the best path alone."
    name = f"P({STATES[state]} at {t + 1})"
    return Explanation(name, found.posterior[t, state], meaning, "belief so far × hindsight", joined(" × ", terms))


def explain(at: At, key: Key) -> Explanation:
    where: Any = key
    what, *rest = where
    match what:
        case "pair":
            return speech.pair_probability(at.run.chain, *rest)
        case "start":
            return _start(at, *rest)
        case "surprise" | "p":
            return _outlier(at, what, *rest)
        case "stay":
            stays, chances = (int(counts[rest[0]]) for counts in at.run.persistence["data"])
            length = f"{LONGEST_RUN} or more" if rest[0] + 1 == LONGEST_RUN else rest[0] + 1
            meaning = f"Of the steps that follow a run of {length} equal symbols, the share that repeat the symbol."
            return quotient("stays", meaning, Term("repeats", stays), Term("steps", chances))
        case "G":
            memory = at.run.memory
            terms = [
                Term("log P given two back", memory.second_order),
                Term("log P given one back", memory.first_order),
            ]
            meaning = f"If a first-order chain had made the data, this would be about {memory.degrees}."
            formula = "G = 2 × (log P given two back - log P given one back)"
            return Explanation("G", memory.statistic, meaning, formula, ["2 × (", *joined(" - ", terms), ")"])
        case "BIC":
            name, total, parameters = sequences.candidates(at)[rest[0]]
            terms = [Term("log-likelihood", total), Term("parameters d", parameters)]
            return bic(f"BIC of {name}", terms[0], terms[1], Term("symbols T", at.run.problem.observations))
        case "triple":
            i, j = rest
            pair, counts = sequences.spelled(at, [at.run.alphabet[i], at.run.alphabet[j]]), at.run.triples[i, j]
            meaning = f"Of the steps that follow {pair}, the share that are {at.run.alphabet[j]} again."
            return quotient("repeats", meaning, Term("repeats", int(counts[j])), Term("steps", int(counts.sum())))
        case "posterior":
            return _posterior(at, *rest)
    return _parameter(at, what, *rest)
