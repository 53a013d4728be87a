"""The Viterbi kernel.

It goes through the lattice arc by arc, not frame by frame. A state's *profile* says, for each time, the least
cost of having reached it by then. Costs are relative to the blank, so waiting is free and profiles never rise.

Adding a frame's `waited` turns a cost into a *regret*: how far the path is behind taking each frame's best
token. Regret never shrinks. So a profile can be cut to the times at which its regret is under a ceiling, and if
a whole path comes in under that ceiling, it is the best one.
"""

import math
from typing import NamedTuple

import numpy as np

from ..lattice.arcs import EMPTY
from ..runtime.jit import in_place, inline
from .frames import Frames
from .paths import STEP

_ANYWHERE = np.empty((0, 2), np.int64)  # as a corridor

# A profile covers the times from `early` to before `late`, and keeps its last value from then on.
_SPAN = np.dtype([("early", "i8"), ("late", "i8"), ("offset", "i8"), ("first_arc", "i8")])
_RUN = np.dtype([("toll", "f8"), ("cost", "f8")])  # an optional token: what it costs to enter, and to be in
_ROUNDING = 1e-7


class Path(NamedTuple):
    steps: np.ndarray  # of STEP
    regret: float  # infinite if no path was found


class Sweep:
    """Sweeps one recording, always in the same memory: fresh memory can take longer than the search."""

    def __init__(self, frames: Frames) -> None:
        self.frames = frames
        self._runs, self._spare = np.empty(frames.log_probs.shape[1], _RUN), np.empty(len(frames.rows) + 2)
        self._profiles = self._spare[:0]

    def __call__(
        self,
        arcs: np.ndarray,
        sparse: float,
        *,
        ceiling: float = 1e300,
        corridor: np.ndarray = _ANYWHERE,
        origin: tuple[int, int, int] = (0, 0, 0),
    ) -> Path:
        """The best path that stays under `ceiling` and within `corridor`.

        It starts from `origin`: a state with no loop, a time, and the first arc into a later state.

        An optional arc that weighs no more than `sparse` is taken only where its token beats the blank. Without a
        prior that loses nothing.
        """
        (log_probs, rows, _), count = self.frames, len(arcs) - origin[2]
        spans = np.empty(arcs["target"][-1] + 2, _SPAN)
        room, regret = min(128 * count, 1 << 24) + 2 * len(rows) + 2, math.nan  # what is not written to costs nothing
        while math.isnan(regret):
            if len(self._profiles) < room:
                self._profiles = np.empty(2 * room)
            memory = self._profiles, spans, self._runs, self._spare
            regret = _fill(*self.frames, arcs, corridor, ceiling, sparse, origin, *memory)
            room = 2 * len(self._profiles)
        if regret == math.inf:
            return Path(np.empty(0, STEP), regret)
        steps = np.empty(count + len(rows), STEP)
        first = _trace(log_probs, rows, arcs, sparse, origin[0], spans, self._profiles, steps)
        return Path(steps[first:], regret)


@in_place
def _fill(
    log_probs: np.ndarray,
    rows: np.ndarray,
    chances: np.ndarray,
    arcs: np.ndarray,
    corridor: np.ndarray,
    ceiling: float,
    sparse: float,
    origin: tuple[int, int, int],
    profiles: np.ndarray,
    spans: np.ndarray,
    runs: np.ndarray,
    spare: np.ndarray,
) -> float:
    """Work out every state's profile, and return the final regret: NaN if `profiles` is too small."""
    frames, states = len(log_probs), len(spans) - 1
    first_state, first_time, index = origin
    used = 0
    for run in runs:
        run.toll = run.cost = np.inf
    for span in spans[:first_state]:
        span.early, span.late, span.offset = frames, 0, 0
    for state in range(first_state, states):
        if used + frames + 3 > len(profiles):
            return np.nan
        span, stop = spans[state], index
        early, earliest, latest = frames if state > first_state else first_time, 0, frames
        while stop < len(arcs) and arcs[np.uint64(stop)].target == state:
            source = spans[arcs[np.uint64(stop)].source]
            early = min(early, source.early) if arcs[np.uint64(stop)].source != state else early
            stop += 1
        if len(corridor):
            earliest, latest = corridor[arcs[index].unit, 0], corridor[arcs[index].unit, 1]

        # The profile is built in place, from the time `early` on. The first arc writes it, and others lower it.
        profile, size = profiles[used:], int(state == first_state)
        profile[0], span.first_arc = 0.0, index
        while index < stop:
            arc, count = arcs[np.uint64(index)], 1
            source = spans[arc.source]
            if arc.source == state:
                size = _loop(log_probs[early:latest, arc.token], rows[early:], ceiling, profile, size)
                earliest = 0  # the trace goes back through this profile's own beginning
            elif source.early < source.late:
                before = profiles[source.offset : source.offset + source.late - source.early]
                if _is_sparse(arc, sparse):
                    count = _offer(arcs[index:stop], sparse, runs, 0.0)
                    size = _extend(profile, size, source.late - early)
                    size = _take_chances(
                        chances, rows, before, source.early, runs, latest, ceiling, profile, size, early
                    )
                    _offer(arcs[index:stop], sparse, runs, np.inf)
                else:
                    shift = source.early - early + (arc.token != EMPTY) + arc.gap
                    after = spare if size else profile[shift:]
                    if arc.token == EMPTY:
                        length = _pass(before, arc.weight, after)
                    else:
                        column = log_probs[source.early : latest, arc.token]
                        length = _emit(column, rows[source.early :], before, arc.weight, ceiling, after)
                    if size:
                        size = _lower(profile, size, shift, spare[:length])
                    elif length:
                        size = _extend(profile, 0, shift) + length
            index += count

        begin, end = _cut(profile, size, rows[early : latest + 1], earliest - early, ceiling)
        span.early, span.late, span.offset = (
            (early + begin, early + end, used + begin) if begin < end else (frames, 0, 0)
        )
        used += end
    spans[states].first_arc = index
    return _cost_at(profiles, spans[states - 1], frames) + rows[frames].waited


