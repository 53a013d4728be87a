"""The forward-backward kernel: the sum over all paths, and each arc's share of it.

It multiplies probabilities, rescaled in every frame. In the rare case that float64 cannot hold their range,
which it notices, the same code runs again on logarithms. Its `log` argument is None or True, so that Numba
compiles each case by itself, when it is first needed.
"""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..lattice.arcs import EMPTY
from ..runtime.jit import in_place, inline

# The states that are looked at for one time, and where their forward values are kept. Neither end ever falls.
BAND = np.dtype([("low", "u4"), ("high", "u4"), ("offset", "i8")])

# Every forward value is raised by `_FLOOR`, so that no path vanishes from sight. That shows in the sums only where a
# backward value is larger than `_SAFE`.
_FLOOR, _SAFE = 1e-260, 1e245
_NEGLIGIBLE = 1e-11


class Sums(NamedTuple):
    score: float  # the log-probability of all paths together
    flows: np.ndarray  # [arcs] the probability that a path takes each arc
    occupancy: np.ndarray | None  # [T, V] the probability of each token in each frame


def forward_backward(
    log_probs: np.ndarray, arcs: np.ndarray, blank: int, bands: np.ndarray | None = None, occupancy: bool = False
) -> Sums:
    """Sum over the paths through `arcs`: exactly, or within `bands` [T + 1]."""
    frames, states = len(log_probs), int(arcs["target"][-1]) + 1
    negligible = 0.0 if bands is None else _NEGLIGIBLE
    if bands is None:
        bands = np.zeros(frames + 1, BAND)
        bands["high"], bands["offset"] = states, states * np.arange(frames + 1)
    first_arcs = arcs["target"].searchsorted(np.arange(states + 1, dtype="u4")).view("u8")
    ready = np.empty((bands["offset"][-1] + states, 2))
    emitted = np.empty((frames + 1, len(arcs))) if occupancy else None
    for log in (None, True):
        weights = arcs["weight"].astype("f8")
        tokens = log_probs.astype("f8") if log else _probabilities(log_probs, exact=not negligible)
        shared = tokens, blank, arcs, first_arcs, weights if log else np.exp(weights), bands, ready, emitted
        scales, flows = np.empty(frames + 2), np.zeros(len(arcs))
        shares = np.zeros(log_probs.shape) if occupancy else None
        by_arc, by_state = np.zeros((2, len(arcs))), np.zeros((5, states))
        if log:
            by_arc[:] = by_state[:] = -np.inf
        score = _forward(*shared, scales, by_arc[0], by_state[0], log)
        emitting, waiting, holding, leaving = by_arc[1], by_state[1], by_state[2], by_state[3:]
        if score > -math.inf and _backward(
            *shared, scales, emitting, waiting, holding, leaving, flows, shares, 0.0 if log else negligible, log
        ):
            break
    if shares is not None:
        shares[:, blank] = 1 - shares.sum(axis=1)
    return Sums(score, flows, shares)


def _probabilities(log_probs: np.ndarray, exact: bool) -> np.ndarray:
    if not exact:  # single precision takes exponentials several times faster
        with suppress(FloatingPointError), np.errstate(under="raise"):
            return np.exp(log_probs)
    with np.errstate(under="ignore"):
        return np.exp(log_probs, dtype="f8")


@in_place
def _forward(
    tokens: np.ndarray,
    blank: int,
    arcs: np.ndarray,
    first_arcs: np.ndarray,
    weights: np.ndarray,
    bands: np.ndarray,
    ready: np.ndarray,
    emitted: np.ndarray | None,
    scales: np.ndarray,
    emitting: np.ndarray,  # paths whose latest frame is this arc's token
    waiting: np.ndarray,  # paths that will be in this state if the next frame is a blank
    log: bool | None,
) -> float:
    """Fill `ready`: for each time and state, the paths that can begin a token there, and a bound on all there.

    `scales` gets the factor that each frame was scaled by, and a last one that brings the total to one.
    """
    frames, states = len(tokens), len(first_arcs) - 1
    zero, one = (0.0, 1.0) if log is None else (-np.inf, 0.0)
    waiting[0], scales[0], score = one, one, 0.0
    for time in range(frames + 1):
        band, frame, scale, largest = bands[time], np.uint64(max(time - 1, 0)), scales[time], zero
        stay = _times(tokens[frame, blank], scale, log) if time else one
        for state in range(band.low, band.high):
            free, blocked, passing = _lift(_times(waiting[state], stay, log), log), zero, zero
            source, entering = EMPTY, zero
            for index in range(first_arcs[state], first_arcs[state + 1]):
                arc = arcs[index]
                if arc.token == EMPTY:
                    passing = _plus(passing, _times(_ready(ready, band, arc.source, zero), weights[index], log), log)
                elif time:
                    if arc.source != source:
                        source, entering = arc.source, _ready(ready, bands[frame], arc.source, zero)
                    value = _plus(emitting[index], _times(entering, weights[index], log), log)
                    value = _times(value, _times(tokens[frame, arc.token], scale, log), log)
                    value = emitting[index] = _lift(value, log)
                    if arc.gap:
                        blocked = _plus(blocked, value, log)
                    else:
                        free = _plus(free, value, log)
                    if emitted is not None:
                        emitted[time, index] = value
            at = np.uint64(band.offset + state - band.low)
            held = waiting[state] = _plus(free, blocked, log)
            ready[at, 0], ready[at, 1] = _plus(free, passing, log), _plus(held, passing, log)
            largest = max(largest, held)
        if time == frames:
            largest = _ready(ready, band, states - 1, zero)
        if not largest > (1 / _SAFE if log is None else zero):
            return -np.inf
        scales[time + 1] = 1 / largest if log is None else -largest
        score += math.log(largest) if log is None else largest
    return score


