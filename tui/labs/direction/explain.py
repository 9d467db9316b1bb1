"""The numbers of the `direction` lab, opened into their formulas."""

import math
from typing import Any

import numpy as np

from inferlab.core.experiments.direction import Verdicts, ratio
from inferlab.core.io.text import SPACE
from inferlab.tui.figures import Explanation, Key, Term, joined
from inferlab.tui.labs.direction.views import At, area_under, error_by_length, running, verdicts_of
from inferlab.tui.labs.formulas import quotient

_SIDES = ("forward", "backward")


def _explain_word(at: At, what: str, name: str, word: str, t: int = 0) -> Explanation:
    judge = at.run.judges[name]
    steps, symbols = judge.steps(word), word + judge.ending
    if what == "ratio":
        scores = judge.scores([word])
        terms = [Term(f"log P({word} | {side})", scores[k, 0], (side, name, word)) for k, side in enumerate(_SIDES)]
        meaning = f"Above 0, the forward model finds {word} likelier than the backward model does."
        formula = "log P(word | forward) - log P(word | backward)"
        return Explanation("log ratio", ratio(scores)[0], meaning, formula, joined(" - ", terms))
    if what in _SIDES:
        own = steps[_SIDES.index(what)]
        terms = [Term(f"log P({symbol} | {symbols[:k] or 'start'})", own[k]) for k, symbol in enumerate(symbols)]
        meaning = f"The {what} model predicts each letter from those before it" + (
            f", starting after a space and ending with one ({SPACE})." if judge.ending else "."
        )
        return Explanation(f"log P({word})", own.sum(), meaning, "Σ_t log P(y[t] | y[1..t-1])", joined(" + ", terms))
    if what == "step":
        ahead, behind = (Term(f"P({symbols[t]} | {side})", math.exp(steps[k, t])) for k, side in enumerate(_SIDES))
        meaning = f"The evidence that {symbols[t]} gives, after {symbols[:t] or 'the start'}."
        formula = "log(P(letter | forward) / P(letter | backward))"
        return Explanation("ratio", ratio(steps)[t], meaning, formula, ["log(", ahead, " / ", behind, ")"])
    terms = [Term(f"ratio of {symbols[k]}", ratio(steps)[k], ("step", name, word, k)) for k in range(t + 1)]
    meaning = "Probabilities multiply, so their log ratios add."
    return Explanation("so far", running(steps)[t], meaning, "Σ_t ratio[t]", joined(" + ", terms))


def _pairs(verdicts: Verdicts) -> tuple[int, int, int]:
    """Of all the pairs of a word and a reversal: in how many the word scores higher, how many tie, and their number."""
    if not (curve := verdicts.curve):
        return 0, 0, 0
    words, reversals = np.diff(curve.true_positive_rate), np.diff(curve.false_positive_rate)
    wins, ties = words @ (1 - curve.false_positive_rate[1:]), words @ reversals
    count = curve.positives * curve.negatives
    return round(count * float(wins)), round(count * float(ties)), count


def explain(at: At, key: Key) -> Explanation:
    where: Any = key
    what, subject, *rest = where
    if what == "length":
        wrong, count = error_by_length(at).get(subject, (0, 0))
        meaning = "The share of the test words of this length that are called backward."
        return quotient("error rate", meaning, Term("misjudged", wrong), Term("words", count))
    if what not in ("auc", "accuracy"):
        return _explain_word(at, what, subject, *rest)
    verdicts, threshold = verdicts_of(at, subject), at.run.settings.threshold
    if what == "auc":
        name, value, (wins, ties, count), unit = "AUC", area_under(verdicts), _pairs(verdicts), "pairs"
        meaning = "Draw any word and any reversal. This is the chance that the word has the higher ratio."
    else:
        name, value, unit = "accuracy", verdicts.accuracy(threshold), "cases"
        (wins, ties), count = verdicts.calls(threshold), verdicts.ratios.size
        meaning = "Each word is a case twice, as written and reversed. A tie, such as a palindrome, is half right."
    parts: list[str | Term] = [
        "(",
        Term(f"{unit} right", wins),
        " + ",
        Term("ties", ties),
        " / 2) / ",
        Term(unit, count),
    ]
    return Explanation(name, value, meaning, f"(right + ties / 2) / {unit}", parts)
