"""What an exercise is, and how an answer to one is judged."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from types import SimpleNamespace

import numpy as np

from inferlab.core.arrays import Array
from inferlab.core.io.wording import counted

Index = tuple[int, ...]  # of one cell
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
    working: Callable[[Case, str, str, Index], str]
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
    return f"({value:.6g})" if value < 0 else f"{value:.6g}"


def summed(terms: Iterable[str], operator: str = " + ") -> str:
    """Terms written out, as far as is readable."""
    items = list(terms)
    if len(items) > 6:
        items[6:] = [f"... ({len(items):,} terms)"]
    return operator.join(items) or "0"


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


def _known_mistake(exercise: Exercise, case: Case, given: Answer) -> tuple[str, str, str | None]:
    """The name of the mistake that gives this very answer, its advice, and the convention in which it does."""
    for mistake in exercise.mistakes:
        if (convention := _matches(exercise, given, mistake.solve(case))) is not None:
            return mistake.name, mistake.advice, convention
    return "", "", None


def _misshapen(exercise: Exercise, given: Answer, wanted: Answer) -> Verdict:
    outputs = zip(exercise.outputs, given, wanted, strict=True)
    name, got, right = next(one for one in outputs if np.squeeze(one[1]).shape != np.squeeze(one[2]).shape)
    advice = "Your rows and columns may be swapped." if got.shape == right.shape[::-1] else ""
    return Verdict(problem=f"{name} has shape {got.shape}, and should have {right.shape}", advice=advice)


def _first_wrong_cell(
    exercise: Exercise, case: Case, given: Answer, wanted: Answer, convention: str, passed_before: bool
) -> Verdict:
    masks = _wrong_cells(exercise, given, wanted, convention) or []
    output = next(place for place, mask in enumerate(masks) if mask.any())
    cells = np.argwhere(masks[output])
    index = tuple(cells[cells[:, 0].argmax() if exercise.backwards else 0].tolist())
    name, right, got = exercise.outputs[output], wanted[output][index], given[output].reshape(wanted[output].shape)
    vanished = not 1e-300 < abs(got[index]) < np.inf
    underflowed = exercise.underflow and passed_before and (vanished or not np.isfinite(got).all())
    if exercise.standardise and not vanished:
        got = exercise.standardise(got, convention)
    expected = f"{right:.6g}"
    if convention == "raw" and right < 1e-300:
        expected = "a number too small for a float to hold accurately" if got[index] else "more than 0"
    problem = f"{name}[{', '.join(map(str, index))}] is {got[index]:.6g}, and should be {expected}"
    verdict = Verdict(convention, problem, exercise.working(case, convention, name, index))
    return replace(verdict, mistake="underflow", advice=exercise.underflow) if underflowed else verdict


@np.errstate(all="ignore")
def judge(exercise: Exercise, case: Case, given: Answer, usual: str | None = None) -> Verdict:
    """`usual` is the convention that the learner kept to in the cases before this one."""
    if len(given) != len(exercise.outputs):
        results = counted(len(exercise.outputs), "result")
        return Verdict(problem=f"expected {results} ({', '.join(exercise.outputs)}), but got {len(given)}")
    solutions = exercise.solve(case)
    if (convention := _matches(exercise, given, solutions)) is not None:
        return Verdict(convention)
    mistake, advice, meant = _known_mistake(exercise, case, given)
    wrong_counts = {
        name: sum(mask.sum() for mask in masks)
        for name, wanted in solutions.items()
        if (masks := _wrong_cells(exercise, given, wanted, name)) is not None
    }
    if wrong_counts:
        nearest = min(wrong_counts, key=wrong_counts.__getitem__)
        convention = next((name for name in (usual, meant) if name is not None and name in wrong_counts), nearest)
        verdict = _first_wrong_cell(exercise, case, given, solutions[convention], convention, usual is not None)
    else:
        verdict = _misshapen(exercise, given, next(iter(solutions.values())))
    return replace(verdict, mistake=mistake, advice=advice) if mistake else verdict
