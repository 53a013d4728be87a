"""Posteriors to decode: stored ones from a real model, or seeded synthetic ones."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ctcdiac import Vocabulary
from ctcdiac.orthography.arabic import CLASSES, LETTERS

FRAME_RATE = 50


class Clip(NamedTuple):
    log_probs: np.ndarray
    text: str


def load(path: Path | None) -> tuple[Vocabulary, list[Clip]]:
    """An .npz holds `log_probs` end to end, each clip's `frames` and `texts`, and `tokens` (blank, then |)."""
    if path is None:
        return synthesize()
    with np.load(path) as stored:
        matrices = np.split(stored["log_probs"].astype("f4"), stored["frames"].cumsum()[:-1])
        return Vocabulary(stored["tokens"].tolist()), list(map(Clip, matrices, stored["texts"].tolist()))


def synthesize(count: int = 480, seed: int = 0) -> tuple[Vocabulary, list[Clip]]:
    """Peaky posteriors for random words, in which one token in twelve loses to another."""
    rng = np.random.default_rng(seed)
    vocabulary = Vocabulary(["<pad>", "|", *LETTERS, *CLASSES[1:]])
    clips = []
    for _ in range(count):
        words = ["".join(rng.choice(list(LETTERS), rng.integers(2, 8))) for _ in range(rng.integers(2, 9))]
        frames = [0] * rng.integers(5, 30)
        for character in "|".join(words):
            marks = [] if character == "|" or rng.random() < 0.22 else [CLASSES[min(rng.geometric(0.3), 14)]]
            for token in (character, *marks):
                frames += [vocabulary.tokens.index(token)] * rng.integers(1, 3)
            frames += [0] * rng.integers(1, 9)
        logits = rng.normal(0, 2, (len(frames), len(vocabulary)))
        logits[:, 0] += 10
        logits[np.arange(len(frames)), frames] = 16
        confused = np.flatnonzero((np.array(frames) > 0) & (rng.random(len(frames)) < 1 / 12))
        logits[confused, rng.integers(len(vocabulary), size=len(confused))] = 19
        log_probs = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
        clips.append(Clip(log_probs.astype("f4"), " ".join(words)))
    return vocabulary, clips


def join(clips: list[Clip]) -> Clip:
    """One recording, with a frame of the delimiter between clips."""
    delimiter = np.full((1, clips[0].log_probs.shape[1]), -20, "f4")
    delimiter[0, 1] = 0
    matrices = [matrix for clip in clips for matrix in (delimiter, clip.log_probs)]
    return Clip(np.concatenate(matrices[1:]), " ".join(clip.text for clip in clips))


def groups(clips: list[Clip], seconds: float, count: int, seed: int = 0) -> list[list[Clip]]:
    """`count` runs of shuffled clips, each just over `seconds` long. No clip recurs until all have been used."""
    rng = np.random.default_rng(seed)
    order: list[int] = []
    runs = []
    for _ in range(count):
        run, frames = [], 0
        while frames < seconds * FRAME_RATE:
            order = order or rng.permutation(len(clips)).tolist()
            run.append(clips[order.pop()])
            frames += len(run[-1].log_probs)
        runs.append(run)
    return runs
