"""A job: one manifest, marked with one set of options, over as many runs as it takes."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..manifest import Manifest, Row, open_manifest
from .output import append, read_records, recover, rewrite
from .records import Record, row_hash
from .settings import Settings, claiming, read_settings

Marker = Callable[[Iterable[Row]], Iterator[Record]]


@dataclass
class Summary:
    """Counts over the whole output, earlier runs included."""

    rows: int = 0
    seconds: float = 0.0
    failed: set[int] = field(default_factory=set)

    def add(self, index: int, record: Record) -> None:
        self.rows = max(self.rows, index + 1)
        self.seconds += record.get("seconds", 0.0)
        if "error" in record:
            self.failed.add(index)
        else:
            self.failed.discard(index)


@dataclass(frozen=True)
class Job:
    output: Path
    manifest: Manifest
    options: dict[str, Any]

    @classmethod
    def load(cls, output: Path) -> "Job":
        """The job that wrote `output`."""
        settings = read_settings(output)
        source = os.path.normpath(output.parent.resolve() / settings.manifest)
        manifest = open_manifest(source, audio_column=settings.audio_column, text_column=settings.text_column)
        return cls(output, manifest, settings.options)

    def done(self, rows: Iterator[Row]) -> Iterator[tuple[Row, Record]]:
        """Take from the manifest's `rows` each that has an output. A failed one may have been mended since."""
        for number, record in enumerate(read_records(self.output), 1):
            row = next(rows, None)
            if row is None or ("error" not in record and record["row_hash"] != row_hash(row)):
                raise InputError(
                    f"row {number} of {self.output} is not row {number} of {self.manifest.path}: "
                    "one of them has changed since the job began. Undo that, or start a job with another output"
                )
            yield row, record

    def run(self, mark: Marker, report: Callable[[Summary], None]) -> Summary:
        """Mark the rows that the output lacks, and try again those that failed in earlier runs.

        `report` is called before the first new row, and after each.
        """
        if self.output.exists() and self.output.samefile(self.manifest.path):
            raise InputError(f"{self.output} is the input: choose another output")
        summary, rows = Summary(), iter(self.manifest)

        def count(index: int, record: Record) -> Record:
            summary.add(index, record)
            report(summary)
            return record

        with claiming(self.output, self._settings()):
            recover(self.output)
            for index, (_, record) in enumerate(self.done(rows)):
                summary.add(index, record)
            failed_before = set(summary.failed)
            report(summary)
            if first := list(islice(rows, 1)):  # or else no model is loaded
                records = enumerate(mark(chain(first, rows)), summary.rows)
                append(self.output, (count(*item) for item in records))
            if failed_before:
                retried = mark(row for index, row in enumerate(self.manifest) if index in failed_before)
                records = enumerate(read_records(self.output))
                rewrite(self.output, (count(i, next(retried)) if i in failed_before else r for i, r in records))
        return summary

    def _settings(self) -> Settings:
        source, folder = self.manifest.path, self.output.parent.resolve()
        source = source.parent.resolve() / source.name
        route = Path(os.path.relpath(source, folder) if source.drive == folder.drive else source)
        return Settings(route.as_posix(), self.manifest.audio_column, self.manifest.text_column, self.options)
