"""The `denoise` lab: erased or substituted letters, restored."""

from collections.abc import Iterator
from typing import Any

from inferlab.core.errors import InputError
from inferlab.core.experiments.denoise import MODELS, Restoration, Settings, Typing
from inferlab.core.io.text import LETTERS
from inferlab.tui.figures import Section
from inferlab.tui.lab import FLAT_OUT, Action, Change, Lab, Timeline, View
from inferlab.tui.labs.denoise import own_text, views
from inferlab.tui.labs.denoise.explain import explain
from inferlab.tui.labs.denoise.views import At, tally
from inferlab.tui.session import Session

_NOISE_STEP, _MOST_NOISE = 0.05, 0.95


def _values(at: At) -> dict[str, Any]:
    run, t = at.run, views.newest(at)
    tallies = {model: tally(at, model) for model in (*MODELS, "commonest", "unchanged")}
    received, beliefs, table = run.trial.received, run.trial.beliefs["BIC"], run.hmms["BIC"].emission.table
    channel, posterior = run.trial.channel[received[t]], beliefs.posterior(t)
    letter = {"posterior": posterior, "guess": posterior.argmax(), "gamma": beliefs.support(t)}
    return {
        "letter": letter | {"B": table, "channel": channel, "evidence": table @ channel},  # the latest spoiled one
        "intact_posterior": beliefs.posterior(int((received != LETTERS.missing).argmax())).max(),
        "accuracy": {model: right / count if count else None for model, (right, count) in tallies.items()},
        "overall": {model: run.hits(model, run.last).sum() / max(run.trial.scored.sum(), 1) for model in tallies},
        "chance": 1 / len(LETTERS),
        "scored": tallies["context"][1],
        "sizes": {name: model.states for name, model in run.hmms.items()},
    }


def _noise(at: At, **change: Any) -> Change:
    if not at.run.known:
        raise InputError("your file came with its own gaps, so no noise is added")
    return Change(settings=change)


def _spoil(at: At, by: float) -> Change:
    return _noise(at, rate=min(max(round(at.run.settings.rate + by, 4), 0), _MOST_NOISE))


def _other_channel(at: At) -> Change:
    return _noise(at, channel="erase" if at.run.substituting else "substitute")


def _next_model(at: At) -> Change:
    return Change(settings={"model": MODELS[MODELS.index(at.run.settings.model) - 1]})


def _report(session: Session) -> Iterator[Section]:
    at = session.finish()
    run = at.run
    text = f"{' '.join(run.notes)} The context model learned from {len(run.context_letters):,} letters."
    if run.known and (scored := tally(at, "context")[1]):
        shares = ", ".join(
            f"{views.named(run, model)}: {tally(at, model)[0] / scored:.1%}" for model in (*MODELS, views.baseline(run))
        )
        text += f" Share right of {scored:,} letters. {shares[0].upper()}{shares[1:]}; chance: {1 / len(LETTERS):.1%}."
    yield session.section(
        "accuracy", f"{text.strip()} The syllabus uses the three HMMs; the context model goes beyond it."
    )
    yield session.section("compare")


STREAM = Timeline(
    Restoration,
    "letter",
    speeds=(3, 10, 30, 100, 1000, FLAT_OUT),
    speed=30,
    values=_values,
    explain=explain,
    actions=(
        Action("model", "m", "model", "Show the next smaller model", _next_model, views=["stream", "accuracy"]),
        Action("noisier", ">", "noisier", "Spoil more letters", lambda at: _spoil(at, _NOISE_STEP)),
        Action("cleaner", "<", "cleaner", "Spoil fewer letters", lambda at: _spoil(at, -_NOISE_STEP)),
        Action("channel", "c", "channel", "Switch between erasing and substituting", _other_channel),
    ),
)
TYPING = Timeline(
    Typing,
    "",
    autoplay=False,
    values=lambda at: {"restored": at.run.restored.text},
    explain=own_text.explain,
    actions=[Action("type", "t", "type", "Type text with gaps", edits="typed")],
)

LAB = Lab(
    "denoise",
    Settings(),
    (
        View("stream", "Restoring a chapter", STREAM, views.stream, views.stream_caption),
        View("accuracy", "Accuracy", STREAM, views.accuracy, views.accuracy_caption),
        View("compare", "The first 500 characters", STREAM, views.excerpts, views.excerpts_caption),
        View("type", "Your own text", TYPING, own_text.draw, own_text.caption),
    ),
    "A text y goes through a channel and arrives as z, with letters erased or swapped. Each model gives every "
    "letter a posterior, and the largest is its guess. The HMMs are those that the hmm lab last trained on chapter 1 "
    "of Alice; the context model is a Kneser-Ney n-gram of letters. The test is chapter 2, which none has seen.",
    inputs={"file": "Text to spoil and restore, or text that already has * gaps", "train": "Text to learn from"},
    aliases={"test": "file"},
    presets={
        "syllabus": {"model": "AIC", "context_text": "one"},
        "substitution": {"channel": "substitute", "rate": 0.1},
    },
    report=_report,
)
