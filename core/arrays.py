"""Array types, and the handling of probability tables that every model shares."""

from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inferlab.core.errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Array = NDArray[Any]
T = TypeVar("T")


def frozen(values: ArrayLike) -> Floats:
    """A read-only float copy."""
    array = np.array(values, dtype=np.float64, order="C")
    array.flags.writeable = False
    return array


def numbers(values: Any, complaint: str, order: Literal["C", "F"] | None = None) -> Floats:
    """A caller's data as floats, with NaN for None and for masked entries. It is copied only if it must be."""
    try:
        if np.iscomplexobj(values):
            raise TypeError
        if type(values) is not np.ndarray and np.ma.isMaskedArray(values):  # the first test spares importing np.ma
            values = np.ma.filled(values.astype(np.float64), np.nan)
        return np.asarray(values, dtype=np.float64, order=order)
    except (TypeError, ValueError, OverflowError):
        raise InputError(complaint) from None


@np.errstate(divide="ignore")
def log(values: ArrayLike) -> Floats:
    """The natural logarithm, with log 0 = -inf and no warning."""
    return np.asarray(np.log(values), dtype=np.float64)


def distributions(name: str, values: ArrayLike, dimensions: int) -> Floats:
    """A read-only copy of a distribution (1 dimension) or of one distribution a row (2), checked."""
    expected = "a list of probabilities" if dimensions == 1 else "rows of probabilities, all of one length"
    array = frozen(numbers(values, f"{name} must be {expected}"))
    if array.ndim != dimensions or array.size == 0:
        raise InputError(f"{name} must be {expected}, but has shape {array.shape}")
    if not (array.min() >= 0 and array.max() <= 1 + 1e-6):
        raise InputError(f"{name} holds {array[~((array >= 0) & (array <= 1))][0]}; probabilities lie between 0 and 1")
    sums = array.sum(axis=-1, keepdims=True)
    errors = np.abs(sums - 1)
    worst = errors.argmax()
    if errors.flat[worst] > 1e-5:
        place = name if dimensions == 1 else f"row {worst + 1} of {name}"
        raise InputError(f"{place} sums to {sums.flat[worst]:.6g}; it must sum to 1")
    return frozen(array / sums) if errors.flat[worst] > 1e-12 else array


def unchecked(kind: type[T], **fields: Any) -> T:
    """Build a frozen model from parts known to be valid. Checking them costs as much as a small EM iteration."""
    model = object.__new__(kind)
    model.__dict__.update(fields)
    return model


def cumulative(table: Floats) -> Floats:
    """Running sums along each row, ending at exactly 1, for drawing by inversion."""
    sums = np.cumsum(table, axis=-1)
    return np.asarray(sums / sums[..., -1:])
