"""Mark a whole corpus."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import Error, InputError, ModelError
from ..languages import get_orthography
from ..manifest import Manifest, Row, open_manifest
from ..manifest.base import TEXT_COLUMNS, find_column
from ..orthography import Orthography
from .paths import FilePath, path_from
from .records import ADDED_FIELDS, Record, result_fields, row_hash
from .threads import map_on_threads

if TYPE_CHECKING:
    from ..diacritizer import Diacritizer


def diacritize_corpus(
    manifest: FilePath,
    diacritizer: "Diacritizer | None" = None,
    *,
    strip: bool = False,
    workers: int | None = None,
    audio_column: str | None = None,
    text_column: str | None = None,
) -> Iterator[Record]:
    """The rows that `ctcdiac batch` would write, in order, with absolute audio paths.

    Args:
        strip: Ignore the marks that the texts already have.
        workers: How many clips are worked on at once. By default, one for each core, up to 8.
    """
    rows = open_manifest(manifest, audio_column=audio_column, text_column=text_column)
    check_corpus(rows, diacritizer.orthography if diacritizer else "ar")
    mark = partial(_mark_row, diacritizer=diacritizer or load_diacritizer(), strip=strip, folder=None)
    return map_on_threads(mark, rows, workers)


def check_corpus(manifest: Manifest, language: str | Orthography) -> None:
    """Raise unless there is something to mark."""
    manifest.check_columns()
    orthography = get_orthography(language)
    for row in manifest:
        with suppress(InputError):
            if orthography.slots(row.text):
                return
    raise InputError(
        f"no text in {manifest.path} has a letter of {orthography.name}: "
        "check --language and --text-column, and that the file was saved as UTF-8"
    )


def load_marker(options: dict[str, Any], strip: bool, folder: Path) -> Callable[[Row], Record]:
    """What marks a row for an output in `folder`, with a `Diacritizer` of these options."""
    return partial(_mark_row, diacritizer=load_diacritizer(**options), strip=strip, folder=folder)


def load_diacritizer(**options: Any) -> "Diacritizer":
    from ..diacritizer import Diacritizer  # here, so that review and export start without Numba

    return Diacritizer(**options)


def _mark_row(row: Row, diacritizer: "Diacritizer", *, strip: bool, folder: Path | None) -> Record:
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
        samples = row.samples(rate)
        record |= result_fields(diacritizer(samples, text, sampling_rate=rate))
        record["seconds"] = round(len(samples) / rate, 3)
    except ModelError:
        raise
    except Error as error:
        record["error"] = str(error)
    except Exception as error:  # Otherwise one clip, too long for memory say, would stop every rerun.
        record["error"] = f"{type(error).__name__}: {error}"
    return record | {"row_hash": row_hash(row)}


def _make_room(fields: Record, names: tuple[str, ...]) -> Record:
    """`fields`, with those in `names` renamed `input_...`."""
    record = {}
    for name, value in fields.items():
        if name in names:
            while name in fields:
                name = f"input_{name}"
        record[name] = value
    return record
