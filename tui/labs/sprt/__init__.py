"""The `sprt` lab: a likelihood ratio walks between two thresholds."""

import math
from collections.abc import Iterator

from inferlab.core.experiments.sprt import Settings
from inferlab.tui.figures import Section
from inferlab.tui.lab import Lab, View
from inferlab.tui.labs.sprt.one import WALK, walk, walk_caption
from inferlab.tui.labs.sprt.thousands import WALKS, errors, errors_caption, many, many_caption
from inferlab.tui.session import Session


def _report(session: Session) -> Iterator[Section]:
    at = session.finish("walk")
    yield session.section("walk", " ".join([*at.run.notes, session.caption("walk").split(" Press")[0]]))
    yield session.section("many")
    found = session.values("errors")
    a, b, alpha, beta = (found[name] for name in ("a", "b", "alpha", "beta"))
    text = (
        f"{session.caption('errors')}\n\nA walk that accepts H1 has f1 ≥ e^b f0. Adding over all such walks gives "
        "1 - β ≥ e^b α, and likewise β ≤ e^a (1 - α), with equality if no walk overshoots. So b ≤ log((1 - β) / α) and "
        f"a ≥ log(β / (1 - α)). Here b = {b:.3f} and a = {a:.3f}"
    )
    if 0 < alpha < 1 and 0 < beta < 1:
        text += (
            f", and the measured rates put those limits at {math.log((1 - beta) / alpha):.3f} and "
            f"{math.log(beta / (1 - alpha)):.3f}, up to sampling error"
        )
    yield session.section(
        "errors",
        f"{text}. Given the thresholds, α ≤ e^-b = {found['bounds'][0]:.4g} and β ≤ e^a = {found['bounds'][1]:.4g}; "
        f"the measured rates are {alpha:.4g} and {beta:.4g}. Wald's thresholds allow a little more than was asked; "
        "the strict rule does not.",
    )


LAB = Lab(
    "sprt",
    Settings(),
    (
        View("walk", "One walk", WALK, walk, walk_caption),
        View("many", "Thousands of walks", WALKS, many, many_caption),
        View("errors", "Error rates and Wald's bounds", WALKS, errors, errors_caption),
    ),
    "The sequential probability ratio test decides between two hypotheses, H0 and H1, by taking one sample at a time "
    "and stopping as soon as the evidence is strong enough. Its two thresholds come straight from the error rates that "
    "you ask for, and no test with the same errors needs fewer samples on average.",
    inputs={"file": "A table with a column of samples to test"},
    presets={
        "bernoulli": {"family": "bernoulli"},
        # The thresholds are then five steps of log 1.5 either side of 0.
        "exact": {"family": "bernoulli", "false_alarm_rate": 32 / 275, "miss_rate": 32 / 275},
        "strict": {"rule": "strict"},
    },
    report=_report,
)
