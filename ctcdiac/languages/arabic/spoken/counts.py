"""How likely a row of letters is as a word in standard spelling.

The model counts how words begin, and backs off to short runs of letters. It is stored as one sorted array: each
entry has a hash of the letters in its high bits, and the logarithm of their count in the low ones.
"""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from functools import cache, lru_cache
from zlib import crc32

import numpy as np

from .. import MODELS

EDGE = " "  # before and after a word
_RUN = 4  # letters
_LEAST_COUNT = 5
_SMOOTHING = 4.0  # how many occurrences the shorter context is worth
_LOW_BITS, _STEPS_A_NAT = 0b111111, 3.5


@lru_cache(maxsize=1 << 16)
def letter_cost(beginning: str, letter: str) -> float:
    """In nats, for `letter` after a word's `beginning`, which starts with `EDGE`."""
    probability = 1 / 37
    for context in (*(beginning[-length:] if length else "" for length in range(_RUN)), "^" + beginning):
        if not (seen := _count(context)):
            break
        probability = (min(_count(context + letter), seen) + _SMOOTHING * probability) / (seen + _SMOOTHING)
    return -math.log(probability)


def word_count(word: str) -> float:
    """All rare words count alike. None is commoner than its beginnings, which mends most collisions of hashes."""
    return max(min(_count("^" + EDGE + (word + EDGE)[:end]) for end in range(1, len(word) + 2)), _LEAST_COUNT)


def save_counts(words: Mapping[str, int], path: str) -> None:
    """Write the model, given how often each bare word occurs. A run of letters counts once for each distinct word."""
    counts: Counter[str] = Counter()
    for word, count in words.items():
        word = EDGE + word + EDGE
        counts.update(word[at : at + size] for size in range(_RUN + 1) for at in range(len(word) - size + 1))
        counts.update({"^" + word[:end]: count for end in range(1, len(word) + 1)})
    entries = (_hash(key) | round(_STEPS_A_NAT * math.log(n)) for key, n in counts.items() if n >= _LEAST_COUNT)
    steps = np.diff(np.unique(np.fromiter(entries, np.uint32)), prepend=0).astype("<u4")
    np.savez_compressed(path, steps=steps.view("u1").reshape(-1, 4).T.copy())  # byte by byte, they take half the room


@lru_cache(maxsize=1 << 16)
def _count(letters: str) -> float:
    table, key = _table(), _hash(letters)
    entry = table[bisect_left(table, key + _LOW_BITS + 1) - 1]  # of two that collide, the commoner
    return math.exp((entry - key) / _STEPS_A_NAT) if 0 <= entry - key <= _LOW_BITS else 0.0


def _hash(letters: str) -> int:
    return crc32(letters.encode(), 1) & ~_LOW_BITS


@cache
def _table() -> memoryview:
    with np.load(MODELS / "letters.npz") as stored:
        return stored["steps"].T.copy().view("<u4").cumsum(dtype=np.uint32).data
