"""The `ocr` lab: naive Bayes, an HMM, logistic regression and a CRF read handwriting."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from inferlab.core.errors import InputError
from inferlab.core.experiments import ocr
from inferlab.core.experiments.ocr import BAYES, CHAIN, FIELD, LOGISTIC, MODELS, Settings
from inferlab.core.io.handwriting import LETTERS
from inferlab.tui.figures import Section, panes
from inferlab.tui.lab import FLAT_OUT, Action, Change, Lab, Scene, Timeline, View
from inferlab.tui.labs.ocr import explain, reading, smoothing
from inferlab.tui.session import Session

Q, U = LETTERS.index("q"), LETTERS.index("u")


def _training_values(at: reading.At) -> dict[str, Any]:
    readers, study, word = reading.readers(at), at.run.study, at.run.word
    field, truth = readers[FIELD], study.held.letters[study.held.span(word)]
    pixels, found = study.held.pixels[study.held.span(word)], reading.context_of(at, FIELD)
    messages = field.model.trellis(pixels).messages()
    path_score = field.model.scores(pixels)[np.arange(len(truth)), truth].sum()
    return {
        "letter_accuracy": {name: reader.accuracy() for name, reader in readers.items()},
        "word_accuracy": {name: reader.accuracy("words") for name, reader in readers.items()},
        "objective": {name: reader.fit.objective for name, reader in readers.items() if reader.fit},
        "training_letters": len(study.train.letters),
        "test_words": len(study.held),
        "different_words": len(set(study.train.spellings)),
        "familiar": study.familiar,
        "rescued": len(found.rescued),
        "spoiled": len(found.spoiled),
        "spelling": study.held.spellings[word],
        "wrong_letters": {name: reader.errors[word] for name, reader in readers.items()},
        "word_node_score": path_score,
        "word_edge_score": field.model.edge[truth[:-1], truth[1:]].sum(),
        "word_log_partition": field.model.log_partition(pixels),
        "word_log_probability": field.model.log_likelihood(pixels, truth),
        "last_alpha": np.exp(messages.filtered[-1] + messages.steps.sum() + field.model.edge.max() * (len(truth) - 1)),
    }


def _smoothing_values(at: smoothing.At) -> dict[str, Any]:
    run, trials = at.run, smoothing.trials(at)
    values: dict[str, Any] = {
        "by_setting": {
            name: [trials[name, level].reader.accuracy() for level in run.levels(name) if (name, level) in trials]
            for name in MODELS
        },
        "chosen": {name: run.chosen(trials, name) for name in MODELS},
        "qu_count": run.study.pair_counts[Q, U],
        "q_count": run.study.pair_counts[Q].sum(),
        "training_letters": len(run.study.train.letters),
    }
    if chain := trials.get((CHAIN, run.level(CHAIN))):
        values |= {"alpha": run.level(CHAIN), "u_after_q": chain.reader.model.transition[Q, U]}
    if (field := trials.get((FIELD, run.level(FIELD)))) and (fit := field.reader.fit):
        values |= {"lam": run.level(FIELD), "qu_edge": fit.model.edge[Q, U], "qu_gradient": fit.edge_gradient[Q, U]}
        if fit.stop_reason:
            values["qu_expected"] = run.study.expected_pairs(fit.model)[Q, U]
    return values


def _turn_word(at: reading.At, by: int) -> Change:
    """To the nearest word that is spelled differently, since the data keeps copies of a word together."""
    spellings = at.run.study.held.spellings
    places = [(at.run.word + by * step) % len(spellings) for step in range(1, len(spellings) + 1)]
    return Change(settings={"word": 1 + next((p for p in places if spellings[p] != spellings[at.run.word]), places[0])})


def _other_hand(at: reading.At) -> Change:
    spellings, word = at.run.study.held.spellings, at.run.word
    copies = [place for place, spelling in enumerate(spellings) if spelling == spellings[word]]
    if len(copies) == 1:
        raise InputError("the test has this word only once; . shows the next word")
    return Change(settings={"word": 1 + copies[(copies.index(word) + 1) % len(copies)]})


def _turn_model(at: Scene[Any, Any], by: int = 1) -> Change:
    return Change(settings={"model": MODELS[(MODELS.index(at.run.settings.model) + by) % len(MODELS)]})


def _turn_letter(at: smoothing.At, by: int) -> Change:
    return Change(settings={"letter": LETTERS[(LETTERS.index(at.run.settings.letter) + by) % len(LETTERS)]})


def _turn_level(at: smoothing.At, by: int) -> Change:
    level = at.run.settings.level + by
    if not 1 <= level <= max(len(at.run.levels(name)) for name in MODELS):
        raise InputError(f"no {'stronger' if by > 0 else 'weaker'} smoothing is being compared; s changes the lists")
    return Change(settings={"level": level})


def _comparison(at: reading.At) -> str:
    share = {name: reader.accuracy() for name, reader in reading.readers(at).items()}
    settings, study = at.run.settings, at.run.study
    return (
        f"{' '.join(at.run.notes)} The models learn {len(study.train.letters):,} letters in {len(study.train):,} "
        f"words, and read {len(study.held):,} other words. Letter accuracy is {share[BAYES]:.2%} for naive Bayes and "
        f"{share[CHAIN]:.2%} for the HMM at pseudocount {settings.pseudocount:g}, and {share[LOGISTIC]:.2%} for "
        f"logistic regression and {share[FIELD]:.2%} for the CRF at penalty {settings.penalty:g}.\n\n"
        "Naive Bayes and the HMM share their pixel model, and differ only in that the HMM knows which letters follow "
        "which. Both treat neighbouring pixels as independent evidence, so they are too sure of a shape and context "
        "struggles to overrule it. The other two weigh pixels and context together for the sake of the labels. "
        f"{study.familiar:.0%} of the test words are spelled like a training word, of which there are only "
        f"{len(set(study.train.spellings)):,} different ones; that flatters the HMM and the CRF."
    ).strip()


def _choices(at: smoothing.At) -> str:
    run, trials = at.run, smoothing.trials(at)
    best = {name: level for name in MODELS if (level := run.chosen(trials, name)) is not None}
    picks = ", ".join(f"{name} {level:g} ({trials[name, level].reader.accuracy():.2%})" for name, level in best.items())
    return (
        f"{smoothing.accuracy_caption(at)} The settings chosen, with their test accuracy, are: {picks}.\n\n"
        "By default every ninth training word is held out to choose, and no weight is dropped. The syllabus preset "
        "chooses on the test, and drops the weights of pixels that a letter lights fewer than 10 times, though a "
        "pixel that is never lit is good evidence against that letter. Under both, the penalty is added to minus the "
        "log-likelihood: added to the log-likelihood itself, it would have no maximum."
    )


def _every_level(session: Session, at: smoothing.At) -> Section:
    """The view of pairs at each setting in turn."""
    shown, found = {}, smoothing.trials(at)
    for level in range(1, 1 + max(len(at.run.levels(name)) for name in MODELS)):
        run, _ = at.run.retuned(dataclasses.replace(at.run.settings, level=level), at.state)
        for pane in panes(smoothing.pairs(dataclasses.replace(at, run=run))):
            shown[pane.name, run.level(pane.name)] = dataclasses.replace(
                pane, name=f"{pane.name}-{run.level(pane.name):g}"
            )
    chances = ", ".join(f"{found[CHAIN, a].reader.model.transition[Q, U]:.2f} at {a:g}" for a in at.run.levels(CHAIN))
    sizes = ", ".join(f"{np.abs(found[FIELD, p].reader.model.edge).max():.2f} at {p:g}" for p in at.run.levels(FIELD))
    text = (
        f"A pseudocount removes the zeros and flattens the rows of rare letters most: P(u | q) is {chances}. A "
        f"penalty shrinks every weight, and those of rare pairs first: the largest edge weight is {sizes}."
    )
    return Section(session.view_named("pairs").title, text, [shown[key] for key in sorted(shown, reverse=True)])


def _report(session: Session) -> Iterator[Section]:
    at = session.finish("words")
    yield session.section("words", _comparison(at))
    yield session.section("training")
    yield session.section("errors", session.caption("errors").removesuffix(" m changes the model."))
    found = {name: reading.context_of(at, name) for name in (CHAIN, FIELD)}
    text = " ".join(
        f"The {name} gets {len(one.rescued)} words wholly right that {one.names[0]} misreads, and loses "
        f"{len(one.spoiled)} that it had right."
        for name, one in found.items()
    )
    yield session.section("context", text)
    swept = session.finish("tuning")
    section = session.section("tuning", _choices(swept))
    yield dataclasses.replace(section, panes=[*section.panes, smoothing.validation(swept)])
    yield session.section("shapes")
    yield _every_level(session, swept)


TRAINING = Timeline(
    ocr.Training,
    "iteration",
    speeds=(1, 3, 10, FLAT_OUT),
    speed=10,
    values=_training_values,
    explain=explain.at_one_setting,
    actions=(
        Action("next", ".", "next word", "Show the next word", lambda at: _turn_word(at, 1), views=["words"]),
        Action("previous", ",", "", "Show the word before", lambda at: _turn_word(at, -1), views=["words"]),
        Action("hand", "w", "writer", "Show another copy of this word", _other_hand, views=["words"]),
        Action("model", "m", "model", "Show the next model", _turn_model, views=["errors"]),
        Action("twins", "m", "models", "Compare the other two", lambda at: _turn_model(at, 2), views=["context"]),
    ),
)

SMOOTHING = Timeline(
    ocr.Smoothing,
    "step",
    speeds=(3, 10, 30, FLAT_OUT),
    speed=30,
    values=_smoothing_values,
    explain=explain.across_settings,
    actions=(
        Action("next", ".", "next letter", "Show the next letter", lambda at: _turn_letter(at, 1), views=["shapes"]),
        Action("previous", ",", "", "Show the letter before", lambda at: _turn_letter(at, -1), views=["shapes"]),
        Action(
            "model",
            "m",
            "model",
            "Show the weights of logistic regression or of the CRF",
            lambda at: Change(settings={"model": FIELD if at.run.settings.model == LOGISTIC else LOGISTIC}),
            views=["shapes"],
        ),
        Action("more", ">", "smoother", "Show the next setting", lambda at: _turn_level(at, 1), views=["pairs"]),
        Action("less", "<", "sharper", "Show the setting before", lambda at: _turn_level(at, -1), views=["pairs"]),
    ),
)

LAB = Lab(
    "ocr",
    Settings(),
    (
        View("words", "Four readings", TRAINING, reading.words, reading.words_caption),
        View("training", "Training", TRAINING, reading.training, reading.training_caption),
        View("errors", "Confusions", TRAINING, reading.confusions, reading.confusions_caption),
        View("context", "What context changes", TRAINING, reading.context, reading.context_caption),
        View("tuning", "Accuracy against smoothing", SMOOTHING, smoothing.accuracy, smoothing.accuracy_caption),
        View("shapes", "What a letter looks like", SMOOTHING, smoothing.shapes, smoothing.shapes_caption),
        View("pairs", "Which letter follows which", SMOOTHING, smoothing.pairs, smoothing.pairs_caption),
    ),
    "Each handwritten letter is 8x8 pixels, and each word has lost its first letter, which was a capital. Naive Bayes "
    "and the HMM count how letters produce pixels. Logistic regression and the conditional random field (CRF) tune "
    "weights to tell letters apart. The HMM and the CRF also use the letters on each side. The words were collected "
    "by Rob Kassel and prepared by Ben Taskar.",
    inputs={"file": "A .mat file with structs trainset and testset, each with letter, pixels and wordidx"},
    presets={"syllabus": {"validate": False, "prune": 10}},
    report=_report,
)
