"""Formulas that several labs explain: quotients, smoothed counts and BIC."""

import math

from inferlab.tui.figures import Explanation, Term


def quotient(name: str, meaning: str, above: Term, below: Term) -> Explanation:
    value = above.value / below.value if below.value else math.nan
    return Explanation(name, value, meaning, f"{above.name} / {below.name}", [above, " / ", below])


def smoothed_share(
    name: str, value: float, meaning: str, count: Term, total: Term, outcomes: Term, pseudocount: float
) -> Explanation:
    """A probability that was estimated by counting, with a pseudocount for each outcome."""
    if not total.value + pseudocount:
        return Explanation(name, value, "There is nothing to count here, so a neutral value stands in for 0 / 0.")
    extra = Term("pseudocount α", pseudocount)
    parts: list[str | Term] = ["(", count, " + ", extra, ") / (", total, " + ", outcomes, " × ", extra, ")"]
    return Explanation(name, value, meaning, "(count + α) / (total + outcomes × α)", parts)


def bic(name: str, fit: Term, parameters: Term, observations: Term) -> Explanation:
    value = fit.value - parameters.value * math.log(observations.value) / 2
    meaning = "The fit, less a charge for each free parameter. The charge grows with the data."
    parts: list[str | Term] = [fit, " - ", parameters, " × log(", observations, ") / 2"]
    return Explanation(name, value, meaning, "BIC = log P - d × log(T) / 2", parts)
