"""One lab being played, with no screen: the thing that keys, lessons, reports and tests all drive."""

import dataclasses
import shlex
import time
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from inferlab.core.errors import InputError, unknown
from inferlab.core.experiments import settings as options
from inferlab.core.experiments.run import ROLES, Inputs, Run, Slides
from inferlab.core.io.reading import Reading
from inferlab.tui.figures import Cursor, Explanation, Key, Layout, Pane, Section, panes
from inferlab.tui.lab import Action, Lab, Scene, Timeline, View
from inferlab.tui.widgets import painting
from inferlab.tui.widgets.canvas import spans

CHECKPOINTS = 200
SLICE_SECONDS = 0.06


class Track:
    """A timeline's run, its present state, and checkpoints to go back from."""

    def __init__(self, timeline: Timeline, run: Run[Any, Any], earlier: "Track | None" = None) -> None:
        self.timeline, self.run, self.state = timeline, run, run.start()
        self.first = self.position
        self.playing: bool = timeline.autoplay
        self.speed: float = earlier.speed if earlier else timeline.speeds[-1] if run.inputs.live else timeline.speed
        self.previous: tuple[Run[Any, Any], Any] | None = (earlier.run, earlier.state) if earlier else None
        self._rate = 1 / SLICE_SECONDS  # steps a second
        self.touched = False  # whether an action or live setting has changed this run
        self._checkpoints: deque[tuple[Run[Any, Any], Any]] = deque(maxlen=CHECKPOINTS)

    @property
    def position(self) -> int:
        return self.run.position(self.state)

    @property
    def finished(self) -> bool:
        return self.run.finished(self.state)

    @property
    def waiting(self) -> bool:
        return self.run.waiting(self.state)

    @property
    def steered(self) -> bool:
        """Whether starting afresh under the present settings would give another run."""
        return self.touched and not isinstance(self.run, Slides)

    def advance(self, steps: float, seconds: float = SLICE_SECONDS) -> int:
        """Go on by `steps`, or by as many as take about `seconds`. Returns how many were asked of the run."""
        steps, began = int(min(steps, max(self._rate * seconds, 1))), time.perf_counter()
        state = self.run.advance(self.state, steps)
        # The rate at most doubles, since one quick step may be followed by slow ones.
        self._rate = min(steps / max(time.perf_counter() - began, 1e-6), 2 * max(self._rate, 1 / SLICE_SECONDS))
        self.move_to(state)
        return steps

    def move_to(self, state: Any) -> None:
        self._checkpoints.append((self.run, self.state))
        self.state = state

    def back(self) -> None:
        """Replay to one step earlier, under the settings that held then."""
        target = self.position - 1
        while self._checkpoints and self._checkpoints[-1][0].position(self._checkpoints[-1][1]) > target:
            self._checkpoints.pop()
        if not self._checkpoints:
            raise InputError(
                "this is the first step" if target < self.first else "earlier steps are no longer kept; r restarts"
            )
        run, state = self._checkpoints[-1]
        state = run.advance(state, target - run.position(state))
        self.run, self.state = (run, state) if run is self.run else run.retuned(self.run.settings, state)


def configured(lab: Lab, settings: Any, values: Mapping[str, Any]) -> Any:
    """Settings with the given changes. `preset` is applied first, to the defaults."""
    values = dict(values)
    if (preset := values.pop("preset", None)) is not None:
        if preset not in ("default", *lab.presets):
            raise unknown("preset", preset, ["default", *lab.presets])
        settings = options.changed(lab.settings, lab.presets.get(preset, {}))
    return options.changed(settings, values)


def _spelled(path: Path) -> str:
    return "-" if path == Path("-") else str(path.absolute())


