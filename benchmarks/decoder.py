"""Time text in to text out, through the public functions, beside other decoders, on one thread.

python -m benchmarks.decoder [POSTERIORS.npz] [--subwords PIECES.json] [--plot decoder.png] [--k2 PYTHON] [--check]
"""

import argparse
import json
import pickle
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np

import ctcdiac
from ctcdiac.orthography.arabic import CLASSES

from . import posteriors
from .interfaces import peak_megabytes
from .peers import FastCTCDecode, Flashlight, Kaldi
from .posteriors import FRAME_RATE, Clip
from .timing import mean_seconds, show

LENGTHS = {"12 s": (12, 100), "60 s": (60, 30), "6 min": (360, 5), "60 min": (3600, 1)}  # seconds, inputs
KALDI, VITERBI, POSTERIOR = ("Kaldi FasterDecoder, beam 16", "`viterbi`", "`posterior_decode`, weighted and tolerant")
PREFIX, FLASHLIGHT = "`prefix_search`, beam 10", "flashlight, beam 10, unconstrained"
SUBWORDS = "- with subwords"


def decoders(
    vocabulary: ctcdiac.Vocabulary, inputs: list[Clip], pieces: list[str] | None
) -> dict[str, tuple[Callable, list]]:
    """Each decoder, with the inputs as it takes them."""
    prior = ctcdiac.load_prior("ar")
    weighted = [(frames, text, prior(text)) for frames, text in inputs]  # a model's work, like the posteriors
    two_tokens, split = posteriors.with_two_token_marks(vocabulary, inputs)
    build = ctcdiac.build_lattice

    def best_text(vocabulary: ctcdiac.Vocabulary) -> Callable:
        return lambda frames, text, weights=None: ctcdiac.viterbi(frames, build(text, vocabulary, prior=weights)).text

    def word_times(frames: np.ndarray, text: str) -> list:
        return [(word.text, word.start, word.end) for word in ctcdiac.viterbi(frames, build(text, vocabulary)).words]

    def likeliest_marks(frames: np.ndarray, text: str, weights: np.ndarray) -> str:
        return ctcdiac.posterior_decode(frames, build(text, vocabulary, prior=weights, tolerant=True)).text

    rows = {
        VITERBI: (best_text(vocabulary), inputs),
        "- from raw logits": (best_text(vocabulary), [(frames + 5, text) for frames, text in inputs]),
        "- weighted": (best_text(vocabulary), weighted),
        "- with two-token marks": (best_text(two_tokens), split),
        "- with each word's text and times": (word_times, inputs),
    }
    if pieces:
        subwords, spelled = posteriors.in_subwords(vocabulary, inputs, pieces)
        rows[SUBWORDS] = best_text(subwords), spelled
    return rows | {
        POSTERIOR: (likeliest_marks, weighted),
        PREFIX: (lambda frames, text: ctcdiac.prefix_search(frames, build(text, vocabulary), beam=10)[0].text, inputs),
        KALDI: (Kaldi(vocabulary), inputs),
        FLASHLIGHT: (Flashlight(vocabulary, beam=10), inputs),
        "fast-ctc-decode, beam 10, unconstrained": (FastCTCDecode(vocabulary, beam=10), inputs),
    }


def k2_seconds(python: str, vocabulary: ctcdiac.Vocabulary, inputs: list[Clip]) -> float:
    column = vocabulary.tokens.index
    labelled = [(frames.tobytes(), [*map(column, text.replace(" ", "|"))]) for frames, text in inputs]
    job = pickle.dumps((len(vocabulary), [*map(column, CLASSES[1:])], labelled))
    script = Path(__file__).with_name("k2_decoder.py")
    return float(subprocess.run([python, script], input=job, stdout=subprocess.PIPE, check=True).stdout)


def check_paths(vocabulary: ctcdiac.Vocabulary, name: str, inputs: list[Clip]) -> None:
    """Compare scores with those of Kaldi unpruned, which is exact, and with its beam."""
    exact, beam = Kaldi(vocabulary, beam=1e9), Kaldi(vocabulary)
    ours = theirs = 0
    for frames, text in inputs:
        best = exact(frames, text)[1]
        ours += ctcdiac.viterbi(frames, ctcdiac.build_lattice(text, vocabulary)).score < best - 0.01
        theirs += beam(frames, text)[1] < best - 0.01
    print(f"{name}: of {len(inputs)} best paths, viterbi missed {ours} and Kaldi at beam 16 missed {theirs}")


