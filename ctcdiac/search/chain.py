"""Viterbi for the commonest lattice, at twice the speed of the sweep.

A chain is a row of tokens, each of which may be followed by one optional token: bare letters, and a model with a
token for each class of marks. All its links look alike, so a frame takes eight of them at a time. As in the
sweep, scores are regrets, and a path that comes in under the ceiling is the best one.
"""

import numpy as np

from ..lattice import Lattice
from ..lattice.arcs import EMPTY
from ..lattice.codes import as_text, read_path, write_forms
from ..runtime.jit import inline, kernel
from .frames import CHANCE, FRAME, survey
from .matrix import normalize
from .paths import STEP, path_score
from .simd import LANES, above, gather, least, load, shift_in, splat, store

# The rows of the table, which has a column for each link. Link 0 has no token: it is where paths start.
_SAYING = 0  # the regret of being in the link's token
_SAID = 1  # of having said it
_DONE = 2  # of being ready for the next link
_GAP = 3  # inf if the next link has the same token, else 0
_OPTIONS = 4  # then two rows for each optional token: inf or 0 to enter it, and the regret of being in it

_KEPT = np.dtype([("low", "i4"), ("high", "i4"), ("offset", "i8")])  # the links in one frame's history
_FIRST_CEILING = 60.0
_LAST_CEILING = 20_000.0  # beyond this, single precision is too coarse
_ALL_LANES = (1 << LANES) - 1
_FOUND, _NOT_FOUND, _NOT_LOG_PROBS = range(3)


def best_in_chain(log_probs: np.ndarray, lattice: Lattice) -> tuple[np.ndarray, str, float] | None:
    """The best path's steps, text and score; None if the lattice is no chain, or fits very badly."""
    speller, inventory = lattice.speller, lattice.inventory
    if len(lattice.weights) or lattice.has_filler or not speller.makes_chains:
        return None
    model = speller.vocabulary.blank, speller.token_letters, speller.optional_count
    text = lattice.arcs, lattice.ids, inventory.kinds, inventory.forms, inventory.form_bounds
    outcome, steps, codes, score = _decode(log_probs, *model, *text)
    if outcome == _NOT_LOG_PROBS:
        outcome, steps, codes, score = _decode(normalize(log_probs), *model, *text)
    return (steps, as_text(codes), score) if outcome == _FOUND else None


