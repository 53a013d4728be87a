"""Mark a whole corpus."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from ..diacritizer import Diacritizer
from ..manifest import Row, read_manifest
from .records import Record, mark_row
from .threads import map_on_threads


def diacritize_corpus(
    manifest: str | os.PathLike,
    diacritizer: Diacritizer | None = None,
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
    rows = read_manifest(manifest, audio_column=audio_column, text_column=text_column)
    return map_on_threads(_marker(diacritizer or Diacritizer(), strip, None), rows, workers)


def load_marker(options: dict[str, Any], strip: bool, folder: Path) -> Callable[[Row], Record]:
    return _marker(Diacritizer(**options), strip, folder)


def _marker(diacritizer: Diacritizer, strip: bool, folder: Path | None) -> Callable[[Row], Record]:
    return partial(mark_row, diacritizer=diacritizer, strip=strip, folder=folder)
