"""The index of problem sets: which figure, number or derivation answers each question.

assets/questions/LAB.toml lists a lab's questions. Each names a `section` of the lab's report, a `derivation` (the id
of a step of its lesson), or both.
"""

import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import resources

from inferlab.core.errors import unknown
from inferlab.tui import labs
from inferlab.tui.figures import Pane, Section, Text
from inferlab.tui.lessons import content
from inferlab.tui.lessons.guide import Guide
from inferlab.tui.session import Session

COURSES = {
    "berkeley-cs294": "Berkeley CS 294, Practical Machine Learning, homework 4",
    "mit-6891": "MIT 6.891, Machine Learning and Neural Networks, problem set 4",
    "ml-fall-2015": "Machine Learning, Fall 2015, homework 5",
    "stanford-cs229": "Stanford CS 229, Machine Learning, problem set 4",
    "uw-cse515": "Washington CSE 515, Statistical Methods in Computer Science, assignment 1",
}


@dataclass(frozen=True)
class Question:
    lab: str
    course: str
    id: str
    asks: str
    section: str = ""
    derivation: str = ""


def _order(question: Question) -> tuple[bool, list[str]]:
    """Written problems (W) come before programming ones, and 10 after 9."""
    return not question.id.startswith("W"), [part.zfill(3) for part in re.findall(r"\d+|[A-Za-z]+", question.id)]


def questions(course: str) -> list[Question]:
    if course not in COURSES:
        raise unknown("course", course, COURSES)
    folder = resources.files("inferlab.assets") / "questions"
    listed = [
        Question(lab.name, **entry)
        for lab in labs.REGISTRY
        for entry in tomllib.loads((folder / f"{lab.name}.toml").read_text(encoding="utf-8"))["question"]
    ]
    return sorted((question for question in listed if question.course == course), key=_order)


def derivation(lab: str, step: str, progress: Callable[[str], None] = lambda text: None) -> Section:
    """A derivation of a lesson, worked on the run that the lesson would show."""
    lesson = content.named(lab)
    guide = Guide(lesson, Session(labs.load(lab), progress=progress), at=step)
    while not guide.satisfied:
        guide.go_on()
    return Section(guide.step.title, "", [Pane(step, f"Derivation: {guide.step.title}", Text(guide.lines()))])


def answers(course: str, progress: Callable[[str], None], jobs: int | None = None) -> Iterator[Section]:
    """One section for each question. What answers several is printed under the first."""
    reports: dict[str, dict[str, Section]] = {}
    printed: dict[tuple[str, str, str], str] = {}
    for question in questions(course):
        lab, texts = question.lab, []
        panes: list[Pane] = []
        progress(f"{question.id}: {lab}")
        for kind, name in (("section", question.section), ("derivation", question.derivation)):
            if not name:
                continue
            if (lab, kind, name) in printed:
                texts.append(f"See the {'figures' if kind == 'section' else kind} under {printed[lab, kind, name]}.")
                continue
            if kind == "section" and lab not in reports:
                session = Session(labs.load(lab), progress=progress, jobs=jobs)
                reports[lab] = {section.title: section for section in session.lab.report(session)}
            part = reports[lab][name] if kind == "section" else derivation(lab, name, progress)
            printed[lab, kind, name] = question.id
            texts.append(part.text)
            panes += part.panes
        live = f"inferlab open {lab}" if question.section else f"inferlab learn {lab}"
        yield Section(f"{question.id} {question.asks}", "\n\n".join([*filter(None, texts), f"Live: {live}"]), panes)
