"""The audio chooses each word's form, and finds the tags and numbers that were not said as any."""

from collections.abc import Iterator
from functools import partial
from itertools import compress

import numpy as np

from ..languages import Language
from ..lattice import build_lattice
from ..lattice.choices import choice_graph
from ..lattice.graph import SPACE, SPELLED
from ..search.inputs import read_frames
from ..search.mismatch import judge_words
from ..search.pruning import good_path
from ..search.words import readings_along
from ..vocabulary import Vocabulary
from .transcript import Typed, standard_text

# In the letters of all forms. A longer text is taken in stretches, so that no graph grows with it.
_STRETCH, _MOST_LETTERS = 2_000, 8_000
_UNHEARD = -1


def choose_forms(transcript: list[Typed], log_probs: np.ndarray, vocab: Vocabulary, language: Language) -> None:
    """Put the form that was said first in each part."""
    onsets, orthography = partial(_onsets, transcript, log_probs, vocab, language), language.orthography
    if any(len(forms) > 1 for word in transcript for forms in word.parts):
        is_short = sum(map(_size, transcript)) <= _MOST_LETTERS
        for words, frames in [(transcript, slice(None))] if is_short else _stretches(transcript, onsets()):
            _choose(words, log_probs[frames], vocab, language)

    doubts = np.array([word.may_be_unsaid or word.is_respelled for word in transcript])
    unheard = np.flatnonzero(doubts & (onsets() == _UNHEARD)) if doubts.any() else ()
    if not len(unheard):
        return
    chosen = {at: transcript[at].parts for at in unheard}
    for at in unheard:  # it may have been said, or written by the model, as it was typed
        transcript[at].take_as_typed(orthography)
    is_heard = onsets() != _UNHEARD
    still = [at for at in unheard if not (is_heard[at] or transcript[at].has_digits)]
    has_more = len(still) < sum(any(map(str.isalnum, word.text)) for word in transcript)  # or it is refused
    # A tag goes whole or not at all. Otherwise one word of a short line would have it accepted with any speech.
    said_tags = {word.tag for word in compress(transcript, is_heard)} | {None}
    for at in still:
        word = transcript[at]
        word.parts = chosen[at]
        if (word.is_sign or word.tag not in said_tags) and has_more and orthography.slots(" ".join(word.said)):
            word.leave_out(orthography)


def _onsets(transcript: list[Typed], log_probs: np.ndarray, vocab: Vocabulary, language: Language) -> np.ndarray:
    """Each word's first frame, if most of its letters are heard. A number needs them all, or it is another."""
    graph = build_lattice(standard_text(transcript), vocab, language=language.orthography, tolerant=True).graph
    frames, sounds, count = read_frames(log_probs, graph), graph.units.field("sound"), len(transcript)
    claims = judge_words(frames, graph, good_path(frames, graph))[1][1:-1]  # type: ignore[index]
    owners = np.repeat(np.arange(count), [len(word.said) for word in transcript])[(sounds == SPACE).cumsum()]
    claimed, onsets = owners[claims["first_unit"]], np.full(count, len(log_probs))
    np.minimum.at(onsets, claimed, claims["start"])
    heard = np.bincount(claimed, claims["end_unit"] - claims["first_unit"], count)
    least = np.bincount(owners, sounds == SPELLED, count) / [1 if word.has_digits else 2 for word in transcript]
    return np.where(heard >= least.clip(min=1), onsets, _UNHEARD)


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


def _stretches(transcript: list[Typed], onsets: np.ndarray) -> Iterator[tuple[list[Typed], slice]]:
    """Each begins with a heard word. One that grows too long before the next is mostly unread, and is cut short."""
    first = start = size = 0
    for index, (word, onset) in enumerate(zip(transcript, onsets.tolist(), strict=True)):
        if size > _STRETCH and onset != _UNHEARD:
            yield _first_words(transcript[first:index]), slice(start, onset)
            first, start, size = index, onset, 0
        size += _size(word)
    yield _first_words(transcript[first:]), slice(start, None)


def _first_words(words: list[Typed]) -> list[Typed]:
    return words[: np.cumsum([*map(_size, words)]).searchsorted(_MOST_LETTERS) + 1]


def _size(word: Typed) -> int:
    return sum(len(form.text) for forms in word.parts for form in forms)
