"""The numbers of the `ocr` lab, opened into their formulas."""

from typing import Any

import numpy as np

from inferlab.core.experiments.ocr import BAYES, CHAIN, COUNTED, FIELD, LOGISTIC, Reader
from inferlab.core.io.handwriting import LETTERS, SIDE
from inferlab.tui.figures import Explanation, Key, Term, joined
from inferlab.tui.labs.formulas import quotient, smoothed_share
from inferlab.tui.labs.ocr import reading, smoothing

_BEFORE = {
    BAYES: "how common the letter is",
    CHAIN: "what the earlier letters predict",
    LOGISTIC: "nothing from its neighbours",
    FIELD: "what the earlier letters suggest",
}


def _place(pixel: int) -> str:
    return f"row {pixel // SIDE + 1}, column {pixel % SIDE + 1}"


def _letter(reader: Reader, what: str, name: str, word: int, t: int, k: int) -> Explanation:
    left, own, right, total = reader.ingredients(word, t)
    letter, pixels = LETTERS[k], reader.words.pixels[reader.words.span(word)][t]
    if what == "belief":
        after = ", and how well the later letters follow" if name in (CHAIN, FIELD) else ""
        parts: list[str | Term] = ["exp(", Term("pixels", own[k], ("pixels", name, word, t, k)), " + "]
        parts += [Term("left", left[k]), " + ", Term("right", right[k]), " - "]
        parts += [Term("total", total, ("total", name, word, t, k)), ")"]
        meaning = f"In logs, {name} adds how well the pixels suit {letter}, {_BEFORE[name]}{after}."
        value = reading.beliefs(reader, word)[t, k]
        return Explanation(f"P({letter})", value, meaning, "P = exp(pixels + left + right - total)", parts)
    if what == "total":
        scores: list[list[str | Term]] = [
            ["exp(", Term(f"score of {c}", s), ")"] for c, s in zip(LETTERS, own + left + right, strict=True)
        ]
        meaning = "Taking this from every letter's score makes the 26 probabilities sum to 1."
        formula = "total = log Σ_letter exp(pixels + left + right)"
        return Explanation("total", total, meaning, formula, ["log(", *joined(" + ", scores), ")"])
    if name in COUNTED:
        chances = np.where(pixels == 1, reader.model.emission.table[k], 1 - reader.model.emission.table[k])
        terms = [Term(f"P({_place(d)} is {'lit' if pixels[d] else 'blank'})", p) for d, p in enumerate(chances)]
        meaning = f"All 64 pixels count, lit or blank, as if each were independent given the letter {letter}."
        formula = "pixels = log Π_d P(pixel d | letter)"
        return Explanation("pixels", own[k], meaning, formula, ["log(", *joined(" × ", terms), ")"])
    terms = [Term(f"weight at {_place(d)}", reader.model.node[k, d]) for d in np.flatnonzero(pixels).tolist()]
    meaning = f"Each lit pixel adds its weight for {letter}. Blank pixels add nothing."
    parts = joined(" + ", [*terms, Term("bias", reader.model.bias[k])])
    return Explanation("pixels", own[k], meaning, "pixels = Σ_lit node[letter, d] + bias[letter]", parts)


def _accuracy(reader: Reader, name: str, unit: str) -> Explanation:
    right = reader.right(unit)
    meaning = f"Each letter is read as its likeliest under {name}. " + (
        "A word counts only if all its letters are right."
        if unit == "words"
        else f"The {np.count_nonzero(reader.guess < 0)} that the model finds impossible count as wrong."
    )
    return quotient("accuracy", meaning, Term(f"{unit} right", int(right.sum())), Term(f"test {unit}", len(right)))


def squared_weights(reader: Reader) -> float:
    return sum(float(np.square(part).sum()) for part in (reader.model.node, reader.model.edge, reader.model.bias))


def at_one_setting(at: reading.At, key: Key) -> Explanation:
    where: Any = key
    what, name, *rest = where
    reader = reading.readers(at)[name]
    if what == "accuracy":
        return _accuracy(reader, name, *rest)
    if what == "confusion":
        true, read = rest
        total = int(np.count_nonzero(reader.words.letters == true))
        meaning = f"Of the {total:,} test letters {LETTERS[true]}, {name} wrongly read this many as {LETTERS[read]}."
        return Explanation(f"{LETTERS[true]} as {LETTERS[read]}", int(reader.confusions[true, read]), meaning)
    if what == "objective":
        assert reader.fit
        parts: list[str | Term] = ["-", Term("log P(training labels | pixels)", reader.fit.log_likelihood), " / "]
        parts += [Term("letters n", reader.fit.observations), " + ", Term("penalty λ", at.run.settings.penalty)]
        parts += [" / 2 × ", Term("sum of squared weights", squared_weights(reader))]
        meaning = "The average surprise at the true letters, plus a charge for large weights. Lower is better."
        return Explanation("objective", reader.fit.objective, meaning, "-log P / n + λ / 2 × Σ weight^2", parts)
    return _letter(reader, what, name, *rest)


def _weight(name: str, value: float, seen: float, slope: float, steps: int, level: float) -> Explanation:
    expected = seen + steps * (slope - level * value)
    parts: list[str | Term] = ["((", Term("count in training", seen), " - "]
    parts += [Term("count that the model expects", expected), ") / ", Term("letters n", steps), " + "]
    parts += [Term("gradient", slope), ") / ", Term("penalty λ", level)]
    meaning = (
        "Training stops where the gradient is 0. There a weight is in proportion to how far the model's expected "
        "count falls short of the true one."
    )
    return Explanation(name, value, meaning, "weight = ((count - expected) / n + gradient) / λ", parts)


def across_settings(at: smoothing.At, key: Key) -> Explanation:
    where: Any = key
    what, name, *rest = where
    if what == "accuracy":
        return _accuracy(smoothing.trials(at)[name, rest[1]].reader, name, rest[0])
    (level, k, other), study = rest, at.run.study
    reader, letter = smoothing.trials(at)[name, level].reader, LETTERS[k]
    model, fit = reader.model, reader.fit
    if what == "pixel":
        lit = study.pixel_counts[k, other]
        if fit is None:
            meaning = f"The share of training letters {letter} that light the pixel at {_place(other)}."
            counts = Term("times lit", lit), Term(f"letters {letter}", study.letter_counts[k])
            return smoothed_share(
                f"P(lit | {letter})", model.emission.table[k, other], meaning, *counts, Term("lit or blank", 2), level
            )
        title = f"node[{letter}; {_place(other)}]"
        if lit < at.run.settings.prune:
            return Explanation(title, 0.0, f"Pruned: this pixel is lit only {lit:.0f} times for {letter} in training.")
        return _weight(title, model.node[k, other], lit, fit.node_gradient[k, other], fit.observations, level)
    after, seen = LETTERS[other], study.pair_counts[k, other]
    if fit is None:
        meaning = f"Of the times that a letter follows {letter} in training, the share when it is {after}."
        counts = (
            Term(f"pairs {letter}{after}", seen),
            Term(f"pairs that start with {letter}", study.pair_counts[k].sum()),
        )
        return smoothed_share(
            f"P({after} | {letter})", model.transition[k, other], meaning, *counts, Term("letters", len(LETTERS)), level
        )
    slope = fit.edge_gradient[k, other]
    return _weight(f"edge[{letter},{after}]", model.edge[k, other], seen, slope, fit.observations, level)
