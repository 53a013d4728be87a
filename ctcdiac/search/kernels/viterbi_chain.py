"""Viterbi for the commonest lattice, at twice the speed of `viterbi.py`. Without it, results would be the same.

The graph is a row of *positions*: each is a token that one optional token, its mark, may follow. All look alike,
so a frame takes eight at a time. It counts in regrets (see `__init__.py`). With c(v) for token v's regret in the
frame, and a prime for the next time, position i has:

    in_token'[i] = min(in_token[i], ready[i - 1]) + c(its token)
    after'[i]    = min(after[i] + c(blank), in_token'[i])
    in_mark'[i]  = min(in_mark[i], after[i]) + c(mark),  for each mark, on its spikes alone
    ready'[i]    = min(min(ready[i], after[i]) + c(blank), in_mark'[i], in_token'[i] unless i + 1 repeats it)

Only a band of positions is worked on, and all outside it are over the ceiling. If no path ends under the ceiling,
it is raised and the search runs again.
"""

from typing import NamedTuple

import numpy as np

from ...lattice.graph import EMPTY, Columns, Units
from ...runtime.jit import inline, kernel, record, signed, unsigned
from .frames import ROW, SPIKE, Frames, survey
from .paths import STEP, path_score, path_text
from .simd import LANES, above, gather, least, load, shift_in, splat, store

FOUND, NOT_FOUND, NOT_LOG_PROBS = range(3)

# The rows of the table, which has a column for each position. Position 0 has no token: it is where paths start.
_IN_TOKEN, _AFTER, _READY = range(3)
_REPEAT = 3  # inf if the next position has the same token, else 0
_MARKS = 4  # then two rows for each mark: 0 where it is allowed, else inf; and `in_mark`

_BAND = record(low="i4", high="i4", offset="i8")  # the positions worked on at one time, and where they are kept
_FIRST_CEILING = 60.0
_LAST_CEILING = 20_000.0  # beyond this, single precision is too coarse
_ALL_LANES = (1 << LANES) - 1


class _Positions(NamedTuple):
    tokens: np.ndarray  # [positions], padded with blanks
    arcs: np.ndarray  # [positions] each one's arc
    mark_rows: np.ndarray  # [tokens] each mark's first row in the table, or 0


class _History(NamedTuple):
    bands: np.ndarray  # [frames + 1] of _BAND
    regrets: np.ndarray  # each band in turn: eight of `after`, then the same eight of `ready`, and so on


