"""Score marks against a reference: error rates with intervals, confusions, and a test between two systems."""

import argparse
import json
import sys
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..orthography import get_orthography
from ._options import add_model_options, model_options
from ._texts import MANIFEST_SUFFIXES, is_manifest, read_lines

if TYPE_CHECKING:
    from ..manifest import Row

_HYPOTHESIS_COLUMNS = ("pred_text", "hypothesis", "prediction")
_VARIANT_NAMES = {
    "all": "all letters",
    "no_case_ending": "no case ending",
    "marked": "marked letters",
    "marked_no_case_ending": "marked, no case ending",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "reference",
        type=Path,
        help="marked text, or a manifest. Given alone: a manifest whose pred_text is scored or, if it has "
        "none, whose clips are marked afresh and scored",
    )
    parser.add_argument("hypothesis", type=Path, nargs="?", help="text with the same lines, or a batch output")
    parser.add_argument("other", type=Path, nargs="?", help="a second system's, to test against the first")
    parser.add_argument(
        "--match",
        choices=("exact", "position", "align"),
        default="exact",
        help="where letters differ: refuse (the default), pair them by position, or align them",
    )
    parser.add_argument(
        "--style",
        choices=("fadel", "zitouni"),
        default="fadel",
        help="zitouni also counts non-letters, as right",
    )
    parser.add_argument("--json", action="store_true", help="print the figures as JSON, in fractions")
    parser.add_argument("--audio-column", help="the column of audio paths, if it has an unusual name")
    parser.add_argument("--text-column", help="the column of references, if it has an unusual name")
    parser.add_argument("--hypothesis-column", help="the column of hypotheses (default: pred_text)")
    add_model_options(parser)


def run(args: argparse.Namespace) -> None:
    from ..evaluation import evaluate

    orthography = get_orthography(args.language)
    paths = [path for path in (args.hypothesis, args.other) if path]
    if paths:
        reference = _references(args.reference, args)
        outputs = [_pair(_hypotheses(path, args), reference) for path in paths]
    else:
        reference, output = _from_one_manifest(args)
        paths, outputs = [args.reference], [output]

    # Leaving out the rows that a system failed on would flatter it.
    hypotheses = {}
    for path, output in zip(paths, outputs, strict=True):
        if len(output) != len(reference):
            raise InputError(f"{args.reference} has {len(reference)} lines and {path} has {len(output)}")
        name = f"{path} (again)" if str(path) in hypotheses else str(path)
        hypotheses[name] = [
            orthography.strip(expected) if given is None else given
            for expected, given in zip(reference, output, strict=True)
        ]
    report = evaluate(reference, hypotheses, language=orthography, match=args.match, style=args.style)
    for system, output in zip(report["systems"], outputs, strict=True):
        system["failed"] = output.count(None)
    print(json.dumps(report, ensure_ascii=False, indent=2) if args.json else _format(report))
    if not args.hypothesis and outputs[0] == reference:
        print(
            "Every pred_text is its text. A batch keeps the marks it is given, unless run with --strip.",
            file=sys.stderr,
        )


def _rows(path: Path, args: argparse.Namespace) -> Iterable["Row"]:
    from ..manifest import open_manifest

    return open_manifest(path, audio_column=args.audio_column, text_column=args.text_column)


def _references(path: Path, args: argparse.Namespace) -> list[str]:
    return [_reference(row) for row in _rows(path, args)] if is_manifest(path) else read_lines(path)


def _reference(row: "Row") -> str:
    try:
        return row.text
    except InputError:
        if not row.get("error"):
            raise
        return ""  # a batch has already reported this row, and it has nothing to score


def _hypotheses(path: Path, args: argparse.Namespace) -> list[str | None]:
    return [_hypothesis(row, args) for row in _rows(path, args)] if is_manifest(path) else [*read_lines(path)]


def _hypothesis(row: "Row", args: argparse.Namespace) -> str | None:
    """None for a row that the system failed on."""
    if row.get("error") and not row.get(args.hypothesis_column or "pred_text"):
        return None
    value = row.fields[row.column("hypothesis", args.hypothesis_column, _HYPOTHESIS_COLUMNS)]
    if not isinstance(value, str | None):
        raise row.error(f"the hypothesis must be a string, got {value!r}")
    return value


