"""Two ways to train the network: its head on stored encoder output, or all of it on augmented speech."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm, trange

from ...acoustic.features import HOP, RATE, features
from ...acoustic.network import STRIDE, Network
from ...acoustic.targets import DELIMITER
from ...vocabulary import Vocabulary
from ..data import Clip
from ..guards import check_loss
from . import splicing
from .augment import augmented_features
from .labels import WILDCARD

WARM_UP = 0.08
CHECK_EVERY = 25  # steps: reading the loss makes a GPU wait
ADAPTER_RATE = 0.1  # the encoder's learning rate, as a share of the head's
CONSISTENCY = 0.2  # how much two views of one utterance must agree (Yao et al., CR-CTC, 2024)
# Not cuDNN's, which compiles for each new shape.
ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def optimize(
    module: nn.Module, groups: list[dict], losses: Iterator[Tensor], steps: int, reports: int
) -> Iterator[tuple[float, float]]:
    """AdamW with a warm-up and a linear decay. Stops `reports` times to yield the share done and the loss."""
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.03, fused=True)
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    peaks = [group["lr"] for group in optimizer.param_groups]
    recent, reported = [], 0
    module.train()
    for step in trange(1, steps + 1, desc="Training", unit="step", leave=False, disable=None):
        share = step / steps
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


class Criterion:
    """The CTC loss per frame, for targets given word by word, which may hold wildcards."""

    def __init__(self, vocabulary: Vocabulary, marks: frozenset[str]) -> None:
        tokens = vocabulary.tokens
        self.blank, self.delimiter = vocabulary.blank, tokens.index(DELIMITER)
        self.wild = [self.blank, *(column for column, token in enumerate(tokens) if set(token) <= marks)]

    def __call__(self, log_probs: Tensor, frames: list[int], words: Sequence[list[list[int]]]) -> Tensor:
        targets = [[column for word in row for column in (self.delimiter, *word)][1:] for row in words]
        columns = torch.tensor([column for target in targets for column in target], dtype=torch.long)
        columns[columns == WILDCARD] = log_probs.shape[-1]
        wildcard = log_probs[..., self.wild].logsumexp(-1, keepdim=True)
        extended = torch.cat([log_probs, wildcard], -1).log_softmax(-1).transpose(0, 1)
        lengths = torch.tensor(frames), torch.tensor([len(target) for target in targets])
        # ctc_loss's gradient is right only for frames that sum to 1: scale them to it, and the loss back.
        surplus = wildcard.exp().log1p().squeeze(-1)
        losses = F.ctc_loss(extended, columns.to(log_probs.device), *lengths, self.blank, "none", True)
        inside = (torch.arange(log_probs.shape[1]) < lengths[0][:, None]).to(log_probs.device)
        return (losses - (surplus * inside).sum(1) * (losses > 0)).sum() / sum(frames)


class HeadLearner:
    """Runs the encoder once a clip, and trains the head on its output: fast enough for a CPU."""

    def __init__(self, network: Network, criterion: Criterion) -> None:
        self.network, self.criterion = network, criterion

    def parameter_groups(self, rate: float) -> list[dict]:
        return [{"params": self.network.head.parameters(), "lr": rate}]

    def prepare(self, clips: Sequence[Clip]) -> list[Clip]:
        states = _run([clip.audio for clip in clips], lambda batch: self.network.encoder(features(batch)).half())
        return [replace(clip, audio=audio) for clip, audio in zip(clips, states, strict=True)]

    @torch.no_grad()
    def log_probs(self, clips: Sequence[Clip]) -> list[np.ndarray]:
        return [self.network.head(clip.audio.float()[None])[0].log_softmax(-1).cpu().numpy() for clip in clips]

    def losses(self, clips: Sequence[Clip], seconds: float, rng: random.Random) -> Iterator[Tensor]:
        for batch in self.batches(clips, seconds, rng):
            yield self.criterion(*self.forward(batch), [clip.words for clip in batch])

    def batches(self, clips: Sequence[Clip], seconds: float, rng: random.Random) -> Iterator[list[Clip]]:
        batch: list[Clip] = []
        while True:
            for clip in rng.sample(clips, len(clips)):
                batch.append(clip)
                if sum(clip.seconds for clip in batch) >= seconds - clip.seconds / 2:
                    yield batch
                    batch = []

    def forward(self, batch: Sequence[Clip]) -> tuple[Tensor, list[int]]:
        """Padded log-probabilities, and each clip's frames. The head runs on the clips end to end."""
        frames = [len(clip.audio) for clip in batch]
        logits = self.network.head(torch.cat([clip.audio for clip in batch]).float()[None])[0]
        return pad_sequence(list(logits.log_softmax(-1).split(frames)), batch_first=True), frames


