"""The `pca` lab: the best line through a cloud, then scree, projection and reconstruction."""

from collections.abc import Iterator

from inferlab.core.experiments.pca import Compressing, Projecting, Settings, Turning
from inferlab.tui.figures import Section
from inferlab.tui.lab import FLAT_OUT, Action, Lab, Timeline, View
from inferlab.tui.labs.pca import compressing, turning
from inferlab.tui.session import Session


def _report(session: Session) -> Iterator[Section]:
    at = session.finish("turn")
    run, (kept, error), (_, variances, errors) = at.run, at.run.split(at.state.angle), at.run.profile
    sums = variances + errors
    yield session.section(
        "turn",
        f"{' '.join(run.notes)} For a unit direction u, the nearest point of its line to x is (u·x) u, and the squared "
        "error is |x|² - (u·x)². So the least error is the most variance u'Cu, which the covariance's first "
        f"eigenvector has. Measured at {len(sums)} angles, variance kept plus error stays at {sums[0]:.4g} to within "
        f"{abs(sums - sums[0]).max():.1g}. At the eigenvector, {run.best:.1f}°, the line keeps {kept:.4g} (the first "
        f"eigenvalue is {run.model.variances[0]:.4g}) with an error of {error:.4g}; the least error at those angles is "
        f"{errors.min():.4g}. Sums divide by n - 1. The syllabus preset gives each column variance 1 first, which in "
        "two dimensions always puts the component on a diagonal.".lstrip(),
    )
    whole = session.finish("scree")
    yield session.section(
        "scree",
        f"{session.caption('scree')} With k = {whole.state} the measured error is {whole.run.error(whole.state):.6g}, "
        f"and the unused eigenvalues add up to {whole.run.model.variances[whole.state :].sum():.6g}.",
    )
    yield session.section("project")
    yield session.section("rebuild")


TURNING = Timeline(
    Turning,
    "step",
    speeds=(1, 3, 10, 30, FLAT_OUT),
    values=turning.values,
    explain=turning.explain,
    actions=(
        Action("anticlockwise", ",", "left", "Turn the line 5° anticlockwise", lambda at: turning.turn(at, 5)),
        Action("clockwise", ".", "right", "Turn the line 5° clockwise", lambda at: turning.turn(at, -5)),
        Action("nudge_left", "<", "", "Turn the line 1° anticlockwise", lambda at: turning.turn(at, 1)),
        Action("nudge_right", ">", "", "Turn the line 1° clockwise", lambda at: turning.turn(at, -1)),
    ),
)
COMPRESSING = Timeline(
    Compressing,
    "k",
    speeds=(0.5, 1, 3, 10, FLAT_OUT),
    speed=1,
    values=compressing.values,
    explain=compressing.explain,
    actions=(
        Action(
            "previous", ",", "", "Rebuild the row before", lambda at: compressing.other_row(at, -1), views=["rebuild"]
        ),
        Action(
            "next", ".", "next row", "Rebuild the next row", lambda at: compressing.other_row(at, 1), views=["rebuild"]
        ),
    ),
    report_steps=10,
)
PROJECTING = Timeline(
    Projecting,
    "",
    actions=(
        Action("earlier", ",", "earlier", "Project onto earlier components", lambda at: compressing.other_axes(at, -1)),
        Action("later", ".", "later", "Project onto later components", lambda at: compressing.other_axes(at, 1)),
    ),
)

LAB = Lab(
    "pca",
    Settings(),
    (
        View("turn", "Most variance is least error", TURNING, turning.draw, turning.caption),
        View("scree", "Scree plot", COMPRESSING, compressing.scree, compressing.scree_caption),
        View("project", "Projection", PROJECTING, compressing.projection, compressing.projection_caption),
        View("rebuild", "Reconstruction", COMPRESSING, compressing.rebuild, compressing.rebuild_caption),
    ),
    "The first principal component is the direction along which the data varies most. It is also the line that "
    "passes closest to the points. Each later component does the same for what is left, so a few of them can stand in "
    "for many columns. The cloud is simulated; the other views use 1,797 handwritten digits of 8 by 8 pixels.",
    inputs={"file": "A table with two or more columns of numbers"},
    presets={"syllabus": {"standardise": True}, "round": {"thickness": 1, "points": 400}},
    report=_report,
)
