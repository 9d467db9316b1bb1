"""The thread that owns a lab: it runs commands, advances the run, paints frames, and paces what is sent.

The screen only queues commands and shows the rows that come back, so no computation can block it, and since one
thread does everything in order, nothing stale is ever drawn.
"""

import math
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from inferlab.core import parallel
from inferlab.core.errors import InputError
from inferlab.tui import frame
from inferlab.tui.controller import Controller
from inferlab.tui.figures import Span
from inferlab.tui.widgets.canvas import Canvas
from inferlab.tui.widgets.tiles import Cells, Tiles

Command = Callable[[Controller], object]

FRAME_SECONDS = 0.1
BYTES_PER_SECOND = 10_000
BAND_BYTES = 3_000  # a large frame goes in bands of this size, so that the answer to a key never queues for long


class _Stopped(BaseException):
    """Raised inside a computation, through its progress call, once the user has left."""


class Player:
    """`create` makes the controller, given the progress callback. `show` is called from the player's thread."""

    def __init__(
        self, create: Callable[[Callable[[str], None]], Controller], show: Callable[[Cells], object], glyphs: str
    ) -> None:
        self.control: Controller | None = None
        self.canvas = Canvas(0, 0)
        self.size, self.glyphs = (80, 24), glyphs
        self.failure: Span | None = None  # why the lab could not open
        self.hidden = False  # while a dialog covers the lab, it waits
        self.busy_since: float | None = time.monotonic()
        self._create, self._show, self._tiles = create, show, Tiles()
        self._commands: queue.Queue[Command] = queue.Queue()
        self._stopped, self._stale = False, False
        self._unfinished, self._quiet_until = False, 0.0  # whether bands are left; when those sent are paid for
        self._busy_view: object = None  # the view that is playing, if its last frame took several bands
        self._next_frame, self._clock, self._owed = 0.0, 0.0, 0.0
        self.thread = threading.Thread(target=self._run, name="inferlab-player", daemon=True)

    def submit(self, command: Command) -> None:
        self._commands.put(command)

    def redraw(self) -> None:
        self.submit(_nothing)

    def stop(self) -> None:
        self._stopped = True
        self.redraw()

    @property
    def idle(self) -> bool:
        """Whether every command so far has been carried out and drawn."""
        opened = self.control is not None or self.failure is not None
        return opened and not self._commands.unfinished_tasks and (self._playing() or not self._unfinished)

    def _run(self) -> None:
        with suppress(_Stopped), parallel.single_blas():
            try:
                control = self._create(self._progress)
            except Exception as error:
                self.failure = _described(error)
                control = None
            self.redraw()
            self.control = control
            while not self._stopped:
                self._turn()

    def _turn(self) -> None:
        commands, self.busy_since = [], None
        with suppress(queue.Empty):
            commands.append(self._commands.get(timeout=self._patience()))
            while len(commands) < 50:
                commands.append(self._commands.get_nowait())
        if self._stopped:
            return
        self.busy_since, was_playing = time.monotonic(), self._playing()
        for command in commands:
            if self.control and command is not _nothing:
                self.control.message = None
                self._guarded(command)
        if not was_playing:
            self._clock, self._owed = time.monotonic(), 0.0
        if self._playing() and not commands:
            self._guarded(self._advance, pause=True)
        if self.control and self.control.expire_message():
            self._stale = True
        due = time.monotonic() >= self._next_frame and self._commands.empty()
        if due and self._unfinished and not commands:
            self._send(self.canvas, BAND_BYTES)
        elif commands or (due and self._stale):
            self._draw(asked=bool(commands))
        for _ in commands:
            self._commands.task_done()

    def _draw(self, asked: bool) -> None:
        """A frame that a key asked for goes whole, unless most of it would be the changes of a busy view."""
        view, size = self.control and self.control.session.view, (self.canvas.width, self.canvas.height)
        whole = asked and not (view and view is self._busy_view and size == self.size)
        self._stale = False
        self._tiles.begin_at(self.size[1] - 1)  # the footer, which is where most keys answer
        self._send(self._compose(), math.inf if whole else BAND_BYTES)
        if whole or not self._playing():
            self._busy_view = None
        elif not asked:
            self._busy_view = view if self._unfinished else None

    def _playing(self) -> bool:
        track = self.control and self.control.session.tracks.get(self.control.session.view.timeline)
        return bool(track and track.playing and not track.finished and not self.hidden)

    def _patience(self) -> float | None:
        """How long to wait for a command before there is something else to do."""
        until_frame = max(self._next_frame - time.monotonic(), 0.0)
        to_draw = self._stale or self._unfinished
        if not (self.control and self._playing()):
            return until_frame if to_draw else 0.5 if self.control and self.control.message else None
        if self.control.session.track.waiting:
            return FRAME_SECONDS
        if self._owed >= 1:
            return 0.0
        until_step = (1 - self._owed) / self.control.session.track.speed - (time.monotonic() - self._clock)
        return until_frame if to_draw else max(until_step, until_frame)

    def _advance(self, control: Controller) -> None:
        track, now = control.session.track, time.monotonic()
        # A run that cannot keep up does not pile up a debt of steps.
        self._owed = min(self._owed + max(now - self._clock, 1e-6) * track.speed, 1 + min(track.speed / 2, 1e12))
        self._clock = now
        if self._owed >= 1 and not track.waiting:
            self._owed -= track.advance(self._owed)
            self._stale = True

    def _guarded(self, command: Command, pause: bool = False) -> None:
        assert self.control is not None
        try:
            command(self.control)
        except Exception as error:
            problem, self._stale = _described(error), True
            self.control.say(problem.text, problem.role)
            if pause:
                self.control.session.track.playing = False

    def _compose(self) -> Canvas:
        if self.control is None:
            return frame.notice(*self.size, self.glyphs, self.failure or Span(""), Span("Esc goes back.", "dim"))
        self.control.glyphs = self.glyphs
        try:
            return frame.compose(self.control, *self.size)
        except Exception as error:
            self.control.trail.clear()
            for track in self.control.session.tracks.values():
                track.playing = False
            advice = Span("Digits change the view, s the settings, and r restarts.", "dim")
            return frame.notice(*self.size, self.glyphs, _described(error), advice)

    def _send(self, canvas: Canvas, budget: float) -> None:
        """The bands of one frame follow each other quickly, so that the picture is whole for most of the time."""
        began = time.monotonic()
        self.canvas = canvas
        cells, cost, self._unfinished = self._tiles.changes(canvas, budget)
        if cells and not self._stopped:
            self._show(cells)
        if budget == math.inf:
            self._quiet_until = began + min(cost, 1.5 * BAND_BYTES) / BYTES_PER_SECOND
        else:
            self._quiet_until = max(self._quiet_until, began) + cost / BYTES_PER_SECOND
        self._next_frame = max(began + FRAME_SECONDS, 0.0 if self._unfinished else self._quiet_until)

    def _progress(self, message: str) -> None:
        if self._stopped:
            raise _Stopped
        now = time.monotonic()
        if now >= self._next_frame and now - (self.busy_since or now) > 0.3:
            if self.control and self.size == (self.canvas.width, self.canvas.height):
                canvas = self.canvas.copied()
                frame.banner(canvas, Span(message, "accent"))
            else:
                canvas = frame.notice(*self.size, self.glyphs, Span(message, "accent"))
            self._send(canvas, math.inf)
            self._stale = True


def _nothing(control: Controller) -> None:
    pass


def _described(error: Exception) -> Span:
    if isinstance(error, InputError):
        return Span(str(error), "warn")
    return Span(f"this failed inside inferlab ({type(error).__name__}: {error})", "bad")
