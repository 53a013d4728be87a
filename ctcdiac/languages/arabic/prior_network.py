"""The prior's network, and its folder format."""

from pathlib import Path

import torch
from torch import Tensor, nn

from ...errors import ModelError
from ...orthography.arabic import ARABIC, LETTERS
from ...runtime import storage
from ...runtime.lstm import BiLSTM
from .prior_input import FIRST_LETTER, PAD

NAME = "prior"
WINDOW = 40  # the most words that the network sees at once


class PriorNetwork(nn.Module):
    """BiLSTMs over letters, then words, then letters. For speed, most weights run only once a word."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.symbols = nn.Embedding(FIRST_LETTER + len(LETTERS), width // 4)
        self.typed = nn.Embedding(ARABIC.width, width // 4, padding_idx=0)

        def block(layer: nn.Module) -> nn.Module:
            return _Residual(nn.LayerNorm(width), layer, nn.Dropout(0.1))

        def dense(inner: int) -> nn.Module:
            return block(nn.Sequential(nn.Linear(width, inner), nn.GELU(), nn.Linear(inner, width)))

        self.letters = nn.Sequential(BiLSTM(width // 4, width), dense(width * 3 // 2))
        self.words = nn.Sequential(
            nn.LayerNorm(width), block(BiLSTM(width, width)), dense(width * 2), block(BiLSTM(width, width))
        )
        self.readings = nn.Sequential(block(BiLSTM(width, width)), dense(width * 3 // 4), nn.LayerNorm(width))
        self.head = nn.Linear(width, ARABIC.width)

    def forward(self, symbols: Tensor, typed: Tensor, words: int) -> Tensor:
        """Logits [rows, length, readings]. Each row has `words` words between gaps, and then padding."""
        word = ((symbols < FIRST_LETTER).cumsum(1) - 1).clamp(max=words - 1)
        members = (word[:, None] == torch.arange(words, device=word.device)[:, None]) & (symbols != PAD)[:, None]
        letters = self.letters(self.symbols(symbols) + self.typed(typed)).float()
        context = self.words(members.float() @ letters)
        return self.head(self.readings(letters + members.float().mT @ context))


class _Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def save_network(network: PriorNetwork, folder: Path) -> None:
    storage.write(folder, NAME, network, width=network.width)


def load_network(folder: Path) -> PriorNetwork:
    if not storage.holds(folder, NAME):
        raise ModelError(f"no text prior {str(folder)!r}: give 'ar', or a folder that holds {NAME}.json")
    return storage.read(folder, NAME, lambda settings: PriorNetwork(settings["width"]))[0]
