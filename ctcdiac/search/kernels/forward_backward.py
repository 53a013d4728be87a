"""Forward-backward: the sum over all paths, and each arc's share of it.

With p[v] for token v's probability in a frame, and a prime for the time after it, an arc a from r to s has:

    emitting'[a] = (emitting[a] + ready[r] * weight[a]) * p[token]     paths whose last frame is a's token
    waiting'[s]  = waiting[s] * p[blank] + the sum of emitting'[a]     paths that a blank would keep in s
    ready'[s]    = the same without the arcs that need a blank, plus ready'[r] * weight[a] for each empty arc

The backward pass is this one transposed: each array holds the ways to finish, where it held the ways to arrive.
An arc's share is the product of the two. Each frame is scaled so that its largest value is one. In the rare case
that float64 cannot hold the range, which the kernels notice, the same code runs on logarithms. Its `log` argument
is None or True, so that Numba compiles each case by itself, when it is first needed.

Given a *guide*, which is a good path, the forward pass keeps to a band: the states that are within some depth of the
guide's value. What falls out of it could still win later, as when a line of a refrain is left out at an earlier turn.
So the backward pass also follows whatever finishes about as well as the guide, outside the band too. If any state
finishes well enough to make up for the depth, the band is made deeper at that time, and both passes run again.
"""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ...lattice.graph import EMPTY
from ...runtime.jit import in_place, inline, record, signed, unsigned

BAND = record(  # for one time
    first="u4",  # given: the guide's state, and the one after the last that it reaches by the next time
    end="u4",
    depth="f8",  # given: how many nats the guide may yet lose to a rival
    low="u4",  # the states that were looked at; neither end ever falls
    high="u4",
    offset="i8",  # where their forward values are kept
    guide="f8",  # the forward value of the guide's state
    floor="f8",  # and the most that a state outside the band had
    scale="f8",  # what the next frame is scaled by; at the last time, a factor that brings the total to one
)
_STATE = record(first_bundle="u4", furthest="u4")  # the last state that it has an arc to
# Arcs side by side, with one source and one target. An empty arc is a bundle by itself.
_BUNDLE = record(source="u4", first="u4", end="u4", is_empty="u2", needs_blank="u2")

# Every forward value is raised by `_LIFT`, so that no path vanishes from sight. That shows in the sums only where a
# backward value is larger than `_SAFE`.
_LIFT, _LEAST_FLOOR, _SAFE = 1e-260, 1e-250, 1e245
# In nats under all paths together: what the forward pass leaves out, and what it must surely not have left out.
_DEPTH, _LEAST_DEPTH = 18.0, 9.0
_NEGLIGIBLE = 25.0  # the same for the backward pass, which knows each state's share
_RIVAL = 7.0  # how far it follows a state that finishes worse than the guide
_USUAL_WIDTH, _MOST_CELLS = 64, 1 << 26  # 1 GB


class Sums(NamedTuple):
    score: float  # the log-probability of all paths together
    flows: np.ndarray  # [arcs] the probability that a path takes each arc
    occupancy: np.ndarray | None  # [frames, tokens] the probability of each token in each frame


class _Trellis(NamedTuple):
    frames: np.ndarray  # [frames, tokens] probabilities
    blank: int
    states: np.ndarray  # [states + 1] of _STATE
    bundles: np.ndarray  # of _BUNDLE, by target
    tokens: np.ndarray  # [arcs]
    by_arc: np.ndarray  # [3, arcs] the weights as probabilities, `emitting`, and the flows
    by_state: np.ndarray  # [4, states] `waiting`, and what else the backward pass needs
    bands: np.ndarray  # [frames + 1] of BAND
    ready: np.ndarray  # [each band's states, 2] `ready`, and a bound on all the paths in that state
    reach: int  # no state that is further than this from the guide widens a band


class _Occupancy(NamedTuple):
    emitted: np.ndarray  # [frames + 1, arcs] the forward pass's `emitting`
    shares: np.ndarray  # [frames, tokens]


