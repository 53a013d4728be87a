"""A static page on which to hear and correct results."""

import base64
import heapq
import html
import io
import json
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from importlib.resources import files
from pathlib import Path, PureWindowsPath
from typing import Any

import av
import numpy as np

from ..audio import load_audio
from ..errors import Error, InputError, check_whole
from ..files import creating
from ..languages import get_orthography
from ..manifest import Row
from ..manifest.json_rows import JsonLines
from ..orthography import Orthography
from ..result import Result
from .output import read_records
from .paths import FilePath, check_suffix
from .records import Record, later_results, locate, result_fields
from .settings import read_settings, settings_path
from .threads import map_on_threads

RATE = 16_000
DOUBTFUL, VERY_DOUBTFUL = 0.9, 0.6
FAILURES_LISTED = 200
SIGNATURE = b"<!doctype html>\n<!-- ctcdiac review -->"

# A text in pieces, each with the name of its highlight or "".
Pieces = list[tuple[str, str]]


def review_job(
    job: FilePath, page: FilePath | None = None, *, limit: int = 200, reference_column: str | None = None
) -> Path:
    """`ctcdiac review`: write a page of the `limit` most doubtful clips in a job's output, and return its path."""
    check_whole("limit", limit, 1)
    output = Path(job)
    page = Path(page or output.with_suffix(".html"))
    check_suffix(page, (".html", ".htm"), "a review is a web page")
    # A filtered copy of an output has no settings, and its lines are not the job's rows.
    is_whole = settings_path(output).exists()
    orthography = get_orthography(read_settings(output)["options"]["language"] if is_whole else "ar")
    manifest = JsonLines(output.absolute(), "audio_filepath", reference_column)
    failures: list[dict[str, Any]] = []
    counts = {"marked": 0, "failed": 0}

    def marked_rows() -> Iterator[Row]:
        for number, record in enumerate(read_records(output), 1):
            counts["failed" if "error" in record else "marked"] += 1
            if "error" not in record:
                yield Row(manifest, number, record)
            elif len(failures) < FAILURES_LISTED:
                failures.append({"row": number, "name": _name(record), "error": _no_folders(record["error"])})

    with creating(page, replace=_is_review(page)) as scratch:
        rows = heapq.nsmallest(limit, marked_rows(), key=_sureness)
        if not rows:
            raise InputError(f"{output} has no marked rows")
        if reference_column and all(row.get(reference_column) is None for row in rows):
            raise InputError(f"{output} has no column {reference_column!r} among {list(rows[0].fields)}")
        clips = list(map_on_threads(lambda row: _corpus_clip(row, orthography, is_whole), rows))
        scratch.write_bytes(_page({"job": output.name, "clips": clips, "failures": failures, **counts}).encode())
    return page


@dataclass(frozen=True, repr=False)
class View:
    """What a notebook displays."""

    page: str

    def _repr_html_(self) -> str:
        return f'<iframe srcdoc="{html.escape(self.page)}" style="width:100%;height:15em;border:0"></iframe>'


def show(
    result: Result,
    audio: Any = None,
    *,
    sampling_rate: int | None = None,
    reference: str | None = None,
    language: str | Orthography = "ar",
) -> View:
    """One result in a notebook, as the review page shows it. With `audio`, a click on a word plays it."""
    clip = _clip(result_fields(result), reference, get_orthography(language))
    if audio is not None:
        clip["audio"] = _mp3(load_audio(audio, RATE, sampling_rate=sampling_rate))
    return View(_page({"clips": [clip]}))


def _sureness(row: Row) -> float:
    return min(row.fields["confidence"], later_results(row.fields).get("match", 1))


