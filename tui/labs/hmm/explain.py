"""The numbers of the `hmm` lab, opened into their formulas."""

import math

from inferlab.core.experiments.hmm import Counted
from inferlab.tui.figures import Explanation, Key, Term
from inferlab.tui.labs import formulas
from inferlab.tui.labs.hmm.views import At, shown


def _probability(at: At, table: str, row: int, column: int) -> Explanation:
    """As the last M step made it."""
    step, emits = shown(at), table == "emission"
    model = step.model
    shares = (model.emission.table if emits else model.transition)[row]
    target = model.emission.alphabet[column] if emits else column + 1
    name = f"{'B' if emits else 'A'}[{row + 1},{target}]"
    event = f"emits {target}" if emits else f"moves to state {target}"
    if not isinstance(step, Counted):
        meaning = f"The chance that state {row + 1} {event}. It is a starting value: EM has not yet taken a step."
        return Explanation(name, shares[column], meaning)
    expected = step.counts.weights[:-1, row] if emits else step.counts.pairs[row]
    return formulas.smoothed_share(
        name,
        shares[column],
        f"The chance that state {row + 1} {event}: the share of the times that the model of one iteration ago "
        "expected it to.",
        Term("expected count", expected[column]),
        Term("expected count of the whole row", expected.sum()),
        Term("entries in the row", len(shares)),
        at.run.settings.pseudocount,
    )


def _parameters(states: int, symbols: int, count: int) -> Explanation:
    n, m = Term("states N", states), Term("symbols M", symbols)
    meaning = (
        "The free numbers in the start, the transitions and the emissions. Each row sums to 1, which fixes one of its "
        "entries."
    )
    parts: list[str | Term] = ["(", n, " - 1) + ", n, " × (", n, " - 1) + ", n, " × (", m, " - 1)"]
    return Explanation("d", count, meaning, "d = (N - 1) + N × (N - 1) + N × (M - 1)", parts)


def _score(at: At, what: str, place: int) -> Explanation:
    run, fit = at.run, at.run.fits(at.state)[place]
    likelihood = Term("log P(training)", fit.log_likelihood, ("training", place))
    parameters = Term("parameters d", fit.parameters, ("parameters", place))
    match what:
        case "parameters":
            return _parameters(fit.model.states, len(run.corpus.alphabet), fit.parameters)
        case "AIC":
            meaning = "The fit, less one nat for each parameter. Many libraries report -2 times this."
            return Explanation("AIC", fit.aic, meaning, "AIC = log P - d", [likelihood, " - ", parameters])
        case "BIC":
            return formulas.bic("BIC", likelihood, parameters, Term("symbols seen T", fit.observations))
        case "perplexity":
            test = Term("log P(test)", run.test_log_likelihood(fit.model), ("test", place))
            size = Term("test symbols T", run.test.observations)
            meaning = "The model is as surprised by the test as if it chose each symbol among this many equals."
            value = math.exp(-test.value / size.value)
            return Explanation("perplexity", value, meaning, "exp(-log P / T)", ["exp(-", test, " / ", size, ")"])
    value = fit.log_likelihood if what == "training" else run.test_log_likelihood(fit.model)
    meaning = (
        f"The forward pass over the {what} text adds up the log probability of each symbol given those before it. The "
        "messages lab works through one."
    )
    return Explanation(f"log P({what})", value, meaning, "log P = Σ_t log P(y[t] | y[1..t-1])")


def explain(at: At, key: Key) -> Explanation:
    match key:
        case ("emission" | "transition" as table, int(row), int(column)):
            return _probability(at, table, row, column)
        case ("each", int(place), int(restart)):
            total, size = at.state[place][restart].log_likelihood, at.run.problem.observations
            meaning = (
                f"The average log probability of a symbol: as unsure as a choice among {math.exp(-total / size):.1f} "
                "equals. Each start climbs its own hill, so they end at different heights."
            )
            return formulas.quotient("nats a symbol", meaning, Term("log P(training)", total), Term("symbols T", size))
        case (str(what), int(place)):
            return _score(at, what, place)
    raise KeyError(key)
