"""The `direction` lab: a likelihood ratio tells words from their reversals."""

import dataclasses
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from inferlab.core.experiments.direction import MODELS, Judging, Settings, reverse
from inferlab.tui.figures import Cell, Grid, Lazy, Pane, Section
from inferlab.tui.lab import FLAT_OUT, Action, Change, Lab, Timeline, View
from inferlab.tui.labs.direction import views
from inferlab.tui.labs.direction.explain import explain
from inferlab.tui.labs.direction.views import At, area_under, misjudged_words, named, typed_ratio, verdicts_of
from inferlab.tui.session import Session

_SYLLABUS = {"backward": "trained", "start": "learned", "restarts": 1}


def _values(at: At) -> dict[str, Any]:
    run, word = at.run, at.run.typed or "a"
    judge, original = run.judges[run.settings.model], run.models[run.settings.model][0]
    steady, mirrored = original.with_start(original.stationary()), reverse(original)
    i, j = np.unravel_index(np.argmax(steady.start[:, None] * steady.transition), steady.transition.shape)
    return {
        "states": {name: run.judges[name].forward.states for name in MODELS},
        "auc": {name: area_under(verdicts_of(at, name)) for name in MODELS},
        "accuracy": {name: verdicts_of(at, name).accuracy(run.settings.threshold) for name in MODELS},
        "impossible": {name: verdicts_of(at, name).impossible for name in MODELS},
        "words": at.state + 1,
        "called_forward": (verdicts_of(at).ratios > run.settings.threshold).mean(axis=1),
        "misjudged": list(misjudged_words(at))[:20],
        "word": run.typed,
        "ratio": typed_ratio(at, run.typed),
        "reversed_ratio": typed_ratio(at, run.typed[::-1]),
        "forward": np.exp(judge.steps(word)[0]),
        "backward": np.exp(judge.steps(word)[1]),
        "busiest_move": {"pi_i": steady.start[i], "A_ij": steady.transition[i, j], "pi_j": steady.start[j]}
        | {"back_ji": mirrored.transition[j, i]},
        "mirror": [steady.log_likelihood(word), mirrored.log_likelihood(word[::-1])],
    }


def _method(at: At) -> str:
    settings = at.run.settings
    made = {"reversed": "is its forward twin reversed exactly", "trained": "was trained on the reversed text"}
    scored = {
        "space": "starts just after a space, and the space that ends it is scored",
        "stationary": "starts from the stationary distribution, and no space is scored",
        "learned": "starts as the training text did, and no space is scored",
    }
    impossible = sum(verdicts_of(at, name).impossible for name in MODELS)
    return (
        f"{' '.join(at.run.notes)} Each backward model {made[settings.backward]}. A word {scored[settings.start]}. "
        f"{views.words_caption(at)} Cases impossible under both models, which the curves leave out: {impossible}."
    ).strip()


def _patterns(at: At) -> str:
    counts, vocabulary = misjudged_words(at), set(at.run.words)
    if not counts:
        return "No word is called backward."
    errors = views.error_by_length(at)
    short, long = ([errors[size] for size in errors if (size <= 3) == brief] for brief in (True, False))
    rates = [sum(wrong for wrong, _ in part) / max(sum(count for _, count in part), 1) for part in (short, long)]
    openings, endings = (Counter(word[end] for word in counts).most_common(3) for end in (0, -1))
    doubles = [word for word in counts if word[::-1] in vocabulary]
    text = (
        f"{counts.total():,} of {at.state + 1:,} words are called backward: {rates[0]:.1%} of those with up to three "
        f"letters, and {rates[1]:.1%} of the rest. The most frequent are "
        f"{', '.join(word for word, _ in counts.most_common(5))}. They most often start with "
        f"{', '.join(letter for letter, _ in openings)} and end with {', '.join(letter for letter, _ in endings)}."
    )
    return f"{text} Reversed, these are words of the text too: {', '.join(doubles[:8])}." if doubles else text


