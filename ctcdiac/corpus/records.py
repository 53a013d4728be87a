"""A job's output for one row. Later releases must read it: docs/corpora.md specifies the format."""

import json
import zlib
from collections.abc import Generator, Iterator
from itertools import takewhile
from typing import Any

from ..errors import InputError
from ..manifest import Row
from ..result import Letter, Result, Word

Record = dict[str, Any]
Records = Generator[Record, None, None]  # closing it stops their workers

RESULT_FIELDS = ("pred_text", "confidence", "words", "seconds")
LATER_FIELDS: dict[str, Any] = {"match": float | int, "extra": list, "spoken": str}  # an older job's rows lack some
ADDED_FIELDS = frozenset({*RESULT_FIELDS, *LATER_FIELDS, "error", "text_column", "row_hash"})
LEAST_RIVAL = 0.01  # the probability under which a reading is not written
UNREAD_RUN = 3  # words in a row, which are a passage and no slip of the model's


def as_record(value: Any) -> Record | None:
    """A line's JSON as a record, or None if it is not one. pandas writes null for the fields that a row lacks."""
    match value:
        case {"row_hash": str(), "error": str()} if not isinstance(value.get("pred_text"), str):
            return {name: item for name, item in value.items() if name not in RESULT_FIELDS}
        case {
            "row_hash": str(),
            "pred_text": str(),
            "confidence": float() | int(),
            "seconds": float() | int(),
            "words": list(),
        } if isinstance(value.get("audio_filepath"), str) or not value["seconds"]:
            value.pop("error", None)
            return value
    return None


def result_fields(result: Result) -> Record:
    words = [
        _timed(word) | {"heard": bool(word.heard), "spoken": word.spoken, "letters": list(map(_letter, word.letters))}
        for word in result.words
    ]
    return {
        "pred_text": result.text,
        "confidence": round(float(result.confidence), 4),
        "words": words,
        "match": None if result.match is None else round(float(result.match), 4),
        "extra": [_timed(word) for word in result.extra],
        "spoken": result.spoken,
    }


def own_names(record: Record) -> set[str]:
    """The `LATER_FIELDS` that in this row are its manifest's, as in a job from before there were such results.

    A manifest's fields come before `confidence`, and these results after it.
    """
    return set() if "error" in record else LATER_FIELDS.keys() & takewhile("confidence".__ne__, record)


def later_results(record: Record) -> Record:
    """Those of `match`, `extra` and `spoken` that a marked row has as results."""
    own = own_names(record)
    return {
        name: record[name]
        for name, kind in LATER_FIELDS.items()
        if name not in own and isinstance(record.get(name), kind)
    }


def is_wordy(text: str) -> bool:
    return any(map(str.isalnum, text))


def is_unread(word: Record) -> bool:
    return not word["heard"] and is_wordy(word["text"])


def is_unanswered(word: Record) -> bool:
    """Its row was checked, but nobody has told whether it was said: see `revise`."""
    return word.get("said", False) is None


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


def _letter(letter: Letter) -> Record:
    likely = {form: round(float(chance), 4) for form, chance in letter.readings.items() if chance >= LEAST_RIVAL}
    if likely.keys() <= {letter.text}:
        return _timed(letter)
    return _timed(letter) | {"readings": dict(sorted(likely.items(), key=lambda reading: -reading[1]))}


def _timed(part: Word | Letter) -> Record:
    return {
        "text": part.text,
        "start": round(float(part.start), 3),
        "end": round(float(part.end), 3),
        "confidence": round(float(part.confidence), 4),
    }