class FullLearner:
    """Trains the encoder's adapters too, on spliced and augmented speech: for a GPU."""

    def __init__(self, network: Network, criterion: Criterion, synthetic: Sequence[Clip]) -> None:
        self.network, self.criterion, self.synthetic = network, criterion, synthetic
        self._passes: dict[int, Callable[..., Tensor]] = {}
        self._pool = torch.cuda.graph_pool_handle() if network.encoder.positions.is_cuda else None

    def parameter_groups(self, rate: float) -> list[dict]:
        return [
            {"params": self.network.head.parameters(), "lr": rate},
            {"params": self.network.encoder.parameters(), "lr": rate * ADAPTER_RATE},
        ]

    def prepare(self, clips: Sequence[Clip]) -> list[Clip]:
        return list(clips)

    def log_probs(self, clips: Sequence[Clip]) -> list[np.ndarray]:
        outputs = _run([clip.audio for clip in clips], lambda x: _log_probs(self.network, features(x)).cpu())
        return [output.numpy() for output in outputs]

    def losses(self, clips: Sequence[Clip], seconds: float, rng: random.Random) -> Iterator[Tensor]:
        weight = CONSISTENCY if clips[0].cuts else 0  # before it can align, a model would agree on blanks
        for batch in splicing.batches(clips, self.synthetic, seconds / 2, rng):
            log_probs = self._pass(batch)(batch.samples, batch.lengths)
            other = log_probs.detach().roll(len(batch.words), 0)
            disagreement = F.kl_div(log_probs, other, reduction="none", log_target=True).sum(-1).mean()
            frames = [log_probs.shape[1]] * len(log_probs)
            yield self.criterion(log_probs, frames, batch.words * 2) + weight * disagreement

    def _pass(self, batch: splicing.Utterances) -> Callable[..., Tensor]:
        """On a GPU each shape is recorded as a graph: its kernels take longer to launch than to run."""
        if batch.frames not in self._passes:
            module: Any = _TwoViews(self.network, batch.frames)
            if self._pool:
                inputs = (batch.samples, batch.lengths)
                module = torch.cuda.make_graphed_callables(module, inputs, num_warmup_iters=1, pool=self._pool)
            self._passes[batch.frames] = module
        return self._passes[batch.frames]


class _TwoViews(nn.Module):
    def __init__(self, network: Network, frames: int) -> None:
        super().__init__()
        self.network, self.frames = network, frames

    def forward(self, samples: Tensor, lengths: Tensor) -> Tensor:
        return _log_probs(self.network, augmented_features(samples, lengths, self.frames, views=2))


def _log_probs(network: Network, features: Tensor) -> Tensor:
    with (
        torch.autocast("cuda", torch.bfloat16, features.is_cuda, cache_enabled=False),
        sdpa_kernel(ATTENTION),
    ):
        return network(features).float().log_softmax(-1)


@torch.no_grad()
def _run(clips: Sequence[Tensor], function: Callable[[Tensor], Tensor]) -> list[Tensor]:
    """`function`'s frames for each clip. A GPU takes them in batches, with silence up to a common length."""
    if not clips or not clips[0].is_cuda:
        progress = tqdm(clips, "Listening", unit="clip", leave=False, delay=1, disable=None)
        return [function(clip.float()[None])[0] for clip in progress]
    sizes = [frames * HOP for frames in (*splicing.LENGTHS, 3000)]
    fitting = np.searchsorted(sizes, [len(clip) for clip in clips])
    outputs = {}
    for kind, size in enumerate(sizes):
        indices, count = np.flatnonzero(fitting == kind).tolist(), 600 * RATE // size
        for start in range(0, len(indices), count):
            batch = clips[0].new_zeros(count, size, dtype=torch.float32)
            for row, index in zip(batch, indices[start : start + count], strict=False):
                row[: len(clips[index])] = clips[index]
            for frames, index in zip(function(batch), indices[start : start + count], strict=False):
                outputs[index] = frames[: -(-len(clips[index]) // STRIDE)]
    return [outputs[index] for index in range(len(clips))]
