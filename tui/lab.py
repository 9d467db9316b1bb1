"""What a lab declares. The lab screen, `report`, exports and lessons all work from this alone."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from inferlab.core.experiments.run import Run
from inferlab.core.experiments.settings import changed
from inferlab.tui.figures import Cursor, Explanation, Key, Layout, Line, Section

if TYPE_CHECKING:
    from inferlab.tui.session import Session

R = TypeVar("R", bound=Run[Any, Any])
S = TypeVar("S")

FLAT_OUT = math.inf


@dataclass(frozen=True)
class Scene(Generic[R, S]):
    """One moment of a run, as a view sees it."""

    run: R
    state: S
    previous: tuple[R, S] | None = None  # how the run before the last restart ended, to draw dimmed
    cursors: Mapping[str, Cursor] = field(default_factory=dict)  # by pane, for those that the user has moved
    focus: str = ""  # the focused pane
    selected: Key | None = None  # for actions: the key under the cursor
    width: int = 80
    height: int = 20

    def cursor(self, pane: str, default: Cursor = (0, 0)) -> Cursor:
        """Where a pane's cursor is. It may lie outside a figure that has since shrunk."""
        return self.cursors.get(pane, default)


@dataclass(frozen=True)
class Change:
    """What an action does: any of a new state, new settings, a message, and starting or stopping play."""

    state: Any = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    message: str = ""
    play: bool | None = None


def next_preset(current: Any, presets: Mapping[str, Mapping[str, Any]], **kept: Any) -> Change:
    """Go to the preset after the one in use, or to the first. The `kept` settings carry over."""
    names, defaults = list(presets), type(current)()
    same = (place for place, name in enumerate(names) if changed(defaults, {**presets[name], **kept}) == current)
    name = names[(next(same, -1) + 1) % len(names)]
    return Change(settings={"preset": name, **kept}, message=f"Preset: {name}")


@dataclass(frozen=True)
class Action:
    """A key of this lab. It calls `act`, which raises InputError to say why it cannot, or opens a box that `edits`
    a setting (at each keystroke, if the setting is live). `key` is one character that `keys.TABLE` does not use.
    """

    name: str
    key: str
    label: str  # a word or two for the footer; empty to list the key in help only
    help: str
    act: Callable[[Scene[Any, Any]], Change] | None = None
    edits: str = ""
    views: Sequence[str] = ()  # by default, every view of the timeline


@dataclass(frozen=True, eq=False)
class Timeline:
    """A run and how it is played. Views that share a timeline show the same moment; each starts when first viewed."""

    run: type[Run[Any, Any]]
    unit: str  # what one step is called; empty if the run has no steps
    _: KW_ONLY
    speeds: Sequence[float] = (1, 3, 10, 30, 100, FLAT_OUT)  # steps a second
    speed: float = 10
    autoplay: bool = True
    values: Callable[[Scene[Any, Any]], Mapping[str, Any]] = lambda scene: {}  # named, for lessons and --json
    explain: Callable[[Scene[Any, Any], Key], Explanation] | None = None
    actions: Sequence[Action] = ()
    exports: Callable[[Scene[Any, Any]], Mapping[str, bytes]] = lambda scene: {}  # further files, by name
    report_steps: int | None = None  # where a report stops a run that has no end


@dataclass(frozen=True)
class View:
    name: str  # the tab's label, and the argument of --view
    title: str
    timeline: Timeline
    draw: Callable[[Scene[Any, Any]], Layout]
    caption: Callable[[Scene[Any, Any]], Line]  # what is happening and what to look at, in two lines of 78


def every_view(session: "Session") -> Iterable[Section]:
    return [session.section(view.name) for view in session.lab.views]


@dataclass(frozen=True)
class Lab:
    name: str
    settings: Any  # the defaults
    views: Sequence[View]
    about: str  # a paragraph or two for help
    _: KW_ONLY
    inputs: Mapping[str, str] = field(default_factory=dict)  # what each of run.ROLES that it takes should hold
    several: Sequence[str] = ()  # the roles that take more than one file
    about_input: Sequence[str] = ()  # settings that name parts of the input; opening another resets them
    aliases: Mapping[str, str] = field(default_factory=dict)  # such as {"train": "file"}
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # changes from the defaults
    report: Callable[["Session"], Iterable[Section]] = every_view
