"""Score text files, jobs' outputs and speech manifests."""

from typing import Any

from tqdm import tqdm

from ..errors import InputError
from ..evaluation import evaluate
from ..files import read_text
from ..languages import language_for
from ..manifest import MANIFEST_SUFFIXES, Row, is_manifest, open_manifest
from .batch import check_corpus, diacritize_corpus, load_diacritizer
from .paths import FilePath

HYPOTHESIS_COLUMNS = ("pred_text", "hypothesis", "prediction")


def evaluate_files(
    reference: FilePath,
    *hypotheses: FilePath,
    language: str | None = None,
    match: str = "exact",
    style: str = "fadel",
    audio_column: str | None = None,
    text_column: str | None = None,
    hypothesis_column: str | None = None,
    no_audio: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """`ctcdiac evaluate`: the report of `evaluation.evaluate`, for text files or manifests.

    A manifest alone is scored by its own `pred_text`. If it has none, a `Diacritizer(**options)` marks its
    clips afresh, and the system's "errors" say why any failed. With `no_audio`, the text prior alone marks the
    reference's letters, and is scored.
    """
    code = language_for(options.get("model"), language)
    columns: dict[str, Any] = {"audio_column": audio_column, "text_column": text_column}

    def read(path: FilePath, text_in: Any) -> list:
        if is_manifest(path):
            return list(map(text_in, open_manifest(path, **columns)))
        return read_text(path).rstrip().split("\n")

    lines, errors = read(reference, _reference_in), []
    systems: dict[str, list] = {}
    if no_audio:
        if hypotheses or hypothesis_column:
            raise InputError("--no-audio scores the text prior, so it takes the reference alone")
        reader = load_diacritizer(no_audio=True, language=code, **options)
        progress = tqdm(lines, unit=" lines", disable=None, leave=False)
        systems["the text prior"] = [reader(None, reader.orthography.strip(line)).text for line in progress]
    elif not hypotheses:
        if not is_manifest(reference):
            raise InputError(
                f"{reference} is read as plain text, so name a hypothesis file after it "
                f"(a manifest is a folder, or ends in {', '.join(MANIFEST_SUFFIXES)})"
            )
        rows = open_manifest(reference, **columns)
        if hypothesis_column or any(row.get(name) is not None for row in rows for name in HYPOTHESIS_COLUMNS):
            hypotheses = (reference,)
        else:
            check_corpus(rows, code)  # before the model is loaded
            diacritizer = load_diacritizer(language=code, **options)
            records = diacritize_corpus(reference, diacritizer, strip=True, **columns)
            texts = systems[str(reference)] = []
            for record in tqdm(records, total=len(lines), unit=" clips", disable=None, leave=False):
                texts.append(record.get("pred_text"))
                if "error" in record:
                    errors.append(f"row {len(texts)}: {record['error']}")
            if len(errors) == len(lines):
                raise InputError(f"no clip could be marked; {errors[0]}")
    for path in hypotheses:
        name = f"{path} (again)" if str(path) in systems else str(path)
        systems[name] = _pair_lines(lines, read(path, lambda row: _hypothesis_in(row, hypothesis_column)))
    report = evaluate(lines, systems, language=code, match=match, style=style)
    report["systems"][0]["errors"] = errors
    return report


def _reference_in(row: Row) -> str:
    try:
        return row.text
    except InputError:
        if not row.get("error"):
            raise
        return ""  # a batch has already reported this row, and it has nothing to score


def _hypothesis_in(row: Row, column: str | None) -> str | None:
    """None for a row that the system failed on."""
    if row.get("error") and not row.get(column or "pred_text"):
        return None
    value = row.fields[row.column("hypothesis", column, HYPOTHESIS_COLUMNS)]
    if not isinstance(value, str | None):
        raise row.error(f"the hypothesis must be a string, got {value!r}")
    return value


def _pair_lines(references: list[str], hypotheses: list[str | None]) -> list[str | None]:
    """`hypotheses` with their blank lines where the references have them, if that is all that differs."""
    pairs = zip(references, hypotheses, strict=False)
    if len(references) == len(hypotheses) and all(line.strip() or not (given or "").strip() for line, given in pairs):
        return hypotheses
    filled = [line for line in hypotheses if line is None or line.strip()]
    if len(filled) != sum(bool(line.strip()) for line in references):
        return hypotheses
    remaining = iter(filled)
    return [next(remaining) if line.strip() else "" for line in references]