@kernel
def _decode(
    log_probs: np.ndarray,
    blank: int,
    token_letters: np.ndarray,
    optional_count: int,
    arcs: np.ndarray,
    ids: np.ndarray,
    kinds: np.ndarray,
    forms: np.ndarray,
    form_bounds: np.ndarray,
) -> tuple[int, np.ndarray, np.ndarray, float]:
    """Everything in one call, since on a short clip the calls would take longer than the search."""
    frames, width = log_probs.shape
    room = (arcs[-1].target // LANES + 2) * LANES
    tokens, link_arcs, options = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(width, np.int64)
    links, table_rows = _find_links(arcs, blank, tokens, link_arcs, options)
    steps = np.empty(2 * links, STEP)
    if not 0 < links <= frames + 2:
        return _NOT_FOUND, steps, forms, 0.0
    rows, chances = np.empty(frames + 1, FRAME), np.empty(frames * optional_count + 1, CHANCE)
    if not survey(log_probs, blank, token_letters, rows, chances):
        return _NOT_LOG_PROBS, steps, forms, 0.0

    table = np.empty((table_rows, -(-links // LANES) * LANES), np.float32)
    _lay_table(arcs, tokens, link_arcs, options, links, table)
    kept, since = np.empty(frames + 1, _KEPT), np.empty(table_rows)
    history = np.empty(2 * (frames + 1) * table.shape[1], np.float32)

    ceiling = _LAST_CEILING if links <= 4 * LANES else _FIRST_CEILING + 0.1 * frames
    while True:
        reached = _advance(log_probs, rows, chances, tokens, options, ceiling, table, since, kept, history)
        ends = (_kept(history, kept[reached], _DONE, links - 2), _kept(history, kept[reached], _DONE, links - 1))
        if reached == frames and min(ends) <= ceiling:
            break
        if ceiling == _LAST_CEILING:
            return _NOT_FOUND, steps, forms, 0.0
        ceiling = min(ceiling * min(max(frames / (reached + 1), 1.7), 3.0), _LAST_CEILING)

    last = links - 1 if ends[1] < ends[0] else links - 2  # the last link is the optional delimiter
    steps = steps[_trace(log_probs, rows, arcs, tokens, link_arcs, kept, history, last, steps) :]
    readings = np.empty(len(ids), np.int64)
    read_path(steps, arcs, arcs[:0], ids, kinds, table[:0], readings)
    return _FOUND, steps, write_forms(ids, readings, forms, form_bounds), path_score(rows, arcs, steps)


@inline
def _find_links(
    arcs: np.ndarray, blank: int, tokens: np.ndarray, link_arcs: np.ndarray, options: np.ndarray
) -> tuple[int, int]:
    """Note each link's token and arc, and each optional token's row. Returns how many links and rows there are."""
    for token in range(len(options)):
        options[token] = 0
    if arcs[-1].token == EMPTY:
        return 0, 0
    tokens[0], link_arcs[0] = blank, -1
    links, table_rows, state, is_open = 1, _OPTIONS, 0, False
    for index in range(len(arcs) - 2):
        arc = arcs[index]
        if arc.source + 1 != arc.target:
            return 0, 0
        if arc.target == state:
            if not (is_open and arc.optional):
                return 0, 0
            if not options[arc.token]:
                options[arc.token] = table_rows
                table_rows += 2
        elif arc.token == EMPTY:
            if is_open:
                return 0, 0
            is_open = True
        else:
            tokens[links], link_arcs[links], is_open = arc.token, index, False
            links += 1
        state = np.int64(arc.target)
    tokens[links], link_arcs[links] = arcs[-1].token, len(arcs) - 1
    for link in range(links + 1, len(tokens)):
        tokens[link], link_arcs[link] = blank, len(arcs)  # no link has that token, so none seems repeated
    return links + 1, table_rows


@inline
def _lay_table(
    arcs: np.ndarray, tokens: np.ndarray, link_arcs: np.ndarray, options: np.ndarray, links: int, table: np.ndarray
) -> None:
    for at in range(0, table.size, LANES):
        store(table, at, splat(np.inf))
    for link in range(links):
        if tokens[link] != tokens[link + 1]:
            table[_GAP, link] = 0.0
        for arc in _optional_arcs(arcs, link_arcs, link):
            table[np.uint64(options[arcs[np.uint64(arc)].token]), link] = 0.0


@inline
def _optional_arcs(arcs: np.ndarray, link_arcs: np.ndarray, link: int) -> range:
    """They lie between this link's arc and the next one's, after an empty arc. The last link has one before it."""
    return range(link_arcs[link] + 2, min(link_arcs[link + 1], len(arcs) - 2))


@inline
def _advance(
    log_probs: np.ndarray,
    rows: np.ndarray,
    chances: np.ndarray,
    tokens: np.ndarray,
    options: np.ndarray,
    ceiling: float,
    table: np.ndarray,
    since: np.ndarray,
    kept: np.ndarray,
    history: np.ndarray,
) -> int:
    """Go through the frames for as long as any link is under the ceiling, and return the time reached."""
    (frames, width), size = log_probs.shape, table.shape[1]
    saying, said, done, gap = _SAYING * size, _SAID * size, _DONE * size, _GAP * size
    never, limit = splat(np.inf), splat(ceiling)
    for row in range(len(since)):
        since[row] = 0.0
    low, high, offset = 0, LANES, 0
    _clear(table, 0)
    table[_SAID, 0] = table[_DONE, 0] = 0.0
    for time in range(frames + 1):
        if time % 4 == 0:
            while low < high and above(least(load(table, said + low), load(table, done + low)), limit) == _ALL_LANES:
                low += LANES
            while low < high and above(load(table, said + high - LANES), limit) == _ALL_LANES:
                if above(load(table, done + high - LANES), limit) != _ALL_LANES:
                    break
                high -= LANES
        if low < high < size and table[_DONE, np.uint64(high - 1)] <= ceiling:
            _clear(table, high)
            high += LANES
        kept[time].low, kept[time].high, kept[time].offset = low, high, offset
        if time == frames or low == high:
            for link in range(low, high, LANES):
                store(history, offset + 2 * (link - low), load(table, said + link))
                store(history, offset + 2 * (link - low) + LANES, load(table, done + link))
            return time

        row, waited = rows[time], rows[time + 1].waited
        lead, best, before = splat(waited - row.waited), splat(row.blank + (waited - row.waited)), never
        for link in range(low, high, LANES):
            was_said, was_done = load(table, said + link), load(table, done + link)
            store(history, offset + 2 * (link - low), was_said)
            store(history, offset + 2 * (link - low) + LANES, was_done)
            cost = best - gather(log_probs, time * width, tokens, link)
            now = least(load(table, saying + link), shift_in(before, was_done)) + cost
            store(table, saying + link, now)
            store(table, said + link, least(was_said + lead, now))
            store(table, done + link, least(least(was_done, was_said) + lead, now + load(table, gap + link)))
            before = was_done
        for index in range(row.first_chance, rows[time + 1].first_chance):
            chance = chances[index]
            option = np.uint64(options[chance.token])
            if option:
                tolls = np.int64(option) * size
                bridge, cost = splat(chance.bridge + (row.waited - since[option])), lead + splat(chance.cost)
                since[option] = waited
                for link in range(low, high, LANES):
                    entry = load(history, offset + 2 * (link - low)) + load(table, tolls + link)
                    now = least(load(table, tolls + size + link) + bridge, entry) + cost
                    store(table, tolls + size + link, now)
                    store(table, done + link, least(load(table, done + link), now))
        offset += 2 * (high - low)
    return frames


@inline
def _clear(table: np.ndarray, link: int) -> None:
    """Make the eight links from `link` unreached."""
    for row in range(len(table)):
        if row < _GAP or (row > _OPTIONS and row % 2):
            store(table, row * table.shape[1] + link, splat(np.inf))


@inline
def _kept(history: np.ndarray, kept: np.record, row: int, link: int) -> float:
    if not kept.low <= link < kept.high:
        return np.float32(np.inf)
    return history[np.uint64(kept.offset + 2 * ((link & -LANES) - kept.low) + (row - _SAID) * LANES + link % LANES)]


@inline
def _trace(
    log_probs: np.ndarray,
    rows: np.ndarray,
    arcs: np.ndarray,
    tokens: np.ndarray,
    link_arcs: np.ndarray,
    kept: np.ndarray,
    history: np.ndarray,
    last: int,
    steps: np.ndarray,
) -> int:
    time, first = len(log_probs), len(steps)
    for link in range(last, -1, -1):
        time = _arrival(rows, kept, history, _DONE, link, time)
        has_gap = tokens[link] == tokens[link + 1]
        bare_time = time - has_gap
        best = _kept(history, kept[bare_time], _SAID, link) + (rows[time].waited - rows[bare_time].waited)
        step, marked = steps[first - 1], False
        for arc in _optional_arcs(arcs, link_arcs, link):
            token = arcs[np.uint64(arc)].token
            if time and log_probs[np.uint64(time - 1), token] > rows[np.uint64(time - 1)].blank:
                regret = _best_run(log_probs, rows, kept, history, _SAID, link, token, time, best, 0.0, step)
                if regret < best:
                    best, step.arc, marked = regret, arc, True
        if marked:
            first, time = first - 1, np.int64(step.start)
        else:
            time = bare_time
        if link:
            time = _arrival(rows, kept, history, _SAID, link, time)
            first -= 1
            step, goal = steps[first], _kept(history, kept[time], _SAID, link)
            _best_run(log_probs, rows, kept, history, _DONE, link - 1, tokens[link], time, np.inf, goal, step)
            step.arc, time = link_arcs[link], np.int64(step.start)
    return first


@inline
def _arrival(rows: np.ndarray, kept: np.ndarray, history: np.ndarray, row: int, link: int, time: int) -> int:
    """Go back over the blanks that a path waited in."""
    regret = _kept(history, kept[time], row, link)
    while time:
        earlier = _kept(history, kept[np.uint64(time - 1)], row, link)
        if earlier + np.float32(rows[np.uint64(time)].waited - rows[np.uint64(time - 1)].waited) != regret:
            break
        time, regret = time - 1, earlier
    return time


@inline
def _best_run(
    log_probs: np.ndarray,
    rows: np.ndarray,
    kept: np.ndarray,
    history: np.ndarray,
    row: int,
    link: int,
    token: int,
    end: int,
    best: float,
    goal: float,
    step: np.record,
) -> float:
    """The least regret of a run of `token` that leaves from `row` of `link`. If it beats `best`, `step` gets it."""
    score = gain = 0.0
    for start in range(end - 1, -1, -1):
        value = log_probs[np.uint64(start), np.uint64(token)]
        score, gain = score + value, gain + (value - rows[np.uint64(start)].blank)
        if row == _SAID and gain <= 0:
            break
        waited = rows[end].waited - rows[np.uint64(start)].waited
        regret = _kept(history, kept[np.uint64(start)], row, link) + waited - gain
        if regret < best:
            best, step.start, step.end, step.score = regret, start, end, score
        if best <= goal * (1 + 3e-7) + 1e-6:
            break
    return best
