"""Getting a learner's answers: from their Python file, or from the files that MATLAB or R wrote."""

import io
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from inferlab.core import exercises
from inferlab.core.arrays import Array
from inferlab.core.errors import InputError
from inferlab.core.exercises.judge import Answer, Exercise, Verdict, judge
from inferlab.core.io import files, tables
from inferlab.core.io.reading import Reading

_GUIDE = "README.txt"


@dataclass(frozen=True)
class Result:
    """Cases in order, up to the first that fails."""

    exercise: Exercise
    verdicts: dict[str, Verdict]
    printed: str = ""

    @property
    def passed(self) -> bool:
        return not any(verdict.problem for verdict in self.verdicts.values())


def assess(exercise: Exercise, answers: Iterable[Answer | str]) -> dict[str, Verdict]:
    """Judge an answer to each case in turn. Text in place of an answer says why there is none."""
    verdicts, usual = {}, None
    for (label, case), answer in zip(exercise.cases().items(), answers, strict=False):
        verdicts[label] = verdict = (
            Verdict(problem=answer) if isinstance(answer, str) else judge(exercise, case, answer, usual)
        )
        usual = verdict.convention
        if verdict.problem:
            break
    return verdicts


def _exercise_of(path: Path) -> Exercise:
    """The one that the file is named for, or else the first whose function it defines."""
    defined = re.findall(r"^def (\w+)", files.read_text(path), re.MULTILINE)
    known = [name for name in (path.stem, *defined) if name.replace("_", "-") in exercises.EXERCISES]
    if not known:
        raise InputError(f"{path} defines no exercise's function; start from inferlab exercise new NAME")
    return exercises.named(known[0])


def run(path: Path, seconds: float = 10) -> Result:
    """Call the learner's function in another process, which has `seconds` for each case."""
    exercise = _exercise_of(path)
    cases = exercise.cases()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for count, case in enumerate(cases.values()):
            np.savez(folder / f"in-{count}.npz", **vars(case))
        child = Path(__file__).with_name("child.py")
        command = [sys.executable, "-B", str(child), str(path.resolve()), exercise.function, name, str(seconds)]
        silent = subprocess.DEVNULL
        ending = f"it was still running after {seconds:g} s; look for a loop that never ends"
        with suppress(subprocess.TimeoutExpired):
            done = subprocess.run(
                command, stdin=silent, stdout=silent, stderr=silent, timeout=seconds * len(cases) + 5, check=False
            )
            ending = f"Python itself stopped, with status {done.returncode}"

        def answer(count: int) -> Answer | str:
            if (numbers := folder / f"out-{count}.npz").exists():
                with np.load(numbers) as stored:
                    return list(stored.values())
            return failure.read_text("utf-8") if (failure := numbers.with_suffix(".txt")).exists() else ending

        printed = (folder / "printed").read_text("utf-8") if (folder / "printed").exists() else ""
        return Result(exercise, assess(exercise, map(answer, range(len(cases)))), printed)


def _flat(array: Array) -> Array:
    """As a CSV holds it: a vector is a column, and a stack of matrices has them one under another."""
    return array.reshape(-1, array.shape[-1] if array.ndim > 1 else 1)


def exported(exercise: Exercise) -> dict[str, str | bytes]:
    """The files of a folder that holds the inputs for another language."""
    from scipy.io import savemat

    specification = exercises.template(exercise).split('"""')[1].replace("\n    ", "\n")
    contents: dict[str, str | bytes] = {
        _GUIDE: f"exercise: {exercise.name}\n\n{specification}\n"
        "Each case folder has the inputs, as a CSV each and together in inputs.mat. Indices there count from 1.\n"
        "A CSV holds a stack of matrices one under another.\n\n"
        f"In each case folder, save {', '.join(f'{name}.csv' for name in exercise.outputs)}, or answer.mat with "
        "variables of those names.\nThen run: inferlab exercise check FOLDER\n"
    }
    for count, case in enumerate(exercise.cases().values(), start=1):
        inputs = {
            name: np.asarray(value, dtype=float) + (name in exercise.indices) for name, value in vars(case).items()
        }
        savemat(packed := io.BytesIO(), inputs, oned_as="column")  # type: ignore[arg-type]
        contents[f"case{count}/inputs.mat"] = packed.getvalue()
        for name, array in inputs.items():
            contents[f"case{count}/{name}.csv"] = "".join(
                f"{','.join(map(repr, row))}\n" for row in _flat(array).tolist()
            )
    return contents


def _read_csv(path: Path, shape: tuple[int, ...]) -> Array:
    values = tables.read(path, Reading()).numbers()
    if values.size == np.prod(shape) + len(values) and np.array_equal(values[:, 0], np.arange(len(values)) + 1):
        values = values[:, 1:]  # R writes row numbers
    return values.reshape(shape) if values.shape == _flat(np.empty(shape)).shape else values


def _saved_answers(exercise: Exercise, folder: Path) -> Iterator[Answer | str]:
    from scipy.io import loadmat

    for count, case in enumerate(exercise.cases().values(), start=1):
        with np.errstate(all="ignore"):
            shapes = [array.shape for array in next(iter(exercise.solve(case).values()))]
        paths = [folder / f"case{count}" / f"{name}.csv" for name in exercise.outputs]
        packed = folder / f"case{count}" / "answer.mat"
        if packed.exists():
            try:
                stored = loadmat(packed)
                answer: Answer | str = [np.asarray(stored[name], dtype=float) for name in exercise.outputs]
            except Exception:
                answer = f"{packed} must hold {', '.join(exercise.outputs)} as numbers, saved with -v7"
            yield answer
        elif absent := [path for path in paths if not path.exists()]:
            yield f"there is no answer yet: save {absent[0]}, or {packed}"
        else:
            yield [_read_csv(path, shape) for path, shape in zip(paths, shapes, strict=True)]


def check(path: Path, seconds: float = 10) -> Result:
    """Check a Python file, or a folder from `exported`, which may be named by any file in it. .py may be left off."""
    if path.suffix == ".py":
        return run(path, seconds)
    for folder in (path, path.parent, path.absolute().parent.parent):
        if (folder / _GUIDE).is_file() and (found := re.match(r"exercise: (\S+)", files.read_text(folder / _GUIDE))):
            exercise = exercises.named(found[1])
            return Result(exercise, assess(exercise, _saved_answers(exercise, folder)))
    if (script := path.parent / f"{path.name.replace('-', '_')}.py").is_file():
        return run(script, seconds)
    raise InputError(f"{path} is neither a .py file nor a folder from inferlab exercise new NAME --data")
