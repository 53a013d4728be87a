"""The built-in model, and the folders that `ctcdiac train` writes in its format."""

import math
import os
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import torch

from ..runtime import int8, layers, storage
from ..runtime.device import pick_device
from ..runtime.lock import ProcessLock
from ..vocabulary import Vocabulary
from .features import HOP, RATE, features
from .network import STRIDE, Adapted, Network, Shape

NAME = "acoustic"
BATCH = 320 * RATE  # samples, with their padding

_BATCHING = ProcessLock()  # so that a GPU's memory holds one batch, however many threads bring them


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

    @property
    def device(self) -> torch.device:
        return self.network.encoder.positions.device

    @property
    def runs_batches(self) -> bool:
        """A CPU gains nothing from them, and would round each clip's numbers to bytes together with its neighbours'."""
        return self.device.type != "cpu"

    @layers.inference()
    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """Mono float32 samples at 16 kHz -> log-probabilities, [frames, len(vocabulary)]."""
        return self._run(torch.tensor(samples, dtype=torch.float32, device=self.device)[None])[0]

    @layers.inference()
    def batch(self, clips: Sequence[np.ndarray]) -> list[np.ndarray]:
        """What a call gives for each clip, within rounding. Those of like length run together."""
        outputs: dict[int, np.ndarray] = {}
        waiting = sorted(range(len(clips)), key=lambda index: -len(clips[index]))
        while waiting:
            width = RATE * math.ceil(len(clips[waiting[0]]) / RATE)  # whole seconds, since a GPU plans for each shape
            count = max(BATCH // width, 1)
            together, waiting = waiting[:count], waiting[count:]
            padded, valid = np.zeros((len(together), width), np.float32), np.zeros((len(together), width // HOP), bool)
            for row, clip in enumerate(clips[index] for index in together):
                padded[row, : len(clip)], valid[row, : math.ceil(len(clip) / HOP)] = clip, True
            with _BATCHING:
                rows = self._run(*(torch.from_numpy(array).to(self.device) for array in (padded, valid)))
            outputs.update(zip(together, rows, strict=True))
        return [outputs[index][: math.ceil(len(clip) / STRIDE)] for index, clip in enumerate(clips)]

    def _run(self, samples: torch.Tensor, valid: torch.Tensor | None = None) -> np.ndarray:
        logits = self.network(features(samples, self.network.encoder.mels, valid), valid)
        return logits.log_softmax(-1).cpu().numpy()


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
