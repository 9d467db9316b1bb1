"""Each game's rules in words, its picture, and how its states are laid out as a map."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from inferlab.core.control.learners import Learner
from inferlab.core.control.worlds import blackjack, cliff, mouse, robot
from inferlab.core.control.worlds.finite import Outcome
from inferlab.tui.widgets import sketch
from inferlab.tui.widgets.canvas import Canvas

Marks = dict[tuple[int, int], tuple[str, str]]  # text and role, by square
_SCENERY = {"#": ("░", "frame"), "~": ("~", "s5")}


@dataclass(frozen=True)
class Plan:
    """A slice of the states as a map. A place that holds no state shows its scenery."""

    title: str
    rows: Sequence[str]
    columns: Sequence[str]
    state: Callable[[int, int], Any]
    scenery: Callable[[int, int], str] = lambda row, column: " "


@dataclass(frozen=True)
class Game:
    title: str
    goal: str  # one line
    states: str
    actions: str
    rewards: str
    quicker: str  # how to store Q so that it is learned sooner
    symbols: str  # one for each action
    paint: Callable[[Canvas, Learner], None]
    plan: Callable[[Any], Plan]  # from the present state


def episode(learner: Learner) -> list[Outcome]:
    """What has happened so far, from the opening."""
    return [learner.world.listed[place] for place in learner.outcomes[: learner.tally["t"] + 1]]


def _board(canvas: Canvas, rows: Sequence[str], marks: Marks) -> None:
    across = min(max(canvas.width // len(rows[0]), 2), 9)
    down = min(max(canvas.height // len(rows), 1), across // 2)
    left, top = (canvas.width - across * len(rows[0])) // 2, (canvas.height - down * len(rows)) // 2
    for row, line in enumerate(rows):
        for column, ground in enumerate(line):
            x, y = left + column * across, top + row * down
            for line_down in range(down if ground in _SCENERY else 0):
                character, role = _SCENERY[ground]
                canvas.put(x, y + line_down, character * across, role)
            text, role = marks.get((row, column), ("" if ground in _SCENERY else "·", "dim"))
            canvas.put(x + (across - len(text[:across])) // 2, y + (down - 1) // 2, text[:across], role)


def _paint_mouse(canvas: Canvas, learner: Learner) -> None:
    now = episode(learner)[-1].state
    marks: Marks = {now.cheese: ("[%]", "warn bold"), now.mouse: ("<:3~", "s0 bold")}
    marks[now.cat] = ("GULP", "bad bold reverse") if now.cat == now.mouse else ("=^.^=", "bad bold")
    _board(canvas, mouse.MAP, marks)


def _paint_cliff(canvas: Canvas, learner: Learner) -> None:
    *earlier, last = episode(learner)
    marks: Marks = {outcome.state: ("o", "s0") for outcome in earlier[-20:]}
    marks |= {cliff.START: ("S", "bold"), cliff.GOAL: ("G", "good bold")}
    marks[last.detail or last.state] = ("\\o/", "bad bold reverse") if last.detail else ("@", "s1 bold")
    _board(canvas, cliff.MAP, marks)


def _face(card: int) -> str:
    return "A" if card == 1 else str(card)


def _paint_blackjack(canvas: Canvas, learner: Learner) -> None:
    outcomes = episode(learner)
    last, cards = outcomes[-1], [card for one in outcomes if isinstance(one.detail, tuple) for card in one.detail]
    total, soft = 0, False
    for card in cards:
        total, soft = blackjack.added(total, soft, card)
    stuck, shown = isinstance(last.detail, int), outcomes[0].state.dealer
    dealer = "" if not stuck else "busts" if last.detail == blackjack.BUST else f"draws to {last.detail}"
    yours = (f"soft {total}" if soft else str(total)) + (", bust" if total > 21 else ", stick" if stuck else "")
    across, down = (8, 5) if canvas.width >= 50 and canvas.height >= 11 else (4, 3)  # of a card
    left, top = max((canvas.width - 50) // 2, 0), max(canvas.height // 2 - down, 0)
    for y, name, faces, note in ((top, "Dealer", [shown], dealer), (top + down, "Agent", cards, yours)):
        canvas.put(left, y + down // 2, name, "dim")
        x = left + 7
        for card in faces:
            inside = canvas.region(x, y, across, down).box(role="")
            inside.clear()
            inside.put_right(across // 2, down // 2 - 1, _face(card), "bold")
            x += across if len(faces) < 5 else across - across // 4
        canvas.put(x + across // 4, y + down // 2, note)
    if last.state == blackjack.OVER:
        verdict, role = {1: ("WIN", "good"), 0: ("DRAW", "warn"), -1: ("LOSE", "bad")}[int(last.reward)]
        canvas.put_right(canvas.width, top, f" {verdict} ", f"{role} bold reverse")


def _paint_robot(canvas: Canvas, learner: Learner) -> None:
    ground, travelled = canvas.height - 1, float(learner.tally["score"])
    scale = min(ground / 9.5, canvas.width / 50)  # rows to a centimetre
    body, origin = max(round(6 * scale * sketch.ASPECT), 3), complex(canvas.width * 0.4, ground)
    shoulder, elbow, hand = robot.joints(episode(learner)[-1].state)
    points = [
        origin + sketch.offset(scale * complex(joint.real, max(joint.imag, 0.1))) for joint in (shoulder, elbow, hand)
    ]
    canvas.put(0, ground, "─" * canvas.width, "frame")
    for post in range(int(travelled) // 10 * 10 - 50, int(travelled) + 60, 10):
        x = origin.real + (post - travelled) * scale * sketch.ASPECT
        sketch.mark(canvas, complex(x, ground), f"|{post}", "dim")
    for y in range(int(points[0].imag), ground):
        canvas.put(int(origin.real) - body, y, "█" * body, "s0")
    sketch.rod(canvas, points[0], points[1], "s1 bold")
    sketch.rod(canvas, points[1], points[2], "s1 bold")
    sketch.mark(canvas, points[1], "o", "bold")
    sketch.mark(canvas, points[2], *(("▼", "good bold") if hand.imag <= 0 else ("o", "dim")))


def _mouse_plan(now: mouse.Chase) -> Plan:
    return Plan(
        "Best move and value; C is the cat",
        [""] * len(mouse.MAP),
        [""] * len(mouse.MAP[0]),
        lambda row, column: now._replace(mouse=(row, column)),
        lambda row, column: {now.cheese: "%", now.cat: "C"}.get(
            (row, column), " " if (row, column) in mouse.FLOOR else "░"
        ),
    )


def _blackjack_plan(now: blackjack.Hand) -> Plan:
    faces = list("A23456789T")
    return Plan(
        "H hit, s stick: hard, then soft",
        [str(total) for total in range(21, 11, -1)],
        [*faces, " ", *faces],
        lambda row, column: blackjack.Hand(21 - row, column > 10, column % 11 + 1),
    )


def _cliff_plan(now: Any) -> Plan:
    blank = [""] * len(cliff.MAP), [""] * len(cliff.MAP[0])
    return Plan(
        "Best move from each square", *blank, lambda *square: square, lambda row, column: cliff.MAP[row][column]
    )


def _robot_plan(now: Any) -> Plan:
    angles = list(map(str, robot.SHOULDER)), list(map(str, robot.ELBOW))
    return Plan("Move, value: shoulder by elbow", *angles, lambda *pose: pose)


GAMES = {
    "mouse": Game(
        "Cat and mouse",
        f"Cheese [%] pays {mouse.CHEESE}; being caught pays {mouse.CAUGHT} and ends the game.",
        f"The squares of the mouse, the cat and the cheese. After the mouse moves, the cat steps towards it "
        f"{mouse.ALERT:.0%} of the time. Eaten cheese reappears in the far corner.",
        "Up, right, down or left. Walking into a wall is a way to wait.",
        f"{mouse.CHEESE} for cheese, and {mouse.CAUGHT} for being caught, which ends the episode. Otherwise it is cut "
        f"off at {mouse.CatAndMouse.cap} moves.",
        "With the cat's and cheese's places taken relative to the mouse, one lesson would serve many squares.",
        "↑→↓←",
        _paint_mouse,
        _mouse_plan,
    ),
    "blackjack": Game(
        "Blackjack",
        "Get nearer to 21 than the dealer without going over: 1 to win, -1 to lose.",
        "Your total, whether it is soft (an ace counts 11), and the dealer's card. The deck is endless, so past cards "
        "tell nothing.",
        "Hit or stick. The dealer then draws to 17 or more, and stands on a soft 17.",
        "1 for a win, 0 for a draw, -1 for a loss. A natural is an ordinary 21.",
        "Index by total and not by cards, as here. Totals below 12 could be dropped: a hit cannot bust.",
        "sH",
        _paint_blackjack,
        _blackjack_plan,
    ),
    "robot": Game(
        "Crawling robot",
        "The reward is the distance moved, in cm. The hand grips when it is down.",
        f"One of {len(robot.SHOULDER)} shoulder angles and {len(robot.ELBOW)} elbow angles. The ground is the same "
        "everywhere, so position is left out.",
        "Raise ↑ or lower ↓ the shoulder; reach → or pull ← with the elbow.",
        "The centimetres moved forwards, when the hand is down before and after. An episode is "
        f"{robot.Robot.cap} moves.",
        "Keep the angles coarse, as here; for finer ones, use tile coding so that neighbours share.",
        "↑→↓←",
        _paint_robot,
        _robot_plan,
    ),
    "cliff": Game(
        "Cliff walk",
        f"Walk from S to G. A step pays {cliff.STEP}; the cliff ~ pays {cliff.FALL} and leads back to S.",
        "The walker's square.",
        "Up, right, down or left.",
        f"{cliff.STEP} a step, or {cliff.FALL} for stepping off the cliff, which leads back to the start. The "
        "goal ends "
        f"the episode; otherwise it is cut off at {cliff.Cliff.cap} moves.",
        "A table is enough. Traces carry news of the goal back many squares at once.",
        "↑→↓←",
        _paint_cliff,
        _cliff_plan,
    ),
}
