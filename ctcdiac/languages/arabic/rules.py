"""What Arabic adds to a search: endings that may have been dropped, and words that can be written."""

from collections.abc import Callable
from itertools import compress

import numpy as np

from ...orthography.arabic import ARABIC
from ...result import Word
from .endings import Pauses
from .words import choose_words


class Rules:
    """Search with `weights`, and pass `revise` to `posterior_decode`.

    Args:
        prior: Its weights for `text`, [slots, readings]; None if the audio alone decides.
        ask: Its weights for any other text, if it heeds typed marks.
        typed: To check a marked text, pass it stripped, and its readings here; -1 where it has no mark.
    """

    def __init__(
        self,
        text: str,
        prior: np.ndarray | None,
        pausal: bool,
        ask: Callable[[str], np.ndarray] | None,
        typed: np.ndarray | None = None,
    ) -> None:
        self._text, self._has_prior, self._ask = text, prior is not None, ask
        if prior is None and pausal:
            prior = np.zeros((len(ARABIC.slots(text)), ARABIC.width))
        self._pauses = None if prior is None else Pauses(text, prior, pausal, typed)
        self.weights = self._pauses.weights if self._pauses else None

    def choose(self, posteriors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The last step of `revise`, which is the only one without audio."""
        is_open = np.ones(posteriors.shape, bool) if self.weights is None else np.isfinite(self.weights)
        return choose_words(self._text, posteriors, is_open, self._ask)

    def revise(self, posteriors: np.ndarray, words: list[Word]) -> tuple[np.ndarray, np.ndarray]:
        if self._pauses:
            posteriors = self._pauses.revise(posteriors, words)
        if self._has_prior:
            return self.choose(posteriors)

        # Nothing is known of the letters that were not heard, so they bind no other, and stay as they were typed.
        unheard = np.array([not letter.confidence for word in words for letter in word.letters], bool)
        posteriors[unheard] = 1
        posteriors, readings = self.choose(posteriors)
        readings[unheard] = [unit.reading for unit in compress(ARABIC.slots(self._text), unheard)]
        posteriors[unheard] = np.eye(ARABIC.width)[readings[unheard]]
        return posteriors, readings
