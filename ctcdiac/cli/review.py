"""Write a web page on which to hear and correct a job's least confident clips."""

import argparse
from pathlib import Path

from ._options import positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("job", type=Path, help="the output of `ctcdiac batch`, finished or not")
    parser.add_argument("-o", "--output", type=Path, help="the page (default: the job's name with .html)")
    parser.add_argument("--limit", type=positive, default=200, help="how many clips (default: 200)")
    parser.add_argument(
        "--reference-column", help="a column to compare with (default: the input's text, where it has marks)"
    )


def run(args: argparse.Namespace) -> None:
    from ..corpus.review import write_review
    from ..corpus.settings import read_settings, settings_path

    page = args.output or args.job.with_suffix(".html")
    # A filtered copy of an output has no settings, and can still be reviewed.
    language = read_settings(args.job).options["language"] if settings_path(args.job).exists() else "ar"
    count = write_review(args.job, page, limit=args.limit, reference_column=args.reference_column, language=language)
    print(f"{page}: {count:,} clips")