def _as_assigned(session: Session) -> Section:
    methods: dict[str, dict[str, Any]] = {
        "default": {},
        "default, scored without spaces": {"start": "stationary"},
        "syllabus": _SYLLABUS,
    }
    rows = []
    for method, values in methods.items():
        other = Session(
            session.lab, values | {"seed": session.settings.seed}, session.inputs, session.progress, session.jobs
        )
        at = other.finish()
        rows.append([method, *(Cell(area := area_under(verdicts_of(at, name)), f"{area:.3f}") for name in MODELS)])
    fits = [[named(at, name), *at.run.training_scores[name]] for name in MODELS]
    return Section(
        "Trained backward models",
        "The syllabus preset trains each backward model on the reversed text from one random start, and scores a bare "
        "word from the start distribution that one long text taught. So the two models of a pair sit at different "
        "optima, and both expect every word to begin as their text did. The default avoids both.",
        [
            Pane("methods", "AUC by method", Grid(["method", *(named(at, name) for name in MODELS)], rows)),
            Pane("trained", "Training, nats a letter", Grid(["model", "forward", "trained backward"], fits)),
        ],
    )


def _likelihoods(at: At) -> Section:
    words, heads = at.run.words, ("forward", "backward", "reversal, forward", "reversal, backward")

    def pane(name: str) -> Pane:
        verdicts = verdicts_of(at, name)
        scores = np.vstack([verdicts.written, verdicts.flipped]).T
        rows = Lazy(len(places), lambda row: [words[places[row]], *scores[places[row]]])
        return Pane(name, named(at, name), Grid(["word", *heads], rows))

    places = [words.index(word) for word, _ in Counter(words).most_common()]
    text = "log P of each different test word, commonest first, and of its reversal, under each model of each pair."
    return Section("Log-likelihoods of the words", text, [pane(name) for name in MODELS])


def _report(session: Session) -> Iterator[Section]:
    at = session.finish()
    yield session.section("words", _method(at))
    yield _likelihoods(at)
    areas = "; ".join(f"{named(at, name)}: {area_under(verdicts_of(at, name)):.3f}" for name in MODELS)
    yield session.section("roc", f"AUC. {areas}. One state ignores order, so every word ties with its reversal.")
    yield session.section("mistakes", _patterns(at))
    yield dataclasses.replace(session.section("letters"), text=session.caption("letters").partition(" Press")[0])
    yield _as_assigned(session)


def _shift(at: At, by: float) -> Change:
    return Change(settings={"threshold": at.run.settings.threshold + by})


JUDGING = Timeline(
    Judging,
    "word",
    speeds=(1, 3, 10, 30, 100, 300, FLAT_OUT),
    speed=30,
    values=_values,
    explain=explain,
    actions=(
        Action("type", "t", "type", "Type a word to judge", edits="typed", views=["letters"]),
        Action(
            "model",
            "m",
            "model",
            "Show the next smaller model",
            lambda at: Change(settings={"model": MODELS[MODELS.index(at.run.settings.model) - 1]}),
        ),
        Action("stricter", ">", "stricter", "Raise the threshold", lambda at: _shift(at, 0.5)),
        Action("laxer", "<", "laxer", "Lower the threshold", lambda at: _shift(at, -0.5)),
    ),
)

LAB = Lab(
    "direction",
    Settings(),
    (
        View("words", "Words and their reversals", JUDGING, views.word_stream, views.words_caption),
        View("roc", "ROC curves", JUDGING, views.roc_curves, views.roc_caption),
        View("mistakes", "Misjudged words", JUDGING, views.mistakes, views.mistakes_caption),
        View("letters", "Letter by letter", JUDGING, views.letter_by_letter, views.letters_caption),
    ),
    "One HMM models English, and its twin models English written backwards. Whichever finds a word likelier says "
    "which way round it is. The forward models are those that the hmm lab last trained on chapter 1 of Alice: one "
    "state, and the sizes that BIC and AIC chose. The test words are those of chapter 2.",
    inputs={"file": "Text whose words are judged", "train": "Text to train on"},
    aliases={"test": "file"},
    presets={"syllabus": _SYLLABUS},
    report=_report,
)
