"""Arithmetic on eight numbers at once, for kernels whose loops are too short to vectorise.

An array is in lanes if its last axis is padded to whole blocks of eight. Inside a kernel,
`as_lanes` shows each block as one value, which stays in the processor's vector registers.
`+`, `-`, `*`, `/` and the functions here work lane by lane.

This writes LLVM IR through numba's internals, which may change in any release, so pyproject.toml
caps numba at the tested version. It stays because plain numba kernels cannot keep so short a loop
in vector registers, and make the paper's run much slower: see docs/benchmarks.md. Before raising
the cap, run the tests and `make fidelity`.

numba's cache does not notice a change to this file. After one, delete `__pycache__`.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen, config
from numba.extending import lower_builtin, models, register_model, type_callable

from cod_lib.learners._compiling import compiled

WIDTH = 8
_FEATURES = config.CPU_FEATURES or codegen.get_host_cpu_features()  # type: ignore[attr-defined]
# Sums under way at once. More keep the multipliers busier, if there are registers to hold them.
AT_ONCE = 8 if "+avx512f" in _FEATURES else 4
_BYTES = 8 * WIDTH
_LN_2, _LOG2_E = math.log(2), 1 / math.log(2)
_ROUNDER = 1.5 * 2.0**52  # a sum with this has no bits left for a fraction
_FLOATS, _INTEGERS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.IntType(64), WIDTH)
_POSITIONS = ir.VectorType(cgutils.int32_t, WIDTH)


# Kernels on lanes allocate nothing, so they can do without numba's slow counting of references.
on_lanes = compiled(_nrt=False, error_model="numpy")
inlined = compiled(_nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)
intrinsic: Callable[[Callable], Any] = extending.intrinsic  # its first argument is numba's own


def padded(length: int) -> int:
    return -(-length // WIDTH) * WIDTH


def zero_lanes(*shape: int) -> np.ndarray:
    """Zeros in lanes, placed so that no block straddles two cache lines."""
    shape = (*shape[:-1], padded(shape[-1]))
    size = math.prod(shape)
    spare = np.zeros(size + WIDTH)
    return spare[-spare.ctypes.data % _BYTES // 8 :][:size].reshape(shape)


def in_lanes(values: np.ndarray) -> np.ndarray:
    """A copy, padded with 0."""
    lanes = zero_lanes(*values.shape)
    lanes[..., : values.shape[-1]] = values
    return lanes


def in_panels(X: np.ndarray) -> np.ndarray:
    """A copy with a row in each lane: its axes are the block of rows, the column and the lane."""
    panels, whole = zero_lanes(padded(len(X)) // WIDTH, X.shape[1], WIDTH), len(X) // WIDTH
    rows = panels.transpose(0, 2, 1)
    rows[:whole] = X[: whole * WIDTH].reshape(whole, WIDTH, X.shape[1])
    rows[whole:, : len(X) % WIDTH] = X[whole * WIDTH :]
    return panels


class _Lanes(types.Type):
    """numba's name for `WIDTH` floats."""


_LANES = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


