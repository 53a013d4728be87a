"""Mark every clip of a corpus. Run again, the job resumes."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from datetime import timedelta
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..manifest import Row, open_manifest
from ._options import add_column_options, add_model_options, column_options, model_options, positive

if TYPE_CHECKING:
    from ..corpus.job import Job, Summary
    from ..corpus.records import Record

SOME_ROWS_FAILED = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "manifest",
        type=Path,
        help="JSON Lines, CSV, TSV, LJSpeech's metadata.csv, or a folder of audio and .txt",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, help="the JSON Lines file to write or resume")
    add_column_options(parser)
    parser.add_argument("--strip", action="store_true", help="ignore the marks that the texts already have")
    parser.add_argument(
        "--workers", type=positive, help="clips worked on at once (default: one for each core, up to 8)"
    )
    parser.add_argument("--ray", action="store_true", help="run on the Ray cluster at RAY_ADDRESS, or a local one")
    add_model_options(parser)


def run(args: argparse.Namespace) -> int:
    from ..corpus.batch import load_marker
    from ..corpus.cluster import map_on_ray
    from ..corpus.job import Job
    from ..corpus.progress import Progress
    from ..corpus.threads import map_on_threads

    if args.output.suffix.lower() in (".csv", ".tsv"):
        raise InputError("a job writes JSON Lines, so name it .jsonl; `ctcdiac export` then makes the table")
    manifest = open_manifest(args.manifest.absolute(), **column_options(args))
    manifest.check_columns()
    options = model_options(args)
    if args.model and Path(args.model).exists():
        options["model"] = str(Path(args.model).resolve())
    make_mark = partial(load_marker, options, args.strip, args.output.absolute().parent)
    local_mark = cache(make_mark)

    def mark(rows: Iterable[Row]) -> Iterator["Record"]:
        # Loaded for Ray too, so that a wrong option or model fails here, with its own message.
        marker = local_mark()
        if args.ray:
            return map_on_ray(make_mark, rows, args.workers, gpus=args.device != "cpu")
        return map_on_threads(marker, rows, args.workers)

    settings = {name: value for name, value in options.items() if name != "device"} | {"strip": args.strip}
    job = Job(args.output, manifest, settings)
    try:
        with Progress(manifest) as progress:
            summary = job.run(mark, progress.show)
    except KeyboardInterrupt:
        print("Stopped. The same command resumes.", file=sys.stderr)
        raise
    print(_describe(job, summary), file=sys.stderr)
    return SOME_ROWS_FAILED if summary.failed else 0


def _describe(job: "Job", summary: "Summary") -> str:
    from ..corpus.output import read_records

    failed = len(summary.failed)
    lines = [
        f"{job.output}: {summary.rows - failed:,} of {summary.rows:,} rows marked "
        f"({timedelta(seconds=round(summary.seconds))} of audio), {failed:,} failed"
    ]
    if failed:
        errors = ((n, row["error"]) for n, row in enumerate(read_records(job.output), 1) if "error" in row)
        lines += [f"  row {number}: {error}" for number, error in islice(errors, min(failed, 5))]
        lines.append('Each failed row has an "error". The same command tries them again.')
    return "\n".join(lines)
