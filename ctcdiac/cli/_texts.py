"""Arguments that name either a text file or a manifest."""

from pathlib import Path

from ..errors import InputError

MANIFEST_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv")


def is_manifest(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in MANIFEST_SUFFIXES


def read_lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig").rstrip().split("\n")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from error
