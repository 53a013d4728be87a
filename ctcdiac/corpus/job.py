"""A job on disk: `OUT.jsonl`, with whole rows in order, and its settings in `OUT.jsonl.job`."""

import json
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import FileIO
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ..errors import Error, InputError
from ..manifest import Manifest, Row, open_manifest
from ..manifest.json_rows import json_line
from .records import Record, row_hash

FORMAT = 1
SYNC_SECONDS = 2.0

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
    """One manifest marked with one set of options."""

    output: Path
    manifest: Manifest
    options: dict[str, Any]

    @classmethod
    def load(cls, output: Path) -> "Job":
        """The job that wrote `output`."""
        settings = read_settings(output)
        columns = {name: settings[name] for name in ("audio_column", "text_column")}
        source = os.path.normpath(output.parent.resolve() / settings["manifest"])
        return cls(output, open_manifest(source, **columns), settings["options"])

    def pairs(self) -> Iterator[tuple[Row, Record]]:
        """Each row that is done, with its output. A failed row may have been mended since."""
        rows = iter(self.manifest)
        for number, record in enumerate(read_records(self.output), 1):
            row = next(rows, None)
            if row is None or ("error" not in record and record["row_hash"] != row_hash(row)):
                raise InputError(
                    f"row {number} of {self.output} is not row {number} of {self.manifest.path}: "
                    "one of them has changed since the job began. Undo that, or start a job with another output"
                )
            yield row, record

    def run(self, mark: Marker, report: Callable[[Summary], None] = lambda summary: None) -> Summary:
        """Mark the rows that the output lacks, and try again those that failed in earlier runs.

        `report` is called before the first new row, and after each.
        """
        with self._claim():
            summary = Summary()
            for index, (_, record) in enumerate(self.pairs()):
                summary.add(index, record)
            failed_before = set(summary.failed)
            report(summary)

            def count(index: int, record: Record) -> Record:
                summary.add(index, record)
                report(summary)
                return record

            rows = islice(self.manifest, summary.rows, None)
            first = next(rows, None)
            if first is not None:
                records = enumerate(mark(chain([first], rows)), summary.rows)
                _append(self.output, (count(*item) for item in records))
            if failed_before:
                retried = mark(row for index, row in enumerate(self.manifest) if index in failed_before)
                records = enumerate(read_records(self.output))
                _replace(self.output, (count(i, next(retried)) if i in failed_before else r for i, r in records))
            return summary

    @contextmanager
    def _claim(self) -> Iterator[None]:
        """Hold the output, provided that it is new or this job's own."""
        if self.output.exists():
            if self.output.samefile(self.manifest.path):
                raise InputError(f"{self.output} is the input: choose another output")
            if not self.output.is_file():
                raise InputError(f"{self.output} is not a regular file: choose another output")
        self._check_owner()
        self.output.parent.mkdir(parents=True, exist_ok=True)
        with settings_path(self.output).open("ab", buffering=0) as file:
            _lock(file, self.output)
            # Again, because another job may have come and gone before we had the lock.
            if not self._check_owner():
                file.truncate(0)
                _write_whole(file, json_line(self._settings()))
                os.fsync(file.fileno())
                self.output.touch()
            yield

    def _check_owner(self) -> bool:
        """Whether this job has begun. Raises if the output holds anything else."""
        if not self.output.exists() or self.output.stat().st_size == 0:
            return False
        try:
            theirs = read_settings(self.output)
        except InputError as error:
            raise InputError(f"{self.output} exists and cannot be resumed; choose another output. {error}") from None
        ours, theirs = ({**settings.pop("options"), **settings} for settings in (self._settings(), theirs))
        for name in ours | theirs:
            if ours.get(name) != theirs.get(name):
                raise InputError(
                    f"{self.output} belongs to another job, whose {name} is {theirs.get(name)!r}, "
                    f"not {ours.get(name)!r}: choose another output"
                )
        return True

    def _settings(self) -> dict[str, Any]:
        source, folder = self.manifest.path, self.output.parent.resolve()
        source = source.parent.resolve() / source.name
        return {
            "format": FORMAT,
            "manifest": Path(os.path.relpath(source, folder) if source.drive == folder.drive else source).as_posix(),
            "audio_column": self.manifest.audio_column,
            "text_column": self.manifest.text_column,
            "options": dict(self.options),
        }


def settings_path(output: Path) -> Path:
    return output.with_name(f"{output.name}.job")


def read_settings(output: Path) -> dict[str, Any]:
    path = settings_path(output)
    if not path.is_file():
        raise InputError(f"{output} is not the output of `ctcdiac batch`: there is no {path.name} beside it")
    try:
        settings = json.loads(path.read_bytes())
        version = settings["format"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged: {error}") from error
    if version != FORMAT:
        raise InputError(f"{output} has format {version}, and this ctcdiac reads format {FORMAT}: upgrade it")
    if not settings.keys() >= {"manifest", "audio_column", "text_column", "options"}:
        raise InputError(f"{path} is damaged: it has only {list(settings)}")
    return settings


def read_records(output: Path) -> Iterator[Record]:
    """The whole rows of an output, which a job may still be writing."""
    with output.open("rb") as file:
        for number, line in enumerate(file, 1):
            if not line.endswith(b"\n"):
                return
            try:
                record = json.loads(line)
            except ValueError:
                record = None
            if not isinstance(record, dict) or "row_hash" not in record:
                raise InputError(f"{output}, line {number}: not a row that `ctcdiac batch` wrote")
            yield record


def _append(output: Path, records: Iterable[Record]) -> None:
    with output.open("rb") as existing:
        whole = sum(len(line) for line in existing if line.endswith(b"\n"))
    with output.open("ab", buffering=0) as file:
        file.truncate(whole)
        synced = time.monotonic()
        for record in records:
            _write_whole(file, json_line(record))
            if time.monotonic() - synced > SYNC_SECONDS:
                os.fsync(file.fileno())
                synced = time.monotonic()
        os.fsync(file.fileno())


def _replace(output: Path, records: Iterable[Record]) -> None:
    output = output.resolve()
    scratch = output.with_name(f".{output.name}.part")
    try:
        scratch.write_bytes(b"")
        _append(scratch, records)
        shutil.copymode(output, scratch)
        scratch.replace(output)
    finally:
        scratch.unlink(missing_ok=True)


def _write_whole(file: FileIO, line: bytes) -> None:
    start = file.seek(0, os.SEEK_END)
    try:
        written = 0
        while written < len(line):
            written += file.write(line[written:])
    except OSError as error:
        file.truncate(start)
        raise Error(
            f"cannot write {file.name}: {error.strerror}. The rows so far are kept; the same command resumes"
        ) from error


def _lock(file: FileIO, output: Path) -> None:
    """Lock until `file` is closed or the process dies."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another job is writing {output} now") from None
