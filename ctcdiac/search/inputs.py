"""A model's output as the searches take it: checked, in single precision, and normalized."""

import math
from typing import Any

import numpy as np

from ..errors import InputError, check_duration, check_number
from ..lattice import Lattice
from ..lattice.graph import Graph
from ..lattice.prior import are_probabilities
from ..runtime.jit import in_place, inline
from .kernels.frames import ROW, SPIKE, Frames, survey, with_filler

_SINGLE = np.dtype("f4")
_HALVES = np.arange(1 << 16, dtype="u2").view("f2").astype("f4")


def as_matrix(log_probs: Any, lattice: Lattice, frame_duration: float) -> np.ndarray:
    """Check a search's arguments. Returns one type of array, so that each kernel is compiled once."""
    if not isinstance(lattice, Lattice):
        raise InputError(f"lattice must come from build_lattice, got {type(lattice).__name__}")
    check_number("frame_duration", frame_duration, least=0.001)
    if type(log_probs) is not np.ndarray:
        try:  # a torch tensor may be on any device, and of any float type
            log_probs = np.asarray(log_probs.detach().float().cpu() if hasattr(log_probs, "detach") else log_probs)
        except ValueError as error:
            raise InputError(f"log_probs must be an array [frames, tokens]: {error}") from error
    if log_probs.ndim == 3 and len(log_probs) == 1:
        log_probs = log_probs[0]
    width = lattice.width
    if log_probs.shape[1:] != (width,) or log_probs.dtype.kind != "f":
        raise InputError(
            f"log_probs must be floats of shape [frames, {width}], as the vocabulary has {width} columns, "
            f"got {log_probs.dtype} of shape {list(log_probs.shape)}"
        )
    check_duration(len(log_probs) * frame_duration)
    if log_probs.dtype is _SINGLE and log_probs.flags.carray:
        return log_probs
    if log_probs.dtype == np.float16:
        floats = np.empty(log_probs.shape, _SINGLE)
        _widen(log_probs.ravel().view("u2"), _HALVES, floats.ravel())
        return floats
    with np.errstate(over="ignore"):  # a mask of float64's least value becomes -inf
        return np.array(log_probs, _SINGLE, order="C")


def read_frames(log_probs: np.ndarray, graph: Graph) -> Frames:
    """Survey a matrix from `as_matrix`."""
    columns, length = graph.columns, len(log_probs)
    frames = Frames(log_probs, np.empty(length + 1, ROW), np.empty(length * columns.letterless + 1, SPIKE))
    if not survey(frames[:], columns[:]):
        frames = Frames(normalize(log_probs), *frames[1:])
        survey(frames[:], columns[:])
    if graph.has_filler:
        return Frames(with_filler(frames.log_probs, frames.rows["greedy"][:-1], columns.blank), *frames[1:])
    return frames


def normalize(logits: np.ndarray, scale: float = 1.0) -> np.ndarray:
    """The log-softmax of `scale` times a matrix from `as_matrix`. Anything but logits is an error."""
    if are_probabilities(logits):
        raise InputError("log_probs holds plain probabilities: pass their logarithm, or the model's logits")
    log_probs = np.empty_like(logits)
    if (frame := _log_softmax(logits, scale, log_probs)) < len(logits):
        raise InputError(f"log_probs has NaN, +inf or nothing but -inf in frame {frame}")
    return log_probs


@in_place
def _widen(halves: np.ndarray, values: np.ndarray, floats: np.ndarray) -> None:
    """By table, because NumPy's own cast from half precision takes as long as a search."""
    for at in range(len(halves)):
        floats[at] = values[halves[at]]


@in_place(fastmath={"reassoc", "contract"})
def _log_softmax(logits: np.ndarray, scale: float, out: np.ndarray) -> int:
    """Fill `out` up to the first frame that is not valid, and return that frame."""
    frames, width = logits.shape
    for frame in range(frames):
        best, total = np.float32(-np.inf), np.float32(0)
        for token in range(width):
            best = logits[frame, token] if logits[frame, token] > best else best
        for token in range(width):
            value = out[frame, token] = (logits[frame, token] - best) * np.float32(scale)
            total += _exp(value)
        if math.isnan(total):
            return frame
        for token in range(width):
            out[frame, token] -= math.log(total)
    return frames


@inline
def _exp(x: np.float32) -> np.float32:
    """The 128th power of a series for x / 128, where x <= 0. Unlike `math.exp`, it can be vectorized."""
    x = (np.float32(-32) if x < -32 else x) * np.float32(1 / 128)
    less_one = x * (np.float32(1) + x * (np.float32(1 / 2) + x * (np.float32(1 / 6) + x * np.float32(1 / 24))))
    for _ in range(3):  # adding the one any sooner would lose digits
        less_one *= less_one + np.float32(2)
    power = np.float32(1) + less_one
    for _ in range(4):
        power *= power
    return power
