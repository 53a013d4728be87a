"""Matrices of one byte a weight, and linear layers that multiply them twice as fast as floats."""

import math
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from .avx2 import Panels
from .jit import COMPILED, in_place
from .layers import inference, linear, replace

LARGE = 1 << 14  # weights in a matrix; a smaller one is not worth rounding


def quantize(matrix: Tensor, largest: int = 127) -> tuple[Tensor, Tensor]:
    """Bytes within ±`largest`, and a scale for each row, whose product is close to `matrix`."""
    scales = matrix.abs().amax(1, keepdim=True).clamp(min=1e-12) / largest
    return (matrix / scales).round_().to(torch.int8), scales


class Int8Linear(nn.Module):
    """Stands in for an `nn.Linear` on an x86 CPU. Each input is rounded to bytes over its own range."""

    def __init__(self, weight: Tensor, scales: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.packed, self.scales, self.bias = torch.ops.onednn.qlinear_prepack(weight, None), scales.ravel(), bias
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        self.panels = Panels(weight, self.scales, bias) if Panels.fit(*weight.shape) else None

    def forward(self, x: Tensor) -> Tensor:
        low, high = (float(bound) for bound in x.aminmax())
        step = (max(high, 0) - min(low, 0)) / 254 or 1.0
        zero = math.ceil(-min(low, 0) / step)
        rounded = torch.empty(x.shape, dtype=torch.uint8, device="cpu")
        _round(x.reshape(-1).numpy(force=True), np.float32(1 / step), np.float32(zero + 0.5), rounded.view(-1).numpy())
        if self.panels and torch.get_num_threads() == 1:
            product = self.panels.multiply(rounded.view(-1, x.shape[-1]).numpy(), step, zero)
            return torch.from_numpy(product).view(*x.shape[:-1], -1)
        return torch.ops.onednn.qlinear_pointwise(
            rounded, step, zero, self.packed, self.scales, self.zeros, self.bias, 1.0, 0, torch.float32, "none", [], ""
        )

    def __reduce__(self) -> tuple:
        """A packed matrix suits one processor, and the machine that unpickles may not multiply bytes at all."""
        return _layer, (self.packed.to_dense().T.contiguous(), self.scales[:, None], self.bias)


@in_place(fastmath={"contract"})
def _round(values: np.ndarray, scale: np.float32, offset: np.float32, rounded: np.ndarray) -> None:
    """In one pass, where torch takes three."""
    for at in range(len(values)):
        rounded[at] = np.int32(values[at] * scale + offset)


def use_int8(network: nn.Module) -> None:
    """Speed up the large linear layers of a network that will run on the CPU, where this one can."""
    if COMPILED and _multiplies_bytes():
        replace(network, nn.Linear, lambda layer: _rounded(layer) if layer.weight.numel() > LARGE else layer)


def _rounded(layer: nn.Linear) -> Int8Linear:
    """Seven bits, because AVX2 adds pairs of products in 16-bit integers, which must not saturate."""
    return Int8Linear(*quantize(layer.weight.detach(), 63), layer.bias.detach())


def _layer(weight: Tensor, scales: Tensor, bias: Tensor) -> nn.Module:
    return Int8Linear(weight, scales, bias) if _multiplies_bytes() else linear(weight * scales, bias)


@cache
def _multiplies_bytes() -> bool:
    """Whether a small product comes out right. The operators are private to torch, and not in every build."""
    x = torch.linspace(-1, 2, 4 * 64, dtype=torch.float32, device="cpu").view(4, 64)
    floats = linear(x, x[:, 0].clone())
    try:
        with inference():
            _, arguments = _rounded(floats).__reduce__()
            right = torch.allclose(Int8Linear(*arguments)(x), floats(x), rtol=0.05, atol=0.1)
        return right and torch.backends.cpu.get_cpu_capability().startswith("AVX")  # the others are untested
    except Exception:  # gone, renamed, or with other arguments
        return False
