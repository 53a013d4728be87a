"""What the benchmarks on recorded speech share."""

from ctcdiac.evaluation import interval


def percent(counts):
    """A rate with its 95% interval."""
    low, high = interval(counts)
    return f"{100 * counts.rate:.1f} ({100 * low:.1f}-{100 * high:.1f})"


def row(*cells, header=False):
    """Print a line of a Markdown table."""
    print("|", " | ".join(cells), "|", flush=True)
    if header:
        print("|" + "---|" * len(cells))
