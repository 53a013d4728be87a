"""The forward-backward kernel: the sum over all paths, and each arc's share of it.

It multiplies probabilities, rescaled in every frame. In the rare case that float64 cannot hold their range,
which it notices, the same code runs again on logarithms.
"""

import math
from typing import NamedTuple

import numpy as np

from ..jit import inline, kernel
from ..lattice.arcs import EMPTY

_SAFE = 1e280  # a forward value that underflowed matters only if its backward value is larger than this


class Sums(NamedTuple):
    score: float  # the log-probability of all paths together
    flows: np.ndarray  # [arcs] the probability that a path takes each arc
    occupancy: np.ndarray  # [T, V] the probability of each token in each frame, if it was asked for


def forward_backward(
    log_probs: np.ndarray,
    arcs: np.ndarray,
    blank: int,
    bands: np.ndarray | None = None,
    occupancy: bool = False,
) -> Sums:
    """Sum over the paths through `arcs`.

    `bands` [T + 1, 2] limits each time to a range of states; neither end may ever move back. Without it, the
    sum is exact.
    """
    frames, states = len(log_probs), int(arcs[-1]["target"]) + 1
    if bands is None:
        bands = np.tile([0, states], (frames + 1, 1))
    offsets = np.concatenate([[0], np.cumsum(bands[:, 1] - bands[:, 0])])
    first_arcs = np.searchsorted(arcs["target"], np.arange(states + 1, dtype="u4"))
    ready, emitted = np.empty(offsets[-1]), np.empty((frames + 1 if occupancy else 0, len(arcs)))
    for logarithmic in (False, True):
        convert = np.positive if logarithmic else np.exp
        tokens, weights = convert(log_probs, dtype="f8"), convert(arcs["weight"], dtype="f8")
        flows, shares = np.zeros(len(arcs)), np.zeros((frames if occupancy else 0, log_probs.shape[1]))
        graph = arcs, first_arcs, weights, bands, offsets
        scales, score = _forward(tokens, blank, *graph, ready, emitted, logarithmic)
        if score > -math.inf and _backward(
            tokens, blank, *graph, ready, emitted, scales, flows, shares, logarithmic
        ):
            break
    if occupancy:
        shares[:, blank] = 1 - shares.sum(axis=1)
    return Sums(score, flows, shares)


@inline
def _plus(a: float, b: float, logarithmic: bool) -> float:
    if not logarithmic:
        return a + b
    high, low = max(a, b), min(a, b)
    return high + math.log1p(math.exp(low - high)) if low > high - 40 else high


@inline
def _times(a: float, b: float, logarithmic: bool) -> float:
    return a + b if logarithmic else a * b


@inline
def _stored(
    ready: np.ndarray, bands: np.ndarray, offsets: np.ndarray, time: int, state: int, zero: float
) -> float:
    low = bands[np.uint64(time), 0]
    return (
        ready[np.uint64(offsets[np.uint64(time)] + state - low)]
        if low <= state < bands[np.uint64(time), 1]
        else zero
    )


@kernel
def _forward(
    tokens: np.ndarray,
    blank: int,
    arcs: np.ndarray,
    first_arcs: np.ndarray,
    weights: np.ndarray,
    bands: np.ndarray,
    offsets: np.ndarray,
    ready: np.ndarray,
    emitted: np.ndarray,
    log: bool,
) -> tuple[np.ndarray, float]:
    """Fill `ready`: for each time and state, the paths that can begin a token from there.

    Returns the factor that each frame was scaled by, and the score. A last factor brings the total to one.
    """
    frames, states = len(tokens), len(first_arcs) - 1
    zero, one = (-np.inf, 0.0) if log else (0.0, 1.0)
    emitting = np.full(len(arcs), zero)  # paths whose latest frame is this arc's token
    waiting = np.full(states, zero)  # paths that will be in this state if the next frame is a blank
    scales = np.full(frames + 2, one)
    waiting[0], score = one, 0.0
    for time in range(frames + 1):
        scale, largest = scales[time], zero
        row = tokens[max(time - 1, 0) : time].reshape(-1)
        stay = _times(row[blank], scale, log) if time else one
        for state in range(np.uint64(bands[time, 0]), np.uint64(bands[time, 1])):
            held = free = _times(waiting[state], stay, log)
            source, entering = -1, zero
            for index in range(np.uint64(first_arcs[state]), np.uint64(first_arcs[state + 1])):
                arc = arcs[index]
                if arc.token == EMPTY:
                    passing = _stored(ready, bands, offsets, time, arc.source, zero)
                    free = _plus(free, _times(passing, weights[index], log), log)
                elif time:
                    if arc.source != source:
                        source = np.int64(arc.source)
                        entering = _stored(ready, bands, offsets, time - 1, source, zero)
                    value = _plus(emitting[index], _times(entering, weights[index], log), log)
                    value = emitting[index] = _times(value, _times(row[arc.token], scale, log), log)
                    held = _plus(held, value, log)
                    if not arc.gap:
                        free = _plus(free, value, log)
                    if len(emitted):
                        emitted[time, index] = value
            waiting[state] = held
            ready[np.uint64(offsets[time] - bands[time, 0]) + state] = free
            largest = max(largest, held)
        if time == frames:
            largest = ready[-1]
        if not log and not largest > 1 / _SAFE or largest == zero:
            return scales, -np.inf
        scales[time + 1] = -largest if log else 1 / largest
        score += largest if log else math.log(largest)
    return scales, score


