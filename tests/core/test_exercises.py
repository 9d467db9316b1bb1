import copy
import inspect
import re

import numpy as np
import pytest
from solutions import SOLUTIONS

from inferlab.core import exercises
from inferlab.core.exercises import attempts

each_exercise = pytest.mark.parametrize("name", exercises.EXERCISES)


def function_of(exercise, source):
    exec(source, namespace := {"np": np})
    return namespace[exercise.function]


def verdicts(name, source):
    exercise = exercises.named(name)

    def answer(case):
        with np.errstate(all="ignore"):
            result = function_of(exercise, source)(*copy.deepcopy(vars(case)).values())
        return [np.asarray(part, dtype=float) for part in (result if isinstance(result, tuple) else [result])]

    return list(attempts.assess(exercise, map(answer, exercise.cases().values())).values())


@each_exercise
def test_the_template_takes_the_cases_and_is_blank(name):
    exercise = exercises.named(name)
    blank = function_of(exercise, exercises.template(exercise))
    for case in exercise.cases().values():
        assert list(inspect.signature(blank).parameters) == list(vars(case))
    assert all(output in blank.__doc__ for output in exercise.outputs)
    with pytest.raises(NotImplementedError):
        blank(**vars(case))


@each_exercise
def test_a_right_solution_passes(name):
    assert [verdict.problem for verdict in verdicts(name, SOLUTIONS[name][0])] == [""] * len(
        exercises.named(name).cases()
    )


@each_exercise
def test_every_claimed_mistake_is_diagnosed(name):
    exercise, (source, edits) = exercises.named(name), SOLUTIONS[name]
    assert set(edits) == {mistake.name for mistake in exercise.mistakes} | (
        {"underflow"} if exercise.underflow else set()
    )
    for mistake, (right, wrong) in edits.items():
        assert right in source
        verdict = verdicts(name, source.replace(right, wrong))[-1]
        assert (verdict.mistake, bool(verdict.advice and verdict.working)) == (mistake, True), verdict


@pytest.mark.parametrize(
    "name, edit",
    [
        ("forward", ("return alpha", "return np.log(alpha)")),
        ("backward", ("return beta", "return np.log(beta) - 5")),
        ("backward", (".max()", ".sum()")),
        ("viterbi", ("path[::-1]", "np.array(path[::-1])[:, None] + 1")),
        ("ica-gradient", ("return sum", "return 1 / len(x) * sum")),
    ],
)
def test_other_conventions_pass(name, edit):
    assert not verdicts(name, SOLUTIONS[name][0].replace(*edit))[-1].problem


def test_an_unknown_mistake_gets_its_first_wrong_cell_with_working_that_gives_the_right_value():
    source = SOLUTIONS["forward"][0].replace("alpha[t] /=", "alpha[t, 1] *= 1 + (t == 1) #")
    verdict = verdicts("forward", source)[-1]
    assert (verdict.problem, verdict.mistake) == ("alpha[1, 1] is 0.0972, and should be 0.0486", "")
    assert eval(re.search("= (.*)", verdict.working)[1].replace("×", "*")) == pytest.approx(0.0486)


def test_a_wrong_shape_is_named():
    verdict = verdicts("forward", SOLUTIONS["forward"][0].replace("return alpha", "return alpha.T"))[-1]
    assert verdict.problem == "alpha has shape (2, 3), and should have (3, 2)" and "swapped" in verdict.advice


def test_the_suffix_may_be_left_off_in_a_folder_with_a_hyphen(tmp_path):
    (folder := tmp_path / "week-1").mkdir()
    (folder / "q_learning.py").write_text(f"import numpy as np\n{SOLUTIONS['q-learning'][0]}")
    assert attempts.check(folder / "q-learning").passed
