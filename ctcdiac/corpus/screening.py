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
from ..manifest.json_rows import json_line
from ..orthography import Orthography
from .corrections import Marked
from .paths import path_from
from .records import UNREAD_RUN, Record, is_unanswered, is_wordy, later_results
from .revision import expected_words

MIN_MATCH = 0.9


class Bar(NamedTuple):
    min_confidence: float = 0
    min_match: float = 0
    refuses_passages: bool = False  # in a long row, a whole paragraph can differ and hardly lower the match
    writes: str = ""  # "typed" or "spoken", if the row's whole text is to stand for its audio

    def fault(self, item: Marked, orthography: Orthography) -> str | None:
        """Why a row is set aside, if it is. A reviewer's word counts for more than the model's figures."""
        record = item.record
        if item.text is None:
            return f"failed: {record['error']}"
        if record["confidence"] < self.min_confidence and not (item.is_corrected or item.is_checked):
            return f"its confidence of {record['confidence']:g} is under {self.min_confidence:g}"
        if not record["seconds"]:  # it had no audio
            return None
        words, results = record["words"], later_results(record)
        if _is_reworded(item):  # these are another text's
            results = {"match": 1}
        # An older job has no match, but does say which words were heard.
        heard = sum(len(word["letters"]) for word in words if word["heard"])
        match = results.get("match", round(heard / max(sum(len(word["letters"]) for word in words), 1), 4))
        if match < self.min_match and not item.is_checked:
            return f"its match of {match:g} is under {self.min_match:g}"
        if self.writes and (asked := [word["text"] for word in words if is_unanswered(word)]):
            return f"it was checked, but the reviewer did not choose Said or Not said for: {_quote(asked)}"

        def mismatch(words: list[Record]) -> str | None:
            if self.writes == "typed" and (unsaid := [word["text"] for word in words if word.get("said") is False]):
                return f"it has text that was not read, which --spoken leaves out: {_quote(unsaid)}"
            if self.writes == "spoken" and item.is_checked:
                words = [word for word in words if word["heard"]]
            return _passage(words, results.get("extra", [])) if self.refuses_passages else None

        if not mismatch([word for word in words if is_wordy(word["text"])]):  # to find the tags is slow
            return None
        return mismatch([words[number] for number in expected_words(record, orthography)])


def _is_reworded(item: Marked) -> bool:
    def letters(text: str) -> list[str]:
        return list(filter(str.isalnum, normalize("NFD", text)))

    with suppress(InputError):  # a transcription has no text of its own
        return item.is_corrected and letters(item.text or "") != letters(item.row.text)
    return item.is_corrected


def _passage(words: list[Record], extra: list[Record]) -> str | None:
    timeline = [(x["start"], "" if x["heard"] or x.get("said") else "text that was not read", x["text"]) for x in words]
    timeline += [(word["start"], "speech that its text lacks", word["text"]) for word in extra]
    for kind, group in groupby(sorted(timeline, key=lambda item: item[0]), lambda item: item[1]):
        if kind and len(texts := [text for *_, text in group]) >= UNREAD_RUN:
            return f"it has {kind}: {_quote(texts)}"
    return None


def _quote(words: list[str]) -> str:
    return " ".join(words[:8]) + " ..." * (len(words) > 8)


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
        if path.is_file() and not is_unused:  # an earlier export's, which a user may have edited
            if path.read_bytes() != file.read():
                raise InputError(f"{path} exists, from another export: remove it, or choose another output")
        elif size:
            with creating(scratch / path.name if is_folder else path) as second, second.open("wb") as copy:
                shutil.copyfileobj(file, copy)
