"""Lines of text, cut into words, each with its phonemes."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from ..errors import Error, InputError, require
from .measures import text_lines
from .spellings import clean, japanese, kana, zhuyin

Pronounced = tuple[str, tuple[str, ...]]  # a word as it is written, and its phonemes

_ESPEAK_VOICES = {"en": "en-us", "fr": "fr-fr"}
_THAI_REPEAT = "ๆ"
_THAI_PHONEME = re.compile("[kptc]h|ng|[aou]e|[a-z]")


def phonemize(lines: str | Iterable[str], language: str) -> list[list[Pronounced]]:
    """Each line's words, `clean`ed, with their phonemes. A word that cannot be read has none.

    `language` is ja, zh, th, or any language that espeak-ng speaks.
    """
    if not isinstance(language, str):
        raise InputError(f"language must be a code such as 'ja', got {language!r}")
    texts = [clean(line) for line in text_lines(lines)]
    own = {"ja": _japanese, "zh": _chinese, "th": _thai}.get(language.partition("-")[0])
    if own:
        return own(texts)
    sentences = [text.split() for text in texts]
    sounds = _espeak({word for words in sentences for word in words}, language)
    return [[(word, sounds[word]) for word in words] for words in sentences]


def _japanese(texts: Sequence[str]) -> list[list[Pronounced]]:
    tagger = japanese().tagger
    sentences = [[(word.surface, word.feature.pron) for word in tagger(text)] for text in texts]
    sentences = [[(word, said or kana(word)) for word, said in words] for words in sentences]
    # espeak-ng reads kana, but names a kanji in English.
    sounds = _espeak({said for words in sentences for _, said in words if re.fullmatch("[ァ-ー]+", said)}, "ja")
    return [[(word, sounds.get(said, ())) for word, said in words] for words in sentences]


def _chinese(texts: Sequence[str]) -> list[list[Pronounced]]:
    """Zhuyin has a symbol for each initial, medial, rhyme and tone."""
    cut = require("rjieba", extra="complexity").cut
    sentences = [[word for word in cut(text) if word != " "] for text in texts]
    sounds = {word: tuple(re.findall("[ㄅ-ㄩˊˇˋ˙]", zhuyin(word))) for word in set().union(*sentences)}
    return [[(word, sounds[word]) for word in words] for words in sentences]


def _thai(texts: Sequence[str]) -> list[list[Pronounced]]:
    """The official romanisation follows the sound, but shows neither tone nor vowel length."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or the runtime under its model reports home
    require("onnxruntime", extra="complexity")
    thai = require("pythainlp", extra="complexity")
    sentences = [thai.word_tokenize(text.replace(_THAI_REPEAT, " ๆ "), keep_whitespace=False) for text in texts]
    sounds = {
        word: tuple(_THAI_PHONEME.findall(thai.romanize(word, engine="thai2rom_onnx")))
        for word in set().union(*sentences)
        if re.fullmatch("[ก-ๅ็-์]+", word)
    }
    return [
        [(word, sounds.get(before if word == _THAI_REPEAT else word, ())) for before, word in pairwise(["", *words])]
        for words in sentences
    ]


def _espeak(words: set[str], language: str) -> dict[str, tuple[str, ...]]:
    phonemizer = require("phonemizer", extra="complexity")
    espeak = phonemizer.backend.EspeakBackend
    if not espeak.is_available():
        raise Error("phonemes come from espeak-ng, which is not installed: apt install espeak-ng")
    voice = _ESPEAK_VOICES.get(language, language)
    if not espeak.is_supported_language(voice):
        raise InputError(f"no phonemizer for {language!r}: use ja, zh, th or a code from `espeak-ng --voices`")
    ordered = sorted(words)
    separator = phonemizer.separator.Separator(phone=" ", word="\t")
    said = espeak(voice, language_switch="remove-flags").phonemize(ordered, separator=separator)
    return {word: tuple(phonemes.split()) for word, phonemes in zip(ordered, said, strict=True)}
