"""Gaussians as ellipses over their points, and their M step as formulas. The regimes and mixture labs share these."""

from collections.abc import Sequence

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.emissions import Gaussian
from inferlab.tui.figures import Cell, Chart, Explanation, Key, Note, Range, Series, Term, number, series_role

_MOST_POINTS = 1200
_TURN = np.linspace(0, 2 * np.pi, 41)


def limits(values: Floats, margin: float = 0.06) -> Range:
    """A range that holds the values, unless a few lie far out."""
    known = values[~np.isnan(values)]
    if not len(known):
        return 0.0, 1.0
    low, high = np.quantile(known, [0.005, 0.995])
    reach = 2 * (high - low) or np.inf
    low, high = max(known.min(), low - reach), min(known.max(), high + reach)
    pad = margin * (high - low) or abs(low) / 10 or 1.0
    return float(low - pad), float(high + pad)


def plane(data: Floats) -> Floats:
    """(N, 2) the first two columns. A single column is spread upwards by row, to part its points."""
    return data[:, :2] if data.shape[1] > 1 else np.column_stack([data[:, 0], np.linspace(-2, 2, len(data))])


def _flattened(emission: Gaussian) -> tuple[Floats, Floats]:
    """The means and covariances in the plane."""
    means, covariances = np.zeros((emission.states, 2)), np.tile(np.eye(2), (emission.states, 1, 1))
    used = min(emission.width, 2)
    means[:, :used], covariances[:, :used, :used] = emission.means[:, :2], emission.covariances[:, :2, :2]
    return means, covariances


def ellipses(emission: Gaussian, role: str | None = None, label: str = "") -> list[Series]:
    """Two standard deviations around each mean."""
    means, covariances = _flattened(emission)
    curves = means[:, :, None] + 2 * np.linalg.cholesky(covariances) @ np.array([np.cos(_TURN), np.sin(_TURN)])
    return [
        Series(x, y, "" if state else label, role=role or f"{series_role(state)} bold")
        for state, (x, y) in enumerate(curves)
    ]


def cloud(data: Floats, shares: Floats | None = None) -> list[Series]:
    """Points in the colour of their likeliest state, or grey where none has two thirds of the probability."""
    stride = -(-len(data) // _MOST_POINTS)
    points = plane(data)[::stride]
    if shares is None:
        return [Series(points[:, 0], points[:, 1], kind="points", role="frame", marker="·")]
    owner = np.where(shares[::stride].max(axis=1) > 2 / 3, shares[::stride].argmax(axis=1), -1)
    return [
        Series(
            *points[owner == state].T,
            kind="points",
            role=series_role(state) if state >= 0 else "dim",
            marker="•" if state >= 0 else "·",
        )
        for state in range(-1, shares.shape[1])
    ]


def scatter(data: Floats, emission: Gaussian, behind: Sequence[Series], notes: Sequence[Note] = ()) -> Chart:
    """The numbered ellipses of `emission` over the series `behind`, on axes that fit `data`."""
    means, points = _flattened(emission)[0], plane(data)
    numbers = [Note(x, y, str(state + 1), f"{series_role(state)} bold reverse") for state, (x, y) in enumerate(means)]
    return Chart(
        [*behind, *ellipses(emission)],
        *(*emission.names, "rows, first to last")[:2],
        x_range=limits(points[:, 0]),
        y_range=limits(points[:, 1]),
        notes=[*numbers, *notes],
    )


def moment_cells(emission: Gaussian, state: int, columns: int) -> list[Cell]:
    """The mean and standard deviation of the first few columns. A deviation that rests on the floor is marked _."""
    cells, resting, rounded = [], emission.on_floor()[state], emission.rounded_means[state]
    for column in range(min(emission.width, columns)):
        deviation, mark = float(np.sqrt(emission.variances[state, column])), "_" if resting[column] else ""
        cells += [
            Cell(emission.means[state, column], number(rounded[column]), key=("mean", state, column)),
            Cell(deviation, f"±{number(deviation, 2)}{mark}", "warn" if mark else "dim", ("deviation", state, column)),
        ]
    return cells


def explain_moment(key: Key, emission: Gaussian, data: Floats, weights: Floats, weight: str, noun: str) -> Explanation:
    """A key of `moment_cells`, for an emission that is the M step of `weights`, whose symbol is `weight`."""
    what, state, column = key
    assert isinstance(state, int) and isinstance(column, int)
    shares, values, mean = weights[:, state], data[:, column], emission.means[state, column]
    variance, subject = emission.variances[state, column], f"{emission.names[column]} in {noun} {state + 1}"
    count = Term(f"Σ {weight}", shares.sum())
    name, value = (f"mean of {subject}", mean) if what == "mean" else (f"sd of {subject}", np.sqrt(variance))
    if count.value < 1e-9 or np.isnan(values).any():
        why = "Each gap is filled with what the model expects of it" if count.value >= 1e-9 else "No row has any weight"
        return Explanation(name, value, f"An average over the rows, weighted by {weight}. {why}.")
    if what == "mean":
        meaning = f"The M step averages all {len(data):,} rows, each weighted by {weight}, its chance of this {noun}."
        total = Term(f"Σ {weight} x", float(shares @ values))
        return Explanation(name, value, meaning, f"μ = Σ {weight} x / Σ {weight}", [total, " / ", count])
    squares = Term(f"Σ {weight} (x - μ)²", shares @ (values - mean) ** 2)
    formula, meaning = f"Σ {weight} (x - μ)² / Σ {weight}", "The weighted spread of the rows about the new mean."
    parts: list[str | Term] = [squares, " / ", count]
    if abs(change := variance - squares.value / count.value) > 1e-8 * variance:
        cause = "sharing" if emission.covariance in ("tied", "spherical") else "floor"
        formula, parts = f"{formula} + {cause}", [*parts, " + ", Term(cause, change)]
        meaning += " The floor keeps it from shrinking to 0." if cause == "floor" else " It is then pooled with others."
    return Explanation(name, value, meaning, f"σ = sqrt({formula})", ["sqrt(", *parts, ")"])
