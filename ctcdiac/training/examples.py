"""Manifest rows as training examples. A row that cannot be used is counted and dropped."""

import itertools
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ..audio import load_audio
from ..errors import AudioError, InputError, TrainingError
from ..manifest import Row

TOO_FAST = "text too long for its audio"
HAS_DIGITS = "digits, which do not say how they were spoken"


def read_samples(row: Row, rate: int) -> np.ndarray:
    return load_audio(row.audio, rate, offset=row.offset, duration=row.duration)


def readable(rows: Iterable[Row], rate: int, dropped: Counter[str]) -> Iterator[tuple[Row, np.ndarray]]:
    """Each row that has a text and audio, with its samples. The others are added to `dropped` by reason."""

    def read(row: Row) -> np.ndarray | str:
        try:
            return read_samples(row, rate) if any(map(str.isalpha, row.text)) else "no letters in the text"
        except InputError:
            return "empty or malformed row"
        except AudioError:
            return "missing or unreadable audio"

    rows = iter(rows)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        while batch := list(itertools.islice(rows, 64)):
            for row, samples in zip(batch, pool.map(read, batch), strict=True):
                if isinstance(samples, str):
                    dropped[samples] += 1
                else:
                    yield row, samples


def summarize(kept: int, dropped: Counter[str], name: str = "training") -> str:
    """A line that accounts for every row. It is raised if most were dropped: then the data is at fault."""
    reasons = "".join(f"; dropped {count}: {reason}" for reason, count in dropped.most_common())
    summary = f"{kept} of {kept + dropped.total()} {name} rows can be used{reasons}"
    if kept < max(1, dropped.total()):
        raise TrainingError(f"only {summary}")
    return summary
