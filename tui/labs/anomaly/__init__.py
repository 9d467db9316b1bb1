"""The `anomaly` lab: a PCA subspace detector on network traffic, a chemical plant, or the user's tables."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

from inferlab.core.detection import limits
from inferlab.core.detection.subspace import LIMITS
from inferlab.core.errors import InputError
from inferlab.core.experiments.anomaly import UPDATES, Settings, Study, Sweep, Watching
from inferlab.tui.figures import Grid, Pane, Section
from inferlab.tui.lab import FLAT_OUT, Action, Change, Lab, Scene, Timeline, View
from inferlab.tui.labs.anomaly import stream, studies
from inferlab.tui.labs.anomaly.explain import explain
from inferlab.tui.labs.anomaly.studies import percent
from inferlab.tui.session import Session

_RATES = (0.0001, 0.0002, 0.0005, *studies.RATES, 0.2, 0.5)
SYLLABUS = {
    "components": 4,
    "limit": "printed",
    "scaling": "none",
    "inside": False,
    "clean": False,
    "robust": False,
    "centre": False,
}


def _model_values(at: Scene[Any, int], period: int) -> dict[str, Any]:
    detector = at.run.detector(period)
    return {
        "k": detector.pca.size,
        "width": len(at.run.data.names),
        "variances": detector.pca.variances,
        "h0": limits.exponent(detector.pca.variances[detector.pca.size :]),
        "residual_limit": detector.residual_limit,
        "inside_limit": detector.inside_limit,
    }


def _stream_values(at: stream.At) -> dict[str, Any]:
    page = at.run.page(at.state)
    detector, row = page.detector, page.values[-1]
    blame = detector.blame(row)
    return _model_values(at, page.period) | {
        "z": detector.pca.centred(row),
        "t": detector.coordinates(row),
        "r": detector.residual(row),
        "Q": page.scores.residual[-1],
        "T2": page.scores.inside[-1],
        "alarm": page.scores.alarm[-1],
        "blamed": [at.run.data.names[column] for column in blame.leaders],
        "shares": blame.shares[list(blame.leaders)],
        **dict(zip(("false_count", "normal_count", "found_count", "abnormal_count"), stream.tally(at), strict=True)),
    }


def _study_values(at: studies.At) -> dict[str, Any]:
    values = _model_values(at, 0)
    if at.run.inputs.live:
        return values
    outcome = at.run.outcome()
    return values | {
        "false_alarms": outcome.false_alarms,
        "detected": outcome.detected,
        "area": outcome.curve.auc if outcome.curve else None,
        "by_limit": {limit: at.run.outcome(limit=limit, inside=False).false_alarms for limit in LIMITS},
        "by_update": {update: studies.by_period(at, update) for update in UPDATES},
    }


def _resize(at: stream.At, change: int) -> Change:
    size = (at.run.settings.components or at.run.detector(0).pca.size) + change
    if size < 1:
        raise InputError("one component is the fewest")
    return Change(settings={"components": size})


def _rate(at: stream.At, higher: bool) -> Change:
    now = at.run.settings.false_alarm_rate
    further = [rate for rate in (_RATES if higher else _RATES[::-1]) if (rate > now if higher else rate < now)]
    if not further:
        raise InputError("s sets any other rate")
    return Change(settings={"false_alarm_rate": further[0]}, message=f"Asking for {100 * further[0]:g}% false alarms.")


def _cycle(at: stream.At, name: str, choices: Sequence[str]) -> Change:
    following = choices[(choices.index(getattr(at.run.settings, name)) + 1) % len(choices)]
    return Change(settings={name: following}, message=f"The {name} is now {following}.")


def _repairs(at: studies.At) -> Section:
    """From the method as assigned to the default, one change at a time."""
    changes: dict[str, Any] = {**SYLLABUS, "components": min(4, at.run.detector(0).pca.rank - 1)}
    steps: dict[str, dict[str, Any]] = {
        "as assigned": {},
        "subtract the training mean": {"centre": True},
        "keep the sign of h0": {"limit": "jackson-mudholkar"},
        "measure the limit on held-out blocks": {"limit": "held-out"},
        "leave anomalies out of training": {"clean": True, "robust": True},
        "scale by noise, choose k, watch T²": {"scaling": "noise", "components": 0, "inside": True},
    }
    rows = []
    for name, change in steps.items():
        outcome = at.run.outcome(**(changes := changes | change))
        rows.append([name, percent(outcome.false_alarms), percent(outcome.detected)])
    text = (
        "The syllabus preset is the first row: raw columns, four components, a residual that is not centred, and the "
        "limit as printed. Each later row adds one change, and the last is the default."
    )
    table = Pane("repairs", "One change at a time", Grid(["method", "false alarms", "found"], rows))
    return Section("From the assigned method to the default", text, [table])


def _lost_sign(at: studies.At) -> str:
    """What the printed formula does at the first k, if there is one, for which raw columns give a negative h0."""
    if at.run.data.model:
        return ""
    raw: dict[str, Any] = {"scaling": "none", "centre": True, "inside": False, "update": "frozen"}
    model = at.run.detector(0, components=0, **raw).pca
    for size in range(1, min(model.rank, 6)):
        if (h0 := limits.exponent(model.variances[size:])) < 0:
            printed, signed = (
                percent(at.run.outcome(components=size, limit=limit, **raw).false_alarms)
                for limit in ("printed", "jackson-mudholkar")
            )
            return (
                f" With unscaled columns and k = {size}, h0 is {h0:.2f}: the formula as printed then alarms on "
                f"{printed} of the rows, and with the sign of h0 kept on {signed}."
            )
    return ""


def _report(session: Session) -> Iterator[Section]:
    at = session.finish("scree")
    end, model = session.finish("stream"), at.run.detector(0).pca
    false, normal, true, abnormal = stream.tally(end)
    counted = f"{false:,} of {normal:,} rows alarmed"
    if abnormal:
        counted = f"{false:,} of {normal:,} normal rows alarmed, and {true:,} of {abnormal:,} abnormal rows"
    yield session.section(
        "stream",
        f"{' '.join(at.run.notes)} {at.run.data.title}: {len(at.run.data.names)} {at.run.data.noun}s. In the watched "
        f"periods {counted}. The figures show the last rows.".lstrip(),
    )
    yield session.section(
        "scree",
        f"{studies.reason(at)} The first component alone has {model.shares[0]:.1%}, and past the bend of the scree "
        "plot each adds little. The table shows how much the choice matters. Where h0 is negative, the limit as "
        "printed takes the wrong tail and alarms on nearly every row.",
    )
    yield session.section(
        "limits",
        f"{session.caption('limits')} Jackson-Mudholkar approximates the Gaussian limit, and both assume that new rows "
        "are Gaussian with the training covariance. Mean plus sigma assumes that Q itself is normal, though it is "
        "skewed, so it errs most at low rates. Any limit only moves a detector along its ROC curve; it cannot change "
        f"the curve.{_lost_sign(at)}",
    )
    if not studies.labelled(at):
        yield session.section("updating")
        return
    areas = {update: at.run.outcome(update=update).curve.auc for update in UPDATES}
    yield session.section(
        "roc",
        f"The area is {areas[at.run.settings.update]:.3f}. Periods that were judged by different models are pooled by "
        "how rare each score is among held-out rows, since raw scores do not compare.",
    )
    yield session.section(
        "updating",
        f"{session.caption('updating')} The ROC area is {areas['frozen']:.3f} frozen, {areas['replace']:.3f} when each "
        f"period replaces the last, and {areas['accumulate']:.3f} when they accumulate.",
    )
    if not at.run.data.model:
        yield _repairs(at)


def _actions(**labels: str) -> list[Action]:
    """The keys that both timelines have. Those with a label get a place in the footer."""
    keys = (
        ("stricter", "<", "Ask for fewer false alarms", lambda at: _rate(at, higher=False)),
        ("looser", ">", "Allow more false alarms", lambda at: _rate(at, higher=True)),
        ("fewer", ",", "Keep one component fewer", lambda at: _resize(at, -1)),
        ("more", ".", "Keep one component more", lambda at: _resize(at, 1)),
        ("limit", "m", "Use the next kind of limit", lambda at: _cycle(at, "limit", LIMITS)),
        ("update", "u", "Use the next way of updating", lambda at: _cycle(at, "update", UPDATES)),
    )
    return [Action(name, key, labels.get(name, ""), text, act) for name, key, text, act in keys]


STREAM = Timeline(
    Watching,
    "row",
    speeds=(1, 5, 30, 100, 300, FLAT_OUT),
    speed=30,
    values=_stream_values,
    explain=explain,
    actions=(Action("next", "v", "next alarm", "Go to the next alarm", stream.next_alarm), *_actions()),
)
STUDY = Timeline(
    Study,
    "",
    values=_study_values,
    explain=explain,
    actions=_actions(stricter="stricter", looser="looser", fewer="k-1", more="k+1", limit="limit", update="update"),
)
SWEEP = dataclasses.replace(STUDY, run=Sweep, unit="step", speeds=(1, 3, 10, FLAT_OUT), speed=FLAT_OUT)

LAB = Lab(
    "anomaly",
    Settings(),
    (
        View("stream", "Watching the stream", STREAM, stream.draw, stream.caption),
        View("scree", "Choosing k", SWEEP, studies.scree, studies.scree_caption),
        View(
            "limits",
            "False alarms, asked for and measured",
            STUDY,
            studies.only_on_files(studies.promises),
            studies.promises_caption,
        ),
        View("roc", "ROC", STUDY, studies.only_on_files(studies.curves, needs_labels=True), studies.curves_caption),
        View(
            "updating",
            "Updating against a frozen model",
            STUDY,
            studies.only_on_files(studies.updating),
            studies.updating_caption,
        ),
    ),
    "Many measurements often move together, in a few patterns. PCA finds those patterns in a normal period. Q is a "
    "row's squared distance from the subspace that they span, and T² is how far it goes within it; either one above "
    "its limit raises an alarm. The traffic is simulated: 121 flows routed over 41 links, with daily and weekly "
    "cycles, drift, bursts and outages. The plant preset is the Tennessee Eastman simulation.",
    inputs={
        "file": "One table for each period, in order; a lone one is cut in four",
        "train": "A table of normal rows to learn from",
        "labels": "For each table, a file with 1 for a normal row and -1 for an anomaly",
        "model": "A model saved by fit pca",
    },
    several=("file", "labels"),
    presets={"syllabus": SYLLABUS, "plant": {"data": "plant", "update": "frozen"}},
    report=_report,
)
