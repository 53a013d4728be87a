"""Marks from the prior alone, for a text with no recording."""

import math
from itertools import groupby

import numpy as np

from .lexicon import Lexicon
from .orthography import Unit
from .orthography.base import open_readings
from .result import Letter, Result, Word


def typed_posteriors(units: list[Unit], log_probs: np.ndarray) -> np.ndarray:
    """The prior's probabilities [slots, readings], among the readings that typed marks allow."""
    is_open = np.reshape(open_readings(units, log_probs.shape[1]), log_probs.shape)
    scores = np.where(is_open, log_probs.astype(float).clip(min=-1e4), -np.inf)
    return np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))


def unspoken_result(
    units: list[Unit], posteriors: np.ndarray, readings: np.ndarray, min_confidence: float, lexicon: Lexicon | None
) -> Result:
    """Its words have no times and were not heard, and their confidences are the prior's."""
    slots = np.cumsum([0, *(bool(unit.letter) for unit in units)])
    for entry in lexicon.find(units) if lexicon else ():
        own = slice(slots[entry.units.start], slots[entry.units.stop])
        whole = entry.readings[:, [bool(unit.letter) for unit in units[entry.units]]]
        chances = np.take_along_axis(posteriors[own] + 1e-12, whole.T, axis=1).prod(axis=0) + 1e-300
        readings[own] = whole[chances.argmax()]
        posteriors[own] = np.tensordot(chances / chances.sum(), np.eye(posteriors.shape[1])[whole], 1)
    choices = zip(posteriors.tolist(), readings.tolist(), strict=True)
    text: list[str] = []
    words, offset = [], 0
    for is_space, group in groupby(units, lambda unit: unit.text.isspace()):
        first, start, letters = len(text), offset, []
        for unit in group:
            form = unit.text
            if unit.letter:
                row, reading = next(choices)
                form = unit.written[reading] or "" if row[reading] >= min_confidence else form
                options = {written: share for written, share in zip(unit.written, row, strict=False) if written}
                letters.append(Letter(form, offset, 0.0, 0.0, options[form], options))
            text.append(form)
            offset += len(form)
        if not is_space:
            confidence, word = math.prod(letter.confidence for letter in letters), "".join(text[first:])
            words.append(Word(word, start, 0.0, 0.0, float(confidence), False, letters, word))
    return Result("".join(text), np.log(posteriors[np.arange(len(readings)), readings]).sum(), words)
