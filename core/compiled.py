"""How loops are compiled: the `kernel` decorator, and vectors of eight floats for use inside kernels.

numba's own vectoriser pays a set-up cost at each inner loop, which dominates when a loop runs over a few dozen
states. The intrinsics here name the vector operations outright, and LLVM maps them to whatever width the processor
has. numba's cache does not notice an edit to this file: delete the `__pycache__` folders after one.
"""

import math
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic, models, register_model

from inferlab.core.arrays import Floats

LANES = 8
Vector = Any  # LANES floats; exists only inside a kernel
_scratch = threading.local()
_Function = TypeVar("_Function", bound=Callable[..., Any])


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's cache, without setting up the compiler before a load: that is half the time of a small command.

    It stands on numba's internals, which is why pyproject.toml holds numba to the versions that were tested.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        return self._load_overload(signature, context)


def _compiled(function: _Function, **options: Any) -> _Function:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # neither the installation nor the user's home can be written to
        compiled._cache = _Cache(function)
    return cast(_Function, compiled)


def kernel(function: _Function) -> _Function:
    """Compile on first use, cache on disk, release the GIL, and divide by zero as NumPy does."""
    return _compiled(function)


def borrowing(function: _Function) -> _Function:
    """A `kernel` that allocates nothing, so it need not count references: with many arrays, that is most of a call."""
    return _compiled(function, _nrt=False)


def inlined(function: _Function) -> _Function:
    """A small helper that is compiled into each kernel that calls it."""
    options = {"error_model": "numpy", "forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(_Function, numba.njit(**options)(function))


def aligned(rows: int, columns: int) -> Floats:
    """An uninitialised array whose rows are padded to whole vectors and start on cache lines."""
    width = -(-columns // LANES) * LANES
    memory = np.empty(rows * width + LANES)
    offset = -memory.__array_interface__["data"][0] // 8 % LANES
    return memory[offset : offset + rows * width].reshape(rows, width)


def scratch(name: str, rows: int, columns: int) -> Floats:
    """Like `aligned`, but each thread gets the same memory back for the same name.

    Fresh memory is mapped page by page as it is touched, which can cost more than the loop that fills it.
    """
    width, held = -(-columns // LANES) * LANES, _scratch.__dict__
    if name not in held or len(held[name]) < rows * width:
        held[name] = aligned(rows, width).ravel()
    memory: Floats = held[name]
    return memory[: rows * width].reshape(rows, width)


def padded(table: Floats, name: str | None = None) -> Floats:
    """A copy of a 2-D table in the layout of `aligned`, padded with zeros: in `scratch` if it is given a name."""
    out = aligned(*table.shape) if name is None else scratch(name, *table.shape)
    out.fill(0.0)
    out[:, : table.shape[1]] = table
    return out


_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _VectorType(types.Type):
    pass


_vector = _VectorType("inferlab.vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    row, column = (context.cast(builder, values[k], signature.args[k], types.intp) for k in (1, 2))
    offset = builder.add(builder.mul(row, builder.extract_value(array.shape, 1)), column)
    return builder.bitcast(builder.gep(array.data, [offset]), _VECTOR.as_pointer())


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), LANES), lanes))


def _broadcast(builder: Any, value: Any) -> Any:
    return _shuffle(builder, builder.insert_element(ir.Constant(_VECTOR, None), value, cgutils.int32_t(0)), [0] * LANES)


def _load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """array[row, column : column + LANES] of a C-ordered array."""
    return _vector(array, row, column), lambda c, b, s, v: b.load(_address(c, b, s, v), align=8, typ=_VECTOR)


def _store(_: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
    """array[row, column : column + LANES] = vector."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[3], _address(context, builder, signature, values), align=8)
        return context.get_dummy_value()

    return types.none(array, row, column, vector), generate


def _splat(_: Any, value: Any) -> Any:
    """One float in every lane."""
    return _vector(types.float64), lambda c, builder, s, v: _broadcast(builder, v[0])


def _lane(_: Any, vector: Any, index: Any) -> Any:
    """vector[index] in every lane."""
    return _vector(vector, types.intp), lambda c, builder, s, v: _broadcast(builder, builder.extract_element(*v))


def _add(_: Any, a: Any, b: Any) -> Any:
    """a + b, fused with a product that feeds it where the processor can."""
    return _vector(a, b), lambda c, builder, s, v: builder.fadd(*v, flags=["contract"])


def _multiply(_: Any, a: Any, b: Any) -> Any:
    """a × b."""
    return _vector(a, b), lambda c, builder, s, v: builder.fmul(*v, flags=["contract"])


def _reciprocal(_: Any, a: Any) -> Any:
    """1 / a."""
    return _vector(a), lambda c, builder, s, v: builder.fdiv(ir.Constant(_VECTOR, [1.0] * LANES), v[0])


def _if_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then` if a > b else `otherwise`."""
    return _vector(a, b, then, otherwise), lambda c, b, s, v: b.select(b.fcmp_ordered(">", *v[:2]), *v[2:])


def _total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums = values[0]
        for distance in (4, 2, 1):
            sums = builder.fadd(sums, _shuffle(builder, sums, [lane ^ distance for lane in range(LANES)]))
        return builder.extract_element(sums, cgutils.int32_t(0))

    return types.float64(vector), generate


def _as_exponent(_: Any, vector: Any) -> Any:
    """The floats whose exponent fields are the lowest bits of these."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = ir.VectorType(ir.IntType(64), LANES)
        return builder.bitcast(builder.shl(builder.bitcast(values[0], bits), ir.Constant(bits, [52] * LANES)), _VECTOR)

    return _vector(vector), generate


load, store, splat, lane, add, multiply, reciprocal, if_greater, total, as_exponent = map(
    intrinsic, (_load, _store, _splat, _lane, _add, _multiply, _reciprocal, _if_greater, _total, _as_exponent)
)

_ROUNDER = 1.5 * 2**52 + 1023  # adding this rounds to a whole number, and leaves it in the lowest bits with the bias
_LOG_TWO = 0.6931471803691238, 1.9082149292705877e-10  # in two parts, so that multiples of the first are exact
_SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))


@inlined
def exp(x: Vector, lowest: float) -> Vector:
    """e^x to the last digit or two for `lowest` <= x <= 0, and 0 below. `lowest` is at least -708.

    e^x = 2^n e^r, with r small enough for a short series. NumPy's is several times slower without AVX-512.
    """
    rounded = add(multiply(x, splat(1 / math.log(2))), splat(_ROUNDER))
    n = add(rounded, splat(-_ROUNDER))
    r = add(add(x, multiply(n, splat(-_LOG_TWO[0]))), multiply(n, splat(-_LOG_TWO[1])))
    series = splat(0.0)
    for term in _SERIES:
        series = add(multiply(series, r), splat(term))
    return if_greater(splat(lowest), x, splat(0.0), multiply(series, as_exponent(rounded)))
