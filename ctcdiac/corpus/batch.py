"""Mark a whole corpus."""

from collections.abc import Callable, Container, Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import Error, InputError, ModelError
from ..languages import get_orthography, language_for
from ..manifest import Manifest, Row, open_manifest
from ..manifest.base import TEXT_COLUMNS, find_column
from ..orthography import Orthography
from .paths import FilePath, path_from
from .records import ADDED_FIELDS, Record, result_fields, row_hash
from .threads import map_on_threads

if TYPE_CHECKING:
    from ..diacritizer import Diacritizer

_OPTION_FOR_NO = {"audio": "--no-audio", "text": "--transcribe"}


def diacritize_corpus(
    manifest: FilePath,
    diacritizer: "Diacritizer | None" = None,
    *,
    strip: bool = False,
    no_audio: bool = False,
    transcribe: bool = False,
    workers: int | None = None,
    audio_column: str | None = None,
    text_column: str | None = None,
) -> Iterator[Record]:
    """The rows that `ctcdiac batch` would write, in order, with absolute audio paths.

    Args:
        strip: Ignore the marks that the texts already have.
        no_audio: Let the text prior alone decide. The manifest needs no audio.
        transcribe: Mark the model's own words. The manifest needs no text.
        workers: How many clips are worked on at once. By default, one for each core, up to 8.
    """
    rows = open_corpus(manifest, audio_column, text_column, no_audio, transcribe)
    check_corpus(rows, diacritizer.orthography if diacritizer else "ar")
    diacritizer = diacritizer or load_diacritizer(no_audio=no_audio)
    return map_on_threads(
        partial(_mark_row, diacritizer=diacritizer, strip=strip, folder=None, own=set()), rows, workers
    )


def open_corpus(
    path: FilePath, audio_column: str | None, text_column: str | None, no_audio: bool, transcribe: bool
) -> Manifest:
    if no_audio and transcribe:
        raise InputError("--transcribe needs the audio, so it cannot go with --no-audio")
    manifest = open_manifest(path, audio_column=audio_column, text_column=text_column)
    return replace(manifest, may_lack="audio" if no_audio else "text" if transcribe else None)


def check_corpus(manifest: Manifest, language: str | Orthography) -> None:
    """Raise unless there is something to mark."""
    try:
        manifest.check_columns()
    except InputError as error:
        for role, option in _OPTION_FOR_NO.items():
            if not manifest.may_lack and _has_columns(replace(manifest, may_lack=role)):
                raise InputError(f"{error}. If there is no {role}, pass {option}") from None
        raise
    orthography = get_orthography(language)
    if manifest.may_lack == "text":
        return
    for row in manifest:
        with suppress(InputError):
            if orthography.slots(row.text):
                return
    raise InputError(
        f"no text in {manifest.path} has a letter of {orthography.name}: "
        "check --language and --text-column, and that the file was saved as UTF-8"
    )


def _has_columns(manifest: Manifest) -> bool:
    with suppress(InputError):
        manifest.check_columns()
        return True
    return False


def load_marker(options: dict[str, Any], strip: bool, folder: Path, own: set[str]) -> Callable[[Row], Record]:
    """What marks a row for an output in `folder`, with a `Diacritizer` of these options."""
    return partial(_mark_row, diacritizer=load_diacritizer(**options), strip=strip, folder=folder, own=own)


def load_diacritizer(no_audio: bool = False, **options: Any) -> "Diacritizer":
    from ..diacritizer import Diacritizer  # here, so that review and export start without Numba

    if not no_audio:
        return Diacritizer(**options)
    language = language_for(options.pop("model", None), options.pop("language", None))
    diacritizer = Diacritizer(False, language, **options)
    diacritizer(None, "")  # options that need audio fail here, and not in every row
    return diacritizer


def _mark_row(row: Row, diacritizer: "Diacritizer", *, strip: bool, folder: Path | None, own: set[str]) -> Record:
    """The row's own fields, and its marked text or an error. The audio's path starts from `folder`."""
    added = ADDED_FIELDS - own
    record: Record = {"input_line": row.content} if isinstance(row.content, str) else _make_room(row.content, added)
    lacks = row.manifest.may_lack
    try:
        with suppress(InputError) if lacks == "audio" else nullcontext():
            if row.audio_column != "audio_filepath":
                record = _make_room(record, ("audio_filepath",))
            record["audio_filepath"] = path_from(folder, row)
        with suppress(InputError) if lacks == "text" else nullcontext():
            text_column = dict(zip(row.fields, record, strict=False))[row.text_column]  # it may have been renamed
            if text_column != find_column(tuple(record), TEXT_COLUMNS):
                record["text_column"] = text_column
            text = diacritizer.orthography.strip(row.text) if strip else row.text
        if lacks == "audio":
            result, seconds = diacritizer(None, text), 0.0
        else:
            rate = diacritizer.model.sampling_rate
            samples = row.samples(rate)
            result = diacritizer.transcribe(samples, rate) if lacks else diacritizer(samples, text, sampling_rate=rate)
            seconds = round(len(samples) / rate, 3)
        record |= {name: value for name, value in result_fields(result).items() if name in added} | {"seconds": seconds}
    except ModelError:
        raise
    except Error as error:
        record["error"] = str(error)
    except Exception as error:  # Otherwise one clip, too long for memory say, would stop every rerun.
        record["error"] = f"{type(error).__name__}: {error}"
    return record | {"row_hash": row_hash(row)}


def _make_room(fields: Record, names: Container[str]) -> Record:
    """`fields`, with those in `names` renamed `input_...`."""
    record = {}
    for name, value in fields.items():
        if name in names:
            while name in fields:
                name = f"input_{name}"
        record[name] = value
    return record
