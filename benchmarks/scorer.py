"""Check the scorer against the figures that Fadel et al. published, and time it.

    python -m benchmarks.scorer TEXT_FOLDER

The folder holds test_fadel.txt.xz, and fadel_outputs/ with published.csv and each system's SYSTEM.txt.xz
(from github.com/AliOsm/arabic-text-diacritization).
"""

import argparse
import csv
import lzma
import timeit
from pathlib import Path

from ctcdiac import metrics


def read_lines(path: Path) -> list[str]:
    return lzma.decompress(path.read_bytes()).decode().splitlines()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    reference, outputs = read_lines(folder / "test_fadel.txt.xz"), folder / "fadel_outputs"

    same = []
    for row in csv.DictReader((outputs / "published.csv").read_text().splitlines()):
        system = row.pop("system")
        hypothesis = read_lines(outputs / f"{system}.txt.xz")
        for column, published in row.items():
            name, ending, bare = column.split("_")
            ours = getattr(metrics, name)(reference, hypothesis, ending == "ce", bare == "incl", match="position")
            same.append(f"{100 * ours:.2f}" == published)
            print(f"{system:10} {column:14} published {published:>5}  ours {100 * ours:5.2f}")
    print(f"{sum(same)} of {len(same)} figures are the same")

    hypothesis = read_lines(outputs / "shakkelha.txt.xz")
    for copies in (1, 10):
        pair = reference * copies, hypothesis * copies
        words = int(metrics.compare(reference, reference).wer().whole.sum()) * copies
        for metric in (metrics.der, metrics.wer):
            seconds = min(timeit.repeat(lambda m=metric, p=pair: m(*p), number=1, repeat=2))
            print(f"{metric.__name__} of {words:>10,} words: {words / seconds / 1e6:.1f} million words a second")
    raise SystemExit(not all(same))


if __name__ == "__main__":
    main()
