"""The `regimes` lab: Gaussian HMMs on the weather, on the user's table, and on data from known models."""

import dataclasses
import json
from collections.abc import Iterator

import numpy as np

from inferlab.core.experiments.regimes import MONTHS, Recovery, Settings, Survey
from inferlab.tui.figures import Grid, Pane, Section, number
from inferlab.tui.lab import FLAT_OUT, Action, Change, Lab, Timeline, View
from inferlab.tui.labs.regimes import explain, recovery, survey
from inferlab.tui.session import Session

_WIDE_FLOOR = 0.1


def _describe(at: survey.At) -> str:
    found, values = survey.shown(at), survey.values(at)
    lines, months = [], at.run.calendar[0] == MONTHS
    for state, means in enumerate(found.model.emission.rounded_means):
        typical = ", ".join(
            f"{name} {number(mean, 3)}" for name, mean in zip(found.data.names[:6], means, strict=False)
        )
        peak = f", and is commonest in {MONTHS[values['calendar'][state].argmax()]}" if months else ""
        lines.append(
            f"Regime {state + 1} ({typical}) covers {values['shares'][state]:.0%} of the {at.run.unit}s, lasts "
            f"{survey.stay(found, state)} at a time{peak}."
        )
    if any(survey.stay(found, state).endswith("?") for state in range(found.model.states)):
        lines.append("A ? marks a stay that is a rough guess, since training seldom saw that regime end.")
    return "\n\n".join(lines)


def _floor_section(session: Session) -> Section:
    """The same sweep under a much wider floor."""
    other = Session(session.lab, inputs=session.inputs, progress=session.progress, jobs=session.jobs)
    other.settings = dataclasses.replace(session.settings, floor=_WIDE_FLOOR, restarts=1)
    at = session.scene("size")
    narrow, wide = (survey.scores(one)["held out"] for one in (at, other.finish("size")))
    floor = np.sqrt(survey.shown(at).model.emission.floor)
    least = ", ".join(
        f"{number(value, 2)} for {name}" for name, value in zip(at.run.data.names[:6], floor, strict=False)
    )
    table = Grid(["states", "this floor", "wide floor"], list(zip(at.run.sizes, narrow, wide, strict=True)))
    return Section(
        "What the variance floor does",
        "A state whose rows all hold one value, such as no snow, would shrink without limit. Here a standard "
        f"deviation is at least {least}. From the smallest model to the largest, the held-out score gains "
        f"{narrow[-1] - narrow[0]:.2f} nats a {at.run.unit}. With the floor widened to {_WIDE_FLOOR:.0%} of each "
        f"column's variance, and one start, it gains {wide[-1] - wide[0]:.2f}. The syllabus preset has a floor near "
        "zero and one start, which inflates the gain further.",
        [Pane("floors", "Held-out log-likelihood a row", table)],
    )


def _recovery_sections(session: Session) -> Iterator[Section]:
    at = session.finish("recovery")
    text, found = "The states that EM learned from each data set.", recovery.tables(at)
    if at.run.truths:
        worst = ", ".join(f"{recovery.offsets(at, place).max():.2f}" for place in range(len(at.state)))
        text = (
            "The M step sets each mean to Σ γ y / Σ γ and each covariance to Σ γ (y - μ)(y - μ)' / Σ γ, where γ "
            "is a step's chance of that state. With states matched, the worst mean of each model is off by "
            f"{worst} true standard deviations."
        )
    yield Section("Recovering known models", text, [recovery.picture(at, place) for place in range(len(at.state))])
    text = session.caption("likelihoods")
    if "true" in found:
        gains = np.trace(found["learned"] - found["true"], axis1=1, axis2=2) / len(at.state)
        text += (
            f" On average a learned model scores {gains[0]:+.1f} nats beside its true one on the training data, and "
            f"{gains[1]:+.1f} on the test data. The true model is best only in expectation."
        )
    yield session.section("likelihoods", text)


def _report(session: Session) -> Iterator[Section]:
    at = session.finish("series")
    if not session.inputs.file or not session.scene("recovery").run.simulated:
        yield from _recovery_sections(session)
    yield session.section("size")
    if any(survey.values(at)["floored"]) and session.settings.floor < _WIDE_FLOOR:
        yield _floor_section(session)
    yield session.section("regimes", _describe(at))
    data = at.run.data
    held = f"{data.label(data.first_test)} to {data.label(len(data.values) - 1)}"
    yield session.section(
        "series", f"Each {at.run.unit} is coloured by its likeliest regime. Training never saw {held}."
    )


SURVEY = Timeline(
    Survey,
    "iteration",
    values=survey.values,
    explain=explain.in_survey,
    actions=(
        Action("earlier", ",", "earlier", "Show earlier rows", lambda at: survey.page(at, -1), views=["series"]),
        Action("later", ".", "later", "Show later rows", lambda at: survey.page(at, 1), views=["series"]),
        Action("span", "w", "span", "Show fewer rows, and in the end all of them", survey.widen, views=["series"]),
        Action(
            "column",
            "c",
            "column",
            "Draw the next column",
            survey.next_column,
            views=["series", "regimes"],
        ),
        Action("fewer", "<", "", "Show the next smaller model", lambda at: survey.resize(at, -1)),
        Action("more", ">", "more", "Show the next larger model", lambda at: survey.resize(at, 1)),
        Action("columns", "v", "use columns", "Choose the columns to learn from", edits="columns"),
    ),
    exports=lambda at: {"model.json": json.dumps(survey.shown(at).model.to_json()).encode()},
)

RECOVERY = Timeline(
    Recovery,
    "iteration",
    speeds=(1, 3, 10, 30, FLAT_OUT),
    speed=3,
    values=recovery.values,
    explain=explain.in_recovery,
    actions=(
        Action(
            "data",
            "d",
            "next data set",
            "Show the next data set",
            lambda at: Change(settings={"data_set": (at.run.shown + 1) % len(at.state) + 1}),
            views=["recovery"],
        ),
    ),
)

LAB = Lab(
    "regimes",
    Settings(),
    (
        View("series", "The series, by regime", SURVEY, survey.series, survey.series_caption),
        View("regimes", "What each regime is", SURVEY, survey.regimes, survey.regimes_caption),
        View("size", "Choosing the number of regimes", SURVEY, survey.sizes, survey.sizes_caption),
        View("recovery", "Recovering known models", RECOVERY, recovery.ellipses, recovery.ellipses_caption),
        View(
            "likelihoods",
            "Every data set under every model",
            RECOVERY,
            recovery.likelihoods,
            recovery.likelihoods_caption,
        ),
    ),
    "A Gaussian HMM explains a series of measurements by a chain of unseen regimes, each with its own means and "
    "covariance. The first three views learn thirty years of daily weather in Fort Collins, Colorado, or your "
    "table, and keep its last quarter for testing. The last two learn data simulated from three known models, to "
    "show that EM finds what is really there.",
    inputs={
        "file": "A table with a row for each step, or a .mat file of data sets",
        "test": "A table to test on",
        "model": "The true models: saved Gaussian HMMs, or a .mat file of them",
    },
    several=["model"],
    about_input=["columns", "sequence", "column", "span", "first"],
    aliases={"train": "file"},
    presets={"syllabus": {"sizes": "2,4,6,8", "restarts": 1, "pseudocount": 0.001, "floor": 1e-9, "held_out": 0.2665}},
    report=_report,
)
