"""Run each spelling converter and phonemizer over a folder of LANGUAGE.txt.xz files."""

import argparse
import time
from pathlib import Path

from ctcdiac.complexity import clean, entropy, graphemes, phonemize, respell

from .synthetic_speech import read_sentences

SPELLINGS = {"ja": ("kana", "romaji"), "ko": ("jamo",), "zh-CN": ("zhuyin", "pinyin")}
PHONEMIZED = ("ja", "zh-CN", "ko", "th", "ar", "en", "fr", "de", "it", "cs", "sv", "nl", "vi")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for language in PHONEMIZED:
        lines = [clean(line) for line in read_sentences(folder / f"{language}.txt.xz")]
        started = time.process_time()
        words = [word for sentence in phonemize(lines, language) for word in sentence]
        seconds = time.process_time() - started
        read = sum(bool(phonemes) for _, phonemes in words) / len(words)
        print(f"{language}: {len(lines)} lines, {graphemes(lines)} graphemes, {entropy(lines):.2f} bits")
        print(f"  phonemes: {read:.2%} of {len(words)} words, {seconds:.1f} s of CPU", flush=True)
        for spelling in SPELLINGS.get(language, ()):
            started = time.process_time()
            spelled = [respell(line, spelling) for line in lines]
            seconds = time.process_time() - started
            left = sum(any("一" <= c <= "鿿" or "가" <= c <= "힣" for c in line) for line in spelled)
            print(
                f"  {spelling}: {graphemes(spelled)} graphemes, {entropy(spelled):.2f} bits, "
                f"{left} lines keep a character, {seconds:.1f} s of CPU"
            )


if __name__ == "__main__":
    main()
