"""A finished job, with its corrections, in the format that the corpus came in."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..manifest import Row, open_manifest
from ..manifest.folder import Folder
from .job import Job
from .paths import path_from
from .records import Record


class Marked(NamedTuple):
    """A row with its job's output, and its final text: None if the row failed."""

    row: Row
    record: Record
    text: str | None


def read_marked(job: Job, correction_files: Iterable[Path]) -> Iterator[Marked]:
    """The job's rows. Raises at the end if it is unfinished, or if a correction is for none of them."""
    corrections = {_key(row): row for path in correction_files for row in open_manifest(path, text_column="text")}
    unused = dict(corrections)
    rows, done = iter(job.manifest), 0
    for row, record in job.done(rows):
        done += 1
        key = record["row_hash"], record.get("seconds", 0.0)
        unused.pop(key, None)
        yield Marked(row, record, corrections[key].text if key in corrections else record.get("pred_text"))
    if left := sum(1 for _ in rows):
        raise InputError(f"{job.output} has {done:,} of {done + left:,} rows: run `ctcdiac batch` again to finish it")
    for row in unused.values():
        raise row.error(f"this correction is for no row of {job.output}")


def write_manifest(job: Job, marked: Iterable[Marked], path: Path, folder: Path) -> None:
    """Write the corpus to `path`, with audio paths from `folder`. Failed rows keep their own text."""
    moves = not isinstance(job.manifest, Folder) and folder.resolve() != job.manifest.folder.resolve()

    def final(row: Row, text: str | None) -> Row:
        changes = {} if text is None else dict.fromkeys(_text_columns(row), text)
        if moves and _names_its_path(row):
            changes[row.audio_column] = path_from(folder, row)
        return replace(row, content=row.fields | changes) if changes else row

    job.manifest.write(path, (final(row, text) for row, _, text in marked))


def _text_columns(row: Row) -> list[str]:
    """The column that was marked, and its copy: a TTS recipe may read either the text or the normalized one."""
    if row.manifest.text_column:
        return [row.text_column]
    return [row.text_column, *(name for name in ("text", "normalized_text") if row.fields.get(name) == row.text)]


def _key(correction: Row) -> tuple[str, float]:
    # Two speakers' manifests may have identical rows, but not with clips of identical lengths.
    key = correction.get("row_hash"), correction.get("seconds")
    if not isinstance(key[0], str) or not isinstance(key[1], int | float):
        raise correction.error("a correction needs the 'row_hash' and 'seconds' of the row that it corrects")
    return key


def _names_its_path(row: Row) -> bool:
    """False for LJSpeech's and Common Voice's names, whose folder is implied, and for a row with no audio."""
    try:
        return row.audio == row.manifest.folder / row.fields[row.audio_column].strip().replace("\\", "/")
    except InputError:
        return False
