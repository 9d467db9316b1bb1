"""Where each user has got to in each lesson."""

import tomllib
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

from inferlab.tui import store


def bundled(name: str) -> Path:
    """Where the bundled lesson of this name would be."""
    return Path(str(resources.files("inferlab.assets"))) / "lessons" / f"{name}.toml"


Place = dict[str, Any]  # "step": the id of the step to resume at, "number", "steps" and "complete"; or nothing


def begun() -> dict[str, Place]:
    """The place in each lesson that has one."""
    lessons = store.read("progress").get("lessons")
    return (
        {name: at if isinstance(at, dict) else {} for name, at in lessons.items()} if isinstance(lessons, dict) else {}
    )


def place(lesson: str) -> Place:
    return begun().get(lesson, {})


def save(lesson: str, step: str, number: int, steps: int, complete: bool) -> None:
    def change(stored: dict[str, Any]) -> None:
        entry = stored.setdefault("lessons", {}).setdefault(lesson, {})
        entry.update(step=step, number=number, steps=steps, complete=complete or entry.get("complete", False))

    store.update("progress", change)


def status(at: Place) -> str:
    """One of "new", "begun" and "done"."""
    return "done" if at.get("complete") else "begun" if at else "new"


@cache
def _lesson(lab: str) -> dict[str, Any]:
    return tomllib.loads(bundled(lab).read_text(encoding="utf-8"))


def invitation(lab: str, at: Place) -> tuple[str, str]:
    """For the home screen: the title of a lab's lesson, and how far the user has got with it."""
    lesson = _lesson(lab)
    sentences = {
        "done": "Lesson complete. Press g to take it again.",
        "begun": f"Lesson: step {at.get('number')} of {at.get('steps')}. Press g to resume.",
        "new": f"Press g for this lesson: {len(lesson['step'])} steps, {lesson['minutes']} minutes.",
    }
    return lesson["title"], sentences[status(at)]
