"""The `rules` view: a game in words, as the agent meets it, and as dynamic programming reads it."""

from inferlab.core.control.worlds.finite import FiniteWorld
from inferlab.tui.figures import Cell, Column, Grid, Layout, Line, Pane, Row, Span, Text, number
from inferlab.tui.labs.arcade import play
from inferlab.tui.labs.arcade.games import GAMES, Game, episode


def described(game: Game, world: FiniteWorld) -> dict[str, str]:
    live = int((~world.table.ends).sum())
    return {
        "States": f"{game.states} That makes {live:,} states.",
        "Actions": game.actions,
        "Rewards": game.rewards,
        "Q": f"A table of {live * len(world.actions):,} numbers. {game.quicker}",
    }


def _words(at: play.At) -> Pane:
    lines: list[Line] = []
    for name, text in described(GAMES[at.run.settings.world], at.state.world).items():
        lines += [[Span(f"{name}. ", "accent bold"), text], ""]
    return Pane("rules", "The rules", Text(lines[:-1]))


def _state_name(world: FiniteWorld, state: int) -> str:
    return "end" if world.table.ends[state] else f"#{state + 1}"


def _experience(at: play.At) -> Pane:
    world, outcomes, actions = at.state.world, episode(at.state), at.state.memory.actions
    states, rows = [world.index[outcome.state] for outcome in outcomes], []
    for t, outcome in enumerate(outcomes[1:]):
        state, action = int(states[t]), int(actions[t])
        value = at.state.memory.weights[state, action]
        seen = _state_name(world, state), world.actions[action], outcome.reward, _state_name(world, states[t + 1])
        rows.append([*seen, Cell(value, number(value, 3), key=("Q", state, action))])
    if not world.table.ends[here := play.present_state(at)]:
        best = at.state.memory.weights[here].max()
        rows.append([_state_name(world, here), "?", None, None, Cell(best, number(best, 3), key=("best", int(here)))])
    grid = Grid(["state", "action", "reward", "next", "Q"], rows)
    return Pane("experience", "What the agent sees, and its Q", grid, cursor=(max(len(rows) - 1, 0), 4))


def _model(at: play.At) -> Pane:
    world, here, title = at.state.world, play.present_state(at), "What could come next; only planning knows this"
    if world.table.ends[here]:
        return Pane("model", title, Text(["The episode is over."]))
    rows = []
    for action, name in enumerate(world.actions):
        row, chances = here * len(world.actions) + action, dict[tuple[str, float], float]()
        for outcome in world.listed[world.table.starts[row] : world.table.starts[row + 1]]:
            result = _state_name(world, world.index[outcome.state]), outcome.reward
            chances[result] = chances.get(result, 0) + outcome.chance
        for (state, reward), chance in chances.items():
            rows.append([_state_name(world, here), name, Cell(chance, f"{chance:.1%}"), reward, state])
    return Pane("model", title, Grid(["state", "action", "chance", "reward", "next"], rows))


def rules(at: play.At) -> Layout:
    if at.height < 28:
        return Row(Column(play.world_pane(at), _experience(at), size=35), _words(at))
    return Column(Row(play.world_pane(at), _words(at), size=15), Row(_experience(at), _model(at)))


def caption(at: play.At) -> str:
    return (
        "The agent is told none of the rules. It sees only a state's number, picks an action, and gets a reward. "
        "Press w for the next world."
    )
