"""The view of one Baum-Welch update."""

import numpy as np

from inferlab.core.experiments.messages import Worked
from inferlab.tui.figures import (
    Chart,
    Column,
    Layout,
    Pane,
    Row,
    Series,
)
from inferlab.tui.labs.messages.grids import (
    At,
    model_pane,
    model_width,
    over_steps,
    parameters,
    snug,
    tables_of,
)


def _charts(worked: Worked) -> tuple[Pane, Pane]:
    climb, steps = worked.climb, np.arange(1, worked.length + 1)
    marks = Series([0, 1], climb[:2], "now, and next", kind="points", marker="●", role="s1")
    ticks = [(n, str(n)) for n in range(0, len(climb), max(len(climb) // 5, 1))]
    curve = Chart(
        [Series(range(len(climb)), climb, role="s0"), marks], "updates", x_range=(0, len(climb) - 1), x_ticks=ticks
    )
    beliefs = [
        Series(steps, worked.posterior[:, 0], "now", role="dim"),
        Series(steps, worked.updated_posterior[:, 0], "under the new model", role="s1"),
    ]
    return (
        Pane("climb", "log P(y) at each update", curve),
        Pane("chart", f"γ of {worked.model.names[0]}", over_steps(worked, beliefs)),
    )


def update(at: At) -> Layout:
    worked, model, (i, place) = at.run.worked, at.run.model, divmod(at.state - 1, at.run.stride)
    counts = parameters(model, (worked.counts.starts, worked.counts.pairs, worked.counts.weights[:-1].T), "count")
    new = parameters(model, tables_of(worked.updated), "new", filled=at.state)
    tables = [
        snug("new", "M step: the new model", new, (i, place + 1)),
        snug("counts", "E step: expected counts n, from γ and ξ", counts, (i, place + 1)),
        model_pane(at),
    ]
    (climb, beliefs), width, height = _charts(worked), model_width(model), 3 * (model.states + 3)
    if at.width < width + 31:
        return Column(*tables, Row(climb, beliefs))
    if at.height < height + 8:
        return Row(Column(*tables, size=width - 3), climb)
    return Column(Row(Column(*tables, size=width), beliefs, size=height - 2), climb)


def update_caption(at: At) -> str:
    worked = at.run.worked
    if not at.run.finished(at.state):
        return (
            "One Baum-Welch update: add up how often each start, move and symbol is expected, then divide each "
            "count by its row's total."
        )
    return (
        f"The update takes log P(y) from {worked.log_likelihood:.5g} to {worked.updated_log_likelihood:.5g}; it can "
        "never fall. Press u to adopt the new model and update again."
    )
