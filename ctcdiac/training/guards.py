"""What stops a training run: a bad option before it, and a model that has gone wrong during it."""

import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import InputError, TrainingError, check_number

PROBED_CLIPS = 16  # enough to show whether a model writes anything
_DIVERGED = "the run has diverged; lower the learning rate"


def check_positive(**options: Any) -> None:
    for name, value in options.items():
        check_number(name, value)
        if not value:
            raise InputError(f"{name} must be above 0")


def check_paths(**options: Any) -> None:
    for name, value in options.items():
        if not isinstance(value, str | os.PathLike):
            raise InputError(f"{name} must be a string or a path, got {value!r}")


def check_loss(loss: float, step: int) -> None:
    if not math.isfinite(loss):
        raise TrainingError(f"the loss is {loss} at step {step}: {_DIVERGED}")


def check_not_nan(log_probs: Sequence[np.ndarray]) -> None:
    """The loss comes before its step, so it cannot show that the last one ruined the weights."""
    if any(np.isnan(clip).any() for clip in log_probs):
        raise TrainingError(f"the model's output is NaN: {_DIVERGED}")


def check_not_blank(log_probs: Sequence[np.ndarray], blank: int) -> None:
    """Refuse a model that writes nothing for these clips. All start so: call it late in a run."""
    frames = np.concatenate(log_probs)
    written = np.delete(np.bincount(frames.argmax(axis=1), minlength=frames.shape[1]), blank)
    if written.sum() - written.max() <= 0.001 * len(frames):  # a collapsed model may still write delimiters
        raise TrainingError(
            "the model writes only blanks: train for more steps (more epochs, or smaller batches) or on more speech, "
            "try another learning rate, and check that the transcripts match the audio"
        )
