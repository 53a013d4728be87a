"""A result's path over the model's posteriors."""

from typing import Any

import numpy as np

from ..errors import InputError, require
from ..languages import get_orthography
from ..orthography import Orthography
from ..result import Result
from ..vocabulary import Vocabulary, fold


def plot_path(
    result: Result,
    log_probs: np.ndarray,
    vocab: Vocabulary,
    *,
    frame_duration: float = 0.02,
    language: str | Orthography = "ar",
    ax: Any = None,
) -> Any:
    """Draw a row for each letter of `result`, and return the Matplotlib axes.

    A row is dark where the model heard the letter or its marks. Its box is the time that the search gave it.
    """
    pyplot = require("matplotlib.pyplot", extra="plot")
    letters = [letter for word in result.words if word.heard for letter in word.letters]
    if not letters:
        raise InputError("the result has no letter that was heard")
    scores = np.asarray(log_probs, np.float64)
    if scores.ndim != 2 or scores.shape[1] != len(vocab):
        raise InputError(f"log_probs must have shape [frames, {len(vocab)}], got {list(scores.shape)}")
    posteriors = np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))

    pieces = vocab.pieces(get_orthography(language))
    rows = [posteriors[:, _columns(fold(letter.text), pieces)].sum(axis=1) for letter in letters]
    if ax is None:
        ax = pyplot.subplots(figsize=(9, min(1.2 + 0.28 * len(letters), 24)), layout="constrained")[1]
    extent = (0, len(scores) * frame_duration, len(letters) - 0.5, -0.5)
    image = ax.imshow(rows, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest", extent=extent)
    ax.barh(
        range(len(letters)),
        [letter.end - letter.start for letter in letters],
        left=[letter.start for letter in letters],
        height=1,
        fill=False,
        edgecolor="tab:red",
        tick_label=[letter.text for letter in letters],
    )
    ax.set(xlabel="seconds", xlim=extent[:2], ylim=extent[2:])
    ax.figure.colorbar(image, ax=ax, label="probability")
    return ax


def _columns(letter: str, pieces: dict[str, list[int]]) -> list[int]:
    """The tokens that have the letter in them, or are some of its marks."""
    return [
        column
        for piece, columns in pieces.items()
        if piece and (letter[0] in piece or set(piece) <= set(letter))
        for column in columns
    ]
