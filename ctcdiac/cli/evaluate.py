"""Score marks against a reference: error rates with intervals, confusions, and a test between two systems."""

import argparse
import json
import sys
from pathlib import Path

from ..errors import InputError
from ..languages import get_orthography
from ..manifest import open_manifest
from ._options import add_column_options, add_model_options, column_options, model_options
from ._texts import (
    HYPOTHESIS_COLUMNS,
    MANIFEST_SUFFIXES,
    hypothesis_in,
    is_manifest,
    pair_lines,
    read_lines,
    reference_in,
)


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
    add_column_options(parser)
    parser.add_argument("--hypothesis-column", help="the column of hypotheses (default: pred_text)")
    add_model_options(parser)


def run(args: argparse.Namespace) -> None:
    from ..evaluation import evaluate
    from ._report import format_report

    orthography = get_orthography(args.language)
    paths = [path for path in (args.hypothesis, args.other) if path]
    if paths:
        reference = _references(args.reference, args)
        outputs = [pair_lines(reference, _hypotheses(path, args)) for path in paths]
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
    print(json.dumps(report, ensure_ascii=False, indent=2) if args.json else format_report(report))
    if not args.hypothesis and outputs[0] == reference:
        print(
            "Every pred_text is its text. A batch keeps the marks it is given, unless run with --strip.",
            file=sys.stderr,
        )


def _references(path: Path, args: argparse.Namespace) -> list[str]:
    if not is_manifest(path):
        return read_lines(path)
    return [reference_in(row) for row in open_manifest(path, **column_options(args))]


def _hypotheses(path: Path, args: argparse.Namespace) -> list[str | None]:
    if not is_manifest(path):
        return [*read_lines(path)]
    return [hypothesis_in(row, args.hypothesis_column) for row in open_manifest(path, **column_options(args))]


def _from_one_manifest(args: argparse.Namespace) -> tuple[list[str], list[str | None]]:
    if not is_manifest(args.reference):
        raise InputError(
            f"{args.reference} is read as plain text, so name a hypothesis file after it "
            f"(a manifest is a folder, or ends in {', '.join(MANIFEST_SUFFIXES)})"
        )
    rows = open_manifest(args.reference, **column_options(args))
    if args.hypothesis_column or any(row.get(name) is not None for row in rows for name in HYPOTHESIS_COLUMNS):
        pairs = [(reference_in(row), hypothesis_in(row, args.hypothesis_column)) for row in rows]
        return [reference for reference, _ in pairs], [hypothesis for _, hypothesis in pairs]
    rows.check_columns()  # before the model is loaded
    references = list(map(reference_in, rows))
    return references, _diacritize(args, len(references))


def _diacritize(args: argparse.Namespace, count: int) -> list[str | None]:
    from tqdm import tqdm

    from ..corpus import diacritize_corpus
    from ..diacritizer import Diacritizer

    records = diacritize_corpus(args.reference, Diacritizer(**model_options(args)), strip=True, **column_options(args))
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
