"""AdamW with a short warm-up and a linear decay."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from tqdm import tqdm

from .guards import check_loss

WARM_UP = 0.08
CHECK_EVERY = 25  # steps: reading the loss makes a GPU wait


def optimize(
    module: nn.Module, groups: list[dict], losses: Iterator[Tensor], steps: int, reports: int
) -> Iterator[tuple[float, float]]:
    """Take `steps` steps. Stops `reports` times, in eval mode, to yield the share done and the loss."""
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.03, fused=True)
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    peaks = [group["lr"] for group in optimizer.param_groups]
    recent, reported = [], 0
    module.train()
    for step, share in enumerate(_shares(steps), 1):
        for group, peak in zip(optimizer.param_groups, peaks, strict=True):
            group["lr"] = peak * min(share / WARM_UP, (1 + 1 / steps - share) / (1 - WARM_UP), 1)
        loss = next(losses)
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        recent.append(loss.detach())
        due = int(share * reports) > reported
        if due or step % CHECK_EVERY == 0:
            check_loss(mean := torch.stack(recent).mean().item(), step)
        if due:
            module.eval()
            yield share, mean
            recent, reported = [], int(share * reports)
            module.train(share < 1)


def _shares(steps: int) -> Iterator[float]:
    return (step / steps for step in tqdm(range(1, steps + 1), "Training", unit="step", leave=False, disable=None))
