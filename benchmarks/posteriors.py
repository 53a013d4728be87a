"""Posteriors to decode: stored ones from a real model, or seeded synthetic ones."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ctcdiac import Vocabulary, build_lattice, viterbi
from ctcdiac.orthography.arabic import CLASSES, LETTERS, SHADDA, VOWELS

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
        clips.append(Clip(_normalized(logits), " ".join(words)))
    return vocabulary, clips


def with_two_token_marks(vocabulary: Vocabulary, clips: list[Clip]) -> tuple[Vocabulary, list[Clip]]:
    """As a model with no token for a shadda with its vowel would hear them: the vowel comes a frame later."""
    column = vocabulary.tokens.index
    pairs, vowels = [column(vowel + SHADDA) for vowel in VOWELS], [*map(column, VOWELS)]
    split = []
    for log_probs, text in clips:
        probabilities = np.exp(log_probs, dtype="f8")
        moved = probabilities[:, pairs]
        probabilities[:, column(SHADDA)] += moved.sum(axis=1)
        probabilities[1:] *= np.maximum(1 - moved[:-1].sum(axis=1, keepdims=True), 1e-4)
        probabilities[1:, vowels] += moved[:-1]
        split.append(Clip(_normalized(np.log(np.delete(probabilities, pairs, axis=1))), text))
    return Vocabulary([token for at, token in enumerate(vocabulary.tokens) if at not in pairs]), split


def in_subwords(vocabulary: Vocabulary, clips: list[Clip], pieces: list[str]) -> tuple[Vocabulary, list[Clip]]:
    """Peaky posteriors of 80 ms a frame for what was heard in each clip, in the longest `pieces`. The blank is last."""
    rng, columns = np.random.default_rng(0), {piece: column for column, piece in enumerate(pieces)}
    longest = re.compile("|".join(map(re.escape, sorted(pieces, key=len, reverse=True))))
    spelled = []
    for log_probs, text in clips:
        heard = " " + viterbi(log_probs, build_lattice(text, vocabulary)).text
        tokens = [columns[piece] for piece in longest.findall(heard.replace(" ", "▁"))]
        logits = rng.normal(0, 2, (max(len(log_probs) // 4, len(tokens) * 5 // 4 + 2), len(pieces)))
        logits[:, -1] += 14
        frames = np.sort(rng.choice(len(logits), len(tokens), replace=False))
        logits[frames, -1] -= 6
        logits[frames, tokens] = rng.normal(14, 3, len(tokens))
        spelled.append(Clip(_normalized(logits), text))
    return Vocabulary(pieces, blank=len(pieces) - 1, word_delimiter="▁"), spelled


def _normalized(logits: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True), "f4")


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