@kernel
def _backward(
    tokens: np.ndarray,
    blank: int,
    arcs: np.ndarray,
    first_arcs: np.ndarray,
    weights: np.ndarray,
    bands: np.ndarray,
    offsets: np.ndarray,
    ready: np.ndarray,
    emitted: np.ndarray,
    scales: np.ndarray,
    flows: np.ndarray,
    shares: np.ndarray,
    log: bool,
) -> bool:
    """Run the forward pass in reverse, with the ways to finish in place of the ways to arrive.

    Fills `flows` and `shares`, and returns whether they can be trusted.
    """
    frames, states = len(tokens), len(first_arcs) - 1
    zero, one = (-np.inf, 0.0) if log else (0.0, 1.0)
    emitting, waiting = np.full(len(arcs), zero), np.full(states, zero)
    leaving = np.full(states, zero)  # by an arc from this state, at the time in hand
    leaving[-1] = scales[-1]
    leaving_earlier = np.full(states, zero)
    for time in range(frames, -1, -1):
        scale, largest = scales[time], zero
        row = tokens[max(time - 1, 0) : time].reshape(-1)
        stay = _times(row[blank], scale, log) if time else one
        for place in range(bands[time, 1] - 1, bands[time, 0] - 1, -1):
            state = np.uint64(place)
            free, held = leaving[state], waiting[state]
            either = _plus(free, held, log)
            leaving[state], waiting[state] = zero, _times(either, stay, log)
            source, entering, gathered = -1, zero, zero
            for index in range(np.uint64(first_arcs[state]), np.uint64(first_arcs[state + 1])):
                arc = arcs[index]
                if arc.token == EMPTY:
                    value = _times(free, weights[index], log)
                    flow = _times(value, _stored(ready, bands, offsets, time, arc.source, zero), log)
                    if arc.source >= bands[time, 0]:
                        leaving[arc.source] = _plus(leaving[arc.source], value, log)
                elif time:
                    if arc.source != source:
                        _gather(leaving_earlier, bands, time - 1, source, gathered, log)
                        source, gathered = np.int64(arc.source), zero
                        entering = _stored(ready, bands, offsets, time - 1, source, zero)
                    value = _plus(emitting[index], held if arc.gap else either, log)
                    largest = max(largest, value)
                    if len(shares):
                        share = _times(value, emitted[time, index], log)
                        shares[time - 1, arc.token] += math.exp(share) if log else share
                    value = emitting[index] = _times(value, _times(row[arc.token], scale, log), log)
                    value = _times(value, weights[index], log)
                    gathered = _plus(gathered, value, log)
                    flow = _times(value, entering, log)
                else:
                    continue
                flows[index] += math.exp(flow) if log else flow
            _gather(leaving_earlier, bands, time - 1, source, gathered, log)
            largest = max(largest, either)
        if not log and not largest * max(scale, 1.0) < _SAFE:
            return False
        leaving, leaving_earlier = leaving_earlier, leaving
    return True


@inline
def _gather(leaving: np.ndarray, bands: np.ndarray, time: int, state: int, value: float, log: bool) -> None:
    if state >= 0 and bands[np.uint64(time), 0] <= state < bands[np.uint64(time), 1]:
        leaving[state] = _plus(leaving[state], value, log)
