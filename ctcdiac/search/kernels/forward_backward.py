"""Forward-backward: the sum over all paths, and each arc's share of it.

With p[v] for token v's probability in a frame, and a prime for the time after it, an arc a from r to s has:

    emitting'[a] = (emitting[a] + ready[r] * weight[a]) * p[token]     paths whose last frame is a's token
    waiting'[s]  = waiting[s] * p[blank] + the sum of emitting'[a]     paths that a blank would keep in s
    ready'[s]    = the same without the arcs that need a blank, plus ready'[r] * weight[a] for each empty arc

The backward pass is this one transposed: each array holds the ways to finish, where it held the ways to arrive.
An arc's share is the product of the two. Each frame is scaled so that its largest value is one. In the rare case
that float64 cannot hold the range, which the kernels notice, the same code runs on logarithms. Its `log` argument
is None or True, so that Numba compiles each case by itself, when it is first needed.
"""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ...lattice.graph import EMPTY
from ...runtime.jit import in_place, inline, record, unsigned

# The states that are looked at for one time, and where their forward values are kept. Neither end ever falls.
BAND = record(low="u4", high="u4", offset="i8")

# Every forward value is raised by `_FLOOR`, so that no path vanishes from sight. That shows in the sums only where a
# backward value is larger than `_SAFE`.
_FLOOR, _SAFE = 1e-260, 1e245
_NEGLIGIBLE = 1e-11  # a share of all paths; within bands, the backward pass drops states that hold less


class Sums(NamedTuple):
    score: float  # the log-probability of all paths together
    flows: np.ndarray  # [arcs] the probability that a path takes each arc
    occupancy: np.ndarray | None  # [frames, tokens] the probability of each token in each frame


class _Trellis(NamedTuple):
    tokens: np.ndarray  # [frames, tokens] probabilities
    blank: int
    arcs: np.ndarray
    first_arcs: np.ndarray  # [states + 1] the first arc into each
    weights: np.ndarray  # [arcs] probabilities
    bands: np.ndarray  # [frames + 1] of BAND
    ready: np.ndarray  # [each band's states, 2] `ready`, and a bound on all the paths in that state
    scales: np.ndarray  # [frames + 2] what each frame was scaled by, and a last factor that brings the total to one


class _Betas(NamedTuple):
    emitting: np.ndarray  # [arcs]
    waiting: np.ndarray  # [states]
    holding: np.ndarray  # [states] the largest `emitting` of the arcs into each
    leaving: np.ndarray  # [2, states] the transpose of `ready`: at even times, and at odd ones


class _Occupancy(NamedTuple):
    emitted: np.ndarray  # [frames + 1, arcs] the forward pass's `emitting`
    shares: np.ndarray  # [frames, tokens]


def forward_backward(
    log_probs: np.ndarray, arcs: np.ndarray, blank: int, bands: np.ndarray | None = None, occupancy: bool = False
) -> Sums:
    """Sum over the paths through `arcs`: exactly, or within `bands` [frames + 1]."""
    frames, states = len(log_probs), int(arcs["target"][-1]) + 1
    negligible = 0.0 if bands is None else _NEGLIGIBLE
    if bands is None:
        bands = np.zeros(frames + 1, BAND)
        bands["high"], bands["offset"] = states, states * np.arange(frames + 1)
    first_arcs = arcs["target"].searchsorted(np.arange(states + 1, dtype="u4")).view("u8")
    ready = np.empty((bands["offset"][-1] + states, 2))
    for log in (None, True):
        weights = arcs["weight"].astype("f8")
        tokens = log_probs.astype("f8") if log else _probabilities(log_probs, exact=not negligible)
        scales, flows = np.empty(frames + 2), np.zeros(len(arcs))
        trellis = _Trellis(tokens, blank, arcs, first_arcs, weights if log else np.exp(weights), bands, ready, scales)
        kept = _Occupancy(np.empty((frames + 1, len(arcs))), np.zeros(log_probs.shape)) if occupancy else None
        by_arc, by_state = np.zeros((2, len(arcs))), np.zeros((5, states))
        if log:
            by_arc[:] = by_state[:] = -np.inf
        score = _forward(trellis[:], by_arc[0], by_state[0], kept, log)
        betas = _Betas(by_arc[1], by_state[1], by_state[2], by_state[3:])
        if score > -math.inf and _backward(trellis[:], betas[:], flows, kept, 0.0 if log else negligible, log):
            break
    if kept:
        kept.shares[:, blank] = 1 - kept.shares.sum(axis=1)
    return Sums(score, flows, kept.shares if kept else None)


