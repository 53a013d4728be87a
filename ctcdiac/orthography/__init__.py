"""Writing systems, by language code."""

from ..errors import InputError
from . import latin
from .arabic import ARABIC
from .base import Orthography, Unit
from .hebrew import HEBREW
from .latin import latin_orthography

__all__ = ["ORTHOGRAPHIES", "Orthography", "Unit", "get_orthography", "latin_orthography"]

ORTHOGRAPHIES = {
    "ar": ARABIC,
    "cs": latin.CZECH,
    "de": latin.GERMAN,
    "es": latin.SPANISH,
    "fr": latin.FRENCH,
    "he": HEBREW,
    "pinyin": latin.PINYIN,
    "pl": latin.POLISH,
    "pt": latin.PORTUGUESE,
    "ro": latin.ROMANIAN,
    "tr": latin.TURKISH,
    "vi": latin.VIETNAMESE,
    "yo": latin.YORUBA,
}


def get_orthography(language: str | Orthography) -> Orthography:
    """The orthography for a language code. One of your own passes through."""
    if isinstance(language, Orthography):
        return language
    if not isinstance(language, str) or language not in ORTHOGRAPHIES:
        raise InputError(f"unknown language {language!r}: pass an Orthography or one of {', '.join(ORTHOGRAPHIES)}")
    return ORTHOGRAPHIES[language]
