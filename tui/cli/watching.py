"""What the detectors of `inferlab watch` share: their options, reading the stream, printing alarms, and --live.

@click.command("pca")
@watching.options                           # FILE, the reading options, --follow, --json, ... as `watch`
def command(watch: Watch, ...) -> None:
    names = watch.stream.head.select(...)
    watch.run(names, detect, lab="anomaly", values={...})      # detect(block) yields an Alarm for each alarm
"""

import dataclasses
import functools
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import click

from inferlab.core.experiments.run import Inputs
from inferlab.core.io.feed import Feed
from inferlab.core.io.reading import Reading
from inferlab.core.io.streams import Block, Stream
from inferlab.core.io.wording import counted
from inferlab.tui.cli import launch, output
from inferlab.tui.cli import options as shared
from inferlab.tui.glyphs import safe

S = TypeVar("S", bound=Stream)

ALARMED = 1  # the exit status under --fail-on-alarm
_HELD = 10_000  # alarms and notes kept to print once the screen closes


@dataclass(frozen=True)
class Alarm:
    index: int  # of its row within the block
    text: str  # what follows "row 12 (time): "
    fields: Mapping[str, Any]  # what follows "row" and "time" in JSON


Detect = Callable[[Block], Iterable[Alarm]]


@dataclass
class Watch:
    file: str
    reading: Reading
    follow: bool
    fail_on_alarm: bool
    live: bool
    as_json: bool
    glyphs: str | None
    theme: str | None

    def __post_init__(self) -> None:
        self.alarms = 0
        self._held: deque[Callable[[], None]] | None = None

    @cached_property
    def stream(self) -> Stream:
        """A detector that needs another kind sets this, from `open`."""
        return self.open(Stream)

    def open(self, kind: type[S]) -> S:
        if self.file == "-" and sys.stdin.isatty():
            if self.live:
                raise click.UsageError("--live needs a FILE or a pipe")
            output.note("reading rows from the keyboard; name a FILE or pipe one in, or end with Ctrl+D")
        # With --live, the keyboard is about to take the place of standard input.
        opened = os.fdopen(os.dup(0), "rb") if self.live and self.file == "-" else None
        return kind(self.file, self.reading, follow=self.follow, report=self.note, opened=opened)

    def note(self, text: str) -> None:
        """A line for stderr, held back while the lab has the screen."""
        self._show(functools.partial(output.note, text))

    def run(
        self,
        names: Sequence[str],
        detect: Detect,
        lab: str,
        values: Mapping[str, Any],
        inputs: Inputs | None = None,
        closing: Callable[[], str] = lambda: "",
    ) -> None:
        """Watch these columns to the end of the stream, or until Ctrl+C, and set the exit status.

        With --live the `lab` is shown, with its settings changed by `values` and the stream as `inputs.live`, and
        the alarms are printed when it closes. `closing` may add to the last line, or raise InputError.
        """

        def check(block: Block) -> None:
            for alarm in detect(block):
                self.alarms += 1
                self._show(
                    functools.partial(self._print, int(block.rows[alarm.index]), block.label(alarm.index), alarm)
                )

        interrupted = False
        try:
            if self.live:
                self._play(names, check, lab, values, inputs or Inputs(reading=self.reading))
            else:
                for block in self.stream.blocks(names):
                    check(block)
        except KeyboardInterrupt:
            interrupted = True
        output.note(self.stream.describe())
        remark = "" if interrupted or self.live else closing()
        output.note(counted(self.alarms, "alarm") + (f"; {remark}" if remark else ""))
        if self.fail_on_alarm and self.alarms:
            raise click.exceptions.Exit(ALARMED)
        if interrupted:
            raise KeyboardInterrupt

    def _play(
        self, names: Sequence[str], check: Callable[[Block], None], lab: str, values: Mapping[str, Any], inputs: Inputs
    ) -> None:
        from inferlab.tui.screens.lab import Opening

        self._held = deque(maxlen=_HELD)
        feed = Feed(self.stream, names, check)
        with suppress(click.exceptions.Exit):
            launch.run(
                Opening(lab, values, dataclasses.replace(inputs, live=feed), must_open=True), self.glyphs, self.theme
            )
        for show in self._held.copy():
            show()
        if feed.failure:
            raise feed.failure

    def _show(self, show: Callable[[], None]) -> None:
        if self._held is None:
            show()
        else:
            self._held.append(show)

    def _print(self, row: int, time: str | None, alarm: Alarm) -> None:
        if self.as_json:
            output.print_json({"row": row, "time": time or None, **alarm.fields})
        else:
            click.echo(safe(f"row {row}{f' ({time})' if time else ''}: {alarm.text}"))


def options(command: shared.Command) -> shared.Command:
    """FILE and the options of every detector, passed on as one `Watch` named `watch`."""

    @functools.wraps(command)
    def collected(**given: Any) -> Any:
        watch = Watch(**{field.name: given.pop(field.name) for field in dataclasses.fields(Watch)})
        return command(watch=watch, **given)

    return shared.together(
        shared.source,
        click.option("--follow", "-f", is_flag=True, help="Keep reading as FILE grows or is rotated, until Ctrl+C."),
        click.option("--fail-on-alarm", is_flag=True, help=f"Exit with status {ALARMED} if there was an alarm."),
        click.option("--live", is_flag=True, help="Show the lab on this stream; alarms are printed when it closes."),
        shared.appearance,
        shared.table_reading,
        click.option("--json", "as_json", is_flag=True, help="Print each alarm as one line of strict JSON."),
    )(collected)
