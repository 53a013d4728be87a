"""A recording at its own rate, to cut clips from."""

import wave
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import AudioError
from . import load_audio
from .arrays import unwrap
from .files import join, read_file


class Recording(NamedTuple):
    samples: Any  # an array or, if it is long, `Stored`
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    def save(self, path: Path, start: float, end: float) -> float:
        """Write a part as a 16-bit WAV file, and return its seconds."""
        samples = np.asarray(self.samples[round(start * self.rate) : round(end * self.rate)])
        samples = samples * (2**15 / np.abs(samples).max(initial=1))  # a lossy file can overshoot
        with path.open("wb") as file, wave.open(file, "wb") as clip:
            clip.setparams((1, 2, self.rate, len(samples), "NONE", ""))
            clip.writeframes(samples.round().clip(max=2**15 - 1).astype(np.int16).tobytes())
        return len(samples) / self.rate


def read_recording(
    audio: Any, offset: float, duration: float | None, folder: Path, advance: Callable[[float], Any]
) -> Recording:
    """A long one waits in `folder`. `advance` is told the seconds of each block that is decoded."""

    def counted(blocks: Iterator[np.ndarray], rate: int) -> Iterator[np.ndarray]:
        for block in blocks:
            advance(len(block) / rate)
            yield block

    def keep(blocks: Iterator[np.ndarray], rate: int) -> Recording:
        return Recording(join(counted(blocks, rate), lazy=True, folder=folder), rate)

    audio, rate = unwrap(audio, None)
    if isinstance(audio, str | Path | bytes):
        return read_file(audio, "the audio" if isinstance(audio, bytes) else str(audio), None, offset, duration, keep)
    if not rate:
        raise AudioError("the audio's samples have no 'sampling_rate'")
    return keep(iter([load_audio(audio, rate, sampling_rate=rate, offset=offset, duration=duration)]), rate)