@in_place
def _backward(
    tokens: np.ndarray,
    blank: int,
    arcs: np.ndarray,
    first_arcs: np.ndarray,
    weights: np.ndarray,
    bands: np.ndarray,
    ready: np.ndarray,
    emitted: np.ndarray | None,
    scales: np.ndarray,
    emitting: np.ndarray,
    waiting: np.ndarray,
    holding: np.ndarray,  # the most that an arc into each state is emitting
    leaving: np.ndarray,  # by an arc from each state: at even times, and at odd ones
    flows: np.ndarray,
    shares: np.ndarray | None,
    negligible: float,
    log: bool | None,
) -> bool:
    """Run the forward pass in reverse, with the ways to finish in place of the ways to arrive.

    Fills `flows` and `shares`, and returns whether they can be trusted. Both directions are known here, so
    states that hold a `negligible` share of the paths are passed over.
    """
    frames = len(tokens)
    zero, one = (0.0, 1.0) if log is None else (-np.inf, 0.0)
    leaving[frames & 1, -1] = scales[-1]
    for time in range(frames, -1, -1):
        band, frame, scale, largest = bands[time], np.uint64(max(time - 1, 0)), scales[time], zero
        now, before = np.uint64(time & 1), np.uint64(1 - (time & 1))
        stay = _times(tokens[frame, blank], scale, log) if time else one
        for place in range(band.high - 1, band.low - 1, -1):
            state = np.uint64(place)
            free, held = leaving[now, state], waiting[state]
            either = _plus(free, held, log)
            leaving[now, state], waiting[state] = zero, _times(either, stay, log)
            most, stale = _plus(either, holding[state], log), holding[state] == zero
            largest, holding[state] = max(largest, most), zero
            if negligible and most * ready[np.uint64(band.offset + place - band.low), 1] < negligible:
                continue
            source, entering, gathered, longest = EMPTY, zero, zero, zero
            for index in range(first_arcs[state], first_arcs[state + np.uint64(1)]):
                arc, flow = arcs[index], zero
                if arc.token == EMPTY:
                    value = _times(free, weights[index], log)
                    flow = _times(value, _ready(ready, band, arc.source, zero), log)
                    _gather(leaving, now, band, arc.source, value, log)
                elif time:
                    if arc.source != source:
                        _gather(leaving, before, bands[frame], source, gathered, log)
                        source, entering, gathered = (arc.source, _ready(ready, bands[frame], arc.source, zero), zero)
                    value = _plus(zero if stale else emitting[index], held if arc.gap else either, log)
                    if emitted is not None and shares is not None:
                        shares[frame, arc.token] += _probability(_times(value, emitted[time, index], log), log)
                    value = emitting[index] = _times(value, _times(tokens[frame, arc.token], scale, log), log)
                    longest, value = max(longest, value), _times(value, weights[index], log)
                    gathered, flow = _plus(gathered, value, log), _times(value, entering, log)
                flows[index] += _probability(flow, log)
            _gather(leaving, before, bands[frame], source, gathered, log)
            holding[state] = longest
        if log is None and not largest * max(scale, 1.0) < _SAFE:
            return False
    return True


@inline
def _ready(ready: np.ndarray, band: np.record, state: int, zero: float) -> float:
    return ready[np.uint64(band.offset + state - band.low), 0] if band.low <= state < band.high else zero


@inline
def _gather(leaving: np.ndarray, row: int, band: np.record, state: int, value: float, log: bool | None) -> None:
    if band.low <= state < band.high:
        leaving[row, np.uint64(state)] = _plus(leaving[row, np.uint64(state)], value, log)


@inline
def log_add(a: float, b: float) -> float:
    high, low = max(a, b), min(a, b)
    if not low > high - 30:
        return high
    small = math.exp(low - high)
    return high + (small - small * small / 2 if small < 1e-5 else math.log1p(small))


@inline
def _plus(a: float, b: float, log: bool | None) -> float:
    return a + b if log is None else log_add(a, b)


@inline
def _times(a: float, b: float, log: bool | None) -> float:
    return a * b if log is None else a + b


@inline
def _lift(value: float, log: bool | None) -> float:
    return value + _FLOOR if log is None else value


@inline
def _probability(value: float, log: bool | None) -> float:
    return value if log is None else math.exp(value)
