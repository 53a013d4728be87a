"""Hebrew: each letter may take a vowel point and a dagesh, and shin one of its two dots."""

from itertools import product

from ..orthography.base import Orthography

LETTERS = "".join(map(chr, range(0x05D0, 0x05EB)))
SHIN = "\N{HEBREW LETTER SHIN}"
VOWELS = (*map(chr, range(0x05B0, 0x05BA)), "\N{HEBREW POINT QUBUTS}")
DAGESH = "\N{HEBREW POINT DAGESH OR MAPIQ}"
DOTS = "\N{HEBREW POINT SHIN DOT}\N{HEBREW POINT SIN DOT}"
# Few texts tell these from the usual points.
_FINER_POINTS = {
    "\N{HEBREW POINT QAMATS QATAN}": "\N{HEBREW POINT QAMATS}",
    "\N{HEBREW POINT HOLAM HASER FOR VAV}": "\N{HEBREW POINT HOLAM}",
}


def _forms(letter: str) -> tuple[str, ...]:
    """In Unicode's canonical order: the vowel, the dagesh, the dot."""
    dots = ("", *DOTS) if letter == SHIN else ("",)
    return tuple(letter + vowel + dagesh + dot for dot, dagesh, vowel in product(dots, ("", DAGESH), ("", *VOWELS)))


HEBREW = Orthography(
    name="Hebrew",
    readings={letter: _forms(letter) for letter in LETTERS},
    partial=DAGESH + DOTS,
    variants=_FINER_POINTS,
)