def _pair(hypotheses: list[str | None], references: list[str]) -> list[str | None]:
    """`hypotheses` with their blank lines where the reference has them, if that is all that differs."""
    filled = [line for line in hypotheses if line is None or line.strip()]
    if len(filled) != sum(bool(line.strip()) for line in references):
        return hypotheses
    remaining = iter(filled)
    return [next(remaining) if line.strip() else "" for line in references]


def _from_one_manifest(args: argparse.Namespace) -> tuple[list[str], list[str | None]]:
    if not is_manifest(args.reference):
        raise InputError(
            f"{args.reference} is read as plain text, so name a hypothesis file after it "
            f"(a manifest is a folder, or ends in {', '.join(MANIFEST_SUFFIXES)})"
        )
    references, rows = _references(args.reference, args), _rows(args.reference, args)
    if args.hypothesis_column or any(row.get(name) is not None for row in rows for name in _HYPOTHESIS_COLUMNS):
        return references, _hypotheses(args.reference, args)
    return references, _diacritize(args, len(references))


def _diacritize(args: argparse.Namespace, count: int) -> list[str | None]:
    from tqdm import tqdm

    from ..corpus import diacritize_corpus
    from ..diacritizer import Diacritizer
    from ..manifest import read_manifest

    columns = {"audio_column": args.audio_column, "text_column": args.text_column}
    read_manifest(args.reference, **columns)  # a missing column is found before the model is loaded
    records = diacritize_corpus(args.reference, Diacritizer(**model_options(args)), strip=True, **columns)
    outcomes = [
        (record.get("pred_text"), record.get("error"))
        for record in tqdm(records, total=count, unit=" clips", disable=None, leave=False)
    ]
    errors = [f"row {number}: {error}" for number, (_, error) in enumerate(outcomes, 1) if error]
    if errors and len(errors) == count:
        raise InputError(f"no clip could be marked; {errors[0]}")
    for error in errors[:5]:
        print(error, file=sys.stderr)
    return [text for text, _ in outcomes]


def _format(report: dict[str, Any]) -> str:
    from ..evaluation import ERROR_RATES, SHARES

    lines = ["{lines:,} lines, {words:,} words, {letters:,} letters. Percentages, with 95% intervals.".format(**report)]

    def table(figures: dict[str, Any], width: int) -> list[str]:
        rows = [["", *map(str.upper, ERROR_RATES)]]
        rows += [[name, *(_cell(figures[rate][key]) for rate in ERROR_RATES)] for key, name in _VARIANT_NAMES.items()]
        return [f"  {name:24}{''.join(cell.ljust(width) for cell in cells)}".rstrip() for name, *cells in rows]

    for system in report["systems"]:
        lines += ["", system["name"], *table(system, 26)]
        lines += [f"  {share:24}{_cell(system[share])}" for share in SHARES]
        if system["failed"]:
            lines.append(f"  {'failed rows':24}{system['failed']:,}, scored as unmarked")
        if system["confusions"]:
            lines.append("  commonest confusions (reference -> hypothesis)")
        lines += [
            f"  {each['count']:>9,}  {_class_name(each['reference'])} -> {_class_name(each['hypothesis'])}"
            for each in system["confusions"]
        ]
    if "difference" in report:
        lines += ["", "The second minus the first, and p from a paired permutation test"]
        lines += table(report["difference"], 35)
    return "\n".join(lines)


def _cell(figure: dict[str, Any]) -> str:
    text = f"{100 * figure['value']:.2f}"
    if figure["interval"]:
        text += " [{:.2f}, {:.2f}]".format(*(100 * end for end in figure["interval"]))
    return f"{text} p={figure['p']:.4f}" if "p" in figure else text


def _class_name(name: str) -> str:
    """Marks by their names, since terminals draw them badly."""
    if not name.startswith("\N{DOTTED CIRCLE}"):
        return name
    names = (unicodedata.name(mark).lower().split(" ", 1)[-1].removeprefix("point ") for mark in name[1:])
    return "+".join(names)
