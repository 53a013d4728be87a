"""Texts from arguments that name either a text file or a manifest."""

from pathlib import Path

from ..errors import InputError
from ..manifest import Row
from ..manifest.json_rows import JSON_SUFFIXES

MANIFEST_SUFFIXES = (*JSON_SUFFIXES, ".csv", ".tsv")
HYPOTHESIS_COLUMNS = ("pred_text", "hypothesis", "prediction")


def is_manifest(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in MANIFEST_SUFFIXES


def read_lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig").rstrip().split("\n")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from error


def reference_in(row: Row) -> str:
    try:
        return row.text
    except InputError:
        if not row.get("error"):
            raise
        return ""  # a batch has already reported this row, and it has nothing to score


def hypothesis_in(row: Row, column: str | None) -> str | None:
    """None for a row that the system failed on."""
    if row.get("error") and not row.get(column or "pred_text"):
        return None
    value = row.fields[row.column("hypothesis", column, HYPOTHESIS_COLUMNS)]
    if not isinstance(value, str | None):
        raise row.error(f"the hypothesis must be a string, got {value!r}")
    return value


def pair_lines(references: list[str], hypotheses: list[str | None]) -> list[str | None]:
    """`hypotheses` with their blank lines where the references have them, if that is all that differs."""
    pairs = zip(references, hypotheses, strict=False)
    if len(references) == len(hypotheses) and all(line.strip() or not (given or "").strip() for line, given in pairs):
        return hypotheses
    filled = [line for line in hypotheses if line is None or line.strip()]
    if len(filled) != sum(bool(line.strip()) for line in references):
        return hypotheses
    remaining = iter(filled)
    return [next(remaining) if line.strip() else "" for line in references]
