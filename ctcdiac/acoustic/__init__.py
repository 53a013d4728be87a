"""Acoustic models: samples in, log-probabilities out."""

from typing import Protocol

import numpy as np

from ..vocabulary import Vocabulary


class AcousticModel(Protocol):
    """What `Diacritizer` needs of a CTC model."""

    vocabulary: Vocabulary
    sampling_rate: int
    frame_duration: float

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """Mono float32 samples at `sampling_rate` -> log-probabilities or logits, [frames, len(vocabulary)]."""
        ...
