"""Lesson files: TOML, read into frozen steps. docs/lessons.md describes the format."""

import dataclasses
import math
import tomllib
import types
import typing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from inferlab.core.errors import InputError, unknown
from inferlab.core.io import files
from inferlab.tui import labs
from inferlab.tui.lessons import expressions, progress
from inferlab.tui.session import Session

T = TypeVar("T")
Template = typing.Annotated[str, "template"]
Expression = typing.Annotated[str, "expression"]


@dataclass(frozen=True)
class Choice:
    text: Template
    right: Expression
    reason: Template


@dataclass(frozen=True)
class Mistake:
    value: Expression
    reason: Template


@dataclass(frozen=True)
class Line:
    """One line of a derivation, with both sides worked out on the run."""

    claim: Template
    reason: Template
    left: Expression
    right: Expression
    relation: str = "="  # or <=, >=, or ~ for "within a tenth"

    def __post_init__(self) -> None:
        if self.relation not in ("=", "<=", ">=", "~"):
            raise unknown("relation", self.relation, ("=", "<=", ">=", "~"))

    def holds(self, left: float, right: float) -> bool:
        close = math.isclose(left, right, rel_tol=0.1 if self.relation == "~" else 1e-6, abs_tol=1e-9)
        return close or (self.relation == "<=" and left < right) or (self.relation == ">=" and left > right)


@dataclass(frozen=True)
class Step:
    id: str
    title: str
    text: Template
    set: dict[str, Any] = field(default_factory=dict)
    view: str = ""
    seek: int | None = None
    action: str = ""
    play: bool = False
    pane: str = ""
    cursor: tuple[int, ...] = ()
    wait: Expression = ""
    answer: Expression = ""
    tolerance: float = 0.02
    mistake: tuple[Mistake, ...] = ()
    choice: tuple[Choice, ...] = ()
    line: tuple[Line, ...] = ()
    hints: tuple[Template, ...] = ()
    then: Template = ""
    solution: tuple[str, ...] = ()

    @property
    def asks(self) -> bool:
        return bool(self.answer or self.choice)


@dataclass(frozen=True)
class Lesson:
    lab: str
    title: str
    step: tuple[Step, ...]
    minutes: int = 10
    name: str = ""  # what progress is saved under


def _read(hint: Any, value: Any, place: str) -> Any:
    """Check a value from the file against the type that a dataclass above gives it."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is types.UnionType:
        return _read(arguments[0], value, place)
    if origin is tuple:
        items = enumerate(_read(list, value, place), start=1)
        return tuple(_read(arguments[0], item, f"{place} {count}") for count, item in items)
    if origin is typing.Annotated:
        text = _read(str, value, place)
        for expression in [text] if arguments[1] == "expression" else expressions.fields(text):
            try:
                expressions.check(expression)
            except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
                raise InputError(f"{place}: cannot read {expression!r}: {getattr(error, 'msg', error)}") from None
        return text
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        hints, table = typing.get_type_hints(hint, include_extras=True), _read(dict, value, place)
        for name in table.keys() - hints.keys():
            raise InputError(f"{place}: {unknown('field', name, hints)}")
        for part in dataclasses.fields(hint):
            if part.name not in table and part.default is part.default_factory:
                raise InputError(f"{place} has no {part.name}; add one")
        parts = {name: _read(hints[name], item, f"{place}, {name}") for name, item in table.items()}
        try:
            return hint(**parts)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    kind = origin or hint
    if not isinstance(value, int | float if kind is float else kind):
        wanted = {str: "text in quotes", list: "a list", dict: "a table", bool: "true or false"}.get(kind, "a number")
        raise InputError(f"{place} must be {wanted}, not {value!r}")
    return value


def load(path: Path, name: str | None = None) -> Lesson:
    """Read a lesson, and check it against its lab. Every error names its place."""
    try:
        lesson: Lesson = _read(Lesson, tomllib.loads(files.read_text(path)), str(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    place = str(path)
    try:
        session = Session(labs.load(lesson.lab))
        if not lesson.step:
            raise InputError("there are no steps; add a [[step]]")
        for count, step in enumerate(lesson.step, start=1):
            place = f"{path}, step {count}"
            Session(session.lab, step.set)
            session.view_named(step.view or None)
            if [other.id for other in lesson.step].count(step.id) > 1:
                raise InputError(f"the id {step.id!r} is used twice; give each step its own")
            if sum(map(bool, (step.wait, step.answer, step.choice, step.line))) > 1:
                raise InputError("use only one of wait, answer, choice and line in a step")
            if len(step.cursor) not in (0, 2) or (step.cursor and not step.pane):
                raise InputError("cursor must be [row, column], and needs a pane")
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    return dataclasses.replace(lesson, name=name or str(path.resolve()))


def named(name: str) -> Lesson:
    """A bundled lesson: a lab's, or the tour."""
    return load(progress.bundled(name if name == "tour" else labs.entry(name).name), name)
