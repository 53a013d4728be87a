"""Write a finished job in the format that its corpus came in, or its times as TextGrid or CTM."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError
from ..manifest.json_rows import JSON_SUFFIXES, JsonLines
from ._texts import MANIFEST_SUFFIXES

FORMATS = ("manifest", "textgrid", "ctm", "letter-ctm")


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
        "--format",
        choices=FORMATS,
        help="default: ctm for a .ctm output, and otherwise the input's own format",
    )


def run(args: argparse.Namespace) -> None:
    from ..corpus.export import Marked, read_marked, write_manifest
    from ..corpus.job import Job
    from ..corpus.times import write_ctm, write_textgrids
    from ..files import creating
    from ..languages import get_orthography

    job = Job.load(args.job)
    suffix = args.output.suffix.lower()
    form = args.format or {".ctm": "ctm", ".textgrid": "textgrid"}.get(suffix, "manifest")
    fitting = JSON_SUFFIXES if isinstance(job.manifest, JsonLines) else (job.manifest.path.suffix.lower(),)
    if form == "manifest" and suffix in MANIFEST_SUFFIXES and suffix not in fitting:
        raise InputError(f"the export has the format of {job.manifest.path.name}, so it cannot be a {suffix} file")
    orthography = get_orthography(job.options["language"])
    counts: Counter[str] = Counter()

    def marked() -> Iterator[Marked]:
        for item in read_marked(job, args.corrections):
            counts.update(rows=1, failed=item.text is None, corrected=item.text != item.record.get("pred_text"))
            yield item

    with creating(args.output) as scratch:
        if form == "manifest":
            write_manifest(job, marked(), scratch, args.output.parent)
        elif form == "textgrid":
            write_textgrids(marked(), scratch, orthography)
        else:
            write_ctm(marked(), scratch, orthography, tier="words" if form == "ctm" else "letters")
    fate = "keep their own text" if form == "manifest" else "have no times"
    failures = f"; {counts['failed']:,} failed in the job, and {fate}" if counts["failed"] else ""
    print(
        f"{args.output}: {counts['rows']:,} rows, {counts['corrected']:,} corrected{failures}",
        file=sys.stderr,
    )
