"""Playing a lesson beside a session. It touches the lab only through named settings, views, values and actions."""

import dataclasses
import math
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from simpleeval import NameNotDefined

from inferlab.core.errors import InputError, unknown
from inferlab.core.experiments.run import Inputs
from inferlab.tui.figures import Key, Line, Span, number, panes
from inferlab.tui.lessons import expressions, progress
from inferlab.tui.lessons.content import Lesson, Step
from inferlab.tui.session import Session

_END = 10**6  # a scroll position past the last row
_GONE = LookupError, ArithmeticError, NameNotDefined  # the learner has changed the lab so that a value is gone


class Guide:
    index: int
    satisfied: bool  # whether the learner has done what this step asks
    scroll: int
    _hints: int  # how many have been shown
    _shown: int  # lines of the derivation
    _feedback: list[Line]
    _opened: list[list[Any]]
    _premise: dict[str, Any]  # the values when the step was entered
    _asked_at: tuple[Any, int | None] | None

    def __init__(self, lesson: Lesson, session: Session, at: str | None = None) -> None:
        """Resume where the learner was; or, to look `at` one step, go there and leave their progress alone."""
        self.lesson, self.session, self._remember = lesson, session, at is None
        self.complete = False
        ids, saved = [step.id for step in lesson.step], at or progress.place(lesson.name).get("step")
        self._enter(ids.index(saved) if saved in ids else 0, afresh=True)

    @property
    def step(self) -> Step:
        return self.lesson.step[self.index]

    @property
    def title(self) -> str:
        return f"{self.index + 1}/{len(self.lesson.step)} {self.step.title}"

    @property
    def prompt(self) -> str:
        if self.satisfied:
            return "g finish" if self.index + 1 == len(self.lesson.step) else "g next"
        if self.step.line:
            return "g next line"
        keys = (("a answer", self.step.asks), ("i hint", self._hints < len(self.step.hints)), ("] skip", True))
        return " · ".join(key for key, of_use in keys if of_use)

    def values(self) -> dict[str, Any]:
        """What the step is judged on. Only a `wait` follows the lab: a question stays as it was asked."""
        return self._live() if self.step.wait else self._premise

    def _live(self) -> dict[str, Any]:
        """What expressions can name: the settings, the lab's values, and where the learner is."""
        session = self.session
        track = session.track_of(session.view_named(self._view).timeline)
        named = dataclasses.asdict(session.settings) | session.values(self._view)
        here = {"step": track.position, "finished": track.finished, "view": session.view.name, "opened": self._opened}
        values: dict[str, Any] = expressions.plain(named | here)
        return values

    def _moment(self) -> tuple[Any, int | None]:
        """The settings and, unless the lesson itself is playing, the step of the run."""
        track = self.session.track_of(self.session.view_named(self._view).timeline)
        return self.session.settings, None if self.step.play else track.position

    def observe(self, trail: Sequence[Key]) -> None:
        """Notice whether the learner has done what the step waits for."""
        self._opened = [list(key) for key in trail]
        if self.step.wait and not self.satisfied and self._value(self.step.wait, self.values(), False):
            self._succeed()

    def lines(self) -> list[Line]:
        step, values = self.step, self._premise
        lines: list[Line] = [self._styled(paragraph, values) for paragraph in re.split(r"\n\s*\n", step.text.strip())]
        for count, choice in enumerate(step.choice, start=1):
            lines.append([Span(f" {count} ", "accent bold"), *self._styled(choice.text, values)])
        for line in step.line[: self._shown]:
            left, right = (self._value(side, values, math.nan) for side in (line.left, line.right))
            sides = f"{number(left, 6)} {line.relation} {number(right, 6)}"
            check = Span(sides, "good" if line.holds(left, right) else "bad", key=("whole",))
            lines += [self._styled(line.claim, values, "accent"), [*self._styled(line.reason, values), " ", check]]
        if step.asks and not self.satisfied and self._moment() != self._asked_at:
            lines.append([Span("The lab has moved on since this was asked; [ and then ] brings it back.", "warn")])
        if not self.satisfied:
            lines += [self._styled(f"Hint: {hint}", values, "warn") for hint in step.hints[: self._hints][-1:]]
        return [*lines, *self._feedback]

    # The learner's keys

    def go_on(self) -> None:
        if self.satisfied:
            self.skip()
        elif self.step.line:
            self._shown, self.scroll = self._shown + 1, _END
            if self._shown == len(self.step.line):
                self._succeed()
        else:
            other = "i gives a hint and ] skips" if self._hints < len(self.step.hints) else "] skips"
            raise InputError(f"{'press a to answer' if self.step.asks else 'try it first'}; {other}")

    def skip(self) -> None:
        if self.index + 1 < len(self.lesson.step):
            self._enter(self.index + 1, afresh=False)
        else:
            self.complete = True
            progress.save(self.lesson.name, self.lesson.step[0].id, 1, len(self.lesson.step), complete=True)

    def revisit(self) -> None:
        if not self.index:
            raise InputError("this is the lesson's first step")
        self._enter(self.index - 1, afresh=True)

    def hint(self) -> None:
        if self.satisfied or self._hints == len(self.step.hints):
            raise InputError(f"there are {'no more' if self._hints else 'no'} hints for this step; ] skips it")
        self._hints, self._feedback, self.scroll = self._hints + 1, [], _END

    def answer(self, text: str) -> None:
        step, values = self.step, self.values()
        if step.choice:
            if text.strip() not in [str(count + 1) for count in range(len(step.choice))]:
                raise InputError(f"answer with a number from 1 to {len(step.choice)}")
            choice = step.choice[int(text) - 1]
            right, reason = bool(self._value(choice.right, values, False)), choice.reason
        else:
            given, expected = _arithmetic(text), self._value(step.answer, values, math.nan)
            close = partial(math.isclose, rel_tol=step.tolerance)
            right = close(given, expected)
            if not right and close(given / 100, expected):
                raise InputError(f"that is 100 times too large; did you mean {number(given)}%?")
            side = "high" if given > expected else "low"
            reasons = (slip.reason for slip in step.mistake if close(given, self._value(slip.value, values, math.nan)))
            reason = "" if right else next(reasons, f"That is too {side}.")
        if right:
            self._succeed(f"Right. {reason}")
        else:
            self._feedback, self.scroll = [[Span("Not quite. ", "bad bold"), *self._styled(reason, values)]], _END

    def _succeed(self, opening: str = "") -> None:
        self.satisfied, self.scroll = True, _END
        self._feedback = []
        if opening or self.step.then or self.step.wait:
            self._feedback = [self._styled(f"✓ {opening} {self.step.then}", self.values(), "good")]

    def _enter(self, index: int, afresh: bool) -> None:
        """Set the lab up. Coming to a step `afresh`, it is set up as the steps before would have left it."""
        session, step, so_far = self.session, self.lesson.step[index], self.lesson.step[: index + 1]
        self.index, self.scroll, self._hints, self._shown = index, 0, 0, 0
        self.satisfied = not (step.wait or step.asks or step.line)
        self._feedback, self._opened, self._premise, self._asked_at = [], [], {}, None
        self._view = next((earlier.view for earlier in reversed(so_far) if earlier.view), session.lab.views[0].name)
        values: dict[str, Any] = {"preset": "default"} if afresh else {}
        for earlier in so_far if afresh else [step]:
            values = dict(earlier.set) if "preset" in earlier.set else values | earlier.set
        if afresh and session.inputs != Inputs():
            session.open(Inputs(), values)
            self._feedback = [Span("The lesson is about the lab's own data, so your file has been closed.", "warn")]
        session.set(values)
        session.show(self._view)
        if step.seek is not None and step.seek < 0:
            session.finish()
        elif step.seek is not None:
            session.seek(step.seek)
        session.follow()
        if step.pane:
            if step.pane not in (names := [pane.name for pane in panes(session.layout())]):
                raise InputError(f"step {index + 1} of the lesson: {unknown('pane', step.pane, names)}")
            session.focus(step.pane, (step.cursor[0], step.cursor[1]) if step.cursor else None)
        if step.action:
            session.act(step.action)
        session.track.playing = step.play
        self._premise, self._asked_at = self._live(), self._moment()
        try:
            if self._remember:
                progress.save(self.lesson.name, step.id, index + 1, len(self.lesson.step), complete=False)
        except InputError as error:
            self._feedback = [Span(str(error), "warn")]

    def _value(self, expression: str, values: dict[str, Any], otherwise: Any) -> Any:
        try:
            return expressions.evaluate(expression, values)
        except _GONE:
            return otherwise
        except Exception as error:
            raise InputError(f"step {self.index + 1} of the lesson: {expression!r}: {error}") from None

    def _styled(self, template: str, values: dict[str, Any], role: str = "") -> list[Span]:
        """Fill in the values, and make what is between backticks stand out."""
        parts = " ".join(template.split()).split("`")
        try:
            return [Span(expressions.fill(p, values), "accent bold" if n % 2 else role) for n, p in enumerate(parts)]
        except _GONE as error:
            advice = "The lab has changed too much for this text. Press [ and then ] to set it up again."
            if isinstance(error, NameNotDefined):
                advice += f" (It has no value {error.name}.)"
            return [Span(advice, "warn")]
        except Exception as error:
            raise InputError(f"step {self.index + 1} of the lesson: {error}") from None


def _arithmetic(text: str) -> float:
    """A learner's answer: a number, a percentage, or a sum such as 0.5*0.9."""
    try:
        return float(expressions.evaluate(text.replace("×", "*").replace("^", "**").replace("%", "/100"), {}))
    except Exception:
        raise InputError("answer with a number, or with arithmetic such as 0.5*0.9") from None
