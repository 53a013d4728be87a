"""The built-in text prior: how likely each reading of each letter is, from the text alone."""

import math
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch

from ...orthography.arabic import ARABIC
from ...orthography.base import check_string
from ...runtime.int8 import use_int8
from ...runtime.jit import COMPILED
from ...runtime.layers import inference, replace
from ...runtime.lstm import BiLSTM, FrozenBiLSTM
from . import MODELS
from .prior_input import FIRST_LETTER, encode
from .prior_network import WINDOW, load_network

_MARGIN = 4  # words at each end of a window that are there only as context


class TextPrior:
    """`prior(text)` gives log-probabilities of shape [slots, readings], heeding the text's own marks."""

    heeds_marks = True  # so `Diacritizer` may ask it about a single word, with some of its marks typed

    def __init__(self, folder: Path) -> None:
        self._network = load_network(folder).eval()
        if COMPILED:  # as plain Python, our own LSTM would take a second a letter
            replace(self._network, BiLSTM, FrozenBiLSTM)
            use_int8(self._network)

    @inference()
    def __call__(self, text: str) -> np.ndarray:
        encoded = encode(check_string(text))
        if not len(encoded.slots):
            return np.zeros((0, ARABIC.width), np.float32)
        symbols, typed = (torch.from_numpy(array).long()[None] for array in (encoded.symbols, encoded.typed))
        gaps = np.flatnonzero(encoded.symbols < FIRST_LETTER)
        total = len(gaps) - 1
        # Equal windows overlap, and each answers from the middle of one overlap to the middle of the next.
        count = max(math.ceil((total - 2 * _MARGIN) / (WINDOW - 2 * _MARGIN)), 1)
        bounds = [0, *(_MARGIN + (total - 2 * _MARGIN) * i // count for i in range(1, count)), total]
        logits = []
        for start, stop in pairwise(bounds):
            first, last = max(start - _MARGIN, 0), min(stop + _MARGIN, total)
            window = slice(gaps[first], gaps[last] + 1)
            row = self._network(symbols[:, window], typed[:, window], last - first)[0]
            logits.append(row[gaps[start] - gaps[first] : gaps[stop] - gaps[first]])
        return torch.cat(logits).log_softmax(1).numpy()[encoded.slots]


@cache
def built_in() -> TextPrior:
    return TextPrior(MODELS / "prior")
