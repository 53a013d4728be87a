"""Words that the model cannot spell, such as foreign names, share out the speech between their neighbours."""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from itertools import accumulate, groupby

import numpy as np

from ..lattice.graph import SPACE, SPELLED, SPOKEN
from ..result import Result, Word

_LEAST_LETTERS = 2  # one is the frayed edge of a neighbour
_LETTERS_A_SIGN = 5


def place_unspelled(result: Result, sounds: np.ndarray, own_words: Callable[[], list[Word]]) -> None:
    """Change the words in place. One with no speech, or with nothing to say, was not heard, and takes no time."""

    @cache
    def free_words() -> list[Word]:
        extra = {letter.start for word in result.extra for letter in word.letters}
        return [word for word in own_words() if word.letters[-1].start not in extra]

    words, now = result.words, 0.0
    in_word = sounds != SPACE
    places = (in_word & ~np.append(False, in_word[:-1])).cumsum()[in_word] - 1
    is_spelled, is_spoken = (np.bincount(places, sounds[in_word] == sound) > 0 for sound in (SPELLED, SPOKEN))
    for is_anchor, group in groupby(range(len(words)), lambda index: is_spelled[index] and words[index].heard):
        run = list(group)
        if not is_anchor:
            sharers = [words[index] for index in run if is_spoken[index] and not is_spelled[index]]
            for index in run:
                words[index].heard, words[index].confidence, words[index].spoken = False, 0.0, ""
            # Among unread words, there is no telling whose the speech is.
            if sharers and is_spelled[run].sum() <= len(sharers) and len(run) < len(words):
                _share(sharers, free_words(), now, words[run[-1] + 1].start if run[-1] + 1 < len(words) else math.inf)
            for word in words[run[0] : run[-1] + 1]:
                if not word.heard:
                    word.start = word.end = now
                    for letter in word.letters:
                        letter.start = letter.end = now
                now = word.end
        now = words[run[-1]].end


def _share(words: list[Word], free: list[Word], start: float, end: float) -> None:
    """Each takes letters in proportion to its length, up to the end of one of the model's words if that is near."""
    first, last = (bisect_left(free, time, key=lambda word: word.start) for time in (start, end))
    near = free[max(first - 1, 0) : last]
    pieces = [[letter for letter in word.letters if start <= letter.start < end] for word in near]
    letters, word_ends = [letter for piece in pieces for letter in piece], [*accumulate(map(len, pieces))]
    if len(letters) < _LEAST_LETTERS:
        return
    lengths = np.cumsum([sum(1 if c.isalpha() else _LETTERS_A_SIGN * c.isalnum() for c in w.text) + 1 for w in words])
    first = 0
    for word, share in zip(words, lengths / lengths[-1] * len(letters), strict=True):
        nearest = min(word_ends, key=lambda at: abs(at - share))
        is_number, is_near = any(map(str.isdecimal, word.text)), abs(nearest - share) <= len(letters) / len(words) / 3
        last = nearest if is_number or (is_near and nearest > first) else round(share)
        if own := letters[first:last]:
            word.heard, word.start, word.end = True, own[0].start, min(own[-1].end, end)
            word.confidence, word.spoken = 1.0, word.text
            if is_number:  # only the model's own words say how, and nothing shows that they are this number
                word.confidence = 0.0
                word.spoken = "".join(" " * (at in word_ends) + x.text for at, x in enumerate(own, first)).strip()
        first = max(first, last)
