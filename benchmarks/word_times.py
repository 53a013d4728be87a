"""How far words' starts and ends are from their sound's, by their tokens alone and once they are widened.

espeak-ng says each word alone, so that all bounds are known. Of a real clip, only the outer two are: where its clean
recording first and last comes within 30 dB of its peak. Clips whose own noise is louder than that are passed over.
"""

import argparse
import random
import re
from itertools import islice
from pathlib import Path

import numpy as np

from ctcdiac import AlignmentError, Diacritizer
from ctcdiac.audio.word_times import cover_sound, levels
from ctcdiac.languages.arabic.synthetic import HELD_OUT_VOICES, speak
from ctcdiac.manifest import read_manifest
from ctcdiac.orthography.arabic import ARABIC

from .conditions import CONDITIONS, RATE
from .speech import row

FRAME = RATE // 100
CLOSE = 0.05  # seconds


def bounds(samples):
    loudness = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME).std(axis=1)
    loud = np.flatnonzero(loudness > loudness.max() * 10 ** (-30 / 20))
    return loud[0] * FRAME, (loud[-1] + 1) * FRAME


def synthetic(rows, rng):
    """Each clip's samples and words, and each word's true start and end."""
    for each in rows:
        words, voice, speed = re.findall("[ء-ْ]+", each.text)[:8], rng.choice(HELD_OUT_VOICES), rng.randint(110, 180)
        parts, spans = [np.zeros(RATE // 2, np.float32)], []
        for word in words:
            sound, start = speak(word, voice, speed), sum(map(len, parts))
            parts += [sound[slice(*bounds(sound))], np.zeros(FRAME * rng.choice([0, 0, 5, 20, 40, 80]), np.float32)]
            spans.append((start, start + len(parts[-2])))
        yield np.concatenate([*parts, parts[0]]), words, np.array(spans) / RATE


def real(rows):
    for each in rows:
        samples, words = each.samples(RATE), re.findall("[ء-ْ]+", each.text)
        start, end = bounds(samples)
        if start > 5 * FRAME and end < len(samples) - 5 * FRAME:
            spans = np.full((len(words), 2), np.nan)
            spans[0, 0], spans[-1, 1] = start / RATE, end / RATE
            yield samples, words, spans


def errors(diacritizer, clips, condition):
    """[words, by tokens or widened, start or end], in seconds."""
    rng, found = np.random.default_rng(0), []
    for clean, words, spans in clips:
        samples = condition(clean, rng)
        try:
            result = diacritizer.decode(diacritizer.log_probs(samples, RATE), ARABIC.strip(" ".join(words)))
        except AlignmentError:
            continue
        tokens = [(word.start, word.end) for word in result.words]
        cover_sound(result.words, result.extra, levels(samples, RATE))
        times = np.stack([tokens, [(word.start, word.end) for word in result.words]], 1)
        found.append((times - spans[:, None])[[word.heard for word in result.words]])
    return np.concatenate(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--clips", type=int, default=40)
    args, diacritizer, rng = parser.parse_args(), Diacritizer(), random.Random(0)
    rows = list(read_manifest(args.manifest))
    rng.shuffle(rows)
    sets = {"espeak-ng": synthetic(rows, rng), "real": real(rows)}
    names = (f"{edge}, {kind}" for edge in ("Starts", "Ends") for kind in ("by tokens", "widened"))
    print(f"Each cell has the median error in ms, and the share within {1000 * CLOSE:.0f} ms.")
    row("Speech", "Condition", "Ends measured", *names, header=True)
    for name, clips in sets.items():
        clips = list(islice(clips, args.clips))
        for condition in ("as recorded", "pink noise, 15 dB"):
            found = errors(diacritizer, clips, CONDITIONS[condition])
            columns = [x[~np.isnan(x)] for edge in (0, 1) for x in found[:, :, edge].T]
            cells = (f"{1000 * np.median(x):+.0f}, {np.mean(abs(x) <= CLOSE + 1e-6):.0%}" for x in columns)
            row(name, condition, str(len(columns[-1])), *cells)


if __name__ == "__main__":
    main()
