"""The keys that every lab shares. The key handler, help and the palette are all built from this table."""

from typing import NamedTuple


class Binding(NamedTuple):
    command: str  # a method of `Controller`, or an action of the lab screen
    keys: tuple[str, ...]  # a character, or Textual's name for a key that has none
    shown: str
    help: str


TABLE = (
    Binding("play", (" ",), "Space", "Play or pause"),
    Binding("step", ("n",), "n", "Take one step"),
    Binding("back", ("b",), "b", "Go back one step"),
    Binding("faster", ("+", "="), "+", "Play faster"),
    Binding("slower", ("-",), "-", "Play slower"),
    Binding("restart", ("r",), "r", "Restart this run"),
    Binding("left", ("left", "h"), "← h", "Move left"),
    Binding("down", ("down", "j"), "↓ j", "Move down"),
    Binding("up", ("up", "k"), "↑ k", "Move up"),
    Binding("right", ("right", "l"), "→ l", "Move right"),
    Binding("page_down", ("pagedown",), "PgDn", "Move down a page, or scroll the lesson"),
    Binding("page_up", ("pageup",), "PgUp", "Move up a page, or scroll the lesson"),
    Binding("home", ("home",), "Home", "Move to the start"),
    Binding("end", ("end",), "End", "Move to the end"),
    Binding("explain", ("enter",), "Enter", "Explain this number, then the chosen input"),
    Binding("next_pane", ("tab",), "Tab", "Go to the next pane"),
    Binding("previous_pane", ("shift+tab",), "Shift+Tab", "Go to the previous pane"),
    Binding("zoom", ("z",), "z", "Fill the screen with this pane, or stop"),
    Binding("settings", ("s",), "s", "Change the settings"),
    Binding("open", ("o",), "o", "Open my file"),
    Binding("export", ("e",), "e", "Export this view"),
    Binding("go_on", ("g",), "g", "Start the guided lesson, or go on with it"),
    Binding("answer", ("a",), "a", "Lesson: answer the question"),
    Binding("hint", ("i",), "i", "Lesson: show a hint"),
    Binding("skip", ("]",), "]", "Lesson: skip this step"),
    Binding("revisit", ("[",), "[", "Lesson: go back a step"),
    Binding("help", ("?",), "?", "Show help"),
    Binding("palette", (":",), ":", "Search all commands, themes and glyph sets"),
    Binding("escape", ("escape",), "Esc", "Close the explanation, the lesson, then the lab"),
    Binding("quit", ("q",), "q", "Quit; so does Ctrl+C"),
)

COMMANDS = {key: binding.command for binding in TABLE for key in binding.keys}
