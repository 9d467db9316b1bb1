"""The view of what the user types."""

import numpy as np

from inferlab.core.experiments.denoise import Typing
from inferlab.tui.figures import Column, Explanation, HeatMap, Key, Layout, Pane, Span, Text
from inferlab.tui.lab import Scene
from inferlab.tui.labs.denoise.letters import emphasis, odds

At = Scene[Typing, int]
_BEFORE, _AFTER = 5, 4  # the characters around a gap that label it


def _every_gap(at: At) -> HeatMap:
    result = at.run.restored
    padded = " " * _BEFORE + at.run.settings.typed + " " * _AFTER
    return HeatMap(
        result.posterior,
        [padded[place : place + _BEFORE + 1 + _AFTER] for place in result.places],
        list(result.alphabet),
        row_label="gap in",
        column_label="letter",
        high=1,
        root=True,
        row_notes=[f"{result.alphabet[int(row.argmax())]} {row.max():4.0%}" for row in result.posterior],
        key=lambda gap, letter: ("gap", gap, letter),
    )


def draw(at: At) -> Layout:
    result = at.run.restored
    spans, count, done = [], len(result.places), 0
    for gap, (place, row) in enumerate(zip(result.places.tolist(), result.posterior, strict=True)):
        fill = Span(result.text[place], f"accent {emphasis(row.max())}", ("gap", gap, int(row.argmax())))
        spans += [Span(result.text[done:place]), fill]
        done = place + 1
    spans.append(Span(result.text[done:]))
    start = (0, count - 1)
    panes = [
        Pane("typed", "Your text: press t to type", Text([at.run.settings.typed]), size=2),
        Pane("restored", "Restored", Text([spans]), size=2, cursor=start),
    ]
    if not count:
        return Column(
            *panes, Pane("posterior", "The odds", Text(["There is no gap yet. Type * for a missing letter."]))
        )
    gap = min(at.cursor("gaps")[0] if at.focus == "gaps" else at.cursor("restored", start)[1], count - 1)
    room = at.height - 10
    if at.height >= 27:
        rows = int(np.clip(count + 2, 4, room - 7))
        panes.append(Pane("gaps", "The odds of each letter, in every gap", _every_gap(at), size=rows))
        room -= rows + 2
    bars = odds(result.posterior[gap], result.alphabet, lambda letter: ("gap", gap, letter), max(room, 3))
    return Column(*panes, Pane("posterior", f"Gap {gap + 1} of {count}", bars))


def caption(at: At) -> str:
    return (
        "Press t and type, with * for each missing character. The context model fills the gaps as you go, and may "
        "change its mind."
    )


def explain(at: At, key: Key) -> Explanation:
    _, gap, letter = key
    assert isinstance(gap, int) and isinstance(letter, int)
    result = at.run.restored
    meaning = (
        "Every way of filling all the gaps gets the context model's probability. This is the share that has this "
        "letter here, averaged over reading the text forwards and backwards."
    )
    return Explanation(f"P({result.alphabet[letter]} | text)", result.posterior[gap, letter], meaning)
