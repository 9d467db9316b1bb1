"""Starting the app from a command."""

import dataclasses
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from inferlab.core.errors import InputError

if TYPE_CHECKING:
    from inferlab.core.experiments.run import Inputs
    from inferlab.tui.screens.lab import Opening


def take_keyboard() -> None:
    """Put the terminal in the place of a piped standard input, so that keys work."""
    if not sys.stdin.isatty():
        try:
            os.dup2(os.open("/dev/tty", os.O_RDWR), 0)
        except OSError:
            raise InputError("there is no terminal to read keys from; over SSH, use ssh -t") from None


@contextmanager
def spooled(inputs: "Inputs") -> Iterator["Inputs"]:
    """The inputs with - replaced by a private copy of standard input, since a lab reads its file at each restart."""
    from inferlab.core.experiments.run import ROLES
    from inferlab.core.io import files

    piped = [role for role in ROLES if Path("-") in getattr(inputs, role)]
    if not piped:
        yield inputs
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "standard-input"

        def hung_up(number: int, _: object) -> None:
            shutil.rmtree(folder, ignore_errors=True)
            os._exit(128 + number)

        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
            signal.signal(signal.SIGHUP, hung_up)
        copy.write_bytes(files.read_bytes("-"))
        paths = {role: tuple(copy if path == Path("-") else path for path in getattr(inputs, role)) for role in piped}
        yield dataclasses.replace(inputs, **paths)  # type: ignore[arg-type]


def run(opening: "Opening | None", glyphs: str | None, theme: str | None) -> None:
    if not (sys.stdout.isatty() and sys.stderr.isatty()) or os.environ.get("TERM") == "dumb":
        lab = opening.lab if opening else "hmm"
        raise InputError(f"the app needs a terminal (over SSH, use ssh -t); without one, try: inferlab report {lab}")
    take_keyboard()
    from inferlab.tui.app import InferlabApp

    before = click.get_current_context().find_root().params  # these options may also come before the command
    app = InferlabApp(opening, glyphs or before["glyphs"], theme or before["theme"])
    app.run()
    if app.failure:
        raise InputError(app.failure)
    raise click.exceptions.Exit(app.return_code or 0)
