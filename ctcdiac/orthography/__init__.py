"""Writing systems, by language code."""

from ..errors import InputError
from .arabic import ARABIC
from .base import Orthography, Unit

__all__ = ["ORTHOGRAPHIES", "Orthography", "Unit", "get_orthography"]

ORTHOGRAPHIES = {"ar": ARABIC}


def get_orthography(language: str | Orthography) -> Orthography:
    """The orthography for a language code. One of your own passes through."""
    if isinstance(language, Orthography):
        return language
    if language not in ORTHOGRAPHIES:
        raise InputError(
            f"unknown language {language!r}: pass an Orthography or one of {', '.join(ORTHOGRAPHIES)}"
        )
    return ORTHOGRAPHIES[language]
