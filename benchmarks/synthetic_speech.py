"""Have espeak-ng read the sentences of an .xz file, as train.jsonl and test.jsonl in a new folder.

The test set shares neither sentences nor voices with the training set.
"""

import argparse
import json
import lzma
import random
import subprocess
import wave
from collections.abc import Iterator, Sequence
from pathlib import Path

from ctcdiac.complexity import clean
from ctcdiac.languages.arabic.synthetic import HELD_OUT_VOICES, VOICES


def read_sentences(path: Path) -> list[str]:
    return lzma.decompress(path.read_bytes()).decode().splitlines()


def record(sentences: Iterator[str], language: str, voices: Sequence[str], seconds: float, manifest: Path) -> None:
    rng, total, crashes = random.Random(0), 0.0, 0
    with manifest.open("x", encoding="utf-8") as file:
        for number, text in enumerate(sentences):
            audio = manifest.with_name(f"{manifest.stem}-{number}.wav")
            voice = ["-v", f"{language}+{rng.choice(voices)}"]
            manner = ["-s", str(rng.randint(140, 200)), "-p", str(rng.randint(30, 70))]
            espeak = subprocess.run(["espeak-ng", *voice, *manner, "-w", audio], input=text.encode())
            if espeak.returncode < 0:  # it crashes on a few sentences
                crashes += 1
                continue
            espeak.check_returncode()
            with wave.open(str(audio)) as clip:
                duration = clip.getnframes() / clip.getframerate()
            row = {"audio_filepath": audio.name, "text": text, "duration": duration}
            print(json.dumps(row, ensure_ascii=False), file=file)
            total += duration
            if total >= seconds:
                break
    print(f"{manifest}: {total:.0f} s, without {crashes} sentences that espeak-ng crashed on")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", type=Path)
    parser.add_argument("language")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--train-seconds", type=float, default=3600)
    parser.add_argument("--test-seconds", type=float, default=600)
    args = parser.parse_args()
    distinct = {clean(line): line for line in read_sentences(args.sentences)}
    kept = [line for text, line in distinct.items() if 0 < len(text) < 100 and not any(map(str.isdigit, text))]
    sentences = iter(random.Random(0).sample(kept, len(kept)))
    args.folder.mkdir(parents=True)
    record(sentences, args.language, HELD_OUT_VOICES, args.test_seconds, args.folder / "test.jsonl")
    record(sentences, args.language, VOICES, args.train_seconds, args.folder / "train.jsonl")


if __name__ == "__main__":
    main()
