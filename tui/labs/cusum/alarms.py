"""The `alarms` view: each alarm, and the rows that led up to it."""

from typing import Any

from inferlab.core.io.wording import counted
from inferlab.tui.figures import Cell, Column, Grid, Layout, Pane, Row, Rule, Text
from inferlab.tui.labs.cusum import charts
from inferlab.tui.labs.cusum.explain import At

_ROLES = {"false": "bad", "found": "good bold"}


def table(at: At, *only: str) -> Grid:
    """Oldest first, with all the columns that apply or `only` some of them."""
    run, state = at.run, at.state
    stamped, judged = bool(run.label(state.alarms[-1].row)), bool(run.changes(state)) or run.is_simulated
    records = []
    for place, (alarm, (verdict, delay)) in enumerate(zip(state.alarms, run.verdicts(state), strict=True)):
        record: dict[str, Any] = {
            "row": run.numbered(alarm.row),
            "kind": f"{alarm.kind} {alarm.direction}",
            "start": Cell(run.numbered(alarm.start), key=("start", place)),
        }
        if judged:
            record["verdict"] = Cell(verdict, role=_ROLES.get(verdict, "dim"))
            record["delay"] = Cell(delay, key=("delay", place) if delay else None)
        if stamped:
            record |= {"time": run.label(alarm.row), "start time": run.label(alarm.start)}
        records.append({name: entry for name, entry in record.items() if name in only or not only})
    return Grid(list(records[0]), [list(record.values()) for record in records])


def draw(at: At) -> Layout:
    run, state = at.run, at.state
    if not state.alarms:
        return Pane("alarms", "Alarms", Text([f"None in {state.row:,} rows."]))
    listing, alarm = table(at), state.alarms[min(at.cursor("alarms")[0], len(state.alarms) - 1)]
    window = alarm.row - len(alarm.trace), alarm.row + 1
    rules = [Rule("x", row, role="good") for row in run.changes(state)] + [Rule("x", alarm.start, role="warn")]
    values, sums = charts.pair(run, alarm.trace, alarm.row, window, alarm.threshold, [alarm], rules)
    needed = sum(max(len(name), len(listing.cell(-1, c).shown)) + 2 for c, name in enumerate(listing.columns))
    return Row(
        Pane("alarms", f"Alarms on {run.name}", listing, size=min(max(needed, 36), at.width * 3 // 5)),
        Column(
            Pane("series", f"Up to row {run.numbered(alarm.row):,}; ╎ is the start", values),
            Pane("sums", "The sums up and down" if run.two_sided else "The sum S", sums),
        ),
    )


def caption(at: At) -> str:
    count, verdicts = at.state.count, [verdict for verdict, _ in at.run.verdicts(at.state)]
    tally = f"{counted(count, 'alarm')} in {at.state.row:,} rows"
    if at.run.is_simulated:
        false, found, again = map(verdicts.count, ("false", "found", "again"))
        tally += f": {false} false, {found} for a change, {again} after that"
    if at.run.robust:
        return f"{tally}. The robust test learns the new level after each change."
    return f"{tally}. The textbook test never learns the new level; m tries one that does."
