"""Exercises: the learner writes one function, and a wrong answer is traced to its first wrong cell and likely cause."""

from importlib import resources

from inferlab.core.errors import unknown
from inferlab.core.exercises import counting, crf, decisions, hmms, vectors
from inferlab.core.exercises.judge import Exercise

EXERCISES: dict[str, Exercise] = {
    exercise.name: exercise for module in (counting, hmms, crf, vectors, decisions) for exercise in module.EXERCISES
}


def named(name: str) -> Exercise:
    if (exercise := EXERCISES.get(name.replace("_", "-"))) is None:
        raise unknown("exercise", name, EXERCISES)
    return exercise


def template(exercise: Exercise) -> str:
    path = resources.files("inferlab.assets") / "exercises" / f"{exercise.function}.txt"
    opening = f"# {exercise.summary}. Check it with: inferlab exercise check {exercise.function}.py"
    return f"{opening}\n\nimport numpy as np\n\n\n{path.read_text(encoding='utf-8')}    raise NotImplementedError\n"
