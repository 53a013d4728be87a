"""Manifest rows as training examples. A row that cannot be used is counted and dropped."""

import itertools
import logging
import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ..audio import load_audio
from ..errors import AudioError, Error, InputError, TrainingError
from ..manifest import Row
from ..orthography import Orthography

NAMED_ROWS = 3  # for each reason to drop one
TOO_FAST = "text too long for its audio"


def listed(rows: Iterable[Row], name: str) -> list[Row]:
    found = list(rows) if isinstance(rows, Iterable) else [rows]
    if not all(isinstance(row, Row) for row in found):
        raise InputError(f"{name} must come from ctcdiac.manifest.read_manifest, got {type(rows).__name__}")
    return found


def read_samples(row: Row, rate: int) -> np.ndarray:
    return load_audio(row.audio, rate, offset=row.offset, duration=row.duration)


def readable(
    rows: Iterable[Row], rate: int, dropped: Counter[str], longest: float = math.inf
) -> Iterator[tuple[Row, np.ndarray]]:
    """Each row that has words and up to `longest` seconds of audio, with its samples. `dropped` counts the others."""

    def read(row: Row) -> np.ndarray | tuple[str, Error | None]:
        try:
            if not any(map(str.isalpha, row.text)):
                return "no letters in the text", None
            if any(map(str.isdigit, row.text)):
                return "digits, which do not say how they were spoken", None
            samples = read_samples(row, rate)
        except InputError as error:
            return "empty or malformed row", error
        except AudioError as error:
            return "missing or unreadable audio", row.error(str(error))
        return samples if len(samples) <= longest * rate else (f"longer than {longest} s", None)

    rows = iter(rows)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        while batch := list(itertools.islice(rows, 64)):
            for row, outcome in zip(batch, pool.map(read, batch), strict=True):
                if isinstance(outcome, np.ndarray):
                    yield row, outcome
                    continue
                reason, error = outcome
                dropped[reason] += 1
                if dropped[reason] <= NAMED_ROWS:
                    logging.getLogger("ctcdiac").warning("dropped %s", error or row.error(reason))


def summarize(kept: int, dropped: Counter[str], name: str = "training") -> str:
    """A line that accounts for every row. It is raised if most were dropped: then the data is at fault."""
    reasons = "".join(f"; dropped {count}: {reason}" for reason, count in dropped.most_common())
    summary = f"{kept} of {kept + dropped.total()} {name} rows can be used{reasons}"
    if kept < max(1, dropped.total()):
        raise TrainingError(f"only {summary}")
    return summary


def check_marked(texts: Sequence[str], orthography: Orthography, name: str) -> None:
    """Texts without a mark teach none, and as a dev set they would score a DER of 0."""
    if texts and all(orthography.strip(text) == text for text in texts):
        raise TrainingError(f"no {name} transcript has any {orthography.name} marks: check the language")
