"""How `Diacritizer` copes with transcripts that do not match their audio.

python -m benchmarks.mismatch test.jsonl --long long.jsonl --loose loose.jsonl
"""

import argparse
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from ctcdiac import AlignmentError, Diacritizer, metrics
from ctcdiac.manifest import read_manifest
from ctcdiac.orthography.arabic import ARABIC


class Clip(NamedTuple):
    log_probs: np.ndarray
    words: list[str]  # marked


def listen(diacritizer: Diacritizer, manifest: str) -> list[Clip]:
    return [Clip(diacritizer.log_probs(row.audio), row.text.split()) for row in read_manifest(manifest)]


def restore(diacritizer: Diacritizer, log_probs: np.ndarray, words: list[str]) -> list[str] | None:
    """The words with their marks stripped and restored; None if the call is refused."""
    try:
        return diacritizer.decode(log_probs, ARABIC.strip(" ".join(words))).text.split()
    except AlignmentError:
        return None


def der(pairs: list[tuple[str, str]]) -> float:
    return 100 * metrics.der([a for a, _ in pairs], [b for _, b in pairs], no_diacritic=False)


def letters(word: str) -> str:
    return "".join(unit.letter for unit in ARABIC.slots(word))


def refusals(diacritizer: Diacritizer, clips: list[Clip], rng: np.random.Generator) -> dict[str, str]:
    own = [restore(diacritizer, *clip) is None for clip in clips]
    texts = [(clip.words, [*map(letters, clip.words)]) for clip in clips if len(clip.words) >= 4]
    other = []
    for clip in clips:
        spoken = set(map(letters, clip.words))
        unlike = [words for words, bare in texts if 3 * sum(word in spoken for word in bare) < len(bare)]
        other += [restore(diacritizer, clip.log_probs, unlike[i]) is None for i in rng.choice(len(unlike), 3)]
    empty, rate = [], diacritizer.model.sampling_rate
    for level in (0, 0.001, 0.02, 0.3):
        white = rng.normal(0, level, 5 * rate)
        for noise in (white, np.convolve(white, np.ones(30) / 8, "same")):
            log_probs = diacritizer.log_probs(noise, rate)
            empty += [restore(diacritizer, log_probs, clips[i].words) is None for i in rng.choice(len(clips), 25)]
    found = {"their own text": own, "another clip's text": other, "silence or noise": empty}
    return {f"refused with {name}": f"{sum(flags)} of {len(flags)}" for name, flags in found.items()}


def perturbed(diacritizer: Diacritizer, clips: list[Clip], rng: np.random.Generator) -> dict[str, str]:
    """A refused clip counts as bare."""
    pool, figures = [word for clip in clips for word in clip.words if letters(word)], {}
    clean = [restore(diacritizer, *clip) or [*map(ARABIC.strip, clip.words)] for clip in clips]
    for change in ("dropped from", "added to"):
        before, after = [], []
        for clip, restored in [*zip(clips, clean, strict=True)] * 3:
            words: list[tuple[str, int | None]] = []
            for index, word in enumerate(clip.words):
                if rng.random() >= 0.1:
                    words.append((word, index))
                elif change == "added to":
                    words += [(word, index), (pool[rng.integers(len(pool))], None)][:: rng.choice([1, -1])]
            typed = [word for word, _ in words]
            output = restore(diacritizer, clip.log_probs, typed) or [*map(ARABIC.strip, typed)]
            for (word, index), marked in zip(words, output, strict=True):
                if index is not None:
                    before.append((word, restored[index]))
                    after.append((word, marked))
        figures[f"DER, one word in ten {change} the text"] = f"{der(before):.2f} -> {der(after):.2f}"
    return figures


def unsplit(diacritizer: Diacritizer, clips: list[Clip], recordings: list[Clip]) -> dict[str, str]:
    """DER on the words that the clips and the long recordings have in common."""
    long_pairs = []
    for recording in recordings:
        output = restore(diacritizer, *recording) or [*map(ARABIC.strip, recording.words)]
        long_pairs += [pair for pair in zip(recording.words, output, strict=True) if letters(pair[0])]
    matcher = SequenceMatcher(b=[trim(word) for word, _ in long_pairs], autojunk=False)
    short, long = [], []
    for clip in clips:
        output = restore(diacritizer, *clip) or [*map(ARABIC.strip, clip.words)]
        pairs = [pair for pair in zip(clip.words, output, strict=True) if letters(pair[0])]
        matcher.set_seq1([trim(word) for word, _ in pairs])
        match = matcher.find_longest_match()
        if match.size == len(pairs):
            short += pairs
            long += long_pairs[match.b : match.b + match.size]
    return {f"DER on {len(short)} shared words, clips -> unsplit": f"{der(short):.2f} -> {der(long):.2f}"}


def trim(word: str) -> str:
    return "".join(unit.text for unit in ARABIC.slots(word))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", help="short clips with marked text")
    parser.add_argument("--long", help="recordings that some of those clips were cut from")
    parser.add_argument("--loose", help="real mismatches, each with what to `expect`")
    args = parser.parse_args()
    diacritizer, rng = Diacritizer(), np.random.default_rng(0)
    clips = listen(diacritizer, args.manifest)
    figures = refusals(diacritizer, clips, rng) | perturbed(diacritizer, clips, rng)
    if args.long:
        figures |= unsplit(diacritizer, clips, listen(diacritizer, args.long))
    for name, figure in figures.items():
        print(f"{name}: {figure}")
    for row in read_manifest(args.loose) if args.loose else ():
        try:
            words = diacritizer(row.audio, ARABIC.strip(row.text)).words
            outcome = f"not heard: {' '.join(word.text for word in words if not word.heard) or 'none'}"
        except AlignmentError as error:
            outcome = f"refused: {error}"
        print(f"expected: {row.get('expect')}\n  {outcome}")


if __name__ == "__main__":
    main()
