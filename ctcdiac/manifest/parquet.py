"""Manifests in Parquet, with audio as paths or embedded as `datasets` stores it."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..errors import InputError, require
from .base import AUDIO_COLUMNS, Fields, Manifest, Row, find_column
from .embedded import open_parquet


class Parquet(Manifest):
    """Fields hold only what JSON can. Embedded audio stays in the file, and its field has its address."""

    counts = "row"

    def __iter__(self) -> Iterator[Row]:
        return (row for batch in self._batches() for row, _ in batch)

    def find_audio_column(self, row: Row) -> str:
        # Beside embedded audio, `datasets` often keeps a path on the machine that made the file.
        audio = tuple(name for name, value in row.fields.items() if isinstance(value, dict))
        return row.column("audio", self.audio_column or find_column(audio, AUDIO_COLUMNS), AUDIO_COLUMNS)

    def write(self, destination: Path, rows: Iterable[Row]) -> None:
        arrow, parquet = (require(name, extra="parquet") for name in ("pyarrow", "pyarrow.parquet"))
        final = {row.line: row.fields for row in rows}
        schema = parquet.read_schema(self.path)
        if self.may_lack == "text":
            text = arrow.field(self.transcription_column(schema.names), arrow.string())
            index = schema.get_field_index(text.name)
            if index < 0:
                schema = schema.append(text)
            elif schema.types[index] in (arrow.null(), arrow.float64()):  # as an empty column is stored
                schema = schema.set(index, text)
        with parquet.ParquetWriter(destination, schema) as writer:
            for batch in self._batches():
                changed = [
                    stored | {name: value for name, value in final[row.line].items() if value != row.fields.get(name)}
                    for row, stored in batch
                    if row.line in final
                ]
                if changed:
                    writer.write(arrow.Table.from_pylist(changed, writer.schema))

    def _batches(self) -> Iterator[list[tuple[Row, Fields]]]:
        """Each row, with its values as they are stored."""
        start = 0
        try:
            for batch in open_parquet(self.path).iter_batches(batch_size=100):
                yield [(self._row(index, stored), stored) for index, stored in enumerate(batch.to_pylist(), start)]
                start += len(batch)
        except (OSError, ValueError) as error:
            raise InputError(f"{self.path} is not valid Parquet: {error}") from error

    def _row(self, index: int, stored: Fields) -> Row:
        def plain(name: str, value: Any) -> Any:
            cell = value if isinstance(value, dict) else {"bytes": isinstance(value, bytes)}
            if cell.get("bytes") or cell.get("array"):
                return {"path": cell.get("path"), "address": f"{self.path.name}#{name}#{index}"}
            return json.loads(json.dumps(value, default=lambda part: None if isinstance(part, bytes) else str(part)))

        return Row(self, index + 1, {name: plain(name, value) for name, value in stored.items()})
