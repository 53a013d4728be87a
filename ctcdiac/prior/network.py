"""The prior's network, and its folder format."""

import json
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from ..errors import ModelError
from ..orthography.arabic import ARABIC, LETTERS
from .encoding import FIRST_LETTER, PAD
from .lstm import BiLSTM, FrozenBiLSTM, quantize

FORMAT_VERSION = 1
WINDOW = 40  # the most words that the network sees at once


class Network(nn.Module):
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

    def freeze(self) -> None:
        """Give up training, for speed on one text at a time."""
        for parent in list(self.eval().modules()):
            for name, child in parent.named_children():
                if isinstance(child, BiLSTM):
                    setattr(parent, name, FrozenBiLSTM(child.lstm))


class _Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def save_network(network: Network, folder: Path) -> None:
    """Large matrices take a byte a weight, and the rest two."""
    tensors = {}
    for name, weight in network.state_dict().items():
        if weight.numel() > 1 << 14:
            tensors[name], tensors[f"{name}.scale"] = quantize(weight.cpu())
        else:
            tensors[name] = weight.cpu().half()
    folder.mkdir(parents=True, exist_ok=True)
    save_file(tensors, folder / "prior.safetensors")
    config = {"format_version": FORMAT_VERSION, "width": network.width}
    (folder / "prior.json").write_text(json.dumps(config) + "\n")


def load_network(folder: Path) -> Network:
    if not (folder / "prior.json").is_file():
        raise ModelError(f"no text prior {str(folder)!r}: give 'ar', or a folder that holds prior.json")
    try:
        config = json.loads((folder / "prior.json").read_bytes())
        if (version := config["format_version"]) != FORMAT_VERSION:
            raise ModelError(f"the prior in {folder} has format {version}; this ctcdiac reads {FORMAT_VERSION}")
        tensors = load_file(folder / "prior.safetensors")
        with torch.random.fork_rng(devices=[]):  # leave the caller's random numbers alone
            network = Network(config["width"])
        network.load_state_dict(
            {name: tensors[name].float() * tensors.get(f"{name}.scale", 1) for name in network.state_dict()}
        )
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise ModelError(f"the prior in {folder} is damaged: {error!r}") from error
    return network