def forward_backward(
    log_probs: np.ndarray, arcs: np.ndarray, blank: int, bands: np.ndarray | None = None, occupancy: bool = False
) -> Sums:
    """Sum over the paths through `arcs`: all of them, or those that `bands` [frames + 1] lead to."""
    times, count, is_exact = len(log_probs) + 1, int(arcs["target"][-1]) + 1, bands is None
    if bands is None:
        bands = np.zeros(times, BAND)
        bands["end"] = count
    graph = np.empty(count + 1, _STATE), np.empty(len(arcs), _BUNDLE), np.empty(len(arcs), np.uint32)
    by_arc, by_state = np.empty((3, len(arcs))), np.empty((4, count))
    room, reach = times * (count if is_exact else min(count, _USUAL_WIDTH)), count
    for log in (None, True):
        frames = log_probs.astype("f8") if log else _probabilities(log_probs, is_exact)
        _bundle(arcs, *graph, by_arc[0], bool(log))
        kept = _Occupancy(np.empty((times, len(arcs))), np.zeros(log_probs.shape)) if occupancy else None
        while True:
            trellis = _Trellis(frames, blank, *graph, by_arc, by_state, bands, np.empty((room + count, 2)), reach)[:]
            score = _forward(trellis, kept, log)
            if score == math.inf:  # out of room; past all the room there is, only narrower bands are left
                reach = reach if room < _MOST_CELLS else min(reach, 4 * room // times) // 2
                room = max(min(times * count, _MOST_CELLS), room + room // 8)
            elif score == -math.inf or (outcome := _backward(trellis, kept, is_exact, log)) == _OUT_OF_RANGE:
                break
            elif outcome == _DONE:
                if kept:
                    kept.shares[:, blank] = 1 - kept.shares.sum(axis=1)
                return Sums(score, by_arc[2], kept.shares if kept else None)
    return Sums(-math.inf, np.zeros(len(arcs)), None)


_DONE, _DEEPENED, _OUT_OF_RANGE = range(3)


def _probabilities(log_probs: np.ndarray, exact: bool) -> np.ndarray:
    if not exact:  # single precision takes exponentials several times faster
        with suppress(FloatingPointError), np.errstate(under="raise"):
            return np.exp(log_probs)
    with np.errstate(under="ignore"):
        return np.exp(log_probs, dtype="f8")


@in_place
def _bundle(
    arcs: np.ndarray, states: np.ndarray, bundles: np.ndarray, tokens: np.ndarray, weights: np.ndarray, log: bool
) -> None:
    count = index = 0
    for state in range(len(states)):
        states[state].first_bundle, states[state].furthest = count, state
        while index < len(arcs) and arcs[index].target == state:
            first, bundle = arcs[index], bundles[count]
            bundle.source, bundle.first = first.source, index
            bundle.is_empty, bundle.needs_blank = first.token == EMPTY, first.needs_blank
            for arc in arcs[index : index + 1 if bundle.is_empty else len(arcs)]:
                if (arc.source, arc.target, arc.needs_blank) != (first.source, first.target, first.needs_blank):
                    break
                if arc.token == EMPTY and not bundle.is_empty:
                    break
                tokens[index], weights[index] = arc.token, arc.weight if log else math.exp(np.float64(arc.weight))
                index += 1
            bundle.end, states[first.source].furthest = index, state
            count += 1


@in_place(fastmath={"contract"})
def _forward(trellis: _Trellis, occupancy: _Occupancy | None, log: bool | None) -> float:
    """Fill in `ready` and the bands, and return the score: -inf if the paths vanish, and inf if `ready` is full."""
    frames, blank, states, bundles, tokens, by_arc, by_state, bands, ready, reach = trellis
    weights, emitting, waiting = by_arc[0], by_arc[1], by_state[0]
    zero, one = (0.0, 1.0) if log is None else (-np.inf, 0.0)
    _fill(emitting, zero)
    _fill(waiting, zero)
    waiting[0], scale, score = one, one, 0.0
    low, high, offset = 0, 1, 0
    for time, band in enumerate(bands):
        if offset + len(waiting) > len(ready):
            return np.inf
        before, row = bands[unsigned(max(time - 1, 0))], frames[unsigned(max(time - 1, 0))]
        stay, largest = _times(row[blank], scale, log) if time else one, zero
        high = max(high, signed(band.end))
        band.low, band.high, band.offset = low, len(waiting), offset
        band.guide, floor, state = zero, np.inf, unsigned(low)
        while state < high:
            free, blocked, passing = _lift(_times(waiting[state], stay, log), log), zero, zero
            for at in range(states[state].first_bundle, states[state + unsigned(1)].first_bundle):
                bundle = bundles[at]
                if bundle.is_empty:
                    passing = _plus(
                        passing, _times(_ready(ready, band, bundle.source, zero), weights[bundle.first], log), log
                    )
                elif time:
                    entering, total = _ready(ready, before, bundle.source, zero), zero
                    for arc in range(bundle.first, bundle.end):
                        value = _plus(emitting[arc], _times(entering, weights[arc], log), log)
                        value = emitting[arc] = _lift(_times(value, _times(row[tokens[arc]], scale, log), log), log)
                        total = _plus(total, value, log)
                        if occupancy is not None:
                            occupancy.emitted[time, arc] = value
                    if bundle.needs_blank:
                        blocked = _plus(blocked, total, log)
                    else:
                        free = _plus(free, total, log)
            held = waiting[state] = _plus(free, blocked, log)
            every, largest = _plus(held, passing, log), max(largest, held)
            ready[unsigned(offset), 0], ready[unsigned(offset), 1] = _plus(free, passing, log), every
            if state == band.first:
                band.guide = held
                floor = band.floor = _floor(held, band.depth + _DEPTH, log)
            if (every > floor or state < band.first) and state < band.end + reach:
                high = max(high, signed(states[state].furthest) + 1)
            state, offset = state + unsigned(1), offset + 1
        band.high = high
        while low < band.first and (low + reach < band.first or not ready[band.offset + low - band.low, 1] > floor):
            low += 1
        if time == len(frames):
            largest = ready[offset - 1, 0]
        if not largest > (1 / _SAFE if log is None else zero):
            return -np.inf
        scale = band.scale = 1 / largest if log is None else -largest
        score += math.log(largest) if log is None else largest
    return score


@in_place(fastmath={"contract"})
def _backward(trellis: _Trellis, occupancy: _Occupancy | None, is_exact: bool, log: bool | None) -> int:
    """Fill in the flows and the occupancy, and say whether they can be trusted.

    Both directions are known here, so their product bounds a state's share of all paths. `holding` has the sum of
    `emitting` over the arcs into each state, and `leaving` is the transpose of `ready`: at even times, and at odd ones.
    """
    frames, blank, states, bundles, tokens, by_arc, by_state, bands, ready, reach = trellis
    weights, emitting, flows, waiting, holding = by_arc[0], by_arc[1], by_arc[2], by_state[0], by_state[1]
    zero, one = (0.0, 1.0) if log is None else (-np.inf, 0.0)
    negligible = zero if is_exact else _from_log(-_NEGLIGIBLE, log)
    _fill(flows, 0.0)
    for values in by_state:
        _fill(values, zero)
    by_state[2 + len(frames) % 2, -1] = bands[-1].scale
    bottom, top, outcome = len(waiting) - 1, len(waiting) - 1, _DONE
    for time in range(len(frames), -1, -1):
        band, frame = bands[unsigned(time)], unsigned(max(time - 1, 0))
        before, row, leaving, left = bands[frame], frames[frame], by_state[2 + (time & 1)], by_state[3 - (time & 1)]
        scale = before.scale if time else one
        stay, largest = _times(row[blank], scale, log) if time else one, zero
        rival = _times(band.guide, _from_log(_RIVAL - _NEGLIGIBLE, log), log)
        place, top = top, 0
        while place >= bottom:
            state, place = unsigned(place), place - 1
            free, held, holds = leaving[state], waiting[state], holding[state]
            either = _plus(free, held, log)
            most = _plus(either, holds, log)
            largest = max(largest, most)
            leaving[state] = waiting[state] = holding[state] = zero
            arrived = ready[unsigned(band.offset + place + 1 - band.low), 1] if band.low <= state < band.high else zero
            if not _times(most, max(arrived, rival if abs(place - band.first) <= reach else zero), log) > negligible:
                continue
            top, waiting[state], total = max(top, place + 1), _times(either, stay, log), zero
            for at in range(states[state].first_bundle, states[state + unsigned(1)].first_bundle):
                bundle = bundles[at]
                bottom = min(bottom, signed(bundle.source))
                if bundle.is_empty:
                    value = _times(free, weights[bundle.first], log)
                    leaving[bundle.source] = _plus(leaving[bundle.source], value, log)
                    flows[bundle.first] += _probability(
                        _times(value, _ready(ready, band, bundle.source, zero), log), log
                    )
                elif time:
                    entering, gathered = _ready(ready, before, bundle.source, zero), zero
                    ending = held if bundle.needs_blank else either
                    for arc in range(bundle.first, bundle.end):
                        value = _plus(emitting[arc] if holds > zero else zero, ending, log)
                        if occupancy is not None:
                            share = _times(value, occupancy.emitted[time, arc], log)
                            occupancy.shares[frame, tokens[arc]] += _probability(share, log)
                        value = emitting[arc] = _times(value, _times(row[tokens[arc]], scale, log), log)
                        total, value = _plus(total, value, log), _times(value, weights[arc], log)
                        gathered = _plus(gathered, value, log)
                        flows[arc] += _probability(_times(value, entering, log), log)
                    left[bundle.source] = _plus(left[bundle.source], gathered, log)
            holding[state] = total
        if log is None and not largest * max(scale, 1.0) < _SAFE:
            return _OUT_OF_RANGE
        if not is_exact and _times(largest, band.floor, log) > _from_log(-_LEAST_DEPTH, log):
            band.depth, outcome = math.log(largest * band.guide) if log is None else largest + band.guide, _DEEPENED
    return outcome


@inline
def _ready(ready: np.ndarray, band: np.record, state: int, zero: float) -> float:
    return ready[unsigned(band.offset + state - band.low), 0] if band.low <= state < band.high else zero


@inline
def _floor(guide: float, depth: float, log: bool | None) -> float:
    return max(guide * math.exp(-depth), _LEAST_FLOOR) if log is None else guide - depth


@inline
def _fill(values: np.ndarray, value: float) -> None:
    for at in range(len(values)):  # quicker to compile than a slice
        values[at] = value


@inline
def _from_log(value: float, log: bool | None) -> float:
    return math.exp(value) if log is None else value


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
    return value + _LIFT if log is None else value


@inline
def _probability(value: float, log: bool | None) -> float:
    return value if log is None else math.exp(value)
