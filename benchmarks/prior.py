"""Score and time the text prior alone.

    python -m benchmarks.prior FILE... [--prior FOLDER]

Each file is marked text (which may be compressed with xz) or a .jsonl manifest.
"""

import argparse
import timeit
from pathlib import Path

import numpy as np
import torch

from ctcdiac.evaluation import interval
from ctcdiac.metrics import Counts, compare
from ctcdiac.orthography.arabic import ARABIC
from ctcdiac.orthography.conventions import UNKNOWN, label
from ctcdiac.prior import load_prior
from ctcdiac.training.prior import read_lines


def write(text: str, readings: np.ndarray) -> str:
    chosen = iter(readings)
    return "".join(unit.written[next(chosen)] if unit.letter else unit.text for unit in ARABIC.split(text))


def percent(counts: Counts) -> str:
    low, high = interval(counts) or (np.nan, np.nan)
    return f"{100 * counts.rate:.2f} ({100 * low:.2f}-{100 * high:.2f})"


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    bins = np.minimum(confidence * 10, 9).astype(int)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(right)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", type=Path, nargs="*")
    parser.add_argument("--prior", default="ar")
    args = parser.parse_args()
    torch.set_num_threads(1)
    prior = load_prior(args.prior)

    print("| Text | DER | DER, marked letters | DER, one spelling | Calibration error |\n|---|---|---|---|---|")
    for path in args.files:
        references = read_lines(path)
        texts = [ARABIC.strip(line) for line in references]
        outputs = [prior(text) for text in texts]
        comparison = compare(references, [write(t, o.argmax(1)) for t, o in zip(texts, outputs, strict=True)])
        known = [
            (o[codes < UNKNOWN], codes[codes < UNKNOWN])
            for o, codes in zip(outputs, map(label, references), strict=True)
        ]
        right = [output.argmax(1) == codes for output, codes in known]
        respelled = Counts(np.array([(~line).sum() for line in right]), np.array([len(line) for line in right]))
        confidence = np.exp(np.concatenate([output.max(1) for output, _ in known]))
        figures = map(percent, (comparison.der(), comparison.der(no_diacritic=False), respelled))
        print(
            "",
            path.name,
            *figures,
            f"{calibration_error(confidence, np.concatenate(right)):.3f} |",
            sep=" | ",
        )

    clip = "ذهب الطالب إلى المدرسة في الصباح ثم رجع ظهرا "
    for copies in (1, 10, 100, 1000):
        text = clip * copies
        seconds = min(timeit.repeat(lambda text=text: prior(text), number=1, repeat=max(20 // copies, 1)))
        print(f"{len(text):>6,} characters: {seconds * 1e3:7.1f} ms, {seconds / len(text) * 1e6:.0f} µs each")


if __name__ == "__main__":
    main()
