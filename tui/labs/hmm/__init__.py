"""The `hmm` lab: EM on text, model order, and samples."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from inferlab.core.experiments.hmm import Settings, Sweep
from inferlab.core.io.wording import counted
from inferlab.tui.figures import Section
from inferlab.tui.lab import Action, Change, Lab, Timeline, View
from inferlab.tui.labs import hmms
from inferlab.tui.labs.hmm import views
from inferlab.tui.labs.hmm.explain import explain
from inferlab.tui.labs.hmm.views import At
from inferlab.tui.session import Session


def _values(at: At) -> dict[str, Any]:
    fits, scores = at.run.fits(at.state), views.scores(at)
    state, emits = views.vowel_state(fits[at.run.shown].model)
    return {
        "sizes": at.run.orders,
        "observations": at.run.problem.observations,
        "parameters": [fit.parameters for fit in fits],
        "iterations": [len(fit.history) for fit in fits],
        "vowel_state": state + 1,
        "emits": emits,
        **{name.lower(): values for name, values in scores.items()},
        **{f"best_{name.lower()}": at.run.orders[int(np.argmax(values))] for name, values in scores.items()},
    }


def _shift(at: At, direction: int) -> Change:
    return Change(settings={"shown": hmms.next_size(at.run.orders, at.run.shown, direction)})


def _training_text(at: At) -> str:
    settings, fits = at.run.settings, at.run.fits(at.state)
    starts = counted(settings.restarts, "random start")
    sentences = [
        *at.run.notes,
        f"Each order was fitted to {at.run.problem.observations:,} symbols from {starts}, with a pseudocount of "
        f"{settings.pseudocount:g}. The syllabus preset uses one start and no pseudocount: it can stop at a poor "
        "optimum, and can give the test text probability zero.",
    ]
    if dips := [str(b.model.states) for a, b in itertools.pairwise(fits) if b.log_likelihood < a.log_likelihood - 1]:
        sentences.append(f"A smaller model beat the one with {', '.join(dips)} states, so that is a poor optimum.")
    return " ".join(sentences)


def _report(session: Session) -> Iterator[Section]:
    at = session.finish()
    yield session.section("training", _training_text(at))
    yield session.section("states", session.caption("states").replace("; ↑↓ choose one", ""))
    charge = math.log(at.run.problem.observations) / 2
    yield session.section(
        "size",
        f"{views.size_caption(at)}\n\nWith N states and M symbols there are N² + NM - N - 1 free parameters. AIC "
        f"takes 1 from the log-likelihood for each, and BIC takes log(T)/2 = {charge:.2f}, so "
        f"{'BIC' if charge > 1 else 'AIC'} favours the simpler models.",
    )
    yield session.section("samples")


_ONE_MODEL = ("training", "states")

TRAINING = Timeline(
    Sweep,
    "iteration",
    speed=30,
    values=_values,
    explain=explain,
    actions=(
        Action("smaller", ",", "smaller", "Show the next smaller model", lambda at: _shift(at, -1), views=_ONE_MODEL),
        Action("larger", ".", "larger", "Show the next larger model", lambda at: _shift(at, 1), views=_ONE_MODEL),
    ),
)

LAB = Lab(
    "hmm",
    Settings(),
    (
        View("training", "Training", TRAINING, views.training, views.training_caption),
        View("states", "What the states learn", TRAINING, views.states, views.states_caption),
        View("size", "Choosing the number of states", TRAINING, views.size, views.size_caption),
        View("samples", "Samples", TRAINING, views.samples, views.samples_caption),
    ),
    "A hidden Markov model explains a sequence by a chain of unseen states, each with its own taste in symbols. "
    "EM (here called Baum-Welch) learns the chain and the tastes from the symbols alone. By default the text is "
    "chapter 1 of Alice, as the 26 letters and _ for a space, and chapter 2 is the test.",
    inputs={"file": "Text or symbols to train on", "test": "Text or symbols to test on"},
    aliases={"train": "file"},
    presets={"syllabus": {"restarts": 1, "pseudocount": 0}, "vowels": {"orders": "1,2", "shown": 2, "restarts": 8}},
    report=_report,
)
