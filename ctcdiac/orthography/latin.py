"""An orthography for any language that adds accents to the Latin alphabet."""

from string import ascii_lowercase
from typing import Any
from unicodedata import normalize

from ..errors import InputError
from .base import Orthography

_NOT_DECOMPOSED = {"đ": "d", "ħ": "h", "ı": "i", "ł": "l", "ø": "o", "ŧ": "t"}


def latin_orthography(name: str, forms: str, **options: Any) -> Orthography:
    """The letters a to z with `forms`, which spaces separate. The options are those of `Orthography`.

    >>> latin_orthography("Croatian", "č ć đ š ž").strip("Đurđevac, Čakovec")
    'Durdevac, Cakovec'
    """
    if not isinstance(forms, str):
        raise InputError(f"{name}: forms must be one string, such as 'č ć đ', got {forms!r}")
    readings: dict[str, tuple[str, ...]] = {letter: (letter,) for letter in ascii_lowercase}
    for form in normalize("NFC", forms.lower()).split():
        letter = _NOT_DECOMPOSED.get(form, normalize("NFD", form)[0])
        readings[letter] = tuple(dict.fromkeys([*readings.get(letter, [letter]), form]))
    return Orthography(name, readings, **options)
