"""The `arcade` lab: SARSA, Q-learning and Monte Carlo on four small games."""

from collections.abc import Callable, Iterator, Sequence

from inferlab.core.control.learners import ALGORITHMS, TITLES
from inferlab.core.control.worlds.base import ENDLESS
from inferlab.core.errors import InputError
from inferlab.core.experiments.arcade import WORLDS, Comparison, Play, Settings, Sweep, world_named
from inferlab.tui.figures import Section, number
from inferlab.tui.lab import FLAT_OUT, Action, Change, Lab, Timeline, View
from inferlab.tui.labs.arcade import play, rules, studies
from inferlab.tui.labs.arcade.games import GAMES
from inferlab.tui.session import Session

_SKIPS = 5  # presses of f that cover the whole training


def _skip(at: play.At) -> Change:
    if at.state.done:
        raise InputError("training is over; r restarts it, and w goes to the next world")
    stride = -(-at.state.episodes // _SKIPS)
    return Change(at.run.trained(at.state, ENDLESS, (at.state.tally["episodes"] // stride + 1) * stride))


def _cycle(name: str, choices: Sequence[str]) -> Callable[[play.At], Change]:
    def act(at: play.At) -> Change:
        place = choices.index(getattr(at.run.settings, name))
        return Change(settings={name: choices[(place + 1) % len(choices)]})

    return act


def _rules_section() -> Section:
    paragraphs = [
        f"{game.title}. "
        + " ".join(f"{part}: {text}" for part, text in rules.described(game, world_named(name)).items())
        for name, game in GAMES.items()
    ]
    return Section(
        "States, actions and rewards", "\n\n".join(["All four games are simulated, by these rules.", *paragraphs])
    )


def _sweep_summary(at: studies.Swept) -> str:
    def pair(name: str) -> str:
        (fixed, _, at_fixed), (decaying, _, at_decaying) = (studies.best(at, name, decays) for decays in (False, True))
        return (
            f"the best fixed {studies.SYMBOLS[name]} ({at_fixed:g}) earns {number(fixed, 3)} and the best decaying one "
            f"(from {at_decaying:g}) {number(decaying, 3)}"
        )

    return (
        f"{GAMES[at.run.settings.world].title}: best are {studies.favourites(at)}. With exploring off, "
        f"{pair('step_size')}; {pair('exploration')}."
    )


def _report(session: Session) -> Iterator[Section]:
    settings, own = session.settings, session.settings.world
    sessions = {
        name: session
        if name == own
        else Session(session.lab, vars(settings) | {"world": name}, None, session.progress, session.jobs)
        for name in WORLDS
    }
    yield _rules_section()
    at = session.finish("play")
    text = f"{TITLES[settings.algorithm]} on {GAMES[own].title.lower()}, for {at.state.episodes:,} episodes."
    yield Section("One training", f"{text} {play.standing(at.state)}", [play.curve(at), play.policy(at)])
    compared = {name: one.finish("compare") for name, one in sessions.items()}
    yield Section(
        "Dynamic programming and Monte Carlo",
        "Dynamic programming applies to every game, because the rules list each outcome with its chance. It is exact "
        "and needs no play, but it needs that model and visits every state in every sweep. Its row gives the most that "
        "any policy can earn, even one that watches the clock; the learners discount, and see no clock.\n\nMonte Carlo "
        "needs no model, and its targets do not lean on its own guesses. But it learns only when an episode ends, from "
        "noisy returns, so it suits short games.\n\n"
        + " ".join(
            f"{GAMES[name].title}, with exploring off: {studies.leader(one, 'greedy')}."
            for name, one in compared.items()
        ),
        [studies.table(one) for one in compared.values()],
    )
    rivals = ALGORITHMS[:2]
    yield Section(
        "SARSA against Q-learning",
        "".join(
            f"{GAMES[name].title}, over {settings.seeds} seeds: while exploring, "
            f"{studies.leader(compared[name], 'training', rivals)}; with exploring off, "
            f"{studies.leader(compared[name], 'greedy', rivals)}. "
            for name in ("mouse", "cliff")
        )
        + "A lead is more than two standard errors.\n\nSARSA values the policy that it follows, random moves included, "
        "so it keeps its distance from danger. Q-learning values the greedy policy, which can afford to pass close by, "
        "and pays for that whenever it explores.",
        sessions["mouse"].section("compare").panes,
    )
    swept = [sessions[name].finish("sweep") for name in WORLDS]
    yield Section(
        "Step size, discount and exploration",
        f"{TITLES[settings.algorithm]}, with one parameter changed at a time, averaged over {settings.sweep_seeds} "
        "seeds, so close results may swap. The syllabus preset keeps α fixed and starts Q at zero. α = 0 learns "
        "nothing, and α = 1 keeps only the latest sample, which is harmless only where nothing is "
        "random. γ = 0 sees only the next reward; γ = 1 has nothing to converge to in a game with no end. ε is the "
        "chance of a random move: at 0 only an optimistic first guess makes it explore, and at 1 it earns what random "
        "play does while it trains.\n\n" + "\n\n".join(map(_sweep_summary, swept)),
        [studies.sweep_table(one) for one in swept],
    )


_SHARED = (
    Action("world", "w", "world", "Go to the next world", _cycle("world", tuple(WORLDS))),
    Action(
        "algorithm",
        "m",
        "algorithm",
        "Start again with the next algorithm",
        _cycle("algorithm", ALGORITHMS),
        views=("play", "rules", "sweep"),
    ),
    Action("step_size", "A", "α", "Change the step size α", edits="step_size"),
    Action("discount", "G", "γ", "Change the discount γ", edits="discount"),
    Action("exploration", "E", "ε", "Change the chance ε of a random action", edits="exploration"),
)
PLAY = Timeline(
    Play,
    "move",
    speeds=(1, 5, 20, 100, 1000, 10_000, 50_000, FLAT_OUT),
    speed=5,
    values=play.values,
    explain=play.explain,
    actions=(Action("skip", "f", "skip", "Skip ahead by a fifth of the training", _skip), *_SHARED),
)
COMPARISON, SWEEP = (
    Timeline(
        run, "run", speeds=(1, 10, FLAT_OUT), speed=FLAT_OUT, values=values, explain=studies.explain, actions=_SHARED
    )
    for run, values in ((Comparison, studies.compared_values), (Sweep, studies.swept_values))
)

LAB = Lab(
    "arcade",
    Settings(),
    (
        View("play", "Learning by playing", PLAY, play.playing, play.caption),
        View("rules", "States, actions and rewards", PLAY, rules.rules, rules.caption),
        View("compare", "Three methods compared", COMPARISON, studies.compared, studies.compared_caption),
        View("sweep", "The parameters swept", SWEEP, studies.swept, studies.swept_caption),
    ),
    "Q is the discounted return to expect after taking an action in a state. Each method moves Q a step α towards a "
    "target: the reward plus γ times the Q of the next move (SARSA), or of the best next move (Q-learning), or the "
    "return that really followed (Monte Carlo). With chance ε the agent moves at random. The games are simulated, and "
    "small enough for dynamic programming to give the best possible return.",
    presets={"syllabus": {"step_size": 0.1, "step_size_decays": False, "optimism": 0}}
    | {name: {"world": name} for name in WORLDS},
    report=_report,
)
