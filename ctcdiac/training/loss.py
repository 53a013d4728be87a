"""CTC summed over every reading that a lattice allows, so that unknown marks need no special token."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch

from ..errors import InputError
from ..lattice import Lattice
from ..search.kernels.forward_backward import forward_backward
from ..search.kernels.frames import with_filler


def lattice_loss(
    log_probs: torch.Tensor, lattices: Sequence[Lattice], lengths: Sequence[int] | torch.Tensor
) -> torch.Tensor:
    """Each clip's negative log-likelihood, [B]. It is infinite, with no gradient, where the text cannot fit.

    Args:
        log_probs: [B, T, V], on any device. The sums run on the CPU in float64.
        lattices: From `build_lattice`: with `complete=True` for fully marked text, where this is `ctc_loss`.
        lengths: Each clip's number of frames.
    """
    lengths = [int(length) for length in lengths]
    if log_probs.ndim != 3 or not len(log_probs) == len(lattices) == len(lengths):
        raise InputError(
            f"expected log_probs [B, T, V] with B lattices and B lengths, got {list(log_probs.shape)}, "
            f"{len(lattices)} and {len(lengths)}"
        )
    _, frames, width = log_probs.shape
    for lattice, length in zip(lattices, lengths, strict=True):
        if lattice.width != width or not 0 <= length <= frames:
            raise InputError(
                f"log_probs has {frames} frames of {width} tokens, and a clip has {length} frames of {lattice.width}"
            )
    return _LatticeLoss.apply(log_probs, lattices, lengths)


class _LatticeLoss(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, log_probs: torch.Tensor, lattices: Sequence[Lattice], lengths: list[int]) -> torch.Tensor:
        batch = log_probs.detach().cpu().double().numpy()
        gradients = np.zeros(batch.shape)
        clips = [clip[:length] for clip, length in zip(batch, lengths, strict=True)]
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            losses = list(pool.map(_clip_loss, clips, lattices, gradients))
        context.save_for_backward(torch.from_numpy(gradients).to(log_probs))
        return log_probs.new_tensor(losses, dtype=torch.promote_types(log_probs.dtype, torch.float32))

    @staticmethod
    def backward(context: Any, outer: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        return context.saved_tensors[0] * outer[:, None, None], None, None


def _clip_loss(log_probs: np.ndarray, lattice: Lattice, gradient: np.ndarray) -> float:
    if np.isnan(log_probs).any():
        return np.nan
    graph = lattice.graph
    blank, greedy = graph.columns.blank, log_probs.argmax(axis=1)
    sums = forward_backward(with_filler(log_probs, greedy, blank), graph.arcs, blank)
    if sums.score > -np.inf:
        gradient[: len(greedy)] = -sums.occupancy[:, :-1]
        gradient[np.arange(len(greedy)), greedy] -= sums.occupancy[:, -1]  # the filler's score is that token's
    return -sums.score - graph.weight_offset
