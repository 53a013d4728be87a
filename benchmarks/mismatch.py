"""How `Diacritizer` copes with transcripts that do not match their audio.

python -m benchmarks.mismatch test.jsonl --long long.jsonl --loose loose.jsonl
    --music dev_music.jsonl --read dev_read.jsonl
"""

import argparse
from contextlib import suppress
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from ctcdiac import AlignmentError, Diacritizer, Result, metrics
from ctcdiac.manifest import read_manifest
from ctcdiac.orthography.arabic import ARABIC, CLASSES


class Clip(NamedTuple):
    log_probs: np.ndarray
    words: list[str]  # marked
    source: str


def listen(diacritizer: Diacritizer, manifest: str) -> list[Clip]:
    return [
        Clip(diacritizer.log_probs(row.audio), (row.get("text") or "").split(), row.get("source"))
        for row in read_manifest(manifest)
    ]


def decode(diacritizer: Diacritizer, log_probs: np.ndarray, words: list[str]) -> Result | None:
    """With the marks stripped; None if the call is refused."""
    try:
        return diacritizer.decode(log_probs, ARABIC.strip(" ".join(words)))
    except AlignmentError:
        return None


def restore(diacritizer: Diacritizer, log_probs: np.ndarray, words: list[str]) -> list[str] | None:
    result = decode(diacritizer, log_probs, words)
    return result and result.text.split()


def share(flags: list[bool]) -> str:
    return f"{sum(flags)} of {len(flags)} ({100 * np.mean(flags):.1f}%)"


def der(pairs: list[tuple[str, str]]) -> float:
    return 100 * metrics.der([a for a, _ in pairs], [b for _, b in pairs], no_diacritic=False)


def letters(word: str) -> str:
    return "".join(unit.letter for unit in ARABIC.slots(word))


def refusals(diacritizer: Diacritizer, clips: list[Clip], rng: np.random.Generator) -> dict[str, str]:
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
    found = {"another clip's text": other, "silence or noise": empty}
    return {f"refused with {name}": share(flags) for name, flags in found.items()}


def intact(diacritizer: Diacritizer, clips: list[Clip]) -> dict[str, str]:
    results = [decode(diacritizer, *clip[:2]) for clip in clips]
    accepted = [result for result in results if result]
    return {
        "refused with their own text": share([result is None for result in results]),
        "words not heard": share([not word.heard for result in accepted for word in result.words if word.letters]),
        "clips with extra speech": share([bool(result.extra) for result in accepted]),
    }


def short_texts(diacritizer: Diacritizer, clips: list[Clip], elsewhere: list[Clip], seconds: int) -> str:
    """How often a text of two to five words is accepted in a stretch of another source's recordings."""
    rng, frames, accepted = np.random.default_rng(0), round(seconds / diacritizer.model.frame_duration), []
    for source in sorted({clip.source for clip in clips}):
        others = np.concatenate([clip.log_probs for clip in elsewhere if clip.source != source])
        for clip in clips:
            if clip.source == source and 2 <= len(clip.words) <= 5:
                start = rng.integers(len(others) - frames)
                accepted.append(decode(diacritizer, others[start : start + frames], clip.words) is not None)
    return share(accepted)


def cut_words(diacritizer: Diacritizer, clips: list[Clip], rng: np.random.Generator) -> str:
    """How often a word of three letters or more that is cut from the text shows in `extra`, at its own time."""
    shown = []
    for clip in clips:
        long = [index for index, word in enumerate(clip.words) if len(letters(word)) >= 3]
        if len(clip.words) >= 3 and long and (whole := decode(diacritizer, *clip[:2])):
            cut = rng.choice(long)
            result, said = (
                decode(diacritizer, clip.log_probs, clip.words[:cut] + clip.words[cut + 1 :]),
                whole.words[cut],
            )
            shown.append(bool(result) and any(x.start < said.end and said.start < x.end for x in result.extra))
    return share(shown)


def changed_vowels(diacritizer: Diacritizer, clips: list[Clip], rng: np.random.Generator) -> dict[str, str]:
    """One short vowel inside a word is changed in each marked text."""
    changed, right = [], []
    for clip in clips:
        units = ARABIC.split(" ".join(clip.words))
        inner = [at for at, unit in enumerate(units[:-1]) if 1 <= unit.reading <= 3 and units[at + 1].letter]
        if not inner:
            continue
        at = rng.choice(inner)
        forms = [unit.text for unit in units]
        forms[at] = units[at].letter + CLASSES[1 + (units[at].reading + rng.integers(2)) % 3]
        with suppress(AlignmentError):
            words = diacritizer.decode(clip.log_probs, "".join(forms)).words
            doubted = iter(letter.confidence < 0.5 for word in words for letter in word.letters)
            for index, unit in enumerate(units):
                if unit.letter:
                    (changed if index == at else right if unit.reading else []).append(next(doubted))
    return {"changed vowels under 0.5": share(changed), "right letters under 0.5": share(right)}


def drills(diacritizer: Diacritizer, clips: list[Clip]) -> str:
    """A phrase is said three times, and written one to four times. How often does a word span two takes?"""
    straddles = []
    for clip in (clip for clip in clips if len(clip.words) <= 3):
        take = len(clip.log_probs) * diacritizer.model.frame_duration
        for times in range(1, 5):
            result = decode(diacritizer, np.tile(clip.log_probs, (3, 1)), clip.words * times)
            heard = [word for word in result.words if word.heard and word.letters] if result else []
            straddles += [(word.start + 0.01) // take != (word.end - 0.01) // take for word in heard]
    return share(straddles)


def perturbed(diacritizer: Diacritizer, clips: list[Clip], rng: np.random.Generator) -> dict[str, str]:
    """A refused clip counts as bare."""
    pool, figures = [word for clip in clips for word in clip.words if letters(word)], {}
    clean = [restore(diacritizer, *clip[:2]) or [*map(ARABIC.strip, clip.words)] for clip in clips]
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
        output = restore(diacritizer, *recording[:2]) or [*map(ARABIC.strip, recording.words)]
        long_pairs += [pair for pair in zip(recording.words, output, strict=True) if letters(pair[0])]
    matcher = SequenceMatcher(b=[trim(word) for word, _ in long_pairs], autojunk=False)
    short, long = [], []
    for clip in clips:
        output = restore(diacritizer, *clip[:2]) or [*map(ARABIC.strip, clip.words)]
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
    parser.add_argument("--music", help="recordings with no speech")
    parser.add_argument("--read", help="more clips, whose texts may be bare")
    args = parser.parse_args()
    diacritizer, rng = Diacritizer(), np.random.default_rng(0)
    clips = listen(diacritizer, args.manifest)
    figures = intact(diacritizer, clips) | refusals(diacritizer, clips, rng) | perturbed(diacritizer, clips, rng)
    figures["short texts accepted in a minute of other speech"] = short_texts(diacritizer, clips, clips, 60)
    figures["cut words shown as extra"] = cut_words(diacritizer, clips, rng)
    figures["words across two takes"] = drills(diacritizer, clips)
    for name, checker in ("default", diacritizer), ("no prior", Diacritizer(diacritizer.model, prior=False)):
        figures |= {f"{key}, {name}": value for key, value in changed_vowels(checker, clips, rng).items()}
    if args.music:
        music = listen(diacritizer, args.music)
        figures["short texts accepted in 20 s of music"] = short_texts(diacritizer, clips, music, 20)
    if args.read:
        figures |= {
            f"{key}, --read": value for key, value in intact(diacritizer, listen(diacritizer, args.read)).items()
        }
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