class Session:
    def __init__(
        self,
        lab: Lab,
        values: Mapping[str, Any] | None = None,
        inputs: Inputs | None = None,
        progress: Callable[[str], None] = lambda message: None,
        jobs: int | None = None,
    ) -> None:
        self.lab, self.progress, self.jobs = lab, progress, jobs
        self.settings = configured(lab, lab.settings, values or {})
        self.inputs = self._checked(inputs or Inputs())
        self.view = lab.views[0]
        self.size = (80, 20)
        self.tracks: dict[Timeline, Track] = {}
        self._earlier: dict[Timeline, Track] = {}
        self._cursors: dict[str, dict[str, Cursor]] = {view.name: {} for view in lab.views}
        self._focus: dict[str, str] = {}

    # What is on show

    @property
    def track(self) -> Track:
        return self.track_of(self.view.timeline)

    def track_of(self, timeline: Timeline) -> Track:
        if timeline not in self.tracks:
            self.tracks[timeline] = self._begin(timeline, self.settings, self.inputs)
        return self.tracks[timeline]

    def view_named(self, name: str | None) -> View:
        """By name or by its digit; None is the one on show."""
        for digit, view in enumerate(self.lab.views, start=1):
            if name in (view.name, str(digit)):
                return view
        if name is None:
            return self.view
        raise unknown("view", name, [view.name for view in self.lab.views])

    def show(self, name: str) -> None:
        view = self.view_named(name)
        self.track_of(view.timeline)
        self.view = view

    def scene(self, name: str | None = None) -> Scene[Any, Any]:
        view = self.view_named(name)
        track, cursors, focus = self.track_of(view.timeline), self._cursors[view.name], self._focus.get(view.name, "")
        return Scene(track.run, track.state, track.previous, dict(cursors), focus, None, *self.size)

    def layout(self) -> Layout:
        return self.view.draw(self.scene())

    def caption(self, name: str | None = None) -> str:
        return "".join(span.text for span in spans(self.view_named(name).caption(self.scene(name))))

    def values(self, name: str | None = None) -> dict[str, Any]:
        return dict(self.view_named(name).timeline.values(self.scene(name)))

    def explain(self, key: Key) -> Explanation:
        if self.view.timeline.explain is None:
            raise InputError("nothing in this view opens into a formula")
        return self.view.timeline.explain(self.scene(), key)

    # The cursor

    def focused(self, layout: Layout) -> Pane:
        """The pane that the user chose or, until then, the first that has a number to explain."""
        candidates = list(panes(layout))
        chosen = [pane for pane in candidates if pane.name == self._focus.get(self.view.name)]
        return next(iter(chosen or filter(self.selected, candidates)), candidates[0])

    def focus(self, pane: str, cursor: Cursor | None = None) -> None:
        self._focus[self.view.name] = pane
        if cursor is not None:
            self._cursors[self.view.name][pane] = cursor

    def cursor(self, pane: Pane) -> Cursor:
        cursor = self._cursors[self.view.name].get(pane.name) or pane.cursor or painting.first_cursor(pane.figure)
        return painting.clamped(pane.figure, cursor, width=10)

    def selected(self, pane: Pane) -> Key | None:
        return painting.key_at(pane.figure, self.cursor(pane))

    def follow(self) -> None:
        """Give the cursor back to the panes that steer it."""
        if cursors := self._cursors[self.view.name]:
            for pane in panes(self.layout()):
                if pane.cursor is not None:
                    cursors.pop(pane.name, None)

    # Time

    def seek(self, position: float, name: str | None = None) -> None:
        """Go to a step, or as near as the run goes."""
        timeline = self.view_named(name).timeline
        if self.track_of(timeline).position > max(position, self.tracks[timeline].first):
            self.tracks[timeline] = self._begin(timeline, self.settings, self.inputs)
        track = self.tracks[timeline]
        while track.position < position and not (track.finished or track.waiting):
            track.advance(position - track.position, seconds=0.25)
            self.progress(f"{timeline.unit} {track.position:,}")

    def finish(self, name: str | None = None) -> Scene[Any, Any]:
        """Play a view's timeline to its end, or to where a report stops it."""
        timeline = self.view_named(name).timeline
        self.seek(max(timeline.report_steps or float("inf"), self.track_of(timeline).position), name)
        return self.scene(name)

    def section(self, name: str, text: str | None = None, title: str | None = None) -> Section:
        """A view at the end of its run, as part of a report; by default under its own title and caption."""
        view = self.view_named(name)
        scene = dataclasses.replace(self.finish(name), width=120, height=40)
        return Section(title or view.title, self.caption(name) if text is None else text, list(panes(view.draw(scene))))

    def restart(self) -> None:
        self.tracks[self.view.timeline] = self._begin(self.view.timeline, self.settings, self.inputs)
        self.follow()

    # Settings, files and actions. Each either succeeds or leaves everything as it was.

    def set(self, values: Mapping[str, Any]) -> None:
        settings = configured(self.lab, self.settings, values)
        changes, fields = options.differences(settings, self.settings), options.fields(settings)
        if not all(fields[name].live for name in changes):
            self._replace(settings, self.inputs)
        elif changes:
            retuned = [(track, track.run.retuned(settings, track.state)) for track in self.tracks.values()]
            for track, (run, state) in retuned:
                track.run, track.state, track.touched = run, state, True
            self.settings = settings

    def open(self, inputs: Inputs, values: Mapping[str, Any] | None = None) -> None:
        """Change to other files and, at the same moment, any settings."""
        fresh = {name: getattr(self.lab.settings, name) for name in self.lab.about_input}
        settings = configured(self.lab, dataclasses.replace(self.settings, **fresh), values or {})
        self._replace(settings, self._checked(dataclasses.replace(inputs, live=None)))
        self._earlier.clear()
        self.track.previous = None

    def actions(self) -> list[Action]:
        return [action for action in self.view.timeline.actions if self.view.name in (action.views or [self.view.name])]

    def act(self, name: str) -> str:
        """Do an action, and return its message."""
        acts = {action.name: action.act for action in self.actions() if action.act}
        if name not in acts:
            raise unknown("action", name, acts)
        pane = self.focused(self.layout())
        scene = self.scene()
        cursors = {**scene.cursors, pane.name: self.cursor(pane)}
        change = acts[name](dataclasses.replace(scene, cursors=cursors, focus=pane.name, selected=self.selected(pane)))
        if change.state is not None:
            self.track.move_to(change.state)
            self.track.touched = True
        self.set(change.settings)
        if change.play is not None:
            self.track.playing = change.play
        return change.message

    def command(self, verb: str = "open") -> str:
        """The shell command that comes back to this run: for `open`, at this view and step."""
        words = ["inferlab", verb, self.lab.name, *(_spelled(path) for path in self.inputs.file)]
        for role in ROLES[1:]:
            words += [word for path in getattr(self.inputs, role) for word in (f"--{role}", _spelled(path))]
        for name, value in dataclasses.asdict(self.inputs.reading).items():
            if value != getattr(Reading(), name):
                flag = "--as" if name == "layout" else f"--{name}"
                words += [flag] if value is True else [f"{flag}={v}" for v in (value if name == "missing" else [value])]
        for name, value in options.differences(self.settings, self.lab.settings).items():
            words += ["--set", f"{name}={options.spelled(value)}"]
        if verb == "open":
            words += ["--view", self.view.name, "--step", str(self.track.position), "--paused"]
        return shlex.join(words)

    def _checked(self, inputs: Inputs) -> Inputs:
        for alias, role in self.lab.aliases.items():
            merged: dict[str, Any] = {alias: (), role: getattr(inputs, role) + getattr(inputs, alias)}
            inputs = dataclasses.replace(inputs, **merged)
        for role in ROLES:
            paths, flag = getattr(inputs, role), "FILE" if role == "file" else f"--{role}"
            if paths and role not in self.lab.inputs:
                takes = ", ".join("FILE" if name == "file" else f"--{name}" for name in self.lab.inputs) or "no files"
                raise InputError(f"the {self.lab.name} lab has no use for {flag}; it takes {takes}")
            if len(paths) > 1 and role not in self.lab.several:
                raise InputError(f"the {self.lab.name} lab takes one {flag}, not {len(paths)}")
        return inputs

    def _begin(self, timeline: Timeline, settings: Any, inputs: Inputs) -> Track:
        earlier = self.tracks.get(timeline) or self._earlier.get(timeline)
        return Track(timeline, timeline.run(settings, inputs, self.progress, self.jobs), earlier)

    def _replace(self, settings: Any, inputs: Inputs) -> None:
        track = self._begin(self.view.timeline, settings, inputs)
        self._earlier |= self.tracks
        self.settings, self.inputs, self.tracks = settings, inputs, {self.view.timeline: track}
        for cursors in self._cursors.values():
            cursors.clear()
