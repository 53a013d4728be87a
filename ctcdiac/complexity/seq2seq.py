"""A sequence-to-sequence model that spells a word from phonemes, trained only to look at its attention."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from tqdm import trange

WIDTH = 256
BATCH = 64
PADDING = 0

Example = tuple[Sequence[str], Sequence[str]]  # the input tokens; the output tokens, start and end included


class TokenGRU(nn.Module):
    """An embedding, and a GRU for each direction. They start as in Keras, which the paper used."""

    def __init__(self, tokens: int, directions: int) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.empty(tokens, WIDTH).uniform_(-0.05, 0.05))
        self.grus = nn.ModuleList(nn.GRU(WIDTH, WIDTH, batch_first=True, device="meta") for _ in range(directions))
        self.grus.to_empty(device="cpu")
        for name, parameter in sorted(self.grus.named_parameters(), key=lambda item: "_hh" in item[0]):
            parameter.data[:] = 0 if "bias" in name else nn.init.xavier_uniform_(torch.empty(WIDTH, 3 * WIDTH)).T

    def forward(self, tokens: Tensor, direction: int = 0) -> Tensor:
        """[batch, length] -> [batch, length, WIDTH]"""
        return self.grus[direction](nn.functional.embedding(tokens, self.embedding))[0]


class Seq2Seq(nn.Module):
    """A bidirectional GRU encoder, a GRU decoder and one attention head between them."""

    def __init__(self, sources: int, targets: int) -> None:
        super().__init__()
        self.encoder = TokenGRU(sources, directions=2)
        self.decoder = TokenGRU(targets, directions=1)
        self.query, self.key, self.value, self.merge = (_linear(WIDTH) for _ in range(4))
        self.norm = nn.LayerNorm(WIDTH, eps=1e-3)
        self.output = _linear(targets)

    def forward(self, source: Tensor, written: Tensor) -> tuple[Tensor, Tensor]:
        """The logits [B, T, targets] and attention [B, T, S], from padded [B, S] and [B, T] tokens."""
        present, positions = source != PADDING, torch.arange(source.shape[1])
        # Each row backwards with its padding still last, which is faster on a CPU than a packed sequence.
        mirror = torch.where(present, present.sum(1, keepdim=True) - 1 - positions, positions)
        backwards = self.encoder(source.gather(1, mirror), direction=1)[torch.arange(len(source))[:, None], mirror]
        context, state = self.encoder(source) + backwards, self.decoder(written)
        # The key and value projections are applied on the side of the output, which is the shorter one.
        scores = self.query(state) @ self.key.weight @ context.mT / WIDTH**0.5
        attention = scores.masked_fill(~present[:, None], -torch.inf).softmax(-1)
        return self.output(self.norm(state + self.merge(self.value(attention @ context)))), attention


def attend(
    train: Sequence[Example], test: Sequence[Example], *, epochs: int, seed: int
) -> list[tuple[np.ndarray, bool]]:
    """Train a model, then give each test example's attention and whether the model spells it right."""
    sources, source_tokens = _number([source for source, _ in (*train, *test)])
    targets, target_tokens = _number([target for _, target in (*train, *test)])
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = Seq2Seq(source_tokens, target_tokens)
    optimizer = torch.optim.Adam(model.parameters(), eps=1e-7, fused=True)
    random = np.random.default_rng(seed)
    lengths = np.array([len(source) for source in sources[: len(train)]])

    for _ in trange(epochs, desc="logographicity", unit="epoch", leave=False, disable=None):
        for batch in _batches(lengths, random):
            source, target = _pad(sources, batch), _pad(targets, batch)
            logits, _attention = model(source, target[:, :-1])
            loss = nn.functional.cross_entropy(logits.flatten(0, 1), target[:, 1:].flatten(), ignore_index=PADDING)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

    results = []
    with torch.inference_mode():
        for start in range(len(train), len(sources), BATCH):
            batch = np.arange(start, min(start + BATCH, len(sources)))
            logits, attention = model(_pad(sources, batch), _pad(targets, batch)[:, :-1])
            for index, guess, weights in zip(batch, logits.argmax(-1), attention.numpy(), strict=True):
                truth = targets[index][1:]
                right = torch.equal(guess[: len(truth)], truth)
                results.append((weights[: len(truth), : len(sources[index])], right))
    return results


def _linear(outputs: int) -> nn.Linear:
    layer = nn.Linear(WIDTH, outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def _number(sequences: Sequence[Sequence[str]]) -> tuple[list[Tensor], int]:
    """The sequences as ids, and how many ids there are, padding included."""
    ids = {"": PADDING}
    return [torch.tensor([ids.setdefault(token, len(ids)) for token in s]) for s in sequences], len(ids)


def _batches(lengths: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Batches of examples of one length, or nearly, in random order."""
    order = np.argsort(lengths + random.random(len(lengths)))
    for start in random.permutation(range(0, len(order), BATCH)):
        yield order[start : start + BATCH]


def _pad(sequences: list[Tensor], batch: np.ndarray) -> Tensor:
    return pad_sequence([sequences[index] for index in batch], batch_first=True, padding_value=PADDING)
