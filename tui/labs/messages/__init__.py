"""The `messages` lab: forward-backward, Viterbi and Baum-Welch, one cell at a time."""

import math
from typing import Any

import numpy as np

from inferlab.core.errors import InputError
from inferlab.core.experiments import messages
from inferlab.core.experiments.messages import PRESETS, SCALES, Messages, Settings
from inferlab.tui.lab import FLAT_OUT, Action, Change, Lab, Timeline, View, next_preset
from inferlab.tui.labs.messages import checks, decoding, passes, update
from inferlab.tui.labs.messages.explain import explain
from inferlab.tui.labs.messages.grids import At

_NUDGE = 0.05


def _column(at: At) -> Change:
    if at.run.finished(at.state):
        raise InputError("every column is filled; r starts again")
    return Change(at.run.advance(at.state, at.run.stride - at.state % at.run.stride), play=False)


def _rescale(at: At) -> Change:
    return Change(settings={"scale": SCALES[(SCALES.index(at.run.settings.scale) + 1) % len(SCALES)]})


def _require_own_model(at: At) -> None:
    if at.run.inputs.model:
        raise InputError("this model comes from your file; edit that, or press o to go back to the bundled ones")


def _next_preset(at: At) -> Change:
    _require_own_model(at)
    return next_preset(at.run.settings, PRESETS, scale=at.run.settings.scale)


def _nudge(at: At, amount: float) -> Change:
    """Move one probability, and rescale the rest of its row."""
    _require_own_model(at)
    model = at.run.model
    tables = {
        "start": model.start.copy(),
        "transition": model.transition.copy(),
        "emission": model.emission.table.copy(),
    }
    if not at.selected or at.selected[0] not in tables:
        raise InputError("first put the cursor on a probability of the model: Tab goes there")
    place: Any = at.selected[1:]
    row, column = tables[str(at.selected[0])][place[:-1]], place[-1]
    if len(row) == 1:
        raise InputError("that probability is alone in its row, so it must be 1")
    value, others = min(max(round(row[column] + amount, 6), 0.0), 1.0), np.arange(len(row)) != column
    row[others] = (1 - value) * (row[others] / row[others].sum() if row[others].any() else 1 / others.sum())
    row[column] = value
    return Change(settings=messages.settings_of(**tables))


def _adopt(at: At) -> Change:
    _require_own_model(at)
    new = at.run.worked.updated
    return Change(at.run.last, messages.settings_of(new.start, new.transition, new.emission.table))


def _values(at: At) -> dict[str, Any]:
    worked, model = at.run.worked, at.run.model
    return {
        "length": worked.length,
        "y": worked.codes,
        "pi": model.start,
        "A": model.transition,
        "B": model.emission.table,
        "alpha": worked.alpha["raw"],
        "beta": worked.beta["raw"],
        "filtered": worked.alpha["normalised"],
        "normalised_beta": worked.beta["normalised"],
        "gamma": worked.posterior,
        "first_pair": worked.pair(0) if worked.length > 1 else [],
        "likelihood": math.exp(worked.log_likelihood),
        "log_likelihood": worked.log_likelihood,
        "path": worked.best.path,
        "path_log_probability": worked.best.totals[0],
        "disagreements": decoding.disagreements(worked),
        "updated_log_likelihood": worked.updated_log_likelihood,
        "enumerated_log_likelihood": worked.enumeration.log_likelihood,
    }


_EXAMPLES = (
    Action("preset", "p", "preset", "Go to the next example", _next_preset),
    Action("observe", "w", "", "Write the observations", edits="observations"),
)
_ACTIONS = (
    Action("column", "c", "column", "Fill the rest of this column", _column),
    Action("rescale", "x", "scale", "Write the messages raw, normalised or in logs", _rescale),
    *_EXAMPLES,
    Action("raise", ">", "", "Raise the probability under the cursor", lambda at: _nudge(at, _NUDGE)),
    Action("lower", "<", "", "Lower the probability under the cursor", lambda at: _nudge(at, -_NUDGE)),
    Action("adopt", "u", "adopt", "Make the updated model the current one", _adopt, views=["update"]),
)


def _cells(run: type[Messages]) -> Timeline:
    return Timeline(run, "cell", speed=3, autoplay=False, values=_values, explain=explain, actions=_ACTIONS)


_LONG = Timeline(
    messages.Underflow, "step", speeds=(10, 100, 300, 1000, FLAT_OUT), speed=300, values=_values, actions=_EXAMPLES
)

LAB = Lab(
    "messages",
    Settings(),
    (
        View("forward", "The forward pass", _cells(Messages), passes.forward, passes.forward_caption),
        View("backward", "The backward pass", _cells(Messages), passes.backward, passes.backward_caption),
        View("posterior", "The posterior", _cells(Messages), passes.posterior, passes.posterior_caption),
        View("pairs", "Pair marginals", _cells(messages.Pairs), passes.pairs, passes.pairs_caption),
        View(
            "viterbi",
            "Viterbi beside posterior decoding",
            _cells(messages.Viterbi),
            decoding.viterbi,
            decoding.viterbi_caption,
        ),
        View("update", "One Baum-Welch update", _cells(messages.Update), update.update, update.update_caption),
        View("checks", "Underflow, and a check by brute force", _LONG, checks.checks, checks.checks_caption),
    ),
    "Forward-backward finds the chance of each hidden state at each step without listing every path. In the first "
    "example the state is the weather, rain or dry, and all you see is whether a visitor brings an umbrella.\n\n"
    "π is the start, A[i,j] the chance of moving from i to j, and B[i,y] the chance of seeing y in state i. A prime, "
    "as in α', marks a message that has been divided by its sum.",
    inputs={"model": "A saved or hand-written HMM", "file": "A sequence of its symbols"},
    presets=PRESETS,
)
