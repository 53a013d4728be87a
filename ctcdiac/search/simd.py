"""Eight floats at a time, for Numba.

The loops that need this are too short for the compiler to vectorize by itself. LLVM turns these operations
into whatever the processor has. None checks its bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 8

_FLOATS, _INDEX = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)


class Vector(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


_VECTOR = Vector()
register_model(Vector)(lambda manager, type_: models.PrimitiveModel(manager, type_, _FLOATS))


def _operation(result: Any, emit: Callable[..., Any], *parameters: Any) -> tuple[Any, Callable[..., Any]]:
    """`emit` gets a builder and the arguments, with a pointer in place of each contiguous array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = [
            context.make_array(type_)(context, builder, arg).data if isinstance(type_, types.Array) else arg
            for type_, arg in zip(signature.args, args, strict=True)
        ]
        return emit(builder, *values)

    return result(*parameters), generate


def _pointer(builder: Any, data: Any, start: Any) -> Any:
    return builder.bitcast(builder.gep(data, [start]), _FLOATS.as_pointer())


def _shuffle(builder: Any, a: Any, b: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(_INDEX, LANES)(list(lanes)))


@intrinsic
def load(context: Any, array: Any, start: Any) -> Any:
    """`array.flat[start : start + LANES]`"""
    return _operation(_VECTOR, lambda b, data, at: b.load(_pointer(b, data, at), align=4), array, types.int64)


@intrinsic
def store(context: Any, array: Any, start: Any, vector: Any) -> Any:
    def emit(builder: Any, data: Any, at: Any, values: Any) -> Any:
        builder.store(values, _pointer(builder, data, at), align=4)
        return ir.IntType(1)(0)

    return _operation(types.boolean, emit, array, types.int64, _VECTOR)


@intrinsic
def gather(context: Any, array: Any, base: Any, indices: Any, start: Any) -> Any:
    """`array.flat[base + indices[start : start + LANES]]`, for int64 indices."""

    def emit(builder: Any, data: Any, base: Any, indices: Any, start: Any) -> Any:
        row, indices, vector = builder.gep(data, [base]), builder.gep(indices, [start]), _FLOATS(None)
        for lane in map(_INDEX, range(LANES)):
            value = builder.load(builder.gep(row, [builder.load(builder.gep(indices, [lane]))]))
            vector = builder.insert_element(vector, value, lane)
        return vector

    return _operation(_VECTOR, emit, array, types.int64, indices, types.int64)


@intrinsic
def splat(context: Any, value: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        first = builder.insert_element(_FLOATS(None), value, _INDEX(0))
        return _shuffle(builder, first, first, [0] * LANES)

    return _operation(_VECTOR, emit, types.float32)


@intrinsic
def shift_in(context: Any, before: Any, vector: Any) -> Any:
    """The last lane of `before`, then all but the last of `vector`."""
    lanes = range(LANES - 1, 2 * LANES - 1)
    return _operation(_VECTOR, lambda b, x, y: _shuffle(b, x, y, lanes), _VECTOR, _VECTOR)


@intrinsic
def least(context: Any, a: Any, b: Any) -> Any:
    """The lesser in each lane. Neither may be NaN."""

    def emit(builder: Any, x: Any, y: Any) -> Any:
        signature = ir.FunctionType(_FLOATS, [_FLOATS, _FLOATS])
        minimum = cgutils.get_or_insert_function(builder.module, signature, f"llvm.minnum.v{LANES}f32")
        return builder.call(minimum, [x, y], fastmath=["nnan", "nsz"])

    return _operation(_VECTOR, emit, _VECTOR, _VECTOR)


@intrinsic
def above(context: Any, a: Any, b: Any) -> Any:
    """A bit for each lane in which `a` is greater than `b`, or either is NaN."""

    def emit(builder: Any, x: Any, y: Any) -> Any:
        return builder.zext(builder.bitcast(builder.fcmp_unordered(">", x, y), ir.IntType(LANES)), ir.IntType(64))

    return _operation(types.uint64, emit, _VECTOR, _VECTOR)


def _define(symbol: Any, instruction: str) -> None:
    @intrinsic
    def apply(context: Any, a: Any, b: Any) -> Any:
        return _operation(_VECTOR, lambda b, x, y: getattr(b, instruction)(x, y), _VECTOR, _VECTOR)

    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _VECTOR else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
