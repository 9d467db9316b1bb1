"""Figures and keys for the labs that train HMMs of several sizes."""

from collections.abc import Sequence

from inferlab.core.errors import InputError
from inferlab.core.sequences.hmm import HMM
from inferlab.tui.figures import Cell, HeatMap, Key, Pane


def state_numbers(model: HMM) -> list[str]:
    return [str(state + 1) for state in range(model.states)]


def transition_map(model: HMM, root: bool = False) -> HeatMap:
    """Its keys are ("transition", state, target)."""
    names = state_numbers(model)
    return HeatMap(
        model.transition,
        names,
        names,
        row_label="from",
        column_label="to",
        high=1,
        root=root,
        key=lambda state, target: ("transition", state, target),
    )


def transitions(model: HMM, size: int | None = None, root: bool = False) -> Pane:
    return Pane("transition", "Transitions", transition_map(model, root), size=size)


def score_cell(value: float, style: str, wins: bool, key: Key) -> Cell:
    """A score in the format `style`, with a star if it wins."""
    text = format(value, style)
    return Cell(value, f"★{text}", "good bold", key) if wins else Cell(value, text, key=key)


def next_size(sizes: Sequence[int], place: int, direction: int) -> int:
    if not 0 <= place + direction < len(sizes):
        raise InputError(f"no {'larger' if direction > 0 else 'smaller'} model is training; s changes the sizes")
    return sizes[place + direction]
