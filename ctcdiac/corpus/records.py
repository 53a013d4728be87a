"""A job's output for one row. Later releases must read it: docs/corpora.md specifies the format."""

import json
import zlib
from collections.abc import Iterator
from typing import Any

from ..errors import InputError
from ..manifest import Row
from ..result import Letter, Result, Word

Record = dict[str, Any]

RESULT_FIELDS = ("pred_text", "confidence", "words", "seconds")
ADDED_FIELDS = (*RESULT_FIELDS, "error", "text_column", "row_hash")


def as_record(value: Any) -> Record | None:
    """A line's JSON as a record, or None if it is not one. pandas writes null for the fields that a row lacks."""
    match value:
        case {"row_hash": str(), "error": str()} if not isinstance(value.get("pred_text"), str):
            return {name: item for name, item in value.items() if name not in RESULT_FIELDS}
        case {
            "row_hash": str(),
            "audio_filepath": str(),
            "pred_text": str(),
            "confidence": float() | int(),
            "seconds": float() | int(),
            "words": list(),
        }:
            value.pop("error", None)
            return value
    return None


def result_fields(result: Result) -> Record:
    words = [
        _timed(word) | {"heard": bool(word.heard), "letters": [_timed(letter) for letter in word.letters]}
        for word in result.words
    ]
    return {"pred_text": result.text, "confidence": round(float(result.confidence), 4), "words": words}


def locate(text: str, parts: list[Record]) -> Iterator[tuple[int, int, Record]]:
    """Where each of a text's words, or a word's letters, starts and ends in it."""
    end = 0
    for part in parts:
        start = text.find(part["text"], end)
        if start < 0:
            raise InputError(f"{text!r} was edited, and no longer has its {part['text']!r}: use a corrections file")
        end = start + len(part["text"])
        yield start, end, part


def row_hash(row: Row) -> str:
    """What ties an output row to its input."""
    return f"{zlib.crc32(json.dumps(row.content, sort_keys=True).encode()):08x}"


def _timed(part: Word | Letter) -> Record:
    return {
        "text": part.text,
        "start": round(float(part.start), 3),
        "end": round(float(part.end), 3),
        "confidence": round(float(part.confidence), 4),
    }
