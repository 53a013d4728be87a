"""Where a torch model runs."""

import os

import torch

from ..errors import InputError


def pick_device(device: str | int | torch.device | None = None) -> torch.device:
    """The device asked for, checked; by default a GPU if there is one."""
    # On a CPU, torch keeps kernels for a thousand input shapes: 500 MB, for lengths that seldom recur.
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "16")
    if device is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=device).device
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:  # each back end fails in its own way
        raise InputError(f"cannot use device {device!r}: {str(error).splitlines()[0]}") from error
