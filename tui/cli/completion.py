"""What the shell offers at Tab. Names are loaded only then."""

from collections.abc import Callable, Iterable

import click
from click.shell_completion import CompletionItem

from inferlab.tui import labs as registry

Names = Callable[[click.Context], Iterable[str]]


def offer(names: Names, or_file: bool = False) -> Callable[[click.Context, click.Parameter, str], list[CompletionItem]]:
    """A `shell_complete` for these names. With `or_file`, files are offered once no name fits."""

    def complete(context: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
        found = [CompletionItem(name) for name in names(context) if name.startswith(typed)]
        return found if found or not or_file else [CompletionItem(typed, type="file")]

    return complete


def labs(_: click.Context) -> list[str]:
    return [lab.name for lab in registry.REGISTRY]


def lessons(context: click.Context) -> list[str]:
    return ["tour", *labs(context)]


def _lab(context: click.Context) -> str | None:
    """While an option lacks its value, click leaves the arguments unparsed."""
    return next((word for word in (context.params.get("lab"), *context.args) if word in labs(context)), None)


def views(context: click.Context) -> list[str]:
    return [view.name for view in registry.load(lab).views] if (lab := _lab(context)) else []


def courses(_: click.Context) -> Iterable[str]:
    from inferlab.tui.lessons.courses import COURSES

    return COURSES


def exercises(_: click.Context) -> Iterable[str]:
    from inferlab.core.exercises import EXERCISES

    return EXERCISES


def networks(_: click.Context) -> Iterable[str]:
    from inferlab.core.networks.examples import NAMES

    return NAMES