@intrinsic
def as_lanes(_: Any, array: Any) -> Any:
    """A view by blocks of a kernel's argument, which must be in lanes and contiguous."""
    if array.layout != "C" or array.dtype != types.float64:
        return None
    kind = types.Array(_LANES, array.ndim, "C", aligned=False)

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        source = context.make_array(array)(context, builder, arguments[0])
        view = context.make_array(kind)(context, builder)
        *outer, length = cgutils.unpack_tuple(builder, source.shape)
        shape = [*outer, builder.udiv(length, length.type(WIDTH))]
        strides = [*cgutils.unpack_tuple(builder, source.strides)[:-1], length.type(_BYTES)]
        data = builder.bitcast(source.data, view.data.type)
        context.populate_array(
            view, data=data, shape=shape, strides=strides, itemsize=_BYTES, meminfo=None
        )
        return view._getvalue()

    return kind(array), emit


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """The same number in every lane."""
    return _LANES(number), _lane_by_lane(lambda _, lanes: lanes)


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a < b, and `otherwise` in the rest."""
    return _LANES(a, b, then, otherwise), _lane_by_lane(_if_less)


@intrinsic
def greater(_: Any, a: Any, b: Any) -> Any:
    return _LANES(a, b), _lane_by_lane(_greater)


@intrinsic
def lesser(_: Any, a: Any, b: Any) -> Any:
    return _LANES(a, b), _lane_by_lane(lambda builder, a, b: _if_less(builder, b, a, b, a))


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    return types.float64(lanes), _across_lanes(ir.IRBuilder.fadd)


@intrinsic
def greatest(_: Any, lanes: Any) -> Any:
    return types.float64(lanes), _across_lanes(_greater)


@intrinsic
def _power_of_two(_: Any, whole: Any) -> Any:
    """2 to the power of whole numbers within ±1022, written straight into the exponent's bits."""

    def emit(_context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        biased = builder.fadd(arguments[0], _FLOATS([2.0**52 + 1023] * WIDTH))
        bits = builder.shl(builder.bitcast(biased, _INTEGERS), _INTEGERS([52] * WIDTH))
        return builder.bitcast(bits, _FLOATS)

    return whole(whole), emit


@intrinsic
def prefetch(_: Any, array: Any, row: Any) -> Any:
    """Have the processor start to load a row, up to three cache lines, without waiting for it."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        source = context.make_array(array)(context, builder, arguments[0])
        start = builder.mul(arguments[1], builder.extract_value(source.strides, 0))
        options = [cgutils.int32_t(n) for n in (0, 3, 1)]  # to read, into every cache, as data
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for line in range(3):
            offset = builder.add(start, start.type(64 * line))
            address = cgutils.pointer_add(builder, source.data, offset, cgutils.voidptr_t)
            builder.call(function, [address, *options])

    return types.none(array, types.intp), emit


def _if_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def _greater(builder: Any, a: Any, b: Any) -> Any:
    return _if_less(builder, a, b, b, a)


def _lane_by_lane(instruction: Callable) -> Callable:
    """Code for an instruction on lanes, in which a plain number stands for itself in each."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def widen(value: Any, kind: Any) -> Any:
            if kind == _LANES:
                return value
            number = context.cast(builder, value, kind, types.float64)
            first = builder.insert_element(_FLOATS(None), number, cgutils.int32_t(0))
            return builder.shuffle_vector(first, first, _POSITIONS(None))

        return instruction(builder, *map(widen, arguments, signature.args))

    return emit


def _across_lanes(instruction: Callable) -> Callable:
    """Code that combines the lanes in pairs until one number is left."""

    def emit(_context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        (lanes,) = arguments
        for gap in (4, 2, 1):
            partners = _POSITIONS([lane ^ gap for lane in range(WIDTH)])
            lanes = instruction(builder, lanes, builder.shuffle_vector(lanes, lanes, partners))
        return builder.extract_element(lanes, cgutils.int32_t(0))

    return emit


def _define(operation: Callable, instruction: Callable) -> None:
    emit = _lane_by_lane(partial(instruction, flags=["contract"]))  # a · b + c may be one step
    type_callable(operation)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
    for kinds in (_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes):
        lower_builtin(operation, *kinds)(emit)


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.iadd, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.isub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)


@inlined
def exp_as_fraction(x: Any, limit: float) -> tuple[Any, Any]:
    """A numerator and a denominator for exp(x), to 14 digits, with `x` held within ±`limit`."""
    # exp(x) is 2ᵏ · exp(r) for a small r, and exp(r) is Padé's (even + odd) / (even − odd).
    x = lesser(greater(x, -limit), limit)
    k = (x * _LOG2_E + _ROUNDER) - _ROUNDER
    r = x - k * _LN_2
    square = r * r
    even = 30240 + square * (3360 + square * 30)
    odd = r * (15120 + square * (420 + square))
    return _power_of_two(k) * (even + odd), even - odd


@inlined
def exp(x: Any) -> Any:
    """Never less than exp(−300), which is as good as 0, and whose square is still a float."""
    above, below = exp_as_fraction(x, 300.0)
    return above / below


@inlined
def dot_products(A: np.ndarray, first: int, B: np.ndarray, j: int, depth: int) -> tuple[Any, ...]:
    """`AT_ONCE` rows of the panels `A` times the rows of panel `B[j]`, over `depth` columns."""
    columns, i, lane = as_lanes(B), first // WIDTH, first % WIDTH
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = spread(0.0)
    for c in range(depth):
        b = columns[j, c, 0]
        s0, s1 = s0 + A[i, c, lane] * b, s1 + A[i, c, lane + 1] * b
        s2, s3 = s2 + A[i, c, lane + 2] * b, s3 + A[i, c, lane + 3] * b
        if AT_ONCE == 8:
            s4, s5 = s4 + A[i, c, 4] * b, s5 + A[i, c, 5] * b
            s6, s7 = s6 + A[i, c, 6] * b, s7 + A[i, c, 7] * b
    return s0, s1, s2, s3, s4, s5, s6, s7
