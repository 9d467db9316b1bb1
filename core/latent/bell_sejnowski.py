"""Bell and Sejnowski's rule: stochastic gradient ascent on the logistic likelihood, one sample at a time."""

import math

import numpy as np

from inferlab.core.arrays import Floats, Ints
from inferlab.core.compiled import inlined, kernel


@inlined
def _invert(matrix: Floats, inverse: Floats) -> None:
    """Gauss-Jordan elimination with pivoting, which spoils `matrix`. At these sizes LAPACK's set-up costs far more."""
    size = len(matrix)
    for i in range(size):
        for j in range(size):
            inverse[i, j] = i == j
    for column in range(size):
        pivot = column
        for i in range(column + 1, size):
            if abs(matrix[i, column]) > abs(matrix[pivot, column]):
                pivot = i
        factor = 1 / matrix[pivot, column]
        for j in range(size):
            matrix[pivot, j], matrix[column, j] = matrix[column, j], matrix[pivot, j] * factor
            inverse[pivot, j], inverse[column, j] = inverse[column, j], inverse[pivot, j] * factor
        for i in range(size):
            factor = matrix[i, column] if i != column else 0.0
            for j in range(size):
                matrix[i, j] -= factor * matrix[column, j]
                inverse[i, j] -= factor * inverse[column, j]


@kernel
def visit(start: Floats, samples: Floats, order: Ints, rate: float) -> Floats:
    """W after W += rate × ((1 - 2 g(W x)) xᵀ + (Wᵀ)⁻¹) for each row x of `samples` in turn; g is the sigmoid."""
    size, unmixing = len(start), start.copy()
    work, inverse = np.empty((size, size)), np.empty((size, size))
    for index in order:
        for i in range(size):
            for j in range(size):
                work[i, j] = unmixing[i, j]
        _invert(work, inverse)
        for i in range(size):
            output = 0.0
            for j in range(size):
                output += unmixing[i, j] * samples[index, j]
            pull = 1 - 2 / (1 + math.exp(-output))
            for j in range(size):
                unmixing[i, j] += rate * (pull * samples[index, j] + inverse[j, i])
    return unmixing
