"""The `pendulum` lab: a table against tile coding, and a sparse reward against a shaped one."""

import math
from collections.abc import Iterator

from inferlab.core.control.learners import TITLES
from inferlab.core.control.worlds import pendulum
from inferlab.core.experiments.pendulum import (
    Codings,
    Grains,
    Methods,
    Rewards,
    Settings,
)
from inferlab.tui.figures import (
    Section,
)
from inferlab.tui.lab import FLAT_OUT, Lab, Timeline, View
from inferlab.tui.labs.pendulum import maps, races, studies
from inferlab.tui.session import Session


def _report(session: Session) -> Iterator[Section]:
    settings = session.settings
    shaping, race, methods = session.finish("shaping"), session.finish("race"), session.finish("methods")
    grains = session.section("grain").panes

    def score(reward: str, coding: str, algorithm: str) -> str:
        training, greedy = (studies.mean(methods, (reward, coding, algorithm), measure) for measure in studies.MEASURES)
        return f"{training:.0f} steps upright in training and {greedy:.0f} after it"

    yield Section(
        "Reward and shaping",
        f"The simulated motor has {settings.torque:g} N m, and lifting the rod takes {pendulum.WEIGHT_TORQUE:g}. The "
        f"reward is 1 for each step within {math.degrees(pendulum.UPRIGHT):.0f}° of the top, which asks for getting up "
        "soon and staying there. Shaping adds γ Φ[next] - Φ, where Φ is highest at the energy of resting on top. Those "
        "terms telescope, so the best policy is the same. A bonus for height would oppose the backswing.\n\n"
        f"Over {settings.seeds} seeds, the sparse reward gives {score('sparse', settings.coding, settings.algorithm)}, "
        f"and the shaped one {score('shaped', settings.coding, settings.algorithm)}. The syllabus preset has no "
        "shaping and no traces.",
        [races.curves(shaping)],
    )
    scores = [f"{title} gives {score(settings.reward, settings.coding, name)}" for name, title in TITLES.items()]
    yield session.section(
        "methods",
        f"With {settings.coding} and the {settings.reward} reward, {'; '.join(scores)}. {session.caption('methods')}"
        "\n\nThe state is continuous and episodes are long, which favours updating at every step, with traces, over "
        "waiting for the return. SARSA is the safer of those two: with shared weights, Q-learning has no guarantee "
        "against diverging.",
    )
    yield Section(
        "Table against tile coding",
        f"Over {settings.seeds} seeds, the table gives {score(settings.reward, 'table', settings.algorithm)}, and tile "
        f"coding {score(settings.reward, 'tiles', settings.algorithm)}. The figures below are of the first seed. "
        f"{races.result(race)}\n\n"
        f"{session.caption('grain')} Here the angle wraps round and each grid is offset unevenly. Further gains could "
        "come from finer tiles near the top only, and from sharing weights between mirror-image states.",
        [races.curves(race), *session.section("values").panes, *grains],
    )


_SPEEDS = (1, 5, races.REAL_TIME, 100, FLAT_OUT)
CODINGS, REWARDS = (
    Timeline(run, "frame", speeds=_SPEEDS, speed=races.REAL_TIME, values=races.values, explain=maps.explain)
    for run in (Codings, Rewards)
)
METHODS, GRAINS = (
    Timeline(run, "run", speeds=(1, 10, FLAT_OUT), speed=FLAT_OUT, values=studies.values, explain=studies.explain)
    for run in (Methods, Grains)
)

LAB = Lab(
    "pendulum",
    Settings(),
    (
        View("race", "A table races tile coding", CODINGS, races.race, races.caption),
        View("shaping", "A sparse reward races a shaped one", REWARDS, races.race, races.caption),
        View("values", "What each has learned", CODINGS, maps.maps, maps.caption),
        View("methods", "Choice of algorithm", METHODS, studies.methods, studies.methods_caption),
        View("grain", "How fine to make the grid", GRAINS, studies.grains, studies.grains_caption),
    ),
    "A simulated rod hangs from a motor that can push either way or coast. Each step within 17° of upright earns 1, "
    "and an episode is 200 steps, or ten seconds. A table keeps one Q for each cell of angle and speed. Tile coding "
    "adds up weights from several coarse, shifted grids, so what is learned in one place carries to its neighbours.",
    presets={"syllabus": {"reward": "sparse", "trace_decay": 0}},
    report=_report,
)
