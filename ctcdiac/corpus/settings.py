"""A job's `OUT.jsonl.job`: what it marks and how, so that nothing else resumes or overwrites it."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO, Any

from ..errors import InputError
from ..manifest.json_rows import json_line
from .output import draft_path

FORMAT = 1


@dataclass(frozen=True)
class Settings:
    manifest: str  # its path from the output's folder
    audio_column: str | None
    text_column: str | None
    options: dict[str, Any]


def settings_path(output: Path) -> Path:
    return output.with_name(f"{output.name}.job")


def read_settings(output: Path) -> Settings:
    path = settings_path(output)
    if not path.is_file():
        raise InputError(f"{output} is not the output of `ctcdiac batch`: there is no {path.name} beside it")
    try:
        match json.loads(path.read_bytes()):
            case {"format": int(version)} if version != FORMAT:
                problem = f"has format {version}, and this ctcdiac reads format {FORMAT}: upgrade it"
            case {
                "manifest": str(manifest),
                "audio_column": str() | None as audio_column,
                "text_column": str() | None as text_column,
                "options": {"language": str()} as options,
            }:
                return Settings(manifest, audio_column, text_column, dict(options))
            case _:
                problem = "is damaged: it needs a manifest, an audio_column, a text_column and options with a language"
    except ValueError as error:
        problem = f"is damaged: {error}"
    raise InputError(f"{path} {problem}")


@contextmanager
def claiming(output: Path, settings: Settings) -> Iterator[None]:
    """Hold `output`, provided that it is new or was begun with the same settings."""
    if output.exists() and not output.is_file():
        raise InputError(f"{output} is not a regular file: choose another output")
    _has_begun(output, settings)  # before the lock, so that a refusal leaves no file
    output.parent.mkdir(parents=True, exist_ok=True)
    with settings_path(output).open("ab") as file:
        _lock(file, output)
        if not _has_begun(output, settings):
            draft_path(output).unlink(missing_ok=True)
            file.truncate(0)
            file.write(json_line({"format": FORMAT} | asdict(settings)))
            file.flush()
            os.fsync(file.fileno())
            output.touch()
        yield


def _has_begun(output: Path, settings: Settings) -> bool:
    """Raises if the output holds anything but this job's rows."""
    if not output.exists() or output.stat().st_size == 0:
        return False
    try:
        begun = read_settings(output)
    except InputError as error:
        raise InputError(f"{output} exists and cannot be resumed; choose another output. {error}") from None
    ours, theirs = (each.pop("options") | each for each in (asdict(settings), asdict(begun)))
    for name in ours | theirs:
        if ours.get(name) != theirs.get(name):
            raise InputError(
                f"{output} belongs to another job, whose {name} is {theirs.get(name)!r}, not {ours.get(name)!r}: "
                "run it as it began, or choose another output"
            )
    return True


def _lock(file: IO[bytes], output: Path) -> None:
    """Lock until `file` is closed or the process dies."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another job is writing {output} now") from None
