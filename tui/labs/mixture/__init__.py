"""The `mixture` lab: EM step by step, its bound, a collapse, and digits told apart by mixtures."""

from collections.abc import Iterator

import numpy as np

from inferlab.core.experiments.mixture import Alternation, Collapse, Settings
from inferlab.core.experiments.mixture_digits import Digits, Floors
from inferlab.tui.figures import Section, number, panes
from inferlab.tui.lab import FLAT_OUT, Action, Change, Lab, Timeline, View
from inferlab.tui.labs.mixture import collapse, digits, steps
from inferlab.tui.session import Session


def _em_sections(session: Session) -> Iterator[Section]:
    yield session.section("steps")
    at = session.finish("bound")
    records = at.run.records
    gains = np.diff([record.likelihood for record in records[::2]])
    gap = max(abs(record.likelihood - record.bound) for record in records[::2])
    session.seek(1, "bound")
    yield Section(
        "The likelihood and its bound",
        "For any shares q, the log-likelihood is the bound Σ q log(p(x,k) / q) plus KL(q ‖ posterior). The E step "
        "makes the KL term 0, and the M step maximises the bound, which gives each weight as Σ q / n. So the "
        f"log-likelihood cannot fall. Here the bound was within {gap:.1g} of it after every E step, and the least "
        f"gain in {len(gains)} iterations was {number(gains.min(), 2)}. The figures show the first M step.",
        list(panes(steps.bound(session.scene("bound")))),
    )
    session.finish("bound")


def _collapse_section(session: Session) -> Section:
    found = collapse.values(session.finish("collapse"))
    plain, guarded = found["widths"]
    return session.section(
        "collapse",
        f"Under maximum likelihood, the standard deviation of component 3 ends at {number(plain, 2)}. MAP-EM keeps "
        "the E step, and its M step maximises the bound plus the log prior; for a conjugate prior that means adding "
        f"imaginary points. With a prior of strength {session.settings.prior:g} the deviation ends at "
        f"{number(guarded, 2)}, and the least that an iteration added to the log posterior was "
        f"{number(np.diff(found['posterior_history']).min(), 2)}.",
    )


def _report(session: Session) -> Iterator[Section]:
    inputs = session.inputs
    if inputs.file or not inputs.train:
        yield from _em_sections(session)
    if not (inputs.file or inputs.train):
        yield _collapse_section(session)
    if inputs.train or not inputs.file:
        yield session.section(
            "digits",
            f"{session.caption('digits')} The M step keeps only the diagonal of each covariance, and sets a variance "
            "v to max(v, c): the best value within the limit, so EM still cannot fall. Each mixture is the best of "
            f"{session.settings.restarts} starts. The syllabus preset uses one start and c = 0.1, which is very "
            "narrow for pixels that run from 0 to 16.",
        )
        yield session.section("mistakes")
        at = session.finish("floor")
        errors = at.run.errors(at.state)
        yield session.section(
            "floor",
            f"{session.caption('floor')} Over these floors one component makes {errors[:, 0].min()} to "
            f"{errors[:, 0].max()} errors, and two make {errors[:, 1].min()} to {errors[:, 1].max()}. c is in the "
            "data's units, and choosing it by test errors flatters it.",
        )


def _follow(at: steps.At, direction: int) -> Change:
    return Change(settings={"point": (at.run.point + direction) % at.run.problem.observations + 1})


STEPS = Timeline(
    Alternation,
    "half-step",
    speeds=(1, 2, 5, 10, 30, FLAT_OUT),
    speed=2,
    values=steps.values,
    explain=steps.explain,
    actions=(
        Action("previous", ",", "", "Follow the previous point", lambda at: _follow(at, -1), views=["steps"]),
        Action("next", ".", "next point", "Follow the next point", lambda at: _follow(at, 1), views=["steps"]),
        Action(
            "attempt",
            "d",
            "new start",
            "Start somewhere else, on the same points",
            lambda at: Change(settings={"attempt": at.run.settings.attempt + 1}),
        ),
    ),
)

COLLAPSE = Timeline(
    Collapse,
    "iteration",
    speeds=(1, 3, 10, FLAT_OUT),
    speed=1,
    values=collapse.values,
    explain=collapse.explain,
    actions=(Action("prior", "p", "prior", "Set the strength of the prior", edits="prior"),),
)

_FLOOR_KEYS = (
    Action("lower", ",", "lower c", "Lower the variance floor", lambda at: digits.shift_floor(at, -1)),
    Action("higher", ".", "higher c", "Raise the variance floor", lambda at: digits.shift_floor(at, 1)),
)
DIGITS = Timeline(Digits, "", autoplay=False, values=digits.values, explain=digits.explain, actions=_FLOOR_KEYS)
FLOORS = Timeline(
    Floors,
    "floor",
    values=lambda at: {"floors": at.run.floors, "floor_errors": at.run.errors(at.state)},
    explain=digits.explain,
    actions=_FLOOR_KEYS,
)

LAB = Lab(
    "mixture",
    Settings(),
    (
        View("steps", "E and M steps", STEPS, steps.steps, steps.steps_caption),
        View("bound", "The likelihood and its bound", STEPS, steps.bound, steps.bound_caption),
        View("collapse", "A collapse, and the prior that prevents it", COLLAPSE, collapse.draw, collapse.caption),
        View("digits", "A mixture for each class", DIGITS, digits.means, digits.means_caption),
        View("mistakes", "The misclassified rows", DIGITS, digits.mistakes, digits.mistakes_caption),
        View("floor", "Errors against the variance floor", FLOORS, digits.floors, digits.floors_caption),
    ),
    "A mixture explains each point as coming from one of a few Gaussians, without saying which. EM takes turns: the "
    "E step shares each point among the Gaussians, and the M step fits each Gaussian to its share. The first two "
    "views fit simulated points or your table. The last three tell handwritten threes from fives, or the classes of "
    "your labelled tables.",
    inputs={
        "file": "A table of points to fit",
        "train": "A table to train a classifier on, with each row's class",
        "test": "A table to test it on",
        "labels": "The classes, if they are kept apart: training, then test",
    },
    several=["labels"],
    about_input=["columns", "point", "classes", "label", "min_variance"],
    presets={"syllabus": {"restarts": 1, "min_variance": 0.1}},
    report=_report,
)
