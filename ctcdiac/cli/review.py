"""Write a web page on which to hear and correct a job's most doubtful clips."""

import argparse
from pathlib import Path

from ._options import add_corrections_option, positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("job", type=Path, help="the output of `ctcdiac batch`, finished or not")
    parser.add_argument("-o", "--output", type=Path, help="the page (default: the job's name with .html)")
    parser.add_argument(
        "--limit", type=positive, default=200, help="how many clips, up to 6 hours of sound (default: 200)"
    )
    add_corrections_option(parser, "show their marks, and leave out the checked clips")
    parser.add_argument(
        "--reference-column", help="a column to compare with (default: the input's text, where it has marks)"
    )
    parser.add_argument("--language", help="only for a filtered copy of an output, which does not say (default: ar)")


def run(args: argparse.Namespace) -> None:
    from ..corpus import review_job

    options = {name: getattr(args, name) for name in ("limit", "corrections", "reference_column", "language")}
    print(review_job(args.job, args.output, **options))
