"""A finished job's rows, with the texts that a reviewer corrected."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..manifest import Manifest, Row, open_manifest
from .job import done_rows
from .paths import FilePath
from .records import Record


class Marked(NamedTuple):
    """A row with its job's output, and its final text: None if the row failed."""

    row: Row
    record: Record
    text: str | None
    is_corrected: bool


def read_marked(manifest: Manifest, output: Path, files: Iterable[FilePath]) -> Iterator[Marked]:
    """The job's rows. Raises if it is unfinished, or if a correction is for none of them, or for different ones."""
    listed = (row for path in files for row in open_manifest(path, text_column="text"))
    corrections = {_key(row): (order, row) for order, row in enumerate(listed)}
    used: dict[tuple, tuple[int, Row]] = {}
    rows, number = iter(manifest), 0
    for number, (row, record) in enumerate(done_rows(rows, output), 1):
        keys = corrections.keys() & [(record["row_hash"], record.get("seconds", 0.0), n) for n in (number, None)]
        for key in keys:
            first, same = used.setdefault(key, (number, row))
            if same.content != row.content:
                raise corrections[key][1].error(
                    f'this correction fits rows {first} and {number} of {output}: add "job_row": N to say which'
                )
        text = max(map(corrections.__getitem__, keys))[1].text if keys else record.get("pred_text")
        yield Marked(row, record, text, bool(keys))
    if left := sum(1 for _ in rows):
        raise InputError(f"{output} has {number:,} of {number + left:,} rows: run `ctcdiac batch` again to finish it")
    for key in corrections.keys() - used:
        raise corrections[key][1].error(f"this correction is for no row of {output}")


def _key(correction: Row) -> tuple:
    # Two speakers' manifests may have identical rows, but not with clips of identical lengths.
    match tuple(map(correction.get, ("row_hash", "seconds", "job_row"))):
        case (str(), int() | float(), int() | float() | None) as key:
            return key
    raise correction.error("a correction needs the 'row_hash', 'seconds' and 'job_row' of the row that it corrects")
