"""A finished job, with its corrections, in the format that the corpus came in or as times."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..files import creating
from ..languages import get_orthography
from ..manifest import Row
from ..manifest.folder import Folder
from ..manifest.table import Table
from .corrections import Marked, read_marked
from .job import job_manifest
from .paths import FilePath, check_suffix, path_from
from .settings import read_settings
from .times import write_ctm, write_textgrids


def export_job(
    job: FilePath, output: FilePath, *, corrections: Iterable[FilePath] = (), format: str | None = None
) -> Counter[str]:
    """`ctcdiac export`. Returns how many "rows" the job has, and how many are "corrected" and "failed".

    A transcription does not replace a transcript. Such rows are counted as "kept".
    """
    job, output = Path(job), Path(output)
    manifest, orthography = job_manifest(job), get_orthography(read_settings(job)["options"]["language"])
    format = format or {".ctm": "ctm", ".textgrid": "textgrid"}.get(output.suffix.lower(), "manifest")
    own = (manifest.path.suffix.lower(), *manifest.suffixes)
    if isinstance(manifest, Table):
        own += (".txt", ".tsv" if manifest.delimiter == "\t" else ".csv")
    suffixes = dict.fromkeys(["manifest", "corrected"], own)
    suffixes |= {"textgrid": (".textgrid",), "ctm": (".ctm", ".txt"), "letter-ctm": (".ctm", ".txt")}
    if format not in suffixes:
        raise InputError(f"format must be one of {list(suffixes)}, not {format!r}")
    if manifest.may_lack == "audio" and format not in ("manifest", "corrected"):
        raise InputError(f"{job} was marked with --no-audio, so it has no times for a {format} export")
    check_suffix(output, suffixes[format], f"this is the {format} export of {manifest.path.name}")
    counts: Counter[str] = Counter()

    def marked() -> Iterator[Marked]:
        for item in read_marked(manifest, job, corrections):
            counts.update(rows=1, failed=int(item.text is None), corrected=int(item.is_corrected))
            if item.is_corrected or format != "corrected":
                yield item

    def final(item: Marked) -> Row:
        if manifest.may_lack == "text" and item.text is not None and not item.is_corrected and _has_text(item.row):
            counts.update(kept=1)
            item = item._replace(text=None)
        return _final(item, output.parent if moves else None)

    moves = not isinstance(manifest, Folder) and output.parent.resolve() != manifest.folder.resolve()
    with creating(output) as scratch:
        if format == "textgrid":
            write_textgrids(marked(), scratch, orthography)
        elif format.endswith("ctm"):
            write_ctm(marked(), scratch, orthography, tier="words" if format == "ctm" else "letters")
        else:
            manifest.write(scratch, map(final, marked()))
    return counts


def _has_text(row: Row) -> bool:
    value = row.fields.get(row.manifest.transcription_column(row.fields))
    with suppress(InputError):
        value = row.text
    return value is not None and value == value and bool(str(value).strip())  # pandas writes NaN for no text


def _final(item: Marked, folder: Path | None) -> Row:
    """The row with its final text, or its own if it failed, and its audio's path from a new `folder`."""
    row, changes = item.row, {}
    with suppress(InputError):  # the row has no text
        is_new = row.manifest.may_lack == "text" and not _has_text(row)
        column = row.manifest.transcription_column(row.fields) if is_new else row.text_column
        # A TTS recipe may read either the text or the normalized one, so a copy is marked too.
        copies = () if row.manifest.text_column else ("text", "normalized_text")
        names = [
            column,
            *(name for name in copies if name in row.fields and row.fields[name] == row.fields.get(column)),
        ]
        if (text := item.text if is_new else item.text or row.text) is not None:
            changes = dict.fromkeys(names, row.manifest.escape(text))
    with suppress(InputError):  # or no audio
        # Absolute paths stay as they are, and so do LJSpeech's and Common Voice's names, whose folder is implied.
        name = row.audio_name.replace("\\", "/")
        if folder and not Path(name).is_absolute() and row.audio == row.manifest.folder / name:
            cell, path = row.fields[row.audio_column], path_from(folder, row)
            if isinstance(cell, str) or "address" not in cell:
                changes[row.audio_column] = path if isinstance(cell, str) else cell | {"path": path}
    return replace(row, content=row.fields | changes) if changes else row
