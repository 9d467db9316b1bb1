"""The `cusum` lab: a change in a stream, the price of a threshold, and false alarms on real noise."""

from collections.abc import Iterator

from inferlab.core.experiments.cusum import EARLIEST, LATEST, LENGTH, Settings, Stream
from inferlab.tui import figures
from inferlab.tui.figures import Section, number
from inferlab.tui.lab import FLAT_OUT, Action, Change, Lab, Timeline, View
from inferlab.tui.labs.cusum import alarms, noise, stream, tradeoff
from inferlab.tui.labs.cusum.explain import explain
from inferlab.tui.session import Session


def _one_stream(session: Session) -> Iterator[Section]:
    run = session.scene("stream").run
    if run.is_simulated:
        for row in range(run.change + 20, LENGTH + 20, 20):  # to just after the change is found
            session.seek(row, "stream")
            if session.values("stream")["delays"]:
                break
        text = (
            f"{LENGTH:,} rows of {run.name}, whose mean rises by {run.settings.shift:g} from row {run.change:,}; that "
            f"row is drawn evenly from {EARLIEST} to {LATEST:,}. The syllabus preset has the threshold of its "
            "figure, 50."
        )
    else:
        session.finish("stream")
        text = " ".join(run.notes)
    view = session.view_named("stream")
    panes = list(figures.panes(view.draw(session.scene("stream"))))
    yield Section(view.title, f"{text} {session.caption('stream')}".strip(), panes)
    yield session.section("alarms")


def _report(session: Session) -> Iterator[Section]:
    yield from _one_stream(session)
    if session.inputs.file:
        return
    session.finish("tradeoff")
    found, settings = session.values("tradeoff"), session.settings

    def at(place: int) -> str:
        return (
            f"At threshold {found['levels'][place]:g} the mean delay is {number(found['delay'][place], 3)} rows, "
            f"{found['false_alarm'][place]:.1%} of trials have a false alarm, and one comes every "
            f"{number(found['run_lengths'][place], 3)} rows."
        )

    yield session.section(
        "tradeoff",
        f"{settings.trials:,} simulated series for each threshold, with S = max(0, S + x - {settings.reference:g}). "
        f"{at(0)} {at(-1)} Delay grows in step with the threshold and the run length exponentially, so a little more "
        "delay buys far fewer false alarms.\n\n"
        "Delay counts the changed rows up to and including the alarm, and a false alarm restarts the sum. Trials that "
        f"ended before an alarm are left out of it: at most {max(found['undetected'])} here. The time from a false "
        "alarm to the change exists only where there was one, so it is given for the first, beside the number of "
        "cases. The change caps it, so it levels off as false alarms grow rare; the run length is the better measure.",
    )
    yield session.section("noise")


STREAM = Timeline(
    Stream,
    "row",
    speeds=(1, 3, 10, 30, 100, 300, 1000, FLAT_OUT),
    speed=100,
    values=stream.values,
    explain=explain,
    actions=(
        Action("inject", "x", "shift", "Inject a shift, or take it away", stream.inject),
        Action("lower", ",", "lower", "Lower the threshold", lambda at: stream.move_threshold(at, -1)),
        Action("raise", ".", "raise", "Raise the threshold", lambda at: stream.move_threshold(at, 1)),
        Action(
            "method",
            "m",
            "method",
            "Switch between the textbook and the robust test",
            lambda at: Change(settings={"method": "textbook" if at.run.robust else "robust"}),
        ),
    ),
)

LAB = Lab(
    "cusum",
    Settings(),
    (
        View("stream", "One stream", STREAM, stream.draw, stream.caption),
        View("alarms", "Its alarms", STREAM, alarms.draw, alarms.caption),
        View("tradeoff", "Delay against false alarms", tradeoff.TIMELINE, tradeoff.draw, tradeoff.caption),
        View("noise", "False alarms on other noise", noise.TIMELINE, noise.draw, noise.caption),
    ),
    "CUSUM adds up the evidence that a stream's mean has shifted, forgets it whenever the total falls to 0, and alarms "
    "when it reaches a threshold. The textbook test assumes independent Gaussian noise of known mean and variance. The "
    "robust test, which inferlab watch cusum uses, learns what is usual, and keeps its false-alarm rate on "
    "other noise.",
    inputs={"file": "A table with a column of numbers to watch"},
    presets={
        "syllabus": {"threshold": 50, "thresholds": "2,3,4,5,6,8,10,20,50"},
        "correlated": {"series": "correlated", "shift": 5},
        "nile": {"series": "nile", "baseline": 20, "false_alarm_every": 100, "threshold": 5},
        "running": {"series": "running", "baseline": 20, "false_alarm_every": 50},
    },
    report=_report,
)
