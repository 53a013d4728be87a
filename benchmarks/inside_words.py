"""Errors inside words, by source: what the audio hears when no ending is counted.

    python -m benchmarks.inside_words MANIFEST... [--model FOLDER]

The letters are those that a reference marks, in our spelling. Refused clips are counted apart.
"""

import argparse
from collections import Counter, defaultdict

import numpy as np

from ctcdiac import AlignmentError, Diacritizer
from ctcdiac.languages.arabic.endings import endings
from ctcdiac.manifest import read_manifest
from ctcdiac.metrics import Counts
from ctcdiac.orthography import conventions
from ctcdiac.orthography.arabic import ARABIC

from .conditions import RATE
from .speech import percent, row

COLUMNS = ("The audio alone", "The same, in words that were heard", "The prior alone", "The default")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifests", nargs="+")
    parser.add_argument("--model")
    args = parser.parse_args()
    default = Diacritizer(args.model)
    listener = Diacritizer(default.model, prior=False)
    counts, refused = defaultdict(list), Counter()
    for clip in (clip for manifest in args.manifests for clip in read_manifest(manifest)):
        bare, log_probs = ARABIC.strip(clip.text), default.log_probs(clip.samples(RATE), RATE)
        try:
            alone, fused = (diacritizer.decode(log_probs, bare) for diacritizer in (listener, default))
        except AlignmentError:
            refused[clip.get("source")] += 1
            continue
        wanted = conventions.label(clip.text)
        counted = (wanted > 0) & (wanted < conventions.UNKNOWN)
        counted[[ending.slot for ending in endings(bare)]] = False
        heard = np.array([word.heard for word in alone.words for _ in word.letters])
        by_ear, by_both = (np.array([unit.reading for unit in ARABIC.slots(each.text)]) for each in (alone, fused))
        systems = (
            (by_ear, counted),
            (by_ear, counted & heard),
            (default.prior(bare).argmax(1), counted),
            (by_both, counted),
        )
        counts[clip.get("source")].append([((given != wanted)[among].sum(), among.sum()) for given, among in systems])

    row("Source", "Letters", *COLUMNS, "Clips refused", header=True)
    for source, clips in sorted(counts.items()):
        rates = [Counts(*system) for system in np.transpose(clips, (1, 2, 0))]
        row(source, str(rates[0].whole.sum()), *map(percent, rates), str(refused[source]))


if __name__ == "__main__":
    main()
