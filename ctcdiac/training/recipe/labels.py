"""From what a transcript says to what the speaker said.

A transcript leaves marks out, and writes endings that a pause silences. A model that is taught those endings
learns to guess instead of listening. So it first trains with a wildcard in each doubtful place, and then
fills the wildcards in itself.
"""

import itertools
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from torch import Tensor

from ...acoustic.features import RATE
from ...languages import get_language
from ...lattice import build_lattice
from ...orthography import Orthography
from ...search import viterbi
from ...vocabulary import Vocabulary
from ..targets import Speller, encode

WILDCARD = -1  # a target that any marks, or none, satisfy


@dataclass(frozen=True, eq=False)
class Clip:
    """Speech to train on.

    Attributes:
        audio: Its samples or, when only the head is trained, the encoder's output for them.
        words: The target columns of each word.
        cuts: Once it is aligned: the samples at which each word starts, and then its length.
    """

    audio: Tensor
    seconds: float
    text: str
    words: list[list[int]]
    speaker: str = ""
    complete: bool = True
    cuts: tuple[int, ...] = ()


class Labeller:
    """Writes the targets of a transcript, before and after a model has heard its audio.

    With `as_said`, the model may overrule an Arabic transcript's endings and typos. That takes a model that
    has learnt the sound of a final vowel elsewhere: any other would hear sukun in them all.
    """

    def __init__(self, orthography: Orthography, vocabulary: Vocabulary, as_said: bool) -> None:
        self.orthography, self.vocabulary, self.as_said = orthography, vocabulary, as_said
        self._spell = cache(lambda text: encode(Speller(orthography).tokens(text), vocabulary))

    def verbatim(self, text: str) -> list[list[int]]:
        """The target of each word, exactly as it is marked."""
        return [self._spell(word) for word in text.split()]

    def written(self, clip: Clip) -> list[list[int]]:
        """The target of each spoken word, with a wildcard wherever the transcript leaves a doubt."""
        likely = self.weights(clip.text, clip.complete) == 0
        readings = iter(np.where(likely.sum(1) == 1, likely.argmax(1), WILDCARD).tolist())
        words = []
        for word in clip.text.split():
            target = []
            for unit in self.orthography.split(word):
                if not unit.letter:
                    target += self._spell(unit.text)
                elif (reading := next(readings)) == WILDCARD:
                    target += [*self._spell(unit.letter), WILDCARD]
                else:
                    target += self._spell(self.orthography.readings[unit.letter][reading])
            words.append(target)
        return [word for word in words if word]

    def heard(self, clip: Clip, log_probs: np.ndarray) -> tuple[Clip, float]:
        """`clip` with the readings and word times that fit the audio best, and the misfit in nats a token."""
        bare, weights = self.orthography.strip(clip.text), self.weights(clip.text, clip.complete)
        result = viterbi(log_probs, build_lattice(bare, self.vocabulary, language=self.orthography, prior=weights))
        targets = self.verbatim(result.text)
        spoken = [word for word, target in zip(result.words, targets, strict=True) if target]
        between = ((before.end + after.start) / 2 for before, after in itertools.pairwise(spoken))
        cuts = tuple(round(seconds * RATE) for seconds in (0, *between, clip.seconds))
        misfit = (float(log_probs.max(1).sum()) - result.score) / sum(map(len, targets))
        return replace(clip, words=[target for target in targets if target], cuts=cuts), misfit

    def weights(self, text: str, complete: bool) -> np.ndarray:
        """For each slot, 0 for the readings that may well have been said, and less for the others."""
        if label_weights := get_language(self.orthography).label_weights:
            return label_weights(text, self.as_said)
        slots = self.orthography.slots(text)
        weights = np.full((len(slots), self.orthography.width), -np.inf, np.float32)
        for row, unit in zip(weights, slots, strict=True):
            row[unit.reading if complete else [i for i, form in enumerate(unit.written) if form]] = 0
        return weights
