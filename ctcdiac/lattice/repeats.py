"""CTC needs a blank between two equal tokens. Settling that here spares every search from remembering tokens."""

import numpy as np

from ..runtime.jit import copy_record, inline, kernel, record, routine, signed, unsigned
from .graph import ARC, EMPTY, SKIP

# A copy of a state: the token that starts from it, the next copy of that state, and its place from the end.
_COPY = record(next_token="u4", sibling="i4", number="u4")


def separate_repeats(arcs: np.ndarray, filler: int) -> np.ndarray:
    """Equivalent arcs in which a token is followed by itself only after an arc that `needs_blank`.

    Where a token can both end at a state and start from it, it starts from a copy of the state instead,
    and the arcs that bring it to the copy are marked.
    """
    room = len(arcs) * 5 // 4
    while True:
        separated = _separate(arcs, filler, room)
        if len(separated):
            return separated
        room *= 2


@kernel
def _separate(arcs: np.ndarray, filler: int, room: int) -> np.ndarray:
    """No arcs, if there is too little room."""
    states = arcs[-1].target + 1
    words = 1 if filler <= 64 else 16  # past 1024 tokens, bits are shared, and a few copies are needless
    last_tokens = np.empty((states, words), np.uint64)
    for state in range(states):
        for word in range(words):
            last_tokens[state, word] = 0
    if not _find_repeats(arcs, filler, last_tokens):
        return arcs
    separated = np.empty(room, ARC)
    return separated[_copy_states(arcs, last_tokens, filler, np.empty(states + room, _COPY), separated) :]


@routine
def _find_repeats(arcs: np.ndarray, filler: int, last_tokens: np.ndarray) -> bool:
    """Set a bit in `last_tokens` for each token that can end at each state. Returns whether any can start there too."""
    words, repeats = last_tokens.shape[1], False
    for arc in arcs:
        if arc.token < filler:
            last_tokens[arc.target, unsigned(arc.token >> 6 & words - 1)] |= np.uint64(1) << np.uint64(arc.token & 63)
            repeats |= _can_end_with(last_tokens, arc.source, arc.token)
        elif arc.token == EMPTY and arc.reading != SKIP:
            for word in range(words):
                last_tokens[arc.target, word] |= last_tokens[arc.source, word]
    return repeats


@inline
def _can_end_with(last_tokens: np.ndarray, state: int, token: int) -> bool:
    word = last_tokens[state, unsigned(token >> 6 & last_tokens.shape[1] - 1)]
    return word >> np.uint64(token & 63) & np.uint64(1) != 0


@routine
def _copy_states(arcs: np.ndarray, last_tokens: np.ndarray, filler: int, copies: np.ndarray, out: np.ndarray) -> int:
    """Fill `out` from its end, since a state's copies are known once the arcs from it have been seen."""
    states = len(last_tokens)
    for state in range(states):  # each state is its own first copy; `number` is 0 until an arc leaves from it
        copies[state].next_token, copies[state].sibling = EMPTY, -1
        copies[state].number = state == 0 or state == states - 1
    copy_count, numbered, first, end = states, 0, len(out), len(arcs)
    for state in range(states - 1, -1, -1):
        begin = end
        while begin and arcs[unsigned(begin - 1)].target == state:
            begin -= 1
        copy = state if copies[state].number else signed(copies[state].sibling)
        while copy >= 0:
            numbered += 1
            copies[copy].number = numbered
            next_token = copies[copy].next_token
            first -= end - begin
            if first < 0:
                return len(out)
            for index in range(end - begin):
                arc = out[unsigned(first + index)]
                copy_record(arc, arcs[unsigned(begin + index)])
                arc.target = numbered
                arc.needs_blank = arc.token == next_token and arc.token != EMPTY
                token = next_token if arc.token == EMPTY and arc.reading != SKIP else arc.token
                source = signed(arc.source)
                if token < filler and _can_end_with(last_tokens, arc.source, token):
                    while copies[source].next_token != token:
                        if copies[source].sibling < 0:
                            copies[source].sibling = copy_count
                            copies[copy_count].next_token, copies[copy_count].sibling = token, -1
                            copy_count += 1
                        source = signed(copies[source].sibling)
                    arc.source = source
                elif source != state:
                    copies[arc.source].number = 1
            copy = signed(copies[copy].sibling)
        end = begin
    for arc in out[first:]:
        arc.source, arc.target = numbered - copies[arc.source].number, numbered - arc.target
    return first
