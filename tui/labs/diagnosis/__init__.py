"""The `diagnosis` lab: findings move beliefs, tests are ranked by information, and a junction tree does the work."""

from typing import Any

from inferlab.core.errors import InputError
from inferlab.core.experiments.diagnosis import PRESETS, Board, Clinic, Construction, Game, Settings, Turn
from inferlab.core.networks import information
from inferlab.core.networks.network import spelled
from inferlab.tui.lab import Action, Change, Lab, Scene, Timeline, View
from inferlab.tui.labs.diagnosis import beliefs, game, tree, worth
from inferlab.tui.labs.diagnosis.explain import explain
from inferlab.tui.labs.diagnosis.report import report

At = Scene[Clinic[Any], Any]


def _variable(at: Scene[Any, Any]) -> str:
    """The variable that the cursor is on, in whichever pane."""
    match at.selected:
        case ("belief" | "table", str(name), _) | ("information", (*_, str(name))):
            return name
    raise InputError("first put the cursor on a variable: Tab goes to the next pane")


def _observe(at: At) -> Change:
    """Go to the variable's next possible state or, after its last, unobserve it."""
    case, name = at.run.case, _variable(at)
    others = {other: state for other, state in case.beliefs.evidence.items() if other != name}
    chances, states = at.run.junction.query(others).marginals[name], beliefs.states_in_turn(case, name)
    later = states[states.index(case.beliefs.evidence[name]) + 1 :] if name in case.beliefs.evidence else states
    state = next((state for state in later if chances[state] > 0), None)
    passed = later if state is None else later[: later.index(state)]
    message = f"The other findings rule out {name}={' and '.join(passed)}." if passed else ""
    return Change(settings={"findings": spelled(others if state is None else others | {name: state})}, message=message)


def _target(at: At) -> Change:
    name, targets = _variable(at), at.run.case.targets
    if targets == (name,):
        raise InputError(
            "tests are ranked by what they say about the targets, so mark another before dropping this one"
        )
    return Change(settings={"targets": [t for t in targets if t != name] if name in targets else [*targets, name]})


def _clear(at: At) -> Change:
    if not (at.run.settings.findings or at.run.settings.targets):
        raise InputError("there is no finding to clear; f sets one")
    return Change(settings={"findings": ()} if at.run.settings.findings else {"targets": ()})


def _next_network(at: At) -> Change:
    if at.run.inputs.file:
        raise InputError(
            "this network comes from your file; press o to open another, or to go back to the bundled ones"
        )
    names = list(PRESETS)
    return Change(settings={"preset": names[(names.index(at.run.settings.network) + 1) % len(names)]})


def _replace(at: At) -> Change:
    placement = at.run.case.replaced.junction.placement
    if placement == at.run.settings.placement:
        raise InputError("no two cliques of this network share a variable, so there is only one way to start")
    message = f"Each table now starts in the {placement} clique that can hold it."
    if placement == "traded":
        message = "Across each separator, one clique now starts multiplied by 1, 2, 3, ... and the other divided by it."
    return Change(settings={"placement": placement}, message=message)


def _in_play(at: game.At) -> None:
    if at.run.finished(at.state):
        raise InputError("this patient is diagnosed; x brings a new one, and r tries this one again")


def _order(at: game.At) -> Change:
    _in_play(at)
    if at.focus != "tests":
        raise InputError("first put the cursor on a test: Tab goes there")
    return Change(Turn((*at.state.tested, _variable(at))), play=False)


def _call(at: game.At) -> Change:
    _in_play(at)
    return Change(Turn(at.state.tested, called=True), play=False)


def _values(at: At) -> dict[str, Any]:
    case, shape = at.run.case_at(at.state), at.run.junction.tree
    return {
        "P": case.beliefs.marginals,
        "before": case.before.marginals,
        "evidence": case.beliefs.evidence,
        "evidence_probability": case.beliefs.evidence_probability,
        "log_evidence": case.beliefs.log_evidence,
        "bits": {gain.test: gain.bits for gain in case.gains},
        "uncertainty": information.entropy(case.diagnoses),
        "most_probable": case.explanation.states,
        "clique_entries": shape.entries,
        "operations": sum(shape.operations()),
    }


def _board_values(at: At) -> dict[str, Any]:
    case = at.run.case
    small = case.diagnoses.logs.size <= 8 and len(case.tests) <= 8
    joints = {test: case.beliefs.joint((*case.targets, test)).values for test in case.tests} if small else {}
    return _values(at) | {"joint": joints}


def _tree_values(at: At) -> dict[str, Any]:
    return _values(at) | {"placement_gap": at.run.case.placement_gap}


_PRESET = Action("network", "p", "network", "Go to the next bundled network", _next_network)
_WRITE = Action("write", "w", "", "Write the findings", edits="findings")
_CLEAR = Action("clear", "c", "clear", "Clear the findings or, if there are none, your targets", _clear)

_BOARD = Timeline(
    Board,
    "",
    autoplay=False,
    values=_board_values,
    explain=explain,
    actions=(
        Action("observe", "f", "finding", "Observe this variable, in each state in turn", _observe),
        _CLEAR,
        Action("target", "t", "target", "Make this variable a target, or stop", _target),
        _PRESET,
        Action(
            "search", "/", "search", "List the variables whose names hold some text", edits="search", views=["beliefs"]
        ),
        _WRITE,
    ),
)
_TREE = Timeline(
    Construction,
    "step",
    speed=1,
    autoplay=False,
    values=_tree_values,
    explain=explain,
    actions=(
        Action("replace", "x", "other start", "Start from other potentials that are just as valid", _replace),
        _PRESET,
        _WRITE,
        _CLEAR,
    ),
)
_GAME = Timeline(
    Game,
    "turn",
    speeds=(1, 3),
    speed=1,
    autoplay=False,
    values=lambda at: _values(at) | {"tested": at.state.tested},
    explain=explain,
    actions=(
        Action("order", "f", "order", "Order the test under the cursor", _order),
        Action("call", "d", "diagnose", "Stop testing, and see the truth", _call),
        Action(
            "patient",
            "x",
            "next",
            "Bring a new patient",
            lambda at: Change(settings={"seed": at.run.settings.seed + 1}),
        ),
        _PRESET,
    ),
)

LAB = Lab(
    "diagnosis",
    Settings(),
    (
        View("beliefs", "Beliefs", _BOARD, beliefs.beliefs, beliefs.beliefs_caption),
        View("tree", "The junction tree", _TREE, tree.tree, tree.tree_caption),
        View("information", "What each test would say", _BOARD, worth.worth, worth.caption),
        View("game", "Diagnose a simulated patient", _GAME, game.game, game.game_caption),
    ),
    "A Bayesian network gives the chance of each variable given its parents. Observe some, and every other belief "
    "moves: causes, effects, and rival causes. A junction tree finds them all exactly, in two passes.\n\n"
    "The targets, marked ★, are what you want to know. A test's worth is its mutual information with them: the bits "
    "of uncertainty that it is expected to remove. In Asia, tub is tuberculosis, lung is lung cancer, bronc is "
    "bronchitis, dysp is shortness of breath, and asia is a recent visit there. These are teaching examples, not "
    "medical advice.",
    inputs={"file": "A Bayesian network in BIF"},
    aliases={"model": "file"},
    about_input=("findings", "targets", "tests", "search"),
    presets=PRESETS,
    report=report,
)
