"""Samples that wait in a temporary file, since hours of them would take more memory than all else."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import Error


class _Scratch:
    """A file that lasts as long as any slice of its samples."""

    file: Any = None

    def __del__(self) -> None:
        if self.file:
            self.file.close()


@dataclass(frozen=True)
class Stored:
    """Has a length and slices, as an array does, and is read only by `np.asarray`."""

    scratch: _Scratch
    span: range
    peak: float
    scale: float = 1.0  # what the samples are divided by

    def __len__(self) -> int:
        return len(self.span)

    def __getitem__(self, part: slice) -> "Stored":
        return replace(self, span=self.span[part])

    def __itruediv__(self, scale: float) -> "Stored":
        return replace(self, scale=self.scale * scale)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        samples = np.empty(len(self), np.float32)
        self.scratch.file.seek(samples.itemsize * self.span.start)
        self.scratch.file.readinto(samples)
        samples /= self.scale
        return np.asarray(samples, dtype)


def store(blocks: Iterable[np.ndarray], folder: Path | None = None) -> Stored:
    scratch, length, peak = _Scratch(), 0, 0.0
    for block in blocks:
        try:
            scratch.file = scratch.file or tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
            scratch.file.write(block.data)
            scratch.file.flush()
        except OSError as error:  # or it would pass for a fault of the audio
            place = folder or tempfile.gettempdir()
            raise Error(f"cannot keep a copy of the audio in {place}: {error.strerror}") from error
        length, peak = length + len(block), np.abs(block).max(initial=peak)
    return Stored(scratch, range(length), peak)
