"""Logographicity of each language in a folder of LANGUAGE.txt.xz files, with its cost in CPU time."""

import argparse
import json
import time
from pathlib import Path
from statistics import fmean

from ctcdiac.complexity import WordAttention, logographicity
from ctcdiac.complexity.attention import CLOSE, OPEN

from .synthetic_speech import read_sentences


def on_neighbours(word: WordAttention) -> float:
    """The share of attention that is neither on the word nor on the two tags around it."""
    inside = word.attention[:, word.source.index(OPEN) : word.source.index(CLOSE) + 1]
    return float(1 - inside.sum() / word.attention.sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("languages", nargs="+")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for language in args.languages:
        lines = read_sentences(args.folder / f"{language}.txt.xz")
        started = time.process_time()
        result = logographicity(lines, language, seed=args.seed)
        figures = {
            "s_token": result.s_token(),
            "floor": result.floor,
            "every_row": result.s_token(every_row=True),
            "neighbours": fmean(map(on_neighbours, result.words)),
            "accuracy": result.accuracy,
            "cpu_seconds": time.process_time() - started,
        }
        print(json.dumps({"language": language} | figures), flush=True)


if __name__ == "__main__":
    main()
