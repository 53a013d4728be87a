"""The built-in model, and the folders that `ctcdiac train` writes in its format."""

import json
import os
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save

from ..device import pick_device
from ..errors import ModelError
from ..vocabulary import Vocabulary
from .features import RATE, features
from .hub import loading
from .network import STRIDE, Adapted, Network, Shape

BUILT_IN = Path(__file__).parents[1] / "models" / "ar" / "acoustic"
CONFIG, WEIGHTS = "acoustic.json", "acoustic.safetensors"
FORMAT_VERSION = 1


class WhisperCTC:
    """A CTC model on Whisper's encoder. It keeps no state between calls, so threads can share it."""

    sampling_rate = RATE
    frame_duration = STRIDE / RATE

    def __init__(self, network: Network, vocabulary: Vocabulary) -> None:
        self.network = network
        self.vocabulary = vocabulary

    @classmethod
    def load(cls, folder: str | os.PathLike = BUILT_IN, device: str | torch.device | None = None) -> "WhisperCTC":
        """The model in `folder`, ready to run on `device` (by default a GPU, if there is one)."""
        network, vocabulary = read_folder(folder)
        for module in network.requires_grad_(False).modules():
            if isinstance(module, Adapted):
                module.merge()
        return cls(network.eval().to(pick_device(device)), vocabulary)

    @torch.inference_mode()
    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """Mono float32 samples at 16 kHz -> log-probabilities, [frames, len(vocabulary)]."""
        device = self.network.encoder.positions.device
        logits = self.network(features(torch.tensor(samples, dtype=torch.float32, device=device)[None]))
        return logits[0].log_softmax(-1).cpu().numpy()


def is_folder(path: str | os.PathLike) -> bool:
    """Whether `path` is a model folder in this format."""
    return Path(path, CONFIG).is_file()


def read_folder(folder: str | os.PathLike) -> tuple[Network, Vocabulary]:
    """The network as it was saved, so that it can be trained further."""
    with loading(str(folder)):
        config = json.loads(Path(folder, CONFIG).read_bytes())
        if (version := config["format_version"]) != FORMAT_VERSION:
            raise ModelError(f"{folder} has format version {version}; this ctcdiac reads {FORMAT_VERSION}")
        vocabulary = Vocabulary(**config["vocabulary"])
        network = Network(Shape(**config["shape"]), len(vocabulary))
        stored = load_file(Path(folder, WEIGHTS))
        network.load_state_dict(
            {name: stored[name].float() * stored.get(f"{name}.scale", 1) for name in network.state_dict()}
        )
    return network, vocabulary


def write_folder(folder: str | os.PathLike, network: Network, vocabulary: Vocabulary) -> None:
    """Save what was trained. Matrices take one byte a weight, with a scale for each row."""
    stored = {}
    for name, tensor in network.state_dict().items():
        if tensor.ndim == 2 and tensor.numel():
            stored[f"{name}.scale"] = scale = tensor.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
            tensor = (tensor / scale).round().to(torch.int8)
        stored[name] = tensor
    config = {
        "format_version": FORMAT_VERSION,
        "shape": asdict(network.shape),
        "vocabulary": {
            "tokens": vocabulary.tokens,
            "blank": vocabulary.blank,
            "word_delimiter": vocabulary.word_delimiter,
        },
    }
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, content in (WEIGHTS, save(stored)), (CONFIG, json.dumps(config, indent=1).encode() + b"\n"):
        partial = Path(folder, f"{name}.partial")  # an interrupted run keeps its last model
        partial.write_bytes(content)
        partial.replace(Path(folder, name))
