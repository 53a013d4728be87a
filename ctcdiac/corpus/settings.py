"""A job's `OUT.jsonl.job`: what it marks and how, so that nothing else resumes or overwrites it."""

import json
from pathlib import Path
from typing import Any

from ..errors import InputError
from .output import append, draft_path

FORMAT = 1

JobSettings = dict[str, Any]


def settings_path(output: Path) -> Path:
    return output.with_name(f"{output.name}.job")


def read_settings(output: Path) -> JobSettings:
    path = settings_path(output)
    if not path.is_file():
        raise InputError(f"{output} is not the output of `ctcdiac batch`: there is no {path.name} beside it")
    try:
        match settings := json.loads(path.read_bytes()):
            case {"format": int(version)} if version != FORMAT:
                problem = f"has format {version}, and this ctcdiac reads format {FORMAT}: upgrade it"
            case {
                "manifest": str(),
                "audio_column": str() | None,
                "text_column": str() | None,
                "options": {"language": str()},
            }:
                return settings
            case _:
                problem = "is damaged: it needs a manifest, an audio_column, a text_column and options with a language"
    except ValueError as error:
        problem = f"is damaged: {error}"
    raise InputError(f"{path} {problem}")


def begin(output: Path, settings: JobSettings) -> None:
    for leftover in draft_path(output), settings_path(output):
        leftover.unlink(missing_ok=True)
    append(settings_path(output), [{"format": FORMAT} | settings])
    output.touch()


def has_begun(output: Path, settings: JobSettings) -> bool:
    """Raises if the output holds anything but this job's rows."""
    if output.exists() and not output.is_file():
        raise InputError(f"{output} is not a regular file: choose another output")
    if not output.exists() or output.stat().st_size == 0:
        return False
    try:
        begun = read_settings(output)
    except InputError as error:
        raise InputError(f"{output} exists and cannot be resumed; choose another output. {error}") from None
    ours, theirs = (each | each["options"] for each in (settings, begun))
    for name in ours | theirs:
        if name not in ("format", "options") and ours.get(name) != theirs.get(name):
            raise InputError(
                f"{output} belongs to another job, whose {name} is {theirs.get(name)!r}, not {ours.get(name)!r}: "
                "run it as it began, or choose another output"
            )
    return True
