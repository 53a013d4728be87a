"""The Viterbi kernel.

It goes through the lattice arc by arc, not frame by frame. A state's *profile* says, for each time, the least
cost of having reached it by then. Costs are relative to the blank, so waiting is free and profiles never rise.

Adding `Frames.waited` turns a cost into a *regret*: how far the path is behind taking each frame's best token.
Regret never shrinks. So a profile can be cut to the times at which its regret is under a ceiling, and if a
whole path comes in under that ceiling, it is the best one.
"""

import numpy as np

from ..jit import inline, kernel
from ..lattice.arcs import EMPTY

# One arc of a path: its frames, from `start` to before `end`, and its token's log-probability over them.
STEP = np.dtype([("arc", "i4"), ("start", "i4"), ("end", "i4"), ("score", "f4")])

# A profile covers the times from `early` to before `late`, and keeps its last value from then on.
_SPAN = np.dtype([("early", "i8"), ("late", "i8"), ("offset", "i8"), ("first_arc", "i8")])
_ROUNDING = 1e-7


@kernel
def sweep(
    log_probs: np.ndarray,
    blanks: np.ndarray,
    waited: np.ndarray,
    chances: np.ndarray,
    optional_rows: np.ndarray,
    arcs: np.ndarray,
    corridor: np.ndarray,
    ceiling: float,
    profiles: np.ndarray,
) -> tuple[np.ndarray, float, float]:
    """The best path that stays under `ceiling`, and within `corridor` unless that is empty.

    Returns its steps, its regret and its score. The regret is infinite if there is no such path, and NaN if
    `profiles` has too little room.
    """
    frames, states = len(log_probs), arcs[-1].target + 1
    spans, cursors, arrivals = (
        np.empty(states + 1, _SPAN),
        np.empty(len(chances), np.int64),
        np.empty(frames + 3),
    )
    cost = _fill(
        log_probs,
        blanks,
        waited,
        chances,
        optional_rows,
        arcs,
        corridor,
        ceiling,
        profiles,
        spans,
        cursors,
        arrivals,
    )
    path = np.empty(states + frames, STEP)
    first = _trace(log_probs, blanks, arcs, spans, profiles, path) if cost < np.inf else len(path)
    score = -cost
    for value in blanks:
        score += value
    return path[first:], cost + waited[frames], score


@inline
def _fill(
    log_probs: np.ndarray,
    blanks: np.ndarray,
    waited: np.ndarray,
    chances: np.ndarray,
    optional_rows: np.ndarray,
    arcs: np.ndarray,
    corridor: np.ndarray,
    ceiling: float,
    profiles: np.ndarray,
    spans: np.ndarray,
    cursors: np.ndarray,
    arrivals: np.ndarray,
) -> float:
    """Work out every state's profile, and return the last one's final cost."""
    frames, states = len(log_probs), len(spans) - 1
    for row in range(len(cursors)):
        cursors[row] = 1
    for time in range(len(arrivals)):
        arrivals[time] = np.inf
    arrivals[0] = 0.0
    early, late = 0, 1
    index = used = 0
    for state in range(states):
        span = spans[state]
        span.first_arc = index
        earliest, latest = 0, frames
        if len(corridor) and index < len(arcs):
            earliest, latest = corridor[arcs[index].unit, 0], corridor[arcs[index].unit, 1]
        while index < len(arcs) and arcs[index].target == state:
            arc = arcs[index]
            index += 1
            source = spans[arc.source]
            if arc.source == state:
                late = _loop(log_probs[:, arc.token], blanks, waited, early, late, latest, ceiling, arrivals)
                continue
            if source.early == source.late:
                continue
            profile = profiles[source.offset : source.offset + source.late - source.early]
            if arc.token == EMPTY:
                begin, end = _pass(profile, source.early, arc.weight, arrivals)
            elif arc.optional and optional_rows[arc.token] >= 0:
                row = optional_rows[arc.token]
                begin, end, cursors[row] = _take_chances(
                    chances[row], cursors[row], waited, profile, source.early, arc, latest, ceiling, arrivals
                )
            else:
                column = log_probs[:, arc.token]
                begin, end = _emit(
                    column, blanks, waited, profile, source.early, arc, latest, ceiling, arrivals
                )
            if begin < end:
                early, late = min(early, begin), max(late, end)

        if used + frames + 1 > len(profiles):
            return np.nan
        span.offset = used
        span.early, span.late = _settle(
            arrivals, early, late, waited, earliest, latest, ceiling, profiles[used:]
        )
        used += span.late - span.early
        early, late = frames + 2, 0
    spans[states].first_arc = index
    return _cost_at(profiles, spans[states - 1], frames)


@inline
def _pass(profile: np.ndarray, early: int, weight: float, arrivals: np.ndarray) -> tuple[int, int]:
    """Follow an arc that takes no frame. Like the next two, it returns the times at which it arrives."""
    there = arrivals[early:]
    for at in range(len(profile)):
        there[at] = min(there[at], profile[at] - weight)
    return early, early + len(profile)


