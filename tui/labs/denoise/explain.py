"""The numbers of a restored chapter, opened into their formulas."""

import numpy as np

from inferlab.core.experiments.denoise import Restoration
from inferlab.core.io.text import LETTERS
from inferlab.tui.figures import Explanation, Key, Term, joined
from inferlab.tui.labs.denoise.views import BANDS, SHOWN, At, band_tally, tally
from inferlab.tui.labs.formulas import quotient


def _letter(run: Restoration, model: str, t: int, m: int) -> Explanation:
    beliefs, z, name = run.trial.beliefs[model], run.trial.received[t], f"P(y={LETTERS[m]} | z)"
    value, support = beliefs.posterior(t)[m], beliefs.support(t)
    if z != LETTERS.missing and not run.substituting:
        meaning = f"{SHOWN[z]} arrived here. This channel erases letters but never changes one, so it is certain."
        return Explanation(name, value, meaning)
    if model == "context":
        before = Term("P(this letter | the text up to here)", support[m])
        after = Term("how much likelier it makes the text that follows", value / before.value if before.value else 0.0)
        meaning = "The letters before make some letters likely, and the letters after favour those that lead to them."
        return Explanation(
            name, value, meaning, "P(y | z) = P(y | z so far) × P(later z | y) / P(later z)", [before, " × ", after]
        )
    table, channel = run.hmms[model].emission.table, run.trial.channel[z]
    products: list[list[str | Term]] = []
    for k in np.argsort(-support * table[:, m], kind="stable").tolist():
        weight = Term(f"γ[{t + 1},{k + 1}]", support[k], ("state", model, t, k))
        if weight.value > 0:
            products.append([Term(f"B[{k + 1},{LETTERS[m]}]", table[k, m]), " × ", weight])
            if run.substituting:
                products[-1] += [" / ", Term(f"P(z={SHOWN[z]} | state {k + 1})", table[k] @ channel)]
    meaning = "Each hidden state's chance of writing this letter, weighted by the posterior of that state."
    if not run.substituting:
        return Explanation(name, value, meaning, "P(y | z) = Σ_x B[x,y] × γ[t,x]", joined(" + ", products))
    parts = [Term(f"P(z={SHOWN[z]} | y={LETTERS[m]})", channel[m]), " × (", *joined(" + ", products), ")"]
    return Explanation(name, value, meaning, "P(y | z) = P(z[t] | y) × Σ_x B[x,y] × γ[t,x] / P(z[t] | x)", parts)


def explain(at: At, key: Key) -> Explanation:
    match key:
        case ("chance",):
            meaning = "A guess at random among the letters and the space."
            return quotient("chance", meaning, Term("right guesses", 1), Term("symbols", len(LETTERS)))
        case ("accuracy", str(model)):
            right, count = tally(at, model)
            meaning = {
                "commonest": "The share right if every gap gets the commonest symbol of the training text.",
                "unchanged": "The share right if every letter is left as it arrived.",
            }.get(model, "Each guess is the letter with the largest posterior, which errs least on average.")
            return quotient("accuracy", meaning, Term("right", right), Term("letters scored so far", count))
        case ("band", int(band)):
            (right, count), (low, high) = band_tally(at, band), BANDS[band]
            meaning = f"If the model's odds are honest, from {low:.0%} to {high:.0%} of these guesses are right."
            return quotient("accuracy", meaning, Term("right", right), Term("guesses this sure", count))
        case ("state", str(model), int(t), int(k)):
            meaning = "The posterior of this hidden state, from forward-backward over the whole noisy text."
            return Explanation(f"γ[{t + 1},{k + 1}]", at.run.trial.beliefs[model].support(t)[k], meaning)
        case ("letter", str(model), int(t), int(m)):
            return _letter(at.run, model, t, m)
    raise KeyError(key)