@inline
def _pass(before: np.ndarray, weight: float, after: np.ndarray) -> int:
    """Follow an arc that takes no frame. Returns the length of the profile that it gives."""
    for at in range(len(before)):
        after[at] = before[at] - weight
    return len(before)


@inline
def _emit(
    column: np.ndarray, rows: np.ndarray, before: np.ndarray, weight: float, ceiling: float, after: np.ndarray
) -> int:
    """Follow an arc whose token may begin in any frame, and last any number of them."""
    run = least = np.inf
    length = min(len(before), len(column))
    for at in range(length):
        run = _less(run, before[at]) + (rows[at].blank - column[at])
        least = _less(least, run)
        after[at] = least - weight
    while length < len(column) and run - weight + rows[np.uint64(length)].waited <= ceiling:
        run += rows[np.uint64(length)].blank - column[np.uint64(length)]
        least = _less(least, run)
        after[np.uint64(length)] = least - weight
        length += 1
    return length


@inline
def _take_chances(
    chances: np.ndarray,
    rows: np.ndarray,
    before: np.ndarray,
    first_frame: int,
    runs: np.ndarray,
    latest: int,
    ceiling: float,
    profile: np.ndarray,
    size: int,
    early: int,
) -> int:
    """Follow all the optional tokens on offer at once. One is only worth taking where it beats the blank."""
    at, stop = rows[first_frame].first_chance, rows[min(first_frame + len(before) - 1, latest)].first_chance
    least = before[-1]
    for chance in chances[at:stop]:
        cost = _take(chance, runs[chance.token], before[np.uint64(chance.frame - first_frame)])
        time = np.uint64(chance.frame + 1 - early)
        profile[time], least = _less(cost, profile[time]), _less(least, cost)
    cost = np.inf
    for time in range(np.uint64(size)):
        cost = profile[time] = _less(cost, profile[time])
    for chance in chances[max(at, stop) :]:  # a token can be held past the end of the profile that it began in
        if chance.frame >= latest or least + rows[chance.frame].waited > ceiling:
            break
        size = _extend(profile, size, chance.frame + 2 - early)
        cost = _take(chance, runs[chance.token], before[-1])
        least = _less(least, cost)
        for time in range(np.uint64(chance.frame + 1 - early), np.uint64(size)):
            profile[time] = _less(cost, profile[time])
    return size


@inline
def _take(chance: np.record, run: np.record, entry: float) -> float:
    cost = run.cost = _less(run.cost + chance.bridge, entry + run.toll) + chance.cost
    return cost


@inline
def _is_sparse(arc: np.record, sparse: float) -> bool:
    return arc.optional and arc.weight <= sparse and not arc.gap


@inline
def _offer(arcs: np.ndarray, sparse: float, runs: np.ndarray, toll: float) -> int:
    """Open or close the optional arcs that run beside the first one, and count them."""
    for count in range(len(arcs)):
        arc = arcs[count]
        if arc.source != arcs[0].source or not _is_sparse(arc, sparse):
            return count
        runs[arc.token].toll, runs[arc.token].cost = toll - arc.weight, np.inf
    return len(arcs)


