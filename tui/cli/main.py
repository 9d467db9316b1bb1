"""The `inferlab` command. Subcommands are imported only when run, so that help and the home screen start at once."""

import contextlib
import importlib
import io
import os
import sys
from collections.abc import Mapping
from typing import Any

import click

from inferlab.core.errors import InputError, unknown
from inferlab.tui.cli import options
from inferlab.tui.glyphs import safe

# name: (module under inferlab.tui.cli, whose `command` it is; one line of help)
COMMANDS = {
    "open": ("open", "Open one lab, on its bundled data or on yours."),
    "learn": ("learn", "Take a guided lesson."),
    "exercise": ("exercise", "Write an algorithm yourself, and have it checked."),
    "labs": ("labs", "List the labs."),
    "report": ("report", "Run a lab's whole experiment without a screen."),
    "fit": ("fit", "Fit a model to your file."),
    "score": ("score", "Say how probable a file is under a saved model."),
    "decode": ("decode", "Find the hidden states behind a file."),
    "sample": ("sample", "Generate data from a saved model."),
    "denoise": ("denoise", "Fill in each * of a text."),
    "watch": ("watch", "Raise alarms on a file or a live stream."),
    "query": ("query", "Ask a Bayesian network a question."),
    "calibrate": ("calibrate", "Correct scores for each reviewer's bias."),
    "unmix": ("unmix", "Separate mixed signals."),
}


def _drop_output() -> None:
    """After a failed write, the flush at exit would fail too."""
    with contextlib.suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class LazyGroup(click.Group):
    def __init__(self, *arguments: Any, modules: Mapping[str, tuple[str, str]], **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._modules = modules

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._modules:
            if ctx.resilient_parsing:
                return None
            raise unknown("command", cmd_name, self._modules)
        command: click.Command = importlib.import_module(f"inferlab.tui.cli.{self._modules[cmd_name][0]}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # click would make this status 1; for a filter, it is an ordinary end
            _drop_output()
            return 0

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, text) for name, (_, text) in self._modules.items()])


@click.group(
    "inferlab",
    cls=LazyGroup,
    modules=COMMANDS,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 100},
)
@click.version_option(package_name="inferlab", message="%(prog)s %(version)s")
@options.appearance
@click.pass_context
def command(context: click.Context, glyphs: str | None, theme: str | None) -> None:
    """A terminal laboratory for probabilistic machine learning. With no command, opens the home screen."""
    if context.invoked_subcommand is None:
        from inferlab.tui.cli import launch

        launch.run(None, glyphs, theme)


def run(arguments: list[str] | None = None) -> int:
    """Run a command line, and return its exit status. Bad input is one line on stderr, and status 2."""
    try:
        status = command.main(arguments, "inferlab", standalone_mode=False)
        sys.stdout.flush()
        return status if isinstance(status, int) else 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.UsageError as error:
        where = error.ctx.command_path if error.ctx else "inferlab"
        problem = f"{' '.join(error.format_message().split()).rstrip('.')}; see {where} --help"
    except InputError as error:
        problem = str(error)
    except MemoryError:
        problem = "there is not enough memory for this; try a smaller input or model"
    except (click.Abort, KeyboardInterrupt):
        return 130
    except OSError as error:
        _drop_output()
        problem = f"{error.filename or 'input or output'} failed: {error.strerror or error}"
    click.echo(f"inferlab: {safe(problem)}", err=True)
    return 2


def main() -> None:
    # Work is spread over our own threads. Left alone, BLAS would start one for every core of a shared machine.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a locale that cannot spell a name in the user's file
    status = run()
    # An ordinary exit takes 0.1 s to dismantle numba, and waits for threads whose work is no longer wanted.
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError):
            stream.flush()
    os._exit(status)
