"""What an Arabic transcript tells training about the marks that were spoken."""

import numpy as np

from ...orthography import conventions
from ...orthography.arabic import ARABIC
from .endings import endings

# Log-probabilities of what a transcript does not lead one to expect.
UNMARKED_PAUSE = -4.0  # a pausal ending before no punctuation
TYPO = -8.0
LONG_VOWEL = -1.0  # where the spelling rules cannot tell it from a consonant


def label_weights(text: str, as_said: bool) -> np.ndarray:
    """[slots, readings]. With `as_said`, the audio may overrule an ending or a typo, at a cost."""
    labels = conventions.label(text)
    weights = np.where(conventions.POSSIBLE[labels], 0, TYPO if as_said else -np.inf).astype(np.float32)
    weights[labels == 0, 1:] = -np.inf
    weights[labels != 0, 0] = -np.inf
    weak = np.array([unit.letter in "اوىي" for unit in ARABIC.slots(text)], bool)
    weights[weak & (labels == conventions.UNKNOWN), 0] = LONG_VOWEL
    words = text.split()
    for word, slot, pausal, *_ in endings(text) if as_said else ():
        mid_phrase = word + 1 < len(words) and (ARABIC.strip(words[word])[-1] + words[word + 1][0]).isalpha()
        np.maximum.at(weights[slot], pausal, weights[slot] + UNMARKED_PAUSE * mid_phrase)
    return weights
