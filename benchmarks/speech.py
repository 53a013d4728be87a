"""What the accuracy benchmarks share."""

import numpy as np

from ctcdiac.evaluation import interval
from ctcdiac.orthography.arabic import ARABIC


def likeliest(text, log_probs):
    """`text` with the reading that a prior's `log_probs` favour for each letter."""
    readings = iter(log_probs.argmax(1))
    return "".join(unit.written[next(readings)] if unit.letter else unit.text for unit in ARABIC.split(text))


def calibration_error(confidences, right):
    """The expected gap between confidence and accuracy, in ten bins of equal width."""
    bins = np.minimum(confidences * 10, 9).astype(int)
    return f"{np.abs(np.bincount(bins, confidences - right)).sum() / len(right):.3f}"


def percent(counts, digits=1):
    """A rate with its 95% interval."""
    low, high = interval(counts) or (np.nan, np.nan)
    return f"{100 * counts.rate:.{digits}f} ({100 * low:.{digits}f}-{100 * high:.{digits}f})"


def row(*cells, header=False):
    """Print a line of a Markdown table."""
    print("|", " | ".join(cells), "|", flush=True)
    if header:
        print("|" + "---|" * len(cells))
