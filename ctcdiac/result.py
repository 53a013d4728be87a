"""What a search returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(slots=True)
class Letter:
    """A letter with its marks. `offset` is its place in `Result.text`; times are in seconds."""

    text: str
    offset: int
    start: float
    end: float
    confidence: float
    readings: dict[str, float]  # each way to write it, with its probability


@dataclass(slots=True)
class Word:
    """A run of the text between spaces. Its confidence is the product of its letters'."""

    text: str
    offset: int
    start: float
    end: float
    confidence: float
    heard: bool
    letters: list[Letter]


class Result:
    """A marked text and its log-probability. Its words are built on first use."""

    __slots__ = ("_words", "score", "text")

    def __init__(self, text: str, score: float, words: list[Word] | Callable[[], list[Word]]) -> None:
        self.text, self.score, self._words = text, float(score), words

    @property
    def words(self) -> list[Word]:
        words = self._words
        if callable(words):
            words = self._words = words()
        return words

    @property
    def confidence(self) -> float:
        """The mean of the letters' confidences; 0 if there is no letter, since nothing was listened for."""
        confidences = [letter.confidence for word in self.words for letter in word.letters]
        return sum(confidences) / len(confidences) if confidences else 0.0

    def to_dict(self) -> dict[str, Any]:
        """Everything, ready for JSON."""
        words = [
            _fields(word, letters=[_fields(letter, readings=dict(letter.readings)) for letter in word.letters])
            for word in self.words
        ]
        return {"text": self.text, "score": self.score, "confidence": self.confidence, "words": words}

    def __reduce__(self) -> tuple[type, tuple[str, float, list[Word]]]:
        return Result, (self.text, self.score, self.words)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and self.__reduce__() == other.__reduce__()

    def __repr__(self) -> str:
        return f"Result(text={self.text!r}, score={self.score:.2f})"


def _fields(item: Letter | Word, **copies: Any) -> dict[str, Any]:
    """As `dataclasses.asdict`, without the deep copies that take longer than decoding."""
    return {name: getattr(item, name) for name in item.__match_args__} | copies
