"""Sharing a rectangle among panes."""

from inferlab.tui.figures import Layout, Pane, Row, Split, panes
from inferlab.tui.widgets.painting import least_size

Box = tuple[int, int, int, int]  # x, y, width, height

BORDER = (4, 2)  # the frame, and a space inside it on the left and right


def _least(layout: Layout, axis: int) -> int:
    if isinstance(layout, Pane):
        return least_size(layout.figure)[axis] + BORDER[axis]
    if isinstance(layout, Row) == (axis == 0):
        return sum(min(_least(item, axis), _asked(item, axis) or 10**6) for item in layout.items)
    return max(_least(item, axis) for item in layout.items)


def _asked(layout: Layout, axis: int) -> int | None:
    return None if layout.size is None else layout.size + BORDER[axis]


def _only(layout: Layout, names: list[str]) -> Layout | None:
    if isinstance(layout, Pane):
        return layout if layout.name in names else None
    items = [kept for item in layout.items if (kept := _only(item, names))]
    return type(layout)(*items, weight=layout.weight, size=layout.size) if items else None


def _share(split: Split, axis: int, room: int) -> list[int]:
    """Everything gets its least; then those that asked for a size get it; the rest goes by weight."""
    items = split.items
    sizes = [min(_least(item, axis), _asked(item, axis) or room) for item in items]
    for place, item in enumerate(items):
        sizes[place] += max(min((_asked(item, axis) or 0) - sizes[place], room - sum(sizes)), 0)
    elastic = [place for place, item in enumerate(items) if item.size is None] or [len(items) - 1]
    for _ in range(room - sum(sizes)):
        sizes[min(elastic, key=lambda place: sizes[place] / items[place].weight)] += 1
    return [min(size, room) for size in sizes]


def _place(layout: Layout, box: Box) -> dict[str, Box]:
    if isinstance(layout, Pane):
        return {layout.name: box}
    x, y, width, height = box
    axis, offset = 0 if isinstance(layout, Row) else 1, 0
    boxes: dict[str, Box] = {}
    for item, size in zip(layout.items, _share(layout, axis, box[2 + axis]), strict=True):
        boxes |= _place(item, (x + offset, y, size, height) if axis == 0 else (x, y + offset, width, size))
        offset += size
    return boxes


def arrange(layout: Layout, width: int, height: int, focus: str) -> dict[str, Box]:
    """Where each pane goes. The focused one always has a place, and the others get one in order while they fit."""
    kept = [focus]
    for pane in panes(layout):
        trial = _only(layout, [*kept, pane.name])
        if trial and _least(trial, 0) <= width and _least(trial, 1) <= height:
            kept.append(pane.name)
    return _place(_only(layout, kept) or layout, (0, 0, width, height))
