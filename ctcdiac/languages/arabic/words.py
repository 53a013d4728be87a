"""Choose each word's marks together, among those that our spelling can write."""

from collections.abc import Callable
from functools import cache, lru_cache
from itertools import pairwise, starmap
from unicodedata import category

import numpy as np

from ...orthography.arabic import ARABIC, CLASSES, DAMMA, DAMMATAN, FATHA, FATHATAN, KASRA, KASRATAN, SHADDA, SUKUN

SUKUN_UNHEARD = 0.01  # the share of "no mark" that goes to sukun, which sounds the same
DOUBTFUL = 0.8  # two letters of a word that are less sure than this may belong to different readings
MOST_QUESTIONS = 3  # to the prior, about one word
MISSPELLED = 10.0  # nats, for a mark that its letter cannot have
_LONGEST = 30  # letters; a longer run is no word that the prior knows
_BLOCK = 1000  # words that are decoded at once, which bounds the memory
_LEAST = 1e-30  # a model may be sure of what cannot be written
_FORBIDDEN = 1e-60  # not zero, since typed marks stand whatever they are

_ANY, _EDGE = "?", " "  # a letter that takes no marks, as in a ligature; the place before or after a word


@cache
def _with(*marks: str) -> np.ndarray:
    return np.array([any(mark in reading for mark in marks) for reading in CLASSES])


_BARE, _LONE_SHADDA = np.array(CLASSES) == "", np.array(CLASSES) == SHADDA
_TANWIN, _SUKUN = _with(FATHATAN, DAMMATAN, KASRATAN), CLASSES.index(SUKUN)


