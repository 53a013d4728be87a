"""Restore a test manifest's marks with a trained model, beside baselines that never hear the audio."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from ctcdiac import AlignmentError, Diacritizer, metrics
from ctcdiac.complexity import clean
from ctcdiac.manifest import read_manifest

from .synthetic_speech import read_sentences


def commonest(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for bare, marked in pairs:
        counts[bare][marked] += 1
    return {bare: forms.most_common(1)[0][0] for bare, forms in counts.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("test", type=Path)
    parser.add_argument("sentences", type=Path, help="an .xz file; the baselines learn from all but the test's")
    parser.add_argument("--language", required=True)
    args = parser.parse_args()
    diacritizer = Diacritizer(args.model, args.language, prior=False)
    strip, rows = diacritizer.orthography.strip, list(read_manifest(args.test))
    references = [clean(row.text) for row in rows]
    bare = [strip(text) for text in references]

    known = " ".join(sorted(set(map(clean, read_sentences(args.sentences))) - set(references)))
    letters = commonest((strip(unit.text), unit.text) for unit in diacritizer.orthography.slots(known))
    words = commonest((strip(word), word) for word in known.split())
    by_letter = str.maketrans({letter: form for letter, form in letters.items() if len(letter) == 1})
    heard, refused = [], 0
    for row, text in zip(rows, bare, strict=True):
        try:
            heard.append(diacritizer(row.audio, text).text)
        except AlignmentError:
            heard.append(text)
            refused += 1
    systems = {
        "each letter's most frequent reading": [text.translate(by_letter) for text in bare],
        "each word's most frequent reading": [
            " ".join(words.get(word) or word.translate(by_letter) for word in text.split()) for text in bare
        ],
        f"the audio ({refused} clips refused, and left bare)": heard,
    }
    print(f"{len(rows)} sentences")
    for name, hypotheses in systems.items():
        scores = metrics.compare(references, hypotheses, language=args.language)
        print(f"DER {scores.der().rate:6.2%}  WER {scores.wer().rate:6.2%}  {name}")


if __name__ == "__main__":
    main()
