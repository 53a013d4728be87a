"""From what a transcript says to what the speaker said.

A transcript leaves marks out, and writes endings that a pause silences. A model that is taught those endings
learns to guess instead of listening. So it first trains with a wildcard in each doubtful place, and then
fills the wildcards in itself.
"""

import itertools
import statistics
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...acoustic.features import RATE
from ...acoustic.targets import UNKNOWN, UNKNOWN_MARK, Spelling
from ...languages import Language
from ...lattice import build_lattice
from ...search import viterbi
from ...vocabulary import Vocabulary
from ..data import Clip, Report
from ..known import as_weights

WILDCARD = -1  # a target that any marks, or none, satisfy


class Labeller:
    """Writes the targets of a transcript, before and after a model has heard its audio.

    With `as_said`, the model may overrule a transcript's endings and typos. That takes a model that
    has learnt the sound of a final vowel elsewhere: any other would hear sukun in them all.
    """

    def __init__(self, language: Language, vocabulary: Vocabulary, as_said: bool) -> None:
        self.language, self.vocabulary, self.as_said = language, vocabulary, as_said
        self._columns = {token: column for column, token in enumerate(vocabulary.tokens)} | {UNKNOWN_MARK: WILDCARD}

    def targets(self, text: str, readings: Sequence[int] = ()) -> list[list[int]]:
        """The target of each spoken word, by default exactly as it is marked."""
        words = Spelling(self.language.orthography).words(text, readings)
        return [[self._columns[token] for token in word] for word in words]

    def written(self, clip: Clip) -> list[list[int]]:
        """The targets with a wildcard wherever the transcript leaves a doubt."""
        likely = self._weights(clip) == 0
        return self.targets(clip.text, np.where(likely.sum(1) == 1, likely.argmax(1), UNKNOWN).tolist())

    def heard(self, clip: Clip, log_probs: np.ndarray) -> tuple[Clip, float]:
        """`clip` with the readings and word times that fit the audio best, and the misfit in nats a token."""
        orthography = self.language.orthography
        lattice = build_lattice(
            orthography.strip(clip.text), self.vocabulary, language=orthography, prior=self._weights(clip)
        )
        result = viterbi(log_probs, lattice)
        targets, spoken = self.targets(result.text), [word for word in result.words if self.targets(word.text)]
        between = ((before.end + after.start) / 2 for before, after in itertools.pairwise(spoken))
        cuts = tuple(round(seconds * RATE) for seconds in (0, *between, clip.seconds))
        misfit = (float(log_probs.max(1).sum()) - result.score) / sum(map(len, targets))
        return replace(clip, words=targets, cuts=cuts), misfit

    def relabelled(self, clips: Sequence[Clip], log_probs: Sequence[np.ndarray], report: Report) -> list[Clip]:
        """The clips as they are `heard`, without those that fit their text far worse than most."""
        heard = list(map(self.heard, clips, log_probs))
        limit = 1 + 4 * statistics.median(misfit for _, misfit in heard)
        report.dropped.update("text is not what was said" for _, misfit in heard if misfit > limit)
        return [clip for clip, misfit in heard if misfit <= limit]

    def _weights(self, clip: Clip) -> np.ndarray:
        """For each slot, 0 for the readings that may well have been said, and less for the others."""
        if self.language.label_weights:  # these also bring the text to one spelling
            return self.language.label_weights(clip.text, self.as_said)
        return as_weights(clip.text, clip.readings, self.language.orthography)