def choose_words(
    text: str, posteriors: np.ndarray, is_open: np.ndarray, prior: Callable[[str], np.ndarray] | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each letter's posteriors, given that its word can be written; and the readings of the likeliest such words.

    Args:
        posteriors: [slots, readings], with each letter taken by itself.
        is_open: [slots, readings] what a letter may be given that its posteriors do not offer.
        prior: The weights of a prior that heeds typed marks.
    """
    spelled = [(word, *rules) for word in text.split() if len((rules := _rules(word))[0])]
    if not spelled:
        return posteriors, np.zeros(0, int)
    words, alone_by_word, pairs_by_word = zip(*spelled, strict=True)
    alone, pairs = np.concatenate(alone_by_word), np.concatenate(pairs_by_word)
    lengths = np.array([len(rows) for rows in alone_by_word])
    starts = lengths.cumsum() - lengths
    likelihoods = posteriors + _LEAST * is_open
    likelihoods[:, _SUKUN] += SUKUN_UNHEARD * posteriors[:, 0] * is_open[:, _SUKUN] * (alone[:, 0] < 1)
    likelihoods = _normalized(likelihoods * alone)
    if prior:
        doubtful = likelihoods.max(axis=1) < DOUBTFUL
        doubtful[starts + lengths - 1] = False  # an ending depends on the sentence
        for at in np.flatnonzero((np.add.reduceat(doubtful.astype(int), starts) > 1) & (lengths < _LONGEST)):
            letters = slice(starts[at], starts[at] + lengths[at])
            _follow_surest(words[at], likelihoods[letters], doubtful[letters], prior)
    parts = (likelihoods, pairs, np.arange(len(alone)) - np.repeat(starts, lengths))
    blocks = zip(*(np.split(part, starts[_BLOCK::_BLOCK]) for part in parts), strict=True)
    posteriors, readings = map(np.concatenate, zip(*starmap(_decode, blocks), strict=True))
    return posteriors, readings


def spelling_weights(text: str) -> list[np.ndarray]:
    """Each is [units, readings]. A model may write أ for إ, or ى for ي, and still hear the vowel that differs."""
    letters = [unit.letter or _EDGE for unit in ARABIC.split(text)]
    weights = np.array([_spelling_weights(*pair) for pair in pairwise([*letters, _EDGE])], "f4")
    if len(letters) < 2 or letters[-1] != "ي":
        return [weights]
    long_vowel, consonant = weights, weights.copy()  # a bare one after a fatha would be ى
    long_vowel[-2, _with(FATHA, FATHATAN)] = consonant[-1, _BARE] = -MISSPELLED
    return [long_vowel, consonant]


@cache
def _spelling_weights(letter: str, after: str) -> np.ndarray:
    own = {"ا": _BARE | _with(FATHATAN), "ى": _BARE | _with(FATHATAN), "آ": _BARE, "إ": _with(KASRA, KASRATAN)}
    legal = own.get(letter, ~_with(KASRA) if letter == "أ" and after != _EDGE else np.ones(len(CLASSES), bool))
    if after in "ىة" and letter not in own:
        legal = legal & _with(FATHA, FATHATAN)
    return np.where(legal, 0, -MISSPELLED)


def _follow_surest(
    word: str, likelihoods: np.ndarray, doubtful: np.ndarray, prior: Callable[[str], np.ndarray]
) -> None:
    """Type the surest of the doubtful letters, and move the others as far as that moves the prior. Then again."""
    units, before = ARABIC.split(word), prior(word).astype(float).clip(min=-60)
    forms, slots = [unit.text for unit in units], [at for at, unit in enumerate(units) if unit.letter]
    for _ in range(min(doubtful.sum() - 1, MOST_QUESTIONS)):
        surest = np.argmax(likelihoods.max(axis=1) * doubtful)
        doubtful[surest], forms[slots[surest]] = False, units[slots[surest]].written[likelihoods[surest].argmax()] or ""
        after = prior("".join(forms)).astype(float).clip(min=-60)
        likelihoods[doubtful] = _normalized(likelihoods * np.exp(after - before))[doubtful]
        before = after


def _decode(likelihoods: np.ndarray, pairs: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Forward-backward and Viterbi along the letters, in all words at once. `places` counts from each word's start."""
    columns = np.split(places.argsort(), np.bincount(places).cumsum())[1:-1]  # every second letter, every third, ...
    alpha, best, beta = likelihoods.copy(), likelihoods.copy(), np.ones_like(likelihoods)
    back = np.zeros(likelihoods.shape, int)
    for at in columns:
        steps = (pairs[at] + _FORBIDDEN) * likelihoods[at, None]
        paths = best[at - 1, :, None] * steps
        alpha[at] = _normalized((alpha[at - 1, None] @ steps)[:, 0])
        best[at], back[at] = _normalized(paths.max(axis=1)), paths.argmax(axis=1)
    readings = best.argmax(axis=1)
    for at in reversed(columns):
        beta[at - 1] = _normalized(((pairs[at] + _FORBIDDEN) @ (likelihoods[at] * beta[at])[..., None])[..., 0])
        readings[at - 1] = back[at, readings[at]]
    return _normalized(alpha * beta), readings


def _normalized(rows: np.ndarray) -> np.ndarray:
    return rows / rows.sum(axis=1, keepdims=True)


@lru_cache(maxsize=1 << 12)
def _rules(word: str) -> tuple[np.ndarray, np.ndarray]:
    """A weight for each reading [slots, readings], and whether it can follow each [slots, before, own].

    Typed marks may be in any spelling, so they bind no neighbour.
    """
    units = [unit for unit in ARABIC.split(word) if category(unit.text[0]) != "Cf"]
    letters = "".join(unit.letter or (_ANY if unit.text[0].isalpha() else _EDGE) for unit in units)
    padded, is_typed = f"{_EDGE}{letters}{_EDGE * 2}", [sum(map(bool, unit.written)) == 1 for unit in units]
    alone, pairs = [], []
    for at, unit in enumerate(units):
        if unit.letter:
            before, letter, after, then = list(padded[at : at + 4])
            allowed = np.array([form is not None for form in unit.written])
            legal = _can_take(before, letter, after, then == _EDGE)
            if letter + after == "لا" and CLASSES[units[at + 1].reading] == FATHA:  # the lam's, typed after the alef
                legal = _BARE | _LONE_SHADDA
            alone.append(allowed * (legal + _FORBIDDEN))
            pairs.append(_can_follow(_ANY if is_typed[at] or is_typed[at - 1] else before, letter, after == _EDGE))
    return np.array(alone), np.array(pairs)


@lru_cache(maxsize=1 << 14)
def _can_take(before: str, letter: str, after: str, ends_next: bool) -> np.ndarray:
    legal = np.ones(len(CLASSES), bool)
    is_article = letter == "ل" and before in "اآل" + _ANY and after != _EDGE
    is_abbreviation = before == after == _EDGE
    if not (letter in "اآى" or (letter in "وي" and before != _EDGE) or is_article or is_abbreviation):
        legal &= ~_BARE
    if after != _EDGE and letter != "ة":  # which ends a word even where the space is missing
        silent_end = ends_next and (after in "اى" or letter + after == "رو")
        legal &= ~_LONE_SHADDA & (~_TANWIN | (silent_end and (after == "و" or _with(FATHATAN))))
    if before == _EDGE or letter in "اة":
        legal &= ~_with(SHADDA)
    return legal & {"آ": _BARE, "إ": _with(KASRA, KASRATAN)}.get(letter, True)


@cache
def _can_follow(before: str, letter: str, is_last: bool) -> np.ndarray:
    legal = np.ones((len(CLASSES), len(CLASSES)), bool)
    if before in _EDGE + _ANY:
        return legal

    def forbid(first: np.ndarray, second: np.ndarray) -> None:
        legal[np.ix_(first, second)] = False

    forbid(_with(SUKUN), _with(SHADDA))
    if before == "ل":  # bare only as the article before a sun letter
        forbid(_BARE, ~_with(SHADDA))
    if letter == "ة" and before not in "اآو":
        forbid(~_with(FATHA), np.ones(len(CLASSES), bool))
    if letter == "ا" and before not in "اآ":  # it is also silent: after a prefix, in مِائَة, and after a plural's و
        silent = _with(KASRA) if before in "بلم" else _BARE | _with(SUKUN) if before == "و" else False
        forbid(~(_with(FATHA, FATHATAN) | silent), _BARE)
    if letter in "ويى":  # a long vowel is bare, and follows its own short one; many type ي and ى alike at the end
        short = _with(DAMMA) if letter == "و" else _with(KASRA)
        is_alef = letter == "ى" or (letter == "ي" and is_last)
        if not (before + letter == "رو" and is_last):  # عَمْرٌو
            forbid(~(short | (is_alef and _with(FATHA, FATHATAN))), _BARE)
        forbid(short, _with(SUKUN))
    return legal
