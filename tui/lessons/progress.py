"""Where each user has got to in each lesson."""

import tomllib
from importlib import resources
from pathlib import Path
from typing import Any

from inferlab.tui import store


def bundled(name: str) -> Path:
    """Where the bundled lesson of this name would be."""
    return Path(str(resources.files("inferlab.assets"))) / "lessons" / f"{name}.toml"


def begun() -> dict[str, Any]:
    lessons = store.read("progress").get("lessons")
    return lessons if isinstance(lessons, dict) else {}


def place(lesson: str) -> dict[str, Any]:
    """{"step": the id of the step to resume at, "number", "steps", "complete"}, or nothing."""
    found = begun().get(lesson)
    return found if isinstance(found, dict) else {}


def save(lesson: str, step: str, number: int, steps: int, complete: bool) -> None:
    def change(stored: dict[str, Any]) -> None:
        entry = stored.setdefault("lessons", {}).setdefault(lesson, {})
        entry.update(step=step, number=number, steps=steps, complete=complete or entry.get("complete", False))

    store.update("progress", change)


def status(lab: str) -> str:
    """One of "new", "begun" and "done"."""
    at = place(lab)
    return "done" if at.get("complete") else "begun" if at else "new"


def invitation(lab: str) -> tuple[str, str]:
    """For the home screen: the title of a lab's lesson, and how far the user has got with it."""
    lesson, at = tomllib.loads(bundled(lab).read_text(encoding="utf-8")), place(lab)
    sentences = {
        "done": "Lesson complete. Press g to take it again.",
        "begun": f"Lesson: step {at.get('number')} of {at.get('steps')}. Press g to resume.",
        "new": f"Press g for this lesson: {len(lesson['step'])} steps, {lesson['minutes']} minutes.",
    }
    return lesson["title"], sentences[status(lab)]
