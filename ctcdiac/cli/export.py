"""Write a finished job in the format that its corpus came in, or its times as TextGrid or CTM."""

import argparse
import sys
from pathlib import Path

FORMATS = ("manifest", "corrected", "textgrid", "ctm", "letter-ctm")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("job", type=Path, help="the output of `ctcdiac batch`")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a new file, or a new folder")
    parser.add_argument(
        "--corrections",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        help="files saved from the review page; where two correct one row, the later wins",
    )
    parser.add_argument(
        "--format", choices=FORMATS, help="default: ctm for a .ctm output, and otherwise the input's own format"
    )


def run(args: argparse.Namespace) -> None:
    from ..corpus import export_job

    counts = export_job(args.job, args.output, corrections=args.corrections, format=args.format)
    failures = f"; {counts['failed']:,} failed in the job, and have no new marks or times" if counts["failed"] else ""
    kept = f"; {counts['kept']:,} had a transcript, which is kept in place of the job's" if counts["kept"] else ""
    print(
        f"{args.output}: of {counts['rows']:,} rows, {counts['corrected']:,} corrected{failures}{kept}", file=sys.stderr
    )
