"""Arabic endings: the grammar writes them, and speakers drop most at a pause, and some speakers many elsewhere."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...orthography.arabic import ARABIC, CLASSES, FATHA, FATHATAN, SHADDA, SUKUN
from ...result import Word

PAUSE = 0.3  # seconds between two words
DROPPED_AT_PAUSE = 0.6
# The shares of endings that a speaker may drop in mid-phrase, and how common each such speaker is taken to be.
RATES, SPEAKERS = np.array([0.005, 0.05, 0.2, 0.45, 0.8]), np.array([0.75, 0.05, 0.05, 0.1, 0.05])

_RUNS = re.compile(r".+?(?:[,.;:!?،؛؟]+|$)")
_SILENT = np.isin(CLASSES, ("", SUKUN, SHADDA))  # at a pause these sound alike
LONG_VOWEL_ALIKE = 0.1  # but less so on و and ي, where the bare letter is a long vowel
# For each reading of an ending, the reading that is said before a pause.
_SILENCED = np.array([CLASSES.index(SHADDA if SHADDA in marks else marks and SUKUN) for marks in CLASSES])
_BEFORE_ALEF = np.array([CLASSES.index(marks.replace(FATHATAN, FATHA)) for marks in CLASSES])
_ON_HAMZA = np.where([FATHATAN in marks for marks in CLASSES], _BEFORE_ALEF, _SILENCED)  # no alef is written


class Ending(NamedTuple):
    """The letter that carries a word's ending. `pausal[i]` is what a pause makes of its reading i."""

    word: int
    slot: int
    pausal: np.ndarray
    allowed: list[bool]  # the readings that its typed marks leave open
    likeness: float  # how alike its silent readings sound
    is_inner: bool = False  # punctuation follows it, with no space before the next word


def endings(text: str) -> list[Ending]:
    """One for each word that has two letters or more. `word` is its place in `text.split()`."""
    found, slots = [], 0
    for index, word in enumerate(text.split()):
        runs = [run for run in map(_ending, _RUNS.findall(word)) if run[0]]
        for count, (letters, ending) in enumerate(runs, 1):
            if ending:
                found.append(ending._replace(word=index, slot=slots + ending.slot, is_inner=count < len(runs)))
            slots += letters
    return found


@lru_cache(maxsize=1 << 14)
def _ending(word: str) -> tuple[int, Ending | None]:
    units = ARABIC.slots(word)
    if len(units) < 2:
        return len(units), None
    slot, pausal = len(units) - 1, _ON_HAMZA if units[-1].letter in "ءأ" else _SILENCED
    if units[-1].letter in "اى":
        slot, pausal = slot - 1, _BEFORE_ALEF
    allowed = [form is not None for form in units[slot].written]
    return len(units), Ending(0, slot, pausal, allowed, LONG_VOWEL_ALIKE if units[slot].letter in "وي" else 1)


class Pauses:
    """Joins a prior, which knows the written endings, to a model that reports what was said.

    Search with `weights`: the prior, with room for pausal endings. `revise` then sees where the pauses are,
    and gives a silent ending's probability to the written endings or, with `pausal`, to their pausal forms.
    Where readings are `typed` [slots] and are to be checked, a silent ending is taken to be the typed one.
    """

    def __init__(self, text: str, prior: np.ndarray, pausal: bool, typed: np.ndarray | None = None) -> None:
        found, shape = endings(text), (-1, len(CLASSES))
        self._pausal = pausal
        self._slots = np.array([ending.slot for ending in found], int)
        self._said = np.array([ending.pausal for ending in found], int).reshape(shape)
        self._allowed = np.array([ending.allowed for ending in found], bool).reshape(shape)
        self._is_inner = np.array([ending.is_inner for ending in found], bool)
        self._likeness = np.array([ending.likeness for ending in found])[:, None]
        rows = prior[self._slots].astype(float).clip(min=-1e30)
        best = rows.max(axis=1, keepdims=True)
        self._written = np.exp((rows - best).clip(min=-200))
        self._droppable = self._written * self._allowed
        if typed is not None:
            ends = typed[self._slots]
            self._droppable[ends >= 0] = (np.eye(len(CLASSES))[ends] * self._written.sum(axis=1)[:, None])[ends >= 0]
        self._either = (self._written + self._to_pausal(self._written)) / 2
        self.weights = prior.astype(float)
        self.weights[self._slots] = np.log(self._either) + best

    def revise(self, posteriors: np.ndarray, words: list[Word]) -> np.ndarray:
        paused = np.repeat(before_pause(words), [len(word.letters) for word in words])[self._slots] | self._is_inner
        heard = posteriors[self._slots] / self._either
        alike = np.maximum(heard, _SILENT * self._likeness * heard[:, _SILENT].max(axis=1, keepdims=True))
        kept = self._written * self._allowed * heard
        silenced = self._droppable * np.take_along_axis(alike, self._said, axis=1)
        dropped = np.full((len(paused), 1), DROPPED_AT_PAUSE)
        dropped[~paused, 0] = _drop_rates(kept[~paused].sum(axis=1), silenced[~paused].sum(axis=1))
        revised = (1 - dropped) * kept + dropped * (self._to_pausal(silenced) if self._pausal else silenced)
        revised *= self._allowed
        posteriors[self._slots] = revised / revised.sum(axis=1, keepdims=True)
        return posteriors

    def _to_pausal(self, probabilities: np.ndarray) -> np.ndarray:
        moved = np.zeros_like(probabilities)
        np.add.at(moved, (np.arange(len(moved))[:, None], self._said), probabilities)
        return moved


def _drop_rates(if_kept: np.ndarray, if_dropped: np.ndarray) -> np.ndarray:
    """How likely each ending is to be dropped, to judge by the recording's others. Takes the likelihoods of each."""
    evidence = np.log(np.outer(if_kept, 1 - RATES) + np.outer(if_dropped, RATES) + 1e-300)
    others = np.log(SPEAKERS) + evidence.sum(axis=0) - evidence
    chances = np.exp(others - others.max(axis=1, keepdims=True))
    return chances @ RATES / chances.sum(axis=1)


def before_pause(words: list[Word]) -> np.ndarray:
    paused, onset = [], math.inf
    for word in reversed(words):
        paused.append(word.heard and onset - word.end >= PAUSE)
        if word.heard and any(map(str.isalnum, word.text)):
            onset = word.start
    return np.array(paused[::-1], bool)
