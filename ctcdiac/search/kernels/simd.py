"""Eight floats at a time, for loops that are too short for the compiler to vectorize.

Each operation is given twice: as the LLVM that kernels run, which checks no bounds, and as plain NumPy.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from ...runtime.jit import native

LANES = 8

_FLOATS, _INDEX = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)


class Vector(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


_VECTOR = Vector()
register_model(Vector)(lambda manager, type_: models.PrimitiveModel(manager, type_, _FLOATS))


def _llvm(emit: Callable[..., Any], result: Any, *parameters: Any) -> tuple[Any, Callable[..., Any]]:
    """`emit` gets a builder and the arguments, with a pointer in place of each array."""
    arrays = [kind for kind in parameters if isinstance(kind, types.Array)]
    if any(kind.layout != "C" for kind in arrays) or (arrays and arrays[0].dtype != types.float32):
        raise TypeError(f"the array must be contiguous and of float32, got {arrays}")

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


def _load(builder: Any, data: Any, start: Any) -> Any:
    return builder.load(_pointer(builder, data, start), align=4)


@native(lambda _, array, start: _llvm(_load, _VECTOR, array, types.int64))
def load(array: np.ndarray, start: int) -> np.ndarray:
    return array.flat[start : start + LANES]


def _store(builder: Any, data: Any, start: Any, vector: Any) -> Any:
    builder.store(vector, _pointer(builder, data, start), align=4)
    return ir.IntType(1)(0)


@native(lambda _, array, start, vector: _llvm(_store, types.boolean, array, types.int64, _VECTOR))
def store(array: np.ndarray, start: int, vector: np.ndarray) -> None:
    array.flat[start : start + LANES] = vector


def _prefetch(builder: Any, data: Any, start: Any) -> Any:
    pointer = builder.bitcast(builder.gep(data, [start]), ir.IntType(8).as_pointer())
    signature = ir.FunctionType(ir.VoidType(), [pointer.type, _INDEX, _INDEX, _INDEX])
    builder.call(
        builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], signature), [pointer, *map(_INDEX, (0, 3, 1))]
    )
    return ir.IntType(1)(0)


@native(lambda _, array, start: _llvm(_prefetch, types.boolean, array, types.int64))
def prefetch(array: np.ndarray, start: int) -> None:
    """Ask for memory that will soon be read. It may lie past the array's end."""


def _gather(builder: Any, data: Any, base: Any, indices: Any, start: Any) -> Any:
    row, indices, vector = builder.gep(data, [base]), builder.gep(indices, [start]), _FLOATS(None)
    for lane in map(_INDEX, range(LANES)):
        value = builder.load(builder.gep(row, [builder.load(builder.gep(indices, [lane]))]))
        vector = builder.insert_element(vector, value, lane)
    return vector


@native(lambda _, array, base, indices, start: _llvm(_gather, _VECTOR, array, types.int64, indices, types.int64))
def gather(array: np.ndarray, base: int, indices: np.ndarray, start: int) -> np.ndarray:
    """`indices` must be int64."""
    return array.flat[base + indices[start : start + LANES]]


def _splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_FLOATS(None), value, _INDEX(0))
    return _shuffle(builder, first, first, [0] * LANES)


@native(lambda _, value: _llvm(_splat, _VECTOR, types.float32))
def splat(value: float) -> np.ndarray:
    return np.full(LANES, value, np.float32)


def _shift_in(builder: Any, before: Any, vector: Any) -> Any:
    return _shuffle(builder, before, vector, range(LANES - 1, 2 * LANES - 1))


@native(lambda _, before, vector: _llvm(_shift_in, _VECTOR, _VECTOR, _VECTOR))
def shift_in(before: np.ndarray, vector: np.ndarray) -> np.ndarray:
    return np.append(before[-1], vector[:-1])


def _least(builder: Any, a: Any, b: Any) -> Any:
    signature = ir.FunctionType(_FLOATS, [_FLOATS, _FLOATS])
    minimum = builder.module.declare_intrinsic(f"llvm.minnum.v{LANES}f32", fnty=signature)
    return builder.call(minimum, [a, b], fastmath=["nnan", "nsz"])


@native(lambda _, a, b: _llvm(_least, _VECTOR, _VECTOR, _VECTOR))
def least(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Neither may hold NaN."""
    return np.minimum(a, b)


def _greatest(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@native(lambda _, a, b: _llvm(_greatest, _VECTOR, _VECTOR, _VECTOR))
def greatest(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Where either is NaN, it gives `b`."""
    return np.where(a > b, a, b)


def _reduce(combine: Callable[..., Any], builder: Any, vector: Any) -> Any:
    for step in (4, 2, 1):
        vector = combine(builder, vector, _shuffle(builder, vector, vector, [lane ^ step for lane in range(LANES)]))
    return builder.extract_element(vector, _INDEX(0))


@native(lambda _, vector: _llvm(partial(_reduce, _greatest), types.float32, _VECTOR))
def top(vector: np.ndarray) -> float:
    """The greatest lane."""
    return vector.max()


@native(lambda _, vector: _llvm(partial(_reduce, ir.IRBuilder.fadd), types.float32, _VECTOR))
def add_up(vector: np.ndarray) -> float:
    return vector.sum()


def _two_to(builder: Any, powers: Any) -> Any:
    whole = ir.VectorType(_INDEX, LANES)
    return builder.bitcast(builder.shl(builder.add(builder.fptosi(powers, whole), whole(127)), whole(23)), _FLOATS)


@native(lambda _, powers: _llvm(_two_to, _VECTOR, _VECTOR))
def two_to(powers: np.ndarray) -> np.ndarray:
    """They must be whole numbers, from -127, which gives 0, to 127."""
    return np.where(powers > -127, np.exp2(powers), np.float32(0))


def _above(builder: Any, a: Any, b: Any) -> Any:
    return builder.zext(builder.bitcast(builder.fcmp_unordered(">", a, b), ir.IntType(LANES)), ir.IntType(64))


@native(lambda _, a, b: _llvm(_above, types.uint64, _VECTOR, _VECTOR))
def above(a: np.ndarray, b: np.ndarray) -> int:
    """A bit for each lane in which `a` is greater than `b`, or either is NaN."""
    return int(np.packbits(~(a <= b), bitorder="little")[0])


@native(lambda _, bits: _llvm(lambda builder, x: builder.cttz(x, ir.IntType(1)(0)), types.uint64, types.uint64))
def lowest_bit(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


def _define(symbol: Any, emit: Callable[..., Any]) -> None:
    apply = intrinsic(lambda _, a, b: _llvm(emit, _VECTOR, _VECTOR, _VECTOR))
    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _VECTOR else None)


_define(operator.add, partial(ir.IRBuilder.fadd, flags=["contract"]))
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, partial(ir.IRBuilder.fmul, flags=["contract"]))
