"""Gaussian densities and moments for rows in which some coordinates, but not all, are missing (NaN).

With precision P and missing coordinates m, the missing part given the rest has covariance C = P[m, m]⁻¹ and mean
μ[m] - C (P z)[m], where z is x - μ with zeros in the gaps. The density of what was seen is that of the row so
completed, times √det(2πC). Rows with the same number of gaps are handled together, wherever their gaps are.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from inferlab.core.arrays import Floats, Ints
from inferlab.core.emissions.moments import LOG_TWO_PI, Moments, Normals, diagonals

_BLOCK_CELLS = 2**20


@dataclass(frozen=True)
class _Completion:
    """Some N rows as one state would fill them in. They have G patterns of M gaps."""

    state: int
    rows: Ints
    deviations: Floats  # (N, D) expected x - μ
    pattern: Ints  # (N,)
    places: Ints  # (G, M) the missing columns
    doubt: Floats  # (G, M, M) their conditional covariance


def _completions(normals: Normals, data: Floats) -> Iterator[_Completion]:
    missing = np.isnan(data)
    sizes = missing.sum(axis=1)
    for size in np.unique(sizes):
        alike, step = np.flatnonzero(sizes == size), max(_BLOCK_CELLS // (size**2 + data.shape[1]), 1)
        for rows in np.split(alike, range(step, len(alike), step)):
            part, gaps = data[rows], missing[rows]
            bits = np.ascontiguousarray(np.packbits(gaps, axis=1))
            _, examples, pattern = np.unique(bits.view(f"V{bits.shape[1]}")[:, 0], True, True)
            places = np.nonzero(gaps[examples])[1].reshape(-1, size)
            cells = np.arange(len(rows))[:, None], places[pattern]
            for state, (mean, precision) in enumerate(zip(normals.means, normals.precisions, strict=True)):
                deviations = np.where(gaps, 0.0, part - mean)
                doubt = np.linalg.inv(precision[places[:, :, None], places[:, None, :]]).astype(np.float64)
                deviations[cells] = -np.einsum("nij,nj->ni", doubt[pattern], (deviations @ precision)[cells])
                yield _Completion(state, rows, deviations, pattern, places, doubt)


def log_densities(normals: Normals, data: Floats) -> Floats:
    """(K, T) marginal log-densities of the coordinates that were seen."""
    table = np.empty((len(normals.means), len(data)))
    if normals.diagonal:
        for state, (mean, precision) in enumerate(zip(normals.means, diagonals(normals.precisions), strict=True)):
            table[state] = np.nansum(np.log(precision) - LOG_TWO_PI - precision * (data - mean) ** 2, axis=1) / 2
        return table
    for filled in _completions(normals, data):
        distances = np.einsum("nd,nd->n", filled.deviations @ normals.precisions[filled.state], filled.deviations)
        volumes = filled.places.shape[1] * LOG_TWO_PI + np.linalg.slogdet(filled.doubt)[1]
        table[filled.state, filled.rows] = normals.peaks[filled.state] + (volumes[filled.pattern] - distances) / 2
    return table


def moments(normals: Normals, data: Floats, weights: Floats) -> Moments:
    """The expected moments of the whole rows under `normals`, with (K, T) weights."""
    sums, squares = np.zeros(normals.means.shape), np.zeros(normals.precisions.shape)
    if normals.diagonal:
        missing = np.isnan(data)
        for state, (mean, precision) in enumerate(zip(normals.means, diagonals(normals.precisions), strict=True)):
            deviations = np.where(missing, 0.0, data - mean)
            sums[state] = weights[state] @ deviations
            squares[state, :, 0] = weights[state] @ (deviations**2 + missing / precision)
    else:
        for filled in _completions(normals, data):
            weight, places = weights[filled.state, filled.rows], filled.places
            sums[filled.state] += weight @ filled.deviations
            squares[filled.state] += (filled.deviations.T * weight) @ filled.deviations
            doubt = filled.doubt * np.bincount(filled.pattern, weight)[:, None, None]
            np.add.at(squares[filled.state], (places[:, :, None], places[:, None, :]), doubt)
    return Moments.about(normals.means, weights.sum(axis=1), sums, squares)
