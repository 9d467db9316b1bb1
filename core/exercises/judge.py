"""What an exercise is, and how an answer to one is judged."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from types import SimpleNamespace

import numpy as np

from inferlab.core.arrays import Array

Answer = Sequence[Array]  # one array for each output
Solutions = Mapping[str, Answer]  # a right answer in each convention that the template allows

_RELATIVE, _ABSOLUTE = 1e-4, 1e-9  # wide enough for a CSV written to five figures, as MATLAB's csvwrite does


class Case(SimpleNamespace):
    """The arguments of one call, in order."""

    def but(self, **changes: object) -> "Case":
        return Case(**vars(self) | changes)


@dataclass(frozen=True)
class Mistake:
    """A known way to go wrong. `solve` gives what it leads to, in each convention."""

    name: str
    advice: str
    solve: Callable[[Case], Solutions]


@dataclass(frozen=True)
class Exercise:
    """`working` gives the formula of one cell, filled in, from (case, convention, output, index)."""

    name: str
    summary: str
    outputs: Sequence[str]
    cases: Callable[[], Mapping[str, Case]]  # from a toy to a large one, each under a description
    solve: Callable[[Case], Solutions]
    working: Callable[[Case, str, str, tuple[int, ...]], str]
    mistakes: Sequence[Mistake]
    _: KW_ONLY
    indices: Sequence[str] = ()  # the arguments that are indices, and so are exported counting from 1
    backwards: bool = False  # whether the last row is computed first
    underflow: str = ""  # advice for an answer that is right until it turns to zero or NaN
    standardise: Callable[[Array, str], Array] | None = None  # for conventions that are whole families

    @property
    def function(self) -> str:
        return self.name.replace("-", "_")


@dataclass(frozen=True)
class Verdict:
    """With no `problem`, the answer is right."""

    convention: str = ""
    problem: str = ""
    working: str = ""
    mistake: str = ""
    advice: str = ""


def shown(value: float) -> str:
    return f"{value:.6g}" if value >= 0 or value != value else f"({value:.6g})"


def summed(terms: Iterable[str], operator: str = " + ") -> str:
    """Terms written out, as far as is readable."""
    items = list(terms)
    return operator.join(items[:6] + [f"... ({len(items):,} terms)"] * (len(items) > 6)) or "0"


def _wrong_cells(exercise: Exercise, given: Answer, wanted: Answer, convention: str) -> list[Array] | None:
    """A mask for each output, or None if the shapes differ."""
    masks = []
    for got, right in zip(given, wanted, strict=True):
        if np.squeeze(got).shape != np.squeeze(right).shape:
            return None
        got = got.reshape(right.shape)
        got = exercise.standardise(got, convention) if exercise.standardise else got
        # Raw probabilities are tiny, so they are judged by ratio alone; one that has underflowed is never right.
        close = np.isclose(got, right, rtol=_RELATIVE, atol=0 if convention == "raw" else _ABSOLUTE, equal_nan=True)
        masks.append(~close | (right == 0) & (convention == "raw"))
    return masks


def _matches(exercise: Exercise, given: Answer, solutions: Solutions) -> str | None:
    for convention, wanted in solutions.items():
        masks = _wrong_cells(exercise, given, wanted, convention)
        if masks is not None and not any(mask.any() for mask in masks):
            return convention
    return None


def judge(exercise: Exercise, case: Case, given: Answer, usual: str | None = None) -> Verdict:
    """`usual` is the convention that the learner kept to in the cases before this one."""
    if len(given) != len(exercise.outputs):
        count = len(exercise.outputs)
        return Verdict(
            problem=f"expected {count} result{'s' * (count > 1)} ({', '.join(exercise.outputs)}), but got {len(given)}"
        )
    with np.errstate(all="ignore"):
        solutions = exercise.solve(case)
        if (convention := _matches(exercise, given, solutions)) is not None:
            return Verdict(convention)
        known = next(
            (slip for slip in exercise.mistakes if _matches(exercise, given, slip.solve(case)) is not None), None
        )
        mistake, advice = (known.name, known.advice) if known else ("", "")
        masks = {name: _wrong_cells(exercise, given, wanted, name) for name, wanted in solutions.items()}
        compared = {name: found for name, found in masks.items() if found is not None}
        if not compared:
            shapes = zip(exercise.outputs, given, next(iter(solutions.values())), strict=True)
            name, got, right = next(s for s in shapes if np.squeeze(s[1]).shape != np.squeeze(s[2]).shape)
            turned = "Your rows and columns may be swapped." * (got.shape == right.shape[::-1])
            return Verdict(
                "", f"{name} has shape {got.shape}, and should have {right.shape}", "", mistake, advice or turned
            )
        scaled_up = usual is not None
        if usual not in compared:
            meant = _matches(exercise, given, known.solve(case)) if known else None
            usual = meant if meant in compared else min(compared, key=lambda name: sum(m.sum() for m in compared[name]))
        assert usual is not None
        output = next(place for place, mask in enumerate(compared[usual]) if mask.any())
        cells = np.argwhere(compared[usual][output])
        index = tuple(cells[cells[:, 0].argmax() if exercise.backwards else 0].tolist())
        wanted, got = solutions[usual][output], given[output].reshape(solutions[usual][output].shape)
        vanished = not np.abs(got[index]) > 1e-300 or not np.isfinite(got[index])
        if exercise.underflow and scaled_up and not known and (vanished or not np.isfinite(got).all()):
            mistake, advice = "underflow", exercise.underflow
        got = exercise.standardise(got, usual) if exercise.standardise and not vanished else got
        name = exercise.outputs[output]
        value = f"{wanted[index]:.6g}"
        if usual == "raw" and wanted[index] < 1e-300:
            value = "a number too small for a float to hold accurately" if got[index] else "more than 0"
        problem = f"{name}[{', '.join(map(str, index))}] is {got[index]:.6g}, and should be {value}"
        return Verdict(usual, problem, exercise.working(case, usual, name, index), mistake, advice)
