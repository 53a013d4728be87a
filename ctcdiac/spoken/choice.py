"""The audio chooses each word's form, and finds the tags and numbers that were not said as any."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from ..languages import Language
from ..lattice import build_lattice
from ..lattice.choices import choice_graph
from ..result import Word
from ..search import viterbi
from ..search.inputs import read_frames
from ..search.pruning import good_path
from ..search.words import readings_along
from ..vocabulary import Vocabulary
from .transcript import Typed, standard_text

# In the letters of all forms. A longer text is taken in stretches, so that no graph grows with it.
_STRETCH, _MOST_LETTERS = 2_000, 8_000
_FRAME = 0.001  # any duration will do


def choose_forms(transcript: list[Typed], log_probs: np.ndarray, vocab: Vocabulary, language: Language) -> None:
    """Put the form that was said first in each part."""
    orthography = language.orthography

    def aligned() -> list[list[Word]]:
        """Each typed word's standard words."""
        lattice = build_lattice(standard_text(transcript), vocab, language=orthography, tolerant=True)
        words = iter(viterbi(log_probs, lattice, frame_duration=_FRAME).words)
        return [list(islice(words, len(word.said))) for word in transcript]

    if any(len(forms) > 1 for word in transcript for forms in word.parts):
        is_short = sum(map(_size, transcript)) <= _MOST_LETTERS
        for words, frames in [(transcript, slice(None))] if is_short else _stretches(transcript, aligned()):
            _choose(words, log_probs[frames], vocab, language)
    doubts = [word.may_be_unsaid or word.is_respelled for word in transcript]
    unheard = [at for at, said in enumerate(aligned()) if doubts[at] and not _is_heard(said)] if any(doubts) else []
    chosen = {at: transcript[at].parts for at in unheard}
    for at in unheard:  # it may have been said, or written by the model, as it was typed
        transcript[at].take_as_typed(orthography)
    again = aligned() if unheard else []
    unheard = [at for at in unheard if not (_is_heard(again[at]) or transcript[at].has_digits)]
    has_more = len(unheard) < sum(any(map(str.isalnum, word.text)) for word in transcript)  # or it is refused
    for at in unheard:
        word = transcript[at]
        word.parts = chosen[at]
        if word.may_be_unsaid and has_more and orthography.slots(" ".join(word.said)):
            word.leave_out(orthography)


def _choose(words: list[Typed], log_probs: np.ndarray, vocab: Vocabulary, language: Language) -> None:
    places = [
        (word, at)
        for word in words
        for at, forms in enumerate(word.parts)
        if len(forms) > 1 or language.orthography.slots(forms[0].text)
    ]
    options = [[(form.text.strip(), form.cost) for form in word.parts[at]] for word, at in places]
    graph, firsts = choice_graph(options, vocab, language)
    taken = readings_along(graph, good_path(read_frames(log_probs, graph), graph))
    for (word, at), first in zip(places, firsts, strict=True):
        if len(forms := word.parts[at]) > 1:
            word.parts[at] = [forms[taken[first]]]


def _stretches(transcript: list[Typed], aligned: list[list[Word]]) -> Iterator[tuple[list[Typed], slice]]:
    """Each begins with a heard word. One that grows too long before the next is mostly unread, and is passed over."""
    first = start = size = 0
    for index, (word, said) in enumerate(zip(transcript, aligned, strict=True)):
        if size > _STRETCH and said and said[0].heard and said[0].letters:
            end = round(said[0].start / _FRAME)
            yield _first_words(transcript[first:index]), slice(start, end)
            first, start, size = index, end, 0
        size += _size(word)
    yield _first_words(transcript[first:]), slice(start, None)


def _first_words(words: list[Typed]) -> list[Typed]:
    return words[: np.cumsum([*map(_size, words)]).searchsorted(_MOST_LETTERS) + 1]


def _size(word: Typed) -> int:
    return sum(len(form.text) for forms in word.parts for form in forms)


def _is_heard(said: list[Word]) -> bool:
    return sum(len(word.letters) * (1 if word.heard else -1) for word in said) > 0
