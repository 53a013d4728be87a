"""Time `ctcdiac batch` on a corpus, beside the acoustic model alone, and watch its memory.

python -m benchmarks.corpus MANIFEST [--sample 150] [--million | --afterwards]
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import psutil

from ctcdiac.cli.batch import SOME_ROWS_FAILED
from ctcdiac.corpus.output import read_records
from ctcdiac.corpus.threads import map_on_threads
from ctcdiac.diacritizer import Diacritizer
from ctcdiac.manifest import Row, read_manifest
from ctcdiac.manifest.json_rows import json_line

BASELINES = {  # workers, and whether they read the audio
    "all cores on one clip, audio in memory": (1, False),
    "a clip on each core, audio in memory": (None, False),
    "a clip on each core, audio from files": (None, True),
}
AFTERWARDS = (
    "review job.jsonl",
    "export job.jsonl -o {}.jsonl",
    "export job.jsonl -o {}.ctm",
    "export job.jsonl -o {}.TextGrid",
    "evaluate job.jsonl",
)


def model_alone(diacritizer: Diacritizer, rows: list[Row], workers: int | None, *, from_files: bool) -> float:
    """The acoustic model's speed in times real time."""
    rate = diacritizer.model.sampling_rate

    def read(row: Row) -> np.ndarray:
        return row.samples(rate)

    def listen(clip: Row | np.ndarray) -> np.ndarray:
        return diacritizer.log_probs(read(clip) if from_files else clip, rate)

    clips = list(map(read, rows))
    diacritizer.log_probs(clips[0], rate)
    started = time.perf_counter()
    for _ in map_on_threads(listen, rows if from_files else clips, workers):
        pass
    return sum(map(len, clips)) / rate / (time.perf_counter() - started)


def start(*arguments: str | Path, cwd: Path | None = None) -> subprocess.Popen:
    command = [sys.executable, "-m", "ctcdiac", *map(str, arguments)]
    return subprocess.Popen(command, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def watch(*arguments: str | Path, cwd: Path | None = None) -> tuple[float, list[float]]:
    """A command's seconds from start to exit, and its megabytes along the way."""
    started, megabytes = time.perf_counter(), []
    command = start(*arguments, cwd=cwd)
    process = psutil.Process(command.pid)
    while command.poll() is None:
        megabytes.append(process.memory_info().rss / 1e6)
        time.sleep(0.05)
    if command.returncode not in (0, SOME_ROWS_FAILED):
        raise SystemExit(f"failed: {command.args}")
    return time.perf_counter() - started, megabytes


def whole_job(manifest: Path, output: Path) -> float:
    """The command's speed in times real time, with every text's marks stripped."""
    wall, megabytes = watch("batch", manifest, "-o", output, "--strip")
    lengths = [record.get("seconds") for record in read_records(output)]
    seconds = sum(filter(None, lengths))
    print(f"job: {len(lengths)} rows, {lengths.count(None)} failed, {seconds / 3600:.2f} h in {wall:.1f} s")
    print("peak MB in each tenth of the run:", *(round(part.max()) for part in np.array_split(megabytes, 10)))
    print(f"output: {output.stat().st_size / 1e6:.1f} MB")
    return seconds / wall


def first_row(row: Row, count: int, folder: Path) -> None:
    """How long a manifest of `count` rows takes to give its first."""
    manifest, output = folder / f"{count}.jsonl", folder / f"{count}.out.jsonl"
    manifest.write_bytes(json_line({"audio_filepath": str(row.audio.absolute()), "text": row.text}) * count)
    started = time.perf_counter()
    with start("batch", manifest, "-o", output, "--strip") as job:
        while job.poll() is None and not (output.exists() and output.stat().st_size):
            time.sleep(0.02)
        seconds, megabytes = time.perf_counter() - started, psutil.Process(job.pid).memory_info().rss / 1e6
        job.kill()
    print(f"{count:,} rows: the first is written after {seconds:.1f} s, with {megabytes:.0f} MB")


def afterwards(rows: list[Row], folder: Path) -> None:
    """Time the commands that read a finished job, which is that of `rows` repeated."""
    manifest, output = folder / "corpus.jsonl", folder / "job.jsonl"
    clips = [json_line({"audio_filepath": str(row.audio.absolute()), "text": row.text}) for row in rows]
    manifest.write_bytes(b"".join(clips))
    watch("batch", manifest, "-o", output, "--strip")
    records = output.read_bytes().splitlines(keepends=True)
    for count in (2_000, 20_000):
        for path, lines in ((manifest, clips), (output, records)):
            with path.open("wb") as file:
                file.writelines(islice(cycle(lines), count))
        for command in (template.format(count) for template in AFTERWARDS):
            seconds, megabytes = watch(*command.split(), cwd=folder)
            print(f"{count:,} rows: {command}: {seconds:.1f} s, {max(megabytes):.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--sample", type=int, default=150, help="clips for the model alone, or for --afterwards")
    parser.add_argument("--million", action="store_true", help="only time the start of a million-row job")
    parser.add_argument("--afterwards", action="store_true", help="only time review, export and evaluate")
    parser.add_argument("-o", "--output", type=Path, help="a new file in which to keep the job's output")
    args = parser.parse_args()
    if args.output and args.output.exists():
        parser.error(f"{args.output} exists, and a resumed job would look faster than it is")
    rows = list(read_manifest(args.manifest))

    with tempfile.TemporaryDirectory() as scratch:
        if args.million:
            for count in (100, 1_000_000):
                first_row(rows[0], count, Path(scratch))
            return
        sample = random.Random(0).sample(rows, min(args.sample, len(rows)))
        if args.afterwards:
            afterwards(sample, Path(scratch))
            return
        diacritizer = Diacritizer(prior=False)
        before = [model_alone(diacritizer, sample, n, from_files=files) for n, files in BASELINES.values()]
        speed = whole_job(args.manifest, args.output or Path(scratch) / "out.jsonl")
        after = [model_alone(diacritizer, sample, n, from_files=files) for n, files in BASELINES.values()]
    print(f"job: {speed:.1f}x real time")
    for name, first, last in zip(BASELINES, before, after, strict=True):
        share = 2 * speed / (first + last)
        print(f"model alone, {name}: {first:.1f}x before and {last:.1f}x after; the job has {share:.0%} of it")


if __name__ == "__main__":
    main()