def _probabilities(log_probs: np.ndarray, exact: bool) -> np.ndarray:
    if not exact:  # single precision takes exponentials several times faster
        with suppress(FloatingPointError), np.errstate(under="raise"):
            return np.exp(log_probs)
    with np.errstate(under="ignore"):
        return np.exp(log_probs, dtype="f8")


@in_place
def _forward(
    trellis: _Trellis, emitting: np.ndarray, waiting: np.ndarray, occupancy: _Occupancy | None, log: bool | None
) -> float:
    """Fill in `ready` and `scales`, and return the score: -inf if the paths vanish."""
    tokens, blank, arcs, first_arcs, weights, bands, ready, scales = trellis
    frames, states = len(tokens), len(first_arcs) - 1
    zero, one = (0.0, 1.0) if log is None else (-np.inf, 0.0)
    waiting[0], scales[0], score = one, one, 0.0
    for time in range(frames + 1):
        band, frame, scale, largest = bands[time], unsigned(max(time - 1, 0)), scales[time], zero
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
                    if arc.needs_blank:
                        blocked = _plus(blocked, value, log)
                    else:
                        free = _plus(free, value, log)
                    if occupancy is not None:
                        occupancy.emitted[time, index] = value
            at = unsigned(band.offset + state - band.low)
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
    trellis: _Trellis,
    betas: _Betas,
    flows: np.ndarray,
    occupancy: _Occupancy | None,
    negligible: float,
    log: bool | None,
) -> bool:
    """Fill in `flows` and the occupancy, and return whether they can be trusted.

    Both directions are known here, so their product bounds a state's share of all paths, and each state that is
    passed over takes less than `negligible` from the sums.
    """
    tokens, blank, arcs, first_arcs, weights, bands, ready, scales = trellis
    emitting, waiting, holding, leaving = betas
    frames = len(tokens)
    zero, one = (0.0, 1.0) if log is None else (-np.inf, 0.0)
    leaving[frames & 1, -1] = scales[-1]
    for time in range(frames, -1, -1):
        band, frame, scale, largest = bands[time], unsigned(max(time - 1, 0)), scales[time], zero
        now, before = unsigned(time & 1), unsigned(1 - (time & 1))
        stay = _times(tokens[frame, blank], scale, log) if time else one
        for place in range(band.high - 1, band.low - 1, -1):
            state = unsigned(place)
            free, held = leaving[now, state], waiting[state]
            either = _plus(free, held, log)
            leaving[now, state], waiting[state] = zero, _times(either, stay, log)
            most, was_dropped = _plus(either, holding[state], log), holding[state] == zero
            largest, holding[state] = max(largest, most), zero
            if negligible and most * ready[unsigned(band.offset + place - band.low), 1] < negligible:
                continue
            source, entering, gathered, most_held = EMPTY, zero, zero, zero
            for index in range(first_arcs[state], first_arcs[state + unsigned(1)]):
                arc, flow = arcs[index], zero
                if arc.token == EMPTY:
                    value = _times(free, weights[index], log)
                    flow = _times(value, _ready(ready, band, arc.source, zero), log)
                    _add_leaving(leaving, now, band, arc.source, value, log)
                elif time:
                    if arc.source != source:
                        _add_leaving(leaving, before, bands[frame], source, gathered, log)
                        source, entering, gathered = (arc.source, _ready(ready, bands[frame], arc.source, zero), zero)
                    value = _plus(zero if was_dropped else emitting[index], held if arc.needs_blank else either, log)
                    if occupancy is not None:
                        share = _times(value, occupancy.emitted[time, index], log)
                        occupancy.shares[frame, arc.token] += _probability(share, log)
                    value = emitting[index] = _times(value, _times(tokens[frame, arc.token], scale, log), log)
                    most_held, value = max(most_held, value), _times(value, weights[index], log)
                    gathered, flow = _plus(gathered, value, log), _times(value, entering, log)
                flows[index] += _probability(flow, log)
            _add_leaving(leaving, before, bands[frame], source, gathered, log)
            holding[state] = most_held
        if log is None and not largest * max(scale, 1.0) < _SAFE:
            return False
    return True


@inline
def _ready(ready: np.ndarray, band: np.record, state: int, zero: float) -> float:
    return ready[unsigned(band.offset + state - band.low), 0] if band.low <= state < band.high else zero


@inline
def _add_leaving(leaving: np.ndarray, row: int, band: np.record, state: int, value: float, log: bool | None) -> None:
    if band.low <= state < band.high:
        leaving[row, unsigned(state)] = _plus(leaving[row, unsigned(state)], value, log)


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
