"""inferlab exercise"""

import dataclasses
import textwrap
import time
from pathlib import Path

import click

from inferlab.core import exercises
from inferlab.core.errors import InputError
from inferlab.core.exercises import attempts
from inferlab.core.io import files
from inferlab.tui.cli import completion, options, output
from inferlab.tui.glyphs import safe, to_ascii, utf8_terminal


@click.group("exercise")
def command() -> None:
    """Write an algorithm yourself, and have it checked."""


@command.command("list")
@options.as_json
def list_all(as_json: bool) -> None:
    """List the exercises."""
    rows = [(exercise.name, exercise.summary) for exercise in exercises.EXERCISES.values()]
    if as_json:
        output.print_json([{"name": name, "title": summary} for name, summary in rows])
    else:
        output.print_table(["exercise", "title"], rows, left=[0, 1])


@command.command("new")
@click.argument("name", shell_complete=completion.offer(completion.exercises))
@click.option("--data", is_flag=True, help="Write a folder of inputs as CSV and .mat, to solve in MATLAB or R.")
@options.overwrite
def new(name: str, data: bool, overwrite: bool) -> None:
    """Write the template of an exercise in the current folder."""
    exercise = exercises.named(name)
    path = Path(exercise.function if data else f"{exercise.function}.py")
    if data:
        files.write_folder(path, attempts.exported(exercise), overwrite)
    else:
        files.write(path, exercises.template(exercise), overwrite)
    click.echo(
        f"Wrote {path}. {'Follow its README.txt' if data else 'Fill it in'}, then run: inferlab exercise check {path}"
    )


def _print(result: attempts.Result, as_json: bool) -> None:
    if as_json:
        cases = [
            {"case": label, "passed": not v.problem, **dataclasses.asdict(v)} for label, v in result.verdicts.items()
        ]
        output.print_json(
            {"exercise": result.exercise.name, "passed": result.passed, "cases": cases, "printed": result.printed}
        )
        return
    lines = []
    for label, verdict in result.verdicts.items():
        convention = f" ({verdict.convention})" if verdict.convention else ""
        lines.append(f"{'FAIL' if verdict.problem else 'ok  '}  {label}{convention}")
        likely = f"Likely mistake: {verdict.mistake}. " if verdict.mistake else ""
        for part in filter(None, (verdict.problem, verdict.working, likely + verdict.advice)):
            lines += ["", *textwrap.indent(part, "      ").split("\n")]
    if result.printed:
        lines += [
            "",
            "Your code printed this, which does not count as its answer:",
            *(f"  | {line}" for line in result.printed.splitlines()[:8]),
        ]
    lines += ["", f"{result.exercise.name}: {'all cases pass.' if result.passed else 'not right yet.'}"]
    text = "\n".join(map(safe, lines))
    click.echo(text if utf8_terminal() else to_ascii(text))


def _stamp(path: Path) -> list[tuple[Path, int]]:
    """Changes whenever the learner saves."""
    try:
        return [(each, each.stat().st_mtime_ns) for each in (path, *sorted(path.rglob("*")))]
    except OSError:  # an editor is replacing the file
        return []


@command.command("check")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--watch", is_flag=True, help="Check again at every save, until Ctrl+C.")
@click.option(
    "--seconds", type=click.FloatRange(0.1, 3600), default=10, metavar="S", help="The time limit for each case."
)
@options.as_json
def check(file: Path, watch: bool, seconds: float, as_json: bool) -> None:
    """Run your FILE on cases from small to large, and show its first mistake. Exits with 1 if there is one.

    FILE is Python, and runs with your own rights; or it is a folder from `new --data` that holds your answers.
    """
    stamp = _stamp(file)
    result = attempts.check(file, seconds)
    _print(result, as_json)
    while watch:
        time.sleep(0.2)
        if (now := _stamp(file)) and now != stamp:
            stamp = now
            output.note(f"--- {time.strftime('%H:%M:%S')} {file}")
            try:
                _print(attempts.check(file, seconds), as_json)
            except InputError as error:
                output.note(str(error))
    raise click.exceptions.Exit(0 if result.passed else 1)