@inline
def _emit(
    column: np.ndarray,
    blanks: np.ndarray,
    waited: np.ndarray,
    profile: np.ndarray,
    early: int,
    arc: np.record,
    latest: int,
    ceiling: float,
    arrivals: np.ndarray,
) -> tuple[int, int]:
    """Follow an arc whose token may begin in any frame, and last any number of them."""
    first = early + 1 + arc.gap
    column, blanks, waited, there = column[early:latest], blanks[early:], waited[early:], arrivals[first:]
    weight, run = np.float64(arc.weight), np.inf
    at = min(len(profile), len(column))
    for step in range(at):
        run = min(run, profile[step] - weight) + (blanks[step] - column[step])
        there[step] = min(there[step], run)
    while at < len(column) and run + waited[at] <= ceiling:
        run += blanks[at] - column[at]
        there[at] = min(there[at], run)
        at += 1
    return first, first + at


@inline
def _take_chances(
    chances: np.ndarray,
    cursor: int,
    waited: np.ndarray,
    profile: np.ndarray,
    early: int,
    arc: np.record,
    latest: int,
    ceiling: float,
    arrivals: np.ndarray,
) -> tuple[int, int, int]:
    """Follow an optional arc. It is only worth beginning and ending where its token beats the blank."""
    while chances[np.uint64(cursor - 1)].frame >= early:
        cursor -= 1
    while chances[np.uint64(cursor)].frame < early:
        cursor += 1
    late, shift = min(early + len(profile), latest), 1 + arc.gap
    at, run = cursor, np.inf
    while True:
        chance = chances[np.uint64(at)]
        run += chance.bridge
        if chance.frame < late:
            run = min(run, profile[np.uint64(chance.frame - early)])
        elif chance.frame >= latest or run + waited[chance.frame] > ceiling:
            break
        run += chance.cost
        time = np.uint64(chance.frame + shift)
        arrivals[time] = min(arrivals[time], run)
        at += 1
    return chances[np.uint64(cursor)].frame + shift, chances[np.uint64(at - 1)].frame + shift + 1, cursor


@inline
def _loop(
    column: np.ndarray,
    blanks: np.ndarray,
    waited: np.ndarray,
    early: int,
    late: int,
    latest: int,
    ceiling: float,
    arrivals: np.ndarray,
) -> int:
    """Follow an arc from a state to itself, as often as it pays."""
    time, cost = early, np.inf
    while time < latest and (time < late or cost + waited[time] <= ceiling):
        cost = min(cost, arrivals[time]) + min(blanks[time] - column[time], 0.0)
        time += 1
        arrivals[time] = min(arrivals[time], cost)
    return max(late, time + 1) if time > early else late


@inline
def _settle(
    arrivals: np.ndarray,
    early: int,
    late: int,
    waited: np.ndarray,
    earliest: int,
    latest: int,
    ceiling: float,
    profile: np.ndarray,
) -> tuple[int, int]:
    """Turn a state's arrivals into its profile, and clear them for the next state."""
    begin, cost = early, np.inf
    while begin <= latest and (begin < late or begin <= earliest):
        cost = min(cost, arrivals[np.uint64(begin)])
        if begin >= earliest and cost + waited[np.uint64(begin)] <= ceiling:
            break
        begin += 1
    else:
        latest = begin - 1
    here = arrivals[begin : min(late, latest + 1)]
    for at in range(len(here)):
        cost = min(cost, here[at])
        profile[at] = cost
    end = begin + len(here)
    while end <= latest and cost + waited[np.uint64(end)] <= ceiling:
        profile[np.uint64(end - begin)] = cost
        end += 1
    while end > begin and profile[np.uint64(end - 1 - begin)] + waited[np.uint64(end - 1)] > ceiling:
        end -= 1
    used = arrivals[early:late]
    for at in range(len(used)):
        used[at] = np.inf
    return begin, end


@inline
def _cost_at(profiles: np.ndarray, span: np.record, time: int) -> float:
    time = min(time, span.late - 1)
    return profiles[np.uint64(span.offset + time - span.early)] if time >= span.early else np.inf


@inline
def _trace(
    log_probs: np.ndarray,
    blanks: np.ndarray,
    arcs: np.ndarray,
    spans: np.ndarray,
    profiles: np.ndarray,
    path: np.ndarray,
) -> int:
    """Fill `path` from its end. Finding the few steps again costs less than noting every step in the sweep."""
    state, time, first = len(spans) - 2, len(log_probs), len(path)
    while state:
        span = spans[state]
        cost = _cost_at(profiles, span, time)
        while _cost_at(profiles, span, time - 1) == cost:
            time -= 1
        best, reach = np.inf, 2
        first -= 1
        step = path[first]
        while best > cost + _ROUNDING * (1 + abs(cost) * 1e-6) and time >= 0:
            for index in range(span.first_arc, spans[state + 1].first_arc):
                arc = arcs[np.uint64(index)]
                start = end = time - arc.gap
                run = -np.float64(arc.weight)
                for _ in range(1 if arc.token == EMPTY else min(reach, end)):
                    if arc.token != EMPTY:
                        start -= 1
                        run += blanks[np.uint64(start)] - log_probs[np.uint64(start), arc.token]
                    total = run + _cost_at(profiles, spans[arc.source], start)
                    if total < best - _ROUNDING:
                        best, step.arc, step.start, step.end = total, index, start, end
            # Look at longer runs, and then at arrivals from before the corridor.
            time, reach = (time, 8 * reach) if reach < time else (time - 1, reach)
        arc, step.score = arcs[step.arc], 0.0
        for frame in range(step.start, step.end):
            step.score += log_probs[frame, arc.token]
        state, time = np.int64(arc.source), np.int64(step.start)
    return first
