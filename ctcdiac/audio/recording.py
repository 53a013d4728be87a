"""A recording at its own rate, to cut clips from. Hours of it do not fit in memory, so it waits in a file."""

import wave
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..errors import AudioError, Error
from . import load_audio
from .arrays import unwrap
from .files import read_file
from .word_times import Levels, levels


class Recording:
    """Decodes `duration` seconds of `audio` from `offset` into `spool`, telling `advance` each block's seconds."""

    def __init__(
        self, audio: Any, offset: float, duration: float | None, spool: IO[bytes], advance: Callable[[float], Any]
    ) -> None:
        self._spool, self._advance = spool, advance
        audio, rate = unwrap(audio, None)
        if isinstance(audio, str | Path | bytes):
            name = "the audio" if isinstance(audio, bytes) else str(audio)
            read_file(audio, name, None, offset, duration, self._keep)
        elif rate:
            self._keep(iter([load_audio(audio, rate, sampling_rate=rate, offset=offset, duration=duration)]), rate)
        else:
            raise AudioError("the audio's samples have no 'sampling_rate'")

    def levels(self) -> Levels:
        minute = self.rate // 100 * 6000
        parts = [levels(self._read(start, minute), self.rate) for start in range(0, self._length + 1, minute)]
        return Levels(np.concatenate([part.decibels for part in parts]), parts[0].step)

    def save(self, path: Path, start: float, end: float) -> float:
        """Write a 16-bit WAV file, and return its seconds."""
        samples = self._read(round(start * self.rate), round((end - start) * self.rate))
        samples = samples * (2**15 / max(np.abs(samples).max(initial=0), 1))  # a lossy file can overshoot
        with path.open("wb") as file, wave.open(file, "wb") as clip:
            clip.setparams((1, 2, self.rate, len(samples), "NONE", ""))
            clip.writeframes(samples.round().clip(max=2**15 - 1).astype(np.int16).tobytes())
        return len(samples) / self.rate

    @property
    def seconds(self) -> float:
        return self._length / self.rate

    def _keep(self, blocks: Iterator[np.ndarray], rate: int) -> None:
        self.rate, self._length = rate, 0
        self._spool.seek(0)
        for block in blocks:
            try:
                self._spool.write(block.tobytes())
            except OSError as error:  # or it would pass for a fault of the audio
                raise Error(f"cannot write a temporary copy of the audio: {error.strerror}") from error
            self._length += len(block)
            self._advance(len(block) / rate)

    def _read(self, start: int, count: int) -> np.ndarray:
        self._spool.seek(4 * start)
        return np.frombuffer(self._spool.read(4 * max(min(count, self._length - start), 0)), np.float32)