@inline
def _loop(column: np.ndarray, rows: np.ndarray, ceiling: float, profile: np.ndarray, size: int) -> int:
    """Follow an arc from a state to itself, as often as it pays."""
    for at in range(len(column) if size else 0):
        if at + 1 >= size and profile[at] + rows[at].waited > ceiling:
            break
        cost = profile[at] + _less(rows[at].blank - column[at], 0.0)
        profile[at + 1] = _less(cost, profile[at + 1]) if at + 1 < size else cost
        size = max(size, at + 2)
    return size


@inline
def _lower(profile: np.ndarray, size: int, shift: int, other: np.ndarray) -> int:
    """Take the lesser of two profiles, of which `other` begins `shift` frames later."""
    if len(other):
        size = _extend(profile, size, shift + len(other))
        both, rest = profile[shift:], profile[shift + len(other) : size]
        for at in range(len(other)):
            both[at] = _less(other[at], both[at])
        for at in range(len(rest)):
            rest[at] = _less(other[-1], rest[at])
    return size


@inline
def _extend(profile: np.ndarray, size: int, wanted: int) -> int:
    last = profile[np.uint64(size - 1)] if size else np.inf
    while size < wanted:
        profile[np.uint64(size)] = last
        size += 1
    return size


@inline
def _cut(profile: np.ndarray, size: int, rows: np.ndarray, earliest: int, ceiling: float) -> tuple[int, int]:
    """The part of a profile, continued by waiting, that lies in the corridor and under the ceiling."""
    begin, end = max(earliest, 0), min(size, len(rows))
    last = profile[np.uint64(end - 1)] if end else np.inf
    while end < len(rows) and last + rows[np.uint64(end)].waited <= ceiling:
        profile[np.uint64(end)] = last
        end += 1
    while begin < end and profile[np.uint64(begin)] + rows[np.uint64(begin)].waited > ceiling:
        begin += 1
    while begin < end and profile[np.uint64(end - 1)] + rows[np.uint64(end - 1)].waited > ceiling:
        end -= 1
    return begin, end


@in_place
def _trace(
    log_probs: np.ndarray,
    rows: np.ndarray,
    arcs: np.ndarray,
    sparse: float,
    first_state: int,
    spans: np.ndarray,
    profiles: np.ndarray,
    steps: np.ndarray,
) -> int:
    """Fill `steps` from its end. Finding the few steps again costs less than noting every step in the sweep."""
    state, time, first = len(spans) - 2, len(log_probs), len(steps)
    while state > first_state:
        span = spans[state]
        time = min(time, span.late - 1)
        cost = _cost_at(profiles, span, time)
        while time > span.early and profiles[np.uint64(span.offset + time - 1 - span.early)] == cost:
            time -= 1
        first -= 1
        step, incoming, reach = steps[first], arcs[span.first_arc : spans[state + 1].first_arc], 4
        while not _explain(log_probs, rows, incoming, sparse, spans, profiles, time, reach, cost, step):
            # Look at longer runs, and then at arrivals from before the corridor.
            time, reach = (time, 8 * reach) if reach < time else (time - 1, reach)
            if time < 0:
                raise AssertionError("a profile has a cost that no arc explains")
        step.arc += span.first_arc
        state, time = np.int64(arcs[step.arc].source), np.int64(step.start)
    return first


@inline
def _explain(
    log_probs: np.ndarray,
    rows: np.ndarray,
    arcs: np.ndarray,
    sparse: float,
    spans: np.ndarray,
    profiles: np.ndarray,
    time: int,
    reach: int,
    cost: float,
    step: np.record,
) -> bool:
    """Find which of `arcs` arrives at `time` with this cost, after at most `reach` frames of its token."""
    cost += _ROUNDING * (1 + abs(cost) * 1e-5)
    for index in range(len(arcs)):
        arc = arcs[index]
        end, run, score = time - arc.gap, -np.float64(arc.weight), 0.0
        if arc.token == EMPTY:
            if run + _cost_at(profiles, spans[arc.source], end) <= cost:
                step.arc, step.start, step.end, step.score = index, end, end, 0.0
                return True
            continue
        for start in range(end - 1, max(end - 1 - reach, -1), -1):
            value = log_probs[np.uint64(start), arc.token]
            run, score = run + (rows[np.uint64(start)].blank - value), score + value
            if _is_sparse(arc, sparse) and run + arc.weight >= 0:
                break
            if run + _cost_at(profiles, spans[arc.source], start) <= cost:
                step.arc, step.start, step.end, step.score = index, start, end, score
                return True
    return False


@inline
def _cost_at(profiles: np.ndarray, span: np.record, time: int) -> float:
    time = min(time, span.late - 1)
    return profiles[np.uint64(span.offset + time - span.early)] if time >= span.early else np.inf


@inline
def _less(a: float, b: float) -> float:
    """`min` in one instruction, without its care for NaN."""
    return a if a < b else b
