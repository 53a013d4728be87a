"""Log-softmax, in a fraction of the time of a search."""

import math

import numpy as np

from ...runtime.jit import in_place, inline
from .simd import LANES, add_up, greatest, load, prefetch, splat, store, top

_BLOCK = 16  # frames; to take each step for several in turn keeps the processor from waiting on the step before
_TAILS = np.repeat(np.array([0, 1], "f4"), LANES)


@in_place
def log_softmax(logits: np.ndarray, scale: float, out: np.ndarray) -> tuple[int, bool]:
    """Fill `out` up to the first frame that is not valid. Returns that frame, and whether all might be probabilities.

    There must be eight columns or more, as a frame's last eight overlap those before them.
    """
    (length, width), factor, in_range = logits.shape, splat(scale), True
    tail = load(_TAILS, (width - 1) % LANES + 1)  # the lanes of the last eight that are new
    for block in range(0, length, _BLOCK):
        frames = range(block, min(block + _BLOCK, length))
        for frame in frames:
            last = (frame + 1) * width - LANES
            best = load(logits, last)
            for at in range(frame * width, last, LANES):
                best = greatest(best, load(logits, at))
                prefetch(logits, at + _BLOCK * 64)
            out[frame, 0] = top(best)
            in_range &= 0 <= out[frame, 0] <= 1
        for frame in frames:
            last, best = (frame + 1) * width - LANES, splat(out[frame, 0])
            total = exp((load(logits, last) - best) * factor) * tail
            for at in range(frame * width, last, LANES):
                total = total + exp((load(logits, at) - best) * factor)
            out[frame, 1] = add_up(total)
        for frame in frames:
            if math.isnan(out[frame, 1]):
                return frame, False
            last, best, total = (frame + 1) * width - LANES, splat(out[frame, 0]), splat(math.log(out[frame, 1]))
            for at in range(frame * width, last + LANES, LANES):
                store(out, min(at, last), (load(logits, min(at, last)) - best) * factor - total)
    return length, in_range


@inline
def exp(x: np.ndarray) -> np.ndarray:
    """The 128th power of a series for x / 128, where x <= 0. Beyond that it is merely over one."""
    x = greatest(splat(-32.0), x) * splat(1 / 128)
    less_one = x * (splat(1.0) + x * (splat(1 / 2) + x * (splat(1 / 6) + x * splat(1 / 24))))
    for _ in range(3):  # adding the one any sooner would lose digits
        less_one = less_one * (less_one + splat(2.0))
    power = splat(1.0) + less_one
    for _ in range(4):
        power = power * power
    return power