def check_pruning(vocabulary: ctcdiac.Vocabulary, name: str, inputs: list[Clip]) -> None:
    worst = 0.0
    for frames, text in inputs:
        lattice = ctcdiac.build_lattice(text, vocabulary, prior=ctcdiac.load_prior("ar"), tolerant=True)
        results = (ctcdiac.posterior_decode(frames, lattice, prune=prune) for prune in (True, False))
        pruned, exact = ([[*c.readings.values()] for word in r.words for c in word.letters] for r in results)
        worst = max(worst, np.abs(np.subtract(pruned, exact)).max())
    print(f"{name}: over {len(inputs)} inputs, pruning moved no posterior by more than {worst:.0e}")


def check_hour(vocabulary: ctcdiac.Vocabulary, clips: list[Clip]) -> None:
    """Compare an hour's score with that of its clips' own best paths, laid end to end."""

    def decode(frames: np.ndarray, text: str, **options: bool) -> ctcdiac.Result:
        return ctcdiac.viterbi(frames, ctcdiac.build_lattice(text, vocabulary, **options))

    hour = posteriors.join(clips)
    before = peak_megabytes(reset=True)  # arrays this large go back to the system, so they show again
    ours = decode(*hour)
    memory = peak_megabytes() - before
    # In the hour a clip has no delimiter of its own at either end, so that is how each is scored.
    pieces = sum(decode(clip.log_probs, decode(*clip).text, complete=True).score for clip in clips)
    text, score_by_kaldi = Kaldi(vocabulary)(*hour)  # which is too roughly rounded to compare
    outcome = "the same text" if text == ours.text else "another text" if score_by_kaldi > -np.inf else "no whole path"
    print(
        f"60 min: viterbi scores {ours.score:.0f} in {memory:.0f} MB, and the clips one by one {pieces:.0f}. "
        f"Kaldi at beam 16 finds {outcome}"
    )


def plot(times: dict[str, dict[str, float]], durations: dict[str, float], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 4.5), layout="constrained")
    axes = figure.add_subplot(xscale="log", yscale="log", xlabel="audio (s)", ylabel="text in to text out (s)")
    for name, row in times.items():
        axes.plot(
            [durations[size] for size in row],
            list(row.values()),
            "o-" if "`" in name else "s:",
            label=name.replace("`", ""),
        )
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper")
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("posteriors", nargs="?", type=Path, help="default: seeded synthetic ones")
    parser.add_argument("--subwords", type=Path, help="a list of SentencePieces, with the blank last")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--k2", metavar="PYTHON", help="an interpreter that has k2")
    parser.add_argument("--seed", type=int, default=1, help="for the order in which clips are joined")
    parser.add_argument("--check", action="store_true", help="then check the paths and the pruning")
    args = parser.parse_args()
    vocabulary, clips = posteriors.load(args.posteriors)
    runs = {size: posteriors.groups(clips, *shape, args.seed) for size, shape in LENGTHS.items()}
    sizes = {"clips": clips} | {size: [*map(posteriors.join, groups)] for size, groups in runs.items()}
    pieces = json.loads(args.subwords.read_bytes()) if args.subwords else None

    times: dict[str, dict[str, float]] = {}
    for size, inputs in sizes.items():
        rows = decoders(vocabulary, inputs, None if "min" in size else pieces)
        for name, seconds in mean_seconds(rows, rounds=3 if "min" in size else 7).items():
            times.setdefault(name, {})[size] = seconds
    durations = {size: np.mean([len(c.log_probs) for c in inputs]) / FRAME_RATE for size, inputs in sizes.items()}
    if args.k2:  # on a few inputs near the mean length, since it takes seconds and gigabytes
        times["k2, the paper's settings"] = {
            size: k2_seconds(args.k2, vocabulary, inputs)
            for size, inputs in (("clips", clips[::8]), ("12 s", sizes["12 s"][:12]), ("60 s", sizes["60 s"][:1]))
        }

    print("| Decoder |", *(f"{size} ({duration:.4g} s) |" for size, duration in durations.items()))
    print("|---" * (len(sizes) + 1) + "|")
    for name, row in times.items():
        peer = FLASHLIGHT if name == PREFIX else KALDI if name[0] in "`-" and name != SUBWORDS else None
        cells = {size: show(row[size]) + (f", {times[peer][size] / row[size]:.2g}x" if peer else "") for size in row}
        print(f"| {name} |", *(f"{cells.get(size, '')} |" for size in sizes))
    if args.plot:
        plot({name: row for name, row in times.items() if not name.startswith("-")}, durations, args.plot)
    if not args.check:
        return
    check_hour(vocabulary, runs["60 min"][0])
    for size in ("clips", "12 s", "60 s"):
        check_paths(vocabulary, size, sizes[size])
        check_pruning(vocabulary, size, sizes[size][: 5 if size == "60 s" else None])  # unpruned is slow


if __name__ == "__main__":
    main()
