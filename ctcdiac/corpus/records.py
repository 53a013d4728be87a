"""A job's output for one row. Later releases must read it: docs/corpora.md specifies the format."""

import json
import os
import zlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..audio import load_audio
from ..errors import Error, InputError, ModelError
from ..manifest import Row
from ..manifest.base import TEXT_COLUMNS, find_column

if TYPE_CHECKING:
    from ..diacritizer import Diacritizer
    from ..result import Letter, Result, Word

Record = dict[str, Any]

ADDED_FIELDS = ("pred_text", "confidence", "seconds", "words", "error", "text_column", "row_hash")


def mark_row(row: Row, diacritizer: "Diacritizer", *, strip: bool, folder: Path | None) -> Record:
    """The row's own fields, and its marked text or an error. The audio's path starts from `folder`."""
    record: Record = (
        {"input_line": row.content} if isinstance(row.content, str) else _make_room(row.content, ADDED_FIELDS)
    )
    try:
        if row.audio_column != "audio_filepath":
            record = _make_room(record, ("audio_filepath",))
        record["audio_filepath"] = path_from(folder, row)
        text_column = dict(zip(row.fields, record, strict=False))[row.text_column]  # it may have been renamed
        if text_column != find_column(tuple(record), TEXT_COLUMNS):
            record["text_column"] = text_column
        text = diacritizer.orthography.strip(row.text) if strip else row.text
        rate = diacritizer.model.sampling_rate
        samples = load_audio(row.audio, rate, offset=row.offset, duration=row.duration)
        record |= result_fields(diacritizer(samples, text, sampling_rate=rate))
        record["seconds"] = round(len(samples) / rate, 3)
    except ModelError:
        raise
    except Error as error:
        record["error"] = str(error)
    except Exception as error:  # Otherwise one clip, too long for memory say, would stop every rerun.
        record["error"] = f"{type(error).__name__}: {error}"
    return record | {"row_hash": row_hash(row)}


def result_fields(result: "Result") -> Record:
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


def path_from(folder: Path | None, row: Row) -> str:
    """The row's audio file as seen from `folder`. An absolute path stays one."""
    audio = row.audio
    if folder is None or os.path.isabs(row.fields[row.audio_column]):
        return str(audio.absolute())
    try:
        return (_route(folder.absolute(), audio.absolute().parent) / audio.name).as_posix()
    except ValueError as error:
        raise InputError(f"not a valid path: {str(audio)!r}") from error


@lru_cache(maxsize=1024)
def _route(start: Path, end: Path) -> Path:
    if start.drive != end.drive:
        return end
    # ".." leads out of where a linked folder really is, so the plain route may be the wrong one.
    plain = os.path.relpath(end, start)
    is_right = (start / plain).resolve() == end.resolve()
    return Path(plain if is_right else os.path.relpath(end.resolve(), start.resolve()))


def _make_room(fields: Record, names: tuple[str, ...]) -> Record:
    """`fields`, with those in `names` renamed `input_...`."""
    record = {}
    for name, value in fields.items():
        if name in names:
            while name in fields:
                name = f"input_{name}"
        record[name] = value
    return record


def _timed(part: "Word | Letter") -> Record:
    return {
        "text": part.text,
        "start": round(float(part.start), 3),
        "end": round(float(part.end), 3),
        "confidence": round(float(part.confidence), 4),
    }
