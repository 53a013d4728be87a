"""Score and time the text prior alone.

    python -m benchmarks.prior FILE... [--prior FOLDER]

Each file is marked text (which may be compressed with xz) or a .jsonl manifest.
"""

import argparse
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import torch

from ctcdiac.languages import load_prior
from ctcdiac.metrics import Counts, compare
from ctcdiac.orthography.arabic import ARABIC
from ctcdiac.orthography.conventions import UNKNOWN, label
from ctcdiac.training.prior import read_lines

from .speech import calibration_error, likeliest, percent, row

CLIP = "ذهب الطالب إلى المدرسة في الصباح ثم رجع ظهرا "


def figures(prior, references):
    texts = [ARABIC.strip(line) for line in references]
    outputs = [prior(text) for text in texts]
    comparison = compare(references, list(map(likeliest, texts, outputs)))
    right, confidences = [], []
    for output, labels in zip(outputs, map(label, references), strict=True):
        known = labels < UNKNOWN
        right.append(output[known].argmax(1) == labels[known])
        confidences.append(np.exp(output[known].max(1)))
    respelled = Counts(np.array([(~line).sum() for line in right]), np.array([len(line) for line in right]))
    rates = (percent(rate, 2) for rate in (comparison.der(), comparison.der(no_diacritic=False), respelled))
    return *rates, calibration_error(np.concatenate(confidences), np.concatenate(right))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*")
    parser.add_argument("--prior", default="ar")
    args = parser.parse_args()
    torch.set_num_threads(1)
    prior = load_prior(args.prior)

    row("Text", "DER", "DER, marked letters", "DER, one spelling", "Calibration error", header=True)
    for path in args.files:
        row(path.name, *figures(prior, read_lines(path)))

    for copies in (1, 10, 100, 1000):
        text = CLIP * copies
        seconds = min(timeit.repeat(partial(prior, text), number=1, repeat=max(20 // copies, 1)))
        print(f"{len(text):>6,} characters: {seconds * 1e3:7.1f} ms, {seconds / len(text) * 1e6:.0f} µs each")


if __name__ == "__main__":
    main()
