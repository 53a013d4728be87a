"""The built-in model, and the folders that `ctcdiac train` writes in its format."""

import os
from dataclasses import asdict

import numpy as np
import torch

from ..runtime import int8, layers, storage
from ..runtime.device import pick_device
from ..vocabulary import Vocabulary
from .features import RATE, features
from .network import STRIDE, Adapted, Network, Shape

NAME = "acoustic"


class WhisperCTC:
    """A CTC model on Whisper's encoder. It keeps no state between calls, so threads can share it."""

    sampling_rate = RATE
    frame_duration = STRIDE / RATE

    def __init__(self, network: Network, vocabulary: Vocabulary) -> None:
        self.network = network
        self.vocabulary = vocabulary

    @classmethod
    def load(cls, folder: str | os.PathLike, device: str | torch.device | None = None) -> "WhisperCTC":
        """The model in `folder`, ready to run on `device` (by default a GPU, if there is one)."""
        device = pick_device(device)
        network, vocabulary = read_folder(folder)
        layers.replace(network.requires_grad_(False), Adapted, Adapted.merged)
        if device.type == "cpu":
            int8.use_int8(network)
        return cls(network.eval().to(device), vocabulary)

    @layers.inference()
    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """Mono float32 samples at 16 kHz -> log-probabilities, [frames, len(vocabulary)]."""
        device = self.network.encoder.positions.device
        batch = torch.tensor(samples, dtype=torch.float32, device=device)[None]
        logits = self.network(features(batch, self.network.encoder.mels))
        return logits[0].log_softmax(-1).cpu().numpy()


def is_folder(path: str | os.PathLike) -> bool:
    """Whether `path` is a model folder in this format."""
    return storage.holds(path, NAME)


def read_folder(folder: str | os.PathLike) -> tuple[Network, Vocabulary]:
    """The network as it was saved, so that it can be trained further."""

    def build(settings: dict) -> Network:
        return Network(Shape(**settings["shape"]), len(Vocabulary(**settings["vocabulary"])))

    network, settings = storage.read(folder, NAME, build)
    return network, Vocabulary(**settings["vocabulary"])


def write_folder(folder: str | os.PathLike, network: Network, vocabulary: Vocabulary, language: str | None) -> None:
    """Save what was trained, which is none of Whisper's own weights. `language` is None if it has no code."""
    arguments = {name: getattr(vocabulary, name) for name in ("tokens", "blank", "word_delimiter")}
    storage.write(folder, NAME, network, language=language, shape=asdict(network.shape), vocabulary=arguments)
