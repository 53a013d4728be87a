"""Check a model's output, and take from it in one pass what the searches need to know about each frame."""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from ..errors import InputError
from ..jit import inline, kernel
from ..lattice import Lattice
from ..lattice.graph import FILLER_FRAME_COST

MAX_SECONDS = 10 * 3600

# A frame in which a token beats the blank. Costs are relative to the blank, so this one's is negative.
# `bridge` is the cost of holding the token since its previous chance: infinite if that cannot pay.
CHANCE = np.dtype([("frame", "i8"), ("cost", "f8"), ("bridge", "f8")])

_NORMALIZED, _RAW = -1, -2
_TOLERANCE = 0.01  # half-precision log-probabilities sum to 1 within this
BLANK_CAP = 1e5  # keeps sums finite where the blank is impossible
_LANES = 64


class Frames(NamedTuple):
    log_probs: np.ndarray  # [T, V] float32, with a last column for the filler if the lattice has one
    blanks: np.ndarray  # [T] the blank's log-probability
    waited: np.ndarray  # [T + 1] how far blanks alone have fallen behind each frame's best token
    greedy: np.ndarray  # [T] each frame's best token
    chances: np.ndarray  # a row for each token that can be optional, between two sentinels


def check_duration(seconds: float) -> None:
    if seconds > MAX_SECONDS + 1:
        raise InputError(
            f"the recording lasts {seconds / 3600:.1f} hours, and the limit is {MAX_SECONDS // 3600}"
        )


def read_frames(log_probs: Any, lattice: Lattice, frame_duration: float) -> Frames:
    if not isinstance(lattice, Lattice):
        raise InputError(f"lattice must come from build_lattice, got {type(lattice).__name__}")
    speller = lattice.speller
    log_probs = _as_matrix(log_probs, speller.filler)
    if not frame_duration > 0:
        raise InputError(f"frame_duration must be positive, got {frame_duration}")
    length, blank = len(log_probs), speller.vocabulary.blank
    check_duration(length * frame_duration)

    blanks, waited, greedy = np.empty(length), np.empty(length + 1), np.empty(length, "i4")
    chances = np.empty((speller.optional_count, length + 2), CHANCE)
    verdict = _survey(log_probs, blank, speller.optional_rows, blanks, waited, greedy, chances)
    if verdict >= 0:
        raise InputError(f"log_probs has NaN, +inf or nothing but -inf in frame {verdict}")
    if verdict == _RAW:
        if log_probs.min() >= 0 and np.allclose(log_probs.sum(axis=1), 1, atol=2 * _TOLERANCE):
            raise InputError(
                "log_probs holds plain probabilities: pass their logarithm, or the model's logits"
            )
        log_probs = log_probs - log_probs[np.arange(length), greedy, None]
        log_probs -= np.log(np.einsum("tv->t", np.exp(log_probs)))[:, None]
        _survey(log_probs, blank, speller.optional_rows, blanks, waited, greedy, chances)
    if lattice.has_filler:
        log_probs = with_filler(log_probs, greedy, blank)
    return Frames(log_probs, blanks, waited, greedy, chances)


def with_filler(log_probs: np.ndarray, greedy: np.ndarray, blank: int) -> np.ndarray:
    """Add the filler's column: it matches whatever is being said, at a cost."""
    speech = log_probs[np.arange(len(greedy)), greedy] - FILLER_FRAME_COST
    speech[greedy == blank] = -np.inf
    return np.concatenate([log_probs, speech[:, None]], axis=1)


def _as_matrix(log_probs: Any, width: int) -> np.ndarray:
    if hasattr(log_probs, "detach"):  # a torch tensor, on any device and of any float type
        log_probs = log_probs.detach().float().cpu().numpy()
    try:
        log_probs = np.asarray(log_probs)
    except ValueError as error:
        raise InputError(f"log_probs must be an array [frames, tokens]: {error}") from error
    if log_probs.ndim == 3 and len(log_probs) == 1:
        log_probs = log_probs[0]
    if log_probs.ndim != 2 or log_probs.shape[1] != width or log_probs.dtype.kind != "f":
        raise InputError(
            f"log_probs must be floats of shape [frames, {width}], as the vocabulary has {width} columns, "
            f"got {log_probs.dtype} of shape {list(log_probs.shape)}"
        )
    # One array type, so that each kernel is compiled once.
    log_probs = np.ascontiguousarray(log_probs, np.float32)
    return log_probs if log_probs.flags.writeable else log_probs.copy()


