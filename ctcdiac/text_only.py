"""Marks from the prior alone, for a text with no recording."""

import math
from itertools import groupby

import numpy as np

from .orthography import Unit
from .result import Letter, Result, Word


def typed_posteriors(slots: list[Unit], log_probs: np.ndarray) -> np.ndarray:
    """The prior's probabilities [slots, readings], among the readings that typed marks allow."""
    allowed = np.full(log_probs.shape, -np.inf)
    for row, unit in zip(allowed, slots, strict=True):
        row[[reading for reading, form in enumerate(unit.written) if form]] = 0
    scores = log_probs.astype(float).clip(min=-1e4) + allowed
    return np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))


def unspoken_result(units: list[Unit], posteriors: np.ndarray, readings: np.ndarray, min_confidence: float) -> Result:
    """Its words have no times and were not heard, and their confidences are the prior's."""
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
            confidence = math.prod(letter.confidence for letter in letters)
            words.append(Word("".join(text[first:]), start, 0.0, 0.0, float(confidence), False, letters))
    return Result("".join(text), np.log(posteriors[np.arange(len(readings)), readings]).sum(), words)
