"""Which rows are fit to export, and the file that has the others with their reasons."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import IO, NamedTuple
from unicodedata import normalize

from ..errors import InputError
from ..files import creating
from ..languages import Language
from ..manifest.json_rows import json_line
from ..spoken.transcript import read_transcript
from .corrections import Marked
from .paths import path_from
from .records import Record, later_results, locate

MIN_MATCH = 0.9
UNREAD_RUN = 3  # words in a row, which are a passage and no slip of the model's


class Bar(NamedTuple):
    min_confidence: float
    min_match: float
    refuses_passages: bool  # in a long row, a whole paragraph can differ and hardly lower the match

    def fault(self, item: Marked, language: Language) -> str | None:
        """Why a row is set aside, if it is. A reviewer's word counts for more than the model's figures."""
        record = item.record
        if item.text is None:
            return f"failed: {record['error']}"
        if item.is_checked:
            return None
        if record["confidence"] < self.min_confidence and not item.is_corrected:
            return f"its confidence of {record['confidence']:g} is under {self.min_confidence:g}"
        if not record["seconds"] or _is_reworded(item):  # it had no audio, or its match is another text's
            return None
        results, words = later_results(record), [x for x in record["words"] if any(map(str.isalnum, x["text"]))]
        # An older job has no match, but does say which words were heard.
        heard = sum(len(word["letters"]) for word in words if word["heard"])
        match = results.get("match", round(heard / max(sum(len(word["letters"]) for word in words), 1), 4))
        if match < self.min_match:
            return f"its match of {match:g} is under {self.min_match:g}"
        if not (self.refuses_passages and _passage(words, extra := results.get("extra", []))):
            return None
        typed = read_transcript(record["pred_text"], language, None)  # slow, so only now
        unsaid = {word.offset for word in typed if word.may_be_unsaid}
        located = locate(record["pred_text"], words)
        return _passage([word for start, _, word in located if word["heard"] or start not in unsaid], extra)


def _is_reworded(item: Marked) -> bool:
    def letters(text: str) -> list[str]:
        return list(filter(str.isalnum, normalize("NFD", text)))

    with suppress(InputError):  # a transcription has no text of its own
        return item.is_corrected and letters(item.text or "") != letters(item.row.text)
    return item.is_corrected


def _passage(words: list[Record], extra: list[Record]) -> str | None:
    timeline = [(word["start"], "" if word["heard"] else "text that was not read", word["text"]) for word in words]
    timeline += [(word["start"], "speech that its text lacks", word["text"]) for word in extra]
    for kind, group in groupby(sorted(timeline, key=lambda item: item[0]), lambda item: item[1]):
        if kind and len(texts := [text for *_, text in group]) >= UNREAD_RUN:
            return f"it has {kind}: {' '.join(texts[:8])}{' ...' * (len(texts) > 8)}"
    return None


def spoken_form(word: Record) -> str:
    """An older job's words were only listened for as they were typed."""
    return word["spoken"] if "spoken" in word else word["text"] * word["heard"]


class Rejected:
    """A JSON Lines manifest of what an export leaves out."""

    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self._folder, self._file = path.parent, file

    def add(self, number: int, item: Marked, reason: str, **stretch: float | str) -> None:
        """A row with its own fields, or just a `stretch` of it."""
        row, line = item.row, dict[str, object](job_row=number, reason=reason)
        with suppress(InputError):
            line["audio_filepath"] = path_from(self._folder, row)
        if not stretch:
            with suppress(InputError):
                line["text"] = row.text
            line |= {"pred_text": item.text} if item.text is not None else {}
            own = {"input_line": row.content} if isinstance(row.content, str) else row.content
            line |= {name: value for name, value in own.items() if name not in line}
        self._file.write(json_line(line | stretch))


def rejected_path(output: Path, is_folder: bool) -> Path:
    return output / "rejected.jsonl" if is_folder else output.with_name(f"{output.name}.rejected.jsonl")


@contextmanager
def rejecting(output: Path, scratch: Path, is_folder: bool, is_unused: bool) -> Iterator[Rejected]:
    """The second file of an `output` that is being made at `scratch`. It is kept only if it has a line."""
    path = rejected_path(output, is_folder)
    with tempfile.TemporaryFile(dir=scratch.parent) as file:
        yield Rejected(path, file)
        size = file.tell()
        file.seek(0)
        if size and is_folder:
            scratch.mkdir(exist_ok=True)
            with (scratch / path.name).open("wb") as copy:
                shutil.copyfileobj(file, copy)
        elif path.is_file() and not is_unused:  # an earlier export's, which a user may have edited
            if path.read_bytes() != file.read():
                raise InputError(f"{path} exists, from another export: remove it, or choose another output")
        elif size:
            with creating(path) as second, second.open("wb") as copy:
                shutil.copyfileobj(file, copy)
