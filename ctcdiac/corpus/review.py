"""Choose the clips for a page on which to hear and correct results."""

import heapq
import html
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, islice
from pathlib import Path, PureWindowsPath
from typing import Any

from tqdm import tqdm

from ..audio import load_audio
from ..errors import Error, InputError, check_whole
from ..files import creating
from ..languages import get_language
from ..manifest import Row
from ..manifest.json_rows import JsonLines
from ..orthography import Orthography
from ..result import Result
from .corrections import FORMAT, Corrections, Marked, job_ids
from .output import read_records
from .page import RATE, is_page, mp3, render
from .page.clips import Clips
from .paths import FilePath, check_suffix
from .records import Record, is_unanswered, later_results, result_fields
from .settings import read_settings, settings_path
from .threads import map_on_threads

FAILURES_LISTED = 200
MOST_HOURS = 6  # of sound, which makes a page of about 150 MB


def review_job(
    job: FilePath,
    page: FilePath | None = None,
    *,
    limit: int = 200,
    reference_column: str | None = None,
    corrections: Iterable[FilePath] = (),
    language: str | None = None,
) -> Path:
    """`ctcdiac review`: write a page of the `limit` most doubtful clips in a job's output, and return its path.

    Args:
        corrections: Saved files. The page shows their marks, and leaves out the clips that were checked.
        language: That of a filtered copy of an output, which has no settings to say.
    """
    check_whole("limit", limit, 1)
    output, corrections = Path(job), list(corrections)
    page = Path(page or output.with_suffix(".html"))
    check_suffix(page, (".html", ".htm"), "a review is a web page")
    is_whole = settings_path(output).exists()  # a filtered copy's lines are not the job's rows
    if is_whole or corrections:
        language = read_settings(output)["options"]["language"]
    clips = Clips(get_language(language or "ar"))
    fixes = Corrections(output, corrections, clips.orthography)
    manifest = JsonLines(output.absolute(), "audio_filepath", reference_column)
    failures: list[Record] = []
    counts = {"marked": 0, "failed": 0, "done": 0}

    def ranks() -> Iterator[tuple[float, int, float]]:
        for number, record in enumerate(read_records(output), 1):
            counts["failed" if "error" in record else "marked"] += 1
            marked = fixes.apply(number, Row(manifest, number, record), record)
            if marked.text is None:
                if len(failures) < FAILURES_LISTED:
                    failures.append({"row": number, "name": _name(record), "error": _no_folders(record["error"])})
            elif _is_done(marked, record, clips.orthography):
                counts["done"] += 1
            else:
                yield min(marked.record["confidence"], later_results(record).get("match", 1)), number, record["seconds"]
        fixes.check_all_used()

    def describe(row: Row) -> tuple[Record, str]:
        record, sound = fixes.apply(row.line, row, row.fields).record, ""
        identity = {name: record[name] for name in ("row_hash", "seconds")} | {
            "job_row": row.line if is_whole else None
        }
        clip = {"row": row.line, "name": _name(record), "correction": identity}
        try:
            sound = mp3(row.samples(RATE)) if record["seconds"] else ""
        except Error as error:
            clip["problem"] = _no_folders(str(error))
        return clip | clips.describe(record, _reference(row, clips.orthography)), sound

    with creating(page, replace=is_page(page)) as scratch:
        worst = heapq.nsmallest(limit, ranks())
        if not counts["marked"] + counts["failed"]:
            raise InputError(f"{output} has no rows yet")
        totals = accumulate(seconds for *_, seconds in worst)
        numbers = [number for (_, number, _), total in zip(worst, totals, strict=True) if total <= MOST_HOURS * 3600]
        rows = _rows(manifest, numbers or [number for _, number, _ in worst[:1]])
        if reference_column and rows and all(row.get(reference_column) is None for row in rows):
            raise InputError(f"{output} has no column {reference_column!r} among {list(rows[0].fields)}")
        about = {
            "name": output.name,
            "stem": output.stem,
            "ids": job_ids(output),
            "isWhole": is_whole,
            "format": FORMAT,
        }
        described = tqdm(map_on_threads(describe, rows), total=len(rows), unit=" clips", leave=False, disable=None)
        parts = render(described, clips, about | counts | {"failures": failures})
        with scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
            file.writelines(parts)
    return page


@dataclass(frozen=True, repr=False)
class View:
    """What a notebook displays."""

    page: str

    def _repr_html_(self) -> str:
        style = "width:100%;height:15em;border:0"
        return f'<iframe title="ctcdiac result" srcdoc="{html.escape(self.page)}" style="{style}"></iframe>'


def show(
    result: Result,
    audio: Any = None,
    *,
    sampling_rate: int | None = None,
    reference: str | None = None,
    language: str | Orthography = "ar",
) -> View:
    """One result in a notebook, as the review page shows it. With `audio`, a click on a word plays it."""
    clips, sound, seconds = Clips(get_language(language)), "", max((word.end for word in result.words), default=0.0)
    if audio is not None:
        samples = load_audio(audio, RATE, sampling_rate=sampling_rate)
        sound, seconds = mp3(samples), len(samples) / RATE
    clip = clips.describe(result_fields(result) | {"seconds": seconds}, reference)
    return View("".join(render([(clip, sound)], clips, None)))


def _rows(manifest: JsonLines, numbers: list[int]) -> list[Row]:
    """The rows of these numbers, in their order. They are read again, since all long rows would not fit in memory."""
    wanted, records = set(numbers), islice(read_records(manifest.path), max(numbers, default=0))
    rows = {number: Row(manifest, number, record) for number, record in enumerate(records, 1) if number in wanted}
    return [rows[number] for number in numbers]


def _is_done(marked: Marked, record: Record, orthography: Orthography) -> bool:
    """A row with other letters than the job's counts too, since the page could not correct it."""
    if marked.is_corrected and orthography.strip(marked.record["pred_text"]) != orthography.strip(record["pred_text"]):
        return True
    return marked.is_checked and not any(map(is_unanswered, marked.record["words"]))


def _reference(row: Row, orthography: Orthography) -> str | None:
    with suppress(InputError):  # a row need not have one
        if row.manifest.text_column or orthography.strip(row.text) != row.text:
            return row.text
    return None


def _name(record: Record) -> str:
    path = record.get("audio_filepath")
    return PureWindowsPath(path).name if isinstance(path, str) else ""  # it knows both separators


def _no_folders(message: str) -> str:
    """People send the page on, so it must not show where their files are."""
    return re.sub(r"(\b[A-Z]:)?[/\\]((?!: ).)*[/\\]", "", message)
