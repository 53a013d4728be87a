"""Arabic: 36 letters, each with one of 15 classes of marks."""

from unicodedata import normalize

from .base import Orthography

FATHATAN, DAMMATAN, KASRATAN, FATHA, DAMMA, KASRA, SHADDA, SUKUN = map(chr, range(0x064B, 0x0653))
VOWELS = (FATHA, DAMMA, KASRA, FATHATAN, DAMMATAN, KASRATAN)
# Unicode's canonical order puts the vowel before the shadda.
CLASSES = ("", *VOWELS, SUKUN, SHADDA, *(vowel + SHADDA for vowel in VOWELS))
LETTERS = "".join(map(chr, [*range(0x0621, 0x063B), *range(0x0641, 0x064B)]))

_PERSIAN_AND_QURANIC = {"ی": "ي", "ک": "ك", "ٱ": "ا"}
_PRESENTATION_FORMS = {form: normalize("NFKC", form) for form in map(chr, range(0xFE80, 0xFEF5))}
_BUCKWALTER_LETTERS = "'|>&<}AbptvjHxd*rzs$SDTZEgfqklmnhwYy"

ARABIC = Orthography(
    name="Arabic",
    readings={letter: tuple(letter + marks for marks in CLASSES) for letter in LETTERS},
    partial=SHADDA,
    variants=_PERSIAN_AND_QURANIC | _PRESENTATION_FORMS,
    joiners="\N{ARABIC TATWEEL}\N{ZERO WIDTH JOINER}\N{ZERO WIDTH NON-JOINER}",
    displaced=("ا" + FATHATAN, "ى" + FATHATAN),
    token_aliases={chr(0xE001 + index): vowel + SHADDA for index, vowel in enumerate(VOWELS)},
    transliteration=dict(zip([*LETTERS, *VOWELS, SHADDA, SUKUN], _BUCKWALTER_LETTERS + "auiFNK~o", strict=True)),
)