@kernel
def _survey(
    log_probs: np.ndarray,
    blank: int,
    optional_rows: np.ndarray,
    blanks: np.ndarray,
    waited: np.ndarray,
    greedy: np.ndarray,
    chances: np.ndarray,
) -> int:
    """Fill the arrays of `Frames`. Returns the first invalid frame, or else the kind of values seen."""
    frames, width = log_probs.shape
    counts = np.empty(len(chances), np.int64)
    for row in range(len(chances)):
        counts[row], chances[row, 0].frame = 0, -1
    waited[0] = 0.0
    surest, least_sure, highest, lowest = 0, 0, -np.inf, np.inf
    for frame in range(frames):
        floor = best = log_probs[frame, blank]
        greedy[frame], blanks[frame] = blank, floor
        for base in range(0, width, _LANES):
            above = _tokens_above(log_probs, frame, base, floor)
            while above:
                token = base + np.int64(trailing_zeros(above))
                above &= above - np.uint64(1)
                value = log_probs[frame, token]
                if math.isnan(value) or math.isnan(floor):
                    return frame
                if value > best:
                    best, greedy[frame] = value, token
                row = optional_rows[token]
                if row >= 0:
                    counts[row] += 1
                    chances[row, counts[row]].frame = frame
        if math.isinf(best):
            return frame
        blanks[frame] = max(np.float64(floor), best - BLANK_CAP)
        waited[frame + 1] = waited[frame] + (best - blanks[frame])
        if best > highest:
            surest, highest = frame, best
        if best < lowest:
            least_sure, lowest = frame, best

    for token in range(width):
        row = optional_rows[token]
        if row >= 0:
            _price(log_probs[:, token], blanks, chances[row, : counts[row] + 2])
    # Summing every frame would take longer than the search, and these two give logits away.
    if frames and not (_sums_to_one(log_probs[surest]) and _sums_to_one(log_probs[least_sure])):
        return _RAW
    return _NORMALIZED


@inline
def _price(column: np.ndarray, blanks: np.ndarray, chances: np.ndarray) -> None:
    gain = 0.0  # the most that a run ending at the previous chance has gained
    for index in range(1, len(chances) - 1):
        chance = chances[index]
        bridge, frame = 0.0, chances[index - 1].frame + 1
        while frame < chance.frame and bridge < gain:
            bridge += blanks[frame] - column[frame]
            frame += 1
        chance.bridge = bridge if bridge < gain else np.inf
        chance.cost = blanks[chance.frame] - column[chance.frame]
        gain = max(gain - bridge, 0.0) - chance.cost
    chances[-1].frame, chances[-1].bridge = len(column) + 1, np.inf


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
    count = min(_LANES, width - base)
    if frame * width + base + _LANES <= log_probs.size:
        return _compare(log_probs, frame * width + base, floor) & ~np.uint64(0) >> np.uint64(_LANES - count)
    above = np.uint64(0)
    for lane in range(count):
        above |= np.uint64(not log_probs[frame, base + lane] <= floor) << np.uint64(lane)
    return above


@intrinsic
def _compare(typing_context: Any, array: Any, start: Any, floor: Any) -> Any:
    """One vector comparison: rows are too short for the compiler to vectorize a loop over them."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.FloatType(), _LANES)
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        values = builder.load(builder.bitcast(builder.gep(data, [args[1]]), vector.as_pointer()), align=4)
        first = builder.insert_element(vector(None), args[2], ir.IntType(32)(0))
        floors = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), _LANES)(None))
        return builder.bitcast(builder.fcmp_unordered(">", values, floors), ir.IntType(_LANES))

    return types.uint64(array, types.int64, types.float32), emit
