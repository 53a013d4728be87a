"""Audio inside a Parquet file. Its address, `FILE#COLUMN#INDEX`, stands wherever a path can."""

import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..errors import AudioError, require
from ..runtime.lock import ProcessLock

_reading = ProcessLock()  # or each worker would read its own copy of a row group


def open_parquet(path: str | Path) -> Any:
    return require("pyarrow.parquet", extra="parquet").ParquetFile(path)


def audio_at(path: Path) -> Any:
    """What `load_audio` takes: the audio that `path` is the address of, or else `path`."""
    address = re.fullmatch(r"(.+)#(.+)#(\d+)", str(path))
    if not address or not Path(address[1]).is_file():
        return path
    index = int(address[3])
    with _reading:
        file = _opened(address[1], Path(address[1]).stat().st_mtime_ns)
        for group in range(file.num_row_groups):
            if index < (size := file.metadata.row_group(group).num_rows):
                return _cells(file, group, address[2])[index].as_py()
            index -= size
    raise AudioError(f"cannot read {path}: no such row")


@lru_cache(maxsize=2)
def _opened(path: str, version: int) -> Any:
    return open_parquet(path)


@lru_cache(maxsize=2)
def _cells(file: Any, group: int, column: str) -> Any:
    return file.read_row_group(group, [column])[0]
