"""Other ways to write the same speech."""

import unicodedata
from collections.abc import Callable
from functools import cache
from typing import Any

from ..errors import InputError, require


def clean(line: str) -> str:
    """The line as a recogniser writes it: composed, in lower case, with no punctuation or symbols.

    >>> clean("Čaj,  prosím!")
    'čaj prosím'
    """
    kept = (c for c in line.lower() if c.isspace() or unicodedata.category(c)[0] in "LMN")
    return " ".join(unicodedata.normalize("NFC", "".join(kept)).split())


def kana(text: str) -> str:
    """Japanese in katakana. A word that the dictionary lacks keeps its kanji."""
    words = (word.white_space + (word.feature.kana or word.surface) for word in japanese().tagger(text))
    return require("jaconv", extra="complexity").hira2kata("".join(words))


def romaji(text: str) -> str:
    """Japanese in Hepburn romanisation, with spaces between words."""
    return clean(japanese().romaji(text, capitalize=False))


def jamo(text: str) -> str:
    """Korean with each syllable block taken apart into its letters."""
    return "".join(unicodedata.normalize("NFD", c) if "가" <= c <= "힣" else c for c in text)


def zhuyin(text: str) -> str:
    """Mandarin in zhuyin (bopomofo), with a space between syllables."""
    return _syllables(text, "BOPOMOFO")


def pinyin(text: str) -> str:
    """Mandarin in pinyin, with a space between syllables. A vowel with its tone is one character."""
    return _syllables(text, "TONE")


SPELLINGS: dict[str, Callable[[str], str]] = {
    convert.__name__: convert for convert in (kana, romaji, jamo, zhuyin, pinyin)
}


def respell(text: str, spelling: str) -> str:
    """`text` in one of `SPELLINGS`."""
    if spelling not in SPELLINGS:
        raise InputError(f"unknown spelling {spelling!r}: choose one of {', '.join(SPELLINGS)}")
    return SPELLINGS[spelling](text)


@cache
def japanese() -> Any:
    """The romaniser, whose `tagger` cuts Japanese into words and reads them."""
    return require("cutlet", extra="complexity").Cutlet(use_foreign_spelling=False)


def _syllables(text: str, style: str) -> str:
    pypinyin = require("pypinyin", extra="complexity")
    return " ".join(" ".join(pypinyin.lazy_pinyin(text, pypinyin.Style[style])).split())
