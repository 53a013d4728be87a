"""Matrices of one byte a weight, and linear layers that multiply them twice as fast as floats."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from .layers import replace

LARGE = 1 << 14  # weights in a matrix; a smaller one is not worth rounding


def quantize(matrix: Tensor, largest: int = 127) -> tuple[Tensor, Tensor]:
    """Bytes within ±`largest`, and a scale for each row, whose product is close to `matrix`."""
    scales = matrix.abs().amax(1, keepdim=True).clamp(min=1e-12) / largest
    return (matrix / scales).round_().to(torch.int8), scales


class Int8Linear(nn.Module):
    """Stands in for an `nn.Linear` on an x86 CPU. Each input is rounded to bytes over its own range."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        # Seven bits, because AVX2 adds pairs of products in 16-bit integers, which must not saturate.
        weight, scales = quantize(linear.weight.detach(), 63)
        self.packed, self.scales, self.bias = _pack(weight), scales.ravel(), linear.bias.detach()
        self.zeros = torch.zeros(len(weight), dtype=torch.long)

    def forward(self, x: Tensor) -> Tensor:
        low, high = (float(bound) for bound in x.aminmax())
        step = (max(high, 0) - min(low, 0)) / 254 or 1.0
        zero = math.ceil(-min(low, 0) / step)
        rounded = torch.add(zero + 0.5, x, alpha=1 / step).short().byte()  # faster than byte() alone
        return torch.ops.onednn.qlinear_pointwise(
            rounded, step, zero, self.packed, self.scales, self.zeros, self.bias, 1.0, 0, torch.float32, "none", [], ""
        )

    def __getstate__(self) -> dict[str, Any]:
        """A packed matrix has the layout that suits one processor, and does not pickle."""
        return vars(self) | {"packed": self.packed.to_dense().T.contiguous()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, packed=_pack(state["packed"]))


def use_int8(network: nn.Module) -> None:
    """Speed up the large linear layers of a network that will run on the CPU, where this one can."""
    if torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        replace(network, nn.Linear, lambda layer: Int8Linear(layer) if layer.weight.numel() > LARGE else layer)


def _pack(weight: Tensor) -> Tensor:
    return torch.ops.onednn.qlinear_prepack(weight, None)