def _corpus_clip(row: Row, orthography: Orthography, is_whole: bool) -> dict[str, Any]:
    record = row.fields
    reference = None
    with suppress(InputError):  # a row need not have one
        if row.manifest.text_column or orthography.strip(row.text) != row.text:
            reference = row.text
    correction = {name: record[name] for name in ("pred_text", "seconds", "row_hash")}
    correction["job_row"] = row.line if is_whole else None
    clip = _clip(record, reference, orthography)
    clip |= {"row": row.line, "name": _name(record), "correction": correction}
    if not record["seconds"]:  # marked without audio, so no word is singled out as unheard
        for word in clip["words"]:
            word["heard"] = True
        return clip
    try:
        return clip | {"audio": _mp3(row.samples(RATE))}
    except Error as error:
        return clip | {"problem": _no_folders(str(error))}


def _name(record: Record) -> str:
    path = record.get("audio_filepath")
    return PureWindowsPath(path).name if isinstance(path, str) else ""  # it knows both separators


def _no_folders(message: str) -> str:
    """People send the page on, so it must not show where their files are."""
    return re.sub(r"(\b[A-Z]:)?[/\\]((?!: ).)*[/\\]", "", message)


def _clip(record: Record, reference: str | None, orthography: Orthography) -> dict[str, Any]:
    text, words, position = record["pred_text"], [], 0
    for start, end, word in locate(text, record["words"]):
        times = {name: word[name] for name in ("start", "end", "confidence", "heard")}
        words.append({"before": text[position:start], "pieces": _doubts(word), **times})
        position = end
    # The script decides, not the first letter: a text may begin with a foreign word.
    direction = "ltr" if unicodedata.bidirectional(next(iter(orthography.readings))) == "L" else "rtl"
    clip = {"text": text, "confidence": record["confidence"], "words": words, "direction": direction} | later_results(
        record
    )
    if reference and (pieces := _differences(reference, text, orthography)):
        clip["reference"] = pieces
    return clip


def _doubts(word: Record) -> Pieces:
    text, pieces, position = word["text"], [], 0
    for start, end, letter in locate(text, word["letters"]):
        if letter["confidence"] < DOUBTFUL:
            level = "very-doubtful" if letter["confidence"] < VERY_DOUBTFUL else "doubtful"
            pieces += [(text[position:start], ""), (text[start:end], level)]
            position = end
    return [*pieces, (text[position:], "")]


def _differences(reference: str, text: str, orthography: Orthography) -> Pieces | None:
    """The reference, with the letters that `text` reads otherwise, if any. A bare letter says nothing."""
    units, ours = orthography.split(reference), orthography.slots(text)
    theirs = [index for index, unit in enumerate(units) if unit.letter]
    letters = [units[index].letter for index in theirs], [unit.letter for unit in ours]
    blocks: list = [(0, 0, len(ours))]
    if letters[0] != letters[1]:
        blocks = SequenceMatcher(None, *letters, autojunk=False).get_matching_blocks()
    agreed = {
        theirs[i + k]
        for i, j, size in blocks
        for k in range(size)
        if ours[j + k].text in units[theirs[i + k]].written or units[theirs[i + k]].reading == ours[j + k].reading
    }
    if len(agreed) == len(theirs) == len(ours):
        return None
    return [(u.text, "differs" if u.letter and i not in agreed else "") for i, u in enumerate(units)]


def _mp3(samples: np.ndarray) -> str:
    """The clip as base64 MP3, which every browser plays."""
    frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
    frame.rate = RATE
    file = io.BytesIO()
    with av.open(file, "w", format="mp3") as container:
        # At this level LAME is three times as fast as by default.
        stream = container.add_stream("mp3", RATE, {"compression_level": "7"}, layout="mono", bit_rate=40_000)
        container.mux(stream.encode(frame) + stream.encode(None))
    return base64.b64encode(file.getvalue()).decode()


def _page(data: dict[str, Any]) -> str:
    parts = {
        name: files(__package__).joinpath(f"page/review.{name}").read_text("utf-8") for name in ("html", "css", "js")
    }
    page = parts["html"].replace("/* style */", parts["css"]).replace("/* script */", parts["js"])
    # With no "<" in it, no text can end the data's element.
    return page.replace("/* data */", json.dumps(data).replace("<", "\\u003c"))


def _is_review(page: Path) -> bool:
    if not page.is_file():
        return False
    with page.open("rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE
