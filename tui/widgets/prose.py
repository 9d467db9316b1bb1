"""Wrapped text, ribbons of characters, and formulas."""

from rich.cells import cell_len

from inferlab.tui.figures import Explanation, Key, Ribbon, Span, Term, Text, number
from inferlab.tui.widgets.canvas import Canvas, spans, window, wrap


def keys(text: Text) -> list[Key]:
    return [span.key for line in text.lines for span in spans(line) if span.key]


def rows(text: Text, width: int) -> list[list[Span]]:
    return [row for line in text.lines for row in wrap(line, width)]


def paint_text(canvas: Canvas, text: Text) -> None:
    lines, named = rows(text, canvas.width), keys(text)
    hidden = max(len(lines) - canvas.height, 0)
    if named:
        current = named[min(canvas.cursor[1], len(named) - 1)]
        at = next((y for y, line in enumerate(lines) if any(span.key == current for span in line)), 0)
        first = window(at, len(lines), canvas.height).start
    else:
        first = hidden if text.tail and not canvas.cursor[0] else min(canvas.cursor[0], hidden)
    for y, line in enumerate(lines[first : first + canvas.height]):
        x = 0
        for span in line:
            role = span.role
            if span.key:
                role = canvas.mark(x, y, cell_len(span.text), (0, named.index(span.key)), span.key, role)
            x = canvas.put(x, y, span.text, role)
    canvas.point_to_rest(range(first, first + canvas.height), len(lines))


def paint_ribbon(canvas: Canvas, ribbon: Ribbon) -> None:
    width = max(canvas.width, 1)
    lines = -(-ribbon.length // width)
    first = canvas.cursor[1] // width // max(canvas.height - 1, 1) * max(canvas.height - 1, 1)
    first = first if lines > canvas.height else 0
    for index in range(first * width, min((first + canvas.height) * width, ribbon.length)):
        span, (y, x) = ribbon.cell(index), divmod(index - first * width, width)
        canvas.put(x, y, span.text, canvas.mark(x, y, 1, (0, index), span.key, span.role))
    canvas.point_to_rest(range(first, first + canvas.height), lines)


def formula(explanation: Explanation, selected: int, width: int, height: int) -> list[list[Span]]:
    """An explanation as at most `height` rows: its meaning, its formula, and the formula filled in."""
    head = wrap(explanation.meaning, width)
    if explanation.formula:
        head += wrap(Span(explanation.formula, "accent"), width)
    if not explanation.parts:
        return head[:height]
    line, count = [Span(f"{number(explanation.value, 6)} = ", "bold")], 0
    for part in explanation.parts:
        if isinstance(part, Term):
            text = number(part.value) if not part.value < 0 else f"({number(part.value)})"
            line.append(Span(text, "cursor" if count == selected else "lit" if part.key else "", ("term", count)))
            count += 1
        else:
            line.append(Span(part))
    filled, tail = wrap(line, width), []
    if explanation.terms:
        term = explanation.terms[selected]
        advice = Span("  Enter opens it" if term.key else "", "dim")
        tail = [[Span(f"{term.name} = {number(term.value, 6)}", "bold"), advice]]
    at = next((y for y, row in enumerate(filled) if any(span.key == ("term", selected) for span in row)), 0)
    shown = window(at, len(filled), height - len(head) - len(tail))
    return [*head, *(filled[y] for y in shown), *tail][-height:]
