"""Bring the result for the standard text back onto the characters that were typed."""

import math
from bisect import bisect_left
from functools import lru_cache
from itertools import islice

from ..languages import Language
from ..orthography import Orthography, Unit
from ..result import Letter, Result, Word
from .transcript import Typed


def retype(text: str, transcript: list[Typed], result: Result, language: Language) -> None:
    """Change `result` in place. Its `spoken` stays the standard words."""
    standard, extra = iter(result.words), result.extra
    starts: list[int] = []  # of each typed word, in the standard text
    words, pieces, typed_end, offset, now = [], [], 0, 0, 0.0
    for typed in transcript:
        said = list(islice(standard, len(texts := typed.said)))
        starts.append(said[0].offset if said else starts[-1] if starts else 0)
        is_plain = texts == [typed.text] and not typed.is_sign
        word = said[0] if is_plain else _merge(typed, said, now, language.orthography)
        pieces += [text[typed_end : typed.offset], word.text]
        offset += typed.offset - typed_end
        for letter in word.letters:
            letter.offset += offset - word.offset
        word.offset, now = offset, word.end
        typed_end, offset = typed.offset + len(typed.text), offset + len(word.text)
        words.append(word)
    for word in extra:
        if before := bisect_left(starts, word.offset):
            at = words[before - 1]
            is_same = at.spoken == at.text
            word.offset = at.offset + min(word.offset - starts[before - 1] if is_same else len(text), len(at.text))
        for letter in word.letters:
            letter.offset = word.offset
    for word in words:
        word.spoken = language.respell(word.spoken)
    result.text, result.words[:] = "".join(pieces) + text[typed_end:], words


def _merge(typed: Typed, said: list[Word], now: float, orthography: Orthography) -> Word:
    """One word for all that `typed` was `said` as. A letter that was not said by itself stays as it is."""
    heard, standard = [word for word in said if word.heard], [letter for word in said for letter in word.letters]
    forms, sources, count = [forms[0] for forms in typed.parts], [], 0
    for form in forms:
        sources += [source + count if source >= 0 else -1 for source in form.sources]
        count += len(orthography.slots(form.text))
    start, end = (heard[0].start, heard[-1].end) if heard else (now, now)
    text, letters, slots, now = "", [], iter(sources), start
    for unit in orthography.split("".join(form.typed for form in forms)):
        if not unit.letter:
            text += unit.text
            continue
        source = next(slots)
        letter = (
            Letter(unit.text, 0, now, now, float(bool(heard)), {unit.text: 1.0}) if source < 0 else standard[source]
        )
        if source >= 0:
            _rewrite(letter, unit, orthography)
        letter.offset, now = len(text), letter.end
        letters.append(letter)
        text += letter.text
    confidence = math.prod(word.confidence for word in said) if said else 0.0
    spoken = " ".join(word.spoken for word in said if word.spoken)
    return Word(text, 0, start, end, confidence, bool(heard), letters, spoken)


def _rewrite(letter: Letter, unit: Unit, orthography: Orthography) -> None:
    """Give a standard letter's readings to the typed `unit`. Those that its marks rule out leave it as it is."""
    readings: dict[str, float] = {}
    for form, probability in letter.readings.items():
        written = unit.written[_reading(form, orthography)] or unit.text
        readings[written] = readings.get(written, 0.0) + probability
    letter.text, letter.readings = unit.written[_reading(letter.text, orthography)] or unit.text, readings


@lru_cache(maxsize=1 << 12)
def _reading(form: str, orthography: Orthography) -> int:
    return orthography.split(form)[0].reading
