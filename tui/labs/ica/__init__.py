"""The `ica` lab: mixed sounds are pulled apart."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from inferlab.core.errors import InputError
from inferlab.core.experiments.ica import KINDS, Settings, Unmixing
from inferlab.core.latent import ica
from inferlab.tui.figures import Section
from inferlab.tui.lab import FLAT_OUT, Action, Change, Lab, Timeline, View
from inferlab.tui.labs.ica import compare, views
from inferlab.tui.labs.ica.explain import At, explain, product, purity
from inferlab.tui.session import Session

_CLOSE_UP = 200  # samples
_AS_ASSIGNED = "W by Bell and Sejnowski's rule"


def _values(at: At) -> dict[str, Any]:
    step, mixtures = at.run.records[at.state], at.run.mixtures
    values = {
        "W": step.unmixing,
        "log_likelihood": step.log_likelihood,
        "log_determinant": mixtures.log_volume(step.unmixing),
        "log_densities": step.log_densities,
        "gradient": step.gradient,
        "correlation": np.corrcoef(step.unmixing @ at.run.heard()),
        "shapes": views.shapes(at),
    }
    if at.run.truth:
        values |= {"A": at.run.truth.mixing, "WA": product(at), "purity": purity(at), "amari": views.distance(at)}
    if step.update:
        values |= {"W_before": step.update.before, "sample": step.update.sample, "alpha": step.update.rate}
        values |= {"inverse_before": np.linalg.inv(step.update.before), "first_slope": _measured_slope(step.update)}
    return values


def _measured_slope(update: ica.Update) -> float:
    """The slope of one sample's log-likelihood in W[1,1], by finite differences: a check on the rule."""
    nudge = np.zeros_like(update.before)
    nudge[0, 0] = 1e-5 * np.abs(update.before).max()
    up, down = (
        np.linalg.slogdet(w).logabsdet
        - np.logaddexp(0, w @ update.sample).sum()
        - np.logaddexp(0, -w @ update.sample).sum()
        for w in (update.before + nudge, update.before - nudge)
    )
    return float((up - down) / (2 * nudge[0, 0]))


def _report(session: Session) -> Iterator[Section]:
    at = session.finish("sounds")
    run, step = at.run, at.run.records[at.state]
    opening = " ".join(run.notes) or session.view_named("sounds").caption(dataclasses.replace(at, state=0))
    yield session.section("sounds", f"{opening} {views.verdict(at)}")
    yield session.section(
        "matrices",
        f"The {run.settings.method} method took {at.state} steps. Outputs are W times the channels less their means. "
        "W is determined only up to the order and sign of its rows, and their scale is set by the assumed "
        "density.\n\nThe syllabus preset runs Bell and Sejnowski's rule: W starts as the identity on data scaled to "
        "a fixed loudness, and makes one shuffled pass at each falling rate. The default whitens, takes quasi-Newton "
        "steps up the same likelihood, and gives any flat output a flat density.",
        None if run.settings.method == "extended" else _AS_ASSIGNED,
    )
    if run.settings.method == "extended" and run.mixtures.sources == run.mixtures.channels:
        plain = Session(
            session.lab, vars(session.settings) | {"method": "bell-sejnowski"}, session.inputs, session.progress
        )
        yield plain.section("matrices", views.verdict(plain.finish("matrices")), _AS_ASSIGNED)
    yield session.section("scatter")
    yield session.section("shape", f"{session.caption('shape')} {' '.join(run.mixtures.summarise(step).notes)}".strip())
    if run.truth:
        yield session.section("compare")


def _other_method(at: At) -> Change:
    method = ica.METHODS[1 - ica.METHODS.index(at.run.settings.method)]
    return Change(settings={"method": method}, message=f"Now the {method} method.")


def _other_sources(at: At) -> Change:
    if not at.run.truth:
        raise InputError("these are your own signals; o opens others")
    kind = KINDS[(KINDS.index(at.run.settings.sources) + 1) % len(KINDS)]
    return Change(settings={"sources": kind}, message=f"Now mixing: {compare.ABOUT[kind]}.")


def _other_output(at: At, direction: int) -> Change:
    return Change(settings={"output": (at.run.output + direction) % at.run.mixtures.sources + 1})


def _zoom(at: At) -> Change:
    whole = at.run.mixtures.samples
    return Change(settings={"span": whole if at.run.span < whole else min(_CLOSE_UP, whole // 4)})


_CHOOSING = ("sounds", "scatter", "shape")
UNMIXING = Timeline(
    Unmixing,
    "step",
    speeds=(1, 2, 5, 20, FLAT_OUT),
    speed=2,
    values=_values,
    explain=explain,
    actions=(
        Action("method", "m", "method", "Switch between extended Infomax and Bell-Sejnowski", _other_method),
        Action("sources", "c", "sources", "Mix the next kind of source", _other_sources),
        Action("previous", ",", "", "Show the previous output", lambda at: _other_output(at, -1), views=_CHOOSING),
        Action("next", ".", "output", "Show the next output", lambda at: _other_output(at, 1), views=_CHOOSING),
        Action("zoom", "w", "", "Show the waveforms close up, or whole", _zoom, views=["sounds"]),
    ),
    exports=lambda at: at.run.wavs(at.state),
)

LAB = Lab(
    "ica",
    Settings(),
    (
        View("sounds", "The sounds", UNMIXING, views.sounds, views.sounds_caption),
        View("scatter", "Before and after", UNMIXING, views.scatter, views.scatter_caption),
        View("matrices", "The unmixing matrix", UNMIXING, views.matrices, views.matrices_caption),
        View("shape", "The assumed density", UNMIXING, views.densities, views.densities_caption),
        compare.VIEW,
    ),
    "Several microphones hear several sources at once: x = A s. Independent component analysis finds a matrix W that "
    "undoes the mixing, knowing only that the sources are independent and not Gaussian. Here two voices and three drum "
    "loops, all real recordings, are mixed by a random A. Export saves what you see as WAV files.",
    inputs={"file": "WAV files, one WAV with several channels, or a table with a column a channel"},
    several=["file"],
    presets={
        "syllabus": {"method": "bell-sejnowski"},
        "failure": {"method": "bell-sejnowski", "sources": "flat", "count": 2},
    },
    report=_report,
)
