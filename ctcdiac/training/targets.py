"""Transcripts -> a vocabulary, and the tokens that a CTC model is trained to write."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from unicodedata import category, normalize

from ..errors import InputError
from ..orthography import Orthography, Unit
from ..vocabulary import NO_MARK_TOKENS, UNKNOWN_MARK_TOKENS, Vocabulary

BLANK, DELIMITER = "<pad>", "|"
NO_MARK, UNKNOWN_MARK = NO_MARK_TOKENS[0], UNKNOWN_MARK_TOKENS[0]
SPELLINGS = ("class", "mark", "fused")
FULL_COVERAGE = 0.7  # fully vowelled text marks about four letters in five
_PRESENTATION_FORMS = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]")


@dataclass(frozen=True)
class Speller:
    """One way to write transcripts as tokens.

    Attributes:
        orthography: The transcripts' writing system.
        spelling: After each letter, one token for its whole "class" of marks, or one for each "mark";
            or letter and marks "fused" into one token.
        special_tokens: Write `<nodiac>` after a letter known to be bare, and `<unkdiac>` after one whose
            marks are unknown. Without them, a letter is taught as it was typed.

    >>> from ctcdiac.languages import get_orthography
    >>> Speller(get_orthography("ar"), special_tokens=True).tokens("مِن", complete=False)
    ['م', 'ِ', 'ن', '<unkdiac>']
    """

    orthography: Orthography
    spelling: str = "class"
    special_tokens: bool = False

    def __post_init__(self) -> None:
        if self.spelling not in SPELLINGS:
            raise InputError(f"spelling must be one of {', '.join(SPELLINGS)}, got {self.spelling!r}")

    def tokens(self, text: str, *, complete: bool = True) -> list[str]:
        """The target for `text`, in lower case and without punctuation. `complete`: it is fully marked."""
        words = _PRESENTATION_FORMS.sub(lambda form: normalize("NFKC", form[0]), text).split()
        return [token for word in words for token in self._word(word, complete)][1:]

    def vocabulary(self, texts: Iterable[str] = ()) -> Vocabulary:
        """Every letter and mark of the orthography, and whatever else `texts` need. The blank is first.

        A fused vocabulary has only the marked letters that occur in `texts`.
        """
        readings = self.orthography.readings
        tokens = {
            token
            for letter, forms in readings.items()
            for form in (forms[:1] if self.spelling == "fused" else forms)
            for token in self._reading(letter, form)
        }
        tokens.update(*map(self.tokens, {word for text in texts for word in text.split()}))
        first = [BLANK, DELIMITER, *([NO_MARK, UNKNOWN_MARK] if self.special_tokens else [])]
        return Vocabulary([*first, *sorted(tokens.difference(first))], blank=0, word_delimiter=DELIMITER)

    @lru_cache(maxsize=1 << 16)  # noqa: B019 (spellers are few, and small)
    def _word(self, word: str, complete: bool) -> tuple[str, ...]:
        """Its tokens, after a delimiter if it has any."""
        tokens = [token for unit in self.orthography.split(word) for token in self._unit(unit, complete)]
        return (DELIMITER, *tokens) if tokens else ()

    def _unit(self, unit: Unit, complete: bool) -> list[str]:
        if not unit.letter:
            spoken = (c for c in unit.text.lower() if category(c)[0] in "LM")
            return list(spoken) if unit.text[0].isalpha() and not self.orthography.attaches(unit.text[0]) else []
        forms = self.orthography.readings[unit.letter]
        if self.special_tokens and not complete and sum(form is not None for form in unit.written) > 1:
            return [*self._reading(unit.letter, forms[0]), UNKNOWN_MARK]
        bare = self.special_tokens and unit.reading == 0 and len(forms) > 1
        return self._reading(unit.letter, forms[unit.reading]) + [NO_MARK] * bare

    def _reading(self, letter: str, form: str) -> list[str]:
        own, whole = normalize("NFD", letter), normalize("NFD", form)
        if self.spelling == "fused" or whole[0] != own[0]:  # ł has no parts
            return [normalize("NFC", form.lower())]
        marks = [mark for mark in whole[1:] if mark not in own]
        return [letter.lower(), *(["".join(marks)] if marks and self.spelling == "class" else marks)]


def encode(tokens: Iterable[str], vocabulary: Vocabulary) -> list[int]:
    """The columns of `tokens`."""
    columns = {token: column for column, token in enumerate(vocabulary.tokens)}
    return [columns[token] for token in tokens]


def frames_needed(target: Sequence[object]) -> int:
    """The fewest frames that can spell `target`: a blank must part two equal tokens."""
    return len(target) + sum(a == b for a, b in itertools.pairwise(target))


def _marks_are_optional(orthography: Orthography) -> bool:
    """Whether marks sit loose on the letters, like vowel points, where accents are part of the spelling."""
    return all(len(normalize("NFC", form)) > 1 for forms in orthography.readings.values() for form in forms[1:])


def fully_marked(texts: Iterable[str], orthography: Orthography) -> list[bool]:
    """For each text, whether its bare letters are known to be bare.

    Vowel points count as complete when most letters have one. Accents count as complete unless a text has
    none, and is too long for that to be chance at the rate of the other texts.
    """
    counts = []
    for text in texts:
        slots = [unit for unit in orthography.slots(text) if len(unit.written) > 1]
        counts.append((sum(unit.reading > 0 for unit in slots), len(slots)))
    if _marks_are_optional(orthography):
        return [marked >= FULL_COVERAGE * total for marked, total in counts]
    rate = sum(marked for marked, _ in counts) / max(1, sum(total for marked, total in counts if marked))
    return [marked > 0 or (1 - rate) ** total > 1e-3 for marked, total in counts]
