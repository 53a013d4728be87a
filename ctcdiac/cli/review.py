"""Write a web page on which to hear and correct a job's least confident clips."""

import argparse
from pathlib import Path

from ..errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("job", type=Path, help="the output of `ctcdiac batch`, finished or not")
    parser.add_argument("-o", "--output", type=Path, help="the page (default: the job's name with .html)")
    parser.add_argument("--limit", type=int, default=200, help="how many clips (default: 200)")
    parser.add_argument(
        "--reference-column", help="a column to compare with (default: the input's text, where it has marks)"
    )


def run(args: argparse.Namespace) -> None:
    from ..corpus.job import read_settings, settings_path
    from ..corpus.review import write_review

    if args.limit < 1:
        raise InputError(f"--limit must be 1 or more, got {args.limit}")
    page = args.output or args.job.with_suffix(".html")
    # A filtered copy of an output has no settings, and can still be reviewed.
    options = read_settings(args.job)["options"] if settings_path(args.job).exists() else {}
    count = write_review(
        args.job,
        page,
        limit=args.limit,
        reference_column=args.reference_column,
        language=options.get("language", "ar"),
    )
    print(f"{page}: {count:,} clips")
