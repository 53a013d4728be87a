"""Join the units' graphs into the graph of a text."""

from typing import NamedTuple

import numpy as np

from ..runtime.jit import copy_record, inline, kernel, signed
from .graph import ARC, BETWEEN, EMPTY, SKIP, SPACE, SPELLED, SPOKEN

# What a mismatch between text and speech costs, in nats. Chosen with benchmarks/mismatch.py.
FILLER_ENTRY_COST = 5.0  # to begin speech that the text lacks
FILLER_FRAME_COST = 0.25  # for each token frame of it; any dearer, and the words beside it stretch to take it in
SKIPPED_WORD_COST = 4.0
SKIPPED_LETTER_COST = 4.0
NO_DELIMITER_COST = 4.5  # two words run together; were it less than a skipped word, scraps would beat a whole one

_ARCS_PER_BOUNDARY = 7  # at most
_EDGE = 8  # an end of the text, as a bit beside those of the sounds


class Boundaries(NamedTuple):
    """What may stand between two words."""

    delimiter: int  # a token, or EMPTY
    filler: int
    tolerant: bool
    open_ends: bool  # a delimiter may also stand where the text has no space


@kernel
def join(
    ids: np.ndarray, kinds: np.ndarray, unit_arcs: np.ndarray, weights: np.ndarray, boundaries: Boundaries
) -> tuple[np.ndarray, bool]:
    """The arcs for the units `ids`, and whether any is a filler. `weights` is [units, readings], or empty.

    `boundary` gathers the sounds of the units since the last spelled one. Before the next, it becomes a skip over
    the word before, a filler and a delimiter, as far as each is allowed.
    """
    delimiter, filler, tolerant, open_ends = boundaries
    room = 2 * _ARCS_PER_BOUNDARY
    for id_ in ids:
        room += kinds[id_].end_arc - kinds[id_].first_arc + _ARCS_PER_BOUNDARY * (kinds[id_].sound != SPELLED)
    arcs = np.empty(room, ARC)
    weighted = len(weights) > 0
    count = state = word_start = letters = 0
    boundary = _EDGE
    has_filler = False
    for unit in range(len(ids) + 1):
        at_end = unit == len(ids)
        if at_end:
            boundary |= _EDGE
        if boundary and (at_end or kinds[ids[unit]].sound == SPELLED):
            if tolerant and letters:
                cost = SKIPPED_WORD_COST + SKIPPED_LETTER_COST * letters
                count = _add(arcs, count, word_start, state, EMPTY, unit - 1, -cost)
                arcs[count - 1].reading = SKIP
            if tolerant or boundary & SPOKEN:
                count = _add(arcs, count, state, state + 1, filler, unit, -FILLER_ENTRY_COST)
                count = _add(arcs, count, state + 1, state + 1, filler, unit, 0.0)
                count = _add(arcs, count, state + 1, state + 2, EMPTY, unit, 0.0)
                count = _add(arcs, count, state, state + 2, EMPTY, unit, 0.0)
                state += 2
                has_filler = True
            word_start, letters = state, 0
            required = boundary & SPACE and not boundary & _EDGE
            if not required or delimiter == EMPTY:
                count = _add(arcs, count, state, state + 1, EMPTY, unit, 0.0)
            elif tolerant:
                count = _add(arcs, count, state, state + 1, EMPTY, unit, -NO_DELIMITER_COST)
            if delimiter != EMPTY and (required or open_ends):
                count = _add(arcs, count, state, state + 1, delimiter, unit, 0.0)
                arcs[count - 1].optional = not required
            state += 1
            boundary = 0
        if at_end:
            break
        kind = kinds[ids[unit]]
        boundary |= kind.sound
        letters += kind.sound == SPELLED
        for index in range(kind.first_arc, kind.end_arc):
            copy_record(arcs[count], unit_arcs[index])
            arc = arcs[count]
            arc.source += state
            arc.target += state
            arc.unit = unit
            if weighted and arc.reading >= 0:
                arc.weight = weights[unit, arc.reading]
            count += 1
        if kind.end_arc > kind.first_arc:
            state = signed(arcs[count - 1].target)
    return arcs[:count], has_filler


@inline
def _add(arcs: np.ndarray, count: int, source: int, target: int, token: int, unit: int, weight: float) -> int:
    arc = arcs[count]
    arc.source, arc.target, arc.token, arc.unit, arc.weight = source, target, token, unit, weight
    arc.stem, arc.reading, arc.optional, arc.needs_blank = -1, BETWEEN, False, False
    return count + 1
