"""Timing for the decoder's benchmarks."""

import math
import time
from collections.abc import Callable


def mean_seconds(contenders: dict[str, tuple[Callable, list]], rounds: int = 3) -> dict[str, float]:
    """Each function's best round over its distinct inputs. They take turns, so that all meet the same machine."""
    best = dict.fromkeys(contenders, math.inf)
    for _ in range(rounds):
        for name, (function, inputs) in contenders.items():
            start = time.thread_time()
            for arguments in inputs:
                function(*arguments)
            best[name] = min(best[name], (time.thread_time() - start) / len(inputs))
    return best


def show(seconds: float) -> str:
    value, unit = (
        (seconds, "s") if seconds >= 1 else (seconds * 1e3, "ms") if seconds >= 1e-3 else (seconds * 1e6, "µs")
    )
    return f"{value:.3g} {unit}"
