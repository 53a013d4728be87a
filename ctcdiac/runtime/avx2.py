"""Products of byte matrices on one AVX2 core.

On such a processor torch rearranges the weights at every call, which takes as long as multiplying them by 50 rows.
Here they are arranged once. Processors with wider instructions for bytes are better left to torch.
"""

from typing import Any

import numba
import numpy as np
import torch
from llvmlite import ir
from numba.core import cgutils, codegen
from numba.extending import intrinsic
from torch import Tensor

from .jit import COMPILED, in_place

LANES = 8
ROWS, COLUMNS = 5, 2 * LANES  # of a tile, whose sums stay in registers
CACHED = 1 << 17  # bytes of input that stay in the cache while the weights stream past

_FEATURES = codegen.get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES
SUITS = COMPILED and {"+avx2", "+avxvnni", "+avx512bw"}.intersection(_FEATURES.split(",")) == {"+avx2"}


class Panels:
    """Weights of seven bits, [outputs, inputs], with a scale and a bias for each output."""

    def __init__(self, weight: Tensor, scales: Tensor, bias: Tensor) -> None:
        # [panels, inputs / 4, COLUMNS]: a lane of a register holds four neighbouring bytes. Torch aligns the copy.
        self.quads = weight.contiguous().view(torch.int32).unflatten(0, (-1, COLUMNS)).mT.contiguous().numpy()
        self.sums, self.scales, self.bias = weight.numpy().sum(1, np.int32), scales.numpy(), bias.numpy()

    @staticmethod
    def fit(outputs: int, inputs: int) -> bool:
        return SUITS and outputs % COLUMNS == inputs % 4 == 0

    def multiply(self, rounded: np.ndarray, step: float, zero: int) -> np.ndarray:
        """The layer's output for `(rounded - zero) * step`, where `rounded` is [rows, inputs] of unsigned bytes."""
        padded = np.concatenate([rounded, np.zeros((-len(rounded) % ROWS, rounded.shape[1]), np.uint8)])
        out = np.empty((len(padded), len(self.bias)), np.float32)
        _multiply(padded.view(np.int32), self.quads, -zero * self.sums, np.float32(step) * self.scales, self.bias, out)
        return out[: len(rounded)]


@in_place
def _multiply(
    rows: np.ndarray, panels: np.ndarray, starts: np.ndarray, scales: np.ndarray, bias: np.ndarray, out: np.ndarray
) -> None:
    block = ROWS * max(CACHED // (4 * ROWS * rows.shape[1]), 1)
    for first in range(0, len(rows), block):
        for panel in range(len(panels)):
            for top in range(first, min(first + block, len(rows)), ROWS):
                _tile(rows[top:], panels[panel], starts, scales, bias, out[top:], panel * COLUMNS)


@intrinsic
def _tile(typing_context: Any, rows: Any, panel: Any, starts: Any, scales: Any, bias: Any, out: Any, left: Any) -> Any:
    """out[r, c] = (starts[c] + rows[r] · panel[:, c - left]) * scales[c] + bias[c], for ROWS r and COLUMNS c."""
    octets, shorts, ints = (ir.VectorType(ir.IntType(bits), 256 // bits) for bits in (8, 16, 32))
    floats, index = ir.VectorType(ir.FloatType(), LANES), ir.IntType(64)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        arrays = zip(signature.args[:-1], args, strict=False)
        rows, panel, starts, scales, bias, out = (context.make_array(kind)(context, builder, a) for kind, a in arrays)

        def at(array: Any, kind: Any, *place: Any) -> Any:
            shape, strides = (cgutils.unpack_tuple(builder, sizes) for sizes in (array.shape, array.strides))
            first = cgutils.get_item_pointer2(context, builder, array.data, shape, strides, "C", place)
            return builder.bitcast(first, kind.as_pointer())

        def load(array: Any, kind: Any, *place: Any) -> Any:
            return builder.load(at(array, kind, *place), align=4)

        def multiply_pairs(name: str, kind: Any, a: Any, b: Any) -> Any:
            """Neighbouring products, added."""
            function = ir.FunctionType(kind, [a.type, b.type])
            return builder.call(
                cgutils.get_or_insert_function(builder.module, function, f"llvm.x86.avx2.{name}"), [a, b]
            )

        columns = {lane: builder.add(args[-1], index(lane)) for lane in range(0, COLUMNS, LANES)}
        totals = {
            (row, lane): cgutils.alloca_once_value(builder, load(starts, ints, column))
            for row in range(ROWS)
            for lane, column in columns.items()
        }
        with cgutils.for_range(builder, builder.extract_value(rows.shape, 1)) as loop:
            for (row, lane), total in totals.items():
                quad = builder.insert_element(ints(None), load(rows, ints.element, index(row), loop.index), index(0))
                inputs = builder.bitcast(builder.shuffle_vector(quad, quad, ints(None)), octets)
                twos = multiply_pairs("pmadd.ub.sw", shorts, inputs, load(panel, octets, loop.index, index(lane)))
                fours = multiply_pairs("pmadd.wd", ints, twos, shorts([1] * shorts.count))
                builder.store(builder.add(builder.load(total), fours), total)
        for (row, lane), total in totals.items():
            scaled = builder.fmul(builder.sitofp(builder.load(total), floats), load(scales, floats, columns[lane]))
            biased = builder.fadd(scaled, load(bias, floats, columns[lane]))
            builder.store(biased, at(out, floats, index(row), columns[lane]), align=4)
        return context.get_dummy_value()

    return numba.void(rows, panel, starts, scales, bias, out, left), emit
