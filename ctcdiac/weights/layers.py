"""Swapping the layers that were trained for ones that run faster."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn


def replace(network: nn.Module, kind: type[nn.Module], convert: Callable[[Any], nn.Module]) -> None:
    """Put `convert(layer)` in the place of each layer of one kind."""
    for name, layer in network.named_children():
        if isinstance(layer, kind):
            setattr(network, name, convert(layer))
        else:
            replace(layer, kind, convert)


def linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    """A frozen layer around these very tensors."""
    layer = nn.Linear(weight.shape[1], len(weight), device="meta")
    layer.weight, layer.bias = (nn.Parameter(tensor, requires_grad=False) for tensor in (weight, bias))
    return layer