@kernel
def decode_chain(
    log_probs: np.ndarray, arcs: np.ndarray, units: Units, columns: Columns
) -> tuple[int, np.ndarray, np.ndarray, float]:
    """The outcome, steps, code points and score: in one call, as on a clip more would take longer than the search."""
    (length, width), (_, _, no_codes, _), (blank, _, letterless, _) = log_probs.shape, units, columns
    room = (arcs[-1].target // LANES + 2) * LANES
    positions = _Positions(np.empty(room, np.int64), np.empty(room, np.int64), np.empty(width, np.int64))
    count, table_rows = _find_positions(arcs, blank, positions)
    steps = np.empty(2 * count, STEP)
    if not 0 < count <= length + 2:
        return NOT_FOUND, steps, no_codes, 0.0
    rows = np.empty(length + 1, ROW)
    frames = log_probs, rows, np.empty(length * letterless + 1, SPIKE)
    if not survey(frames, columns):
        return NOT_LOG_PROBS, steps, no_codes, 0.0

    table, since = np.empty((table_rows, -(-count // LANES) * LANES), np.float32), np.empty(table_rows)
    _lay_table(arcs, positions, count, table)
    history = _History(np.empty(length + 1, _BAND), np.empty(2 * (length + 1) * table.shape[1], np.float32))

    ceiling = _LAST_CEILING if count <= 4 * LANES else _FIRST_CEILING + 0.1 * length
    while True:
        reached = _advance(frames, positions, ceiling, table, since, history)
        ends = (_recall(history, reached, _READY, count - 2), _recall(history, reached, _READY, count - 1))
        if reached == length and min(ends) <= ceiling:
            break
        if ceiling == _LAST_CEILING:
            return NOT_FOUND, steps, no_codes, 0.0
        ceiling = min(ceiling * min(max(length / (reached + 1), 1.7), 3.0), _LAST_CEILING)

    last = count - 1 if ends[1] < ends[0] else count - 2  # the last position is the optional delimiter
    steps = steps[_trace(frames, arcs, positions, history, last, steps) :]
    return FOUND, steps, path_text(steps, arcs, arcs[:0], units, table[:0]), path_score(rows, arcs, steps)


@inline
def _find_positions(arcs: np.ndarray, blank: int, positions: _Positions) -> tuple[int, int]:
    """Count the positions and the table's rows: none, unless the arcs are the plain row that `graph.py` describes."""
    tokens, own_arcs, mark_rows = positions
    for token in range(len(mark_rows)):
        mark_rows[token] = 0
    if arcs[-1].token == EMPTY:
        return 0, 0
    tokens[0], own_arcs[0] = blank, -1
    count, table_rows, state, takes_marks = 1, _MARKS, 0, False
    for index in range(len(arcs) - 2):
        arc = arcs[index]
        if arc.source + 1 != arc.target:
            return 0, 0
        if arc.target == state:
            if not (takes_marks and arc.optional):
                return 0, 0
            if not mark_rows[arc.token]:
                mark_rows[arc.token] = table_rows
                table_rows += 2
        elif arc.token == EMPTY:
            if takes_marks:
                return 0, 0
            takes_marks = True
        else:
            tokens[count], own_arcs[count], takes_marks = arc.token, index, False
            count += 1
        state = signed(arc.target)
    tokens[count], own_arcs[count] = arcs[-1].token, len(arcs) - 1
    for position in range(count + 1, len(tokens)):
        tokens[position], own_arcs[position] = blank, len(arcs)  # no position has that token, so none seems repeated
    return count + 1, table_rows


@inline
def _lay_table(arcs: np.ndarray, positions: _Positions, count: int, table: np.ndarray) -> None:
    for at in range(0, table.size, LANES):
        store(table, at, splat(np.inf))
    for position in range(count):
        if positions.tokens[position] != positions.tokens[position + 1]:
            table[_REPEAT, position] = 0.0
        for arc in _mark_arcs(arcs, positions.arcs, position):
            table[unsigned(positions.mark_rows[arcs[unsigned(arc)].token]), position] = 0.0


@inline
def _mark_arcs(arcs: np.ndarray, own_arcs: np.ndarray, position: int) -> range:
    """They lie between this position's arc and the next one's, after an empty arc."""
    return range(own_arcs[position] + 2, min(own_arcs[position + 1], len(arcs) - 2))


@inline
def _advance(
    frames: Frames, positions: _Positions, ceiling: float, table: np.ndarray, since: np.ndarray, history: _History
) -> int:
    """Go through the frames for as long as any position is under the ceiling, and return the time reached.

    `since` [table rows] has the blanks' regret at each mark's last spike: `in_mark` catches up from there.
    """
    (log_probs, rows, spikes), (tokens, _, mark_rows), (bands, regrets) = frames, positions, history
    (length, width), size = log_probs.shape, table.shape[1]
    in_token, after, ready, repeat = _IN_TOKEN * size, _AFTER * size, _READY * size, _REPEAT * size
    never, limit = splat(np.inf), splat(ceiling)
    for row in range(len(since)):
        since[row] = 0.0
    low, high, offset = 0, LANES, 0
    _clear(table, 0)
    table[_AFTER, 0] = table[_READY, 0] = 0.0
    for time in range(length + 1):
        if time % 4 == 0:  # narrow the band
            while low < high and above(least(load(table, after + low), load(table, ready + low)), limit) == _ALL_LANES:
                low += LANES
            while low < high and above(load(table, after + high - LANES), limit) == _ALL_LANES:
                if above(load(table, ready + high - LANES), limit) != _ALL_LANES:
                    break
                high -= LANES
        if low < high < size and table[_READY, unsigned(high - 1)] <= ceiling:
            _clear(table, high)
            high += LANES
        bands[time].low, bands[time].high, bands[time].offset = low, high, offset
        if time == length or low == high:
            for at in range(low, high, LANES):
                store(regrets, offset + 2 * (at - low), load(table, after + at))
                store(regrets, offset + 2 * (at - low) + LANES, load(table, ready + at))
            return time

        frame, blank_regret = rows[time], rows[time + 1].blank_regret
        lead = blank_regret - frame.blank_regret  # of the best token over the blank
        blank, best, before = splat(lead), splat(frame.blank + lead), never
        for at in range(low, high, LANES):
            was_after, was_ready = load(table, after + at), load(table, ready + at)
            store(regrets, offset + 2 * (at - low), was_after)
            store(regrets, offset + 2 * (at - low) + LANES, was_ready)
            cost = best - gather(log_probs, time * width, tokens, at)
            now = least(load(table, in_token + at), shift_in(before, was_ready)) + cost
            store(table, in_token + at, now)
            store(table, after + at, least(was_after + blank, now))
            store(table, ready + at, least(least(was_ready, was_after) + blank, now + load(table, repeat + at)))
            before = was_ready
        for index in range(frame.first_spike, rows[time + 1].first_spike):
            spike = spikes[index]
            mark = unsigned(mark_rows[spike.token])
            if mark:
                allowed, in_mark = signed(mark) * size, (signed(mark) + 1) * size
                hold, cost = splat(spike.hold + (frame.blank_regret - since[mark])), blank + splat(spike.cost)
                since[mark] = blank_regret
                for at in range(low, high, LANES):
                    entry = load(regrets, offset + 2 * (at - low)) + load(table, allowed + at)
                    now = least(load(table, in_mark + at) + hold, entry) + cost
                    store(table, in_mark + at, now)
                    store(table, ready + at, least(load(table, ready + at), now))
        offset += 2 * (high - low)
    return length


@inline
def _clear(table: np.ndarray, position: int) -> None:
    """Make the eight positions from this one unreached."""
    for row in range(len(table)):
        if row < _REPEAT or (row > _MARKS and row % 2):
            store(table, row * table.shape[1] + position, splat(np.inf))


@inline
def _recall(history: _History, time: int, row: int, position: int) -> float:
    """`after` or `ready` of a position, as it was at this time."""
    band = history.bands[unsigned(time)]
    if not band.low <= position < band.high:
        return np.float32(np.inf)  # type: ignore[return-value]
    eight = band.offset + 2 * ((position & -LANES) - band.low) + (row - _AFTER) * LANES
    return history.regrets[unsigned(eight + position % LANES)]


@inline
def _trace(
    frames: Frames, arcs: np.ndarray, positions: _Positions, history: _History, last: int, steps: np.ndarray
) -> int:
    """Fill `steps` from its end, and return the place of the first. It must price each token as `_advance` does."""
    (log_probs, rows, _), (tokens, own_arcs, _) = frames, positions
    time, first = len(log_probs), len(steps)
    for position in range(last, -1, -1):
        time = _arrival(rows, history, _READY, position, time)
        bare_time = time - (tokens[position] == tokens[position + 1])
        best = _recall(history, bare_time, _AFTER, position) + (rows[time].blank_regret - rows[bare_time].blank_regret)
        step, marked = steps[first - 1], False
        for arc in _mark_arcs(arcs, own_arcs, position):
            token = arcs[unsigned(arc)].token
            if time and log_probs[unsigned(time - 1), token] > rows[unsigned(time - 1)].blank:
                regret = _best_run(frames, history, (_AFTER, position), token, time, (0.0, best), step)
                if regret < best:
                    best, step.arc, marked = regret, arc, True
        if marked:
            first, time = first - 1, signed(step.start)
        else:
            time = bare_time
        if position:
            time = _arrival(rows, history, _AFTER, position, time)
            first -= 1
            step, goal = steps[first], _recall(history, time, _AFTER, position)
            _best_run(frames, history, (_READY, position - 1), tokens[position], time, (goal, np.inf), step)
            step.arc, time = own_arcs[position], signed(step.start)
    return first


@inline
def _arrival(rows: np.ndarray, history: _History, row: int, position: int, time: int) -> int:
    """Go back over the blanks that a path waited in. This repeats `_advance`'s own addition, so equality is exact."""
    regret = _recall(history, time, row, position)
    while time:
        earlier = _recall(history, time - 1, row, position)
        if earlier + np.float32(rows[unsigned(time)].blank_regret - rows[unsigned(time - 1)].blank_regret) != regret:
            break
        time, regret = time - 1, earlier
    return time


@inline
def _best_run(
    frames: Frames,
    history: _History,
    source: tuple[int, int],
    token: int,
    end: int,
    bounds: tuple[float, float],
    step: np.record,
) -> float:
    """The least regret of a run of `token` from a `source` row and position. If it is within `bounds`, `step` gets it.

    No run can beat the lower bound, so one within a few single-precision roundings of that ends the search.
    """
    (log_probs, rows, _), (row, position), (goal, best) = frames, source, bounds
    score = gain = 0.0
    for start in range(end - 1, -1, -1):
        value = log_probs[unsigned(start), unsigned(token)]
        score, gain = score + value, gain + (value - rows[unsigned(start)].blank)
        if row == _AFTER and gain <= 0:
            break  # a tail that gains nothing over blanks is no part of a mark's best run
        waiting = rows[end].blank_regret - rows[unsigned(start)].blank_regret
        regret = _recall(history, start, row, position) + waiting - gain
        if regret < best:
            best, step.start, step.end, step.score = regret, start, end, score
        if best <= goal * (1 + 3e-7) + 1e-6:
            break
    return best
