"""What the searches need to know about each frame, taken from a model's output in one pass."""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..lattice import Lattice
from ..lattice.graph import FILLER_FRAME_COST
from ..runtime.jit import in_place, inline, kernel
from .matrix import normalize
from .simd import LANES, above, load, splat

# A frame in which a token that can be optional beats the blank. Costs are relative to the blank, so `cost` is
# negative. `bridge` is the cost of holding the token since its previous chance: infinite if that cannot pay.
CHANCE = np.dtype([("frame", "u4"), ("token", "u4"), ("cost", "f8"), ("bridge", "f8")])
FRAME = np.dtype(
    [
        ("blank", "f8"),  # the blank's log-probability
        ("waited", "f8"),  # how far blanks alone have fallen behind the best tokens of the frames before
        ("greedy", "u4"),  # the best token
        ("first_chance", "u4"),
    ]
)
_LATEST = np.dtype([("frame", "i8"), ("gain", "f8")])  # a token's last chance, and the best run to end there

_TOLERANCE = 0.01  # half-precision log-probabilities sum to 1 within this
# A log-probability down here counts as zero probability. The blank's is raised to it, to keep sums finite.
IMPOSSIBLE = -1e5


class Frames(NamedTuple):
    log_probs: np.ndarray  # [T, V] float32, with a last column for the filler if the lattice has one
    rows: np.ndarray  # [T + 1] of FRAME
    chances: np.ndarray  # of CHANCE, in order of time


def read_frames(log_probs: np.ndarray, lattice: Lattice) -> Frames:
    """Survey a matrix from `as_matrix`."""
    speller, length = lattice.speller, len(log_probs)
    rows, chances = np.empty(length + 1, FRAME), np.empty(length * speller.optional_count + 1, CHANCE)
    blank = speller.vocabulary.blank
    if not survey(log_probs, blank, speller.token_letters, rows, chances):
        log_probs = normalize(log_probs)
        survey(log_probs, blank, speller.token_letters, rows, chances)
    if lattice.has_filler:
        log_probs = with_filler(log_probs, rows["greedy"][:-1], blank)
    return Frames(log_probs, rows, chances)


def with_filler(log_probs: np.ndarray, greedy: np.ndarray, blank: int) -> np.ndarray:
    """Add the filler's column: it matches whatever is being said, at a cost."""
    wider = np.empty((len(log_probs), log_probs.shape[1] + 1), log_probs.dtype)
    wider[:, :-1] = log_probs
    _price_filler(wider, greedy, blank)
    return wider


@in_place
def _price_filler(wider: np.ndarray, greedy: np.ndarray, blank: int) -> None:
    for frame in range(len(wider)):
        wider[frame, -1] = -np.inf if greedy[frame] == blank else wider[frame, greedy[frame]] - FILLER_FRAME_COST


@kernel
def survey(log_probs: np.ndarray, blank: int, letters: np.ndarray, rows: np.ndarray, chances: np.ndarray) -> bool:
    """Fill `rows` and `chances`. Returns whether these are valid log-probabilities."""
    frames, width = log_probs.shape
    if frames and not _sums_to_one(log_probs[0]):
        return False
    latest = np.empty(width, _LATEST)
    for token in range(width):
        latest[token].frame, latest[token].gain = -1, 0.0
    count, waited = np.uint64(0), 0.0
    surest, least_sure, highest, lowest = 0, 0, -np.inf, np.inf
    for frame in range(frames):
        row = rows[frame]
        row.waited, row.greedy, row.first_chance = waited, blank, count
        floor = log_probs[frame, np.uint64(blank)]
        row.blank = floor = best = floor if floor > IMPOSSIBLE else np.float32(IMPOSSIBLE)
        for base in range(0, width, 64):
            bits = _tokens_above(log_probs, frame, base, floor)
            while bits:
                token = np.uint64(base) + trailing_zeros(bits)
                bits &= bits - np.uint64(1)
                value = log_probs[frame, token]
                if math.isnan(value):
                    return False
                row.greedy, best = token if value > best else row.greedy, max(best, value)
                chances[count].frame, chances[count].token = frame, token
                count += np.uint64(letters[token] == 0)  # a token with a letter is never optional
        waited += best - row.blank
        if best > highest:
            surest, highest = frame, best
        if best < lowest:
            least_sure, lowest = frame, best
    last = rows[frames]
    last.blank, last.waited, last.greedy, last.first_chance = 0.0, waited, blank, count
    chances[count].frame = frames

    for index in range(count):
        _price(chances[index], latest[chances[index].token], log_probs, rows)
    # Summing every frame would take longer than the search, and these two give logits away.
    return frames == 0 or (_sums_to_one(log_probs[surest]) and _sums_to_one(log_probs[least_sure]))


@inline
def _price(chance: np.record, latest: np.record, log_probs: np.ndarray, rows: np.ndarray) -> None:
    bridge, frame = 0.0, np.uint64(latest.frame + 1)
    while frame < chance.frame and bridge < latest.gain:
        bridge += rows[frame].blank - log_probs[frame, chance.token]
        frame += np.uint64(1)
    chance.bridge = bridge if bridge < latest.gain else np.inf
    chance.cost = rows[chance.frame].blank - log_probs[chance.frame, chance.token]
    latest.frame, latest.gain = chance.frame, max(latest.gain - bridge, 0.0) - chance.cost


@inline
def _sums_to_one(row: np.ndarray) -> bool:
    total = 0.0
    for value in row:
        total += math.exp(value) if value > -14 else 0.0
    return abs(total - 1) < _TOLERANCE


@inline
def _tokens_above(log_probs: np.ndarray, frame: int, base: int, floor: float) -> np.uint64:
    """A bit for each of 64 tokens from `base` that is above `floor`, or NaN."""
    width = log_probs.shape[1]
    start, count, bits = frame * width + base, min(64, width - base), np.uint64(0)
    if start + 64 <= log_probs.size:  # reading on into the next frame does no harm
        for lane in range(0, 64, LANES):
            bits |= above(load(log_probs, start + lane), splat(floor)) << np.uint64(lane)
        return bits & ~np.uint64(0) >> np.uint64(64 - count)
    for lane in range(count):
        bits |= np.uint64(not log_probs[frame, base + lane] <= floor) << np.uint64(lane)
    return bits
