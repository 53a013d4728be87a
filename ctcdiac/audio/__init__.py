"""Audio as users have it -> mono float32 samples at a model's rate."""

import os
from typing import Any

import numpy as np

from ..errors import AudioError, InputError, check_number
from .arrays import is_rate, read_array, unwrap
from .files import join, read_file
from .stored import Stored

__all__ = ["is_rate", "load_audio"]

LONGEST = 10**9  # seconds; FFmpeg's timestamps must not overflow


def load_audio(
    audio: Any,
    target_rate: int,
    *,
    sampling_rate: int | None = None,
    offset: float = 0.0,
    duration: float | None = None,
    lazy: bool = False,
) -> np.ndarray:
    """Mono float32 samples at `target_rate`, with full scale at 1.

    Args:
        audio: A path, the bytes of a file or a binary file object, in any format that FFmpeg reads; an array
            or tensor of float or integer samples, with channels first or last; or a `datasets` audio value.
        target_rate: The rate to resample to, in Hz.
        sampling_rate: The rate of an array or tensor. Everything else states its own.
        offset: Where to start, in seconds.
        duration: How much to take at most, in seconds. None is all the rest. Taking over 10 hours raises.
        lazy: Let a long file's samples be `Stored` on disk. Only `len`, slices and `np.asarray` then work on them.

    >>> load_audio(np.zeros((2, 44100), np.int16), 16000, sampling_rate=44100, offset=0.5).shape
    (8000,)
    """
    if not is_rate(target_rate):
        raise InputError(f"target_rate must be in Hz, such as 16000; got {target_rate!r}")
    check_number("offset", offset, 0, LONGEST)
    if duration is not None:
        check_number("duration", duration, 0.001, LONGEST)
    audio, sampling_rate = unwrap(audio, sampling_rate)
    name = os.fsdecode(audio) if isinstance(audio, str | os.PathLike) else "the audio"
    if isinstance(audio, str | os.PathLike | bytes | bytearray | memoryview) or hasattr(audio, "read"):
        samples = read_file(audio, name, target_rate, offset, duration, lambda blocks, _: join(blocks, lazy=lazy))
    else:
        samples = read_array(audio, sampling_rate, target_rate, offset, duration)
    if not len(samples):
        raise AudioError(f"{name} has no samples" + (f" after {offset:g} s" if offset else ""))
    peak = samples.peak if isinstance(samples, Stored) else max(samples.max(), -samples.min())
    if not peak < 2**32:
        raise AudioError(f"{name} has samples that are NaN or infinite, or too large to be sound")
    if peak > 128:  # PCM values, whose bit depth a float or a wide integer does not tell
        samples /= next((scale for scale in (2**15, 2**23) if peak < 2 * scale), 2**31)
    return samples
